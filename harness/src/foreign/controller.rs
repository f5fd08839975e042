//! Runs a controller in any language against the model cluster.

mod activity;
mod driver;

use std::ffi::OsString;
use std::net::Ipv4Addr;

use nix::sys::resource::{Resource, getrlimit, rlim_t, setrlimit};
use tokio::runtime::Builder;
use tokio::sync::Semaphore;
use watchcheck_model::controller::{ClusterTrace, ControllerRun, Played};

use super::NoRecording;
use super::launcher::{Directions, Launcher};
use crate::http::{ClusterListener, Security};
use driver::Driver;

const DESCRIPTORS: rlim_t = 10_240;

/// A command that runs a controller. It is started afresh for each run, and after each crash.
#[derive(Debug)]
pub struct ForeignController {
    launcher: Launcher,
    security: Security,
    jobs: Semaphore,
}

impl ForeignController {
    /// At most `jobs` copies of it run at once.
    pub fn new(
        program: OsString,
        arguments: Vec<OsString>,
        security: Security,
        jobs: usize,
    ) -> Self {
        // Each copy may have a connection for each kind, and the usual limit is only 1,024. If this
        // fails, a run that finds no descriptor says so.
        if let Ok((soft, hard)) = getrlimit(Resource::RLIMIT_NOFILE) {
            let _ = setrlimit(Resource::RLIMIT_NOFILE, soft.max(hard.min(DESCRIPTORS)), hard);
        }
        Self { launcher: Launcher::new(program, arguments), security, jobs: Semaphore::new(jobs) }
    }

    /// Plays a run to its end, on a server of its own. The run is made only once its turn has come,
    /// since its clock starts then. `played` lets it rest early.
    ///
    /// This blocks, and may be called from many threads at once. `cancelled` is polled.
    pub fn play(
        &self,
        make_run: &dyn Fn() -> ControllerRun,
        played: Played,
        cancelled: &dyn Fn() -> bool,
    ) -> Result<ClusterTrace, NoRecording> {
        // A runtime with I/O takes descriptors, so those who wait have none.
        let _job = Builder::new_current_thread().build()?.block_on(self.jobs.acquire());
        let runtime = Builder::new_current_thread().enable_all().build()?;
        runtime.block_on(async {
            let starting = self.launcher.starts.acquire().await.ok();
            if cancelled() {
                return Err(NoRecording::Cancelled);
            }
            let listener = ClusterListener::bind((Ipv4Addr::LOCALHOST, 0).into(), self.security)?;
            let directions = Directions::write(listener.url(), &listener.kubeconfig())?;
            let start = || self.launcher.start(&directions, None);
            Driver::new(make_run(), listener, starting, cancelled).play(&start, played).await
        })
    }
}
