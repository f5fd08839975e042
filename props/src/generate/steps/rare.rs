//! The motifs and writes that only a longer search gets to.

use watchcheck_model::{Aim, Annotation, BodyFormat, Details, Key, Profile, Step};

use super::{LONG_RUN, Motif, Writer};

/// Every rare motif, with the mildest profile that has a use for it.
pub(super) const MOTIFS: [(Profile, Motif); 9] = [
    (Profile::Apiserver, |w| w.restore()),
    (Profile::Apiserver, |w| w.stuck_replica()),
    (Profile::Apiserver, |w| w.streams_end_early()),
    (Profile::Apiserver, |w| w.slow_answer()),
    (Profile::Apiserver, |w| w.outage()),
    (Profile::Apiserver, |w| w.throttling()),
    (Profile::Apiserver, |w| w.relapse()),
    (Profile::Apiserver, |w| w.live_details()),
    (Profile::Broken, |w| w.empty_marker()),
];

/// Enough for one of each awkward character.
const FEW_BYTES: u32 = 100;

impl Writer<'_, '_> {
    fn restore(&mut self) {
        self.sync();
        self.writes();
        self.sometimes(2, Step::Sync {});
        // Most clients notice a restore only if they load the state again for another reason.
        let loads_first = !self.dice.one_in(3);
        if loads_first {
            self.provoke_load();
            self.sometimes(2, Step::Answer {});
        }
        let writes = 1 + self.dice.below(3);
        self.push(Step::Restore { writes });
        self.writes();
        if !loads_first {
            self.sometimes(2, Step::Error { status: 410, times: 1 });
        }
    }

    fn stuck_replica(&mut self) {
        self.sync();
        self.writes();
        self.push(Step::Sync {});
        self.provoke_load();
        let (writes, times) = (1 + self.dice.below(3), self.dice.pick(&[1, 2, 3, LONG_RUN]));
        self.push(Step::Behind { writes, times });
    }

    fn streams_end_early(&mut self) {
        match self.dice.one_in(3) {
            true => self.writes(),
            false => self.provoke_load(),
        }
        let (events, times) = (self.dice.pick(&[1, 1, 2]), self.dice.pick(&[1, 3, LONG_RUN]));
        let status = self.dice.maybe(2, &[410, 500, 500]);
        self.push(Step::EndAfter { events, status, times });
    }

    fn slow_answer(&mut self) {
        let (seconds, after_headers) = (self.dice.pick(&[3, 12, 25]), self.dice.one_in(2));
        let on = self.provoke_request();
        self.push(Step::Slow { on, seconds, after_headers });
    }

    fn outage(&mut self) {
        self.maybe_sync();
        let seconds = self.dice.pick(&[2, 10, 45]);
        self.push(Step::Outage { seconds });
        self.writes();
        // A watch cache that has just started knows no earlier version.
        self.sometimes(2, Step::Compact {});
    }

    fn throttling(&mut self) {
        let (on, times) = (self.provoke_request(), self.times());
        let seconds = self.dice.pick(&[3, 5, 16, 32]);
        let (status, body) = self.dice.pick(&[
            (429, BodyFormat::Json),
            (429, BodyFormat::Plain),
            (503, BodyFormat::Json),
        ]);
        self.push(Step::Throttle { on, status, body, seconds, times });
    }

    /// Trouble comes back once a backoff has had minutes to forget the last.
    fn relapse(&mut self) {
        for (times, seconds) in [(LONG_RUN / 2, 300), (1, 1)] {
            self.sync();
            self.end_watch();
            self.push(Step::Fail { on: Aim::Watch, status: 500, body: BodyFormat::Json, times });
            self.push(Step::Sync {});
            self.push(Step::Wait { seconds });
        }
    }

    fn live_details(&mut self) {
        self.maybe_sync();
        for _ in 0..=self.dice.below(2) {
            let object = self.dice.pick(self.keys);
            let step = self.detail(object);
            self.push(step);
        }
        self.sometimes(2, Step::Deliver {});
    }

    fn empty_marker(&mut self) {
        self.provoke_load();
        self.sometimes(2, Step::Deliver {});
        self.push(Step::Bookmark { annotation: Some(Annotation::Empty) });
    }

    /// A write to an object that leaves its labels alone.
    pub(super) fn detail(&mut self, object: Key) -> Step {
        match self.dice.below(5) {
            0 => Step::Annotate { object },
            1 => Step::UpdateStatus { object },
            2 => Step::Terminate { object },
            3 => Step::Move { object },
            _ => Step::Fill { object, bytes: self.filling() },
        }
    }

    /// A large object costs as much as many cases, and far more if it arrives a few bytes at a time.
    fn filling(&mut self) -> u32 {
        match self.dice.below(200) {
            _ if self.is_chunked => FEW_BYTES,
            0 => Details::FILLING_MAX,
            1..80 => Details::FILLING_LARGE,
            _ => FEW_BYTES,
        }
    }
}
