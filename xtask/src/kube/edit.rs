//! A small change to kube's published source, kept as data so that none of that source is copied.

use std::ops::Range;

use anyhow::{Context, Result};
use serde::Deserialize;

/// Replaces a few words on one line.
#[derive(Clone, Deserialize)]
pub(crate) struct Edit {
    pub(crate) file: String,
    /// Counted from 1, in the published file.
    pub(crate) line: usize,
    pub(crate) from: String,
    pub(crate) to: String,
}

impl Edit {
    /// The bytes that it replaces in the published text of its file.
    pub(crate) fn place_in(&self, text: &str) -> Result<Range<usize>> {
        let Self { file, line, from, .. } = self;
        let start = line_start(text, *line);
        let found = text[start..].lines().next().and_then(|line| line.find(from));
        let start = start + found.with_context(|| format!("{file}:{line} has no `{from}`"))?;
        Ok(start..start + from.len())
    }
}

pub(crate) fn line_start(text: &str, line: usize) -> usize {
    text.split_inclusive('\n').take(line.saturating_sub(1)).map(str::len).sum()
}
