//! Plays a workload and its disturbances against a controller.
//!
//! Like [`Run`](crate::Run), it is a state machine with time as an argument. It is asked for a move only
//! when the controller has nothing left to do.

mod calls;
mod disturbances;
mod ledger;
mod life;
mod limits;
mod real_time;
mod rival;
mod steps;
mod watches;

use std::collections::VecDeque;
use std::sync::Arc;

use super::trace::{Happening, Writer};
use super::{Abort, ClusterTrace, ControllerScenario, Setup};
use crate::cluster::{Actor, Cluster, ClusterEditor, Delivery};
use crate::{Millis, RequestId};
use calls::Calls;
use disturbances::Disturbances;
use life::Life;
use limits::Limits;
pub use real_time::Played;
use rival::Rival;
use steps::Steps;
use watches::Watches;

/// How long after a write the garbage collector acts, and how long the stand-ins.
const COLLECTOR_DELAY: Millis = 200;
const STAND_IN_DELAY: Millis = 500;

/// What a driver is to do next.
#[derive(Debug)]
pub enum ControllerMove {
    /// Start the controller.
    Start,
    /// End it at once. Nothing that it sends from now on counts.
    Kill,
    /// Pass this on, and ask again when the controller is idle.
    Send(RequestId, Delivery),
    /// Ask again at this time, or when the controller has done something.
    Wait(Millis),
    /// The run is over.
    Done,
}

/// One run, from the controller's first start to the last rest.
pub struct ControllerRun {
    setup: Arc<Setup>,
    cluster: Cluster,
    trace: ClusterTrace,
    now: Millis,
    moves: VecDeque<ControllerMove>,
    is_done: bool,
    /// When each of the cluster's writes was made, as far as they have been recorded.
    write_times: Vec<Millis>,
    collector_due: Option<Millis>,
    stand_ins_due: Option<Millis>,
    life: Life,
    calls: Calls,
    watches: Watches,
    steps: Steps,
    disturbances: Disturbances,
    rival: Rival,
    limits: Limits,
}

impl ControllerRun {
    /// `cluster` is what [`Setup::cluster`] gave.
    pub fn new(setup: Arc<Setup>, cluster: Cluster, scenario: &ControllerScenario) -> Self {
        let (has_goals, has_invariants) = (!setup.goals.is_empty(), !setup.invariants.is_empty());
        Self {
            trace: ClusterTrace {
                scenario: scenario.clone(),
                has_goals,
                has_invariants,
                ..ClusterTrace::default()
            },
            now: 0,
            moves: VecDeque::new(),
            is_done: false,
            write_times: vec![0; cluster.writes().len()],
            collector_due: Some(COLLECTOR_DELAY),
            stand_ins_due: Some(STAND_IN_DELAY),
            life: Life::Down { until: 0 },
            calls: Calls::default(),
            watches: Watches::default(),
            steps: Steps::new(scenario, cluster.version()),
            disturbances: Disturbances::new(scenario),
            rival: Rival::default(),
            limits: Limits::default(),
            setup,
            cluster,
        }
    }

    /// The next move. Events go before answers, so that an undisturbed controller's caches never lag.
    pub fn next(&mut self, now: Millis) -> ControllerMove {
        self.set_time(now);
        loop {
            if self.is_done {
                return ControllerMove::Done;
            }
            if let Some(next) = self.moves.pop_front() {
                return next;
            }
            let has_acted = self.move_rival()
                || self.end_a_disturbance()
                || self.start_if_due()
                || self.send_an_event()
                || self.do_what_is_overdue()
                || self.answer_a_call()
                || self.let_actors_act()
                || self.move_workload_on();
            if !has_acted {
                return ControllerMove::Wait(self.next_due());
            }
        }
    }

    /// Whether nothing more will be recorded.
    pub fn is_done(&self) -> bool {
        self.is_done
    }

    /// Takes the record.
    pub fn take_trace(&mut self) -> ClusterTrace {
        self.is_done = true;
        ClusterTrace { caveats: self.cluster.caveats().clone(), ..std::mem::take(&mut self.trace) }
    }

    fn set_time(&mut self, now: Millis) {
        self.now = now;
        self.cluster.set_time(now);
    }

    fn next_due(&self) -> Millis {
        let others = [
            self.life.due(),
            self.calls.due(),
            self.watches.due(),
            self.disturbances.due(),
            self.rival.due(),
        ];
        let all = others.into_iter().chain([self.actors_due(), self.workload_due()]);
        all.flatten().min().unwrap_or(self.now).max(self.now + 1)
    }

    fn actors_due(&self) -> Option<Millis> {
        let collector = self.collector_due.filter(|_| !self.disturbances.hold_collector());
        collector.into_iter().chain(self.stand_ins_due).min()
    }

    fn let_actors_act(&mut self) -> bool {
        let now = self.now;
        let is_held = self.disturbances.hold_collector();
        let collects = self.collector_due.take_if(|due| *due <= now && !is_held).is_some();
        let reports = self.stand_ins_due.take_if(|due| *due <= now).is_some();
        let setup = self.setup.clone();
        for actor in setup.actors.iter() {
            if if actor == Actor::GarbageCollector { collects } else { reports } {
                actor.act(&mut self.cluster);
                self.note_writes(Writer::Actor(actor));
            }
        }
        for hook in setup.environment.iter().filter(|_| reports) {
            let outcome = hook(&mut ClusterEditor::of(&mut self.cluster));
            self.note_writes(Writer::Environment);
            if let Err(why) = outcome {
                self.abort(Abort::BadTest(format!("the environment fails: {why}")));
            }
        }
        collects || reports
    }

    fn record(&mut self, happening: Happening) {
        if !self.is_done {
            self.trace.entries.push((self.now, happening));
        }
    }

    fn abort(&mut self, abort: Abort) {
        self.record(Happening::Aborted(abort));
        self.is_done = true;
    }

    fn send(&mut self, id: RequestId, delivery: Delivery) {
        self.moves.push_back(ControllerMove::Send(id, delivery));
    }
}
