//! A copy of the bundled kube-runtime, and the two judges that are built on it.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::Value;

use super::Fate;
use super::list::Mutant;
use super::merging;
use crate::kube::{Package, Published, quoted};
use crate::workspace::{cache, cargo, run, target, write_if_changed};

/// Most mutants fall to the first search, so the others are rarely paid for. The last is a default run.
const SEARCHES: [&str; 3] =
    ["check --seed 1 --cases 1500", "check --seed 2 --cases 20000", "check --seed 3"];
/// Its own tests take under two seconds. A mutant that hangs them counts as caught.
const OWN_TESTS_TIME: Duration = Duration::from_secs(20);

/// What a mutant changes is built again and again, so it is built incrementally. The rest is built
/// once, for speed.
const PROFILE: &str = r#"
[profile.dev.package."*"]
opt-level = 2
debug-assertions = false
incremental = false

[profile.dev.package.kube-runtime]
opt-level = 1
incremental = true

[profile.dev.package.watchcheck-kube-mutant]
debug-assertions = false
"#;

/// A new finding.
#[derive(Deserialize)]
struct Caught {
    subject: String,
    rule: String,
    cause: String,
}

pub(super) struct Bench {
    pub(super) source: PathBuf,
    package: Package,
}

impl Bench {
    pub(super) fn new() -> Result<Self> {
        let published = Published::find("kube-runtime")?;
        let version = &published.version;
        let source = cache("mutants")?.join("kube-runtime");
        for (path, content) in published.files()? {
            write_if_changed(&source.join(path), content)?;
        }
        // Publishing drops the tests' dependency on `kube`, which is given by path.
        let manifest = fs::read_to_string(source.join("Cargo.toml"))?
            + &format!(
                "\n[dev-dependencies.kube]\nversion = \"={version}\"\ndefault-features = false\n\
                 features = [\"client\"]\n\n[profile.dev]\ndebug = false\n\n[workspace]\n"
            );
        fs::write(source.join("Cargo.toml"), manifest)?;
        let patch = format!("[patch.crates-io]\nkube-runtime = {{ path = {} }}\n", quoted(&source));
        let extra = PROFILE.to_owned() + &patch;
        let package = Package::write("mutant", &format!("version = \"={version}\""), &extra)?;
        let bench = Self { source, package };
        run(&mut bench.package.cargo("build")?)?;
        run(bench.own_tests()?.arg("--no-run"))?;
        ensure!(bench.finding()?.is_none(), "the rules fail kube-runtime with no mutation");
        ensure!(!bench.fails_own_tests()?, "kube-runtime fails its own tests with no mutation");
        Ok(bench)
    }

    /// `own_tests` is their verdict, if an earlier run has it.
    pub(super) fn try_mutant(&self, mutant: &Mutant, own_tests: Option<bool>) -> Result<Fate> {
        let path = self.source.join(&mutant.file);
        let original = fs::read_to_string(&path)?;
        let mut mutated = original.clone();
        mutated.replace_range(mutant.bytes.clone(), &mutant.replacement);
        fs::write(&path, mutated)?;
        let fate = self.judge(mutant, own_tests);
        fs::write(&path, original)?;
        let is_broken = mutant.seeded && matches!(fate, Ok(Fate::DoesNotCompile));
        ensure!(!is_broken, "the seeded fault {:?} does not compile", mutant.name);
        fate.with_context(|| mutant.name.clone())
    }

    fn judge(&self, mutant: &Mutant, own_tests: Option<bool>) -> Result<Fate> {
        if !quiet(&mut self.package.cargo("build")?).status()?.success() {
            return Ok(Fate::DoesNotCompile);
        }
        let fails_own_tests = own_tests.map_or_else(|| self.fails_own_tests(), Ok)?;
        let caught = self.finding()?;
        let subject =
            caught.as_ref().map_or(merging::likely_subject(mutant), |caught| &caught.subject);
        let merging = merging::compare(&self.package.built("mutant")?, subject)?;
        let finding = caught.map(|caught| format!("{} {}", caught.rule, caught.cause));
        Ok(Fate::Tried { finding, fails_own_tests, merging })
    }

    /// Only a new finding counts: not a known one that has gone, nor a situation that was missed.
    fn finding(&self) -> Result<Option<Caught>> {
        let watchcheck = self.package.built("mutant")?;
        for search in SEARCHES {
            let report = watchcheck.report(search)?;
            let findings = report["findings"].as_array().context("the report has no findings")?;
            if let Some(new) = findings.iter().find(|finding| finding["known"] == false) {
                return Ok(Some(Caught::deserialize(new)?));
            }
        }
        Ok(None)
    }

    fn fails_own_tests(&self) -> Result<bool> {
        let mut build = self.own_tests()?;
        let built =
            build.args(["--no-run", "--message-format=json"]).stderr(Stdio::null()).output()?;
        let messages = built.stdout.split(|byte| *byte == b'\n');
        let messages = messages.filter_map(|line| serde_json::from_slice::<Value>(line).ok());
        let mut programs =
            messages.filter_map(|line| line["executable"].as_str().map(String::from));
        let program = programs.next().context("its own tests do not compile")?;
        let mut tests = quiet(Command::new(program).current_dir(&self.source)).spawn()?;
        let started = Instant::now();
        while started.elapsed() < OWN_TESTS_TIME {
            match tests.try_wait()? {
                Some(status) => return Ok(!status.success()),
                None => std::thread::sleep(Duration::from_millis(50)),
            }
        }
        tests.kill().and_then(|()| tests.wait())?;
        Ok(true)
    }

    /// The tests that need a cluster are marked as ignored, and stay so.
    fn own_tests(&self) -> Result<Command> {
        let mut command = cargo();
        command.args(["test", "--lib", "--all-features", "--target-dir"]).arg(target()?);
        command.current_dir(&self.source);
        Ok(command)
    }
}

fn quiet(command: &mut Command) -> &mut Command {
    command.stdout(Stdio::null()).stderr(Stdio::null())
}
