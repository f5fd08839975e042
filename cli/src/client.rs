//! `watchcheck client`, and `watchcheck replay` with a command.

use std::ffi::OsString;
use std::num::NonZero;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use watchcheck::{ClientCase, ClientCheck, Report, ScenarioFile};
use watchcheck_model::Trace;

use crate::Build;
use crate::invocation::{Invocation, parse_patience};
use crate::output::{Format, Output, print, tell};
use crate::progress::catch_interrupt;

const DEFAULT_CASES: u64 = 8;
const DEFAULT_NAME: &str = "client";

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Run only this case; may be repeated
    #[arg(long = "case", value_name = "NAME")]
    only: Vec<String>,
    /// List the cases instead of running them; with --out, also save their scenarios
    #[arg(long)]
    list: bool,
    /// How many generated cases follow the named ones
    #[arg(long, value_name = "N", default_value_t = DEFAULT_CASES)]
    #[arg(value_parser = clap::value_parser!(u64).range(..=100_000))]
    cases: u64,
    /// Decides the generated cases
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// Also run the cases that stay silent for up to eleven minutes
    #[arg(long)]
    slow: bool,
    /// How many client processes may run at once [default: 24]
    #[arg(long, value_name = "N")]
    jobs: Option<NonZero<usize>>,
    /// How long to shrink new findings [default: 40s]
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    shrink_time: Option<Duration>,
    /// The client's name in findings and known findings
    #[arg(long, value_name = "NAME", default_value = DEFAULT_NAME)]
    subject: String,
    #[command(flatten)]
    command: CommandArgs,
    #[command(flatten)]
    output: Output,
}

/// The command to judge, and how.
#[derive(clap::Args)]
pub(crate) struct CommandArgs {
    /// The longest that COMMAND may wait between two attempts [default: 20s]
    #[arg(long, value_name = "TIME", value_parser = parse_patience, requires = "words")]
    patience: Option<Duration>,
    /// Be inconclusive unless this rule was checked on COMMAND and exercised; may be repeated
    #[arg(long, value_name = "RULE", requires = "words")]
    require: Vec<String>,
    /// Serve COMMAND as a real cluster does: over TLS, with HTTP/2 if it asks, and only with a token
    #[arg(long)]
    tls: bool,
    /// Fail on a new should finding of COMMAND too
    #[arg(long, requires = "words")]
    strict: bool,
    /// The client, started once for each case with KUBECONFIG and WATCHCHECK_URL set
    #[arg(last = true, value_name = "COMMAND")]
    words: Vec<OsString>,
}

pub(crate) fn run(args: Args, build: &Build) -> Result<ExitCode> {
    let cases = args.cases()?;
    if args.list {
        return list(&cases, &args.output);
    }
    let mut check = args.command.check(&args.subject, &args.output)?;
    check.jobs = args.jobs.map_or(check.jobs, NonZero::get);
    check.shrink_time = args.shrink_time.unwrap_or(check.shrink_time);
    check.replay_known = args.only.is_empty();
    args.output.prepare()?;

    let mut report = check.run(&cases)?;
    if cases.iter().any(|case| case.name.starts_with("generated-")) {
        report.notes.push(format!("the generated cases are those of --seed {}", args.seed));
    }
    args.output.finish(report, &build.program, &args.command.suffix())
}

