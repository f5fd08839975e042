//! What `client`, `controller` and `replay` are told of a user's command.

use std::ffi::OsString;
use std::time::Duration;

use anyhow::{Result, ensure};

use crate::output::quoted;

/// The command, and how it is judged.
pub(crate) struct Invocation<'a> {
    pub(crate) name: Option<&'a str>,
    pub(crate) words: &'a [OsString],
    pub(crate) patience: Option<Duration>,
    pub(crate) tls: bool,
    pub(crate) strict: bool,
}

impl Invocation<'_> {
    /// The options as they were given, and the command.
    pub(crate) fn suffix(&self) -> String {
        let patience = self.patience.map(humantime::format_duration);
        let patience = patience.map(|time| format!(" --patience {}", quoted(time.to_string())));
        let strict = if self.strict { " --strict" } else { "" };
        let tls = if self.tls { " --tls" } else { "" };
        let words: Vec<_> = self.words.iter().map(quoted).collect();
        format!("{}{tls}{strict} -- {}", patience.unwrap_or_default(), words.join(" "))
    }
}

pub(crate) fn parse_patience(text: &str) -> Result<Duration> {
    let patience = humantime::parse_duration(text)?;
    ensure!((1..=3600).contains(&patience.as_secs()), "it must be from 1s to 1h");
    Ok(patience)
}
