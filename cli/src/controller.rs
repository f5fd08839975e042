//! `watchcheck controller`, and `watchcheck replay` of a controller's scenario.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use watchcheck::{Actor, ControllerCases, ControllerCommand, ControllerScenario, Shard, printable};

use crate::Build;
use crate::invocation::{Invocation, parse_patience};
use crate::output::{Format, Output, argument, print, quoted, tell};
use crate::progress::{Meter, catch_interrupt};

const DEFAULT_NAME: &str = "controller";
const DEFAULT_PATIENCE: Duration = Duration::from_secs(10);
const DEFAULT_LAG: Duration = Duration::from_secs(3);
const DEFAULT_JOBS: u16 = 48;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    cluster: ClusterArgs,
    /// The longest requeue to wait for: after so long with no change, the cluster is at rest [default: 10s]
    #[arg(long, value_name = "TIME", value_parser = parse_patience)]
    patience: Option<Duration>,
    /// Run only this case, or those that begin so, such as `crash` or `lag:Pod`; may be repeated
    #[arg(long = "case", value_name = "NAME")]
    only: Vec<String>,
    /// List the cases instead of running them; this takes an undisturbed run
    #[arg(long)]
    list: bool,
    /// How many combinations of disturbances follow the single ones
    #[arg(long, value_name = "N", default_value_t = 0)]
    #[arg(value_parser = clap::value_parser!(u64).range(..=100_000))]
    cases: u64,
    /// Decides the combinations
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// Also try calls that time out, and are applied later
    #[arg(long)]
    late_calls: bool,
    /// Do only part I of N, counted from 1; `merge` joins the parts
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// The controller's name in findings and known findings
    #[arg(long, value_name = "NAME", default_value = DEFAULT_NAME)]
    subject: String,
    /// Serve COMMAND as a real cluster does: over TLS, with HTTP/2 if it asks, and only with a token
    #[arg(long)]
    tls: bool,
    /// Fail on a new should finding too
    #[arg(long)]
    strict: bool,
    /// The controller, started for each run and after each crash with KUBECONFIG and WATCHCHECK_URL set
    #[arg(last = true, value_name = "COMMAND")]
    words: Vec<OsString>,
    #[command(flatten)]
    output: Output,
}

/// What a controller's runs have in common.
#[derive(clap::Args)]
pub(crate) struct ClusterArgs {
    /// Manifests, or a folder of them, that are there before a controller starts; may be repeated
    #[arg(long, value_name = "FILE", num_args = 1..)]
    given: Vec<PathBuf>,
    /// Manifests that one step of a controller's workload applies; each FILE is a step
    #[arg(long, value_name = "FILE", num_args = 1..)]
    apply: Vec<PathBuf>,
    /// More steps, status changes by the environment, masks and expected fields
    #[arg(long, value_name = "FILE")]
    workload: Option<PathBuf>,
    /// Leave this part of Kubernetes to the controller; may be repeated
    #[arg(long, value_name = "ACTOR")]
    without: Vec<ActorName>,
    /// How long a watch lags, and any other disturbance lasts [default: 3s]
    #[arg(long, value_name = "TIME", value_parser = parse_patience)]
    lag: Option<Duration>,
    /// Leave out a controller rule that does not suit the design; may be repeated
    #[arg(long, value_name = "RULE")]
    skip: Vec<String>,
    /// How many copies of a controller may run at once [default: 48]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    jobs: Option<u16>,
}

#[derive(Clone, Copy, ValueEnum)]
enum ActorName {
    GarbageCollector,
    Namespaces,
    Pods,
    Deployments,
    StatefulSets,
    Jobs,
}

pub(crate) fn run(args: Args, build: &Build) -> Result<ExitCode> {
    let Args { patience, tls, strict, ref output, .. } = args;
    let invocation =
        Invocation { name: Some(&args.subject), words: &args.words, patience, tls, strict };
    let command = args.cluster.command(&invocation, output)?;
    let meter = Arc::new(Meter::new("runs"));
    let monitor = meter.clone();
    let cases = ControllerCases {
        names: args.only.clone(),
        shard: args.shard,
        combinations: args.cases,
        seed: args.seed,
        late_calls: args.late_calls,
        monitor: Arc::new(move |progress| monitor.show(progress)),
    };
    if args.list {
        return list(command, cases, output);
    }
    output.prepare()?;
    announce(&command);
    let report = command.check(cases);
    meter.clear();
    output.finish(report?, &build.program, &args.cluster.suffix(&invocation))
}

