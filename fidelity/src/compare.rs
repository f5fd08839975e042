//! Replays a recording on the model.
//!
//! The real server has choices that a recording cannot show, and each [`Latitude`] is one of them.
//! An answer agrees if some set of choices yields it.

use std::fmt;

use watchcheck_model::api;
use watchcheck_model::{
    CollectionId, NO_VERSION, Quirk, Refusal, Request, Server, Status, Store, Token, Version,
    VersionParam, WatchEvent,
};

use crate::{Entry, Flavor, OWN_FIELD_SELECTOR, Recording, line};

/// A choice of the real server's without which its answer would differ from the model's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Latitude {
    /// The server's own writes, such as lease renewals, had used up versions.
    OwnWrites,
    /// The watch cache had not caught up.
    Lag,
    /// A version that etcd had compacted was still served.
    Retained,
    /// The watch cache passed a later page on to etcd, or before 1.34 a first one. etcd keeps to the limit
    /// at version 0, and asks for no wait with a 504.
    FromEtcd,
    /// A watch on etcd began only after later writes. Its headers do not wait for that.
    LateStart,
    /// A compaction overtook a watch on etcd, and ended it with an error.
    Overtaken,
    /// A release before 1.34 answered 500 to a list at a malformed or future version, or its
    /// watch cache sent the initial state in no order.
    OldRelease,
}

/// An answer that the model cannot give.
#[derive(Clone, Debug)]
pub struct Disagreement {
    /// The position in the recording.
    pub entry: usize,
    /// What the real server said.
    pub real: Vec<String>,
    /// What the model says when it uses no latitude.
    pub model: Vec<String>,
}

impl fmt::Display for Disagreement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (real, model) = (self.real.join("\n    "), self.model.join("\n    "));
        write!(f, "line {} disagrees\n  real:\n    {real}\n  model:\n    {model}", self.entry + 1)
    }
}

/// Checks every answer in a recording, and returns the latitude that they needed.
///
/// # Panics
/// If the recording does not begin with [`Entry::Start`].
pub fn compare(recording: &Recording) -> Result<Vec<Latitude>, Disagreement> {
    let replay = Replay::new(recording);
    let mut needed = Vec::new();
    for (index, entry) in recording.entries.iter().enumerate() {
        needed.extend(match entry {
            Entry::List { uri, token, answer } => {
                replay.list(index, &decode(uri, token), answer)?
            }
            Entry::Watch { uri, until, answer } => {
                replay.watch(index, &decode(uri, &None), *until, answer)?
            }
            Entry::Delete { object, version } => {
                let describe =
                    |found| vec![String::from(if found { "deleted" } else { "not found" })];
                let found = replay.model(index, Compactions::Kept).server().get(object).is_some();
                if found != version.is_some() {
                    return Err(Disagreement {
                        entry: index,
                        real: describe(!found),
                        model: describe(found),
                    });
                }
                Vec::new()
            }
            _ => Vec::new(),
        });
    }
    Ok(needed)
}

/// Sends a recording's requests to the model once each, and counts the objects and events that
/// come back. This is the model's side of the speed comparison.
pub fn play(recording: &Recording) -> usize {
    let mut model = Replay::new(recording).model(0, Compactions::Kept);
    let (mut watches, mut count) = (Vec::new(), 0);
    for entry in &recording.entries {
        let server = model.server();
        let now = server.version();
        match entry {
            Entry::List { uri, token, .. } => {
                count += server.list(&decode(uri, token), now).map_or(0, |page| page.items.len());
            }
            Entry::Watch { uri, .. } => watches.extend(server.watch(&decode(uri, &None), now)),
            _ => apply(&mut model.store, entry),
        }
    }
    for mut watch in watches {
        count += std::iter::from_fn(|| watch.next(model.server())).count();
    }
    count
}

/// The model serves ConfigMaps, whichever resource was recorded.
fn decode(uri: &str, token: &Option<Token>) -> Request {
    let (path, query) = uri.split_once('?').unwrap_or((uri, ""));
    let own_field = format!("fieldSelector={}", OWN_FIELD_SELECTOR.replace('=', "%3D"));
    let path = format!("/api/v1{path}configmaps");
    let mut request = api::decode_request(&path, &query.replace(&own_field, ""));
    if query.contains(&own_field) {
        request.scope.fields = OWN_FIELD_SELECTOR.parse().expect("a constant is well formed");
    }
    request.token = request.token.or_else(|| token.clone());
    request
}

