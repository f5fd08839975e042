//! Plays scenarios against one subject.

use watchcheck_model::{
    Attribution, InitialObject, Run, Scenario, Settings, Strategy, SubjectInfo, Timing,
    run_reference,
};

use super::driver;
use super::watchdog::Watchdog;
use crate::subject::{Code, Subject};

/// A scenario is played again for each kind of list that turns out to be the watcher's.
const REATTRIBUTIONS_MAX: usize = 4;

/// Plays scenarios on this thread, just as they are written. One from a person or a file goes through
/// [`Subject::translate`] first.
#[derive(Clone, Copy)]
pub struct Runner<'a> {
    pub(super) watchdog: &'a Watchdog,
    /// Whom it runs.
    pub subject: &'a Subject,
}

impl<'a> Runner<'a> {
    /// `watchdog` notices if the subject hangs, provided that this runs inside its
    /// [`guard`](Watchdog::guard).
    pub fn new(watchdog: &'a Watchdog, subject: &'a Subject) -> Self {
        Self { watchdog, subject }
    }

    /// Returns the finished run.
    pub fn play(self, scenario: &Scenario) -> Run {
        self.play_prepared(scenario, |_| {})
    }

    /// Like [`play`](Self::play), with a chance to adjust the run before it starts. If a list turns
    /// out to have been the watcher's, the scenario is played again, and `prepare` called again.
    pub fn play_prepared(self, scenario: &Scenario, prepare: impl Fn(&mut Run)) -> Run {
        let mut run = self.play_once(scenario, &prepare);
        for _ in 0..REATTRIBUTIONS_MAX {
            let Some(better) = run.better_attribution() else { break };
            run = self.play_once(scenario, |run| {
                run.attribute(better);
                prepare(run);
            });
        }
        run
    }

    /// Plays one object and no faults, which shows how a pipeline starts.
    pub fn play_honestly(self) -> Run {
        let vocabulary = self.subject.vocabulary();
        let labels = vocabulary.labels(&"app=web".parse().expect("a constant is well formed"));
        let objects = vec![InitialObject { object: vocabulary.key("a", "x"), labels }];
        let scenario = Scenario { objects, ..Scenario::default() };
        self.play_for(&scenario, &scenario, |_| {})
    }

    pub(super) fn play_once(self, scenario: &Scenario, prepare: impl FnOnce(&mut Run)) -> Run {
        let attribution = self.attribution();
        let prepare = |run: &mut Run| {
            run.attribute(attribution);
            prepare(run);
        };
        let streaming = self.subject.strategy() == Strategy::StreamingList;
        if self.subject.works_either_way() || scenario.client.streaming == streaming {
            return self.play_for(scenario, scenario, prepare);
        }
        let mut in_its_mode = scenario.clone();
        in_its_mode.client.streaming = streaming;
        self.play_for(scenario, &in_its_mode, prepare)
    }

    /// Plays `played` on behalf of `origin`, which is what a hang is reported with.
    pub(super) fn play_for(
        self,
        origin: &Scenario,
        played: &Scenario,
        prepare: impl FnOnce(&mut Run),
    ) -> Run {
        let strategy = Strategy::of(&played.client);
        let info = SubjectInfo { strategy, ..self.subject.info.clone() };
        let mut run = Run::new(played, info, Timing::VIRTUAL);
        prepare(&mut run);
        match &self.subject.code {
            Code::Reference(fault) => {
                run_reference(&mut run, &played.client, strategy, *fault);
                run
            }
            Code::Real(start) => {
                let vigil = self.watchdog.watch_this_thread();
                driver::play(self.subject, start, played, run, |link| {
                    vigil.begin((link.clone(), origin.clone()))
                })
            }
        }
    }

    fn attribution(self) -> Attribution {
        if self.subject.info.settings() == Settings::Told {
            return Attribution::default();
        }
        // The cell is not held during the run, which may hang.
        self.subject.attribution.get().cloned().unwrap_or_else(|| {
            let learned = Attribution::from_honest_run(&self.play_honestly().finish());
            self.subject.attribution.get_or_init(|| learned).clone()
        })
    }
}
