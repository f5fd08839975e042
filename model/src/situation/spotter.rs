//! Finds the situations in a trace.

use super::{Situation, Situations};
use crate::rules::Served;
use crate::{
    Breach, ChangeKind, Ending, Marker, Millis, Page, Reply, Request, RequestId, Trace, Version,
    WatchEvent, What,
};

pub(super) fn spot(trace: &Trace) -> Situations {
    let mut spotter = Spotter { trace, memory: Memory::default() };
    for entry in &trace.entries {
        spotter.see(entry.at, &entry.what);
    }
    spotter.memory.found
}

#[derive(Default)]
struct Memory {
    found: Situations,
    served: Served,
    /// The version up to which the subject has been sent everything.
    sent: Option<Version>,
    pages: u32,
    failures: u32,
    paused: u32,
    bookmark: Option<Version>,
    opened: Option<Opened>,
    /// The newest write when the last watch ended.
    gap_began: Version,
}

/// The last request to get headers.
#[derive(Clone, Copy)]
struct Opened {
    id: RequestId,
    at: Millis,
    /// The newest write by then.
    written: Version,
}

struct Spotter<'a> {
    trace: &'a Trace,
    memory: Memory,
}

impl Spotter<'_> {
    fn note(&mut self, condition: bool, situation: Situation) {
        self.memory.found.add_if(condition, situation);
    }

    fn see(&mut self, at: Millis, what: &What) {
        let was_whole = self.memory.served.is_whole();
        self.memory.served.see(self.trace, what);
        let served = self.memory.served;
        match what {
            What::Ask(id) => {
                if let Some(version) = self.trace.requests[*id].resumes_from() {
                    let digits = |version: Version| version.checked_ilog10();
                    let longer = digits(version) > digits(served.loaded_version());
                    self.note(longer, Situation::DigitBoundary);
                    self.note(
                        self.memory.bookmark == Some(version),
                        Situation::ResumedFromBookmark,
                    );
                }
            }
            What::Snapshot(_, version) => {
                self.memory.pages = 0;
                self.note(*version < served.written, Situation::StaleReplica);
            }
            What::Pause(_) => self.memory.paused += 1,
            What::Resume(_) => self.memory.paused = self.memory.paused.saturating_sub(1),
            What::Breach(_, breach) => self.note(true, of_breach(*breach)),
            What::Reply(id, reply) => self.see_reply(at, *id, reply),
            _ => {}
        }
        if served.is_whole() && !was_whole {
            self.see_load(served.loaded_version());
        }
    }

    fn see_reply(&mut self, at: Millis, id: RequestId, reply: &Reply) {
        let request = &self.trace.requests[id];
        let failed = matches!(reply, Reply::Refused | Reply::Failure(..));
        self.memory.failures = if failed { self.memory.failures + 1 } else { 0 };
        self.note(self.memory.failures >= 12, Situation::LongOutage);
        self.note(!reply.objects().is_empty(), Situation::ObjectSent);
        self.note(reply.has_undecodable(), Situation::Undecodable);
        self.note(
            self.memory.paused > 0 && !reply.objects().is_empty(),
            Situation::SentWhilePaused,
        );
        let opened = self.memory.opened.filter(|opened| opened.id == id);
        match reply {
            Reply::Refused => self.note(true, Situation::Refused),
            Reply::Failure(status, _) => {
                self.note(true, Situation::HttpError);
                self.note(status.code == 410 && request.watch, Situation::GoneAsStatus);
                self.note(status.code == 410 && request.token.is_some(), Situation::TokenExpired);
            }
            Reply::Page(page) => self.see_page(request, page),
            Reply::Headers => {
                self.memory.opened = Some(Opened { id, at, written: self.memory.served.written })
            }
            Reply::Event(event) => self.see_event(event),
            Reply::Fragment(..) => self.note(true, Situation::CutMidLine),
            Reply::GoAway => {}
            Reply::Silence => {
                self.note(opened.is_none(), Situation::SilenceBeforeHeaders);
                self.note(opened.is_some(), Situation::SilenceAfterHeaders);
            }
            Reply::End(ending) => {
                let lived = opened.map(|opened| (at - opened.at) / 1000);
                let timed_out = request.timeout.is_some() && lived >= request.timeout;
                self.note(timed_out && *ending == Ending::Close, Situation::WatchTimedOut);
                let early = request.is_streaming_list() && !self.memory.served.is_whole();
                self.note(early, Situation::CutBeforeMarker);
                self.memory.gap_began = self.memory.served.written;
            }
        }
    }

    fn see_page(&mut self, request: &Request, page: &Page) {
        self.memory.pages += 1;
        let (later, empty) = (self.memory.pages > 1, page.items.is_empty());
        self.note(later, Situation::SecondPage);
        self.note(self.memory.pages > 2, Situation::ThirdPage);
        self.note(later && empty, Situation::EmptyPage);
        self.note(later && page.version < self.memory.served.written, Situation::WriteBetweenPages);
        let short = request.limit > Some(page.items.len() as u64);
        self.note(short && page.next.is_some(), Situation::ShortPage);
        self.note(page.empty_continue && page.next.is_none(), Situation::EmptyContinue);
        self.note(page.null_items && empty, Situation::NullItems);
    }

    fn see_event(&mut self, event: &WatchEvent) {
        match event {
            WatchEvent::Error(status) => self.note(status.code == 410, Situation::WatchExpired),
            WatchEvent::Bookmark { version, marker } => {
                self.note(*marker == Marker::End, Situation::EndMarker);
                let advances = *marker == Marker::Absent && Some(*version) > self.memory.sent;
                self.memory.bookmark = advances.then_some(*version);
            }
            WatchEvent::Change { kind, initial: true, .. } => {
                self.note(*kind == ChangeKind::Deleted, Situation::DeleteBeforeMarker);
            }
            WatchEvent::Change { kind, object, .. } => {
                let history = &self.trace.history;
                let Some(change) = history.after(object.version.saturating_sub(1)).first() else {
                    return;
                };
                let relabelled =
                    history.before(change).is_some_and(|old| old.labels != change.object.labels);
                self.note(relabelled && *kind == ChangeKind::Added, Situation::EnteredSelector);
                self.note(relabelled && *kind == ChangeKind::Deleted, Situation::LeftSelector);
                self.note(history.is_reborn(change), Situation::Recreated);
                let reopened = self.memory.opened.map_or(0, |opened| opened.written);
                let in_gap = (self.memory.gap_began + 1..=reopened).contains(&object.version);
                self.note(change.deleted && in_gap, Situation::DeleteDuringGap);
                self.memory.sent = self.memory.sent.map(|sent| sent.max(object.version));
            }
        }
    }

    fn see_load(&mut self, version: Version) {
        let (history, scope) = (&self.trace.history, &self.trace.scope);
        if let Some(sent) = self.memory.sent.replace(version) {
            let gone = history.snapshot(scope, sent).any(|object| {
                !history.get(&object.key, version).is_some_and(|now| scope.contains(now))
            });
            self.note(true, Situation::Resync);
            self.note(gone, Situation::DeleteFoundByResync);
            let nothing = gone && history.snapshot(scope, version).next().is_none();
            self.note(nothing, Situation::RelistToNothing);
        } else {
            let few = || history.snapshot(scope, version).take(8).map(|object| object.key.name());
            let twice = few().enumerate().any(|(at, name)| few().take(at).any(|n| n == name));
            self.note(twice, Situation::SameName);
        }
    }
}

fn of_breach(breach: Breach) -> Situation {
    match breach {
        Breach::MissingMarker => Situation::MissingMarker,
        Breach::UnaskedMarker => Situation::UnaskedMarker,
        Breach::FalseMarker => Situation::FalseMarker,
        Breach::MissingVersion => Situation::MissingVersion,
        Breach::SilentExpiry => Situation::SilentExpiry,
    }
}
