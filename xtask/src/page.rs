//! The generated parts of the docs.

use std::fs;

use anyhow::{Context, Result, ensure};

use crate::workspace::root;

const END: &str = "<!-- end -->\n";

pub(crate) fn read(page: &str) -> Result<String> {
    fs::read_to_string(root().join(page)).with_context(|| format!("cannot read {page}"))
}

/// Writes a section of a page if `update` is set, and otherwise checks that it is up to date.
pub(crate) fn sync(page: &str, section: &str, new: &str, update: bool) -> Result<()> {
    let text = read(page)?;
    let start = format!("<!-- generated: {section} -->\n");
    let markers = || format!("{page} has lost the markers around `{section}`");
    let (before, rest) = text.split_once(&start).with_context(markers)?;
    let (old, after) = rest.split_once(END).with_context(markers)?;
    if update {
        return Ok(fs::write(root().join(page), [before, &start, new, END, after].concat())?);
    }
    ensure!(old == new, "{page} is out of date; run this task with --update to get\n{new}");
    Ok(())
}
