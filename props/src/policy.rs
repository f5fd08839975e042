//! Decides what a finding means for its run. Every mode asks here.

use std::collections::BTreeSet;

use watchcheck_harness::Subject;
use watchcheck_model::{Level, SubjectInfo};

use crate::finding::{Finding, Standing};
use crate::inherit::Blamed;
use crate::known::KnownFindings;

/// What a run accepts.
pub(crate) struct Policy<'a> {
    known: &'a KnownFindings,
    pub(crate) leniency: Leniency,
}

/// The subjects for which a broken *should* is only a warning.
#[derive(Clone, Debug)]
pub(crate) struct Leniency(BTreeSet<String>);

impl Leniency {
    pub(crate) fn covers(&self, subject: &str) -> bool {
        self.0.contains(subject)
    }
}

impl<'a> Policy<'a> {
    /// For subjects in this process, which each say whether they are lenient.
    pub(crate) fn for_subjects(known: &'a KnownFindings, subjects: &[Subject]) -> Self {
        let lenient = subjects.iter().filter(|subject| subject.is_lenient());
        Self { known, leniency: Leniency(lenient.map(|subject| subject.name().into()).collect()) }
    }

    /// For a run of one subject. If `strict`, a broken *should* fails it.
    pub(crate) fn for_one(known: &'a KnownFindings, subject: &str, strict: bool) -> Self {
        let lenient = (!strict).then(|| subject.to_owned());
        Self { known, leniency: Leniency(lenient.into_iter().collect()) }
    }

    /// Sets `known`, `reason` and `warning`.
    pub(crate) fn rate(&self, finding: &mut Finding) {
        self.known.mark(finding);
        finding.warning = self.only_warns(&finding.subject, finding.level);
    }

    /// How a violation will stand once it is a finding.
    pub(crate) fn standing(&self, subject: &SubjectInfo, blamed: &Blamed) -> Standing {
        if blamed.inherited.is_some() {
            Standing::Inherited
        } else if self.known.covers(subject, &blamed.violation) {
            Standing::Known
        } else if self.only_warns(&subject.name, blamed.violation.level) {
            Standing::Warning
        } else {
            Standing::New
        }
    }

    pub(crate) fn only_warns(&self, subject: &str, level: Level) -> bool {
        level == Level::Should && self.leniency.covers(subject)
    }
}
