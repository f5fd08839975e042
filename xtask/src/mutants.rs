//! Measures how sharp the rules are: each mutant of kube-runtime is held against `watchcheck check`
//! and against kube-runtime's own tests. Each is also explored with and without merging.

mod bench;
mod list;
mod merging;
mod table;

use std::collections::BTreeMap;
use std::fs;
use std::process::ExitCode;

use anyhow::Result;
use bench::Bench;
use serde::{Deserialize, Serialize};

use crate::workspace::cache;

#[derive(clap::Args)]
pub(crate) struct Mutants {
    /// Keep the results of the last run, and try only the mutants that it did not get to
    #[arg(long)]
    resume: bool,
    /// With --resume, also try again those that the rules missed
    #[arg(long, requires = "resume")]
    survivors: bool,
    /// Write the result into docs/evidence/track-record.md
    #[arg(long)]
    update: bool,
    /// Try only the mutants whose names contain one of these, and print no table
    #[arg(conflicts_with = "update")]
    names: Vec<String>,
}

/// What became of one mutant.
#[derive(Clone, Serialize, Deserialize)]
enum Fate {
    DoesNotCompile,
    Tried {
        /// The rule and cause of a new finding.
        finding: Option<String>,
        fails_own_tests: bool,
        merging: merging::Comparison,
    },
}

impl Mutants {
    pub(crate) fn run(self) -> Result<ExitCode> {
        let bench = Bench::new()?;
        let mutants = [list::seeded(&bench.source)?, list::generated(&bench.source)?].concat();
        let saved = cache("mutants")?.join("results.json");
        let mut fates: BTreeMap<String, Fate> = match fs::read(&saved) {
            Ok(bytes) if self.resume => serde_json::from_slice(&bytes)?,
            _ => BTreeMap::new(),
        };
        for (number, mutant) in (1..).zip(&mutants).filter(|(_, mutant)| self.selects(mutant)) {
            let own_tests = match fates.get(&mutant.name) {
                Some(&Fate::Tried { finding: None, fails_own_tests, .. }) if self.survivors => {
                    Some(fails_own_tests)
                }
                Some(_) => continue,
                None => None,
            };
            let fate = bench.try_mutant(mutant, own_tests)?;
            if let Fate::Tried { finding, merging, .. } = &fate {
                let finding = finding.as_deref().unwrap_or("SURVIVED");
                println!("{number}/{}: {}: {finding}", mutants.len(), mutant.name);
                merging.differences.iter().for_each(|text| println!("  merging differs: {text}"));
            }
            fates.insert(mutant.name.clone(), fate);
            fs::write(&saved, serde_json::to_vec_pretty(&fates)?)?;
        }
        if !self.names.is_empty() {
            return Ok(ExitCode::SUCCESS);
        }
        let table = table::of(&mutants, &fates)?;
        println!("\n{table}");
        if self.update {
            crate::page::sync("docs/evidence/track-record.md", "mutants", &table, true)?;
        }
        Ok(ExitCode::SUCCESS)
    }

    fn selects(&self, mutant: &list::Mutant) -> bool {
        self.names.is_empty() || self.names.iter().any(|part| mutant.name.contains(part))
    }
}
