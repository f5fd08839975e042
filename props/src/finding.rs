//! One distinct way in which a subject broke a rule.

mod evidence;

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use watchcheck_model::{Level, Profile, Rule, Scenario, Trace, Violation, judge_briefly};

pub(crate) use evidence::Columns;
pub use evidence::EvidenceLine;

use crate::names::file_stem;
use crate::trace_file::ENTRIES_MAX;
use crate::{ScenarioFile, printable, stored_report};

/// A broken rule and its cause, with the shortest evidence that was found.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "stored_report::Finding", into = "stored_report::Finding")]
#[non_exhaustive]
pub struct Finding {
    /// The rule's name.
    pub rule: String,
    /// What went wrong. Subject, rule and cause together identify a finding.
    pub cause: String,
    /// How binding it is.
    pub level: Level,
    /// The mildest profile that showed it.
    pub profile: Profile,
    /// Who broke the rule.
    pub subject: String,
    /// Whether it has been accepted, so that it does not fail the run.
    pub known: bool,
    /// Why it was accepted.
    pub reason: Option<String>,
    /// The part of kube whose control run shows the same, which makes it known.
    pub inherited: Option<String>,
    /// The built-in subjects whose known findings cover this one's subject too.
    pub(crate) shares_code_with: Vec<String>,
    /// The finding of a control run that explains it.
    pub(crate) follows_from: Option<FindingId>,
    /// The other findings in its trace.
    pub(crate) shown_with: Vec<FindingId>,
    /// Whether it is advice only, and does not fail the run.
    pub warning: bool,
    /// How many steps its scenario has.
    pub steps: usize,
    /// How many objects its scenario has.
    pub objects: usize,
    /// How many cases showed it. It is 0 for one that only its recorded scenario showed.
    pub hits: u64,
    /// In a random search, how many cases had been drawn when the first of them showed it.
    pub found_after: Option<u64>,
    /// Where its scenario is saved.
    pub scenario: Option<PathBuf>,
    /// Where its trace is saved.
    pub trace: Option<PathBuf>,
    /// Where it is saved as a bug report.
    pub markdown: Option<PathBuf>,
    /// The command that shows it again.
    pub reproduce: Option<String>,
    /// The rule in one sentence.
    pub guarantee: String,
    /// What the rule required.
    pub expected: String,
    /// What happened instead.
    pub actual: String,
    /// The trace, or the parts of it that matter.
    pub evidence: Vec<EvidenceLine>,
    /// The text of its scenario file.
    pub scenario_text: Option<String>,
    /// Of two reports of one finding, a merge keeps the lower rank.
    pub(crate) rank: Rank,
    pub(crate) recorded: Recorded,
}

/// The whole trace, until it is saved. A finding is the same finding with or without it.
#[derive(Clone, Default)]
pub(crate) struct Recorded(pub(crate) Option<Arc<Trace>>);

impl PartialEq for Recorded {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for Recorded {}

impl fmt::Debug for Recorded {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("..")
    }
}

/// What a finding means for its run, the gravest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Standing {
    New,
    Warning,
    Known,
    Inherited,
}

impl Standing {
    /// The word that heads a finding, as in a compiler's messages.
    pub(crate) fn severity(self) -> String {
        if self == Self::New { "error".into() } else { self.to_string() }
    }
}

impl fmt::Display for Standing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::New => "new",
            Self::Warning => "warning",
            Self::Known => "known",
            Self::Inherited => "inherited",
        })
    }
}

/// How plain the case is that a finding was shrunk from. The lowest is the best.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Rank {
    /// Its profile's place among the profiles.
    pub(crate) harshness: u8,
    pub(crate) steps: usize,
    /// Its number, which breaks ties.
    pub(crate) case: u64,
}

impl Rank {
    /// For a finding that no case of a search showed.
    pub(crate) const LAST: Self = Self { harshness: u8::MAX, steps: 0, case: 0 };

    pub(crate) fn of(scenario: &Scenario, case: u64) -> Self {
        Self { harshness: scenario.profile() as u8, steps: scenario.steps.len(), case }
    }
}

/// What tells one finding from another.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct FindingId {
    pub(crate) subject: String,
    pub(crate) rule: String,
    pub(crate) cause: String,
}

impl FindingId {
    pub(crate) fn new((subject, rule, cause): (&str, &str, &str)) -> Self {
        Self { subject: subject.into(), rule: rule.into(), cause: cause.into() }
    }