impl Args {
    fn cases(&self) -> Result<Vec<ClientCase>> {
        let generated = |number| ClientCase::generated(self.seed, number, self.slow);
        let mut cases = ClientCase::catalogue();
        if self.only.is_empty() {
            cases.retain(|case| self.slow || self.list || !case.is_slow());
            cases.retain(|case| self.command.tls || self.list || !case.needs_tls());
            cases.extend((0..self.cases).map(generated));
            // Otherwise the run would take as long as the other cases and a slow one together.
            cases.sort_by_key(|case| self.list || !case.is_slow());
            return Ok(cases);
        }
        let named = |name: &String| {
            let number = name.strip_prefix("generated-").and_then(|number| number.parse().ok());
            let case = cases.iter().find(|case| case.name == *name).cloned();
            case.or(number.map(generated)).with_context(|| {
                format!("no case is called {name:?}; `watchcheck client --list` shows them")
            })
        };
        let cases = self.only.iter().map(named).collect::<Result<Vec<_>>>()?;
        if let Some(case) = cases.iter().find(|case| case.needs_tls()) {
            ensure!(self.command.tls || self.list, "the case {} needs --tls", case.name);
        }
        Ok(cases)
    }
}

impl CommandArgs {
    /// Runs a scenario against the command, if there is one.
    pub(crate) fn replay(
        &self,
        file: &ScenarioFile,
        subjects: &[String],
        output: &Output,
    ) -> Result<Option<(Report, Vec<Trace>)>> {
        if self.words.is_empty() {
            ensure!(!self.tls, "--tls is for a COMMAND, which comes after `--`");
            return Ok(None);
        }
        ensure!(subjects.len() <= 1, "a command can have only one --subject");
        let name = subjects.first().or(file.subject.as_ref()).map_or(DEFAULT_NAME, String::as_str);
        let (report, trace) = self.check(name, output)?.replay(&file.scenario)?;
        Ok(Some((report, trace.into_iter().collect())))
    }

    fn check(&self, name: &str, output: &Output) -> Result<ClientCheck<'static>> {
        let (program, arguments) = self.words.split_first().context(
            "name the client after `--`, as in `watchcheck client -- python3 informer.py`",
        )?;
        let mut check = ClientCheck::new(name, program.clone(), arguments.to_vec());
        check.patience = self.patience.unwrap_or(check.patience);
        check.strict = self.strict;
        if self.tls {
            check.use_tls();
        }
        self.require.iter().try_for_each(|rule| check.require(rule))?;
        check.known = output.known()?.unwrap_or_default();
        check.interrupted = Some(catch_interrupt()?);
        check.progress = &tell;
        Ok(check)
    }

    /// Whether there is a command.
    pub(crate) fn is_given(&self) -> bool {
        !self.words.is_empty()
    }

    /// What a replay needs after the name of its file.
    pub(crate) fn suffix(&self) -> String {
        if self.words.is_empty() { String::new() } else { self.invocation(None).suffix() }
    }

    pub(crate) fn invocation<'a>(&'a self, name: Option<&'a str>) -> Invocation<'a> {
        let Self { patience, tls, strict, .. } = *self;
        Invocation { name, words: &self.words, patience, tls, strict }
    }

    pub(crate) fn requires_rules(&self) -> bool {
        !self.require.is_empty()
    }
}

fn list(cases: &[ClientCase], output: &Output) -> Result<ExitCode> {
    output.check_listing()?;
    if let Some(folder) = &output.out {
        for note in ClientCase::save_all(cases, folder)? {
            tell(&format!("note: {note}"));
        }
    }
    let row = |case: &ClientCase| {
        let slow = match (case.is_slow(), case.needs_tls()) {
            (_, true) => " Needs --slow and --tls.",
            (true, false) => " Needs --slow.",
            (false, false) => "",
        };
        format!("{:<32}{:<11}{}{slow}\n", case.name, case.scenario.profile(), case.about)
    };
    let object = |case: &ClientCase| {
        let (profile, slow) = (case.scenario.profile(), case.is_slow());
        serde_json::json!({"name": case.name, "profile": profile, "slow": slow, "tls": case.needs_tls(), "about": case.about})
    };
    print(&match output.format {
        Format::Json => {
            let cases: Vec<_> = cases.iter().map(object).collect();
            format!("{:#}\n", serde_json::json!({"format": 1, "cases": cases}))
        }
        _ => cases.iter().map(row).collect(),
    })?;
    Ok(ExitCode::SUCCESS)
}
