//! `watchcheck replay`

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use watchcheck::{Report, ScenarioFile, StepPlaces};
use watchcheck_model::Trace;

use crate::Build;
use crate::output::{Output, tell};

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
    #[cfg(all(feature = "bundled", unix))]
    #[command(flatten, next_help_heading = "For a controller")]
    cluster: crate::controller::ClusterArgs,
}

pub(crate) fn run(mut args: Args, build: &Build) -> Result<ExitCode> {
    #[cfg(all(feature = "bundled", unix))]
    if args.cluster.are_given() {
        anyhow::ensure!(args.subject.len() <= 1, "a command can have only one --subject");
        anyhow::ensure!(
            !args.command.requires_rules(),
            "--require is for a client, not a controller"
        );
        let invocation = args.command.invocation(args.subject.first().map(String::as_str));
        return args.cluster.replay(&args.file, &invocation, &mut args.output, build);
    }
    let (file, places) = ScenarioFile::load_with_places(&args.file)?;
    args.output.prepare_if_asked()?;
    let (mut report, traces) = args.play(&file, build)?;
    warn_of_idle_steps(&places, &traces);

    #[cfg(all(feature = "bundled", unix))]
    let (foreign, suffix) = (args.command.is_given(), &args.command.suffix());
    #[cfg(not(all(feature = "bundled", unix)))]
    let (foreign, suffix) = (false, "");
    if !foreign {
        report.build =
            Some(format!("watchcheck {}, kube {}", env!("CARGO_PKG_VERSION"), build.kube));
    }
    report.keep_input(&args.file);
    for finding in &mut report.findings {
        // JSON cannot hold any other path.
        finding.scenario = args.file.to_str().map(Into::into);
    }
    for trace in traces {
        args.output.show_trace(&trace, &report)?;
        report.enclose_trace(trace, &file.scenario);
    }
    args.output.verbose = true;
    args.output.finish_if_asked(report, &build.program, suffix)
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
        tell(&match names.len() == traces.len() {
            true => format!("warning: {warning}"),
            false => format!("warning: {warning} to {}", names.join(", ")),
        });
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
