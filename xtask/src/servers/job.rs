//! Shows on a real kube-apiserver that the Job controller starts a surplus Pod while its Job watch lags.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use super::cluster::{Cluster, Flavor, free_address};
use super::install;
use super::process::{self, Process};
use crate::workspace::{root, run};

/// The default of `watchcheck controller`.
const LAG: Duration = Duration::from_secs(3);
/// The controller waits for a second after each event.
const SYNC: Duration = Duration::from_secs(2);
const SUCCEEDED: &str = r#"{"status": {"phase": "Succeeded"}}"#;

/// Lets one of a Job's two Pods succeed, with and without the lag, and counts the Pods that it gets.
pub(super) fn run_all() -> Result<bool> {
    let cluster = Cluster::start_on(&install::etcd()?, Flavor::Newest, &[])?;
    let (plain, front) = (free_address()?, TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?);
    // It takes off TLS and HTTP/2, so that each watch has a connection that can be told and held.
    let _plain = Process::spawn(
        cluster.kubectl_command()?.args(["proxy", &format!("--port={}", plain.port())]),
    )?;
    await_that("kubectl proxy", || Ok(TcpStream::connect(plain).is_ok()))?;
    let mut manager = Command::new(install::controller_manager(install::NEWEST)?);
    manager.arg(format!("--master=http://{}", front.local_addr()?));
    manager.args([
        "--controllers=job-controller,garbage-collector-controller",
        "--leader-elect=false",
        "--secure-port=0",
    ]);
    let _manager = Process::logged(manager.env_clear(), &cluster.folder().join("manager.log"))?;
    let is_lagging = Arc::new(AtomicBool::new(false));
    let held = is_lagging.clone();
    thread::spawn(move || {
        front.incoming().flatten().try_for_each(|client| relay(client, plain, held.clone()))
    });

    let [current, lagging] =
        [false, true].map(|lags| pods_started(&cluster, lags.then_some(&is_lagging)));
    let (current, lagging) = (current?, lagging?);
    println!(
        "a Job with `completions: 2` gets {current} Pods, and {lagging} if its watch lags for {LAG:?}"
    );
    Ok((current, lagging) == (2, 3))
}

fn pods_started(cluster: &Cluster, is_lagging: Option<&AtomicBool>) -> Result<usize> {
    let kubectl = |words: &str| {
        let mut command = cluster.kubectl_command()?;
        command.args(words.split(' '));
        anyhow::Ok(command)
    };
    let log = cluster.folder().join("pods");
    let _watch =
        Process::spawn(kubectl("get pods --watch --output=name")?.stdout(File::create(&log)?))?;
    let pods = || {
        let mut names: Vec<_> = fs::read_to_string(&log)?.lines().map(String::from).collect();
        names.sort();
        names.dedup();
        anyhow::Ok(names)
    };
    cluster.create(&fs::read_to_string(
        root().join("subjects/controllers/kubernetes/job-of-two.yaml"),
    )?)?;
    await_that("the Job's Pods", || Ok(pods()?.len() == 2))?;
    thread::sleep(SYNC);
    is_lagging.inspect(|flag| flag.store(true, Relaxed));
    run(kubectl(&format!("patch {} --subresource=status --type=merge --patch", pods()?[0]))?
        .arg(SUCCEEDED))?;
    thread::sleep(LAG);
    is_lagging.inspect(|flag| flag.store(false, Relaxed));
    thread::sleep(SYNC);
    let count = pods()?.len();
    run(&mut kubectl("delete job x --cascade=foreground")?)?;
    Ok(count)
}

/// Passes a connection on. Once it has asked to watch Jobs, its answers wait while `is_lagging`.
fn relay(client: TcpStream, server: SocketAddr, is_lagging: Arc<AtomicBool>) -> io::Result<()> {
    let (server, watches_jobs) = (TcpStream::connect(server)?, Arc::new(AtomicBool::new(false)));
    let (from, to, noted) = (client.try_clone()?, server.try_clone()?, watches_jobs.clone());
    thread::spawn(move || {
        copy(from, to, |bytes| {
            let text = String::from_utf8_lossy(bytes);
            noted.fetch_or(
                text.starts_with("GET /apis/batch/v1/jobs?") && text.contains("watch=true"),
                Relaxed,
            );
        })
    });
    thread::spawn(move || {
        copy(server, client, |_| {
            while watches_jobs.load(Relaxed) && is_lagging.load(Relaxed) {
                thread::sleep(Duration::from_millis(10));
            }
        })
    });
    Ok(())
}

fn copy(mut from: TcpStream, mut to: TcpStream, before_each: impl Fn(&[u8])) -> io::Result<()> {
    let mut buffer = [0; 16 << 10];
    while let count @ 1.. = from.read(&mut buffer)? {
        before_each(&buffer[..count]);
        to.write_all(&buffer[..count])?;
    }
    to.shutdown(Shutdown::Write)
}

fn await_that(what: &str, holds: impl Fn() -> Result<bool>) -> Result<()> {
    let started = Instant::now();
    while !holds()? {
        ensure!(started.elapsed() < Duration::from_secs(120), "waited in vain for {what}");
        process::pause()?;
    }
    Ok(())
}
