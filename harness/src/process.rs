//! A child process that cannot outlive us, and whose output is read in bounded memory.

mod family;
mod guard;
mod output;

use std::io;
use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use tokio::process::{ChildStderr, ChildStdout};

pub(crate) use family::Family;
use guard::Guard;
use output::Lines;

/// The most that a process may print, on both streams together.
pub(crate) const OUTPUT_BYTES_MAX: usize = 32 << 20;
/// How much of the end of stderr is kept.
const STDERR_BYTES_KEPT: usize = 4096;
/// How long to wait for the rest of the output after an exit. Only a process that left a child
/// holding its pipes takes this long.
const DRAIN_TIME: Duration = Duration::from_millis(500);
/// How often the survivors are looked for and killed, and how long they get to die each time.
const KILL_ROUNDS: usize = 50;
const KILL_PAUSE: Duration = Duration::from_millis(10);

/// What a process did next.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Act {
    /// It printed this line on stdout.
    Printed(String),
    /// It printed this line on stderr.
    Logged(String),
    /// It went past [`OUTPUT_BYTES_MAX`].
    Flooded,
    /// It ended, and all its lines have been given.
    Exited(ExitStatus),
}

/// A running command, which is killed on drop with all that it started.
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
        guard.adopt(&mut command);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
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
                        return Ok(Act::Logged(line));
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

    /// How it ended, if [`next`](Self::next) has seen that. Its children may still hold its pipes.
    pub(crate) fn exit(&self) -> Option<ExitStatus> {
        self.exit
    }

    /// The last few kilobytes of stderr.
    pub(crate) fn stderr(&self) -> &str {
        let start = self.stderr_tail.len().saturating_sub(STDERR_BYTES_KEPT);
        self.stderr_tail[self.stderr_tail.ceil_char_boundary(start)..].trim_end()
    }

    /// The process and its descendants, as they are now.
    pub(crate) fn family(&self) -> Family {
        // The child has no id once it is reaped, when that could pass to a stranger.
        let child = self.child.id().map(|id| Pid::from_raw(id.cast_signed()));
        Family::of(self.guard.group(), self.guard.mark(), child)
    }

    /// Signals the process and its descendants. Returns whether there were any.
    pub(crate) fn signal(&self, signal: Signal) -> bool {
        // An error only says that a process has already gone.
        self.family().members().filter(|member| kill(*member, signal).is_ok()).count() > 0
    }

    fn keep(&mut self, line: &str) {
        if self.stderr_tail.len() > 4 * STDERR_BYTES_KEPT {
            self.stderr_tail = format!("{}\n", self.stderr());
        }
        self.stderr_tail.push_str(line);
        self.stderr_tail.push('\n');
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // One of them may start another between the look and the signal.
        for _ in 0..KILL_ROUNDS {
            if !self.signal(Signal::SIGKILL) {
                break;
            }
            std::thread::sleep(KILL_PAUSE);
        }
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
        let mut acts = Vec::new();
        for _ in 0..3 {
            acts.push(process.next().await.unwrap());
        }
        acts.retain(|act| *act != Act::Logged("oops".into()));
        assert_eq!(acts, [Act::Printed("one".into()), Act::Printed("two".into())]);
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
    async fn a_script_is_busy_while_a_program_that_it_started_later_works() {
        let folder = tempfile::tempdir().unwrap();
        let go = folder.path().join("go");
        let pause = format!("until [ -e '{}' ]; do sleep 0.01; done", go.display());
        let work = "sh -c 'echo working; while :; do :; done'";
        let mut process = shell(&format!("{pause}; {work}; exit"));
        let mut family = process.family();
        std::fs::write(go, "").unwrap();
        assert_eq!(process.next().await.unwrap(), Act::Printed("working".into()));
        for _ in 0..5 {
            tokio::time::sleep(Duration::from_millis(20)).await;
            assert!(family.is_busy());
        }
    }

    /// Ways to start a program outside the group. The last two also orphan it.
    #[cfg(target_os = "linux")]
    const ESCAPES: [&str; 5] = [
        "exec timeout 600 PROGRAM",
        "exec env -i setsid PROGRAM",
        "setsid PROGRAM & wait",
        "setsid -f PROGRAM",
        "setsid -f timeout 600 env -i PROGRAM",
    ];

    #[cfg(target_os = "linux")]
    #[tokio::test]
    async fn a_descendant_that_left_the_group_is_watched_and_killed() {
        for escape in ESCAPES {
            let mut process =
                shell(&escape.replace("PROGRAM", "sh -c 'echo $$; while :; do :; done'"));
            let Act::Printed(pid) = process.next().await.unwrap() else {
                panic!("{escape} did not start");
            };
            let mut family = process.family();
            assert!(family.members().any(|member| member.to_string() == pid), "{escape}");
            assert!(family.is_busy(), "{escape}");
            drop(process);
            let stat = format!("/proc/{pid}/stat");
            let alive = || std::fs::read_to_string(&stat).is_ok_and(|stat| !stat.contains(") Z"));
            for _ in (0..3000).take_while(|_| alive()) {
                tokio::time::sleep(Duration::from_millis(10)).await;
            }
            assert!(!alive(), "{escape} outlived its parent");
        }
    }
}
