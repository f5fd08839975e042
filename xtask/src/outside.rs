//! Uses the library as a user does: from another crate, through a git dependency on `HEAD`.

use std::fs;
use std::path::Path;
use std::process::{Command, ExitCode};

use anyhow::{Result, ensure};

use crate::workspace::{cargo, root, run, target};

/// kube and the k8s-openapi that goes with it.
const RELEASES: [(&str, &str); 2] = [("5.3", "0.29"), ("2.0", "0.26")];
/// What only the command line and the built-in subjects need.
const UNWANTED: [&str; 6] = ["clap", "ctrlc", "indicatif", "mimalloc", "nix", "rustls"];
/// This test runs alone, so that the time which cargo prints is its own.
const EXPLORATION: &str = "every_interleaving_is_reconciled";
const FINDING: &str = "error[converges]: left-over-from-earlier-sync";

pub(crate) fn run_all() -> Result<ExitCode> {
    for (kube, openapi) in RELEASES {
        let folder = tempfile::tempdir()?;
        fs::write(folder.path().join("Cargo.toml"), manifest(kube, openapi))?;
        fs::copy(root().join("subjects/outside/tests.rs"), folder.path().join("tests.rs"))?;
        run(in_crate(folder.path(), "test")?.args(["--", "--skip", EXPLORATION]))?;
        run(in_crate(folder.path(), "test")?.args(["--", EXPLORATION, "--nocapture"]))?;

        let tree = stdout(in_crate(folder.path(), "tree")?.args(["--prefix=none"]))?;
        for name in UNWANTED {
            ensure!(!tree.contains(&format!("\n{name} v")), "the library pulls in {name}");
        }
        let mut kubes = tree.lines().filter_map(|line| line.strip_prefix("kube v"));
        ensure!(kubes.all(|version| version.starts_with(kube)), "there is a second kube:\n{tree}");

        let mut failing = in_crate(folder.path(), "test")?;
        let (first, second) = (stdout(failing.args(["--", "--ignored"]))?, stdout(&mut failing)?);
        let replays = |text: &str| text.matches("this is the saved scenario").count();
        ensure!(first.matches(FINDING).count() == 2, "a search missed the ghosts:\n{first}");
        ensure!(replays(&first) == 0 && replays(&second) == 2, "nothing was replayed:\n{second}");
        println!("kube {kube}: the sound cache passes, and the other fails and is replayed");
    }
    Ok(ExitCode::SUCCESS)
}

fn manifest(kube: &str, openapi: &str) -> String {
    let url = toml::Value::from(format!("file://{}", root().display()));
    format!(
        r#"[package]
name = "outside"
edition = "2024"

[[test]]
name = "tests"
path = "tests.rs"

[dependencies]
futures = "0.3"
k8s-openapi = {{ version = "{openapi}", features = ["earliest"] }}
kube = {{ version = "{kube}", default-features = false, features = ["client", "derive", "runtime"] }}
schemars = "1"
serde = {{ version = "1", features = ["derive"] }}
serde_json = "1"

[dev-dependencies]
watchcheck = {{ git = {url} }}

[profile.dev]
debug = false

# As the guide advises.
[profile.test]
opt-level = 1
"#
    )
}

fn in_crate(folder: &Path, subcommand: &str) -> Result<Command> {
    let mut command = cargo();
    command.arg(subcommand).current_dir(folder).env("CARGO_TARGET_DIR", target()?);
    Ok(command)
}

fn stdout(command: &mut Command) -> Result<String> {
    Ok(String::from_utf8(command.output()?.stdout)?)
}
