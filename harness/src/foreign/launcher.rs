//! Starts a user's command so that it finds our server, and no other.

use std::ffi::OsString;
use std::num::NonZero;
use std::process::{Command, ExitStatus};
use std::{env, fs, io, thread};

use tempfile::TempDir;
use tokio::sync::Semaphore;
use watchcheck_model::Stop;

use super::NoRecording;
use crate::http::Unserved;
use crate::process::Process;

/// Variables that could lead a client to a real cluster.
const CLUSTER_VARIABLES: [&str; 3] =
    ["KUBERNETES_SERVICE_HOST", "KUBERNETES_SERVICE_PORT", "KUBERNETES_MASTER"];

#[derive(Debug)]
pub(super) struct Launcher {
    program: OsString,
    arguments: Vec<OsString>,
    /// Starting is the costly part of a case, so only as many start at once as there are cores.
    pub(super) starts: Semaphore,
}

/// How a command finds one server. Its files are removed when this is dropped.
pub(super) struct Directions {
    url: String,
    folder: TempDir,
}

impl Directions {
    pub(super) fn write(url: String, kubeconfig: &str) -> io::Result<Self> {
        let folder = tempfile::Builder::new().prefix("watchcheck-").tempdir()?;
        fs::write(folder.path().join("kubeconfig"), kubeconfig)?;
        Ok(Self { url, folder })
    }
}

impl Launcher {
    pub(super) fn new(program: OsString, arguments: Vec<OsString>) -> Self {
        let cores = thread::available_parallelism().map_or(1, NonZero::get);
        Self { program, arguments, starts: Semaphore::new(cores) }
    }

    pub(super) fn start(
        &self,
        to: &Directions,
        selector: Option<String>,
    ) -> Result<Process, NoRecording> {
        let (mut command, folder) = (Command::new(&self.program), to.folder.path());
        command.args(&self.arguments);
        command.env("KUBECONFIG", folder.join("kubeconfig")).env("WATCHCHECK_URL", &to.url);
        // kubectl would otherwise leave a folder for each port under ~/.kube/cache.
        command.env("KUBECACHEDIR", folder);
        match selector {
            Some(selector) => command.env("WATCHCHECK_SELECTOR", selector),
            None => command.env_remove("WATCHCHECK_SELECTOR"),
        };
        for variable in CLUSTER_VARIABLES {
            command.env_remove(variable);
        }
        for variable in ["NO_PROXY", "no_proxy"] {
            let others = env::var(variable).map(|hosts| format!(",{hosts}")).unwrap_or_default();
            command.env(variable, format!("127.0.0.1{others}"));
        }
        Process::start(command).map_err(|error| {
            NoRecording::Unusable(format!("cannot start {:?}: {error}", self.program))
        })
    }
}

/// Says what a command did in place of joining, with all that may explain it.
pub(super) fn unusable(what: &str, unserved: &Unserved, stderr: &str) -> NoRecording {
    let unserved = match unserved.count() {
        0 => String::new(),
        _ => format!(" It sent requests that watchcheck does not serve: {unserved}."),
    };
    NoRecording::Unusable(match stderr {
        "" => format!("the command {what}, and wrote nothing to stderr.{unserved}"),
        stderr => format!("the command {what}.{unserved} Its stderr:\n{stderr}"),
    })
}

pub(super) fn ending(status: ExitStatus, stderr: &str) -> Stop {
    if status.success() {
        return Stop::Finished;
    }
    Stop::Crashed(match stderr.lines().next_back() {
        Some(last_words) => format!("{status}, after \"{last_words:.200}\""),
        None => status.to_string(),
    })
}
