//! Draws steps, a few at a time.
//!
//! Each case enables its own few motifs (swarm testing). With every fault always on, errors would
//! drown the deep states: a run would rarely get as far as a third page or a second sync.

mod rare;

use watchcheck_model::{Aim, Annotation, BodyFormat, Key, Labels, Profile, Scenario, Step};

use super::Faults;
use super::dice::Dice;
use super::pools::Pools;

/// Enough retries for every part of `backs-off` to judge.
pub(crate) const LONG_RUN: u32 = 14;
const MOTIFS_MAX: u32 = 7;

type Motif = fn(&mut Writer);

/// Every common motif, with the mildest profile that has a use for it.
const MOTIFS: [(Profile, Motif); 16] = [
    (Profile::Apiserver, |w| w.live_change()),
    (Profile::Apiserver, |w| w.gap()),
    (Profile::Apiserver, |w| w.mid_load()),
    (Profile::Apiserver, |w| w.resync()),
    (Profile::Apiserver, |w| w.wipe()),
    (Profile::Apiserver, |w| w.bookmark()),
    (Profile::Apiserver, |w| w.pass_time()),
    (Profile::Apiserver, |w| w.failed_request()),
    (Profile::Apiserver, |w| w.failed_stream()),
    (Profile::Apiserver, |w| w.cut()),
    (Profile::Apiserver, |w| w.stall()),
    (Profile::Apiserver, |w| w.lone_step()),
    (Profile::Contract, |w| w.short_pages()),
    (Profile::Contract, |w| w.corruption()),
    (Profile::Broken, |w| w.wrong_marker()),
    (Profile::Broken, |w| w.missing_version()),
];

pub(super) fn draw(
    dice: &mut Dice,
    faults: Faults,
    profile: Profile,
    pools: &Pools,
    setup: &Scenario,
    keys: &[Key],
) -> Vec<Step> {
    let enabled: [Motif; 4] = std::array::from_fn(|place| {
        let is_rare = faults == Faults::All && (place == 0 || dice.one_in(3));
        let motifs = if is_rare { &rare::MOTIFS[..] } else { &MOTIFS };
        let allowed = motifs.iter().take_while(|(mildest, _)| *mildest <= profile).count();
        dice.pick(&motifs[..allowed]).1
    });
    let enabled = &enabled[..1 + dice.below(4) as usize];
    let exists = |key: &Key| setup.objects.iter().any(|initial| initial.object == *key);
    let existing = keys.iter().rev().fold(0, |bits, key| bits << 1 | u32::from(exists(key)));
    let long_runs = dice.one_in(8);
    let writes_details = faults == Faults::All && dice.one_in(3);
    let (is_chunked, steps) = (setup.server.chunk_bytes.is_some(), Vec::with_capacity(24));
    let mut writer = Writer {
        dice,
        profile,
        pools,
        keys,
        existing,
        long_runs,
        writes_details,
        is_chunked,
        watching: false,
        steps,
    };
    for _ in 0..writer.dice.below(MOTIFS_MAX) {
        writer.dice.pick(enabled)(&mut writer);
    }
    writer.steps
}

struct Writer<'a, 'b> {
    dice: &'a mut Dice<'b>,
    profile: Profile,
    pools: &'a Pools,
    keys: &'a [Key],
    /// One bit for each key that has an object.
    existing: u32,
    long_runs: bool,
    writes_details: bool,
    is_chunked: bool,
    /// A guess at whether the subject rests on an open watch, where no request would come.
    watching: bool,
    steps: Vec<Step>,
}

impl Writer<'_, '_> {
    fn live_change(&mut self) {
        self.sync();
        self.writes();
        self.push(Step::Deliver {});
    }

    fn gap(&mut self) {
        self.sync();
        self.end_watch();
        self.writes();
        self.sometimes(2, Step::Compact {});
    }

