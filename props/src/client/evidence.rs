//! What the runs of a client add up to, besides findings: how much of it was seen, and what was not.

use watchcheck_harness::foreign::{Printout, Recording};
use watchcheck_harness::http::Unserved;
use watchcheck_model::View;

use super::player::Played;
use crate::Report;

pub(super) struct Evidence {
    /// The most that the client has shown of itself.
    pub(super) view: View,
    pub(super) printout: Printout,
    watched: bool,
    unserved: Unserved,
    /// One line for each case of which a part was left out.
    cuts: Vec<String>,
    may_leak: bool,
}

impl Evidence {
    pub(super) fn of(played: &[Played]) -> Self {
        let mut evidence = Self {
            view: View::Requests,
            printout: Printout::default(),
            watched: false,
            unserved: Unserved::default(),
            cuts: Vec::new(),
            may_leak: false,
        };
        for Played { case, recording, .. } in played {
            evidence.add(recording);
            if !recording.cuts.is_empty() {
                evidence.cuts.push(format!(
                    "{} was cut short: {}",
                    case.name,
                    recording.cuts.join("; ")
                ));
            }
        }
        evidence
    }

    pub(super) fn add(&mut self, recording: &Recording) {
        self.view = self.view.max(recording.trace.subject.view);
        self.printout.add(&recording.printout);
        self.watched |= recording.trace.requests.iter().any(|request| request.watch);
        self.unserved.add(&recording.unserved);
        self.may_leak |= recording.may_leak;
    }

    /// Whether a run without faults could show more. A client that fails to sync looks just like
    /// one that never announces it, and one that stops printing like one that does not flush.
    pub(super) fn needs_audit(&self, played: &[Played]) -> bool {
        let is_wrong = |played: &Played| !played.recording.cache_is_right;
        match played.iter().find(|played| played.case.is_plain()) {
            Some(plain) => is_wrong(plain) && self.printout.misprint().is_none(),
            None => {
                self.view < View::Outside
                    || !self.watched
                    || self.printout.misprint().is_some()
                    || played.iter().any(is_wrong)
            }
        }
    }

    pub(super) fn report(self, report: &mut Report) {
        if !self.watched && report.cases > 0 {
            report.inconclusive.push("the command never asked for a watch".into());
        }
        report.notes.extend(self.printout.remark());
        if self.unserved.count() > 0 {
            report
                .notes
                .push(format!("requests that watchcheck does not serve: {}", self.unserved));
        }
        if self.may_leak {
            let remark = "an object got a new `uid`, and the old one was never deleted; if the cache is \
                          keyed by UID that is a leak, and `\"keyedBy\": \"uid\"` in its lines makes it a finding";
            report.notes.push(remark.into());
        }
        if !self.cuts.is_empty() {
            report.notes.extend(self.cuts);
            let reason = "faults stop once the client has backed off for a while; a longer \
                          --patience lets more of them strike";
            report.notes.push(reason.into());
        }
    }
}
