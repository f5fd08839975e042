//! A throw-away etcd and kube-apiserver on loopback, with no kubelet, and no controller unless asked.

use std::fmt;
use std::fs::{self, File, Permissions};
use std::io::{Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Mutex;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use clap::ValueEnum;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::install;
use super::process::{self, Process};
use crate::workspace;

const START_TIME_MAX: Duration = Duration::from_secs(240);

/// A kube-apiserver release, with its watch cache on or off.
#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(super) enum Flavor {
    #[value(name = "1.34")]
    Newest,
    #[value(name = "1.34-nocache")]
    NewestUncached,
    #[value(name = "1.30")]
    Older,
    #[value(name = "1.30-nocache")]
    OlderUncached,
}

impl Flavor {
    fn version(self) -> &'static str {
        match self {
            Self::Newest | Self::NewestUncached => install::NEWEST,
            Self::Older | Self::OlderUncached => install::OLDER,
        }
    }

    pub(super) fn minor(self) -> &'static str {
        self.version().split('.').nth(1).unwrap_or_default()
    }

    pub(super) fn cached(self) -> bool {
        matches!(self, Self::Newest | Self::Older)
    }
}

impl fmt::Display for Flavor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.to_possible_value().ok_or(fmt::Error)?.get_name())
    }
}

/// One etcd and the kube-apiservers on it, with the `Widget` custom resource installed.
pub(super) struct Cluster {
    pub(super) flavor: Flavor,
    pub(super) etcd: SocketAddr,
    // Before `folder`, so that the processes end before their files go.
    processes: Vec<Process>,
    folder: TempDir,
}

impl Cluster {
    /// Starts one cluster of each flavor, side by side.
    pub(super) fn start_each(flavors: &[Flavor], flags: &[&str]) -> Result<Vec<Self>> {
        // Two threads must not install the same program at once.
        for flavor in flavors {
            install::apiserver(flavor.version())?;
        }
        install::etcd()?;
        install::kubectl()?;
        thread::scope(|scope| {
            let start = |&flavor| scope.spawn(move || Self::start(flavor, flags));
            let starting: Vec<_> = flavors.iter().map(start).collect();
            starting.into_iter().map(|start| start.join().expect("start panicked")).collect()
        })
    }

    pub(super) fn start(flavor: Flavor, flags: &[&str]) -> Result<Self> {
        let mut cluster = Self::start_on(&install::etcd()?, flavor, flags)?;
        let definition = workspace::root().join("subjects/apiserver/widget-crd.yaml");
        cluster.create(&fs::read_to_string(definition)?)?;
        // A list at version 0 is answered only once the resource's watch cache is up.
        let widgets = "/apis/watchcheck.test/v1/widgets?resourceVersion=0";
        cluster.await_path(&cluster.kubeconfig(), widgets)?;
        eprintln!("kube-apiserver {flavor} is ready");
        Ok(cluster)
    }

    /// Starts one on this etcd program, with no custom resource.
    pub(super) fn start_on(etcd: &Path, flavor: Flavor, flags: &[&str]) -> Result<Self> {
        let mut cluster = Self::empty(flavor)?;
        cluster.start_etcd(&mut Command::new(etcd))?;
        cluster.start_apiserver("main", cluster.etcd, flags)?;
        Ok(cluster)
    }

    /// The same on kine with SQLite, in place of etcd.
    pub(super) fn start_on_kine(flavor: Flavor) -> Result<Self> {
        let mut cluster = Self::empty(flavor)?;
        let mut kine = Command::new(install::kine()?);
        // Its database is in the working directory, and its metrics would listen on every interface.
        kine.current_dir(cluster.folder()).arg(format!("--listen-address={}", cluster.etcd));
        kine.arg("--metrics-bind-address=0");
        cluster.processes.push(Process::logged(&mut kine, &cluster.folder().join("kine.log"))?);
        cluster.await_ready("kine", |cluster| Ok(TcpStream::connect(cluster.etcd).is_ok()))?;
        cluster.start_apiserver("main", cluster.etcd, &[])?;
        Ok(cluster)
    }

