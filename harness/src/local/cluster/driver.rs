//! Gives each life of a controller a runtime of its own, and makes the run's moves when it is idle.

use std::any::Any;
use std::collections::BTreeMap;
use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::sync::{Arc, Weak};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use futures::future::LocalBoxFuture;
use parking_lot::Mutex;
use tokio::runtime::Builder;
use tokio::task::LocalSet;
use tokio::time::{Instant, Sleep, sleep};
use watchcheck_model::api::Head;
use watchcheck_model::controller::{ClusterTrace, ControllerMove, ControllerRun};
use watchcheck_model::{Millis, RequestId, Stop};

use super::service::{Backend, ClusterService, Connection, deliver};
use crate::local::Watchdog;
use crate::local::panics::{self, Running};
use crate::local::pulse::Pulse;
use crate::local::turn::Turn;
use crate::local::watchdog::Watchable;
use crate::millis;

/// So many wake-ups with no request are a spin. A watch is renewed every five minutes, in which a
/// timer of 10 ms causes fewer.
const WAKES_MAX: u32 = 100_000;

type Start = dyn Fn(ClusterService) -> LocalBoxFuture<'static, ()> + Send + Sync;

/// A controller's entry point.
#[derive(Clone)]
pub struct ControllerSubject(Arc<Start>);

/// A controller that never gave control back, with its run so far. Its thread is lost.
pub struct ControllerHang(pub ClusterTrace);

type Link = Mutex<Shared>;

struct Shared {
    run: ControllerRun,
    /// When this life began, on its own clock and on the run's.
    birth: Option<(Instant, Millis)>,
    now: Millis,
    connections: BTreeMap<RequestId, Connection>,
    turn: Turn,
    driver: Option<Waker>,
    pulse: Pulse,
    wakes: u32,
    /// Set once the controller's own future has ended. It shows whether tasks still use the service.
    leftovers: Option<Weak<Door>>,
}

/// One life's way to the run.
struct Door(Arc<Link>);

impl ControllerSubject {
    /// `start` is called for each life, inside its runtime.
    pub fn new(
        start: impl Fn(ClusterService) -> LocalBoxFuture<'static, ()> + Send + Sync + 'static,
    ) -> Self {
        Self(Arc::new(start))
    }

    /// Plays a run to its end. `jitter` seeds the backoff of kube's watchers.
    pub fn play(&self, watchdog: &Watchdog, run: ControllerRun, jitter: u64) -> ClusterTrace {
        let link = Arc::new(Mutex::new(Shared::new(run)));
        let vigil = watchdog.watch_this_thread();
        vigil.begin(link.clone());
        fastrand::seed(jitter);
        while link.lock().await_start() {
            self.live(&link);
        }
        link.lock().run.take_trace()
    }

    fn live(&self, link: &Arc<Link>) {
        let parked = link.clone();
        // With I/O, so that a controller may listen for signals as it does in production.
        let runtime = (Builder::new_current_thread().enable_all().start_paused(true))
            .on_thread_park(move || parked.lock().on_idle())
            .build()
            .expect("the system has no room for another runtime");
        let (_running, tasks) = (Running::subject(), LocalSet::new());
        tasks.spawn_local(self.clone().main_task(link.clone()));
        tasks.block_on(&runtime, async {
            link.lock().begin_life();
            let (mut alarm, mut is_armed) = (pin!(sleep(Duration::ZERO)), false);
            poll_fn(|cx| link.lock().drive(alarm.as_mut(), &mut is_armed, cx)).await;
        });
        let connections = link.lock().end_life();
        // What the controller owns may need a runtime as it is dropped.
        let entered = runtime.enter();
        drop(tasks);
        drop(entered);
        runtime.shutdown_background();
        drop(connections);
    }

    async fn main_task(self, link: Arc<Link>) {
        let door = Arc::new(Door(link.clone()));
        let users = Arc::downgrade(&door);
        let mut controller = (self.0)(ClusterService(door));
        poll_fn(|cx| {
            link.lock().count_wake();
            controller.as_mut().poll(cx)
        })
        .await;
        link.lock().leftovers = Some(users);
    }
}

