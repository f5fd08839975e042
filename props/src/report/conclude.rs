//! How every mode makes its report: [`Report::new`], then its findings, then [`Report::conclude`].

use std::time::Duration;

use super::Report;
use crate::finding::{Finding, FindingId};
use crate::policy::Policy;

/// The commands that judge.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(not(all(feature = "net", unix)), expect(dead_code, reason = "some need a socket"))]
pub(crate) enum Mode {
    Check,
    Explore,
    Replay,
    Judge,
    Client,
    Server,
    Controller,
}

impl Mode {
    fn name(self) -> &'static str {
        match self {
            Self::Check => "check",
            Self::Explore => "explore",
            Self::Replay => "replay",
            Self::Judge => "judge",
            Self::Client => "client",
            Self::Server => "server",
            Self::Controller => "controller",
        }
    }
}

impl Report {
    pub(crate) fn new(mode: Mode) -> Self {
        Self { command: mode.name().into(), ..Self::default() }
    }

    pub(super) fn is_of_server(&self) -> bool {
        self.command == Mode::Server.name()
    }

    pub(crate) fn is_of_controller(&self) -> bool {
        self.command == Mode::Controller.name()
    }

    pub(crate) fn is_of_one_scenario(&self) -> bool {
        [Mode::Replay, Mode::Judge].iter().any(|mode| self.command == mode.name())
    }

    /// A known finding no longer reproduces.
    pub(crate) fn add_stale(&mut self, finding: FindingId) {
        if !self.stale_findings.contains(&finding) {
            self.stale.push(finding.to_string());
            self.stale_findings.push(finding);
        }
    }

    /// Rates the findings and puts them in order.
    pub(crate) fn conclude(&mut self, policy: &Policy, took: Duration) {
        self.findings.iter_mut().for_each(|finding| policy.rate(finding));
        self.sort_findings();
        self.enclosures.leniency = Some(policy.leniency.clone());
        self.seconds = took.as_secs_f64();
    }

    /// The gravest first. Among those, the bare watcher's, which have the plainest traces.
    pub(crate) fn sort_findings(&mut self) {
        let subjects = self.plan.as_ref().map_or(&[][..], |plan| &plan.subjects);
        let place = |finding: &Finding| subjects.iter().position(|name| *name == finding.subject);
        self.findings.sort_by(|a, b| {
            (a.standing(), place(a), a.identity()).cmp(&(b.standing(), place(b), b.identity()))
        });
    }
}
