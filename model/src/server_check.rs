//! What the prober saw of a real server, and the rules that judge it.
//!
//! A [`Transcript`] is plain data, and each [`ServerRule`] is a pure function of it. The server's
//! true history is unknown and other people write to it, so a rule only blames what no correct
//! server could have answered, and otherwise says that it could not look.

mod evidence;
mod exchange;
#[cfg(test)]
mod fixture;
mod query;
mod rules;
mod transcript;

pub use evidence::{Complaint, Judgement};
pub use query::{ANCIENT_VERSION, PICKED_LABEL, Query, RUN_LABEL, Selection};
pub use rules::{SERVER_RULES, ServerRule, unsupported};
pub use transcript::{
    Flaw, Frame, FrameKind, Item, List, ListAnswer, ListedPage, Patience, Rejection, Transcript,
    WatchEnd, WatchRecord, Write,
};
