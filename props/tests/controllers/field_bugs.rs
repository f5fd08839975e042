//! Seeded copies of reported controller bugs, each beside its fix. `docs/evidence/controllers.md` has the
//! reports. They take a minute, so `.ci/run` runs them.

mod crashes;
mod lags;
mod rivals;
mod undisturbed;
