//! Reading files as people save them, and writing files whole or not at all.

use std::io::{Read, Write};
use std::ops::Range;
use std::path::Path;
use std::{fmt, fs};

use serde::Deserialize;
use serde::de::DeserializeOwned;

/// The format version of every file that this release writes.
pub(crate) const FORMAT: u32 = 1;
/// Far above any real scenario, known-findings file or report.
const BYTES_MAX: u64 = 16 << 20;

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
    pub(crate) name: String,
    pub(crate) text: String,
}

impl Source {
    /// Reads UTF-8, or the UTF-16 that a Windows shell writes.
    pub(crate) fn read(path: &Path) -> Result<Self, Error> {
        let name = path.display().to_string();
        let mut bytes = Vec::new();
        fs::File::open(path)
            .and_then(|file| file.take(BYTES_MAX + 1).read_to_end(&mut bytes))
            .map_err(|error| Error(format!("cannot read {name}: {error}")))?;
        if bytes.len() as u64 > BYTES_MAX {
            return Err(Error(format!("{name} is larger than the limit of 16 MiB")));
        }
        let text = decode(bytes).ok_or_else(|| Error(format!("{name} is not UTF-8 or UTF-16")))?;
        Ok(Self { name, text })
    }

    /// Parses TOML. The format is checked first, since a newer one may look like nonsense.
    pub(crate) fn toml<T: DeserializeOwned>(&self) -> Result<T, Error> {
        #[derive(Deserialize)]
        struct Header {
            format: Option<u32>,
        }
        let located = |error: toml::de::Error| self.error(error.span(), error.message());
        let header: Header = toml::from_str(&self.text).map_err(located)?;
        self.check_format(header.format.unwrap_or(FORMAT))?;
        toml::from_str(&self.text).map_err(located)
    }

    pub(crate) fn check_format(&self, format: u32) -> Result<(), Error> {
        if format == FORMAT {
            return Ok(());
        }
        let problem = format!("it has format {format}, but this watchcheck reads format {FORMAT}");
        Err(self.error(None, &problem))
    }

    /// An error at a place in the text.
    pub(crate) fn error(&self, span: Option<Range<usize>>, problem: &str) -> Error {
        let before = span.and_then(|span| self.text.get(..span.start));
        let line = before.map(|text| format!(":{}", 1 + text.matches('\n').count()));
        Error(format!("{}{}: {}", self.name, line.unwrap_or_default(), printable(problem.trim())))
    }
}

fn decode(bytes: Vec<u8>) -> Option<String> {
    let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        let (pairs, []) = bytes.as_chunks() else { return None };
        char::decode_utf16(pairs.iter().copied().map(unit)).collect::<Result<_, _>>().ok()
    };
    match bytes.as_slice() {
        [0xFF, 0xFE, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xFE, 0xFF, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [0xEF, 0xBB, 0xBF, rest @ ..] => String::from_utf8(rest.to_vec()).ok(),
        _ => String::from_utf8(bytes).ok(),
    }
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

/// Text from outside, made safe for one line of a terminal.
pub(crate) fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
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
