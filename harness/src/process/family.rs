//! What Linux's `/proc` tells about a process group and its descendants. Elsewhere it is empty.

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
    cpu: Duration,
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
            cpu: TICK * ticks(11)?.saturating_add(ticks(12)?),
        })
    }
}

/// The processes of a group, and their descendants that left it, as `timeout` does.
pub(crate) struct Family(Vec<Pid>);

impl Family {
    /// Reads every process of the machine, so call it sparingly.
    pub(super) fn of(group: Pid) -> Self {
        let (mut members, mut others): (Vec<_>, Vec<_>) =
            stats(Path::new("/proc")).partition(|process| process.group == group);
        let mut next = 0;
        while let Some(parent) = members.get(next).map(|member| member.pid) {
            members.extend(others.extract_if(.., |other| other.parent == parent));
            next += 1;
        }
        Self(members.iter().map(|member| member.pid).collect())
    }

    pub(super) fn members(&self) -> impl Iterator<Item = Pid> {
        self.0.iter().copied()
    }

    /// Whether some thread is running now, or waiting for a core or the disk.
    pub(crate) fn is_busy(&self) -> bool {
        let threads = |pid| stats(Path::new(&format!("/proc/{pid}/task")));
        self.members().flat_map(threads).any(|thread| thread.busy)
    }

    /// The CPU time that the members have used.
    pub(crate) fn cpu(&self) -> Duration {
        let stat = |pid| Stat::read(Path::new(&format!("/proc/{pid}")));
        self.members().filter_map(stat).map(|stat| stat.cpu).sum()
    }
}

fn stats(folder: &Path) -> impl Iterator<Item = Stat> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries
        .filter(|entry| entry.file_name().as_encoded_bytes()[0].is_ascii_digit())
        .filter_map(|entry| Stat::read(&entry.path()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_may_hold_brackets_and_spaces() {
        let stat = Stat::parse("12 (a) S (b) R 3 4 4 0 -1 0 0 0 0 0 70 30 0 0 20 0 1");
        let expected = Stat {
            pid: Pid::from_raw(12),
            parent: Pid::from_raw(3),
            group: Pid::from_raw(4),
            busy: true,
            cpu: Duration::from_secs(1),
        };
        assert_eq!(stat, Some(expected));
    }
}