    /// Backs up etcd, and starts another cluster from that. What is written here from now on is lost there.
    pub(super) fn restore_elsewhere(&self) -> Result<Self> {
        let mut restored = Self::empty(self.flavor)?;
        let mut copy = Command::new("cp");
        copy.arg("-R").arg(self.folder().join("etcd")).arg(restored.folder());
        let etcd = self.processes.first().context("etcd is started first")?;
        etcd.while_stopped(|| workspace::run(&mut copy))?;
        restored.start_etcd(Command::new(install::etcd()?).arg("--force-new-cluster"))?;
        restored.start_apiserver("main", restored.etcd, &[])?;
        Ok(restored)
    }

    fn empty(flavor: Flavor) -> Result<Self> {
        Ok(Self {
            flavor,
            etcd: free_address()?,
            processes: Vec::new(),
            folder: tempfile::Builder::new()
                .prefix("watchcheck-apiserver-")
                .permissions(Permissions::from_mode(0o700))
                .tempdir()?,
        })
    }

    pub(super) fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub(super) fn kubeconfig(&self) -> PathBuf {
        self.folder().join("main/kubeconfig")
    }

    pub(super) fn ensure_running(&mut self) -> Result<()> {
        self.processes.iter_mut().try_for_each(Process::ensure_running)
    }

    /// Creates the objects in a YAML or JSON document.
    pub(super) fn create(&self, manifest: &str) -> Result<()> {
        let file = self.folder().join("manifest");
        fs::write(&file, manifest)?;
        let mut kubectl = self.kubectl_command()?;
        workspace::run(kubectl.args(["create", "--validate=false", "--filename"]).arg(file))
    }

    /// Drops etcd's history, as kube-apiserver does every five minutes.
    pub(super) fn compact(&self) -> Result<()> {
        let now = self.call_etcd("range", &json!({"key": "AA=="}))?;
        self.call_etcd("compaction", &json!({"revision": now["header"]["revision"]}))?;
        Ok(())
    }

    fn call_etcd(&self, method: &str, body: &Value) -> Result<Value> {
        let mut stream = TcpStream::connect(self.etcd)?;
        stream.set_read_timeout(Some(Duration::from_secs(30)))?;
        let body = body.to_string();
        let head = format!("POST /v3/kv/{method} HTTP/1.0\r\nContent-Length: {}", body.len());
        stream.write_all(format!("{head}\r\n\r\n{body}").as_bytes())?;
        let mut answer = String::new();
        stream.read_to_string(&mut answer)?;
        let (head, body) = answer.split_once("\r\n\r\n").context("etcd did not answer")?;
        ensure!(head.starts_with("HTTP/1.0 200"), "etcd refused a {method}: {body}");
        Ok(serde_json::from_str(body)?)
    }

    fn start_etcd(&mut self, etcd: &mut Command) -> Result<()> {
        let (clients, peers) =
            (format!("http://{}", self.etcd), format!("http://{}", free_address()?));
        etcd.arg("--data-dir")
            .arg(self.folder().join("etcd"))
            .args(["--listen-client-urls", &clients, "--advertise-client-urls", &clients])
            .args(["--listen-peer-urls", &peers, "--initial-advertise-peer-urls", &peers])
            .args(["--initial-cluster", &format!("default={peers}"), "--unsafe-no-fsync"]);
        self.processes.push(Process::logged(etcd, &self.folder.path().join("etcd.log"))?);
        self.await_ready("etcd", |cluster| {
            Ok(cluster.call_etcd("range", &json!({"key": "AA=="})).is_ok())
        })
    }

    /// Starts a kube-apiserver that reaches etcd at `store`, and returns its kubeconfig.
    pub(super) fn start_apiserver(
        &mut self,
        name: &str,
        store: SocketAddr,
        flags: &[&str],
    ) -> Result<PathBuf> {
        let folder = self.folder().join(name);
        fs::create_dir(&folder)?;
        let address = free_address()?;
        let kubeconfig = write_credentials(&folder, address)?;
        let mut apiserver = Command::new(install::apiserver(self.flavor.version())?);
        apiserver
            .current_dir(&folder)
            .arg(format!("--etcd-servers=http://{store}"))
            .arg(format!("--secure-port={}", address.port()))
            .arg(format!("--watch-cache={}", self.flavor.cached()))
            .args(["--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--cert-dir=."])
            // The endpoint reconciler refuses a loopback address.
            .args(["--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.0.0.0/24"])
            .args(["--token-auth-file=tokens.csv", "--authorization-mode=RBAC"])
            // These are required, and unused. The server writes this key before it reads it.
            .arg(format!("--service-account-issuer=https://{address}"))
            .arg("--service-account-key-file=apiserver.key")
            .arg("--service-account-signing-key-file=apiserver.key")
            .arg("--disable-admission-plugins=ServiceAccount")
            .args(flags);
        self.processes.push(Process::logged(&mut apiserver, &folder.join("log"))?);
        // Connecting is far cheaper than starting kubectl.
        self.await_ready("kube-apiserver", |_| Ok(TcpStream::connect(address).is_ok()))?;
        self.await_path(&kubeconfig, "/readyz")?;
        Ok(kubeconfig)
    }

