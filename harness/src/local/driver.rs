//! Starts a subject on a runtime of its own, and makes the server's moves when it has the turn.

use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::runtime::Builder;
use tokio::time::{Sleep, sleep};
use watchcheck_model::{Millis, Move, Role, Run, Scenario, Stop, Timing};

use super::link::{Link, Shared, look};
use super::panics::{self, Running};
use super::recorder::Recorder;
use super::service::ApiService;
use super::turn::Turn;
use crate::subject::{Launch, Session, Subject};

/// Plays `run` to its end on a runtime of its own. `publish` is shown the link before it starts.
pub(super) fn play(
    subject: &Subject,
    start: &Launch,
    scenario: &Scenario,
    run: Run,
    publish: impl FnOnce(&Arc<Link>),
) -> Run {
    let cell: Arc<OnceLock<Arc<Link>>> = Arc::default();
    let parked = cell.clone();
    // An idle paused runtime jumps to its next timer. This hook runs just before, and is the only
    // way to see that the subject is idle without letting time pass.
    let runtime = (Builder::new_current_thread().enable_time().start_paused(true))
        .on_thread_park(move || parked.get().map_or((), |link| on_idle(link)))
        .build()
        .expect("a runtime with no I/O needs nothing from the system");
    fastrand::seed(scenario.client.jitter_seed.into());

    let _running = Running::subject();
    let link = runtime.block_on(async {
        let state = Shared::new(
            run,
            subject.api(scenario),
            subject.info.role(),
            scenario.server.chunk_bytes,
        );
        let link = cell.get_or_init(|| Arc::new(Mutex::new(state)));
        publish(link);
        tokio::spawn(subject_task(start.clone(), link.clone(), scenario));
        let mut alarm = pin!(sleep(Duration::ZERO));
        let mut driver = Driver { alarm: alarm.as_mut(), armed: false, unread_since: None };
        poll_fn(|cx| driver.poll(link, cx)).await;
        link
    });
    // Hooks and wakers point back to the link, and would keep it alive for ever.
    let hooks = std::mem::take(&mut link.lock().hooks);
    drop((hooks, runtime));
    let mut state = link.lock();
    state.driver = None;
    state.paused.clear();
    state.run.take().expect("only the driver takes the run")
}

fn on_idle(link: &Link) {
    let mut state = link.lock();
    state.count_wake();
    if state.role == Role::Pipeline && !state.is_over() {
        look(&mut state);
    }
    state.release_held();
    if let Some(panic) = panics::take() {
        state.stop(panic);
    } else if state.leftovers.as_ref().is_some_and(|users| users.strong_count() == 0) {
        state.stop(Stop::Finished);
    }
    match state.turn {
        Turn::Subject => state.clock = None,
        Turn::DriverNext | Turn::Driver => state.give_turn(),
    }
}

fn subject_task(
    start: Launch,
    link: Arc<Link>,
    scenario: &Scenario,
) -> impl Future<Output = ()> + use<> {
    let service = ApiService { link: link.clone(), users: Arc::new(()) };
    let users = Arc::downgrade(&service.users);
    let session =
        Session { service, config: scenario.client.clone(), recorder: Recorder(link.clone()) };
    async move {
        let mut subject = start(session);
        poll_fn(|cx| {
            link.lock().count_wake();
            subject.as_mut().poll(cx)
        })
        .await;
        link.lock().leftovers = Some(users);
    }
}

struct Driver<'a> {
    alarm: Pin<&'a mut Sleep>,
    armed: bool,
    unread_since: Option<Millis>,
}

impl Driver<'_> {
    fn poll(&mut self, link: &Link, cx: &mut Context<'_>) -> Poll<()> {
        let _running = Running::ourselves();
        let mut state = link.lock();
        if state.driver.is_none() {
            state.driver = Some(cx.waker().clone());
        }
        if state.turn.take() {
            self.armed = false;
            match self.choose(&mut state) {
                Move::Done => return Poll::Ready(()),
                Move::Send => {
                    state.send_outgoing();
                    state.turn.ask();
                }
                Move::Wait(until) => {
                    self.alarm.as_mut().reset(state.start + Duration::from_millis(until));
                    self.armed = true;
                }
            }
        }
        if self.armed && self.alarm.as_mut().poll(cx).is_ready() {
            // The subject's timers for this same instant run first.
            self.armed = false;
            state.turn.ask();
        }
        Poll::Pending
    }

    fn choose(&mut self, state: &mut Shared) -> Move {
        let now = state.now();
        // A subject that is backing off leaves its stream unread. Waiting for it keeps "sent" and
        // "taken in" the same thing in the trace.
        if !state.is_over() && !state.pipes.are_all_read() {
            let until = *self.unread_since.get_or_insert(now) + Timing::VIRTUAL.patience;
            if now < until {
                return Move::Wait(until);
            }
        } else {
            self.unread_since = None;
        }
        state.run.as_mut().map_or(Move::Done, |run| run.next(now))
    }
}
