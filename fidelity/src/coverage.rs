//! Counts the kinds of answer that were compared, so that agreement is never hollow.

use std::collections::BTreeMap;
use std::fmt;

use watchcheck_model::Token;

use crate::{Entry, Flavor, Latitude, Recording};

/// How often each kind of answer, and each latitude, came up.
#[derive(Debug, Default)]
pub struct Coverage {
    kinds: BTreeMap<String, usize>,
    latitude: BTreeMap<Latitude, usize>,
    answers: usize,
}

impl Coverage {
    /// Counts a recording that agreed with the model.
    pub fn add(&mut self, recording: &Recording, latitude: &[Latitude]) {
        for &used in latitude {
            *self.latitude.entry(used).or_default() += 1;
        }
        for entry in &recording.entries {
            let kinds = match entry {
                Entry::List { token, answer, .. } => vec![list_kind(token.as_ref(), answer)],
                Entry::Watch { answer, uri, .. } => {
                    let kinds = answer.iter().flat_map(|line| event_kinds(line, uri));
                    kinds.map(|kind| format!("watch: {kind}")).collect()
                }
                _ => continue,
            };
            self.answers += 1;
            for kind in kinds {
                *self.kinds.entry(kind).or_default() += 1;
            }
        }
    }

    /// The kinds of answer that such a server can give, and that did not come up.
    pub fn missing(&self, flavor: Flavor) -> Vec<&'static str> {
        let mut expected = vec![
            "list: whole",
            "list: page with token",
            "list: HTTP 400",
            "list: HTTP 410",
            "list: HTTP 422",
            "list: HTTP 504",
            "continue: page with token",
            "continue: last page",
            "watch: ADDED",
            "watch: MODIFIED",
            "watch: DELETED",
            "watch: annotated",
            "watch: with a status",
            "watch: terminating",
            "watch: ERROR 410",
            "watch: HTTP 422",
        ];
        if flavor.streaming_lists() {
            expected.push("watch: MARKER");
        }
        if flavor.selectable_fields() {
            expected.push("watch: DELETED under an own field");
        }
        if !flavor.cached {
            expected.extend(["continue: HTTP 410", "continue: empty last page"]);
            expected.push("token of a 410: last page");
        }
        expected.retain(|kind| !self.kinds.contains_key(*kind));
        expected
    }
}

fn list_kind(token: Option<&Token>, answer: &[String]) -> String {
    let continued = token.is_some();
    let kind = match answer {
        [failure] if failure.starts_with("HTTP") => line_kind(failure),
        [head, ..] if head.contains("continue") => "page with token",
        [_] if continued => "empty last page",
        _ if continued => "last page",
        _ => "whole",
    };
    match token {
        None => format!("list: {kind}"),
        Some(Token { version: Token::LATEST, .. }) => format!("token of a 410: {kind}"),
        Some(_) => format!("continue: {kind}"),
    }
}

fn event_kinds<'a>(line: &'a str, uri: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    let kinds = [
        (true, line_kind(line)),
        (line.contains(" note="), "annotated"),
        (line.contains(" status="), "with a status"),
        (line.contains(" terminating"), "terminating"),
        (line.starts_with("DELETED") && uri.contains("spec.shade"), "DELETED under an own field"),
    ];
    kinds.into_iter().filter_map(|(is, kind)| is.then_some(kind))
}

/// The first word, and for a failure also its code.
fn line_kind(line: &str) -> &str {
    let words = if line.starts_with("HTTP") || line.starts_with("ERROR") { 2 } else { 1 };
    line.match_indices(' ').nth(words - 1).map_or(line, |(end, _)| &line[..end])
}

impl fmt::Display for Coverage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{:8} answers", self.answers)?;
        for (kind, count) in &self.kinds {
            writeln!(f, "{count:8} {kind}")?;
        }
        self.latitude.iter().try_for_each(|(used, count)| writeln!(f, "{count:8} needed {used:?}"))
    }
}
