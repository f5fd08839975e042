//! The client rules. Each is a pure function of the trace, in a file of its own.
//!
//! Rules compare what a subject did with the server's true history. They never mirror one client's
//! state machine, so every correct client keeps every *must*.

mod atomic_resync;
mod backs_off;
mod breaches;
mod cache;
mod chances;
mod complete_at_ready;
mod consumers_learn;
mod converges;
mod errors_surface;
mod event_grammar;
mod event_order;
mod follows_pages;
mod hang;
mod legal_requests;
mod mistake;
mod no_double_delete;
mod no_early_timeout;
mod no_needless_error;
mod no_needless_list;
mod no_panic;
mod no_stall;
mod no_time_travel;
mod no_watch_leak;
mod own_invariants;
mod respects_retry_after;
mod resumes_from_latest;
mod served;
mod verdicts;

use std::fmt;

use serde::{Deserialize, Serialize};

use breaches::Breaches;
pub use breaches::Harm;
pub use chances::{RuleSet, exercised};
pub use mistake::Mistake;
pub(crate) use no_stall::silence_allowed;
pub(crate) use served::Served;
pub use verdicts::Violation;
use verdicts::{Verdicts, Wanted};

use crate::{Clock, Shown, SubjectInfo, Trace, View};

/// Every client rule, in the order of reports.
static CLIENT_RULES: &[&ClientRule] = &[
    &complete_at_ready::RULE,
    &atomic_resync::RULE,
    &no_time_travel::RULE,
    &converges::RULE,
    &event_grammar::RULE,
    &event_order::NO_GAP,
    &event_order::NO_REPLAY,
    &no_double_delete::RULE,
    &resumes_from_latest::RULE,
    &follows_pages::RULE,
    &legal_requests::RULE,
    &no_needless_list::RULE,
    &errors_surface::RULE,
    &no_needless_error::RULE,
    &backs_off::RULE,
    &respects_retry_after::RULE,
    &no_stall::RULE,
    &no_early_timeout::RULE,
    &no_watch_leak::RULE,
    &consumers_learn::RULE,
    &no_panic::RULE,
    &own_invariants::RULE,
];

/// How binding a rule is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Level {
    /// Every correct implementation keeps it.
    Must,
    /// Good practice.
    Should,
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(if *self == Self::Must { "must" } else { "should" })
    }
}

/// One named guarantee.
#[derive(Debug, PartialEq, Eq)]
pub struct Rule {
    /// Its name in findings.
    pub name: &'static str,
    /// Its level. A *must* rule can have causes that are only *should*.
    pub level: Level,
    /// The guarantee in one sentence.
    pub guarantee: &'static str,
    /// Where it comes from.
    pub source: &'static str,
}

struct ClientRule {
    rule: Rule,
    /// Every way of breaking it. A final `*` stands for text that comes from the subject.
    causes: &'static [&'static str],
    topic: Topic,
    /// The gravest breach by the server after which a client can still keep it.
    outlasts: Harm,
    span: Span,
    needs: Needs,
    /// The first entry that gave the subject a chance to break it.
    chance: fn(&Trace) -> Option<usize>,
    check: fn(&Trace, &mut Verdicts),
}

/// How much of a trace a rule judges.
#[derive(Clone, Copy)]
enum Span {
    Whole,
    /// It holds the subject against one history. After a restore the subject has been told two.
    UntilRestore,
}

impl Span {
    fn of<'a>(self, whole: &'a Trace, before_restore: &'a Trace) -> &'a Trace {
        match self {
            Self::Whole => whole,
            Self::UntilRestore => before_restore,
        }
    }
}

/// What a rule is about. Searches treat some topics specially.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Topic {
    /// What the subject does during a run.
    Conduct,
    /// Where it stands when the run ends.
    EndState,
    /// Whether it keeps running, and lets others run.
    Survival,
    /// What it does when the server says nothing for minutes.
    Silence,
}

impl Violation {
    /// Whether it is about where the subject stands when the run ends.
    pub fn is_about_end_state(&self) -> bool {
        topic_of(self.rule) == Some(Topic::EndState)
    }

    /// Whether the subject crashed or had to be stopped.
    pub fn is_breakdown(&self) -> bool {
        topic_of(self.rule) == Some(Topic::Survival)
    }

    /// Whether it retried with no delay.
    pub fn is_busy_loop(&self) -> bool {
        self.cause.starts_with(backs_off::NO_DELAY)
    }