    fn mid_load(&mut self) {
        self.provoke_load();
        for _ in 0..=self.dice.below(2) {
            self.push(Step::Answer {});
        }
        self.sometimes(3, Step::Deliver {});
        self.writes();
        self.sometimes(3, Step::Compact {});
    }

    fn resync(&mut self) {
        self.sync();
        self.writes();
        self.sometimes(2, Step::Sync {});
        self.provoke_load();
        let writes = 1 + self.dice.below(3);
        self.sometimes(2, Step::Lag { writes });
    }

    fn wipe(&mut self) {
        self.sync();
        for (index, key) in self.keys.iter().enumerate() {
            if self.existing & 1 << index != 0 {
                self.push(Step::Delete { object: key.clone() });
            }
        }
        self.existing = 0;
        self.provoke_load();
    }

    fn bookmark(&mut self) {
        self.sync();
        let versions = self.dice.pick(&[1, 3, 100]);
        self.push(Step::Churn { versions });
        self.sometimes(3, Step::Compact {});
        self.push(Step::Bookmark { annotation: None });
        self.end_watch();
    }

    fn pass_time(&mut self) {
        let seconds = self.dice.pick(&[1, 20, 130, 300, 620]);
        self.push(Step::Wait { seconds });
    }

    fn failed_request(&mut self) {
        let (on, times) = (self.provoke_request(), self.times());
        if self.dice.one_in(5) {
            return self.push(Step::Refuse { on, times });
        }
        self.push_allowed(|dice| Step::Fail {
            on,
            status: dice.pick(&[401, 403, 404, 410, 429, 500, 503, 504]),
            body: dice.pick(&[BodyFormat::Json, BodyFormat::MultiLine, BodyFormat::Plain]),
            times,
        });
    }

    fn failed_stream(&mut self) {
        self.maybe_sync();
        let times = self.times();
        self.push_allowed(|dice| Step::Error {
            status: dice.pick(&[403, 410, 410, 429, 500, 504]),
            times,
        });
    }

    fn cut(&mut self) {
        self.maybe_sync();
        self.writes();
        let (on, reset, times) = (self.target(), self.dice.one_in(2), self.times());
        // Far enough to reach the last byte of an event.
        let length = if self.writes_details { 600 } else { 300 };
        self.push_allowed(|dice| {
            let bytes = if dice.one_in(3) { 0 } else { dice.below(length) };
            if dice.one_in(2) {
                Step::Close { bytes, times }
            } else {
                Step::Break { on, bytes, reset, times }
            }
        });
    }

    fn stall(&mut self) {
        let after_headers = self.dice.one_in(2);
        let on = if after_headers && self.watching { Aim::Watch } else { self.provoke_request() };
        self.push(Step::Stall { on, after_headers });
    }

    /// Single steps in any order reach the interleavings that no motif foresaw.
    fn lone_step(&mut self) {
        for _ in 0..3 {
            match self.dice.below(10) {
                0 => self.push(Step::Answer {}),
                1 => self.push(Step::Deliver {}),
                2 => self.push(Step::Compact {}),
                3 => self.push(Step::Bookmark { annotation: None }),
                4 => self.push(Step::Lag { writes: 1 }),
                5 => self.push(Step::Churn { versions: 1 }),
                6 => self.end_watch(),
                _ => self.write(),
            }
        }
    }

    fn short_pages(&mut self) {
        self.provoke_load();
        for _ in 0..=self.dice.below(3) {
            let size = self.dice.below(3);
            self.push(Step::Page { size });
        }
    }

    fn corruption(&mut self) {
        self.maybe_sync();
        let index = self.dice.below(self.keys.len() as u32);
        let object = self.keys[index as usize].clone();
        self.push(match self.pools.can_corrupt {
            true => Step::Corrupt { object },
            false => Step::Update { object },
        });
        self.maybe_sync();
        if self.dice.one_in(2) {
            self.write_to(index);
        }
        self.writes();
    }

