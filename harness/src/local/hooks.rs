//! The closures that a subject hands over, through which it can be looked at.

use watchcheck_model::{Observation, Seen, View};

/// During a sync, a large cache is read at most this many times. Reading it after each object
/// would make the run quadratic.
const READS_PER_SYNC: usize = 8;
/// A cache up to this size is read after every event.
const SMALL_CACHE: usize = 64;

type ReadCache = Box<dyn FnMut(&mut Vec<Seen>) + Send>;
type Invariant = Box<dyn FnMut() -> Result<(), String> + Send>;

/// A subject's hooks. Each is dropped once it has nothing more to say.
#[derive(Default)]
pub(super) struct Hooks {
    pub(super) cache: Option<ReadCache>,
    pub(super) ready: Option<Box<dyn FnMut() -> bool + Send>>,
    pub(super) invariants: Vec<(String, Invariant)>,
    /// What the cache held at the last look.
    pub(super) objects: Vec<Seen>,
    reads_skipped: usize,
}

impl Hooks {
    /// How much they show.
    pub(super) fn view(&self) -> View {
        match (&self.cache, &self.ready) {
            (Some(_), Some(_)) => View::Outside,
            (Some(_), None) => View::Cache,
            (None, _) => View::Requests,
        }
    }

    /// Counts an object of a sync, and returns whether the cache is to be read after it.
    pub(super) fn count_sync_object(&mut self) -> bool {
        let size = self.objects.len();
        let is_due = size <= SMALL_CACHE || self.reads_skipped * READS_PER_SYNC >= size;
        self.reads_skipped += usize::from(!is_due);
        is_due
    }

    /// Reads the cache into `objects`, and returns what else is new.
    pub(super) fn look(&mut self) -> Vec<Observation> {
        self.objects.clear();
        self.reads_skipped = 0;
        if let Some(read) = &mut self.cache {
            read(&mut self.objects);
        }
        let ready = self.ready.take_if(|is_ready| is_ready());
        let mut observations: Vec<_> = ready.map(|_| Observation::Ready).into_iter().collect();
        self.invariants.retain_mut(|(name, check)| {
            let Err(message) = check() else { return true };
            observations.push(Observation::InvariantBroken { name: name.as_str().into(), message });
            false
        });
        observations
    }
}