    /// Whether it broke down or gave up, so that its last words may say why.
    pub fn is_about_stopping(&self) -> bool {
        self.is_breakdown() || self.cause == backs_off::STOPPED_ASKING
    }

    /// Whether it only says that something had not happened when the run ended, as a subject that is
    /// merely slow may show.
    pub fn needs_patience(&self) -> bool {
        self.is_about_end_state()
            || [backs_off::STOPPED_ASKING, no_panic::NEVER_WAITS].contains(&self.cause.as_str())
    }
}

/// Whether only minutes of silence can put a rule to the test.
pub fn needs_silence(rule: &Rule) -> bool {
    topic_of(rule) == Some(Topic::Silence)
}

fn topic_of(rule: &Rule) -> Option<Topic> {
    client_rule(rule).map(|client| client.topic)
}

fn client_rule(rule: &Rule) -> Option<&'static ClientRule> {
    CLIENT_RULES.iter().copied().find(|client| client.rule.name == rule.name)
}

/// The least that a trace must show for a rule to be judged.
#[derive(Clone, Copy)]
enum Needs {
    View(View),
    /// Each change as the subject tells it: its events, or another process's lines.
    Announcements,
    /// Something that only a subject in this process can show.
    InProcess(fn(&SubjectInfo) -> bool),
}

impl ClientRule {
    fn applies(&self, subject: &SubjectInfo) -> bool {
        let shown = match self.needs {
            Needs::View(view) => subject.view >= view,
            Needs::Announcements if subject.clock() == Clock::Real => subject.shows(Shown::Cache),
            Needs::Announcements => subject.shows(Shown::Events),
            Needs::InProcess(shows) => subject.clock() == Clock::Virtual && shows(subject),
        };
        shown && subject.skips.iter().all(|(skipped, _)| skipped != self.rule.name)
    }
}

/// The client rules that can judge a subject with this view. [`View::Inside`] gives them all.
pub fn client_rules(view: View) -> impl Iterator<Item = &'static Rule> {
    let within = move |rule: &&&ClientRule| match rule.needs {
        Needs::View(needed) => view >= needed,
        Needs::Announcements => view >= View::Cache,
        Needs::InProcess(_) => view == View::Inside,
    };
    CLIENT_RULES.iter().filter(within).map(|rule| &rule.rule)
}

/// The client rules that this subject's trace is judged by.
pub fn rules_for(subject: &SubjectInfo) -> impl Iterator<Item = &'static Rule> {
    CLIENT_RULES.iter().filter(|rule| rule.applies(subject)).map(|rule| &rule.rule)
}

/// The causes that a client rule can report. A final `*` stands for text that comes from the subject.
pub fn causes_of(rule: &Rule) -> &'static [&'static str] {
    client_rule(rule).map_or(&[], |client| client.causes)
}

/// Every rule that the trace breaks, once for each cause.
pub fn judge(trace: &Trace) -> Vec<Violation> {
    run_rules(trace, Wanted::EachCause)
}

/// Like [`judge`], but leaves `expected` and `actual` empty, which is quicker.
pub fn judge_briefly(trace: &Trace) -> Vec<Violation> {
    run_rules(trace, Wanted::EachCauseBriefly)
}

/// Like [`judge_briefly`], but gives a cause again for each object and consumer that it concerns.
pub fn judge_each_object(trace: &Trace) -> Vec<Violation> {
    run_rules(trace, Wanted::EachObject)
}

/// A violation of this trace, with its `expected` and `actual` filled in.
pub fn explain(trace: &Trace, violation: &Violation) -> Option<Violation> {
    run_rules(trace, Wanted::Just(violation.clone())).pop()
}

fn run_rules(trace: &Trace, wanted: Wanted) -> Vec<Violation> {
    let mut verdicts = Verdicts::new(CLIENT_RULES[0], Breaches::of(trace), wanted);
    let before_restore = trace.before_restore();
    for rule in CLIENT_RULES.iter().filter(|rule| rule.applies(&trace.subject)) {
        verdicts.turn_to(rule);
        (rule.check)(rule.span.of(trace, &before_restore), &mut verdicts);
    }
    verdicts.into_violations()
}

const API_CONCEPTS: &str = "https://kubernetes.io/docs/reference/using-api/api-concepts/";
const KUBE_EVENT: &str = "https://docs.rs/kube-runtime/5.3.0/kube_runtime/watcher/enum.Event.html";
const KUBE_WATCHER: &str =
    "https://docs.rs/kube-runtime/5.3.0/kube_runtime/watcher/fn.watcher.html";
