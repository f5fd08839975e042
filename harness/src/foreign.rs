//! Runs a client in any language against the model, over HTTP on loopback and in real time.

mod case;
mod cuts;
mod incarnations;
mod line;
mod near_miss;
mod patience;
mod printout;
#[cfg(test)]
mod properties;
mod reader;
mod recording;
mod umpire;

use std::ffi::OsString;
use std::num::NonZero;
use std::path::Path;
use std::process::Command;
use std::{env, fs, io, thread};

use tokio::sync::Semaphore;
use watchcheck_model::{Role, Run, Scenario, Strategy, SubjectInfo, Timing, View};

use crate::http::{Listener, Security};
use crate::process::Process;
use case::CaseLoop;
pub use patience::Patience;
pub use printout::Printout;
pub use recording::{NoRecording, Recording};

/// Variables that could lead a client to a real cluster.
const CLUSTER_VARIABLES: [&str; 3] =
    ["KUBERNETES_SERVICE_HOST", "KUBERNETES_SERVICE_PORT", "KUBERNETES_MASTER"];

/// A command that keeps a cache of ConfigMaps. It is started afresh for each scenario.
#[derive(Debug)]
pub struct ForeignClient {
    name: String,
    program: OsString,
    arguments: Vec<OsString>,
    tls: bool,
    /// Starting is the costly part of a case, so only as many start at once as there are cores.
    starts: Semaphore,
}

impl ForeignClient {
    /// `name` is the subject's name in findings.
    pub fn new(name: &str, program: OsString, arguments: Vec<OsString>) -> Self {
        let cores = thread::available_parallelism().map_or(1, NonZero::get);
        Self {
            name: name.to_owned(),
            program,
            arguments,
            tls: false,
            starts: Semaphore::new(cores),
        }
    }

    /// Has its servers speak TLS.
    pub fn use_tls(&mut self) {
        self.tls = true;
    }

    /// Its name in findings.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Plays a scenario against a new process, on a server of its own, and kills the process.
    /// Of the scenario's client configuration, only the label selector reaches it.
    ///
    /// This blocks, and may be called from many threads at once. `cancelled` is polled.
    pub fn run(
        &self,
        scenario: &Scenario,
        patience: Patience,
        cancelled: &dyn Fn() -> bool,
    ) -> Result<Recording, NoRecording> {
        self.run_then(scenario, patience, cancelled, async |_| Ok(()))
    }

    /// Like [`run`](Self::run), for a scenario without faults or a selector. If the cache ends up
    /// wrong, it also finds out whether that is because the client does not flush its lines.
    pub fn audit(
        &self,
        scenario: &Scenario,
        patience: Patience,
        cancelled: &dyn Fn() -> bool,
    ) -> Result<Recording, NoRecording> {
        self.run_then(scenario, patience, cancelled, async |case| {
            let reason = "the command does not flush its stdout: events came out only when more \
                          lines followed, or when it ended. Flush after each line";
            match case.holds_lines_back().await? {
                true => Err(NoRecording::Unusable(reason.into())),
                false => Ok(()),
            }
        })
    }

    fn run_then(
        &self,
        scenario: &Scenario,
        patience: Patience,
        cancelled: &dyn Fn() -> bool,
        afterwards: impl AsyncFnOnce(&mut CaseLoop) -> Result<(), NoRecording>,
    ) -> Result<Recording, NoRecording> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        runtime.block_on(async {
            let starting = self.starts.acquire().await;
            if cancelled() {
                return Err(NoRecording::Cancelled);
            }
            let folder = tempfile::Builder::new().prefix("watchcheck-").tempdir()?;
            let security = Security::of(scenario, self.tls);
            let listener = Listener::bind(&scenario.server, security)?;
            let command = self.command(scenario, &listener, folder.path())?;
            let process = Process::start(command).map_err(|error| {
                NoRecording::Unusable(format!("cannot start {:?}: {error}", self.program))
            })?;
            let name = self.name.as_str().into();
            // How much it shows is known only afterwards, so the run waits for all that it might.
            let subject = SubjectInfo::new(name, Strategy::Unknown, Role::Process);
            let subject = SubjectInfo { view: View::Outside, ..subject };
            let run = Run::new(scenario, subject, Timing::ENDLESS);

            let mut case = CaseLoop::new(run, listener, process, patience, cancelled);
            case.await_first_request().await.map_err(|why| match (why, security) {
                (NoRecording::Unusable(_), Security::TlsWithTokenFile) => NoRecording::NoTokenFile,
                (why, _) => why,
            })?;
            drop(starting);
            case.play().await?;
            afterwards(&mut case).await?;
            Ok(case.finish())
        })
    }

    fn command(
        &self,
        scenario: &Scenario,
        server: &Listener,
        folder: &Path,
    ) -> io::Result<Command> {
        let kubeconfig = folder.join("kubeconfig");
        fs::write(&kubeconfig, server.kubeconfig())?;
        let mut command = Command::new(&self.program);
        command.args(&self.arguments);
        command.env("KUBECONFIG", kubeconfig).env("WATCHCHECK_URL", server.url());
        // kubectl would otherwise leave a folder for each port under ~/.kube/cache.
        command.env("KUBECACHEDIR", folder);
        match &scenario.client.labels {
            labels if labels.is_empty() => command.env_remove("WATCHCHECK_SELECTOR"),
            labels => command.env("WATCHCHECK_SELECTOR", labels.to_string()),
        };
        for variable in CLUSTER_VARIABLES {
            command.env_remove(variable);
        }
        for variable in ["NO_PROXY", "no_proxy"] {
            let others = env::var(variable).map(|hosts| format!(",{hosts}")).unwrap_or_default();
            command.env(variable, format!("127.0.0.1{others}"));
        }
        Ok(command)
    }
}