    pub(crate) fn of(subject: &str, violation: &Violation) -> Self {
        Self::new((subject, violation.rule.name, &violation.cause))
    }

    pub(crate) fn identity(&self) -> (&str, &str, &str) {
        (&self.subject, &self.rule, &self.cause)
    }
}

impl fmt::Display for FindingId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {} ({})", self.rule, self.cause, self.subject)
    }
}

impl Finding {
    /// A finding with no evidence yet.
    pub(crate) fn new(subject: &str, rule: &Rule, cause: &str) -> Self {
        Self {
            rule: rule.name.into(),
            cause: cause.into(),
            level: rule.level,
            profile: Profile::Apiserver,
            subject: subject.into(),
            known: false,
            reason: None,
            inherited: None,
            shares_code_with: Vec::new(),
            follows_from: None,
            shown_with: Vec::new(),
            warning: false,
            steps: 0,
            objects: 0,
            hits: 1,
            found_after: None,
            scenario: None,
            trace: None,
            markdown: None,
            reproduce: None,
            guarantee: rule.guarantee.into(),
            expected: String::new(),
            actual: String::new(),
            evidence: Vec::new(),
            scenario_text: None,
            rank: Rank::default(),
            recorded: Recorded::default(),
        }
    }

    /// The finding that a violation in this scenario's trace stands for.
    pub(crate) fn of(scenario: &Scenario, trace: &Trace, violation: &Violation) -> Self {
        let subject = trace.subject.name.as_str();
        let file = ScenarioFile { subject: Some(subject.into()), scenario: scenario.clone() };
        let title = printable(&format!("{}: {}", violation.rule.name, violation.cause));
        Self {
            profile: scenario.profile(),
            steps: scenario.steps.len(),
            objects: scenario.object_count(),
            scenario_text: Some(format!("# {title}\n{file}")),
            ..Self::in_trace(trace, violation)
        }
    }

    /// The same, where the scenario is not known.
    pub(crate) fn in_trace(trace: &Trace, violation: &Violation) -> Self {
        let fits = trace.entries.len() <= ENTRIES_MAX;
        let others = judge_briefly(trace).into_iter().filter(|other| !other.is_like(violation));
        Self {
            shown_with: others.map(|other| FindingId::of(&trace.subject.name, &other)).collect(),
            level: violation.level,
            shares_code_with: trace
                .subject
                .shares_code_with
                .iter()
                .map(ToString::to_string)
                .collect(),
            expected: violation.expected.clone(),
            actual: violation.actual.clone(),
            evidence: evidence::excerpt(trace, violation.mistake(trace)),
            recorded: Recorded(fits.then(|| Arc::new(trace.clone()))),
            ..Self::new(&trace.subject.name, violation.rule, &violation.cause)
        }
    }

    /// Whether it fails the run.
    pub fn is_failure(&self) -> bool {
        !self.known && !self.warning
    }

    /// Subject, rule and cause.
    pub fn identity(&self) -> (&str, &str, &str) {
        (&self.subject, &self.rule, &self.cause)
    }

    pub(crate) fn id(&self) -> FindingId {
        FindingId::new(self.identity())
    }

    /// Whether it is that finding, follows from it, or is the same in a subject that shares its code.
    pub(crate) fn is_case_of(&self, id: &FindingId) -> bool {
        let is_alike = self.rule == id.rule && self.cause == id.cause;
        match &self.follows_from {
            _ if is_alike && self.subject == id.subject => true,
            Some(source) => source == id,
            None => is_alike && self.shares_code_with.contains(&id.subject),
        }
    }

    pub(crate) fn standing(&self) -> Standing {
        match self {
            Self { known: true, inherited: Some(_), .. } => Standing::Inherited,
            Self { known: true, .. } => Standing::Known,
            Self { warning: true, .. } => Standing::Warning,
            _ => Standing::New,
        }
    }

    /// Its profile in words, for a reader who does not know the profiles.
    pub(crate) fn server_needed(&self) -> &'static str {
        match self.profile {
            Profile::Apiserver => "an ordinary kube-apiserver (profile `apiserver`)",
            Profile::Contract => {
                "one that does what the API's documentation permits (profile `contract`)"
            }
            Profile::Broken => "one that breaks the protocol (profile `broken`)",
        }
    }

    /// A name for its files that is safe on every file system.
    pub(crate) fn file_stem(&self) -> String {
        file_stem(&[&self.subject, &self.rule, &self.cause])
    }
}
