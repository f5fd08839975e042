//! The event loop between one run, its server and its controller's process.
//!
//! The run's clock is the real one, so that a lag lasts no longer than it says. Only time in which the
//! controller sleeps counts towards a rest, so that a busy machine stretches that.

use std::pin::pin;
use std::process::ExitStatus;
use std::time::{Duration, Instant};

use tokio::sync::SemaphorePermit;
use watchcheck_model::controller::{ClusterTrace, ControllerMove, ControllerRun, Played};
use watchcheck_model::{Millis, Stop};

use super::activity::Activity;
use crate::foreign::launcher::{ending, unusable};
use crate::foreign::{CALM_LOOKS, NoRecording};
use crate::http::ClusterListener;
use crate::millis;
use crate::process::{Act, OUTPUT_BYTES_MAX, Process};

/// How often a controller is looked at while it works, at least and at most.
const POLL: Duration = Duration::from_millis(1);
const TICK: Duration = Duration::from_millis(100);
/// A controller that works for this long without a pause is answered meanwhile.
const WORK_MAX: Duration = Duration::from_secs(1);
/// One that does not read what it is sent must not hold the run up.
const SENDING_MAX: Duration = Duration::from_secs(1);
/// How long it may sleep before its first request.
const SILENCE_MAX: Duration = Duration::from_secs(30);

type Outcome<T = ()> = Result<T, NoRecording>;

pub(super) struct Driver<'a> {
    run: ControllerRun,
    listener: ClusterListener,
    life: Option<Life>,
    /// Is given back once the first life has done the work of starting.
    starting: Option<SemaphorePermit<'a>>,
    cancelled: &'a dyn Fn() -> bool,
    began: Instant,
    /// The run has been told how the time up to here was spent.
    accounted: Millis,
    /// Whether the controller has slept since it last sent or got anything.
    is_calm: bool,
}

struct Life {
    process: Process,
    activity: Activity,
    has_asked: bool,
}

impl<'a> Driver<'a> {
    pub(super) fn new(
        run: ControllerRun,
        listener: ClusterListener,
        starting: Option<SemaphorePermit<'a>>,
        cancelled: &'a dyn Fn() -> bool,
    ) -> Self {
        let began = Instant::now();
        Self { run, listener, life: None, starting, cancelled, began, accounted: 0, is_calm: true }
    }

    pub(super) async fn play(
        mut self,
        start: &dyn Fn() -> Outcome<Process>,
        played: Played<'_>,
    ) -> Outcome<ClusterTrace> {
        loop {
            self.let_catch_up().await?;
            self.listener.take_hang_ups().into_iter().for_each(|id| self.run.hang_up(id));
            let now = self.account(Duration::ZERO);
            match self.run.next(now) {
                ControllerMove::Start => self.begin_life(start()?).await?,
                ControllerMove::Kill => (self.life, self.starting) = (None, None),
                ControllerMove::Send(id, delivery) => {
                    self.listener.send(id, delivery);
                    self.is_calm = false;
                }
                ControllerMove::Wait(until) => {
                    if !self.run.rest_if_expected(now, played) {
                        self.wait(Duration::from_millis(until - now).min(TICK)).await?;
                    }
                }
                ControllerMove::Done => return Ok(self.run.take_trace()),
            }
        }
    }

    async fn begin_life(&mut self, process: Process) -> Outcome {
        self.life = Some(Life { activity: Activity::of(&process), process, has_asked: false });
        let mut asleep = Duration::ZERO;
        while self.life.as_ref().is_some_and(|life| !life.has_asked) {
            self.listen(TICK).await?;
            // A wrapper starts the program that does the work only now.
            self.life.iter_mut().for_each(|life| life.activity.recount(&life.process));
            asleep += if self.look(TICK)? { TICK } else { Duration::ZERO };
            if asleep > SILENCE_MAX {
                let seconds = SILENCE_MAX.as_secs();
                return Err(self
                    .unusable(&format!("did not call the cluster of $KUBECONFIG in {seconds} s")));
            }
        }
        Ok(())
    }