fn announce(command: &ControllerCommand) {
    let patience = humantime::format_duration(command.patience);
    tell(&format!("the first run is undisturbed, and waits {patience} after each step"));
}

fn list(command: ControllerCommand, cases: ControllerCases, output: &Output) -> Result<ExitCode> {
    output.check_listing()?;
    announce(&command);
    let cases = command.list(cases)?;
    print(&match output.format {
        Format::Json => {
            let object = |(name, about): &(String, String)| serde_json::json!({"name": name, "about": about});
            let cases: Vec<_> = cases.iter().map(object).collect();
            format!("{:#}\n", serde_json::json!({"format": 1, "cases": cases}))
        }
        _ => cases
            .iter()
            .map(|(name, about)| printable(&format!("{name:<58}  {about}")) + "\n")
            .collect(),
    })?;
    Ok(ExitCode::SUCCESS)
}

impl ClusterArgs {
    /// Whether any option says that the subject is a controller.
    pub(crate) fn are_given(&self) -> bool {
        !self.options().is_empty()
    }

    pub(crate) fn replay(
        &self,
        file: &Path,
        invocation: &Invocation,
        output: &mut Output,
        build: &Build,
    ) -> Result<ExitCode> {
        let (scenario, command) =
            (ControllerScenario::load(file)?, self.command(invocation, output)?);
        output.prepare_if_asked()?;
        announce(&command);
        let (mut report, trace) = command.replay(&scenario)?;
        report.keep_input(file);
        if output.format == Format::Text && report.findings.is_empty() {
            print(
                &trace.to_string().lines().map(|line| printable(line) + "\n").collect::<String>(),
            )?;
        }
        output.verbose = true;
        output.finish_if_asked(report, &build.program, &self.suffix(invocation))
    }

    fn command(&self, invocation: &Invocation, output: &Output) -> Result<ControllerCommand> {
        let (program, arguments) = invocation.words.split_first().context(
            "name the controller after `--`, as in `watchcheck controller --apply app.yaml -- ./operator`",
        )?;
        ensure!(
            !self.apply.is_empty() || self.workload.is_some(),
            "give the controller something to do, with --apply FILE"
        );
        Ok(ControllerCommand {
            name: invocation.name.unwrap_or(DEFAULT_NAME).into(),
            program: program.clone(),
            arguments: arguments.to_vec(),
            given: self.given.clone(),
            applied: self.apply.clone(),
            workload: self.workload.clone(),
            without: self.without.iter().map(|name| name.actor()).collect(),
            skipped: self.skip.clone(),
            patience: invocation.patience.unwrap_or(DEFAULT_PATIENCE),
            lag: self.lag.unwrap_or(DEFAULT_LAG),
            tls: invocation.tls,
            strict: invocation.strict,
            jobs: self.jobs.unwrap_or(DEFAULT_JOBS).into(),
            known: output.known()?.unwrap_or_default(),
            interrupted: catch_interrupt()?,
        })
    }

    /// What a replay needs after the name of its file.
    fn suffix(&self, invocation: &Invocation) -> String {
        let name = invocation.name.filter(|name| *name != DEFAULT_NAME);
        let name = name.map(|name| format!(" {}", quoted(format!("--subject={name}"))));
        format!("{}{}{}", self.options(), name.unwrap_or_default(), invocation.suffix())
    }

    fn options(&self) -> String {
        let files = [
            ("given", &self.given[..]),
            ("apply", &self.apply),
            ("workload", self.workload.as_slice()),
        ];
        let files = files
            .into_iter()
            .flat_map(|(name, all)| all.iter().map(move |it| (name, argument(it))));
        let actors = self.without.iter().filter_map(ValueEnum::to_possible_value);
        let options = files
            .chain(actors.map(|actor| ("without", actor.get_name().into())))
            .chain(self.lag.map(|lag| ("lag", quoted(humantime::format_duration(lag).to_string()))))
            .chain(self.skip.iter().map(|rule| ("skip", quoted(rule))))
            .chain(self.jobs.map(|jobs| ("jobs", jobs.to_string())));
        options.map(|(name, value)| format!(" --{name} {value}")).collect()
    }
}

impl ActorName {
    fn actor(self) -> Actor {
        match self {
            Self::GarbageCollector => Actor::GarbageCollector,
            Self::Namespaces => Actor::Namespaces,
            Self::Pods => Actor::Pods,
            Self::Deployments => Actor::Deployments,
            Self::StatefulSets => Actor::StatefulSets,
            Self::Jobs => Actor::Jobs,
        }
    }
}
