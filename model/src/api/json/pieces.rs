//! The small pieces of hand-written JSON. Nothing here escapes its text.

use crate::{NO_VERSION, Numerals, Version};

/// The UID of the object that this version created, after so many restores.
pub(super) fn write_uid(created: Version, restores: u16, out: &mut Vec<u8>) {
    let number = u128::from(restores) << 64 | u128::from(created);
    let digit = |place: u32| b"0123456789abcdef"[(number >> (4 * place) & 15) as usize];
    put(out, "00000000-");
    out.extend((16..20).rev().map(digit));
    put(out, "-4000-");
    out.extend((12..16).rev().map(digit));
    out.push(b'-');
    out.extend((0..12).rev().map(digit));
}

pub(super) fn write_version(version: Version, numerals: Numerals, out: &mut Vec<u8>) {
    if version != NO_VERSION {
        write_field("resourceVersion", &numerals.write(version), out);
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
