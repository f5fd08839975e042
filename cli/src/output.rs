//! The options that every judging command shares, and how a report becomes an exit code.

use std::ffi::OsStr;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use watchcheck::{KnownFindings, Report, Verdict};

pub(crate) const BAD_INPUT: u8 = 2;
const DEFAULT_OUT: &str = "watchcheck-out";

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Format {
    Text,
    Json,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
pub(crate) struct Output {
    /// What to print on stdout
    #[arg(long, value_enum, default_value = "text")]
    pub(crate) format: Format,
    /// Where to save report.json and each finding's scenario [default: watchcheck-out]
    #[arg(long, value_name = "DIR")]
    pub(crate) out: Option<PathBuf>,
    /// Known findings to use instead of the built-in ones; may be repeated
    #[arg(long, value_name = "FILE")]
    pub(crate) known: Vec<PathBuf>,
    /// Show known findings in full, and count each situation
    #[arg(long, short)]
    pub(crate) verbose: bool,
}

impl Output {
    /// The known findings that `--known` names, if it names any.
    pub(crate) fn known(&self) -> Result<Option<KnownFindings>> {
        let mut all: Option<KnownFindings> = None;
        for path in &self.known {
            all.get_or_insert_default().extend(KnownFindings::load(path)?);
        }
        Ok(all)
    }

    /// Checks that the results can be saved. Call it before the run.
    pub(crate) fn prepare(&self) -> Result<()> {
        Ok(Report::prepare_folder(self.folder())?)
    }

    /// Saves and prints a report. A scenario's replay command is `program replay FILE suffix`.
    pub(crate) fn finish(
        &self,
        mut report: Report,
        program: &str,
        suffix: &str,
    ) -> Result<ExitCode> {
        let known: String = self.known.iter().map(|f| format!(" --known {}", quoted(f))).collect();
        let saved = report.save(self.folder(), |path| {
            format!("{program} replay {}{known}{suffix}", quoted(path))
        });
        // The findings are printed even if they could not be saved.
        let code = self.print(&report)?;
        saved?;
        Ok(code)
    }

    /// Prints a report without saving it.
    pub(crate) fn print(&self, report: &Report) -> Result<ExitCode> {
        print(&match self.format {
            Format::Json => report.to_json(),
            Format::Text if self.verbose => format!("{report:#}"),
            Format::Text => report.to_string(),
        })?;
        Ok(ExitCode::from(match report.verdict() {
            Verdict::Pass => 0,
            Verdict::Fail if report.has_failures() => 1,
            // Nothing new is wrong with the subject, but the known-findings file is out of date.
            Verdict::Fail => BAD_INPUT,
            Verdict::Inconclusive => 3,
        }))
    }

    pub(crate) fn folder(&self) -> &Path {
        self.out.as_deref().unwrap_or(Path::new(DEFAULT_OUT))
    }
}

/// Prints to stdout. A reader that has gone away, as `head` does, is not an error.
pub(crate) fn print(text: &str) -> Result<()> {
    match io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result.context("cannot write to stdout"),
    }
}

/// A word as a POSIX shell must be given it.
pub(crate) fn quoted(word: impl AsRef<OsStr>) -> String {
    let word = word.as_ref().to_string_lossy();
    let plain = |c: char| c.is_ascii_alphanumeric() || "-_./=:,+@".contains(c);
    if !word.is_empty() && word.chars().all(plain) {
        return word.into_owned();
    }
    format!("'{}'", word.replace('\'', r"'\''"))
}
