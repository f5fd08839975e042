//! Reading files as people save them, and writing files whole or not at all.

mod format;
mod json;
mod mistake;
mod toml;

use std::io::Write;
use std::ops::Range;
use std::path::Path;
use std::{fmt, fs};

pub(crate) use format::FileKind;
use watchcheck_harness::read_text;

use crate::escape::printable;

/// The limit for any file. Only a trace comes near it.
pub(crate) const MEBIBYTES_MAX: u64 = 256;
/// The parsers recurse, so this bounds the stack.
const DEPTH_MAX: usize = 64;
const PROBLEM_BYTES_MAX: usize = 1000;

/// Bad input, or a run that could not start. The text names the cause.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(pub(crate) String);

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Error {}

/// The text of a file, with its name for error messages.
pub(crate) struct Source {
    pub(crate) kind: FileKind,
    pub(crate) name: String,
    pub(crate) text: String,
}

impl Source {
    /// Reads a file in any encoding. JSON loses its comments, and is held to its limits.
    pub(crate) fn read(path: &Path, kind: FileKind) -> Result<Self, Error> {
        let name = path.display().to_string();
        let text = read_text(path, MEBIBYTES_MAX).map_err(|error| {
            let start = Self { kind, name: name.clone(), text: format::legible_start(path) };
            let unreadable = Error(format!("cannot read {name}: {error}"));
            start.check_declared_format().err().unwrap_or(unreadable)
        })?;
        let mut source = Self { kind, name, text: with_usual_lines(text) };
        if json::is_json(&source.text) {
            source.prepare_json()?;
        }
        Ok(source)
    }

    /// An error at a place in the text.
    pub(crate) fn error(&self, span: Option<Range<usize>>, problem: &str) -> Error {
        Error(format!("{}: {}", self.place(span), printable(&abridged(problem.trim()))))
    }

    /// Such as `a.toml:12`.
    pub(crate) fn place(&self, span: Option<Range<usize>>) -> String {
        let before = span.and_then(|span| self.text.get(..span.start));
        let line = before.map(|text| format!(":{}", 1 + text.matches('\n').count()));
        format!("{}{}", self.name, line.unwrap_or_default())
    }
}

/// The first release read a second byte-order mark and lines that end in CR alone, so stored files may
/// have them. No parser takes either.
fn with_usual_lines(mut text: String) -> String {
    text.drain(..text.len() - text.trim_start_matches('\u{feff}').len());
    if text.contains('\n') { text } else { text.replace('\r', "\n") }
}

fn too_deep() -> String {
    format!("it nests deeper than the limit of {DEPTH_MAX} levels")
}

/// A message may quote a huge value. Its start and its end say what is wrong.
fn abridged(problem: &str) -> String {
    if problem.len() <= PROBLEM_BYTES_MAX {
        return problem.into();
    }
    let start = problem.floor_char_boundary(PROBLEM_BYTES_MAX / 2);
    let end = problem.ceil_char_boundary(problem.len() - PROBLEM_BYTES_MAX / 2);
    format!("{} … {}", &problem[..start], &problem[end..])
}

/// The choice that `word` is most likely a typo of, if any is close.
pub(crate) fn nearest<'a>(
    word: &str,
    choices: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    // Comparing takes quadratic time, and no valid word is this long.
    let word: String = word.chars().take(100).flat_map(char::to_lowercase).collect();
    let likeness = |choice: &str| {
        let choice = choice.to_lowercase();
        let spelling = strsim::normalized_damerau_levenshtein(&word, &choice);
        let abbreviates = word.len() >= 3 && choice.contains(&word);
        if abbreviates { spelling.max(0.5) } else { spelling }
    };
    let scored = choices.into_iter().map(|choice| (likeness(choice), choice));
    let best = scored.min_by(|a, b| b.0.total_cmp(&a.0))?;
    (best.0 >= 0.5).then_some(best.1)
}

/// Writes beside the target and renames, so that a reader never sees half a file.
pub(crate) fn write_atomically(path: &Path, text: &str) -> Result<(), Error> {
    let folder = path.parent().unwrap_or(Path::new(""));
    let write = || {
        // Opened by hand, because tempfile's own files are readable by their owner alone.
        let mut file =
            tempfile::Builder::new().make_in(folder, |path| fs::File::create_new(path))?;
        file.write_all(text.as_bytes())?;
        file.persist(path).map(drop).map_err(|failure| failure.error)
    };
    write().map_err(|error| Error(format!("cannot write {}: {error}", path.display())))
}
