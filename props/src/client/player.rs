//! Plays scenarios against the client from many threads, a bounded number at a time.

use std::collections::BTreeMap;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::{Condvar, Mutex};
use watchcheck_harness::foreign::{NoRecording, Patience, Recording};
use watchcheck_model::{Scenario, View, Violation, judge};

use super::evidence::Evidence;
use super::{ClientCase, ClientCheck};
use crate::at_once::map_at_once;
use crate::report::counted;
use crate::{Error, Report};

/// A case that was run to its end.
pub(super) struct Played {
    pub(super) case: ClientCase,
    pub(super) recording: Recording,
    /// What the rules find in its trace.
    pub(super) found: Vec<Violation>,
}

impl Played {
    fn new(case: &ClientCase, recording: Recording) -> Self {
        Self { case: case.clone(), found: judge(&recording.trace), recording }
    }

    /// The view decides which rules apply.
    fn set_view(&mut self, view: View) {
        if std::mem::replace(&mut self.recording.trace.subject.view, view) != view {
            self.found = judge(&self.recording.trace);
        }
    }
}

pub(super) struct Player<'a> {
    check: &'a ClientCheck<'a>,
    /// The most that the client has shown of itself, in any run.
    pub(super) view: View,
    running: Mutex<usize>,
    vacancy: Condvar,
    unusable: OnceLock<String>,
    /// The cases that told nothing, by the reason.
    lost: Mutex<BTreeMap<String, Vec<String>>>,
    /// Those that the client cannot take part in.
    unfit: Mutex<Vec<String>>,
}

impl<'a> Player<'a> {
    pub(super) fn new(check: &'a ClientCheck<'a>) -> Self {
        Self {
            check,
            view: View::Requests,
            running: Mutex::new(0),
            vacancy: Condvar::new(),
            unusable: OnceLock::new(),
            lost: Mutex::default(),
            unfit: Mutex::default(),
        }
    }

    /// `None` if the run told nothing. `name` says which run it was, should the client be unusable.
    pub(super) fn play(
        &self,
        name: &str,
        scenario: &Scenario,
        patience: Patience,
        cancelled: &dyn Fn() -> bool,
    ) -> Option<Recording> {
        self.try_to_play(name, scenario, patience, cancelled).ok()
    }

    pub(super) fn play_again(&self, case: &ClientCase, patience: Patience) -> Option<Played> {
        let name = format!("a rerun of the case {}", case.name);
        Some(Played::new(case, self.play(&name, &case.scenario, patience, &|| false)?))
    }

    fn try_to_play(
        &self,
        name: &str,
        scenario: &Scenario,
        patience: Patience,
        cancelled: &dyn Fn() -> bool,
    ) -> Result<Recording, NoRecording> {
        let mut running = self.running.lock();
        self.vacancy.wait_while(&mut running, |running| *running >= self.check.jobs.max(1));
        *running += 1;
        drop(running);
        let outcome = self.check.client.run(scenario, patience, &|| self.is_over() || cancelled());
        *self.running.lock() -= 1;
        self.vacancy.notify_one();

        let mut recording = outcome.inspect_err(|why| self.note_unusable(name, scenario, why))?;
        let view = &mut recording.trace.subject.view;
        *view = self.view.max(*view);
        Ok(recording)
    }

    fn note_unusable(&self, name: &str, scenario: &Scenario, why: &NoRecording) {
        if let NoRecording::Unusable(reason) = why {
            let labels = &scenario.client.labels;
            self.unusable.get_or_init(|| match labels.is_empty() {
                true => format!("in {name}, {reason}"),
                false => format!("in {name}, with the selector `{labels}`, {reason}"),
            });
        }
    }

    fn note_lost(&self, case: &ClientCase, why: &NoRecording) {
        if matches!(why, NoRecording::Starved | NoRecording::Unserved(_)) {
            self.lost.lock().entry(why.to_string()).or_default().push(case.name.clone());
        } else if matches!(why, NoRecording::NoTokenFile) {
            self.unfit.lock().push(format!("{} was not run: {why}", case.name));
        }
    }

    /// The cases that could be run, in order.
    pub(super) fn play_all(&self, cases: &[ClientCase]) -> Vec<Played> {
        let played = map_at_once(cases, self.check.jobs, |case| {
            let (name, patience) = (format!("the case {}", case.name), self.check.patience());
            let outcome = self.try_to_play(&name, &case.scenario, patience, &|| false);
            let recording = outcome.inspect_err(|why| self.note_lost(case, why)).ok()?;
            Some(Played::new(case, recording))
        });
        played.into_iter().flatten().collect()
    }

    /// Makes sure that the client's lines can be trusted, and gives all traces the widest view.
    pub(super) fn audit(&mut self, played: &mut [Played]) -> Result<Evidence, Error> {
        let mut evidence = Evidence::of(played);
        if !played.is_empty() && evidence.needs_audit(played) {
            // With more patience, a client that is merely slow is not taken to hold lines back.
            let (plain, patience) = (ClientCase::plain(), self.check.patience().doubled());
            match self.check.client.audit(&plain.scenario, patience, &|| self.is_over()) {
                Ok(recording) => evidence.add(&recording),
                Err(why) => {
                    self.note_unusable("the case plain", &plain.scenario, &why);
                    self.note_lost(&plain, &why);
                }
            }
        }
        self.usable()?;
        if let Some(misprint) = evidence.printout.misprint().filter(|_| !self.is_interrupted()) {
            return Err(Error(misprint));
        }
        self.view = evidence.view;
        played.iter_mut().for_each(|played| played.set_view(self.view));
        Ok(evidence)
    }

    /// Says why cases told nothing.
    pub(super) fn report_losses(&self, report: &mut Report) {
        let line = |(reason, names): (_, &Vec<String>)| {
            let first = names.iter().min().map_or("", String::as_str);
            format!("{reason}; that cost {}, such as {first}", counted(names.len() as u64, "case"))
        };
        report.inconclusive.extend(self.lost.lock().iter().map(line));
        report.notes.append(&mut self.unfit.lock());
    }

    pub(super) fn usable(&self) -> Result<(), Error> {
        self.unusable.get().map_or(Ok(()), |reason| Err(Error(reason.clone())))
    }

    pub(super) fn is_interrupted(&self) -> bool {
        self.check.interrupted.is_some_and(|flag| flag.load(Relaxed))
    }

    pub(super) fn is_over(&self) -> bool {
        self.is_interrupted() || self.unusable.get().is_some()
    }
}
