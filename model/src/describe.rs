//! A trace as text: one aligned line for each thing that happened.

mod behaviour;
mod idle;

use std::collections::BTreeMap;
use std::fmt::{self, Write};

use crate::subject::consumer_name;
use crate::{
    BodyFormat, Breach, Carrier, Change, ConsumerInfo, Details, Ending, Entry, History, Key,
    Millis, NO_VERSION, Object, Observation, Page, Reply, Request, Stop, Token, Trace, Version,
    VersionParam, WatchEvent, What,
};

/// More objects than this are counted, not named.
const NAMED_MAX: usize = 8;

/// One line of a trace.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Line {
    /// The index of the entry that it shows.
    pub entry: usize,
    /// When.
    pub at: Millis,
    /// Who acted: `store`, `client`, `server`, `stream`, `cache`, `reader`, or `--` for the run itself.
    pub actor: &'static str,
    /// What it did, after the request's number if there is one.
    pub action: String,
    /// The rest.
    pub detail: String,
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { at, actor, action, detail, .. } = self;
        let text =
            format!("{:>4}.{:03}s  {actor:<6}  {action:<12}  {detail}", at / 1000, at % 1000);
        f.write_str(text.trim_end())
    }
}

impl Trace {
    /// The trace as a person reads it. Text from the subject has no control characters.
    pub fn lines(&self) -> Vec<Line> {
        Teller::new(&self.history, &self.requests, &self.subject.consumers).lines(&self.entries)
    }
}

impl fmt::Display for Trace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.lines().iter().try_for_each(|line| writeln!(f, "{line}"))
    }
}

/// Puts entries into words.
pub(crate) struct Teller<'a> {
    history: &'a History,
    requests: &'a [Request],
    consumers: &'a [ConsumerInfo],
    cache: BTreeMap<&'a Key, Version>,
    numbers_requests: bool,
    /// The version of the last write that it has told of.
    pub(crate) last_write: Version,
}

/// The actor, action and detail of a [`Line`].
type Told = (&'static str, String, String);

impl<'a> Teller<'a> {
    pub(crate) fn new(
        history: &'a History,
        requests: &'a [Request],
        consumers: &'a [ConsumerInfo],
    ) -> Self {
        Self {
            history,
            requests,
            consumers,
            cache: BTreeMap::new(),
            numbers_requests: true,
            last_write: 0,
        }
    }

    pub(crate) fn lines(&mut self, entries: &'a [Entry]) -> Vec<Line> {
        let told = entries.iter().enumerate().filter_map(|(entry, Entry { at, what })| {
            let (actor, action, detail) = self.tell(what)?;
            let detail = detail.replace(char::is_control, " ");
            Some(Line { entry, at: *at, actor, action, detail })
        });
        told.collect()
    }

    fn tell(&mut self, what: &'a What) -> Option<Told> {
        let is_numbered = self.numbers_requests;
        let on = |id: &usize, action: &str| match is_numbered {
            true => format!("#{} {action}", id + 1),
            false => action.into(),
        };
        Some(match what {
            What::Write(index) => {
                let change = &self.history.changes()[*index];
                self.write(self.history.before(change), change)
            }
            What::LostWrite(lost) => self.write(lost.before.as_ref(), &lost.change),
            What::Restore(to) => {
                self.last_write = self.last_write.min(*to);
                ("store", "restore".into(), format!("back to version {to}"))
            }
            What::Delay(id, seconds) => {
                ("server", on(id, "slow"), format!("its next reply takes {seconds} s"))
            }
            What::Outage(seconds) => {
                ("server", "down".into(), format!("connections are refused for {seconds} s"))
            }
            What::Blackhole(id) => {
                ("server", on(id, "blackhole"), "nothing gets out on its connection".into())
            }
            What::TokenExpiry => (
                "server",
                "token".into(),
                "the bearer token expires, and its file gets a new one".into(),
            ),
            What::Churn(to) => {
                ("store", "churn".into(), format!("other resources reach version {to}"))
            }
            What::Compact(to) => ("store", "compact".into(), format!("versions below {to} expire")),
            What::Skipped(step) => {
                ("--", "skip".into(), format!("step {} does not apply", step + 1))
            }
            What::Pause(index) => ("reader", "pause".into(), self.consumer(*index).into()),
            What::Resume(index) => ("reader", "resume".into(), self.consumer(*index).into()),
            What::Settle => ("--", "settle".into(), "faults stop".into()),
            What::End => ("--", "end".into(), String::new()),
            What::Ask(id) => {
                let request = &self.requests[*id];
                ("client", on(id, if request.watch { "watch" } else { "list" }), options(request))
            }
            What::HangUp(id) => ("client", on(id, "hang up"), String::new()),
            What::Snapshot(id, version) if *version < self.last_write => {
                ("server", on(id, "reads"), format!("an old state, at version {version}"))
            }
            What::Snapshot(..) => return None,
            What::Breach(id, breach) => {
                ("server", on(id, "breach"), describe_breach(*breach).into())
            }
            What::Reply(id, reply) => {
                let (action, detail) = describe_reply(reply);
                ("server", on(id, &action), detail)
            }
            What::Observed(observation) => observed(self.consumers, observation),
            What::Cache(changes) => {
                for (key, version) in changes {
                    match version {
                        Some(version) => self.cache.insert(key, *version),
                        None => self.cache.remove(key),
                    };
                }
                ("cache", "holds".into(), listing(self.cache.iter().map(|(key, at)| (*key, *at))))
            }
        })
    }

    fn consumer(&self, index: usize) -> &str {
        consumer_name(self.consumers, index)
    }

    fn write(&mut self, before: Option<&Object>, change: &Change) -> Told {
        let (object, new) = (&change.object, change.object.details);
        self.last_write = object.version;
        let action = match before {
            _ if change.deleted => "delete",
            None => "create",
            Some(before) if before.labels != object.labels => "relabel",
            Some(before) if before.details.annotations != new.annotations => "annotate",
            Some(before) if before.details.statuses != new.statuses => "status",
            Some(before) if before.details.finalizer != new.finalizer => "finalizer",
            Some(before) if before.details.terminating != new.terminating => "terminate",
            Some(before) if before.details.moved != new.moved => "move",
            Some(_) => "update",
        };
        let mut detail = describe_object(object);
        if !change.deleted && !object.labels.is_empty() {
            detail = format!("{detail} {}", object.labels);
        }
        ("store", action.into(), detail)
    }
}

/// `{a/x@2, a/y@3}`, cut short if there are many.
pub(crate) fn listing<'a>(mut objects: impl Iterator<Item = (&'a Key, Version)>) -> String {
    let mut names: Vec<_> = objects.by_ref().take(NAMED_MAX).map(|(k, at)| named(k, at)).collect();
    match objects.size_hint() {
        (least, Some(most)) if least == most => names.extend(more(most)),
        _ => names.extend(more(objects.count())),
    }
    format!("{{{}}}", names.join(", "))
}

