//! The code being judged.

use std::fmt;
use std::sync::Arc;

use futures::future::BoxFuture;
use watchcheck_model::{ClientConfig, SeededFault, Strategy, SubjectInfo, View};

use crate::{ApiService, Recorder};

/// What a subject is given for one run.
#[non_exhaustive]
pub struct Session {
    /// The API server. Hand it to `kube::Client::new`, or to any client built on `tower`.
    pub service: ApiService,
    /// What to watch, and how.
    pub config: ClientConfig,
    /// Where to report events, errors and the cache.
    pub recorder: Recorder,
}

pub(crate) type Start = Arc<dyn Fn(Session) -> BoxFuture<'static, ()> + Send + Sync>;

/// A list/watch client that runs in this process. It is started afresh for each scenario.
#[derive(Clone)]
pub struct Subject {
    pub(crate) info: SubjectInfo,
    pub(crate) code: Code,
}

#[derive(Clone)]
pub(crate) enum Code {
    Real(Start),
    Reference(Option<SeededFault>),
}

impl Subject {
    /// A subject made of real code. `start` runs on a paused tokio runtime, and its future should
    /// never end. It must be deterministic: `fastrand` is seeded for it, other sources are not.
    pub fn new<F>(
        name: &str,
        strategy: Strategy,
        start: impl Fn(Session) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = ()> + Send + 'static,
    {
        let start: Start = Arc::new(move |session| Box::pin(start(session)));
        Self::with_code(name, strategy, Code::Real(start))
    }

    /// The model's own correct client.
    pub fn reference(strategy: Strategy) -> Self {
        let streaming = strategy == Strategy::StreamingList;
        let name = if streaming { "reference-streaming" } else { "reference" };
        Self::with_code(name, strategy, Code::Reference(None))
    }

    /// The reference client with a deliberate bug.
    pub fn seeded(strategy: Strategy, fault: SeededFault) -> Self {
        let name = format!("{}-with-{fault:?}", Self::reference(strategy).name());
        Self::with_code(&name, strategy, Code::Reference(Some(fault)))
    }

    /// Its name in findings and on the command line.
    pub fn name(&self) -> &str {
        &self.info.name
    }

    /// How it loads the whole state.
    pub fn strategy(&self) -> Strategy {
        self.info.strategy
    }

    fn with_code(name: &str, strategy: Strategy, code: Code) -> Self {
        Self { info: SubjectInfo { name: name.into(), strategy, view: View::Inside }, code }
    }
}

impl fmt::Debug for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Subject").field(&self.name()).finish()
    }
}
