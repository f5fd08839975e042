//! The real clients, and the command that starts each.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, anyhow};

use super::install::{self, source};
use super::runner::{Prepared, Runner};
use crate::servers;
use crate::workspace::run;

/// A client program at a pinned release.
pub(super) struct Client {
    /// Its subject name in reports and known findings.
    pub(super) name: &'static str,
    /// Builds it if needed, and gives its command line.
    pub(super) command: fn(&Runner) -> Result<Vec<String>>,
}

const fn client(name: &'static str, command: fn(&Runner) -> Result<Vec<String>>) -> Client {
    Client { name, command }
}

/// The current releases, slowest to start first. They are served over TLS, as on a real cluster.
pub(super) const CURRENT: &[Client] = &[
    client("fabric8", |runner| fabric8(runner, &[])),
    client("fabric8-http", |runner| fabric8(runner, &["--http"])),
    client("asyncio", |_| python("asyncio", "loops/on_asyncio.py")),
    client("python", |_| python("python", "python/informer.py")),
    client("client-node", |_| node("client-node", "client-node/informer.ts")),
    client("kopf", |_| python("kopf", "kopf/handlers.py")),
    client("kr8s", |_| python("kr8s", "loops/on_kr8s.py")),
    client("lightkube", |_| python("lightkube", "loops/on_lightkube.py")),
    client("controller-runtime", |_| Ok(vec![text(&install::go("controller-runtime")?)])),
    client("client-go", |_| go(false, &[])),
    client("client-go-streaming", |_| go(true, &[])),
    client("client-go-forced-limit", |_| go(false, &["-force-limit=2"])),
    client("kube-rs", |runner| kube_rs(runner, &[])),
    client("kube-rs-streaming", |runner| kube_rs(runner, &["--streaming"])),
    client("kubectl", |_| kubectl()),
];

/// One for each transport: WebSocket, HTTP/2 with protobuf and gzip, and HTTP/1.1 over TLS.
pub(super) const IN_CI: [&str; 3] = ["fabric8", "client-go-streaming", "kube-rs"];

/// Releases from just before and after the fix of a reported bug. They are served plain HTTP.
pub(super) const PAST: &[Client] = &[
    client("kopf-1.42.1", |_| python("past/kopf-1.42.1", "kopf/handlers.py")),
    client("kopf-1.42.2", |_| python("past/kopf-1.42.2", "kopf/handlers.py")),
    client("client-node-0.13.1", |_| node("past/client-node-0.13.1", "past/informer.mjs")),
    client("client-node-0.13.2", |_| node("past/client-node-0.13.2", "past/informer.mjs")),
    client("client-node-0.16.3", |_| node("past/client-node-0.16.3", "past/informer.mjs")),
    client("client-node-0.17.0", |_| node("past/client-node-0.17.0", "past/informer.mjs")),
    client("python-26.1.0", |_| python("past/python-26.1.0", "past/watch_loop.py")),
    client("python-29.0.0", |_| python("past/python-29.0.0", "past/watch_loop.py")),
    client("asyncio-22.6.1", |_| python("past/asyncio-22.6.1", "past/asyncio_loop.py")),
    client("asyncio-22.6.2", |_| python("past/asyncio-22.6.2", "past/asyncio_loop.py")),
    client("fluent-client-3.11.2", |_| node("past/fluent-client-3.11.2", "past/fluent.mjs")),
    client("fluent-client-3.11.5", |_| node("past/fluent-client-3.11.5", "past/fluent.mjs")),
];

impl Client {
    pub(super) fn speaks_tls(&self) -> bool {
        CURRENT.iter().any(|current| current.name == self.name)
    }
}

pub(super) fn named(name: &str) -> Result<&'static Client> {
    let all = || CURRENT.iter().chain(PAST);
    all().find(|client| client.name == name).ok_or_else(|| {
        let names: Vec<_> = all().map(|client| client.name).collect();
        anyhow!("no client is called `{name}`; there are {}", names.join(", "))
    })
}

fn go(streaming: bool, flags: &[&str]) -> Result<Vec<String>> {
    let gate = format!("KUBE_FEATURE_WatchListClient={streaming}");
    Ok(words(&[&["env", &gate, &text(&install::go("informer")?)], flags].concat()))
}

fn python(requirements: &str, program: &str) -> Result<Vec<String>> {
    Ok(vec![text(&install::python(requirements)?), text(&source(program))])
}

fn node(packages: &str, program: &str) -> Result<Vec<String>> {
    let project = install::node_project(packages)?;
    // Node.js looks for packages beside the program.
    let copy = project.join(Path::new(program).file_name().unwrap_or_default());
    fs::copy(source(program), &copy)?;
    Ok(words(&[
        "env",
        &format!("NODE_COMPILE_CACHE={}", text(&project.join("compiled"))),
        &text(&install::node()?),
        &text(&copy),
    ]))
}

/// Each case starts a JVM, so these flags trade peak speed for a cheap start.
fn fabric8(runner: &Runner, flags: &[&str]) -> Result<Vec<String>> {
    let target = install::fabric8()?;
    let (jar, archive) = (text(&target.join("informer.jar")), target.join("classes.jsa"));
    let java = |flag: &str| {
        let lean = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData", "-Xmx96m"];
        words(&[&["java"], &lean[..], &[flag, "-jar", &jar], flags].concat())
    };
    let shared = format!("-XX:SharedArchiveFile={}", text(&archive));
    if !archive.exists() {
        // An archive of the classes that one case loads halves the CPU time of a start.
        let classes = text(&target.join("classes.txt"));
        let command = java(&format!("-XX:DumpLoadedClassList={classes}"));
        let training = Prepared { name: "fabric8", command, tls: true };
        runner.judge(&training, &["--case", "plain", "--shrink-time", "0s"])?;
        run(Command::new("java")
            .args(["-Xshare:dump", "-Xlog:disable", &shared, "-cp", &jar])
            .arg(format!("-XX:SharedClassListFile={classes}")))?;
    }
    Ok(java(&shared))
}

fn kube_rs(runner: &Runner, flags: &[&str]) -> Result<Vec<String>> {
    Ok(words(&[&[text(&runner.kube_client).as_str()], flags].concat()))
}

fn kubectl() -> Result<Vec<String>> {
    Ok(vec![text(&source("kubectl/watch.sh")), text(&servers::kubectl()?)])
}

fn words(words: &[&str]) -> Vec<String> {
    words.iter().map(ToString::to_string).collect()
}

fn text(path: &Path) -> String {
    path.display().to_string()
}