fn more(count: usize) -> Option<String> {
    (count > 0).then(|| format!("and {count} more"))
}

pub(crate) fn named(key: &Key, version: Version) -> String {
    if version == NO_VERSION { format!("{key}@?") } else { format!("{key}@{version}") }
}

fn at_version(version: Version) -> String {
    if version == NO_VERSION { "with no version".into() } else { format!("at version {version}") }
}

fn describe_object(object: &Object) -> String {
    let mut text = named(&object.key, object.version);
    let Details { filling, terminating, moved, .. } = object.details;
    let remarks =
        [(object.undecodable, "undecodable"), (terminating, "terminating"), (moved, "moved")];
    for (_, remark) in remarks.iter().filter(|(holds, _)| *holds) {
        let _ = write!(text, " ({remark})");
    }
    if filling > 0 {
        let _ = write!(text, " ({filling} bytes of text)");
    }
    text
}

fn options(request: &Request) -> String {
    let scope = &request.scope;
    let options = [
        match request.version {
            VersionParam::Unset => None,
            VersionParam::Any => Some("version=0".into()),
            VersionParam::At(version) => Some(format!("version={version}")),
        },
        request.version_match.as_ref().map(|word| format!("match={}", word.as_str())),
        request.initial_events.map(|send| format!("initial-events={send}")),
        request.limit.map(|limit| format!("limit={limit}")),
        request.token.as_ref().map(|token| {
            format!("continue-after={}", token.after.as_ref().map_or("nothing", Key::as_str))
        }),
        request
            .token
            .as_ref()
            .filter(|token| token.version == Token::LATEST)
            .map(|_| "(in the latest state)".into()),
        request.bookmarks.then(|| "bookmarks".into()),
        request.timeout.map(|seconds| format!("timeout={seconds}s")),
        scope.namespace.as_ref().map(|namespace| format!("namespace={namespace}")),
        (!scope.labels.is_empty()).then(|| format!("labels[{}]", scope.labels)),
        (!scope.fields.is_empty()).then(|| format!("fields[{}]", scope.fields)),
        request.metadata_only.then(|| "metadata".into()),
        request.gzip.then(|| "gzip".into()),
        request.wire.protobuf.then(|| "protobuf".into()),
        match request.wire.carrier {
            Carrier::Http1 => None,
            Carrier::Http2(connection) => Some(format!("h2-connection={connection}")),
            Carrier::WebSocket => Some("websocket".into()),
        },
        request.wire.token.map(|expired| format!("bearer-token={}", u64::from(expired) + 1)),
        request.is_malformed().then(|| "(malformed)".into()),
    ];
    options.into_iter().flatten().collect::<Vec<String>>().join(" ")
}

