//! `watchcheck replay`

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use watchcheck::model::Trace;
use watchcheck::{Report, ScenarioFile, StepPlaces};

use crate::Build;
use crate::output::{Format, Output, print};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A scenario file
    file: PathBuf,
    /// Run it against this subject instead of the one that it names; may be repeated
    #[arg(long, value_name = "NAME")]
    subject: Vec<String>,
    #[command(flatten)]
    output: Output,
    #[cfg(all(feature = "bundled", unix))]
    #[command(flatten)]
    command: crate::client::CommandArgs,
}

pub(crate) fn run(mut args: Args, build: &Build) -> Result<ExitCode> {
    let (file, places) = ScenarioFile::load_with_places(&args.file)?;
    // The scenario is in a file already, so nothing is saved unless that is asked for.
    let saving = args.output.out.is_some();
    if saving {
        args.output.prepare()?;
    }

    let (mut report, traces) = args.play(&file, build)?;
    warn_of_idle_steps(&places, &traces);
    for finding in &mut report.findings {
        finding.scenario = Some(args.file.clone());
    }
    if args.output.format == Format::Text {
        for trace in traces {
            // A finding shows a short trace whole, with the guilty line marked.
            let name = trace.subject.name.as_str();
            let lines = trace.lines();
            let shown =
                |f: &watchcheck::Finding| f.subject == name && f.evidence.len() >= lines.len();
            if !report.findings.iter().any(shown) {
                print(&format!("trace of {name}:\n{trace}\n"))?;
            }
        }
    }
    args.output.verbose = true;
    if !saving {
        return args.output.print(&report);
    }
    #[cfg(all(feature = "bundled", unix))]
    let suffix = &args.command.suffix();
    #[cfg(not(all(feature = "bundled", unix)))]
    let suffix = "";
    args.output.finish(report, &build.program, suffix)
}

/// The subjects are named only if the step did something to another.
fn warn_of_idle_steps(places: &StepPlaces, traces: &[Trace]) {
    let mut idle = BTreeMap::<_, Vec<_>>::new();
    for trace in traces {
        for step in trace.skipped_steps() {
            idle.entry(step).or_default().push(trace.subject.name.as_str());
        }
    }
    for (step, names) in idle {
        let Some(warning) = places.did_nothing(step) else { continue };
        let _ = match names.len() == traces.len() {
            true => writeln!(io::stderr(), "warning: {warning}"),
            false => writeln!(io::stderr(), "warning: {warning} to {}", names.join(", ")),
        };
    }
}

impl Args {
    fn play(&self, file: &ScenarioFile, build: &Build) -> Result<(Report, Vec<Trace>)> {
        #[cfg(all(feature = "bundled", unix))]
        if let Some(played) = self.command.replay(file, &self.subject, &self.output)? {
            return Ok(played);
        }
        let subjects = match (&self.subject[..], file.subject.clone()) {
            ([], None) => build.watchers.clone(),
            ([], Some(name)) => {
                build.subjects_named(&[name]).with_context(|| self.file.display().to_string())?
            }
            (names, _) => build.subjects_named(names)?,
        };
        let known = self.output.known()?.unwrap_or_else(|| build.known.clone());
        Ok(watchcheck::replay(&subjects, &file.scenario, &known))
    }
}
