//! What this binary was built to judge.

use std::env;

use anyhow::{Result, anyhow};
use watchcheck::{KnownFindings, Subject};

use crate::output::quoted;

#[cfg(feature = "bundled")]
const BUNDLED_KUBE: &str = "5.3.0";

/// The kube release inside a `watchcheck` binary.
pub struct Build {
    pub(crate) kube: String,
    pub(crate) watchers: Vec<Subject>,
    derived: Vec<Subject>,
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
        let (watchers, known) = (watchcheck::core_subjects(), KnownFindings::bundled());
        Self {
            kube: BUNDLED_KUBE.into(),
            watchers,
            derived: watchcheck::derived_subjects(),
            known,
            program,
        }
    }

    /// Another release or a checkout, as `cargo xtask kube` names it in the environment.
    pub fn other(watchers: Vec<Subject>, derived: Vec<Subject>) -> Self {
        let kube = env::var("WATCHCHECK_KUBE").unwrap_or_default();
        let program = format!("cargo xtask kube {}", quoted(&kube));
        let kube = env::var("WATCHCHECK_KUBE_VERSION").unwrap_or(kube);
        Self { kube, watchers, derived, known: KnownFindings::bundled().borrowed(), program }
    }

    /// Every built-in subject.
    pub(crate) fn subjects(&self) -> Vec<Subject> {
        [self.watchers.clone(), self.derived.clone(), watchcheck::reference_subjects()].concat()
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

#[cfg(all(test, feature = "bundled"))]
mod tests {
    #[test]
    fn reports_name_the_kube_that_is_built_in() {
        let manifest = std::fs::read_to_string("../Cargo.toml").unwrap();
        assert!(manifest.contains(&format!("kube = {{ version = \"={}\"", super::BUNDLED_KUBE)));
    }
}
