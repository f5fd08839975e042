//! Builds the `watchcheck` commands against another kube: a published release or a checkout.

use std::ffi::OsString;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use crate::workspace::{cache, cargo, root, run};

/// The first release with `Init`, `InitApply` and `InitDone`.
const OLDEST: [u64; 3] = [0, 92, 0];

#[derive(clap::Args)]
pub(crate) struct Kube {
    /// A published version from 0.92.0 on, or the path of a kube checkout
    #[arg(value_name = "VERSION|PATH")]
    kube: String,
    /// A watchcheck command, such as `check --cases 1000`
    #[arg(required = true, trailing_var_arg = true, allow_hyphen_values = true)]
    command: Vec<OsString>,
}

impl Kube {
    pub(crate) fn run(self) -> Result<ExitCode> {
        let mut watchcheck = build(&self.kube)?.command();
        watchcheck.args(self.command);
        // Becoming the program lets Ctrl-C reach it alone, so that it can still report.
        #[cfg(unix)]
        let status = Err::<std::process::ExitStatus, _>(std::os::unix::process::CommandExt::exec(
            &mut watchcheck,
        ));
        #[cfg(not(unix))]
        let status = watchcheck.status();
        let code = status.context("cannot start the program that was built")?.code();
        Ok(ExitCode::from(code.and_then(|code| code.try_into().ok()).unwrap_or(2)))
    }
}

/// A `watchcheck` binary with another kube inside.
pub(crate) struct Built {
    program: PathBuf,
    kube: String,
}

impl Built {
    pub(crate) fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.env("WATCHCHECK_KUBE", &self.kube);
        command
    }
}

pub(crate) fn build(kube: &str) -> Result<Built> {
    let (name, source) = locate(kube)?;
    let folder = cache(&format!("kube/{name}"))?;
    let name = format!("watchcheck-kube-{name}");
    let needs = needs(&folder, &source).with_context(|| format!("cannot resolve kube {kube}"))?;
    write_if_changed(&folder.join("Cargo.toml"), &manifest(&name, &source, &needs))?;
    write_if_changed(&folder.join("main.rs"), &crate_root(&needs))?;
    // Our lockfile pins everything that the two builds have in common.
    let lock = fs::read_to_string(root().join("Cargo.lock"))?;
    if write_if_changed(&folder.join("seed.lock"), &lock)? {
        fs::write(folder.join("Cargo.lock"), lock)?;
    }

    let target =
        env::var_os("CARGO_TARGET_DIR").map_or_else(|| root().join("target"), PathBuf::from);
    let target = std::path::absolute(target)?;
    run(cargo()
        .args(["build", "--manifest-path"])
        .arg(folder.join("Cargo.toml"))
        .arg("--target-dir")
        .arg(&target))?;
    let program = target.join("debug").join(name + env::consts::EXE_SUFFIX);
    Ok(Built { program, kube: kube.into() })
}

/// A name for the build, and the key that tells cargo where kube is.
fn locate(kube: &str) -> Result<(String, String)> {
    let numbers: Option<Vec<u64>> = kube.split('.').map(|number| number.parse().ok()).collect();
    if let Some(version @ [_, _, _]) = numbers.as_deref() {
        ensure!(version >= &OLDEST[..], "kube {kube} is too old: the first supported is 0.92.0");
        return Ok((kube.replace('.', "-"), format!("version = \"={kube}\"")));
    }
    let candidates = [Path::new(kube).join("kube"), kube.into()];
    let Some(folder) = candidates.iter().find(|folder| folder.join("Cargo.toml").is_file()) else {
        bail!("{kube:?} is neither a version, such as 0.92.0, nor the folder of a kube checkout");
    };
    let folder = folder.canonicalize()?;
    let mut hasher = DefaultHasher::new();
    folder.hash(&mut hasher);
    Ok((format!("checkout-{:08x}", hasher.finish() as u32), format!("path = {}", quoted(&folder))))
}

