//! Sorts a report's findings into those that are one bug, for people. Each stays in the JSON.

use super::Report;
use crate::Finding;
use crate::finding::Standing;
use crate::known::Bug;

/// The findings that one bug gives, in whatever subjects and under whatever rules.
pub(crate) struct Group<'a> {
    /// Never empty. The first is the gravest, and stands for them all.
    pub(crate) findings: Vec<&'a Finding>,
}

/// What findings have in common if they are surely one bug.
#[derive(PartialEq)]
enum Origin<'a> {
    Bug(&'static Bug),
    Cause { rule: &'a str, cause: &'a str },
}

impl Finding {
    fn origin(&self) -> Origin<'_> {
        let (_, rule, cause) =
            self.follows_from.as_ref().map_or(self.identity(), |id| id.identity());
        self.bug().map_or(Origin::Cause { rule, cause }, Origin::Bug)
    }
}

impl<'a> Group<'a> {
    pub(crate) fn lead(&self) -> &'a Finding {
        self.findings[0]
    }

    pub(crate) fn others(&self) -> &[&'a Finding] {
        &self.findings[1..]
    }

    pub(crate) fn standing(&self) -> Standing {
        self.lead().standing()
    }

    /// Whether the shortest trace of one of its findings shows one of the other's too.
    fn comes_with(&self, other: &Self) -> bool {
        let mut companions = self.findings.iter().flat_map(|finding| &finding.shown_with);
        companions.any(|id| other.findings.iter().any(|f| f.rule == id.rule && f.cause == id.cause))
    }

    /// Two that cannot be shrunk apart are taken for one, unless they are on record as two bugs.
    fn is_inseparable_from(&self, other: &Self) -> bool {
        let has_bug = |group: &Self| group.findings.iter().any(|found| found.bug().is_some());
        !(has_bug(self) && has_bug(other)) && self.comes_with(other) && other.comes_with(self)
    }
}

impl Report {
    /// The gravest first, and kube's bugs in the order of their harm.
    pub(crate) fn groups(&self) -> Vec<Group<'_>> {
        let mut alike: Vec<(Origin, Group)> = Vec::new();
        for finding in &self.findings {
            let origin = finding.origin();
            match alike.iter_mut().find(|(other, _)| *other == origin) {
                Some((_, group)) => group.findings.push(finding),
                None => alike.push((origin, Group { findings: vec![finding] })),
            }
        }
        // Only a search shrinks far enough to tell that two findings always come together.
        let is_search = self.plan.is_some();
        let mut groups: Vec<Group> = Vec::new();
        for (_, group) in alike {
            match groups.iter_mut().find(|other| is_search && other.is_inseparable_from(&group)) {
                Some(other) => other.findings.extend(group.findings),
                None => groups.push(group),
            }
        }
        for group in &mut groups {
            group.findings.sort_by_key(|found| (found.standing(), found.bug().is_none()));
        }
        let place = |bug| Bug::all().iter().position(|other| other == bug);
        groups.sort_by_key(|group| (group.standing(), group.lead().bug().map(place)));
        groups
    }

    /// How many bugs have this standing.
    pub(super) fn count(&self, standing: Standing) -> u64 {
        self.groups().iter().filter(|group| group.standing() == standing).count() as u64
    }
}
