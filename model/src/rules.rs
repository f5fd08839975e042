//! The client rules. Each is a pure function of the trace, in a file of its own.
//!
//! Rules compare what a subject did with the server's true history. They never mirror one client's
//! state machine, so every correct client keeps every *must*.

mod atomic_resync;
mod backs_off;
mod cache;
mod complete_at_ready;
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
mod resumes_from_latest;
mod served;

use std::fmt;

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

pub(crate) use no_stall::silence_allowed;
pub(crate) use served::Served;

use crate::{Trace, View, What};

/// Every client rule, in the order of reports.
static CLIENT_RULES: [&ClientRule; 15] = [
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
    &no_panic::RULE,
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
    /// The least that a trace must show for it to be judged.
    needs: View,
    check: fn(&Trace, &mut Verdicts),
}

impl ClientRule {
    fn applies(&self, view: View) -> bool {
        view >= self.needs
    }
}

/// The client rules that a trace with this view is judged by.
pub fn client_rules(view: View) -> impl Iterator<Item = &'static Rule> {
    CLIENT_RULES.iter().filter(move |rule| rule.applies(view)).map(|rule| &rule.rule)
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

fn run_rules(trace: &Trace, explain: bool) -> Vec<Violation> {
    let breach = trace.happenings().find(|(_, what)| matches!(what, What::Breach(..)));
    let breach = breach.map(|(index, _)| index);
    let mut verdicts = Verdicts { rule: CLIENT_RULES[0], breach, explain, found: Vec::new() };
    for rule in CLIENT_RULES.iter().filter(|rule| rule.applies(trace.subject.view)) {
        verdicts.rule = rule;
        (rule.check)(trace, &mut verdicts);
    }
    verdicts.found
}

/// Collects violations. The closures give `(expected, actual)`, and run only if those are wanted.
struct Verdicts {
    rule: &'static ClientRule,
    breach: Option<usize>,
    explain: bool,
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
        self.found.push(Violation { rule, cause: cause.into(), level, entry, expected, actual });
    }
}

const API_CONCEPTS: &str = "https://kubernetes.io/docs/reference/using-api/api-concepts/";
const KUBE_EVENT: &str = "https://docs.rs/kube-runtime/5.3.0/kube_runtime/watcher/enum.Event.html";
const KUBE_WATCHER: &str =
    "https://docs.rs/kube-runtime/5.3.0/kube_runtime/watcher/fn.watcher.html";
