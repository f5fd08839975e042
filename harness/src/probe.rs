//! Probes a real server and records a [`Transcript`] of its answers.

mod body;
mod collection;
mod decode;
mod discovery;
mod halt;
mod history;
mod lines;
mod matrix;
mod plan;
#[cfg(test)]
mod properties;
mod recorder;
mod resource_name;
mod template;
mod transport;
mod websocket;
mod writer;

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

pub use resource_name::ResourceName;
pub use template::Template;
use watchcheck_model::server_check::{Patience, RUN_LABEL, Transcript};

use crate::kube::connect::Connection;
pub use crate::kube::connect::Target;
use collection::{Collection, Sought};
use halt::Halt;
use recorder::Transcriber;
use transport::Transport;
use writer::Writer;

/// One probe of one resource.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Prober {
    /// The server.
    pub target: Target,
    /// The resource.
    pub resource: ResourceName,
    /// Without one, a probe reads all namespaces, or writes where kubectl would.
    pub namespace: Option<String>,
    /// The object to make copies of. Without one, the probe only reads.
    pub template: Option<Template>,
    /// Whether watches are WebSockets.
    pub websocket: bool,
    /// Decides the history of writes.
    pub seed: u64,
    /// How long the server is given.
    pub patience: Patience,
    /// Setting this ends the probe early. It still removes what it made.
    pub stop: Option<&'static AtomicBool>,
    /// Is told where the probe goes, and how its objects are labelled, before the first write.
    pub announce: Option<fn(&str)>,
}

#[doc(hidden)]
pub type Probe = Prober;
#[doc(hidden)]
pub type Resource = ResourceName;

/// What a probe brought back.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Probed {
    /// The requests and their answers.
    pub transcript: Transcript,
    /// Why the probe ended before its plan did.
    pub cut_off: Option<String>,
    /// Where the probe went, and what it left out or could not do.
    pub notes: Vec<String>,
    /// Which of the probe's objects could not be removed, and why.
    pub leftovers: Option<String>,
    /// What [`Prober::run`] fails with: a refusal part-way, or the leftovers.
    pub error: Option<ProbeError>,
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

impl Prober {
    /// A read-only probe with the default patience, and a random seed.
    pub fn new(target: Target, resource: ResourceName) -> Self {
        Self {
            target,
            resource,
            namespace: None,
            template: None,
            websocket: false,
            seed: fastrand::u32(..).into(),
            patience: Patience::default(),
            stop: None,
            announce: None,
        }
    }

    /// Runs the probe on a runtime of its own. With the default patience it takes at most 60 s.
    pub fn run(&self) -> Result<Probed, ProbeError> {
        let mut probed = self.attempt()?;
        probed.error.take().map_or(Ok(probed), Err)
    }

    /// Like [`run`](Self::run), but an error that comes after the first list does not cost the
    /// transcript. It is in [`Probed::error`].
    pub fn attempt(&self) -> Result<Probed, ProbeError> {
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
        let connection = tokio::select! {
            biased;
            connection = Connection::open(&self.target, timeout) => connection?,
            // A credential plugin may wait for the user for ever.
            () = self.stopped() => return Ok(Probed::unstarted("interrupted".to_owned())),
        };
        let mut transport = Transport::new(connection, timeout, budget, self.stop);
        transport.websocket = self.websocket;
        let sought = Sought {
            resource: &self.resource,
            namespace: self.namespace.as_deref(),
            template: self.template.as_ref(),
        };
        let collection = match Collection::find(&transport, sought).await {
            Ok(collection) => collection,
            Err(Halt::CutOff(reason)) => return Ok(Probed::unstarted(reason)),
            Err(Halt::Error(cause)) => return Err(cause),
        };
        let place = self.describe(&transport.connection, &collection);
        self.announce.inspect(|announce| announce(&place));
        let recorder = Arc::new(Transcriber::new(transport, collection, self.patience));
        let mut writer = self.template.as_ref().map(|template| Writer::new(&recorder, template));

        let mut notes = vec![place];
        let halt = plan::run(&recorder, writer.as_mut(), self.seed, &mut notes).await.err();
        let transcript = recorder.finish();
        if writer.as_ref().is_some_and(Writer::patches) {
            notes.push("the server has no PUT, so updates were merge patches".to_owned());
        }
        let leftovers = match writer {
            Some(writer) => writer.clean_up().await.err(),
            None => None,
        };
        let others = recorder.transport.connection.other_origins();
        if !others.is_empty() {
            notes.push(format!("redirected, without credentials, to {}", others.join(", ")));
        }
        let listed = transcript.lists.iter().any(|list| list.page().is_some());
        let (cut_off, refused) = match halt {
            Some(Halt::Error(cause)) if !listed => return Err(cause),
            Some(Halt::Error(cause)) => (Some(cause), true),
            Some(Halt::CutOff(reason)) => (Some(reason), false),
            None => (None, false),
        };
        let error = (refused || leftovers.is_some()).then(|| {
            ProbeError(cut_off.iter().chain(&leftovers).cloned().collect::<Vec<_>>().join("; "))
        });
        Ok(Probed { transcript, cut_off, notes, leftovers, error })
    }

    async fn stopped(&self) {
        while !self.stop.is_some_and(|stop| stop.load(Ordering::Relaxed)) {
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    }

    fn describe(&self, connection: &Connection, collection: &Collection) -> String {
        let mut place = format!("server {}", connection.url());
        place.extend(connection.context.iter().map(|name| format!(" (context {name})")));
        let is_narrowed = self.namespace.is_some() || self.template.is_some();
        place += &match collection.namespace.as_str() {
            "" if is_narrowed => ", cluster-scoped".to_owned(),
            "" => ", all namespaces".to_owned(),
            name => format!(", namespace {name}"),
        };
        if self.websocket {
            place += ", with watches as WebSockets";
        }
        if self.template.is_some() {
            place +=
                &format!("; the probe's objects have the label {RUN_LABEL}={}", collection.run);
        }
        place
    }
}

impl Probed {
    fn unstarted(reason: String) -> Self {
        let (transcript, notes) = Default::default();
        Self { transcript, cut_off: Some(reason), notes, leftovers: None, error: None }
    }
}
