//! File names and checksums that are the same in every release and on every system.

use std::collections::BTreeSet;
use std::hash::Hasher;

use fnv::FnvHasher;

const PART_CHARS_MAX: usize = 64;

/// FNV-1a. It tells accidents and edits, not forgeries.
pub(crate) fn checksum(bytes: &[u8]) -> String {
    let mut hasher = FnvHasher::default();
    hasher.write(bytes);
    format!("{:016x}", hasher.finish())
}

/// The parts, joined by dots. A part that is not safe in a file name as it stands, even where case
/// is ignored, is cleaned and ends in a checksum, so that it stays distinct.
pub(crate) fn file_stem(parts: &[&str]) -> String {
    let clean = |part: &&str| {
        let safe = |c: char| if c.is_ascii_alphanumeric() { c.to_ascii_lowercase() } else { '-' };
        let cleaned: String = part.chars().map(safe).take(PART_CHARS_MAX).collect();
        match cleaned.trim_matches('-') {
            same if same == *part && !same.is_empty() => cleaned,
            other => format!("{other}_{:.8}", checksum(part.as_bytes())),
        }
    };
    parts.iter().map(clean).collect::<Vec<_>>().join(".")
}

/// `stem`, then `stem_2`, `stem_3` and so on.
pub(crate) fn variants(stem: &str) -> impl Iterator<Item = String> {
    std::iter::once(stem.to_owned()).chain((2..).map(move |number| format!("{stem}_{number}")))
}

/// The first variant of `stem` that is not taken yet.
pub(crate) fn claim(taken: &mut BTreeSet<String>, stem: &str) -> String {
    variants(stem).find(|name| taken.insert(name.clone())).expect("the variants never end")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_checksum_is_fnv_1a() {
        assert_eq!(checksum(b"foobar"), "85944171f73967e8");
    }

    #[test]
    fn stems_are_safe_and_distinct() {
        assert_eq!(file_stem(&["list-watch", "no-gap"]), "list-watch.no-gap");
        let long = ["a".repeat(300), "a".repeat(301)];
        let parts = ["a-b", "a/b", "a.b", "A-b", "-a-b", "", "..", "é", "\n", &long[0], &long[1]];
        let stems = BTreeSet::from(parts.map(|part| file_stem(&[part; 3])));
        assert_eq!(stems.len(), parts.len());
        for stem in stems {
            let safe = |c| matches!(c, 'a'..='z' | '0'..='9' | '-' | '_' | '.');
            assert!(stem.chars().all(safe) && !stem.starts_with(['-', '.']), "{stem}");
            assert!(stem.len() < 230);
        }
        let mut taken = BTreeSet::new();
        assert_eq!(["a"; 3].map(|stem| claim(&mut taken, stem)), ["a", "a_2", "a_3"]);
    }
}
