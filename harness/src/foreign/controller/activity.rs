//! Tells a process that waits from one that works, spins, or gets no CPU.

use std::time::{Duration, Instant};

use crate::process::{Family, Process};

/// So much CPU without one pause is a spin. A command may well compile something as it starts.
const SPIN: Duration = Duration::from_secs(10);
const SPIN_AT_START: Duration = Duration::from_secs(60);
/// How long a burst of work may wait for a core. With the default lag, this stays below the 5 s after
/// which careful controllers stop waiting for their own writes.
const STALL: Duration = Duration::from_millis(1500);
const STALL_AT_START: Duration = Duration::from_secs(60);
/// Any machine may be this late.
const JITTER: Duration = Duration::from_millis(20);
/// Counting a family reads every process of the machine, so it is done each time that a lull has doubled.
const IDLE_LOOKS_BEFORE_COUNT: u32 = 8;

/// One life of a controller, as the system sees it.
pub(super) struct Activity {
    family: Family,
    looked_at: Instant,
    /// Its CPU time at the last look, and at the last one that found it asleep.
    cpu: Duration,
    cpu_when_asleep: Duration,
    /// Since it was last idle for a while, the time that it or we have waited for a core.
    stalled: Duration,
    has_started: bool,
    /// Since its last request.
    idle_looks: u32,
}

impl Activity {
    pub(super) fn of(process: &Process) -> Self {
        let (cpu, cpu_when_asleep, stalled) = Default::default();
        let (family, looked_at) = (process.family(), Instant::now());
        Self { family, looked_at, cpu, cpu_when_asleep, stalled, has_started: false, idle_looks: 0 }
    }

    /// Finds the processes that it has started since.
    pub(super) fn recount(&mut self, process: &Process) {
        self.family = process.family();
    }

    /// Tells whether it is asleep. `pause` is how long we meant to wait since the last look.
    pub(super) fn look(&mut self, pause: Duration) -> bool {
        let (is_asleep, cpu) = (!self.family.is_busy(), self.family.cpu());
        let elapsed = std::mem::replace(&mut self.looked_at, Instant::now()).elapsed();
        let worked = cpu.saturating_sub(std::mem::replace(&mut self.cpu, cpu));
        if is_asleep {
            self.cpu_when_asleep = cpu;
            self.stalled += elapsed.saturating_sub(pause + worked + JITTER);
        } else {
            // CPU time comes in coarse ticks, so a look may be credited with an earlier one's work.
            self.stalled = (self.stalled + elapsed).saturating_sub(worked);
        }
        is_asleep
    }

    pub(super) fn note_request(&mut self) {
        self.idle_looks = 0;
    }

    /// It has been asleep for a while, so its burst of work is over.
    pub(super) fn note_idle(&mut self, process: &Process) {
        // It may be waiting for a daemon that it has started.
        self.idle_looks += 1;
        if self.idle_looks >= IDLE_LOOKS_BEFORE_COUNT && self.idle_looks.is_power_of_two() {
            self.recount(process);
        }
        (self.stalled, self.has_started) = (Duration::ZERO, true);
    }

    /// The CPU time that it has used without a pause.
    pub(super) fn work(&self) -> Duration {
        self.cpu.saturating_sub(self.cpu_when_asleep)
    }

    pub(super) fn spins(&self) -> bool {
        self.work() >= if self.has_started { SPIN } else { SPIN_AT_START }
    }

    /// One that has worked for long may be spinning, which no load of the machine excuses.
    pub(super) fn is_starved(&self) -> bool {
        self.stalled >= 4 * self.work() + if self.has_started { STALL } else { STALL_AT_START }
    }
}