    /// Starts these controllers of kube-controller-manager, with no limit on their requests.
    pub(super) fn start_controllers(&mut self, names: &[&str]) -> Result<()> {
        let mut manager = Command::new(install::controller_manager(self.flavor.version())?);
        manager
            .arg(format!("--kubeconfig={}", self.kubeconfig().display()))
            .arg(format!("--controllers={}", names.join(",")))
            .args(["--leader-elect=false", "--secure-port=0", "--kube-api-qps=-1"]);
        self.processes.push(Process::logged(&mut manager, &self.folder().join("manager.log"))?);
        Ok(())
    }

    fn await_path(&mut self, kubeconfig: &Path, path: &str) -> Result<()> {
        self.await_ready(path, |cluster| {
            let mut kubectl = cluster.kubectl(kubeconfig)?;
            kubectl.args(["get", "--request-timeout=10s", "--raw", path]).stderr(Stdio::null());
            Ok(Process::spawn(&mut kubectl)?.wait()?.success())
        })
    }

    fn await_ready(&mut self, what: &str, ready: impl Fn(&Self) -> Result<bool>) -> Result<()> {
        let started = Instant::now();
        while !ready(self)? {
            process::pause()?;
            self.ensure_running()?;
            if started.elapsed() > START_TIME_MAX {
                let log = self.processes.last().map(Process::log_tail).unwrap_or_default();
                bail!("{what} is not ready after {START_TIME_MAX:?}:\n{log}");
            }
        }
        Ok(())
    }

    pub(super) fn kubectl_command(&self) -> Result<Command> {
        self.kubectl(&self.kubeconfig())
    }

    fn kubectl(&self, kubeconfig: &Path) -> Result<Command> {
        let mut kubectl = Command::new(install::kubectl()?);
        kubectl.arg("--kubeconfig").arg(kubeconfig).stdout(Stdio::null());
        kubectl.arg("--cache-dir").arg(self.folder().join("kubectl"));
        Ok(kubectl)
    }
}

/// Writes an administrator's token for the server, and a kubeconfig that holds it.
fn write_credentials(folder: &Path, address: SocketAddr) -> Result<PathBuf> {
    let mut secret = [0; 16];
    File::open("/dev/urandom")?.read_exact(&mut secret)?;
    let token = format!("{:032x}", u128::from_le_bytes(secret));
    fs::write(folder.join("tokens.csv"), format!("{token},admin,admin,system:masters\n"))?;
    let cluster = json!({
        "server": format!("https://{address}"),
        "certificate-authority": folder.join("apiserver.crt"),
    });
    let kubeconfig = json!({
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "local",
        "clusters": [{"name": "local", "cluster": cluster}],
        "users": [{"name": "local", "user": {"token": token}}],
        "contexts": [{"name": "local", "context": {"cluster": "local", "user": "local"}}],
    });
    let path = folder.join("kubeconfig");
    fs::write(&path, format!("{kubeconfig:#}\n"))?;
    Ok(path)
}

/// A free loopback port below Linux's ephemeral range. One from that range could go to an
/// outgoing connection in the seconds before its server binds it.
pub(super) fn free_address() -> Result<SocketAddr> {
    static HANDED_OUT: Mutex<Vec<u16>> = Mutex::new(Vec::new());
    let mut handed_out = HANDED_OUT.lock().expect("no holder panics");
    for _ in 0..1000 {
        let address = SocketAddr::from((Ipv4Addr::LOCALHOST, fastrand::u16(10_000..32_768)));
        if !handed_out.contains(&address.port()) && TcpListener::bind(address).is_ok() {
            handed_out.push(address.port());
            return Ok(address);
        }
    }
    bail!("found no free loopback port")
}
