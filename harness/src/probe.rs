//! Probes a real server and records a [`Transcript`] of its answers.

mod collection;
mod decode;
mod history;
mod lines;
mod matrix;
mod plan;
#[cfg(test)]
mod properties;
mod recorder;
mod redact;
mod transport;
mod writer;

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

pub use collection::Resource;
pub(crate) use redact::Redactor;
use watchcheck_model::probe::{Patience, Transcript};
pub use writer::Template;

use crate::kube::connect::Connection;
use collection::Collection;
use recorder::Recorder;
use transport::Transport;
use writer::Writer;

/// How to reach a server.
#[derive(Clone, Debug)]
pub enum Target {
    /// As kubectl does.
    Kubeconfig {
        /// The file.
        path: PathBuf,
        /// The context, if not the current one.
        context: Option<String>,
    },
    /// At a URL that needs no credentials.
    Url(String),
}

/// One probe of one resource.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Probe {
    /// The server.
    pub target: Target,
    /// The resource.
    pub resource: Resource,
    /// Without one, a probe reads all namespaces, or writes where kubectl would.
    pub namespace: Option<String>,
    /// The object to make copies of. Without one, the probe only reads.
    pub template: Option<Template>,
    /// Decides the history of writes.
    pub seed: u64,
    /// How long the server is given.
    pub patience: Patience,
    /// Setting this ends the probe early. It still removes what it made.
    pub stop: Option<&'static AtomicBool>,
}

/// What a probe brought back.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Probed {
    /// The requests and their answers.
    pub transcript: Transcript,
    /// Why the probe ended before its plan did.
    pub cut_off: Option<String>,
    /// What the probe left out or could not do.
    pub notes: Vec<String>,
}

/// Why a probe could not run, or could not clean up.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ProbeError(String);

impl fmt::Display for ProbeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for ProbeError {}

/// Why the plan does not go on.
#[derive(Clone, Debug)]
enum Halt {
    /// The probe was set up wrongly, or is not let in.
    Error(String),
    /// What was recorded so far can be judged, but it is not all.
    CutOff(String),
}

impl Probe {
    /// A read-only probe with the default patience, and a random seed.
    pub fn new(target: Target, resource: Resource) -> Self {
        Self {
            target,
            resource,
            namespace: None,
            template: None,
            seed: fastrand::u32(..).into(),
            patience: Patience::default(),
            stop: None,
        }
    }

    /// Runs the probe on a runtime of its own. With the default patience it takes at most 60 s.
    pub fn run(&self) -> Result<Probed, ProbeError> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(|error| ProbeError(format!("cannot start: {error}")))?;
        let probed = runtime.block_on(self.probe());
        // A name lookup that hangs must not hold the report up.
        runtime.shutdown_background();
        probed.map_err(ProbeError)
    }

    async fn probe(&self) -> Result<Probed, String> {
        let Patience { marker, timeout } = self.patience;
        let budget = marker + (3 * timeout).max(Duration::from_secs(30)) + Patience::LATE;
        let connection = Connection::open(&self.target, timeout).await?;
        let transport = Transport::new(connection, timeout, budget, self.stop);
        let collection = match Collection::find(&transport, self).await {
            Ok(collection) => collection,
            Err(halt) => return finish(Transcript::default(), Vec::new(), Err(halt)),
        };
        let recorder = Arc::new(Recorder::new(transport, collection, self.patience));
        let mut writer = self.template.as_ref().map(|template| Writer::new(&recorder, template));

        let mut notes = Vec::new();
        let outcome = plan::run(&recorder, writer.as_mut(), self.seed, &mut notes).await;
        let transcript = recorder.finish();
        if let Some(writer) = writer
            && let Err(leftovers) = writer.clean_up().await
        {
            return Err(match outcome {
                Err(Halt::Error(cause) | Halt::CutOff(cause)) => format!("{cause}; {leftovers}"),
                Ok(()) => leftovers,
            });
        }
        finish(transcript, notes, outcome)
    }
}

fn finish(
    transcript: Transcript,
    notes: Vec<String>,
    outcome: Result<(), Halt>,
) -> Result<Probed, String> {
    match outcome {
        Ok(()) => Ok(Probed { transcript, cut_off: None, notes }),
        Err(Halt::CutOff(reason)) => Ok(Probed { transcript, cut_off: Some(reason), notes }),
        Err(Halt::Error(cause)) => Err(cause),
    }
}
