//! Child processes that end when their owner does, also on Ctrl-C.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use crate::workspace;

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// Turns Ctrl-C and SIGTERM into an error from [`pause`], so that destructors run.
pub(super) fn catch_interrupts() -> Result<()> {
    Ok(ctrlc::set_handler(|| INTERRUPTED.store(true, Ordering::Relaxed))?)
}

/// Waits a moment. Every polling loop goes through here.
pub(super) fn pause() -> Result<()> {
    thread::sleep(Duration::from_millis(200));
    ensure!(!INTERRUPTED.load(Ordering::Relaxed), "interrupted");
    Ok(())
}

/// A child that is killed when dropped.
pub(super) struct Process {
    child: Child,
    program: String,
    log: Option<PathBuf>,
}

impl Process {
    pub(super) fn spawn(command: &mut Command) -> Result<Self> {
        let program = command.get_program().to_string_lossy().into_owned();
        let child = command.stdin(Stdio::null()).spawn();
        let child = child.with_context(|| format!("cannot start `{program}`"))?;
        Ok(Self { child, program, log: None })
    }

    /// Spawns with stderr sent to the file `log`.
    pub(super) fn logged(command: &mut Command, log: &Path) -> Result<Self> {
        let mut process = Self::spawn(command.stderr(File::create(log)?))?;
        process.log = Some(log.to_owned());
        Ok(process)
    }

    /// Starts a server that prints its URL, and waits for that. Its files go into `folder`.
    pub(super) fn serving(command: &mut Command, folder: &Path) -> Result<(Self, String)> {
        command.stdout(File::create(folder.join("url"))?);
        let mut server = Self::logged(command, &folder.join("server.log"))?;
        loop {
            match fs::read_to_string(folder.join("url"))?.strip_suffix('\n') {
                Some(url) => return Ok((server, url.to_owned())),
                None => server.ensure_running().and_then(|()| pause())?,
            }
        }
    }

    pub(super) fn wait(&mut self) -> Result<ExitStatus> {
        loop {
            if let Some(status) = self.child.try_wait()? {
                return Ok(status);
            }
            pause()?;
        }
    }

    /// Runs `work` while the process stands still.
    pub(super) fn while_stopped(&self, work: impl FnOnce() -> Result<()>) -> Result<()> {
        let signal =
            |name| workspace::run(Command::new("kill").arg(name).arg(self.child.id().to_string()));
        signal("-STOP")?;
        let outcome = work();
        signal("-CONT").and(outcome)
    }

    pub(super) fn ensure_running(&mut self) -> Result<()> {
        if let Some(status) = self.child.try_wait()? {
            bail!("{} ended with {status}:\n{}", self.program, self.log_tail());
        }
        Ok(())
    }

    pub(super) fn log_tail(&self) -> String {
        let log = self.log.as_ref().and_then(|log| fs::read_to_string(log).ok());
        let lines: Vec<&str> = log.as_deref().unwrap_or_default().lines().collect();
        lines[lines.len().saturating_sub(10)..].join("\n")
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // The data is thrown away, and open watches would delay a graceful exit by a minute.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
