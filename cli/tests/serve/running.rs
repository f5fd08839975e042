//! Programs that keep running while a test reads their output.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, ChildStdout, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use tempfile::TempDir;

/// Only so that a broken program fails a test instead of hanging it.
const PATIENCE: Duration = Duration::from_secs(120);

/// A child process, which is killed if the test ends first.
pub(crate) struct Running {
    child: Child,
    lines: Receiver<String>,
}

impl Running {
    pub(crate) fn start(command: &mut Command) -> Self {
        let (mut running, stdout) = Self::start_unread(command);
        let sender;
        (sender, running.lines) = mpsc::channel();
        let mut lines = BufReader::new(stdout).lines().map_while(Result::ok);
        thread::spawn(move || lines.try_for_each(|line| sender.send(line)));
        running
    }

    pub(crate) fn start_unread(command: &mut Command) -> (Self, ChildStdout) {
        let mut child = command.stdin(Stdio::null()).stdout(Stdio::piped()).spawn().unwrap();
        let stdout = child.stdout.take().unwrap();
        (Self { child, lines: mpsc::channel().1 }, stdout)
    }

    pub(crate) fn next_line(&self) -> String {
        self.lines.recv_timeout(PATIENCE).expect("the program should print another line")
    }

    /// Skips to the next line that has these words, however they are spaced.
    pub(crate) fn skip_to(&self, words: &str) {
        while !squeezed(&self.next_line()).contains(words) {}
    }

    pub(crate) fn wait(&mut self) -> ExitStatus {
        let deadline = Instant::now() + PATIENCE;
        loop {
            if let Some(status) = self.child.try_wait().unwrap() {
                return status;
            }
            assert!(Instant::now() < deadline, "the program should end");
            thread::sleep(Duration::from_millis(10));
        }
    }

    pub(crate) fn signal(&self, signal: Signal) {
        kill(Pid::from_raw(self.child.id().try_into().unwrap()), signal).unwrap();
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

/// `watchcheck serve`, once it has said where its kubeconfig is.
pub(crate) struct Served {
    pub(crate) process: Running,
    pub(crate) kubeconfig: PathBuf,
    pub(crate) folder: TempDir,
}

impl Served {
    pub(crate) fn start(scenario: Option<&str>, options: &[&str]) -> Self {
        let folder = TempDir::new().unwrap();
        let mut command = serve(&folder, options);
        if let Some(scenario) = scenario {
            fs::write(folder.path().join("scenario.toml"), scenario).unwrap();
            command.arg("scenario.toml");
        }
        let process = Running::start(&mut command);
        let line = process.next_line();
        let kubeconfig = line.strip_prefix("export KUBECONFIG=").unwrap().trim_matches('\'').into();
        Self { process, kubeconfig, folder }
    }
}

pub(crate) fn serve(folder: &TempDir, options: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_watchcheck"));
    command.arg("serve").args(options).current_dir(folder).env("TMPDIR", folder.path());
    command
}

pub(crate) fn squeezed(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
