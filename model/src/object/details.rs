//! What a scenario has done to an object, beside its labels.

/// How one state of an object differs from the resource's sample.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Details {
    /// How many bytes of text it holds.
    pub filling: u32,
    /// How often its annotation has been set.
    pub annotations: u16,
    /// How often its status has been updated.
    pub statuses: u16,
    /// How many restores came before its creation. Versions are used again after one, and UIDs are not.
    pub restores: u16,
    /// Whether it has the scenario's finalizer.
    pub finalizer: bool,
    /// Whether it has a `deletionTimestamp`.
    pub terminating: bool,
    /// Whether its kind's own fields have left every selector on them.
    pub moved: bool,
}

impl Details {
    /// A filling just past the line limit of several libraries.
    pub const FILLING_LARGE: u32 = 66_000;
    /// The most that etcd stores under one key.
    pub const FILLING_MAX: u32 = 1536 * 1024;

    /// Whether a write from `old` to these is one that leaves `metadata.generation` alone.
    pub(crate) fn keep_generation_of(self, old: Self) -> bool {
        (self.annotations, self.statuses, self.finalizer)
            != (old.annotations, old.statuses, old.finalizer)
    }
}
