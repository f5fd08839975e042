//! Writes transcripts for tests. Objects are spelled `[namespace/]name@version`, with `*` if picked.
//! One without a version has `write-N` in its place.

use std::time::Duration;

use super::*;
use crate::VersionMatch;

#[derive(Default)]
pub(super) struct Script(pub(super) Transcript);

fn item(text: &str) -> Item {
    let (name, version) = text.trim_end_matches('*').split_once('@').unwrap();
    let (namespace, name) = name.split_once('/').unwrap_or(("", name));
    let [namespace, name, version] = [namespace, name, version].map(str::to_owned);
    let is_stamp = version.starts_with("write-");
    let (version, stamp) =
        if is_stamp { (String::new(), version) } else { (version, String::new()) };
    Item { namespace, name, version, stamp, own: true, picked: text.ends_with('*') }
}

pub(super) fn all() -> Query {
    Query::default()
}

pub(super) fn streaming() -> Query {
    let version_match = Some(VersionMatch::NotOlderThan);
    Query { version_match, initial_events: Some(true), bookmarks: true, ..all() }
}

pub(super) fn status(code: u16, message: &str) -> Rejection {
    Rejection { code, is_status: true, message: message.to_owned() }
}

impl Script {
    fn tick(&mut self) -> Duration {
        self.0.now += Duration::from_millis(1);
        self.0.now
    }

    pub(super) fn answer(&mut self, query: Query, answer: ListAnswer) -> &mut Self {
        let (sent, ended) = (self.tick(), self.tick());
        self.0.lists.push(List { url: format!("{query:?}"), query, sent, ended, answer });
        self
    }

    pub(super) fn list(&mut self, query: Query, version: &str, items: &str) -> &mut Self {
        let items = items.split_whitespace().map(item).collect();
        self.answer(
            query,
            ListAnswer::Page(ListedPage { version: version.into(), items, next: None }),
        )
    }

    /// A page that was asked for with the token `from` and gives the token `next`, unless empty.
    pub(super) fn page(&mut self, from: &str, version: &str, items: &str, next: &str) -> &mut Self {
        let token = |text: &str| (!text.is_empty()).then(|| text.to_owned());
        let items = items.split_whitespace().map(item).collect();
        let page = ListedPage { version: version.into(), items, next: token(next) };
        self.answer(Query { limit: Some(2), token: token(from), ..all() }, ListAnswer::Page(page))
    }

    pub(super) fn watch(&mut self, query: Query) -> &mut Self {
        let (url, sent, answered) = (format!("{query:?}"), self.tick(), Some(self.tick()));
        let frames = Vec::new();
        self.0.watches.push(WatchRecord {
            url,
            query,
            sent,
            answered,
            frames,
            partial: false,
            ended: None,
        });
        self
    }

    /// Events on the latest watch: `+` added, `~` modified, `-` deleted, `b` bookmark, `e` marker.
    pub(super) fn send(&mut self, events: &str) -> &mut Self {
        for event in events.split_whitespace() {
            let kind = match &event[..1] {
                "+" => FrameKind::Added,
                "~" => FrameKind::Modified,
                "-" => FrameKind::Deleted,
                "b" => FrameKind::Bookmark,
                _ => FrameKind::Marker,
            };
            let frame = Frame { at: self.tick(), kind, object: item(&event[1..]) };
            self.0.watches.last_mut().unwrap().frames.push(frame);
        }
        self
    }

    /// A watch that has no status line yet.
    pub(super) fn unanswered(&mut self, query: Query) -> &mut Self {
        self.watch(query).0.watches.last_mut().unwrap().answered = None;
        self
    }

    pub(super) fn end(&mut self, ending: WatchEnd) -> &mut Self {
        let at = self.tick();
        self.0.watches.last_mut().unwrap().ended = Some((at, ending));
        self
    }

    /// Writes, each spelled `before>after` with either side empty for a create or a delete.
    pub(super) fn write(&mut self, writes: &str) -> &mut Self {
        for write in writes.split_whitespace() {
            let (before, after) = write.split_once('>').unwrap();
            let [before, after] =
                [before, after].map(|text| (!text.is_empty()).then(|| item(text)));
            let (sent, ended) = (self.tick(), self.tick());
            self.0.writes.push(Write { url: write.into(), sent, ended, before, after });
        }
        self
    }

    /// Time in which nothing is heard from the server at all.
    pub(super) fn freeze(&mut self, seconds: u64) -> &mut Self {
        self.0.now += Duration::from_secs(seconds);
        self
    }

    /// Time in which the server answers small lists.
    pub(super) fn idle(&mut self, seconds: u64) -> &mut Self {
        for _ in 0..4 * seconds {
            self.0.now += Duration::from_millis(250);
            self.list(Query { limit: Some(1), ..all() }, "ping", "");
        }
        self
    }

    /// `held`, `waiting`, `unchecked`, or the causes that a rule finds.
    pub(super) fn verdict(&self, rule: &str) -> String {
        let judgement = SERVER_RULES.iter().find(|r| r.rule.name == rule).unwrap().judge(&self.0);
        let causes: Vec<_> = judgement.complaints.iter().map(|c| c.cause).collect();
        match judgement.unchecked {
            _ if !causes.is_empty() => causes.join(" "),
            _ if judgement.waiting => "waiting".to_owned(),
            Some(_) => "unchecked".to_owned(),
            None => "held".to_owned(),
        }
    }
}
