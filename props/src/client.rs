//! Checks a client in any language: runs the cases, then confirms and shrinks what they show.

mod cases;
mod conclude;
mod evidence;
mod player;
mod shrink;

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use watchcheck_harness::foreign::{ForeignClient, Patience};
use watchcheck_model::{RuleSet, Scenario, Trace, View, client_rules, exercised};

use crate::policy::Policy;
use crate::report::{Mode, counted};
use crate::rule_index::rule_among;
use crate::{Error, KnownFindings, Report};
pub use cases::ClientCase;
use player::{Played, Player};

/// A check of one command, which joins as `docs/guides/client.md` describes.
#[non_exhaustive]
pub struct ClientCheck<'a> {
    client: ForeignClient,
    required: BTreeSet<&'static str>,
    /// The longest that the client may wait between two attempts. Other limits scale with it.
    pub patience: Duration,
    /// How many client processes may run at once.
    pub jobs: usize,
    /// How long new findings are shrunk.
    pub shrink_time: Duration,
    /// Whether a new *should* finding fails the run.
    pub strict: bool,
    /// The accepted findings. They are neither confirmed nor shrunk.
    pub known: KnownFindings,
    /// Whether [`run`](Self::run) replays the known findings that its cases do not show, and
    /// reports those that are gone.
    pub replay_known: bool,
    /// Ends the check, as inconclusive, once it is set.
    pub interrupted: Option<&'a AtomicBool>,
    /// Is told of each stage as it begins.
    pub progress: &'a (dyn Fn(&str) + Sync),
}

impl ClientCheck<'_> {
    /// `name` is the subject's name in findings.
    pub fn new(name: &str, program: OsString, arguments: Vec<OsString>) -> Self {
        Self {
            client: ForeignClient::new(name, program, arguments),
            required: BTreeSet::new(),
            patience: Duration::from_secs(20),
            jobs: 24,
            shrink_time: Duration::from_secs(40),
            strict: false,
            known: KnownFindings::default(),
            replay_known: true,
            interrupted: None,
            progress: &|_| {},
        }
    }

    /// Makes a run inconclusive unless this rule was checked and exercised. Fails if no client
    /// rule has that name.
    pub fn require(&mut self, rule: &str) -> Result<(), Error> {
        let rule = rule_among("client rule", client_rules(View::Inside).collect(), rule)?;
        self.required.insert(rule.name);
        Ok(())
    }

    /// Serves the command over TLS, with HTTP/2 if it asks for that, and demands a bearer token.
    pub fn use_tls(&mut self) {
        self.client.use_tls();
    }

    /// Runs the cases. Fails if the command cannot be started, or does not join.
    pub fn run(&self, cases: &[ClientCase]) -> Result<Report, Error> {
        let (report, _) = self.check(Mode::Client, cases)?;
        Ok(report)
    }

    /// Runs one scenario, and gives its trace too. Findings are confirmed but not shrunk.
    pub fn replay(&self, scenario: &Scenario) -> Result<(Report, Option<Trace>), Error> {
        let cases = [ClientCase::from_file(scenario)?];
        let (mut report, mut played) = self.check(Mode::Replay, &cases)?;
        let trace = played.pop().map(|played| played.recording.trace);
        let skipped = trace.iter().flat_map(Trace::skipped_steps);
        report.notes.extend(skipped.map(|at| format!("step {} did nothing", at + 1)));
        Ok((report, trace))
    }

    fn check(&self, mode: Mode, cases: &[ClientCase]) -> Result<(Report, Vec<Played>), Error> {
        let (mut report, began) = (Report::new(mode), Instant::now());
        let mut player = Player::new(self);
        let running = format!("running {}", counted(cases.len() as u64, "case"));
        (self.progress)(&match cases.len() > self.jobs {
            true => format!("{running}, up to {} at once", self.jobs),
            false => running,
        });
        let mut played = player.play_all(cases);
        let evidence = player.audit(&mut played)?;

        report.cases = played.len() as u64;
        self.uncover_busy_loops(&mut report, &player, &mut played);
        let is_search = mode == Mode::Client;
        let shrink_time = if is_search { self.shrink_time } else { Duration::ZERO };
        self.add_findings(&mut report, &player, &played, shrink_time);
        if is_search && self.replay_known {
            self.replay_known(&mut report, &player);
        }
        player.usable()?;
        if player.is_interrupted() {
            report.inconclusive.push("the run was interrupted".into());
        }
        player.report_losses(&mut report);
        report.note_transports(played.iter().map(|played| &played.recording.trace));
        evidence.report(&mut report);
        self.cover(&mut report, player.view, &played);
        report.notes.push("backs-off judges spacing and persistence, not growth or jitter".into());
        report.conclude(&self.policy(), began.elapsed());
        Ok((report, played))
    }

    /// Says which rules the cases put to the test.
    fn cover(&self, report: &mut Report, view: View, played: &[Played]) {
        let subject = self.client.name();
        report.cover_client(subject, view, played.iter().any(|played| played.case.goes_silent()));
        let chances = played.iter().map(|played| exercised(&played.recording.trace));
        report.note_exercised(subject, chances.fold(RuleSet::default(), RuleSet::union));
        self.required.iter().for_each(|rule| report.require(subject, rule));
    }

    fn policy(&self) -> Policy<'_> {
        Policy::for_one(&self.known, self.client.name(), self.strict)
    }

    fn patience(&self) -> Patience {
        Patience::new(self.patience)
    }
}
