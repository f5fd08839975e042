//! A child process that cannot outlive us, and whose output is read in bounded memory.

mod family;
mod output;

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::Duration;

use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::Pid;
use tokio::process::{ChildStderr, ChildStdout};

pub(crate) use family::Family;
use output::Lines;

/// The most that a process may print, on both streams together.
pub(crate) const OUTPUT_BYTES_MAX: usize = 32 << 20;
/// How much of the end of stderr is kept.
const STDERR_BYTES_KEPT: usize = 4096;
/// How long to wait for the rest of the output after an exit. Only a process that left a child
/// holding its pipes takes this long.
const DRAIN_TIME: Duration = Duration::from_millis(500);

/// What a process did next.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Act {
    /// It printed this line on stdout.
    Printed(String),
    /// It went past [`OUTPUT_BYTES_MAX`].
    Flooded,
    /// It ended, and all its lines have been given.
    Exited(ExitStatus),
}

/// A running command in a process group of its own, which is killed on drop.
pub(crate) struct Process {
    child: tokio::process::Child,
    guard: Guard,
    stdout: Lines<ChildStdout>,
    stderr: Lines<ChildStderr>,
    stderr_tail: String,
    exit: Option<ExitStatus>,
}

impl Process {
    /// Starts the command. Must be called inside a tokio runtime.
    pub(crate) fn start(mut command: Command) -> io::Result<Self> {
        let guard = Guard::start()?;
        command
            .process_group(guard.group().as_raw())
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut child = tokio::process::Command::from(command).spawn()?;
        Ok(Self {
            stdout: Lines::new(child.stdout.take()),
            stderr: Lines::new(child.stderr.take()),
            stderr_tail: String::new(),
            exit: None,
            child,
            guard,
        })
    }

    /// Waits for the next act. Nothing is lost if the wait is cancelled.
    pub(crate) async fn next(&mut self) -> io::Result<Act> {
        loop {
            if self.stdout.bytes_read() + self.stderr.bytes_read() > OUTPUT_BYTES_MAX {
                return Ok(Act::Flooded);
            }
            let drained = self.stdout.is_over() && self.stderr.is_over();
            if let (true, Some(status)) = (drained, self.exit) {
                return Ok(Act::Exited(status));
            }
            tokio::select! {
                line = self.stdout.next(), if !self.stdout.is_over() => {
                    if let Some(line) = line {
                        return Ok(Act::Printed(line));
                    }
                }
                line = self.stderr.next(), if !self.stderr.is_over() => {
                    if let Some(line) = line {
                        self.keep(&line);
                    }
                }
                status = self.child.wait(), if self.exit.is_none() => self.exit = Some(status?),
                () = tokio::time::sleep(DRAIN_TIME), if self.exit.is_some() => {
                    self.stdout.abandon();
                    self.stderr.abandon();
                }
            }
        }
    }

    /// The last few kilobytes of stderr.
    pub(crate) fn stderr(&self) -> &str {
        let start = self.stderr_tail.len().saturating_sub(STDERR_BYTES_KEPT);
        self.stderr_tail[self.stderr_tail.ceil_char_boundary(start)..].trim_end()
    }

    /// The process and its descendants, as they are now.
    pub(crate) fn family(&self) -> Family {
        Family::of(self.guard.group())
    }

    fn keep(&mut self, line: &str) {
        if self.stderr_tail.len() > 4 * STDERR_BYTES_KEPT {
            self.stderr_tail = format!("{}\n", self.stderr());
        }
        self.stderr_tail.push_str(line);
        self.stderr_tail.push('\n');
    }
}

/// The leader of a process group: a shell that kills the group when its input ends. Only we hold
/// that pipe, so this happens however we die, SIGKILL included. While the shell is not reaped,
/// the group's id cannot pass to a stranger.
struct Guard(Child);

impl Guard {
    fn start() -> io::Result<Self> {
        Command::new("/bin/sh")
            .args(["-c", "trap '' HUP INT TERM; read -r _; kill -s KILL 0"])
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .map(Self)
    }

    fn group(&self) -> Pid {
        Pid::from_raw(self.0.id().cast_signed())
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        // Errors only say that a process has already gone.
        for member in Family::of(self.group()).members() {
            let _ = kill(member, Signal::SIGKILL);
        }
        let _ = killpg(self.group(), Signal::SIGKILL);
        let _ = self.0.wait();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shell(script: &str) -> Process {
        let mut command = Command::new("sh");
        command.args(["-c", script]);
        Process::start(command).unwrap()
    }

    #[tokio::test]
    async fn output_comes_before_the_exit() {
        let mut process = shell("echo one; echo oops >&2; printf two; exit 3");
        assert_eq!(process.next().await.unwrap(), Act::Printed("one".into()));
        assert_eq!(process.next().await.unwrap(), Act::Printed("two".into()));
        let end = process.next().await.unwrap();
        assert!(matches!(end, Act::Exited(status) if status.code() == Some(3)));
        assert_eq!(process.stderr(), "oops");
    }

    #[tokio::test]
    async fn an_exit_is_seen_although_a_child_holds_the_pipes() {
        let end = shell("sleep 600 &").next().await.unwrap();
        assert!(matches!(end, Act::Exited(status) if status.success()));
    }

    #[tokio::test]
    async fn an_endless_line_is_a_flood() {
        for script in ["cat /dev/zero", "cat /dev/zero >&2"] {
            let mut process = shell(script);
            while process.next().await.unwrap() != Act::Flooded {}
            assert!(process.stderr().len() <= STDERR_BYTES_KEPT);
        }
    }

    #[cfg(target_os = "linux")]
    #[tokio::test]
    async fn a_drop_kills_descendants_that_left_the_group() {
        let mut process = shell("setsid sh -c 'echo $$; exec sleep 600' & wait");
        let Act::Printed(pid) = process.next().await.unwrap() else {
            panic!("the child did not start");
        };
        let stat = format!("/proc/{pid}/stat");
        let alive = || std::fs::read_to_string(&stat).is_ok_and(|stat| !stat.contains(") Z"));
        assert!(alive());
        drop(process);
        for _ in 0..3000 {
            if !alive() {
                return;
            }
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        panic!("process {pid} outlived its parent");
    }

    #[cfg(target_os = "linux")]
    #[tokio::test]
    async fn a_spinning_child_is_busy() {
        let mut process = shell("(echo; while :; do :; done) & wait");
        process.next().await.unwrap();
        assert!(process.family().is_busy());
    }
}
