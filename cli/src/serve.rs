//! `watchcheck serve`

use std::fs::File;
use std::io::Write;
use std::net::SocketAddr;
use std::path::{self, Path, PathBuf};
use std::process::ExitCode;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use tempfile::{Builder, TempPath};
use watchcheck::{ScenarioFile, StepPlaces, printable};
use watchcheck_harness::http::{ModelServer, Security, serve_cluster};
use watchcheck_harness::{origin_now, read_manifests};
use watchcheck_model::cluster::Cluster;
use watchcheck_model::{ClientConfig, Line, Scenario};

use crate::output::{print, quoted, tell};

/// How long the rest of the trace may take to print once the server has stopped.
const LAST_LINES_TIME: Duration = Duration::from_secs(2);
/// How many lines may wait for a reader of stdout who has stopped reading.
const WAITING_LINES_MAX: usize = 100_000;

enum Event {
    Signal,
    /// The trace has ended, or cannot be printed.
    Printed(Result<()>),
}

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A scenario file, whose steps are played before the server turns honest
    file: Option<PathBuf>,
    /// Serve a whole cluster with no faults, which holds these manifests; may be repeated
    #[arg(long, value_name = "FILE", conflicts_with = "file")]
    given: Vec<PathBuf>,
    /// Where to listen; port 0 is any free port. Without --tls, whoever can connect can write
    #[arg(long, value_name = "IP:PORT", default_value = "127.0.0.1:0")]
    listen: SocketAddr,
    /// Speak TLS and HTTP/2, and demand the bearer token of the kubeconfig
    #[arg(long)]
    tls: bool,
    /// Where to write the kubeconfig; the file must not exist [default: a temporary file]
    #[arg(long, value_name = "FILE")]
    write_kubeconfig: Option<PathBuf>,
    /// How often watches that allow bookmarks get one
    #[arg(long, value_name = "DURATION", default_value = "1m", value_parser = period)]
    bookmark_period: Duration,
}

pub(crate) fn run(args: Args) -> Result<ExitCode> {
    let (scenario, places) =
        match args.file.as_deref().map(ScenarioFile::load_with_places).transpose()? {
            Some((file, places)) => (file.scenario, places),
            None => (Scenario::default(), StepPlaces::default()),
        };
    let cluster = (!args.given.is_empty()).then(|| cluster_with(&args.given)).transpose()?;
    // A repeated signal must not cut the clean-up short: `timeout`, for one, sends each twice.
    let (notify, events) = mpsc::channel();
    let on_signal = notify.clone();
    ctrlc::set_handler(move || drop(on_signal.send(Event::Signal)))
        .context("cannot catch Ctrl-C")?;
    let (sender, lines) = mpsc::sync_channel(WAITING_LINES_MAX);
    let dropped = Arc::new(AtomicU64::new(0));
    let dropping = dropped.clone();
    let on_line =
        move |line| _ = dropping.fetch_add(sender.try_send(line).is_err().into(), Relaxed);
    let (served, server) = match cluster {
        Some(cluster) => {
            let security = if args.tls { Security::Tls } else { Security::None };
            (
                "a cluster",
                serve_cluster(cluster, (args.listen, security), args.bookmark_period, on_line),
            )
        }
        None => {
            let server = ModelServer::new(&scenario).address(args.listen);
            let server = if args.tls { server.tls() } else { server };
            ("ConfigMaps", server.bookmark_period(args.bookmark_period).on_line(on_line).start())
        }
    };
    let server = server.with_context(|| format!("cannot listen on {}", args.listen))?;
    let kubeconfig = write_kubeconfig(server.kubeconfig(), args.write_kubeconfig.as_deref())?;

    tell(&format!("Serving {served} at {}. Ctrl-C stops the server.", server.url()));
    if !args.tls && !args.listen.ip().is_loopback() {
        tell(&format!(
            "warning: other machines can reach {}, and nothing checks who",
            args.listen.ip()
        ));
    }
    if scenario.client != ClientConfig::default() {
        tell("note: the scenario's [client] table is not applied: set your client up alike");
    }
    print(&format!("export KUBECONFIG={}\n", quoted(&kubeconfig)))?;

    // A reader who has stopped reading must hold up neither the server nor Ctrl-C.
    thread::spawn(move || {
        let printed = lines.iter().try_for_each(|line| {
            if let count @ 1.. = dropped.swap(0, Relaxed) {
                tell(&format!("warning: stdout was not read in time; lines left out: {count}"));
            }
            if let Some(warning) = idle_step(&line).and_then(|step| places.did_nothing(step)) {
                tell(&format!("warning: {warning}"));
            }
            print(&(printable(&line.to_string()) + "\n"))
        });
        notify.send(Event::Printed(printed))
    });
    if let Event::Printed(printed) = events.recv()? {
        printed?;
        bail!("the server stopped by itself");
    }
    drop((server, kubeconfig));
    let deadline = Instant::now() + LAST_LINES_TIME;
    while let Ok(event) = events.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
        if let Event::Printed(printed) = event {
            return printed.map(|()| ExitCode::SUCCESS);
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn cluster_with(given: &[PathBuf]) -> Result<Cluster> {
    let samples: Result<Vec<_>, _> = given.iter().map(|path| read_manifests(path)).collect();
    let mut cluster = Cluster::new(origin_now());
    samples.and_then(|samples| cluster.give(&samples.concat())).map_err(anyhow::Error::msg)?;
    Ok(cluster)
}

/// The index of the step that this line says did nothing.
fn idle_step(line: &Line) -> Option<usize> {
    let number = line.detail.split(' ').nth(1).filter(|_| line.action == "skip")?;
    number.parse::<usize>().ok()?.checked_sub(1)
}

/// The file is removed when the result is dropped. An existing one may hold a person's
/// credentials, so it is never replaced.
fn write_kubeconfig(text: &str, place: Option<&Path>) -> Result<TempPath> {
    let created = match place {
        None => (Builder::new().prefix("watchcheck-").suffix(".kubeconfig").tempfile())
            .map(|file| file.into_parts()),
        Some(place) => path::absolute(place).and_then(|place| {
            let mut options = File::options();
            // It may hold a token.
            #[cfg(unix)]
            std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
            let file = options.write(true).create_new(true).open(&place)?;
            Ok((file, TempPath::try_from_path(place)?))
        }),
    };
    let written =
        created.and_then(|(mut file, path)| file.write_all(text.as_bytes()).map(|()| path));
    written.with_context(|| match place {
        Some(place) => format!("cannot write a new kubeconfig at {}", place.display()),
        None => "cannot write a kubeconfig in the temporary folder".into(),
    })
}

fn period(text: &str) -> Result<Duration, String> {
    match humantime::parse_duration(text) {
        Ok(period) if period < Duration::from_millis(10) => Err("it must be 10ms or more".into()),
        parsed => parsed.map_err(|error| error.to_string()),
    }
}