impl Backend for Door {
    fn receive(&self, head: Head, body: &[u8], connection: Connection) {
        let (_running, mut state) = (Running::ourselves(), self.0.lock());
        let now = state.now();
        let id = state.run.receive(now, head, body);
        state.connections.insert(id, connection);
        state.pulse.count_act();
        state.wakes = 0;
        state.turn.ask();
        // A controller that floods may never be idle.
        if state.run.is_done() {
            state.give_turn();
        }
    }
}

impl Watchable for Arc<Link> {
    fn pulse(&self) -> Option<Pulse> {
        Some(self.try_lock()?.pulse)
    }

    fn hang(&self) -> Option<Box<dyn Any + Send>> {
        let mut state = self.try_lock()?;
        let now = state.now;
        state.run.stopped(now, Stop::Spun);
        Some(Box::new(ControllerHang(state.run.take_trace())))
    }
}

impl Shared {
    fn new(run: ControllerRun) -> Self {
        Self {
            run,
            birth: None,
            now: 0,
            connections: BTreeMap::new(),
            turn: Turn::Subject,
            driver: None,
            pulse: Pulse::default(),
            wakes: 0,
            leftovers: None,
        }
    }

    /// Lets the cluster go on with no controller, and tells whether one is to be started.
    fn await_start(&mut self) -> bool {
        loop {
            match self.run.next(self.now) {
                ControllerMove::Start => return true,
                ControllerMove::Done => return false,
                ControllerMove::Wait(until) => self.now = until,
                ControllerMove::Kill | ControllerMove::Send(..) => {}
            }
        }
    }

    fn begin_life(&mut self) {
        (self.birth, self.turn, self.wakes) =
            (Some((Instant::now(), self.now)), Turn::DriverNext, 0);
    }

    fn end_life(&mut self) -> BTreeMap<RequestId, Connection> {
        (self.birth, self.driver, self.leftovers) = (None, None, None);
        std::mem::take(&mut self.connections)
    }

    fn now(&mut self) -> Millis {
        if let Some((instant, born)) = self.birth {
            self.now = born.saturating_add(millis(instant.elapsed()));
        }
        self.now
    }

    fn on_idle(&mut self) {
        self.count_wake();
        let has_ended = |users: &Weak<Door>| users.strong_count() == 0 || self.run.expects_exit();
        let end = self.leftovers.as_ref().is_some_and(has_ended).then_some(Stop::Finished);
        if let Some(stop) = panics::take().or(end) {
            self.stop(stop);
        } else if self.turn != Turn::Subject {
            self.give_turn();
        }
    }

    fn count_wake(&mut self) {
        self.pulse.count_act();
        self.wakes += 1;
        if self.wakes == WAKES_MAX {
            self.stop(Stop::Spun);
        }
    }

    fn stop(&mut self, stop: Stop) {
        let now = self.now();
        self.run.stopped(now, stop);
        self.give_turn();
    }

    fn give_turn(&mut self) {
        self.turn.give();
        self.driver.iter().for_each(Waker::wake_by_ref);
    }

    /// Ready when this life is over.
    fn drive(
        &mut self,
        mut alarm: Pin<&mut Sleep>,
        is_armed: &mut bool,
        cx: &mut Context<'_>,
    ) -> Poll<()> {
        let _running = Running::ourselves();
        self.driver.get_or_insert_with(|| cx.waker().clone());
        if self.turn.take() {
            *is_armed = false;
            let now = self.now();
            match self.run.next(now) {
                ControllerMove::Kill | ControllerMove::Done | ControllerMove::Start => {
                    return Poll::Ready(());
                }
                ControllerMove::Send(id, delivery) => {
                    if !deliver(&mut self.connections, id, delivery) {
                        self.run.hang_up(id);
                    }
                    self.turn.ask();
                }
                ControllerMove::Wait(until) => {
                    alarm.as_mut().reset(Instant::now() + Duration::from_millis(until - now));
                    *is_armed = true;
                }
            }
        }
        if *is_armed && alarm.poll(cx).is_ready() {
            // The controller's timers for this same instant run first.
            *is_armed = false;
            self.turn.ask();
        }
        Poll::Pending
    }
}
