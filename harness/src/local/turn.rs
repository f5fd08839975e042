//! How the driver and the subject take turns.
//!
//! Both run on one thread, in a tokio runtime whose time is paused. The server must move only when the
//! subject has nothing left to do, or a trace would depend on the order of tasks. So:
//!
//! 1. The subject runs. Whatever may change the server's mind [asks](Turn::ask) for a turn: an act that
//!    is recorded, a connection that begins to wait, or the driver's own alarm.
//! 2. When every task is waiting, tokio calls a hook before it parks. If a turn was asked for, the hook
//!    [gives](Turn::give) it and wakes the driver. The runtime then does not park, and no time passes.
//! 3. The driver [takes](Turn::take) the turn, and makes one move. After sending it asks for another.
//!    To wait, it sets its alarm.
//! 4. If no turn was asked for, the runtime parks, and time jumps to the next timer: the subject's, or
//!    the alarm.
//!
//! A run that has ended gives the turn at once, because a subject that floods may never be idle.

/// Who may act.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Turn {
    /// The subject. If it goes idle, time passes.
    Subject,
    /// The subject until it goes idle, and then the driver.
    DriverNext,
    /// The driver, which has been woken.
    Driver,
}

impl Turn {
    pub(super) fn ask(&mut self) {
        if *self == Self::Subject {
            *self = Self::DriverNext;
        }
    }

    pub(super) fn give(&mut self) {
        *self = Self::Driver;
    }

    /// Whether the driver may move now. The subject comes next.
    pub(super) fn take(&mut self) -> bool {
        let is_given = *self == Self::Driver;
        if is_given {
            *self = Self::Subject;
        }
        is_given
    }
}
