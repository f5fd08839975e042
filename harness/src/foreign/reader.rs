//! Takes a client's lines into the run.

use std::collections::HashMap;

use watchcheck_model::{Key, Millis, NO_VERSION, Observation, Reply, Run, View};

use super::incarnations::Incarnations;
use super::line::{self, Printed};
use super::near_miss::Stream;
use super::{NoRecording, Printout};

pub(super) struct Reader {
    /// What the client has shown of itself so far.
    pub(super) view: View,
    pub(super) printout: Printout,
    pub(super) incarnations: Incarnations,
    /// For each object that was sent, whether it always had a version that the client could read.
    versioned: HashMap<Key, bool>,
}

impl Reader {
    pub(super) fn new() -> Self {
        let (printout, incarnations, versioned) = Default::default();
        Self { view: View::Requests, printout, incarnations, versioned }
    }

    pub(super) fn note_sent(&mut self, reply: &Reply) {
        for object in reply.objects() {
            let readable = object.version != NO_VERSION && !object.undecodable;
            *self.versioned.entry(object.key.clone()).or_insert(true) &= readable;
        }
    }

    /// The event on a line of stdout, if it has one.
    pub(super) fn read(&mut self, text: &str) -> Result<Option<Printed>, NoRecording> {
        let unusable =
            |what| NoRecording::Unusable(format!("the command printed {what}: {text:.300}"));
        let line = line::parse(text)
            .map_err(|reason| unusable(format!("an event that cannot be read ({reason})")))?;
        match &line {
            // It would fit any version, so a cache that never took an update would pass.
            Some(Printed::Sets(change))
                if change.version == Some(NO_VERSION)
                    && self.versioned.get(&change.key) == Some(&true) =>
            {
                let what = "an `apply` without the \"resourceVersion\" that the server sent";
                return Err(unusable(what.into()));
            }
            Some(line) => self.printout.note_event(line),
            None => self.printout.note_other(text, Stream::Stdout),
        }
        Ok(line)
    }

    pub(super) fn read_log(&mut self, text: &str) {
        self.printout.note_other(text, Stream::Stderr);
    }

    pub(super) fn record(&mut self, line: Printed, run: &mut Run, now: Millis) {
        match line {
            Printed::Sets(change) => {
                self.view = self.view.max(View::Cache);
                let (named, sets) = (change.key.clone(), self.incarnations.translate(change));
                // Any other delete is about one UID among several of its name.
                if sets == [(named.clone(), None)] && !run.is_cached(&named) {
                    run.observe(now, Observation::DeletedAbsent(named));
                }
                for (key, version) in sets {
                    run.cache_sets(now, key, version);
                }
            }
            Printed::Synced => {
                self.view = View::Outside;
                run.observe(now, Observation::Ready);
            }
        }
    }
}
