//! A controller's trace as text. Times, versions and UIDs are left out, so that it is the same each time.

use std::collections::BTreeSet;
use std::fmt;

use super::likeness::each_difference;
use super::trace::{CallRecord, Happening, WriteRecord, Writer};
use super::{Abort, ClusterTrace};
use crate::cluster::{Document, Manifest};
use crate::{Line, Stop};

/// More changed fields than this are counted, not named.
const FIELDS_NAMED_MAX: usize = 3;
const UNTOLD: [&str; 4] =
    ["resourceVersion", "managedFields", "generation", "deletionGracePeriodSeconds"];

impl ClusterTrace {
    /// The trace as a person reads it. Calls that only repeat earlier ones are counted at the next rest.
    #[doc(hidden)]
    pub fn lines(&self) -> Vec<Line> {
        let (mut lines, mut repeats, mut calls) = (Vec::<Line>::new(), 0, 0);
        let mut is_call_shown = false;
        for (entry, (at, happening)) in self.entries.iter().enumerate() {
            let (actor, action, detail): (_, String, String) = match happening {
                Happening::Call(call) => {
                    is_call_shown = !call.is_repeat;
                    if call.is_repeat {
                        repeats += usize::from(call.verb != "watch");
                        continue;
                    }
                    calls += 1;
                    (
                        "client",
                        format!("#{calls} {}", call.verb),
                        call_detail(call, self.has_write_after(entry)),
                    )
                }
                Happening::Write(write) if write.by == Writer::Controller => {
                    if let Some(line) = lines.last_mut().filter(|_| is_call_shown) {
                        let is_named = line.detail.starts_with(&write.object);
                        let joint = if line.detail.contains(": ") { "," } else { ":" };
                        line.detail += &format!(
                            "{joint} {}",
                            write_detail(write, if is_named { "it" } else { &write.object })
                        );
                    }
                    continue;
                }
                Happening::Write(write) if write.written.kind.is_bookkeeping() => continue,
                Happening::Write(write) => {
                    ("store", writer_name(write.by).into(), write_detail(write, &write.object))
                }
                Happening::Start => ("--", "start".into(), "the controller starts".into()),
                Happening::Step { number, .. } => ("--", format!("step {number}"), String::new()),
                // The step between the two was left out.
                Happening::Rest(..)
                    if lines.last().is_some_and(|it| it.at == *at && it.action == "rest") =>
                {
                    continue;
                }
                Happening::Rest(..) => (
                    "--",
                    "rest".into(),
                    match std::mem::take(&mut repeats) {
                        0 => String::new(),
                        1 => "after 1 more call that changed nothing".into(),
                        count => format!("after {count} more calls that changed nothing"),
                    },
                ),
                Happening::LateEvent(change, object, delay) => {
                    ("server", change.as_str().into(), format!("{object}, {delay} ms late"))
                }
                Happening::Began(disturbance) => {
                    ("--", disturbance.effect.name().into(), disturbance.to_string())
                }
                Happening::Expired(kind, _) => {
                    ("server", "ERROR".into(), format!("410 Expired, on watches of {kind}"))
                }
                Happening::Exit => ("client", "exit".into(), "it ends after a failed call".into()),
                Happening::Echo(object, _) => (
                    "--",
                    "loop".into(),
                    format!("from here on, such writes to {object} are answered slowly"),
                ),
                Happening::Unmet { is_goal, name, message } => (
                    "--",
                    if *is_goal { "goal" } else { "invariant" }.into(),
                    format!("{name}: {message}"),
                ),
                Happening::Aborted(abort) => ("--", "end".into(), abort.to_string()),
            };
            lines.push(Line { entry, at: *at, actor, action, detail });
        }
        for line in &mut lines {
            line.detail = line.detail.replace(char::is_control, " ");
        }
        lines
    }

    pub(super) fn has_write_after(&self, entry: usize) -> bool {
        matches!(self.entries.get(entry + 1), Some((_, Happening::Write(it))) if it.by == Writer::Controller)
    }
}

impl fmt::Display for ClusterTrace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.lines().iter().try_for_each(|line| writeln!(f, "{line}"))
    }
}

impl fmt::Display for Abort {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Stopped(Stop::Panicked { place, message }) => {
                write!(f, "it panics at {place}: {message}")
            }
            Self::Stopped(Stop::Finished) => write!(f, "it ends, although no call has failed"),
            Self::Stopped(Stop::Crashed(how)) => {
                write!(f, "it ends, although no call has failed ({how})")
            }
            Self::Stopped(_) => write!(f, "it never waits"),
            Self::Restless(object) => write!(f, "{object} keeps changing"),
            Self::Flood(call) => {
                write!(f, "it calls `{call}` without a pause, and changes nothing")
            }
            Self::CrashLoop => write!(f, "it ends each time that it is started"),
            Self::Blocked(object) => {
                write!(f, "the next step needs {object} to be gone, and it is still terminating")
            }
            Self::BadTest(why) | Self::Limit(why) | Self::Void(why) => f.write_str(why),
        }
    }
}

fn writer_name(writer: Writer) -> &'static str {
    match writer {
        Writer::Controller => "controller",
        Writer::User => "user",
        Writer::Rival => "rival",
        Writer::Actor(actor) => actor.name(),
        Writer::Environment => "environment",
    }
}

fn call_detail(call: &CallRecord, has_written: bool) -> String {
    let target = call.text().split_once(' ').map_or("", |(_, target)| target);
    match &call.refusal {
        Some(no) if matches!(no.code, 400 | 403 | 422) => {
            format!("{target}: {} {}", no.code, no.message)
        }
        Some(no) => format!("{target}: {} {}", no.code, no.reason),
        None if call.is_write && !has_written => format!("{target}: no change"),
        None => target.into(),
    }
}

fn write_detail(write: &WriteRecord, object: &str) -> String {
    match (&write.written.before, &write.written.after) {
        (None, _) => format!("creates {object}"),
        (_, None) => format!("removes {object}"),
        (Some(old), Some(new)) if !old.is_terminating() && new.is_terminating() => {
            format!("marks {object} as deleted")
        }
        (Some(old), Some(new)) => {
            let mut fields = changed_fields(old, new);
            if fields.len() > FIELDS_NAMED_MAX {
                let more = fields.drain(FIELDS_NAMED_MAX - 1..).len();
                fields.push(format!("{more} more"));
            }
            let fields = if fields.is_empty() { "who owns what".into() } else { fields.join(", ") };
            if object == "it" {
                format!("changes {fields}")
            } else {
                format!("changes {fields} in {object}")
            }
        }
    }
}

/// Their paths, without the kind.
pub(super) fn changed_fields(old: &Document, new: &Document) -> Vec<String> {
    let mut paths = BTreeSet::new();
    each_difference("", old, new, &mut |path, _, _| {
        let in_metadata = path.strip_prefix(".metadata.");
        if !in_metadata.is_some_and(|rest| UNTOLD.iter().any(|name| rest.starts_with(name))) {
            paths.insert(path[1..].to_owned());
        }
    });
    paths.into_iter().collect()
}
