//! The model cluster as an API server of its own, in real time.

use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use tokio::time::{Instant, interval_at, sleep};
use watchcheck_model::cluster::{Cluster, OpenCluster};
use watchcheck_model::{Line, Millis};

use super::cluster_listener::ClusterListener;
use super::listener::Security;
use super::running::RunningServer;
use crate::millis;

/// Serves `cluster` on a thread of its own. `on_line` is told of each request.
pub fn serve_cluster(
    cluster: Cluster,
    (address, security): (SocketAddr, Security),
    bookmark_period: Duration,
    on_line: impl FnMut(Line) + Send + 'static,
) -> io::Result<RunningServer> {
    RunningServer::start(|| {
        let listener = ClusterListener::bind(address, security)?;
        let (url, kubeconfig) = (listener.url(), listener.kubeconfig());
        Ok((url, kubeconfig, serve(listener, OpenCluster::new(cluster), bookmark_period, on_line)))
    })
}

async fn serve(
    mut listener: ClusterListener,
    mut cluster: OpenCluster,
    bookmark_period: Duration,
    mut on_line: impl FnMut(Line),
) {
    let start = Instant::now();
    let now = || millis(start.elapsed());
    // No server runs for longer, and adding more could overflow.
    let period = bookmark_period.min(Duration::from_secs(u32::MAX.into()));
    let mut bookmarks = interval_at(start + period, period);
    cluster.settle();
    loop {
        listener.take_hang_ups().into_iter().for_each(|id| cluster.hang_up(id));
        let until = cluster.close_watches(now()).unwrap_or(Millis::MAX);
        let output = cluster.take_output();
        output.deliveries.into_iter().for_each(|(id, delivery)| listener.send(id, delivery));
        output.lines.into_iter().for_each(&mut on_line);
        tokio::select! {
            () = listener.accept(|head, body| cluster.receive(now(), head, body)) => {}
            _ = bookmarks.tick() => cluster.send_bookmarks(),
            () = sleep(Duration::from_millis(until.saturating_sub(now()))) => {}
        }
    }
}
