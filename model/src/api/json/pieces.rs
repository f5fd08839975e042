//! The small pieces of hand-written JSON. Nothing here escapes its text.

use crate::{NO_VERSION, Version};

pub(super) fn write_uid(created: Version, out: &mut Vec<u8>) {
    let digit = |place: u64| b"0123456789abcdef"[(created >> (4 * place) & 15) as usize];
    put(out, "00000000-0000-4000-");
    out.extend((12..16).rev().map(digit));
    out.push(b'-');
    out.extend((0..12).rev().map(digit));
}

pub(super) fn write_version(version: Version, out: &mut Vec<u8>) {
    if version != NO_VERSION {
        write_field("resourceVersion", itoa::Buffer::new().format(version), out);
    }
}

/// Writes `"name":"value",`. [`close`] takes the last comma back.
pub(super) fn write_field(name: &str, value: &str, out: &mut Vec<u8>) {
    for part in ["\"", name, "\":\"", value, "\","] {
        put(out, part);
    }
}

pub(super) fn close(bracket: u8, out: &mut Vec<u8>) {
    out.pop_if(|last| *last == b',');
    out.push(bracket);
}

pub(super) fn put(out: &mut Vec<u8>, text: &str) {
    out.extend_from_slice(text.as_bytes());
}
