//! Reads YAML into the JSON that kubectl would make of it.

use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_saphyr::budget::BudgetBreach;
use serde_saphyr::{Error, ExternalMessageSource};

/// Each document that is not empty.
pub(crate) fn documents(text: &str) -> Result<Vec<Value>, String> {
    let mut documents: Vec<Value> = parse(text).map_err(|error| explain_yaml(&error))?;
    documents.iter_mut().for_each(make_whole_numbers_integers);
    Ok(documents)
}

/// kubectl follows YAML 1.1, where `0644` is octal.
pub(crate) fn parse<T: DeserializeOwned>(text: &str) -> Result<Vec<T>, Error> {
    serde_saphyr::from_multiple_with_options(
        text,
        serde_saphyr::options! { legacy_octal_numbers: true },
    )
}

/// Go writes `1e3` and `1000.0` as `1000`, and only that fits an integer field.
pub(crate) fn make_whole_numbers_integers(value: &mut Value) {
    match value {
        Value::Array(values) => values.iter_mut().for_each(make_whole_numbers_integers),
        Value::Object(fields) => fields.values_mut().for_each(make_whole_numbers_integers),
        Value::Number(number) if number.is_f64() => {
            let whole = number.as_f64().filter(|n| n.fract() == 0.0 && n.abs() < i64::MAX as f64);
            if let Some(whole) = whole {
                *value = Value::from(whole as i64);
            }
        }
        _ => {}
    }
}

pub(crate) fn explain_yaml(error: &Error) -> String {
    match mistake(error) {
        (Some(line), problem) => format!("{problem} (line {line})"),
        (None, problem) => problem,
    }
}

/// Its line and its cause. The parser's own message quotes the text, which may be a Secret or hold a token.
pub(crate) fn mistake(error: &Error) -> (Option<u64>, String) {
    let mut cause = error.without_snippet();
    while let Error::AliasError { error, .. } = cause {
        cause = error.without_snippet();
    }
    let problem = match cause {
        Error::Budget { breach: BudgetBreach::Depth { .. }, .. } => {
            "it nests deeper than the limit of 64 levels".into()
        }
        Error::Budget { .. } | Error::AliasReplayLimitExceeded { .. } => {
            "it is over the limit of 250000 values, or has too many aliases or documents".into()
        }
        Error::DuplicateMappingKey { .. } => "a key is given twice".into(),
        Error::UnknownAnchor { .. } => "an alias has no anchor".into(),
        Error::NonFiniteFloat { .. } => "a number is not finite; quote it if it is text".into(),
        Error::ExternalMessage { source, .. } => match &**source {
            ExternalMessageSource::Parser(error) => {
                format!("it is neither YAML nor JSON: {}", error.kind())
            }
            _ => "it is neither YAML nor JSON".into(),
        },
        _ => "a key or value is missing, or of the wrong type".into(),
    };
    (error.location().map(|place| place.line()), problem)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// The expected values are what kubectl 1.32 makes of these.
    #[test]
    fn scalars_are_read_as_kubectl_reads_them() {
        for (text, expected) in [
            ("[0644, 0400, -0644, 0o17, 00, 089]", json!([420, 256, -420, 15, 0, 89])),
            ("[0x1F, 0b11, 1_000, +5]", json!([31, 3, 1000, 5])),
            ("[1e3, 1.0, 1., 1.5, .5]", json!([1000, 1, 1, 1.5, 0.5])),
            ("[y, n, Yes, off, ~, NULL]", json!([true, false, true, false, null, null])),
            ("['0644', !!str 0644, 'yes']", json!(["0644", "0644", "yes"])),
            ("[2001-01-01, 1:30, 12e, inf, 0x]", json!(["2001-01-01", "1:30", "12e", "inf", "0x"])),
            ("{<<: {a: 1, b: 1}, a: 2}", json!({"a": 2, "b": 1})),
        ] {
            assert_eq!(documents(text).unwrap()[0].to_string(), expected.to_string(), "{text}");
        }
    }

    #[test]
    fn a_mistake_is_named_with_its_line_and_without_its_text() {
        for (text, cause) in [
            ("s3cret: 1\ns3cret: 2\n", "given twice"),
            ("a:\n\tb: s3cret\n", "tab"),
            ("a: 1\nb: *s3cret\n", "no anchor"),
            ("a: 1\nb: 1e999\n", "quote it"),
            ("a: 1\nb: s3cret: c\n", "mapping values"),
        ] {
            let error = documents(text).unwrap_err();
            assert!(error.contains(cause) && error.ends_with("(line 2)"), "{text}: {error}");
            assert!(!error.contains("s3cret"), "{error}");
        }
    }
}
