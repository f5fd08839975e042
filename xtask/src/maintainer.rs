//! Follows docs/guides/fix-a-bug.md on a checkout with a raised version, through a git dependency on
//! `HEAD`: fix, half-fix, revert, and break.

use std::fs;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};

use crate::kube::{Checkout, Edit, Fix};
use crate::workspace::{cargo, root, target, write_if_changed};

const WATCHER: &str = "kube-runtime/src/watcher.rs";
const REGRESSION: &str = "
#[test]
fn regression() {
    suite().replay(\"http-410.toml\");
}
";

/// A checkout with the guide's package in it.
struct Walk {
    checkout: Checkout,
}

pub(crate) fn run_all() -> Result<ExitCode> {
    let folder = tempfile::tempdir()?;
    let walk = Walk::new(Checkout::with_members(folder.path().into(), &["listwatch"])?)?;
    let fixes = Fix::all()?;
    let fix = fixes.iter().find(|fix| fix.bug == 5).context("there is no fix for bug 5")?;

    walk.turn_to(None, "[]")?;
    walk.fails("regression", "bug: 5. HTTP 410")?;
    let passed = walk.passes("search", "0 new findings, 15 known")?;
    println!(
        "stock kube: {}",
        passed.lines().find(|it| it.starts_with("pass")).unwrap_or_default()
    );
    walk.fails("traces", "new or differ")?;
    ensure!(walk.accept_snapshots()?.len() > 60, "one run must leave every snapshot");
    walk.passes("traces", "")?;

    walk.turn_to(Some(fix), "[]")?;
    walk.fails("search", "add 5 to `fixed`")?;
    walk.turn_to(Some(fix), "[5]")?;
    walk.passes("search", "14 known")?;
    walk.passes("regression", "")?;
    walk.fails("traces", "new or differ")?;
    let changed = walk.accept_snapshots()?;
    ensure!(changed.iter().all(|name| name.contains("bug-05")), "the fix changed {changed:?}");
    println!("a fix is told, and changes only its own {} snapshots", changed.len());

    walk.turn_to(None, "[5]")?;
    walk.fails("search", "listed as fixed, bug 5")?;
    println!("its revert fails");

    walk.turn_to(Some(&first_page_timeout()), "[]")?;
    walk.passes("search", "is not fixed: its scenario no longer shows it")?;
    walk.turn_to(Some(&first_page_timeout()), "[4]")?;
    walk.fails("search", "listed as fixed, bug 4")?;
    println!("half a fix is not taken for a whole one");

    walk.turn_to(Some(&dropped_deletes()), "[]")?;
    walk.fails("search", "error[no-gap]: change-skipped")?;
    println!("a watcher that drops every delete fails");
    Ok(ExitCode::SUCCESS)
}

fn first_page_timeout() -> Fix {
    let limit = "if lp.continue_token.is_none() { 300 } else { 86_400 }";
    let to = format!(
        "tokio::time::timeout(Duration::from_secs({limit}), api.list(&lp)).await\
         .unwrap_or_else(|elapsed| Err(ClientErr::Service(elapsed.into())))"
    );
    Fix::of(Edit { file: WATCHER.into(), line: 620, from: "api.list(&lp).await".into(), to })
}

/// A seeded fault.
fn dropped_deletes() -> Fix {
    let (from, to) = ("Some(Ok(Event::Delete(obj)))".into(), "None".into());
    Fix::of(Edit { file: WATCHER.into(), line: 736, from, to })
}

impl Walk {
    fn new(checkout: Checkout) -> Result<Self> {
        let read = |name: &str| fs::read_to_string(root().join(name));
        let url = toml::Value::from(format!("file://{}", root().display())).to_string();
        for (name, text) in [
            ("Cargo.toml", read("subjects/maintainer/package.toml")?.replace("\"URL\"", &url)),
            ("tests/suite.rs", read("subjects/maintainer/suite.rs")? + REGRESSION),
            ("http-410.toml", read("props/known/http-410.toml")?),
        ] {
            write_if_changed(&checkout.folder.join("listwatch").join(name), text)?;
        }
        Ok(Self { checkout })
    }

    /// Gives kube this change and no other, and `known.toml` this list of fixed bugs.
    fn turn_to(&self, change: Option<&Fix>, fixed: &str) -> Result<()> {
        self.checkout.write(change.cloned().as_slice())?;
        let package = self.checkout.folder.join("listwatch");
        let known = fs::read_to_string(root().join("subjects/maintainer/known.toml"))?;
        fs::write(package.join("known.toml"), known.replace("[]", fixed))?;
        // Each step must fail by its own search, not by what an earlier one saved.
        let saved = package.join("watchcheck-regressions");
        Ok(if saved.exists() { fs::remove_dir_all(saved) } else { Ok(()) }?)
    }

    fn passes(&self, test: &str, saying: &str) -> Result<String> {
        self.run(test, "test result: ok. 1 passed", saying)
    }

    fn fails(&self, test: &str, saying: &str) -> Result<String> {
        self.run(test, "test result: FAILED. 0 passed; 1 failed", saying)
    }

    fn run(&self, test: &str, outcome: &str, saying: &str) -> Result<String> {
        let output = (cargo().args(["test", "-p", "listwatch", test, "--", "--show-output"]))
            .current_dir(&self.checkout.folder)
            .env("CARGO_TARGET_DIR", target()?)
            .env("INSTA_UPDATE", "new")
            .output()?;
        let [text, errors] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
        let is_expected = text.contains(outcome) && text.contains(saying);
        ensure!(
            is_expected,
            "`{test}` must end in {outcome:?} and say {saying:?}:\n{errors}{text}"
        );
        Ok(text.into())
    }

    /// Does as `cargo insta accept`, and returns the names.
    fn accept_snapshots(&self) -> Result<Vec<String>> {
        let mut names = Vec::new();
        for entry in fs::read_dir(self.checkout.folder.join("listwatch/tests/snapshots"))? {
            let (path, name) = entry.map(|entry| (entry.path(), entry.file_name()))?;
            if path.extension().is_some_and(|extension| extension == "new") {
                fs::rename(&path, path.with_extension(""))?;
                names.push(name.to_string_lossy().into_owned());
            }
        }
        Ok(names)
    }
}
