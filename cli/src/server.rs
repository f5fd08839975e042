//! `watchcheck server`

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use watchcheck::{ServerCheck, ServerOutcome};
use watchcheck_harness::probe::{Prober, ResourceName, Target, Template};
use watchcheck_harness::read_text;
use watchcheck_model::server_check::Patience;

use crate::output::{Output, tell};
use crate::progress::catch_interrupt;

const TEMPLATE_MEBIBYTES_MAX: u64 = 1;
const WAIT_MAX: Duration = Duration::from_secs(24 * 60 * 60);

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Connect as kubectl does with this file [default: $KUBECONFIG]
    #[arg(long, value_name = "FILE", conflicts_with = "url")]
    kubeconfig: Option<PathBuf>,
    /// The kubeconfig's context [default: the current one]
    #[arg(long, value_name = "NAME", conflicts_with = "url")]
    context: Option<String>,
    /// Connect to this URL, without credentials
    #[arg(long)]
    url: Option<String>,
    /// The resource; spelled in full, as in configmaps.v1, it needs no discovery
    #[arg(long, value_name = "PLURAL[.VERSION.GROUP]")]
    resource: ResourceName,
    /// The namespace [default: all; with --write, the template's or the context's]
    #[arg(long, short, value_name = "NAME")]
    namespace: Option<String>,
    /// Also create, change and delete labelled copies of this YAML or JSON object
    #[arg(long, value_name = "TEMPLATE")]
    write: Option<PathBuf>,
    /// Decides the history of writes [default: random]
    #[arg(long, value_name = "N", requires = "write")]
    seed: Option<u64>,
    /// Open watches as WebSockets, as fabric8 does
    #[arg(long)]
    websocket: bool,
    /// How long to keep watches open for the marker that ends the initial events
    #[arg(long, value_name = "TIME", default_value = "10s", value_parser = wait)]
    marker_wait: Duration,
    /// How long an answer, or an event that is due, may take
    #[arg(long, value_name = "TIME", default_value = "10s", value_parser = wait)]
    timeout: Duration,
    /// Judge by this rule only; may be repeated
    #[arg(long = "rule", value_name = "NAME", value_delimiter = ',')]
    rules: Vec<String>,
    /// Do not judge by this rule; may be repeated
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    skip: Vec<String>,
    /// Fail on *should* findings too
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    output: Output,
}

fn wait(text: &str) -> Result<Duration, String> {
    let wait = match text.parse() {
        Ok(seconds) => Duration::from_secs(seconds),
        Err(_) => humantime::parse_duration(text).map_err(|error| error.to_string())?,
    };
    let allowed = (Patience::LATE..=WAIT_MAX).contains(&wait);
    allowed.then_some(wait).ok_or_else(|| "expected between 1s and 24h".to_owned())
}

pub(crate) fn run(args: Args) -> Result<ExitCode> {
    let target = match args.url {
        Some(url) => Target::Url(url),
        None => {
            let path = args.kubeconfig.map_or_else(kubeconfig_of_environment, Ok)?;
            Target::Kubeconfig { path, context: args.context }
        }
    };
    let mode = if args.write.is_some() { "with writes" } else { "read-only" };
    let wait = humantime::format_duration(args.marker_wait);
    let announcement = format!("probing {} {mode}, for a little over {wait}", args.resource);

    let mut probe = Prober::new(target, args.resource);
    probe.namespace = args.namespace;
    probe.template = args.write.as_deref().map(read_template).transpose()?;
    probe.websocket = args.websocket;
    probe.seed = args.seed.unwrap_or(probe.seed);
    probe.patience = Patience { marker: args.marker_wait, timeout: args.timeout };
    probe.stop = Some(catch_interrupt()?);
    probe.announce = Some(tell);
    let check = ServerCheck::new(probe)
        .rules(&args.rules, &args.skip)?
        .known(args.output.known()?.unwrap_or_default())
        .strict(args.strict);
    args.output.prepare()?;

    tell(&announcement);
    let ServerOutcome { report, error, .. } = check.attempt()?;
    match (args.output.finish(report, "watchcheck", ""), error) {
        (finished, None) => finished,
        (Ok(_), Some(error)) => Err(error.into()),
        (Err(unsaved), Some(error)) => Err(unsaved.context(error)),
    }
}

/// Unlike kubectl, this never falls back on `~/.kube/config`, which may name production.
fn kubeconfig_of_environment() -> Result<PathBuf> {
    let files = std::env::var_os("KUBECONFIG").filter(|files| !files.is_empty());
    files.map(PathBuf::from).context("name the server with --kubeconfig, --url or KUBECONFIG")
}

fn read_template(path: &Path) -> Result<Template> {
    let read = || {
        let text = read_text(path, TEMPLATE_MEBIBYTES_MAX)?;
        text.parse().map_err(|problem: String| anyhow!(problem))
    };
    read().with_context(|| format!("cannot use the template {}", path.display()))
}
