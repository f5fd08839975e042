//! The JSON lines by which another process shows its cache.

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use watchcheck_model::{Key, NO_VERSION, Numerals, Version};

/// What one line says.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Printed {
    /// An `apply` or a `delete`.
    Sets(CacheChange),
    /// The cache is whole.
    Synced,
}

/// The cache now has this version of an object, or none.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct CacheChange {
    pub(super) key: Key,
    pub(super) uid: Option<String>,
    /// Whether the line says `"keyedBy": "uid"`.
    pub(super) keyed_by_uid: bool,
    pub(super) version: Option<Version>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Fields<'a> {
    namespace: String,
    name: String,
    /// As it was printed, since a number may have more digits than any type holds.
    #[serde(borrow)]
    resource_version: Option<&'a RawValue>,
    #[serde(default)]
    uid: Value,
    #[serde(default)]
    keyed_by: Value,
}

/// `Ok(None)` for a line that is not meant for us. One that names our events but cannot be read
/// is an error, since ignoring it would show up later as a wrong cache.
pub(super) fn parse(text: &str) -> Result<Option<Printed>, String> {
    // .NET and PowerShell start their output with a byte-order mark.
    let text = text.trim_start_matches('\u{feff}');
    let Ok(Value::Object(line)) = serde_json::from_str(text) else { return Ok(None) };
    let applied = match line.get("event").and_then(Value::as_str) {
        Some("synced") => return Ok(Some(Printed::Synced)),
        Some("apply") => true,
        Some("delete") => false,
        _ => return Ok(None),
    };
    let fields = serde_json::from_str::<Fields>(text).map_err(|error| error.to_string())?;
    let version = applied.then(|| version(fields.resource_version)).transpose()?;
    let uid = fields.uid.as_str().filter(|uid| !uid.is_empty()).map(Into::into);
    let key = Key::new(&fields.namespace, &fields.name);
    Ok(Some(Printed::Sets(CacheChange {
        key,
        uid,
        keyed_by_uid: fields.keyed_by == "uid",
        version,
    })))
}

fn version(printed: Option<&RawValue>) -> Result<Version, String> {
    let printed = printed.map_or("", RawValue::get);
    match printed.trim_matches('"') {
        // A broken server sends objects without a version.
        "" => Ok(NO_VERSION),
        text => {
            Numerals::read_any(text).ok_or_else(|| format!("{printed} is not a resourceVersion"))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_three_events_are_read() {
        let with = |uid, version| {
            Printed::Sets(CacheChange {
                key: Key::new("a", "x"),
                uid,
                keyed_by_uid: false,
                version,
            })
        };
        let sets = |version| with(None, version);
        for (fields, expected) in [
            (r#""event":"apply","resourceVersion":"7","uid":"u""#, with(Some("u".into()), Some(7))),
            (r#""event":"apply","resourceVersion":7,"uid":null"#, sets(Some(7))),
            (r#""event":"apply","resourceVersion":"""#, sets(Some(NO_VERSION))),
            (
                &format!(r#""event":"apply","resourceVersion":{}"#, Numerals::Wide.write(7)),
                sets(Some(7)),
            ),
            (r#""event":"apply""#, sets(Some(NO_VERSION))),
            (r#""event":"delete","resourceVersion":"gone""#, sets(None)),
            (r#""event":"synced""#, Printed::Synced),
        ] {
            let line = format!(r#" {{"namespace":"a","name":"x",{fields}}}"#);
            assert_eq!(parse(&line), Ok(Some(expected)), "{line}");
        }
    }

    #[test]
    fn other_lines_are_ignored() {
        for line in ["", "a  x  5s", "7", r#"["synced"]"#, r#"{"event":"log"}"#, r#"{"event""#] {
            assert_eq!(parse(line), Ok(None), "{line}");
        }
    }

    #[test]
    fn a_garbled_event_says_what_is_wrong() {
        let error = |line| parse(line).unwrap_err();
        assert!(error(r#"{"event":"delete","name":"x"}"#).contains("namespace"));
        let line = r#"{"event":"apply","namespace":"a","name":"x","resourceVersion":"w7"}"#;
        assert_eq!(error(line), r#""w7" is not a resourceVersion"#);
    }
}
