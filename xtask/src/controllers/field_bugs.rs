//! Publicly reported bugs, each in a release that had it and in one that has its fix.

use std::path::Path;

use anyhow::{Result, ensure};

use super::Prepared;
use crate::judged::{Judged, at_once};

struct Bug {
    report: &'static str,
    /// One sort of the default run's cases, all of which are tried.
    cases: &'static str,
    finding: (&'static str, &'static str),
    broken: &'static str,
    fixed: &'static str,
}

const BUGS: [Bug; 3] = [
    Bug {
        report: "https://github.com/kubernetes/kubernetes/issues/130103",
        cases: "lag",
        finding: ("same-lifecycle", "surplus-Pod"),
        broken: "job-1.30.3",
        fixed: "job",
    },
    Bug {
        report: "https://github.com/kubernetes/kubernetes/issues/114603",
        cases: "rival",
        finding: ("keeps-others-work", "deletes-others-PersistentVolumeClaim"),
        broken: "collector-1.30.3",
        fixed: "collector",
    },
    Bug {
        report: "https://github.com/nolar/kopf/pull/844",
        cases: "lag",
        finding: ("same-lifecycle", "surplus-ConfigMap"),
        broken: "kopf-1.41.1",
        fixed: "kopf-1.42.0",
    },
];

pub(super) fn check(watchcheck: &Path) -> Result<()> {
    let sides = BUGS.iter().flat_map(|bug| [(bug, bug.broken), (bug, bug.fixed)]);
    let sides = sides
        .map(|(bug, name)| Ok((bug, Prepared::named(watchcheck, name)?)))
        .collect::<Result<Vec<_>>>()?;
    at_once(sides.len(), &sides, |(bug, prepared)| bug.check(prepared)).map(drop)
}

impl Bug {
    fn check(&self, prepared: &Prepared) -> Result<()> {
        let (Self { report, finding: (rule, cause), .. }, name) = (self, prepared.controller.name);
        let judged =
            Judged::by(&mut prepared.reporting(&["--case", self.cases], self.cases)?, name)?;
        let (shows, doubts) =
            (judged.findings().contains(&self.finding), &judged.report["inconclusive"]);
        ensure!(
            shows == (name == self.broken),
            "{report}: {name} has {:?}; doubts: {doubts}",
            judged.findings()
        );
        ensure!(
            shows || doubts.as_array().is_none_or(Vec::is_empty),
            "{report}: {name} leaves doubts: {doubts}"
        );
        let outcome = if shows { format!("{rule}: {cause}") } else { "not shown".into() };
        println!("{report}: {name}: {outcome}, in {} cases", judged.report["effort"]["singles"]);
        Ok(())
    }
}
