//! `watchcheck diff`

use std::io;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use watchcheck::{Diff, Verdict};

use crate::{colour, output};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The --out folder of the run before the change
    before: PathBuf,
    /// The --out folder of the run after it
    after: PathBuf,
    /// What to print on stdout
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    Markdown,
}

pub(crate) fn run(args: Args) -> Result<ExitCode> {
    let diff = Diff::load(&args.before, &args.after)?;
    output::print(&match args.format {
        Format::Text => colour::paint(diff.to_string(), io::stdout()),
        Format::Json => diff.to_json(),
        Format::Markdown => diff.to_markdown(),
    })?;
    Ok(ExitCode::from(match diff.verdict() {
        Verdict::Pass => 0,
        Verdict::Fail => 1,
        Verdict::Inconclusive => 3,
    }))
}
