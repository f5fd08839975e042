//! Answers as lines of text, which is the form in which they are compared and saved.

use watchcheck_model::{Details, History, Marker, Object, Page, Status, Version, WatchEvent};

/// An object. Its UID is renamed to the version that created it.
pub fn object(object: &Object, generation: u64) -> String {
    let Object { key, version, created, labels, details, .. } = object;
    let Details { annotations, statuses, finalizer, terminating, moved, .. } = *details;
    let marks = [
        (annotations > 0, format!(" note={annotations}")),
        (statuses > 0, format!(" status={statuses}")),
        (finalizer, " finalizer".into()),
        (terminating, " terminating".into()),
        (moved, " moved".into()),
    ];
    let marks: String = marks.into_iter().filter_map(|(has, mark)| has.then_some(mark)).collect();
    format!("{key}@{version} uid={created} gen={generation} {{{labels}}}{marks}")
}

/// The first line of a page. Its token is reduced to whether there is one.
pub fn page(version: Version, more: bool, remaining: Option<u64>) -> String {
    let more = if more { " continue" } else { "" };
    let remaining = remaining.map(|count| format!(" remaining={count}")).unwrap_or_default();
    format!("PAGE @{version}{more}{remaining}")
}

/// A bookmark.
pub fn bookmark(version: Version, ends_initial_events: bool) -> String {
    format!("{} @{version}", if ends_initial_events { "MARKER" } else { "BOOKMARK" })
}

/// A failure, sent as `HTTP` status or as `ERROR` event. Its token is reduced to whether there is one.
pub fn failure(sent_as: &str, status: &Status) -> String {
    let Status { code, reason, message, causes, retry_after, token } = status;
    let message = match code {
        // These quote the errors of Go's parsers, which the model does not imitate.
        400 | 500 => "",
        // What follows is the start of the watch cache's window, or the offer of another token.
        410 => message.split(['(', '.']).next().unwrap_or(message),
        _ => message,
    };
    let mut line = format!("{sent_as} {code} {reason} {message}").trim_end().to_owned();
    line.extend(causes.iter().map(|cause| format!(" cause={}", cause.reason)));
    line.extend(retry_after.map(|seconds| match sent_as {
        // Inside a watch on etcd, the wait is drawn at random.
        "ERROR" => " retry-after".into(),
        _ => format!(" retry-after={seconds}"),
    }));
    line.extend(token.as_ref().map(|_| " continue"));
    line
}

pub(crate) fn of_page(page: &Page, history: &History) -> Vec<String> {
    let head = self::page(page.version, page.next.is_some(), page.remaining);
    let items = page.items.iter().map(|item| object(item, history.generation_of(item)));
    [head].into_iter().chain(items).collect()
}

pub(crate) fn of_event(event: &WatchEvent, history: &History) -> String {
    match event {
        WatchEvent::Change { kind, object: changed, .. } => {
            format!("{} {}", kind.as_str(), object(changed, history.generation_of(changed)))
        }
        WatchEvent::Bookmark { version, marker } => bookmark(*version, *marker == Marker::End),
        WatchEvent::Error(status) => failure("ERROR", status),
    }
}