fn describe_breach(breach: Breach) -> &'static str {
    match breach {
        Breach::MissingMarker => "this stream will get no end marker",
        Breach::UnaskedMarker => "an end marker that nobody is waiting for",
        Breach::FalseMarker => "a marker that does not say \"true\"",
        Breach::MissingVersion => "the version is left out",
        Breach::SilentExpiry => "the version has expired, but no 410 is sent",
    }
}

fn describe_reply(reply: &Reply) -> (String, String) {
    let (action, detail) = match reply {
        Reply::Refused => ("refused", "no connection".into()),
        Reply::Failure(status, body) => {
            let body = match body {
                BodyFormat::Json => "",
                BodyFormat::MultiLine => ", over several lines",
                BodyFormat::Plain => ", as plain text",
            };
            // One second is what every 429 says, unless a step says otherwise.
            let wait = status.retry_after.filter(|seconds| *seconds > 1);
            let wait = wait.map(|seconds| format!(", retry after {seconds} s")).unwrap_or_default();
            let detail = format!("{}{body}{wait}", status.telling_reason());
            return (format!("HTTP {}", status.code), detail.trim_start_matches(", ").into());
        }
        Reply::Page(page) => ("page", describe_page(page)),
        Reply::Headers => ("HTTP 200", String::new()),
        Reply::Event(WatchEvent::Change { kind, object, .. }) => {
            (kind.as_str(), describe_object(object))
        }
        Reply::Event(WatchEvent::Bookmark { version, marker }) => {
            let marker = marker.value().map(|value| format!(", initial-events-end=\"{value}\""));
            ("BOOKMARK", at_version(*version) + &marker.unwrap_or_default())
        }
        Reply::Event(WatchEvent::Error(status)) => {
            ("ERROR", format!("{} {}", status.code, status.telling_reason()))
        }
        Reply::Fragment(whole, bytes) => {
            let (action, detail) = describe_reply(whole);
            ("fragment", format!("at most {bytes} bytes of {action} {detail}"))
        }
        Reply::Silence => ("silence", "the connection stays open".into()),
        Reply::GoAway => ("go away", "the connection takes no new request".into()),
        Reply::End(Ending::Abort) => ("break", "the stream is reset".into()),
        Reply::End(Ending::Close) => ("close", String::new()),
        Reply::End(Ending::Eof) => ("break", "the socket closes early".into()),
        Reply::End(Ending::Reset) => ("break", "the socket is reset".into()),
    };
    (action.into(), detail)
}

fn describe_page(page: &Page) -> String {
    let mut text = match page.null_items && page.items.is_empty() {
        true => "null".into(),
        false => listing(page.items.iter().map(|object| (&object.key, object.version))),
    };
    let ending = match (&page.next, page.empty_continue) {
        (Some(_), _) => "with a continue token",
        (None, true) => "last page (continue=\"\")",
        (None, false) => "last page",
    };
    let _ = write!(text, " {}, {ending}", at_version(page.version));
    if let Some(object) = page.items.iter().find(|object| object.undecodable) {
        let _ = write!(text, "; {} is undecodable", object.key);
    }
    text
}

fn observed(consumers: &[ConsumerInfo], observation: &Observation) -> Told {
    let (actor, action, detail) = match observation {
        Observation::Event(event) => {
            let object = event.object().map(|seen| named(&seen.key, seen.version));
            ("stream", event.name(), object.unwrap_or_default())
        }
        Observation::Error { status: Some(code), message } => {
            return ("stream", format!("Err {code}"), message.clone());
        }
        Observation::Error { status: None, message } => ("stream", "Err", message.clone()),
        Observation::Ready => ("cache", "ready", String::new()),
        Observation::DeletedAbsent(key) => {
            ("cache", "deletes", format!("{key}, which it does not hold"))
        }
        Observation::Learned { consumer, key, version } => {
            let news = version.map_or(format!("no {key}"), |version| named(key, version));
            ("reader", "sees", format!("{}: {news}", consumer_name(consumers, *consumer)))
        }
        Observation::Woke(consumer) => {
            ("reader", "wakes", consumer_name(consumers, *consumer).into())
        }
        Observation::InvariantBroken { name, message } => {
            ("cache", "breaks", format!("{name}: {message}"))
        }
        Observation::Stopped(Stop::Finished) => ("stream", "ends", String::new()),
        Observation::Stopped(Stop::Panicked { place, message }) => {
            ("client", "panics", format!("at {place}: {message}"))
        }
        Observation::Stopped(Stop::Crashed(message)) => ("client", "ends", message.clone()),
        Observation::Stopped(Stop::Idle(seconds)) => {
            ("client", "idles", format!("for {seconds} s, and is stopped"))
        }
        Observation::Stopped(Stop::Spun) => ("client", "spins", "and is stopped".into()),
        Observation::Stopped(Stop::Flooded) => ("client", "floods", "and is stopped".into()),
    };
    (actor, action.into(), detail)
}
