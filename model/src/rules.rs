//! The client rules. Each is a pure function of the trace, in a file of its own.
//!
//! Rules compare what a subject did with the server's true history. They never mirror one client's
//! state machine, so every correct client keeps every *must*.

mod atomic_resync;
mod backs_off;
mod cache;
mod complete_at_ready;
mod consumers_learn;
mod converges;
mod errors_surface;
mod event_grammar;
mod event_order;
mod follows_pages;
mod legal_requests;
mod no_needless_list;
mod no_panic;
mod no_stall;
mod no_time_travel;
mod own_invariants;
mod resumes_from_latest;
mod served;

use std::fmt;

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

pub(crate) use no_stall::silence_allowed;
pub(crate) use served::Served;

use crate::{SubjectInfo, Trace, View, What};

/// Every client rule, in the order of reports.
static CLIENT_RULES: &[&ClientRule] = &[
    &complete_at_ready::RULE,
    &atomic_resync::RULE,
    &no_time_travel::RULE,
    &converges::RULE,
    &event_grammar::RULE,
    &event_order::NO_GAP,
    &event_order::NO_REPLAY,
    &resumes_from_latest::RULE,
    &follows_pages::RULE,
    &legal_requests::RULE,
    &no_needless_list::RULE,
    &errors_surface::RULE,
    &backs_off::RULE,
    &no_stall::RULE,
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
    /// Whether a client can still keep it once the server has broken the protocol.
    outlasts_breach: bool,
    needs: Needs,
    check: fn(&Trace, &mut Verdicts),
}

/// The least that a trace must show for a rule to be judged.
#[derive(Clone, Copy)]
enum Needs {
    View(View),
    /// Something that only a subject in this process can show.
    InProcess(fn(&SubjectInfo) -> bool),
}

impl ClientRule {
    fn applies(&self, subject: &SubjectInfo) -> bool {
        let shown = match self.needs {
            Needs::View(view) => subject.view >= view,
            Needs::InProcess(shows) => subject.in_process && shows(subject),
        };
        shown && subject.skips.iter().all(|(skipped, _)| skipped != self.rule.name)
    }
}

/// The client rules that can judge a subject with this view. [`View::Inside`] gives them all.
pub fn client_rules(view: View) -> impl Iterator<Item = &'static Rule> {
    let within = move |rule: &&&ClientRule| match rule.needs {
        Needs::View(needed) => view >= needed,
        Needs::InProcess(_) => view == View::Inside,
    };
    CLIENT_RULES.iter().filter(within).map(|rule| &rule.rule)
}

/// The client rules that this subject's trace is judged by.
pub fn rules_for(subject: &SubjectInfo) -> impl Iterator<Item = &'static Rule> {
    CLIENT_RULES.iter().filter(|rule| rule.applies(subject)).map(|rule| &rule.rule)
}

/// A broken rule in one trace.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Violation {
    /// The rule.
    pub rule: &'static Rule,
    /// What went wrong, as a name that does not depend on the objects or versions involved.
    pub cause: SmolStr,
    /// How binding this cause is.
    pub level: Level,
    /// The index of the guilty entry.
    pub entry: usize,
    /// The index of the consumer that it concerns, if any.
    pub consumer: Option<usize>,
    /// What the rule required.
    pub expected: String,
    /// What happened instead.
    pub actual: String,
}

impl Violation {
    /// Whether both have the same rule and cause.
    pub fn is_like(&self, other: &Self) -> bool {
        self.cause == other.cause && self.rule.name == other.rule.name
    }
}

/// Every rule that the trace breaks, once for each cause.
pub fn judge(trace: &Trace) -> Vec<Violation> {
    run_rules(trace, true)
}

/// Like [`judge`], but leaves `expected` and `actual` empty, which is quicker.
pub fn judge_briefly(trace: &Trace) -> Vec<Violation> {
    run_rules(trace, false)
}

/// Gives a test for whether a violation in a pipeline's trace is the fault of the watcher beneath it.
/// `bare` is that watcher's trace on the same scenario.
pub fn is_inherited(pipeline: &SubjectInfo, bare: Trace) -> impl Fn(&Violation) -> bool + use<> {
    let mut found = judge_briefly(&bare);
    let cache_rules = [converges::RULE.rule.name, complete_at_ready::RULE.rule.name];
    let cache_is_wrong = found.iter().any(|found| cache_rules.contains(&found.rule.name));
    if pipeline.view < bare.subject.view {
        found.extend(judge_briefly(&bare.seen_like(pipeline)));
    }
    move |violation| {
        // Nobody can learn what the watcher itself has lost.
        (cache_is_wrong && violation.rule.name == consumers_learn::RULE.rule.name)
            || found.iter().any(|found| found.is_like(violation))
    }
}

fn run_rules(trace: &Trace, explain: bool) -> Vec<Violation> {
    let breach = trace.happenings().find(|(_, what)| matches!(what, What::Breach(..)));
    let breach = breach.map(|(index, _)| index);
    let mut verdicts =
        Verdicts { rule: CLIENT_RULES[0], breach, explain, consumer: None, found: Vec::new() };
    for rule in CLIENT_RULES.iter().filter(|rule| rule.applies(&trace.subject)) {
        (verdicts.rule, verdicts.consumer) = (rule, None);
        (rule.check)(trace, &mut verdicts);
    }
    verdicts.found
}

/// Collects violations. The closures give `(expected, actual)`, and run only if those are wanted.
struct Verdicts {
    rule: &'static ClientRule,
    breach: Option<usize>,
    explain: bool,
    consumer: Option<usize>,
    found: Vec<Violation>,
}

impl Verdicts {
    /// Reports a violation at the rule's own level.
    fn report(&mut self, cause: &str, entry: usize, explain: impl FnOnce() -> (String, String)) {
        self.report_at(self.rule.rule.level, cause, entry, explain);
    }

    fn report_at(
        &mut self,
        level: Level,
        cause: &str,
        entry: usize,
        explain: impl FnOnce() -> (String, String),
    ) {
        let rule = &self.rule.rule;
        let excused = !self.rule.outlasts_breach && self.breach.is_some_and(|at| at < entry);
        if excused || self.found.iter().any(|v| v.rule.name == rule.name && v.cause == cause) {
            return;
        }
        let (expected, actual) = if self.explain { explain() } else { Default::default() };
        let (cause, consumer) = (cause.into(), self.consumer);
        self.found.push(Violation { rule, cause, level, entry, consumer, expected, actual });
    }
}

const API_CONCEPTS: &str = "https://kubernetes.io/docs/reference/using-api/api-concepts/";
const KUBE_EVENT: &str = "https://docs.rs/kube-runtime/5.3.0/kube_runtime/watcher/enum.Event.html";
const KUBE_WATCHER: &str =
    "https://docs.rs/kube-runtime/5.3.0/kube_runtime/watcher/fn.watcher.html";
