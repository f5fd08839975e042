//! How a probe ends early.

/// Why the plan does not go on.
#[derive(Clone, Debug)]
pub(super) enum Halt {
    /// The probe was set up wrongly, or is not let in.
    Error(String),
    /// What was recorded so far can be judged, but it is not all.
    CutOff(String),
}
