//! Turns a complaint about TOML into its exact line and the word that was probably meant.

use std::ops::Range;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::{Error, Source, nearest};

/// serde's words, and a person's.
const PLAINER: [(&str, &str); 4] = [
    ("expected u16", "expected a whole number from 0 to 65535"),
    ("expected u32", "expected a whole number from 0 to 4294967295"),
    ("expected u64", "expected a whole number, 0 or more"),
    ("expected a sequence", "expected an array in [ ]"),
];

/// What pasting from a page or a chat brings along, and the parser does not name.
const PASTED: [(&[char], &str); 4] = [
    (&['\u{a0}', '\u{202f}'], "a no-break space, which must be a plain one"),
    (&['\u{200b}', '\u{feff}'], "an invisible character"),
    (&['“', '”', '‘', '’'], "curly quotes, which must be straight"),
    (&['`'], "backticks: take out any Markdown fence"),
];

impl Source {
    /// An error in the TOML value at `span`. If that is a table, the line is that of the key or
    /// value which `problem` quotes first.
    pub(crate) fn mistake(&self, span: Option<Range<usize>>, problem: &str) -> Error {
        let Ok(root) = DeTable::parse(&self.text) else { return self.bad_syntax(span, problem) };
        let root = Spanned::new(root.span(), DeValue::Table(root.into_inner()));
        let table = span.as_ref().and_then(|span| table_at(&root, span));
        let members = || table.into_iter().flatten();

        let mut quoted = problem.split(['`', '"']).skip(1).step_by(2);
        let word = quoted.next().unwrap_or_default();
        let mut text = PLAINER
            .iter()
            .fold(problem.trim().to_owned(), |text, (serdes, plain)| text.replace(serdes, plain));
        let culprit = if problem.starts_with("missing field") {
            // Without its tag, serde cannot tell that a step's other keys are unknown.
            let typo = members().find(|(key, _)| nearest(key.get_ref(), [word]).is_some());
            text.extend(typo.map(|(key, _)| format!("; is `{key}` a typo of it?")));
            typo
        } else if problem.starts_with("unknown variant") {
            members().find(|(_, value)| self.spells(value, word))
        } else {
            let by_key = members().find(|(key, _)| key.get_ref() == word);
            by_key.or_else(|| members().find(|(_, value)| self.spells(value, word)))
        };
        if problem.starts_with("unknown ")
            && let Some(meant) = nearest(word, quoted)
        {
            // Before the list of choices, which can be long.
            text = text.replacen(", expected", &format!(" (did you mean `{meant}`?), expected"), 1);
        }
        self.error(culprit.map(|(key, _)| key.span()).or(span), &text)
    }

    fn bad_syntax(&self, span: Option<Range<usize>>, problem: &str) -> Error {
        let before = span.as_ref().and_then(|span| self.text.get(..span.start));
        let line = before.and_then(|text| self.text.split('\n').nth(text.matches('\n').count()));
        let code = line.and_then(|line| line.split('#').next()).unwrap_or_default();
        match PASTED.iter().find(|(characters, _)| code.contains(*characters)) {
            Some((_, what)) => self.error(span, &format!("{problem}; the line has {what}")),
            None => self.error(span, problem),
        }
    }

    fn spells(&self, value: &Spanned<DeValue<'_>>, word: &str) -> bool {
        value.get_ref().as_str().or_else(|| self.text.get(value.span())) == Some(word)
    }
}

fn table_at<'a, 'i>(
    root: &'a Spanned<DeValue<'i>>,
    span: &Range<usize>,
) -> Option<&'a DeTable<'i>> {
    let mut unseen = vec![root];
    while let Some(value) = unseen.pop() {
        match value.get_ref() {
            DeValue::Table(table) if value.span() == *span => return Some(table),
            DeValue::Table(table) => unseen.extend(table.values()),
            DeValue::Array(items) => unseen.extend(items.iter()),
            _ => {}
        }
    }
    None
}
