//! Parses the files that people write, within limits.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use toml_parser::lexer::TokenKind;

use super::{DEPTH_MAX, Error, Source, too_deep};

const BYTES_MAX: usize = 8 << 20;
const LINE_BYTES_MAX: usize = 1 << 20;
/// How many lines that look like the version are parsed in search of it.
const CANDIDATES_MAX: usize = 8;

#[derive(Deserialize)]
struct Header {
    format: Option<u32>,
}

/// The top-level `format`, whatever the other lines hold.
pub(super) fn declared_format(text: &str) -> Option<u32> {
    let top = text.lines().map(str::trim).take_while(|line| !line.starts_with('['));
    top.filter(|line| line.trim_start_matches(['"', '\'']).starts_with("format"))
        .filter(|line| line.len() <= LINE_BYTES_MAX && check_depth(line).is_ok())
        .take(CANDIDATES_MAX)
        .find_map(|line| toml::from_str::<Header>(line).ok()?.format)
}

impl Source {
    /// Parses TOML. The format is checked first, since a newer one may look like nonsense.
    pub(crate) fn toml<T: DeserializeOwned>(&self) -> Result<T, Error> {
        self.check_declared_format()?;
        self.check_size()?;
        check_depth(&self.text).map_err(|at| self.error(Some(at..at), &too_deep()))?;
        let located = |error: toml::de::Error| self.mistake(error.span(), error.message());
        let header: Header = toml::from_str(&self.text).map_err(located)?;
        header.format.map_or(Ok(()), |format| self.check_format(format))?;
        toml::from_str(&self.text).map_err(located)
    }

    fn check_size(&self) -> Result<(), Error> {
        if self.text.len() > BYTES_MAX {
            let problem = format!("it is larger than the limit of {} MiB", BYTES_MAX >> 20);
            return Err(self.error(None, &problem));
        }
        let mut at = 0;
        for line in self.text.split('\n') {
            if line.len() > LINE_BYTES_MAX {
                let limit = LINE_BYTES_MAX >> 20;
                let problem = format!("the line is longer than the limit of {limit} MiB");
                return Err(self.error(Some(at..at), &problem));
            }
            at += line.len() + 1;
        }
        Ok(())
    }
}

/// Fails with the place that is too deep. The parser limits brackets and dotted keys separately,
/// and the two together overflow the stack.
fn check_depth(text: &str) -> Result<(), usize> {
    // The depth just inside each open bracket.
    let (mut open, mut depth) = (Vec::new(), 0);
    for token in toml_parser::Source::new(text).lex() {
        match token.kind() {
            TokenKind::Dot => depth += 1,
            TokenKind::LeftSquareBracket | TokenKind::LeftCurlyBracket => {
                depth += 1;
                open.push(depth);
            }
            TokenKind::RightSquareBracket | TokenKind::RightCurlyBracket => {
                depth = open.pop().map_or(0, |inside| inside - 1);
            }
            TokenKind::Comma => depth = open.last().copied().unwrap_or(0),
            TokenKind::Newline if open.is_empty() => depth = 0,
            _ => {}
        }
        if depth > DEPTH_MAX {
            return Err(token.span().start());
        }
    }
    Ok(())
}
