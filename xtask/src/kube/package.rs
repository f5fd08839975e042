//! The package that compiles the built-in subjects against another kube.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::Built;
use crate::workspace::{cache, cargo, root, target, write_if_changed};

/// The first major releases with a configurable `predicate_filter`, with a retry layer, and with all
/// that `newer.rs` uses.
const FILTER_SETTINGS: u64 = 3;
const DEFAULT_RETRY: u64 = 4;
const NEWER_PARTS: u64 = 4;

/// Pinned, because a later one may mend the gzip bug that old releases are on record for.
const TOWER_HTTP_0_6: &str = "=0.6.11";

pub(crate) struct Package {
    name: String,
    folder: PathBuf,
    version: String,
}

/// What differs from release to release.
struct Needs {
    version: String,
    major: u64,
    openapi: String,
    tower_http: String,
    backoff_crate: bool,
}

impl Package {
    /// `source` is the key that tells cargo where kube is. `extra` ends the manifest.
    pub(crate) fn write(name: &str, source: &str, extra: &str) -> Result<Self> {
        let folder = cache(&format!("kube/{name}"))?;
        let name = format!("watchcheck-kube-{name}");
        let needs = needs(&folder, source).context("cannot resolve its dependencies")?;
        write_if_changed(&folder.join("Cargo.toml"), manifest(&name, source, &needs) + extra)?;
        write_if_changed(&folder.join("main.rs"), crate_root(&needs))?;
        // Our lockfile pins everything that the two builds have in common.
        let lock = fs::read_to_string(root().join("Cargo.lock"))?;
        if write_if_changed(&folder.join("seed.lock"), &lock)? {
            fs::write(folder.join("Cargo.lock"), lock)?;
        }
        Ok(Self { name, folder, version: needs.version })
    }

    /// A cargo command on this package.
    pub(crate) fn cargo(&self, subcommand: &str) -> Result<Command> {
        let mut command = cargo();
        command.args([subcommand, "--manifest-path"]).arg(self.folder.join("Cargo.toml"));
        command.arg("--target-dir").arg(target()?);
        Ok(command)
    }

    /// The program, once it has been built. `kube` is how the user named the release.
    pub(crate) fn built(&self, kube: &str) -> Result<Built> {
        let program = target()?.join("debug").join(self.name.clone() + env::consts::EXE_SUFFIX);
        Ok(Built { program, kube: kube.into(), version: self.version.clone() })
    }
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
    let required = |name| version_of(name).with_context(|| format!("it does not use {name}"));
    Ok(Needs {
        version: required("kube")?.into(),
        major: required("kube")?.split('.').next().unwrap_or_default().parse()?,
        openapi: required("k8s-openapi")?.into(),
        tower_http: required("tower-http")?.into(),
        backoff_crate: version_of("backoff").is_some(),
    })
}

fn kube_dependency(source: &str) -> String {
    let features = r#""client", "gzip", "runtime", "unstable-runtime""#;
    format!("kube = {{ {source}, default-features = false, features = [{features}] }}\n")
}

fn manifest(name: &str, source: &str, needs: &Needs) -> String {
    let [model, harness, cli] = ["model", "harness", "cli"].map(|part| quoted(&root().join(part)));
    let (kube, openapi) = (kube_dependency(source), &needs.openapi);
    let is_published = source.starts_with("version");
    let tower_http = match needs.tower_http.starts_with("0.6.") && is_published {
        true => TOWER_HTTP_0_6,
        false => &needs.tower_http,
    };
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
http = "1"
serde = {{ version = "1", features = ["derive"] }}
serde_json = "1"
tokio = "1"
tower = {{ version = "0.5", features = ["retry", "util"] }}
tower-http = {{ version = "{tower_http}", features = ["decompression-gzip"] }}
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
    let modules = [
        ("backoff", needs.backoff_crate),
        ("default_client", false),
        ("newer", needs.major < NEWER_PARTS),
        ("predicate", needs.major < FILTER_SETTINGS),
        ("retry", needs.major < DEFAULT_RETRY),
        ("subjects/mod", false),
    ];
    let modules = modules.map(|(file, is_old)| {
        let folder = root().join(if is_old { "subjects/kube" } else { "harness/src/kube" });
        let (path, name) = (folder.join(format!("{file}.rs")), file.trim_end_matches("/mod"));
        format!("#[path = {path:?}]\nmod {name};\n")
    });
    modules.concat()
        + "
use watchcheck_harness::*;

fn main() -> std::process::ExitCode {
    let derived = subjects::derived_subjects(Some(default_client::subject()));
    watchcheck_cli::main(watchcheck_cli::Build::other(subjects::core_subjects(), derived))
}
"
}

pub(crate) fn quoted(path: &Path) -> String {
    toml::Value::from(path.to_string_lossy().as_ref()).to_string()
}
