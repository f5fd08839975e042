//! Whether a trace from a file is one that a run could have recorded. The rules rely on that.

use crate::{Millis, Observation, Reply, RequestId, Stop, Trace, Version, WatchEvent, What};

/// About 49 days. `backs-off` multiplies two delays.
const TIME_MAX: Millis = u32::MAX as Millis;
/// Real versions are signed 64-bit numbers.
const VERSION_MAX: Version = i64::MAX as Version;
const STEP_MAX: usize = u32::MAX as usize;

impl Trace {
    /// Says what is wrong with a trace that no run could have recorded. Call it on one from
    /// outside before [`judge`](crate::judge) or [`lines`](Self::lines), which may panic otherwise.
    /// What the subject did is never wrong here: that is for the rules.
    pub fn validate(&self) -> Result<(), String> {
        self.config.validate().map_err(|problem| format!("config: {problem}"))?;
        if self.scope != self.config.scope() {
            return Err("its scope is not that of its config".into());
        }
        self.validate_history()?;
        let mut reader = Reader { trace: self, now: 0, writes: 0, asks: 0, store: 0, over: false };
        for (index, entry) in self.entries.iter().enumerate() {
            let read = reader.read(entry.at, &entry.what);
            read.map_err(|problem| format!("entries[{index}]: {problem}"))?;
        }
        if !reader.over {
            Err("it is cut short: the last entry does not end the run".into())
        } else if reader.writes < self.history.changes().len() {
            Err(format!("no entry makes the write history[{}]", reader.writes))
        } else if reader.asks < self.requests.len() {
            Err(format!("no entry sends requests[{}]", reader.asks))
        } else {
            self.before_restore().validate_history()
        }
    }

    fn validate_history(&self) -> Result<(), String> {
        let mut last = 0;
        for (index, change) in self.history.changes().iter().enumerate() {
            let (key, version) = (&change.object.key, change.object.version);
            let problem = if version <= last {
                format!("version {version} is out of order, after {last}")
            } else if version > VERSION_MAX {
                format!("version {version} is too large")
            } else if change.object.created > version {
                format!("{key} is written before it is created")
            } else if change.deleted && self.history.before(change).is_none() {
                format!("{key} is deleted, but does not exist")
            } else {
                last = version;
                continue;
            };
            return Err(format!("history[{index}]: {problem}"));
        }
        Ok(())
    }
}

/// How far the entries so far have got.
struct Reader<'a> {
    trace: &'a Trace,
    now: Millis,
    writes: usize,
    asks: usize,
    store: Version,
    over: bool,
}

impl Reader<'_> {
    fn read(&mut self, at: Millis, what: &What) -> Result<(), String> {
        if at < self.now {
            return Err(format!("time goes backwards, from {} ms to {at} ms", self.now));
        }
        if at > TIME_MAX {
            return Err(format!("the time {at} ms is too large; the limit is {TIME_MAX}"));
        }
        self.now = at;
        // A subject can still hang while it is dropped.
        if self.over && *what != What::Observed(Observation::Stopped(Stop::Spun)) {
            return Err("it comes after the end of the run".into());
        }
        self.over = matches!(what, What::End | What::Observed(Observation::Stopped(_)));
        match what {
            What::Write(index) => {
                let changes = self.trace.history.changes();
                take_next("write", *index, &mut self.writes, changes.len())?;
                self.advance_store(changes[*index].object.version)
            }
            What::LostWrite(_) if self.trace.restores().next().is_none() => {
                Err("a write is lost, but nothing restores the store".into())
            }
            What::LostWrite(lost) => self.advance_store(lost.change.object.version),
            What::Restore(version) => {
                self.reached(*version)?;
                self.store = *version;
                Ok(())
            }
            What::Churn(version) | What::Compact(version) => self.advance_store(*version),
            What::Skipped(step) if *step > STEP_MAX => Err(format!("step {step} is too large")),
            What::Ask(id) => take_next("request", *id, &mut self.asks, self.trace.requests.len()),
            What::Snapshot(id, version) => self.asked(*id).and(self.reached(*version)),
            What::Breach(id, _) | What::Delay(id, _) | What::Blackhole(id) | What::HangUp(id) => {
                self.asked(*id)
            }
            What::Reply(id, reply) => self.asked(*id).and(self.could_send(reply)),
            _ => Ok(()),
        }
    }

    fn advance_store(&mut self, version: Version) -> Result<(), String> {
        if version < self.store {
            return Err(format!("version {version} is out of order, after {}", self.store));
        }
        self.store = version;
        self.reached(version)
    }

    fn reached(&self, version: Version) -> Result<(), String> {
        if version > VERSION_MAX {
            Err(format!("version {version} is too large"))
        // A trace does not say at which version the empty store began.
        } else if version > self.store && self.store > 0 {
            Err(format!("version {version} is ahead of the store, which is at {}", self.store))
        } else {
            Ok(())
        }
    }

    fn asked(&self, id: RequestId) -> Result<(), String> {
        if id < self.asks { Ok(()) } else { Err(format!("request {id} has not been sent")) }
    }

    fn could_send(&self, reply: &Reply) -> Result<(), String> {
        match reply {
            Reply::Page(page) => self.reached(page.version)?,
            Reply::Event(WatchEvent::Bookmark { version, .. }) => self.reached(*version)?,
            _ => {}
        }
        reply.objects().iter().try_for_each(|object| self.reached(object.version))
    }
}

fn take_next(noun: &str, index: usize, next: &mut usize, count: usize) -> Result<(), String> {
    if index >= count {
        return Err(format!("{noun} {index} is out of range: there are {count}"));
    }
    if index != *next {
        return Err(format!("{noun} {index} is out of order: {next} comes next"));
    }
    *next += 1;
    Ok(())
}
