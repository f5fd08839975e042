//! What one run of a client gives.

use std::{fmt, io};

use watchcheck_model::{Trace, Violation};

use super::hold_ups::HoldUps;
use super::printout::Printout;
use crate::http::Unserved;

/// The record of one run of a [`ForeignClient`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Recording {
    /// What happened. Its view is what the client showed of itself in this run.
    pub trace: Trace,
    /// The end of the client's stderr.
    pub stderr: String,
    /// Whether the run ended because patience ran out, so that more of it might help.
    pub timed_out: bool,
    /// Whether the client's lines added up to the store at the end.
    pub cache_is_right: bool,
    /// Whether they would leave an object beside a newer one of its name, were the cache keyed by UID.
    pub may_leak: bool,
    /// An account of its lines.
    pub printout: Printout,
    /// The repeats, waits and steps that were left out, in words.
    pub cuts: Vec<String>,
    /// The requests that were turned away, which the trace does not have.
    pub unserved: Unserved,
    pub(super) hold_ups: HoldUps,
}

impl Recording {
    /// The busy loops that the trace might show, had the machine not held the client up.
    pub fn possible_busy_loops(&self) -> Vec<Violation> {
        self.hold_ups.possible_busy_loops(&self.trace)
    }
}

/// Why a run gave no [`Recording`].
#[derive(Debug)]
pub enum NoRecording {
    /// The command cannot be run, or does not join as it should.
    Unusable(String),
    /// The client got no further after these requests, which is no fault of its own.
    Unserved(Unserved),
    /// The client did not get started with a kubeconfig whose token is in a file.
    NoTokenFile,
    /// The machine gave the client too little CPU to tell anything.
    Starved,
    /// The caller asked to stop.
    Cancelled,
}

impl fmt::Display for NoRecording {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unusable(reason) => f.write_str(reason),
            Self::Unserved(requests) => {
                write!(
                    f,
                    "the command got no further after requests that watchcheck does not serve: {requests}"
                )
            }
            Self::NoTokenFile => {
                f.write_str("the command did not join with a kubeconfig that has a `tokenFile`")
            }
            Self::Starved => f.write_str("the machine is too slow or too busy to run the command"),
            Self::Cancelled => f.write_str("the run was cancelled"),
        }
    }
}

impl std::error::Error for NoRecording {}

impl From<io::Error> for NoRecording {
    fn from(error: io::Error) -> Self {
        Self::Unusable(format!("cannot set up a case: {error}"))
    }
}