    fn wrong_marker(&mut self) {
        self.maybe_sync();
        self.sometimes(3, Step::Deliver {});
        let annotation = Some(self.dice.pick(&[Annotation::False, Annotation::Unasked]));
        self.push(Step::Bookmark { annotation });
    }

    fn missing_version(&mut self) {
        self.maybe_sync();
        self.writes();
        let on = self.target();
        self.push(Step::OmitVersion { on });
    }

    fn writes(&mut self) {
        for _ in 0..self.dice.pick(&[0, 1, 1, 1, 2, 3]) {
            self.write();
        }
    }

    fn write(&mut self) {
        let index = self.dice.below(self.keys.len() as u32);
        self.write_to(index);
    }

    fn write_to(&mut self, index: u32) {
        let object = self.keys[index as usize].clone();
        let step = match self.dice.below(7) {
            _ if self.existing & 1 << index == 0 => Step::Create { object, labels: self.labels() },
            _ if self.writes_details && self.dice.one_in(2) => self.detail(object),
            0 | 1 => Step::Update { object },
            2 | 3 => Step::Relabel { object, labels: self.labels() },
            4 | 5 => Step::Delete { object },
            _ => Step::Recreate { object },
        };
        self.existing ^=
            u32::from(matches!(step, Step::Create { .. } | Step::Delete { .. })) << index;
        self.push(step);
    }

    fn labels(&mut self) -> Labels {
        let start = self.dice.pick(&[0, 2]);
        self.dice.pick(&self.pools.labels[start..])
    }

    fn sync(&mut self) {
        if !self.watching {
            self.push(Step::Sync {});
        }
    }

    fn maybe_sync(&mut self) {
        self.sometimes(2, Step::Sync {});
    }

    fn end_watch(&mut self) {
        let (close, reset) = (!self.dice.one_in(3), self.dice.one_in(2));
        self.push(match close {
            true => Step::Close { bytes: 0, times: 1 },
            false => Step::Break { on: Aim::Watch, bytes: 0, reset, times: 1 },
        });
    }

    /// Makes the subject ask for the whole state next.
    fn provoke_load(&mut self) {
        if self.watching && self.dice.one_in(2) {
            self.push(Step::Error { status: 410, times: 1 });
        } else if self.watching {
            self.end_watch();
            self.push(Step::Compact {});
            self.push(Step::Answer {});
        }
    }

    /// Makes a request come, and returns a target that fits it.
    fn provoke_request(&mut self) -> Aim {
        let on = self.target();
        match on {
            Aim::List => self.provoke_load(),
            _ if self.watching => self.end_watch(),
            _ => self.sometimes(3, Step::Answer {}),
        }
        on
    }

    fn target(&mut self) -> Aim {
        self.dice.pick(&[Aim::Any, Aim::Any, Aim::List, Aim::Watch])
    }

    fn times(&mut self) -> u32 {
        if self.long_runs && self.dice.one_in(2) {
            LONG_RUN
        } else {
            self.dice.pick(&[1, 1, 1, 2, 3])
        }
    }

    fn sometimes(&mut self, odds: u32, step: Step) {
        if self.dice.one_in(odds) {
            self.push(step);
        }
    }

    /// Draws until the step fits the profile, so that `Step::profile` is the one authority.
    fn push_allowed(&mut self, draw: impl Fn(&mut Dice) -> Step) {
        let mut steps = std::iter::repeat_with(|| draw(self.dice));
        if let Some(step) = steps.find(|step| step.profile() <= self.profile) {
            self.push(step);
        }
    }

    fn push(&mut self, step: Step) {
        self.watching = match step {
            Step::Sync {} | Step::Wait { .. } | Step::Deliver {} | Step::Bookmark { .. } => true,
            Step::Restore { .. } => false,
            _ => self.watching && step.changes_world(),
        };
        self.steps.push(step);
    }
}
