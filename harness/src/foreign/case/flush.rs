//! Tells a client that has nothing more to say from one whose lines are stuck in a buffer.
//!
//! A buffer is emptied when it overflows, and mostly when its process ends in good order. So once
//! a run is over, the client is given much to print, and is then asked to end. None of that is in
//! the trace.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use nix::sys::signal::Signal;
use watchcheck_model::{ChangeKind, Key, Labels, Object, Reply, Version, View, WatchEvent};

use super::{CaseLoop, STARVED, WORK_MAX};
use crate::foreign::NoRecording;
use crate::foreign::line::Printed;
use crate::process::Act;

/// Much to read, and little to print.
const FEW_LARGE: Padding = Padding { objects: 8, bytes_each: 16 << 10 };
/// More lines than fit in 8 KiB, and then in 128 KiB, which is the largest of the usual buffers.
const MANY_SMALL: [Padding; 2] =
    [Padding { objects: 120, bytes_each: 0 }, Padding { objects: 1880, bytes_each: 0 }];
/// A client that is asleep and silent at so many looks in a row has printed what it will.
const CALM_LOOKS: u32 = 4;
const LOOK: Duration = Duration::from_millis(40);

struct Padding {
    objects: Version,
    bytes_each: u32,
}

impl CaseLoop<'_> {
    /// Whether the client had printed events that did not reach us. Call it once the run is over.
    pub(in crate::foreign) async fn holds_lines_back(&mut self) -> Result<bool, NoRecording> {
        if self.run.is_cache_right() {
            return Ok(false);
        }
        let silent = self.reader.view == View::Requests;
        let mut version = self.run.server().version();
        if !silent {
            // Events that are stuck on their way in are a fault of the cache, and stay a finding.
            self.pad(&FEW_LARGE, &mut version);
            let late = self.late_lines().await?;
            if self.would_mend_cache(&late) {
                return Ok(false);
            }
        }
        let mut late = Vec::new();
        for padding in &MANY_SMALL {
            self.pad(padding, &mut version);
            late.extend(self.late_lines().await?);
            if self.would_mend_cache(&late) {
                return Ok(true);
            }
        }
        for signal in [Signal::SIGINT, Signal::SIGTERM] {
            self.process.signal(signal);
            late.extend(self.late_lines().await?);
        }
        Ok(self.would_mend_cache(&late) || (silent && !late.is_empty()))
    }

    /// Sends new objects on every open watch, at the versions after `version`.
    fn pad(&mut self, padding: &Padding, version: &mut Version) {
        let mut events = Vec::new();
        for _ in 0..padding.objects {
            *version += 1;
            let key = Key::new("padding", &format!("padding-{version}"));
            let mut object = Object::new(key, *version, Labels::default());
            object.details.filling = padding.bytes_each;
            let event = WatchEvent::Change { kind: ChangeKind::Added, object, initial: false };
            events.push(Reply::Event(event));
        }
        for id in self.run.open_watches() {
            self.listener.send(events.iter().map(|event| (id, event)), self.run.server());
        }
    }

    /// The events that the client prints until it ends or comes to rest.
    async fn late_lines(&mut self) -> Result<Vec<Printed>, NoRecording> {
        let (began, mut lines, mut calm_looks) = (Instant::now(), Vec::new(), 0);
        self.end_lull();
        while calm_looks < CALM_LOOKS && began.elapsed() < STARVED {
            if (self.cancelled)() {
                return Err(NoRecording::Cancelled);
            }
            let look = tokio::time::Instant::now() + LOOK;
            let count = lines.len();
            while let Ok(act) = tokio::time::timeout_at(look, self.process.next()).await {
                match act? {
                    Act::Printed(text) => lines.extend(self.reader.read(&text)?),
                    Act::Logged(text) => self.reader.read_log(&text),
                    Act::Flooded | Act::Exited(_) => return Ok(lines),
                }
            }
            let working = !self.is_asleep() && self.cpu_used() < WORK_MAX * 2;
            let talking = lines.len() > count || !self.listener.is_flushed();
            let active = working || (talking && began.elapsed() < self.patience.quiet);
            calm_looks = if active { 0 } else { calm_looks + 1 };
        }
        Ok(lines)
    }

    /// Whether these lines put something right, and do not just clear the cache on the way out.
    fn would_mend_cache(&self, lines: &[Printed]) -> bool {
        let changes = lines.iter().filter_map(|line| match line {
            Printed::Sets(change) => Some((&change.key, change.version)),
            Printed::Synced => None,
        });
        let last: BTreeMap<_, _> = changes.collect();
        last.iter().any(|(key, version)| self.run.would_mend(key, *version))
            && last
                .iter()
                .all(|(key, version)| version.is_some() || self.run.server().get(key).is_none())
    }
}