fn apply(store: &mut Store, entry: &Entry) {
    let catch_up = |store: &mut Store, to: Version| store.skip_versions(to - store.version());
    match entry {
        Entry::Put { object, labels, version } => {
            catch_up(store, version - 1);
            store.put(CollectionId::FIRST, object, labels.clone());
        }
        Entry::Edit { object, edit, version } => {
            catch_up(store, version - 1);
            store.rewrite(CollectionId::FIRST, object, |object| edit.apply(&mut object.details));
        }
        Entry::Delete { object, version: Some(version) } => {
            catch_up(store, version - 1);
            store.delete(CollectionId::FIRST, object);
        }
        Entry::Churn(version) => catch_up(store, *version),
        Entry::Compact(version) => store.compact(*version),
        _ => {}
    }
}

struct Replay<'a> {
    entries: &'a [Entry],
    flavor: Flavor,
    start: Version,
}

/// A store, and the quirks with which it is served.
#[derive(Clone)]
struct Model {
    store: Store,
    quirks: Vec<Quirk>,
}

impl Model {
    fn server(&self) -> Server<'_> {
        Server::new(&self.store, CollectionId::FIRST, &self.quirks)
    }
}

/// Whether a replay makes the recording's compactions.
#[derive(Clone, Copy, PartialEq)]
enum Compactions {
    Kept,
    LeftOut,
}

/// One state that the real server may have answered from.
struct Choice {
    model: Model,
    replica: Version,
    latitude: Vec<Latitude>,
}

impl<'a> Replay<'a> {
    fn new(recording: &'a Recording) -> Self {
        let Some(&Entry::Start { flavor, version }) = recording.entries.first() else {
            panic!("a recording begins with `start`");
        };
        Self { entries: &recording.entries, flavor, start: version }
    }

    /// The model after the first `count` entries, with or without their compactions.
    fn model(&self, count: usize, compactions: Compactions) -> Model {
        let mut store = Store::new(self.start);
        store.compact(self.start);
        for entry in &self.entries[..count] {
            if compactions == Compactions::Kept || !matches!(entry, Entry::Compact(_)) {
                apply(&mut store, entry);
            }
        }
        Model { store, quirks: self.flavor.quirks() }
    }

    /// Every state just before entry `index`, the plainest first.
    fn choices(&self, index: usize, compactions: Compactions) -> Vec<Choice> {
        let known = self.model(index, compactions);
        let next_write = self.entries[index..].iter().find_map(Entry::written);
        let mut choices = Vec::new();
        for now in known.store.version()..next_write.unwrap_or(known.store.version() + 1) {
            let mut model = known.clone();
            model.store.skip_versions(now - known.store.version());
            let oldest = if self.flavor.cached { self.start } else { now };
            for replica in (oldest..=now).rev() {
                let used = [
                    (now > known.store.version(), Latitude::OwnWrites),
                    (replica < now, Latitude::Lag),
                ];
                let latitude =
                    used.into_iter().filter_map(|(used, it)| used.then_some(it)).collect();
                choices.push(Choice { model: model.clone(), replica, latitude });
            }
        }
        choices
    }

    fn list(
        &self,
        index: usize,
        request: &Request,
        real: &[String],
    ) -> Result<Vec<Latitude>, Disagreement> {
        let mut choices = self.choices(index, Compactions::Kept);
        if self.flavor.cached {
            choices.extend(with(Latitude::Retained, self.choices(index, Compactions::LeftOut)));
        }
        let is_paged = request.limit.is_some() && request.version != VersionParam::Any;
        if self.flavor.cached && (request.token.is_some() || (is_paged && self.flavor.minor < 34)) {
            let uncached = Self { flavor: Flavor { cached: false, ..self.flavor }, ..*self };
            choices.extend(with(Latitude::FromEtcd, uncached.choices(index, Compactions::Kept)));
        }
        let may_say_500 = self.flavor.minor < 34 && real == ["HTTP 500"];
        let answers = choices.into_iter().map(|Choice { model, replica, latitude }| {
            match model.server().list(request, replica) {
                Ok(page) => (line::of_page(&page, model.server().history()), latitude),
                Err(status) if may_say_500 && blames_version(request, &status) => {
                    (real.to_vec(), vec![Latitude::OldRelease])
                }
                Err(status) => (vec![line::failure("HTTP", &status)], latitude),
            }
        });
        find(index, real, answers)
    }

