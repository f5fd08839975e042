//! What Linux's `/proc` tells about a command and all that it started. Elsewhere it is empty.

use std::fs;
use std::path::Path;
use std::time::Duration;

use nix::unistd::Pid;

/// The unit of CPU time in `/proc`, which is fixed by Linux's ABI.
const TICK: Duration = Duration::from_millis(10);

/// The fields of a process's or thread's `stat` file that matter here.
#[derive(Debug, PartialEq, Eq)]
struct Stat {
    pid: Pid,
    parent: Pid,
    group: Pid,
    busy: bool,
    dead: bool,
    /// Its own, and that of the children that it has reaped.
    cpu: Duration,
    /// In ticks since the machine started.
    started: u64,
}

impl Stat {
    fn read(folder: &Path) -> Option<Self> {
        Self::parse(&fs::read_to_string(folder.join("stat")).ok()?)
    }

    fn parse(text: &str) -> Option<Self> {
        // The name between the brackets may itself hold spaces and brackets.
        let (pid, rest) = text.split_once(" (")?;
        let fields: Vec<_> = rest.rsplit_once(") ")?.1.split(' ').collect();
        let id = |text: &str| text.parse().ok().map(Pid::from_raw);
        let ticks = |index: usize| fields.get(index)?.parse::<u32>().ok();
        Some(Self {
            pid: id(pid)?,
            parent: id(fields.get(1)?)?,
            group: id(fields.get(2)?)?,
            busy: matches!(fields[0], "R" | "D"),
            // A process whose first thread has ended looks like a zombie, but has other threads.
            dead: matches!(fields[0], "Z" | "X") && ticks(17)? <= 1,
            cpu: (11..=14).map(|index| Some(TICK * ticks(index)?)).sum::<Option<_>>()?,
            started: fields.get(19)?.parse().ok()?,
        })
    }

    fn has_variable(&self, variable: &str) -> bool {
        let environment = fs::read(format!("/proc/{}/environ", self.pid)).unwrap_or_default();
        environment.split(|byte| *byte == 0).any(|other| other == variable.as_bytes())
    }
}

/// The living processes that stem from one command.
pub(crate) struct Family(Vec<Pid>);

impl Family {
    /// The `child`, the members of the `guard`'s group, those that have the `mark` in their
    /// environment, and the descendants of all these. `timeout` leaves the group, `env -i` drops
    /// the mark and a daemon has no parent, so no one sign is enough.
    ///
    /// Reads every process of the machine, so call it sparingly.
    pub(super) fn of(guard: Pid, mark: &str, child: Option<Pid>) -> Self {
        let Some(eldest) = Stat::read(Path::new(&format!("/proc/{guard}"))) else {
            return Self(Vec::new());
        };
        let younger = all_processes()
            .filter(|other| other.started >= eldest.started && other.pid != guard && !other.dead);
        let (mut members, mut others): (Vec<_>, Vec<_>) = younger.partition(|other| {
            other.group == guard || Some(other.pid) == child || other.has_variable(mark)
        });
        let mut next = 0;
        while let Some(elder) = members.get(next).map(|member| member.pid) {
            members.extend(
                others.extract_if(.., |other| [other.parent, other.group].contains(&elder)),
            );
            next += 1;
        }
        Self(members.iter().map(|member| member.pid).collect())
    }

    pub(super) fn members(&self) -> impl Iterator<Item = Pid> {
        self.0.iter().copied()
    }

    /// Whether some thread is running now, or waiting for a core or the disk.
    ///
    /// A script sleeps while the program that it has just started does the work, so the children of
    /// sleeping threads join the family. That reads far less than [`Self::of`], but finds no daemon.
    pub(crate) fn is_busy(&mut self) -> bool {
        let mut next = 0;
        while let Some(member) = self.0.get(next) {
            let Ok(threads) = fs::read_dir(format!("/proc/{member}/task")) else {
                self.0.remove(next);
                continue;
            };
            for thread in threads.flatten().map(|thread| thread.path()) {
                if Stat::read(&thread).is_some_and(|thread| thread.busy) {
                    return true;
                }
                self.add_children_of(&thread);
            }
            next += 1;
        }
        false
    }

    fn add_children_of(&mut self, thread: &Path) {
        let listed = fs::read_to_string(thread.join("children")).unwrap_or_default();
        for child in listed.split_whitespace().flat_map(str::parse).map(Pid::from_raw) {
            if !self.0.contains(&child) {
                self.0.push(child);
            }
        }
    }

    /// The CPU time that the members have used.
    pub(crate) fn cpu(&self) -> Duration {
        let stat = |pid| Stat::read(Path::new(&format!("/proc/{pid}")));
        self.members().filter_map(stat).map(|stat| stat.cpu).sum()
    }
}

fn all_processes() -> impl Iterator<Item = Stat> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries
        .filter(|entry| entry.file_name().as_encoded_bytes()[0].is_ascii_digit())
        .filter_map(|entry| Stat::read(&entry.path()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_may_hold_brackets_and_spaces() {
        let stat = Stat::parse("12 (a) S (b) R 3 4 4 0 -1 0 0 0 0 0 60 30 6 4 20 0 1 0 99");
        let expected = Stat {
            pid: Pid::from_raw(12),
            parent: Pid::from_raw(3),
            group: Pid::from_raw(4),
            busy: true,
            dead: false,
            cpu: Duration::from_secs(1),
            started: 99,
        };
        assert_eq!(stat, Some(expected));
    }
}