    /// Waits until the controller has done all that it wants to do at once, so that it meets one thing
    /// at a time, as it does in process.
    async fn let_catch_up(&mut self) -> Outcome {
        let (began, mut calm_looks) = (Instant::now(), 0);
        while !self.is_calm && self.life.as_ref().is_some_and(|it| it.activity.work() < WORK_MAX) {
            let pause = (began.elapsed() / 4).clamp(POLL, TICK);
            let has_asked = self.listen(pause).await?;
            let is_sending = !self.listener.is_flushed() && began.elapsed() < SENDING_MAX;
            calm_looks =
                if self.look(pause)? && !has_asked && !is_sending { calm_looks + 1 } else { 0 };
            self.is_calm = calm_looks == CALM_LOOKS || self.run.is_done();
        }
        Ok(())
    }

    async fn wait(&mut self, time: Duration) -> Outcome {
        let began = Instant::now();
        let has_asked = self.listen(time).await?;
        // If we woke late, the controller may have been held up just as long.
        let waited = began.elapsed().min(time);
        let is_asleep = self.look(waited)?;
        self.is_calm &= is_asleep;
        if is_asleep && waited == TICK {
            self.life.iter_mut().for_each(|life| life.activity.note_idle(&life.process));
            self.starting = None;
        }
        self.account(if is_asleep || has_asked { waited } else { Duration::ZERO });
        Ok(())
    }

    /// Excuses all the time since the last call, but for the part that was `idle`. Gives the time.
    fn account(&mut self, idle: Duration) -> Millis {
        let now = millis(self.began.elapsed());
        let elapsed = now - std::mem::replace(&mut self.accounted, now);
        self.run.excuse(now, elapsed.saturating_sub(millis(idle)));
        now
    }

    /// Tells whether the controller is asleep, or gone.
    fn look(&mut self, pause: Duration) -> Outcome<bool> {
        let Some(Life { activity, .. }) = &mut self.life else { return Ok(true) };
        let is_asleep = activity.look(pause);
        if activity.is_starved() {
            return Err(NoRecording::Starved);
        }
        if activity.spins() {
            self.run.stopped(millis(self.began.elapsed()), Stop::Spun);
            self.life = None;
        }
        Ok(is_asleep)
    }

    /// Returns true at the controller's next request or its exit, and false once the time is up.
    async fn listen(&mut self, time: Duration) -> Outcome<bool> {
        // As in a container, whatever it has left running ends with it.
        let earlier_exit = self.life.as_ref().and_then(|life| life.process.exit());
        let mut timeout = pin!(tokio::time::sleep(time));
        loop {
            if (self.cancelled)() {
                return Err(NoRecording::Cancelled);
            }
            let (run, began) = (&mut self.run, self.began);
            let act = async {
                match &mut self.life {
                    Some(life) => life.process.next().await,
                    None => std::future::pending().await,
                }
            };
            tokio::select! {
                biased;
                () = self.listener.accept(|head, body| run.receive(millis(began.elapsed()), head, body)) => {
                    if let Some(life) = &mut self.life {
                        life.has_asked = true;
                        life.activity.note_request();
                    }
                    self.is_calm = false;
                    return Ok(true);
                }
                () = &mut timeout => return match earlier_exit {
                    Some(status) => self.end_life(status).map(|()| true),
                    None => Ok(false),
                },
                act = act => match act? {
                    Act::Printed(_) | Act::Logged(_) => {}
                    Act::Flooded => {
                        let size = OUTPUT_BYTES_MAX >> 20;
                        self.run.give_up(format!("the command printed {size} MiB in one run: have it log less"));
                        self.life = None;
                        return Ok(true);
                    }
                    Act::Exited(status) => return self.end_life(status).map(|()| true),
                },
            }
        }
    }

    fn end_life(&mut self, status: ExitStatus) -> Outcome {
        if self.run.is_untouched() && !self.run.is_done() {
            return Err(self.unusable(&format!("ended before the workload began ({status})")));
        }
        let stderr =
            self.life.take().map(|life| life.process.stderr().to_owned()).unwrap_or_default();
        self.run.exited(millis(self.began.elapsed()), ending(status, &stderr), &stderr);
        Ok(())
    }

    fn unusable(&self, what: &str) -> NoRecording {
        let stderr = self.life.as_ref().map_or("", |life| life.process.stderr());
        unusable(what, &self.listener.turned_away(), stderr)
    }
}
