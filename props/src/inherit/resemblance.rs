//! In doubt a finding is the subject's own. This says when it looks like one of kube's.

use watchcheck_harness::Subject;

use crate::known::bundled_entries;
use crate::{Finding, Report};

impl Report {
    /// Call it once known findings are marked.
    pub(crate) fn note_resemblances(&mut self, subject: &Subject) {
        let is_open = |finding: &&Finding| {
            let is_own = finding.subject == subject.name() && finding.bug().is_none();
            subject.is_built_on_watcher() && is_own && !finding.known
        };
        for Finding { subject, rule, cause, .. } in self.findings.iter().filter(is_open) {
            let mut others = bundled_entries().filter(|known| known.subject != *subject);
            if let Some(known) = others.find(|known| known.rule == *rule && known.cause == *cause) {
                self.notes.push(format!(
                    "{rule}: {cause} ({subject}) resembles a known finding of kube's {}, but no \
                     control run of kube's own code shows it here",
                    known.subject
                ));
            }
        }
    }
}
