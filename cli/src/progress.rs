//! Progress on stderr, and Ctrl-C.

use std::io::{self, IsTerminal, Write};
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use indicatif::{HumanCount, HumanDuration, ProgressBar, ProgressStyle};
use watchcheck::Progress;

const BAR_STEPS: u64 = 1000;
/// A log gets a line after 5 s, then at doubling intervals, and at least this often.
const LINE_SECONDS_MAX: u64 = 60;

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// From now on the first Ctrl-C or SIGTERM only sets a flag. A later one ends the process.
pub(crate) fn catch_interrupt() -> Result<&'static AtomicBool> {
    let mut first = None;
    ctrlc::set_handler(move || {
        INTERRUPTED.store(true, Relaxed);
        // `timeout` and some shells send one signal twice, to the process and to its group.
        if first.get_or_insert_with(Instant::now).elapsed() > Duration::from_secs(1) {
            std::process::exit(130);
        }
    })
    .context("cannot catch Ctrl-C")?;
    Ok(&INTERRUPTED)
}

/// A bar on a terminal, and an occasional plain line anywhere else.
pub(crate) struct Meter {
    unit: &'static str,
    bar: Option<ProgressBar>,
    next_line: AtomicU64,
}

impl Meter {
    pub(crate) fn new(unit: &'static str) -> Self {
        let bar = ProgressBar::new(BAR_STEPS);
        let bar = (io::stderr().is_terminal() && !bar.is_hidden()).then(|| {
            let style = ProgressStyle::with_template("{bar:24} {percent:>3}% {wide_msg}");
            bar.with_style(style.expect("the template is well formed"))
        });
        Self { unit, bar, next_line: AtomicU64::new(5) }
    }

    /// Shows the progress, and says whether the user wants to stop.
    pub(crate) fn show(&self, progress: Progress) -> ControlFlow<()> {
        let seconds = progress.elapsed.as_secs();
        if let Some(bar) = &self.bar {
            bar.set_position((progress.share * BAR_STEPS as f64) as u64);
            bar.set_message(self.describe(progress));
        } else if seconds >= self.next_line.load(Relaxed) {
            self.next_line.store(seconds + seconds.min(LINE_SECONDS_MAX), Relaxed);
            let percent = (progress.share * 100.0) as u32;
            let _ = writeln!(io::stderr(), "{percent:>3}% {}", self.describe(progress));
        }
        if INTERRUPTED.load(Relaxed) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    pub(crate) fn clear(&self) {
        self.bar.iter().for_each(ProgressBar::finish_and_clear);
    }

    fn describe(&self, Progress { done, share, elapsed, .. }: Progress) -> String {
        let rate = (done as f64 / elapsed.as_secs_f64()) as u64;
        // A whole number says little of a lower one.
        let rate = (rate >= 10).then(|| format!(", {} a second", HumanCount(rate)));
        let left = Duration::try_from_secs_f64(elapsed.as_secs_f64() * (1.0 - share) / share);
        let left = match left {
            Ok(Duration::ZERO) => ", finishing".into(),
            Ok(left) => format!(", about {} left", HumanDuration(left)),
            Err(_) => String::new(),
        };
        format!("{} {}{}{left}", HumanCount(done), self.unit, rate.unwrap_or_default())
    }
}
