//! The members by which an object differs from its resource's sample.

use super::pieces::{close, put, write_field};
use crate::Details;
use crate::api::resource::{Filling, Resource};

const ANNOTATION: &str = "watchcheck.test/note";
const FILLING_ANNOTATION: &str = "watchcheck.test/text";
const FINALIZER: &str = r#""watchcheck.test/hold","#;
const DELETION: &str =
    r#""deletionTimestamp":"2024-06-19T13:00:00Z","deletionGracePeriodSeconds":0,"#;

/// Part of a JSON string, as a real server writes it. It has characters of each length, those that
/// some libraries take for the end of a line, a space or a byte-order mark, the escapes that Go writes,
/// and what looks like the end of one event and the start of the next.
const AWKWARD: &str = concat!(
    "é→𝄞\u{85}\u{a0}\u{7f}\u{9b}\u{200b}\u{3000}\u{feff}\u{fffd}\u{ffff}\u{10ffff}",
    r#"\u2028\u2029\u003c\u0000\t\r\\\"}}\n{\"type\":\"ERROR\"}]/ "#,
);

/// The finalizers, and the signs of a delete that they hold up.
pub(super) fn write_lifecycle(resource: &Resource, details: Details, out: &mut Vec<u8>) {
    let is_deleted = details.terminating && resource.deletion.is_empty();
    put(out, if is_deleted { DELETION } else { &resource.deletion });
    if details.finalizer || !resource.finalizers.is_empty() {
        put(out, r#""finalizers":["#);
        put(out, &resource.finalizers);
        put(out, if details.finalizer { FINALIZER } else { "" });
        close(b']', out);
        out.push(b',');
    }
}

pub(super) fn write_annotations(resource: &Resource, details: Details, out: &mut Vec<u8>) {
    let is_filled = details.filling > 0 && resource.filling == Filling::Annotation;
    if !is_filled && details.annotations == 0 && resource.annotations.is_empty() {
        return;
    }
    put(out, r#""annotations":{"#);
    put(out, &resource.annotations);
    if details.annotations > 0 {
        write_field(ANNOTATION, itoa::Buffer::new().format(details.annotations), out);
    }
    if is_filled {
        write_filling(FILLING_ANNOTATION, details.filling, out);
    }
    close(b'}', out);
    out.push(b',');
}

/// A member whose value takes just so many bytes between its quotes.
pub(super) fn write_filling(name: &str, bytes: u32, out: &mut Vec<u8>) {
    let (copies, rest) = (bytes as usize / AWKWARD.len(), bytes as usize % AWKWARD.len());
    write_field(name, &(AWKWARD.repeat(copies) + &"x".repeat(rest)), out);
}