    fn watch(
        &self,
        index: usize,
        request: &Request,
        until: Version,
        real: &[String],
    ) -> Result<Vec<Latitude>, Disagreement> {
        let last = self.entries.iter().position(|entry| entry.written() == Some(until));
        let closed = last.map_or(index, |last| index.max(last + 1));
        let at_close = self.model(closed, Compactions::Kept);
        let compactions = self.entries[..closed].iter().filter_map(|entry| match entry {
            Entry::Compact(version) => Some(*version),
            _ => None,
        });
        let compacted = compactions.max().unwrap_or(self.start);

        // The watch cache keeps its own history, which a compaction of etcd does not touch.
        let compactions = if self.flavor.cached { Compactions::LeftOut } else { Compactions::Kept };
        let mut choices = self.choices(index, compactions);
        if !self.flavor.cached {
            // etcd keeps the write at the compacted version itself.
            let resumes = request.resumes_from().map(|version| version + 1);
            let at_edge =
                |entry: &Entry| matches!(entry, Entry::Compact(at) if Some(*at) == resumes);
            let last_compaction =
                self.entries[..index].iter().rfind(|it| matches!(it, Entry::Compact(_)));
            if last_compaction.is_some_and(at_edge) {
                choices.extend(with(Latitude::Retained, self.choices(index, Compactions::LeftOut)));
            }
            for later in index + 1..=closed {
                choices.extend(with(Latitude::LateStart, self.choices(later, Compactions::Kept)));
            }
        }
        let answers = choices.into_iter().map(|mut choice| {
            let mut stream = Stream::read(&choice, request, at_close.server());
            if stream.lines == real {
                return (stream.lines, choice.latitude);
            }
            if !self.flavor.cached && stream.is_overtaken(real, compacted) {
                choice.latitude.push(Latitude::Overtaken);
                stream.lines = real.to_vec();
            } else if self.flavor.cached && self.flavor.minor < 34 && stream.is_shuffled(real) {
                choice.latitude.push(Latitude::OldRelease);
                stream.lines = real.to_vec();
            }
            (stream.lines, choice.latitude)
        });
        find(index, real, answers)
    }
}

fn blames_version(request: &Request, status: &Status) -> bool {
    status.code == 504 || (status.code == 400 && request.version == VersionParam::At(NO_VERSION))
}

fn with(latitude: Latitude, choices: Vec<Choice>) -> impl Iterator<Item = Choice> {
    choices.into_iter().map(move |mut choice| {
        choice.latitude.push(latitude);
        choice
    })
}

/// What the model sends on one watch.
struct Stream {
    lines: Vec<String>,
    /// The version that the watch has reached before each line, and after the last.
    positions: Vec<Version>,
    /// How many of the lines are the initial state.
    initial: usize,
}

impl Stream {
    fn read(choice: &Choice, request: &Request, at_close: Server) -> Self {
        let refused = |line| Self { lines: vec![line], positions: Vec::new(), initial: 0 };
        let mut watch = match choice.model.server().watch(request, choice.replica) {
            Ok(watch) => watch,
            Err(Refusal::Http(status)) => return refused(line::failure("HTTP", &status)),
            Err(Refusal::InStream(status)) => return refused(line::failure("ERROR", &status)),
        };
        let start = watch.snapshot().or(request.resumes_from());
        let mut position = start.unwrap_or(choice.model.server().version());
        let mut stream = Self { lines: Vec::new(), positions: vec![position], initial: 0 };
        while let Some(event) = watch.next(at_close) {
            if let WatchEvent::Change { object, initial, .. } = &event {
                position = position.max(object.version);
                stream.initial += usize::from(*initial);
            }
            stream.lines.push(line::of_event(&event, at_close.history()));
            stream.positions.push(position);
        }
        stream
    }

    /// Whether `real` is this stream, cut off by an error while it was still behind `compacted`.
    /// The error is 500 if the next event is there but the state before it is gone.
    fn is_overtaken(&self, real: &[String], compacted: Version) -> bool {
        real.split_last().is_some_and(|(error, sent)| {
            (error.starts_with("ERROR 410") || error.starts_with("ERROR 500"))
                && self.lines.starts_with(sent)
                && self.positions.get(sent.len()).is_some_and(|position| *position < compacted)
        })
    }

    /// Whether `real` is this stream with its initial state in another order.
    fn is_shuffled(&self, real: &[String]) -> bool {
        let sorted = |lines: &[String]| {
            let mut lines = lines.to_vec();
            lines[..self.initial].sort();
            lines
        };
        real.len() == self.lines.len() && sorted(real) == sorted(&self.lines)
    }
}

fn find(
    entry: usize,
    real: &[String],
    answers: impl Iterator<Item = (Vec<String>, Vec<Latitude>)>,
) -> Result<Vec<Latitude>, Disagreement> {
    let mut plainest = None;
    for (lines, latitude) in answers {
        if lines == real {
            return Ok(latitude);
        }
        plainest.get_or_insert(lines);
    }
    Err(Disagreement { entry, real: real.to_vec(), model: plainest.unwrap_or_default() })
}
