//! The model as an API server of its own, in real time.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::time::Duration;

use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};
use tokio::time::{Instant, sleep};
use watchcheck_model::api::Audience;
use watchcheck_model::{Line, Millis, Move, OpenRun, RequestId, Scenario};

use super::backlog::BACKLOG_BYTES_MAX;
use super::listener::{Incoming, Listener, Security};
use super::notice::PendingCall;
use super::running::RunningServer;
use super::seeded::{Saboteur, ServerFault};
use crate::millis;

/// How often a real watch cache sends bookmarks.
const BOOKMARK_PERIOD: Duration = Duration::from_secs(60);

type OnLine = Box<dyn FnMut(Line) + Send>;

/// An API server for ConfigMaps that plays a scenario's steps, and then serves honestly.
///
/// ```
/// use watchcheck_harness::http::ModelServer;
/// use watchcheck_model::Scenario;
///
/// let server = ModelServer::new(&Scenario::default()).start()?;
/// assert!(server.url().starts_with("http://127.0.0.1:"));
/// # Ok::<(), std::io::Error>(())
/// ```
#[must_use = "nothing is served until `start` is called"]
pub struct ModelServer {
    scenario: Scenario,
    address: SocketAddr,
    tls: bool,
    bookmark_period: Duration,
    fault: Option<ServerFault>,
    on_line: OnLine,
}

impl ModelServer {
    /// A server for a free loopback port. The scenario's `client` part plays no role.
    pub fn new(scenario: &Scenario) -> Self {
        Self {
            scenario: scenario.clone(),
            address: (Ipv4Addr::LOCALHOST, 0).into(),
            tls: false,
            bookmark_period: BOOKMARK_PERIOD,
            fault: None,
            on_line: Box::new(drop),
        }
    }

    /// Listens here instead. Without [`tls`](Self::tls), whoever can connect can write.
    pub fn address(self, address: SocketAddr) -> Self {
        Self { address, ..self }
    }

    /// Speaks TLS and HTTP/2, and demands a bearer token. The kubeconfig has all that this takes.
    pub fn tls(self) -> Self {
        Self { tls: true, ..self }
    }

    /// Sends bookmarks this often, instead of once a minute.
    pub fn bookmark_period(self, bookmark_period: Duration) -> Self {
        Self { bookmark_period, ..self }
    }

    /// Breaks the protocol in this way throughout. The trace still shows the honest replies.
    pub fn seed_fault(self, fault: ServerFault) -> Self {
        Self { fault: Some(fault), ..self }
    }

    /// Calls this with each line of the trace as it happens. The server waits for it to return.
    pub fn on_line(self, on_line: impl FnMut(Line) + Send + 'static) -> Self {
        Self { on_line: Box::new(on_line), ..self }
    }

    /// Starts to serve, on a thread of its own.
    pub fn start(self) -> io::Result<RunningServer> {
        RunningServer::start(|| {
            let (call_sender, calls) = unbounded_channel();
            let (server, security) =
                (&self.scenario.server, Security::of(&self.scenario, self.tls));
            let listener =
                Listener::new(self.address, Audience::Anyone, server, security, call_sender)?;
            let (url, kubeconfig) = (listener.url(), listener.kubeconfig());
            let service = Service {
                listener,
                calls,
                run: OpenRun::new(&self.scenario, millis(self.bookmark_period)),
                saboteur: self.fault.map(Saboteur::new),
                on_line: self.on_line,
            };
            Ok((url, kubeconfig, service.serve()))
        })
    }
}

struct Service {
    listener: Listener,
    calls: UnboundedReceiver<PendingCall>,
    run: OpenRun,
    saboteur: Option<Saboteur>,
    on_line: OnLine,
}

impl Service {
    async fn serve(mut self) {
        let start = Instant::now();
        let now = || millis(start.elapsed());
        loop {
            let until = self.send_what_is_due(now());
            tokio::select! {
                incoming = self.listener.next() => self.take_in(now(), incoming),
                Some(PendingCall { call, body, outcome }) = self.calls.recv() => {
                    // A write stands even if its client has left.
                    let _ = outcome.send(self.run.call(now(), self.listener.api(), &call, &body));
                }
                () = sleep(Duration::from_millis(until.saturating_sub(now()))) => {}
            }
        }
    }

    /// Returns the time at which more will be due.
    fn send_what_is_due(&mut self, now: Millis) -> Millis {
        let run = &mut self.run;
        loop {
            let next = run.next(now);
            if let Err(error) = self.listener.keep_up(run.conditions()) {
                let (action, detail) =
                    ("fails".into(), format!("it cannot play this step: {error}"));
                (self.on_line)(Line { entry: 0, at: now, actor: "server", action, detail });
            }
            let cut_off = match &mut self.saboteur {
                None => self.listener.send(run.outgoing(), run.server()),
                Some(saboteur) => {
                    let replies = saboteur.alter_replies(run.outgoing(), run.server());
                    let replies = replies.iter().map(|(id, reply)| (*id, reply));
                    self.listener.send(replies, run.server())
                }
            };
            let cut_off = cut_off.into_iter().map(|id| cut_off_line(now, id));
            run.take_lines().into_iter().chain(cut_off).for_each(&mut self.on_line);
            if let Move::Wait(until) = next {
                return until;
            }
        }
    }

    fn take_in(&mut self, now: Millis, incoming: Incoming) {
        let run = &mut self.run;
        match incoming {
            Incoming::Request(_, mut request) => {
                if let Some(saboteur) = &mut self.saboteur {
                    saboteur.alter_request(&mut request, run.server());
                }
                run.ask(now, *request);
            }
            Incoming::HungUp(id) => run.hang_up(now, id),
        }
    }
}

/// The model knows nothing of it, and takes the end of the connection for a hang-up.
fn cut_off_line(at: Millis, id: RequestId) -> Line {
    let size = BACKLOG_BYTES_MAX >> 20;
    let detail = format!("it was not being read, and {size} MiB were waiting for readers");
    Line { entry: 0, at, actor: "server", action: format!("#{} cut off", id + 1), detail }
}
