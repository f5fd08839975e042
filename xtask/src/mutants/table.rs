//! The results as Markdown, with an explanation for each survivor.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::fs;

use anyhow::{Result, ensure};
use serde::Deserialize;

use super::Fate;
use super::list::Mutant;
use crate::workspace::root;

#[derive(Deserialize)]
struct Survivors {
    survivor: Vec<Survivor>,
}

#[derive(Deserialize)]
struct Survivor {
    /// Parts of the names of the mutants that this explains.
    names: Vec<String>,
    what: String,
    changes_behaviour: bool,
    why: String,
}

struct Row<'a> {
    mutant: &'a Mutant,
    by_rules: bool,
    by_own_tests: bool,
}

pub(super) fn of(mutants: &[Mutant], fates: &BTreeMap<String, Fate>) -> Result<String> {
    let file = "subjects/kube/survivors.toml";
    let explained = toml::from_str::<Survivors>(&fs::read_to_string(root().join(file))?)?.survivor;
    let rows: Vec<_> = (mutants.iter())
        .filter_map(|mutant| match fates.get(&mutant.name)? {
            Fate::Tried { finding, fails_own_tests, .. } => {
                Some(Row { mutant, by_rules: finding.is_some(), by_own_tests: *fails_own_tests })
            }
            Fate::DoesNotCompile => None,
        })
        .collect();
    let explanation = |row: &Row| {
        let fits = |entry: &Survivor| entry.names.iter().any(|part| row.mutant.name.contains(part));
        explained.iter().position(fits).filter(|_| !row.by_rules)
    };
    let unexplained = rows.iter().filter(|row| !row.by_rules && explanation(row).is_none());
    let unexplained: Vec<_> = unexplained.map(|row| row.mutant.name.as_str()).collect();
    ensure!(unexplained.is_empty(), "{file} does not explain:\n{}", unexplained.join("\n"));

    let changes_behaviour =
        |row: &Row| explanation(row).is_none_or(|at| explained[at].changes_behaviour);
    let changing: Vec<_> = rows.iter().filter(|row| changes_behaviour(row)).collect();
    let mut text = headline(&changing)
        + "| Mutants | Compile | Change behaviour | Caught by the rules | Caught by kube-runtime's \
           tests | By the rules alone | By its tests alone |\n|---|--:|--:|--:|--:|--:|--:|\n";
    for (seeded, name) in [(false, "from cargo-mutants"), (true, "seeded faults")] {
        let made = mutants.iter().filter(|mutant| mutant.seeded == seeded).count();
        let count = |test: &dyn Fn(&Row) -> bool| {
            rows.iter().filter(|row| row.mutant.seeded == seeded && test(row)).count()
        };
        writeln!(
            text,
            "| {made} {name} | {} | {} | {} | {} | {} | {} |",
            count(&|_| true),
            count(&changes_behaviour),
            count(&|row| row.by_rules),
            count(&|row| row.by_own_tests),
            count(&|row| row.by_rules && !row.by_own_tests),
            count(&|row| !row.by_rules && row.by_own_tests),
        )?;
    }
    text += "\n| Survivors | Count | Change behaviour | Caught by its tests | Why no rule fails |\n\
             |---|--:|---|--:|---|\n";
    for (index, Survivor { what, changes_behaviour, why, .. }) in explained.iter().enumerate() {
        let group: Vec<_> = rows.iter().filter(|row| explanation(row) == Some(index)).collect();
        ensure!(!group.is_empty(), "{file} explains {what}, which no longer survives");
        let by_own_tests = group.iter().filter(|row| row.by_own_tests).count();
        let changes = if *changes_behaviour { "yes" } else { "no" };
        writeln!(text, "| {what} | {} | {changes} | {by_own_tests} | {why} |", group.len())?;
    }
    Ok(text + &merging_summary(mutants, fates)?)
}

/// The sentence that the README repeats.
fn headline(changing: &[&Row]) -> String {
    format!(
        "<!-- headline -->\nOf {} mutants that change kube-runtime's behaviour, the rules catch {}, \
         and its own tests {}.\n\n",
        changing.len(),
        changing.iter().filter(|row| row.by_rules).count(),
        changing.iter().filter(|row| row.by_own_tests).count(),
    )
}

/// Fails if merging made a difference to any mutant.
fn merging_summary(mutants: &[Mutant], fates: &BTreeMap<String, Fate>) -> Result<String> {
    let (mut explored, mut caught, mut hung) = (0, 0, 0);
    for mutant in mutants {
        if let Some(Fate::Tried { merging, .. }) = fates.get(&mutant.name) {
            let differences = merging.differences.join("\n");
            ensure!(differences.is_empty(), "merging matters to {}:\n{differences}", mutant.name);
            hung += usize::from(merging.hangs);
            explored += usize::from(!merging.hangs);
            caught += usize::from(!merging.hangs && merging.is_caught);
        }
    }
    Ok(format!(
        "\nOf the mutants that compile, {hung} hang, which ends any search. At the bounds (1, 1, 1), the \
         merged and the unmerged exploration give the same findings for the other {explored}, and catch \
         {caught} of them.\n"
    ))
}
