//! `watchcheck judge`

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use watchcheck::TraceFile;

use crate::Build;
use crate::output::Output;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A NAME.trace.json that an earlier run saved
    trace: PathBuf,
    /// Fail on a new should finding, even if the recorded run only warned of it
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    output: Output,
}

pub(crate) fn run(mut args: Args, build: &Build) -> Result<ExitCode> {
    let file = TraceFile::load(&args.trace)?;
    let built_in = build.subjects_named(&[file.trace().subject.name.to_string()]).is_ok();
    let known = args.output.known()?.or_else(|| built_in.then(|| build.known.clone()));
    args.output.prepare_if_asked()?;

    let mut report = file.judge(&known.unwrap_or_default(), args.strict);
    report.keep_input(&args.trace);
    args.output.show_trace(file.trace(), &report)?;
    args.output.verbose = true;
    // A trace does not record the command that started a client.
    let suffix = if built_in { "" } else { " -- COMMAND" };
    args.output.finish_if_asked(report, &build.program, suffix)
}
