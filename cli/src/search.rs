//! The options that `check` and `explore` share.

use std::num::NonZeroUsize;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use watchcheck::{Report, Search, Shard, Subject};
use watchcheck_model::Profile;

use crate::Build;
use crate::output::Output;
use crate::progress::{Meter, catch_interrupt};

#[derive(clap::Args)]
pub(crate) struct SearchArgs {
    /// A built-in subject, such as list-watch, reflect-shared or controller; may be repeated
    #[arg(long, value_name = "NAME")]
    subject: Vec<String>,
    /// apiserver, contract or broken; may be repeated [default: all]
    #[arg(long, value_name = "NAME")]
    profile: Vec<Profile>,
    /// Threads to use; the result does not depend on it [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    jobs: Option<u16>,
    /// Do only part I of N, counted from 1; `merge` joins the parts
    #[arg(long, value_name = "I/N")]
    pub(crate) shard: Option<Shard>,
    /// Stop after this long, such as 30s, 10m or 2h
    #[arg(long, value_name = "DURATION", value_parser = positive_duration)]
    pub(crate) time: Option<Duration>,
    #[command(flatten)]
    output: Output,
}

impl SearchArgs {
    /// The search that the options describe. `subjects` are those to use if none is named.
    pub(crate) fn search(&self, build: &Build, subjects: Vec<Subject>) -> Result<Search> {
        let named = build.subjects_named(&self.subject)?;
        let mut search = Search::new(if named.is_empty() { subjects } else { named });
        search.profiles.retain(|profile| self.profile.is_empty() || self.profile.contains(profile));
        search.known = self.output.known()?.unwrap_or_else(|| build.known.clone());
        search.jobs =
            self.jobs.and_then(|jobs| NonZeroUsize::new(jobs.into())).unwrap_or(search.jobs);
        (search.shard, search.time) = (self.shard, self.time);
        search.build = format!("{}, kube {}", search.build, build.kube);
        Ok(search)
    }

    /// Runs a search with progress counted in `unit`, and reports it.
    pub(crate) fn run(
        &self,
        mut search: Search,
        build: &Build,
        unit: &'static str,
        run: impl FnOnce(&Search) -> Report,
    ) -> Result<ExitCode> {
        self.output.prepare()?;
        catch_interrupt()?;
        let meter = Arc::new(Meter::new(unit));
        let monitor = meter.clone();
        search.monitor = Arc::new(move |progress| monitor.show(progress));
        let report = run(&search);
        meter.clear();
        self.output.finish(report, &build.program, "")
    }
}

pub(crate) fn positive_duration(text: &str) -> Result<Duration, String> {
    match humantime::parse_duration(text) {
        Ok(duration) if duration.is_zero() => Err("it must be above zero".into()),
        parsed => parsed.map_err(|error| error.to_string()),
    }
}