/// What differs from release to release.
struct Needs {
    openapi: String,
    backoff_crate: bool,
}

/// Asks cargo what this kube depends on, through a package that depends on nothing else.
fn needs(folder: &Path, source: &str) -> Result<Needs> {
    let probe = folder.join("probe");
    fs::create_dir_all(&probe)?;
    let manifest = format!(
        "[package]\nname = \"probe\"\nedition = \"2024\"\n[lib]\npath = \"lib.rs\"\n[workspace]\n\
         [dependencies]\n{}",
        kube_dependency(source)
    );
    write_if_changed(&probe.join("Cargo.toml"), &manifest)?;
    let output = cargo()
        .args(["metadata", "--format-version=1", "--filter-platform=host-tuple", "--manifest-path"])
        .arg(probe.join("Cargo.toml"))
        .stderr(Stdio::inherit())
        .output()?;
    ensure!(output.status.success(), "cargo metadata ended with {}", output.status);
    let metadata: Value = serde_json::from_slice(&output.stdout)?;
    let version_of = |name: &str| {
        let mut packages = metadata["packages"].as_array()?.iter();
        packages.find(|package| package["name"] == name)?["version"].as_str()
    };
    Ok(Needs {
        openapi: version_of("k8s-openapi").context("it does not depend on k8s-openapi")?.into(),
        backoff_crate: version_of("backoff").is_some(),
    })
}

fn kube_dependency(source: &str) -> String {
    format!(
        "kube = {{ {source}, default-features = false, features = [\"client\", \"runtime\"] }}\n"
    )
}

fn manifest(name: &str, source: &str, needs: &Needs) -> String {
    let [model, harness, cli] = ["model", "harness", "cli"].map(|part| quoted(&root().join(part)));
    let (kube, openapi) = (kube_dependency(source), &needs.openapi);
    let backoff = if needs.backoff_crate { "backoff = \"0.4\"\n" } else { "" };
    format!(
        r#"[package]
name = "{name}"
edition = "2024"

[[bin]]
name = "{name}"
path = "main.rs"

[workspace]

[dependencies]
{kube}{backoff}k8s-openapi = {{ version = "{openapi}", features = ["latest"] }}
fastrand = "2"
futures = {{ version = "0.3", default-features = false }}
tokio = "1"
watchcheck-model = {{ path = {model} }}
watchcheck-harness = {{ path = {harness}, default-features = false }}
watchcheck-cli = {{ path = {cli}, default-features = false }}

[profile.dev]
opt-level = 1
debug = false

# Nearly all of it is types that are never used here, and optimising them takes minutes.
[profile.dev.package.k8s-openapi]
opt-level = 0
"#
    )
}

/// The adapter's own source, compiled as if it were still inside the harness.
fn crate_root(needs: &Needs) -> String {
    let backoff = match needs.backoff_crate {
        true => root().join("subjects/kube/backoff.rs"),
        false => root().join("harness/src/kube/backoff.rs"),
    };
    let watcher = root().join("harness/src/kube/watcher.rs");
    format!(
        r#"#[path = {backoff:?}]
mod backoff;
#[path = {watcher:?}]
mod watcher;

use watchcheck_harness::{{Session, Subject}};

fn main() -> std::process::ExitCode {{
    watchcheck_cli::main(watchcheck_cli::Build::other(watcher::subjects()))
}}
"#
    )
}

fn quoted(path: &Path) -> String {
    toml::Value::from(path.to_string_lossy().as_ref()).to_string()
}

/// Leaves an unchanged file alone, so that cargo does not rebuild. Says whether it wrote.
fn write_if_changed(path: &Path, text: &str) -> Result<bool> {
    if fs::read_to_string(path).is_ok_and(|old| old == text) {
        return Ok(false);
    }
    fs::write(path, text).with_context(|| format!("cannot write {}", path.display()))?;
    Ok(true)
}
