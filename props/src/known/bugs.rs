//! The bugs behind the bundled known findings. One bug may show in many subjects, and break several rules.

use std::fmt;
use std::sync::LazyLock;

use serde::Deserialize;

use super::{KnownFinding, KnownFindings, bundled_text};
use crate::Finding;

/// The bare watcher in its two modes, which the other built-in subjects are built on.
const WATCHERS: [&str; 2] = ["list-watch", "streaming-list"];

static ENTRIES: LazyLock<KnownFindings> = LazyLock::new(KnownFindings::bundled);
static BUGS: LazyLock<Vec<Bug>> = LazyLock::new(|| {
    #[derive(Deserialize)]
    struct Document {
        bug: Vec<Bug>,
    }
    let document = toml::from_str::<Document>(bundled_text("bugs.toml"));
    document.expect("the bundled files are checked by this crate's tests").bug
});

/// A bug of the bundled kube release. Its texts are Markdown.
#[derive(Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Bug {
    pub(crate) number: u32,
    pub(crate) title: String,
    pub(crate) harm: String,
    kind: Kind,
    causes: Vec<String>,
    /// Where it is in kube's source.
    pub(crate) place: String,
    pub(crate) about: String,
    pub(crate) fix: Option<String>,
    /// What was seen against a real kube-apiserver.
    pub(crate) confirmed: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Kind {
    Bug,
    Documented,
    BrokenServer,
}

impl Bug {
    /// The gravest first.
    pub(crate) fn all() -> &'static [Self] {
        &BUGS
    }

    pub(crate) fn numbered(number: u32) -> Option<&'static Self> {
        BUGS.iter().find(|bug| bug.number == number)
    }

    /// The bug that a bundled entry with this subject, rule and cause belongs to.
    pub(crate) fn of_entry(identity: (&str, &str, &str)) -> Option<&'static Self> {
        let entry = bundled_entry(identity)?;
        BUGS.iter().find(|bug| bug.causes.contains(&entry.cause))
    }

    /// Its entries on the bundled list.
    pub(crate) fn entries(&self) -> impl Iterator<Item = &'static KnownFinding> {
        ENTRIES.iter().filter(|entry| self.causes.contains(&entry.cause))
    }

    /// Its harm, and what makes that matter less.
    pub(crate) fn weight(&self) -> String {
        let proviso = match self.kind {
            Kind::Bug => "",
            Kind::Documented => "; documented",
            Kind::BrokenServer => "; needs a broken server",
        };
        format!("{}{proviso}", self.harm)
    }
}

/// Its number, title and harm.
impl fmt::Display for Bug {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}. {} ({})", self.number, self.title, self.weight())
    }
}

pub(crate) fn bundled_entries() -> impl Iterator<Item = &'static KnownFinding> {
    ENTRIES.iter()
}

fn bundled_entry(identity: (&str, &str, &str)) -> Option<&'static KnownFinding> {
    ENTRIES.iter().find(|entry| entry.identity() == identity)
}

impl Finding {
    /// The bug of kube's that this shows, whether or not the run accepts it.
    pub(crate) fn bug(&self) -> Option<&'static Bug> {
        Bug::of_entry(self.bundled_entry()?.identity())
    }

    /// The bundled entry that this is, or follows from.
    pub(crate) fn bundled_entry(&self) -> Option<&'static KnownFinding> {
        let under = |subject: &str| bundled_entry((subject, &self.rule, &self.cause));
        // A user's pipeline may have the name of a built-in subject, but has none of these marks.
        let is_built_in = |entry: &&KnownFinding| {
            WATCHERS.contains(&self.subject.as_str())
                || !self.shares_code_with.is_empty()
                || self.reason.as_ref() == Some(&entry.reason)
        };
        match &self.follows_from {
            Some(source) => bundled_entry(source.identity()),
            None => (under(&self.subject).filter(is_built_in)).or_else(|| {
                self.inherited.iter().chain(&self.shares_code_with).find_map(|name| under(name))
            }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_entry_belongs_to_one_bug_and_each_cause_to_an_entry() {
        for entry in bundled_entries() {
            let bugs = Bug::all().iter().filter(|bug| bug.causes.contains(&entry.cause));
            assert_eq!(bugs.count(), 1, "{}", entry.cause);
        }
        for bug in Bug::all() {
            assert_eq!(Bug::numbered(bug.number), Some(bug));
            assert!(bug.causes.iter().all(|cause| bug.entries().any(|it| it.cause == *cause)));
            assert_eq!(bug.fix.is_none(), bug.kind == Kind::Documented, "{bug}");
        }
    }
}
