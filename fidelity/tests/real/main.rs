//! The tests that need a real kube-apiserver. `cargo xtask servers` starts one and runs them.

mod apiserver;
mod cluster;
mod confirm;
mod deviations;
mod differential;
mod encodings;
mod gzip;
mod history;
mod proxy;
mod reading;
mod recorder;
mod speed;
mod wire;

/// What `cargo xtask servers` passes in `WATCHCHECK_<name>`.
fn setting<T: std::str::FromStr>(name: &str) -> Option<T> {
    let text = std::env::var(format!("WATCHCHECK_{name}")).ok()?;
    Some(text.parse().unwrap_or_else(|_| panic!("WATCHCHECK_{name} cannot be {text:?}")))
}

fn required<T: std::str::FromStr>(name: &str) -> T {
    setting(name).unwrap_or_else(|| panic!("run this test through `cargo xtask servers`"))
}
