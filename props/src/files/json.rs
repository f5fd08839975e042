//! What is done to a report or a trace before it is parsed.

use std::fmt;

use serde::Deserializer;
use serde::de::{IgnoredAny, MapAccess, Visitor};

use super::{DEPTH_MAX, Error, Source, too_deep};

/// A value can take a few bytes in a file and hundreds in memory, so the size alone is no bound.
const VALUES_MAX: usize = 4_000_000;

/// No TOML starts with a brace, or with a block comment.
pub(super) fn is_json(text: &str) -> bool {
    let mut lines = text.lines().map(str::trim_start);
    let says_nothing =
        |line: &str| line.is_empty() || line.starts_with('#') || line.starts_with("//");
    let first = lines.find(|line| !says_nothing(line));
    first.is_some_and(|line| line.starts_with('{') || line.starts_with("/*"))
}

/// The top-level `format`, if the text is sound up to there.
pub(super) fn declared_format(text: &str) -> Option<u32> {
    struct Finder<'a>(&'a mut Option<u32>);

    impl<'de> Visitor<'de> for Finder<'_> {
        type Value = ();

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("an object")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
            while map.next_key::<String>()?.is_some_and(|key| key != "format") {
                map.next_value::<IgnoredAny>()?;
            }
            *self.0 = Some(map.next_value()?);
            Ok(())
        }
    }

    let mut format = None;
    // Leaving an object early is an error to the parser.
    let _ = serde_json::Deserializer::from_str(text).deserialize_map(Finder(&mut format));
    format
}

impl Source {
    /// Turns comments into spaces, and checks the format and the limits.
    pub(super) fn prepare_json(&mut self) -> Result<(), Error> {
        let stripped = json_strip_comments::strip(&mut self.text);
        self.check_declared_format()?;
        stripped.map_err(|_| self.error(None, "it is not JSON: a `/` starts no comment"))?;
        check_limits(&self.text).map_err(|(at, problem)| self.error(Some(at..at), &problem))
    }
}

fn check_limits(text: &str) -> Result<(), (usize, String)> {
    let (mut depth, mut values, mut in_string) = (0_usize, 0, false);
    let mut bytes = text.bytes().enumerate();
    while let Some((at, byte)) = bytes.next() {
        match byte {
            b'"' => in_string = !in_string,
            b'\\' if in_string => _ = bytes.next(),
            _ if in_string => {}
            b'[' | b'{' => (depth, values) = (depth + 1, values + 1),
            b']' | b'}' => depth = depth.saturating_sub(1),
            b',' => values += 1,
            _ => {}
        }
        if depth > DEPTH_MAX {
            return Err((at, too_deep()));
        }
        if values > VALUES_MAX {
            return Err((at, format!("it has more values than the limit of {VALUES_MAX}")));
        }
    }
    Ok(())
}
