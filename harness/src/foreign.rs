//! Runs a client or a controller in any language against the model, over HTTP on loopback and in real time.

mod case;
mod controller;
mod cuts;
mod hold_ups;
mod incarnations;
mod launcher;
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

use watchcheck_model::{Role, Run, Scenario, Strategy, SubjectInfo, Timing, View};

use crate::http::{Listener, Security};
use case::CaseLoop;
pub use controller::ForeignController;
use launcher::{Directions, Launcher};
pub use patience::Patience;
pub use printout::Printout;
pub use recording::{NoRecording, Recording};

/// A command that is asleep at so many looks in a row has caught up. One look is not enough, since a
/// thread may wake another just after we have looked at that one.
const CALM_LOOKS: u32 = 2;

/// A command that keeps a cache of ConfigMaps. It is started afresh for each scenario.
#[derive(Debug)]
pub struct ForeignClient {
    name: String,
    launcher: Launcher,
    tls: bool,
}

impl ForeignClient {
    /// `name` is the subject's name in findings.
    pub fn new(name: &str, program: OsString, arguments: Vec<OsString>) -> Self {
        Self { name: name.to_owned(), launcher: Launcher::new(program, arguments), tls: false }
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
            let starting = self.launcher.starts.acquire().await;
            if cancelled() {
                return Err(NoRecording::Cancelled);
            }
            let security = Security::of(scenario, self.tls);
            let listener = Listener::bind(&scenario.server, security)?;
            let directions = Directions::write(listener.url(), &listener.kubeconfig())?;
            let selector = Some(&scenario.client.labels).filter(|labels| !labels.is_empty());
            let process = self.launcher.start(&directions, selector.map(ToString::to_string))?;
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
}
