//! Confirms kube's known findings against a real server with a second replica, and holds the model
//! against a restored cluster and one on an old etcd.

use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::path::PathBuf;
use std::sync::{Arc, RwLock};
use std::thread;

use anyhow::Result;

use super::cluster::{Cluster, Flavor};
use super::fidelity::{build_tests, finish, test_command};
use super::install;
use super::process::Process;

#[derive(clap::Parser)]
pub(super) struct Confirm {
    /// Also confirm the findings that take over ten minutes of real time
    #[arg(long)]
    slow: bool,
    /// The test program to run [default: build it]
    #[arg(long, value_name = "FILE")]
    tests: Option<PathBuf>,
}

impl Confirm {
    pub(super) fn run(self) -> Result<bool> {
        let tests = self.tests.map_or_else(build_tests, Ok)?;
        let mut cluster = Cluster::start(Flavor::Newest, &[])?;
        let relay = Relay::start(cluster.etcd)?;
        let replica = cluster.start_apiserver("replica", relay.address, &[])?;
        let restored = cluster.restore_elsewhere()?;
        let on_old_etcd = Cluster::start_on(&install::old_etcd()?, Flavor::Newest, &[])?;
        let mut test = test_command(&tests, &cluster)?;
        // The tests mostly wait, so they all run at once.
        test.args(["confirm::", "--test-threads=32"])
            .env("WATCHCHECK_REPLICA", replica)
            .env("WATCHCHECK_RESTORED", restored.kubeconfig())
            .env("WATCHCHECK_ON_OLD_ETCD", on_old_etcd.kubeconfig())
            .env("WATCHCHECK_HOLD", relay.hold.to_string());
        if !self.slow {
            println!("not run: the confirmations that need --slow");
            test.args(["--skip", "::slow_"]);
        }
        finish(Process::spawn(&mut test)?, &cluster)
    }
}

/// The network between a replica and etcd. Its threads last as long as this process.
struct Relay {
    address: SocketAddr,
    /// While a connection to this address is open, the relay passes nothing on. It sends one
    /// byte on that connection when the hold has begun.
    hold: SocketAddr,
}

impl Relay {
    fn start(etcd: SocketAddr) -> Result<Self> {
        let clients = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let holders = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let relay = Self { address: clients.local_addr()?, hold: holders.local_addr()? };
        let gate = Arc::new(RwLock::new(()));
        let held_gate = Arc::clone(&gate);
        thread::spawn(move || {
            for mut holder in holders.incoming().flatten() {
                let _closed = held_gate.write();
                let _ =
                    holder.write_all(b".").and_then(|()| io::copy(&mut holder, &mut io::sink()));
            }
        });
        thread::spawn(move || {
            for client in clients.incoming().flatten() {
                // A failure drops the connection, and the replica dials again.
                let _ = connect(client, etcd, &gate);
            }
        });
        Ok(relay)
    }
}

fn connect(client: TcpStream, etcd: SocketAddr, gate: &Arc<RwLock<()>>) -> io::Result<()> {
    let server = TcpStream::connect(etcd)?;
    for (mut from, mut to) in [(client.try_clone()?, server.try_clone()?), (server, client)] {
        to.set_nodelay(true)?;
        let gate = Arc::clone(gate);
        thread::spawn(move || {
            let mut buffer = [0; 16 * 1024];
            while let Ok(count @ 1..) = from.read(&mut buffer) {
                drop(gate.read());
                if to.write_all(&buffer[..count]).is_err() {
                    break;
                }
            }
            let _ = to.shutdown(Shutdown::Both);
        });
    }
    Ok(())
}
