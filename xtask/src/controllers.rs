//! `cargo xtask controllers`: real controllers, judged by `watchcheck controller`.

mod field_bugs;
mod programs;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::Result;

use crate::judged::{Judged, at_once, build_watchcheck, report_of, show};
use crate::workspace::{cache, root};
use programs::{CURRENT, Controller};

/// Each has dozens of copies already, but waits alone at its start and its end.
const CONTROLLERS_AT_ONCE: usize = 3;

#[derive(clap::Args)]
pub(crate) struct Controllers {
    #[command(subcommand)]
    part: Part,
}

#[derive(clap::Subcommand)]
enum Part {
    /// Run watchcheck on one controller; the arguments default to `controller`
    Run {
        controller: String,
        /// For example `controller --case lag`, or `replay FILE`
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<String>,
    },
    /// Run the current controllers, which must show no finding but the known ones
    Check {
        /// Only these
        controllers: Vec<String>,
        /// Repeat, and require the same verdict each time
        #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..))]
        runs: u32,
    },
    /// Show reported bugs in the releases that had them, and not in those that fixed them
    FieldBugs,
}

/// A controller that has been built.
struct Prepared {
    controller: &'static Controller,
    watchcheck: PathBuf,
    words: Vec<PathBuf>,
}

impl Controllers {
    pub(crate) fn run(self) -> Result<ExitCode> {
        let watchcheck = build_watchcheck()?;
        match self.part {
            Part::Run { controller, arguments } => {
                let arguments =
                    if arguments.is_empty() { vec!["controller".into()] } else { arguments };
                return show(&mut Prepared::named(&watchcheck, &controller)?.command(&arguments));
            }
            Part::Check { controllers, runs } => check(&watchcheck, &controllers, runs)?,
            Part::FieldBugs => field_bugs::check(&watchcheck)?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// An inconclusive run is not repeated, since that is a verdict too.
fn check(watchcheck: &Path, names: &[String], runs: u32) -> Result<()> {
    let all = CURRENT.iter().map(|controller| controller.name.to_owned()).collect();
    let names = if names.is_empty() { all } else { names.to_vec() };
    let controllers =
        names.iter().map(|name| Prepared::named(watchcheck, name)).collect::<Result<Vec<_>>>()?;
    let runs: Vec<_> =
        (1..=runs).flat_map(|run| controllers.iter().map(move |it| (run, it))).collect();
    let judged = at_once(CONTROLLERS_AT_ONCE, &runs, |(run, prepared)| {
        let options = ["--strict", "--known", "subjects/controllers/known.toml"];
        let report = report_of(&mut prepared.reporting(&options, &run.to_string())?)?;
        Judged { subject: prepared.controller.name, report }.passed()
    })?;
    let mut counts = BTreeMap::<_, u32>::new();
    for run in &judged {
        run.findings()
            .into_iter()
            .for_each(|it| *counts.entry((run.subject, it)).or_default() += 1);
    }
    // A race may decide whether a finding shows.
    for ((name, (rule, cause)), count) in counts {
        println!("{name}: {rule}: {cause}, in {count} of {} runs", judged.len() / names.len());
    }
    Ok(())
}

impl Prepared {
    fn named(watchcheck: &Path, name: &str) -> Result<Self> {
        let controller = programs::named(name)?;
        Ok(Self { controller, watchcheck: watchcheck.into(), words: (controller.command)()? })
    }

    fn command(&self, arguments: &[impl AsRef<str>]) -> Command {
        let mut command = Command::new(&self.watchcheck);
        command.current_dir(root()).args(arguments.iter().map(AsRef::as_ref));
        command.args(self.controller.options.split_whitespace());
        command.args(["--subject", self.controller.name, "--"]).args(&self.words);
        command
    }

    /// A search that prints its report, and saves it in a folder of its own.
    fn reporting(&self, options: &[&str], folder: &str) -> Result<Command> {
        let out = cache(&format!("controllers/reports/{}/{folder}", self.controller.name))?;
        Ok(self.command(
            &[&["controller", "--format", "json", "--out", &out.to_string_lossy()], options]
                .concat(),
        ))
    }
}
