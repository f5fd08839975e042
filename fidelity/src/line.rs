//! Answers as lines of text, which is the form in which they are compared and saved.

use watchcheck_model::{Marker, Object, Page, Status, Version, WatchEvent};

/// An object. Its UID is renamed to the version that created it.
pub fn object(object: &Object) -> String {
    let Object { key, version, created, labels, .. } = object;
    format!("{key}@{version} uid={created} {{{labels}}}")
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

/// A failure, sent as `HTTP` status or as `ERROR` event.
pub fn failure(sent_as: &str, code: u16, reason: &str, message: &str) -> String {
    let message = match code {
        // These quote the errors of Go's parsers, which the model does not imitate.
        400 | 500 => "",
        // What follows is the start of the watch cache's window, or the offer of another token.
        410 => message.split(['(', '.']).next().unwrap_or(message),
        _ => message,
    };
    format!("{sent_as} {code} {reason} {message}").trim_end().to_owned()
}

pub(crate) fn of_status(sent_as: &str, status: &Status) -> String {
    failure(sent_as, status.code, &status.reason, &status.message)
}

pub(crate) fn of_page(Page { version, items, next, remaining, .. }: &Page) -> Vec<String> {
    let head = page(*version, next.is_some(), *remaining);
    [head].into_iter().chain(items.iter().map(object)).collect()
}

pub(crate) fn of_event(event: &WatchEvent) -> String {
    match event {
        WatchEvent::Change { kind, object: changed, .. } => {
            format!("{} {}", kind.as_str(), object(changed))
        }
        WatchEvent::Bookmark { version, marker } => bookmark(*version, *marker == Marker::End),
        WatchEvent::Error(status) => of_status("ERROR", status),
    }
}
