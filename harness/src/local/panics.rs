//! Turns a subject's panic into a record.
//!
//! tokio swallows the panic of a task that nobody joins, and a search may meet one panic thousands
//! of times. Only a panic hook can see the first and silence the second. It acts only on a thread
//! that is running a subject, and passes every other panic to the hook that was there before.

use std::cell::{Cell, RefCell};
use std::panic::{self, AssertUnwindSafe, PanicHookInfo};
use std::sync::Once;

use watchcheck_model::Stop;

thread_local! {
    static IN_SUBJECT: Cell<bool> = const { Cell::new(false) };
    static CAUGHT: RefCell<Option<Stop>> = const { RefCell::new(None) };
}

/// Says whose code this thread runs, until it is dropped.
pub(super) struct Running {
    was_in_subject: bool,
}

impl Running {
    pub(super) fn subject() -> Self {
        static INSTALL: Once = Once::new();
        INSTALL.call_once(|| {
            let earlier = panic::take_hook();
            panic::set_hook(Box::new(move |info| match IN_SUBJECT.get() {
                true => catch(info),
                false => earlier(info),
            }));
        });
        CAUGHT.take();
        Self { was_in_subject: IN_SUBJECT.replace(true) }
    }

    pub(super) fn ourselves() -> Self {
        Self { was_in_subject: IN_SUBJECT.replace(false) }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        IN_SUBJECT.set(self.was_in_subject);
    }
}

/// Runs a user's hook. If that panics, the error is its message, and nothing is printed.
pub fn catching<T>(hook: impl FnOnce() -> T) -> Result<T, String> {
    let (earlier, _running) = (take(), Running::subject());
    let outcome = panic::catch_unwind(AssertUnwindSafe(hook));
    let caught = CAUGHT.replace(earlier);
    outcome.map_err(|_| match caught {
        Some(Stop::Panicked { message, .. }) => message,
        _ => String::new(),
    })
}

/// The subject's first panic since the last call.
pub(super) fn take() -> Option<Stop> {
    CAUGHT.take()
}

fn catch(info: &PanicHookInfo<'_>) {
    // The folders differ from machine to machine, and a cause must not.
    let place = info.location().map_or("unknown".into(), |location| {
        let file = location.file().rsplit(['/', '\\']).next().unwrap_or_default();
        format!("{file}:{}", location.line())
    });
    let message = info.payload_as_str().unwrap_or("a panic with no message").to_owned();
    CAUGHT.with_borrow_mut(|caught| {
        caught.get_or_insert(Stop::Panicked { place, message });
    });
}
