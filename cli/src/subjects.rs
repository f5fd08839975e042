//! What this binary was built to judge.

use std::env;

use anyhow::{Result, anyhow};
use watchcheck::{KnownFindings, Subject};

use crate::output::quoted;

/// The kube release inside a `watchcheck` binary.
pub struct Build {
    pub(crate) kube: String,
    pub(crate) watchers: Vec<Subject>,
    pub(crate) known: KnownFindings,
    /// How a user starts this binary, for the commands that it prints.
    pub(crate) program: String,
}

impl Build {
    /// The bundled release.
    #[cfg(feature = "bundled")]
    pub fn bundled() -> Self {
        let under_cargo =
            env::var("CARGO_PKG_NAME").is_ok_and(|name| name == env!("CARGO_PKG_NAME"));
        let program = match under_cargo {
            true if cfg!(debug_assertions) => "cargo run --".into(),
            true => "cargo run --release --".into(),
            false => quoted(env::args_os().next().unwrap_or_else(|| "watchcheck".into())),
        };
        let (watchers, known) = (watchcheck::kube_subjects(), KnownFindings::bundled());
        Self { kube: "bundled".into(), watchers, known, program }
    }

    /// Another release or a checkout, as `cargo xtask kube` names it in `WATCHCHECK_KUBE`.
    pub fn other(watchers: Vec<Subject>) -> Self {
        let kube = env::var("WATCHCHECK_KUBE").unwrap_or_default();
        let program = format!("cargo xtask kube {}", quoted(&kube));
        Self { kube, watchers, known: KnownFindings::bundled().borrowed(), program }
    }

    /// Every built-in subject.
    pub(crate) fn subjects(&self) -> Vec<Subject> {
        [self.watchers.clone(), watchcheck::reference_subjects()].concat()
    }

    /// The subjects with these names, in the built-in order.
    pub(crate) fn subjects_named(&self, names: &[String]) -> Result<Vec<Subject>> {
        let mut subjects = self.subjects();
        let all: Vec<_> = subjects.iter().map(Subject::name).collect();
        if let Some(name) = names.iter().find(|name| !all.contains(&name.as_str())) {
            return Err(anyhow!("no subject is called {name:?}; choose from {}", all.join(", ")));
        }
        subjects.retain(|subject| names.iter().any(|name| name == subject.name()));
        Ok(subjects)
    }
}
