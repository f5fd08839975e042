//! Builds the client programs of `subjects/clients` in the cache.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::workspace::{cache, root, run};

/// client-node needs Node.js 22, and from 23.6 on Node.js runs TypeScript as it is.
const NODE: &str = "nodejs=24.16.0";

/// A path under `subjects/clients`.
pub(super) fn source(path: &str) -> PathBuf {
    root().join("subjects/clients").join(path)
}

/// The client-go informer's executable.
pub(super) fn go() -> Result<PathBuf> {
    let program = cache("clients/client-go")?.join("informer");
    run(Command::new("go").current_dir(source("client-go")).args(["build", "-o"]).arg(&program))?;
    Ok(program)
}

/// The interpreter of a virtual environment that holds the requirements in `folder`.
pub(super) fn python(folder: &str) -> Result<PathBuf> {
    let built = build_once(folder, &["requirements.txt"], |built| {
        run(Command::new("python3").args(["-m", "venv"]).arg(built))?;
        run(Command::new(built.join("bin/pip"))
            .args(["install", "--quiet", "--disable-pip-version-check"])
            .args(["--no-deps", "--requirement", "requirements.txt"])
            .current_dir(built))
    })?;
    Ok(built.join("bin/python"))
}

/// The Node.js executable.
pub(super) fn node() -> Result<PathBuf> {
    let prefix = cache("clients")?.join(NODE.replace('=', "-"));
    let node = prefix.join("bin/node");
    if !node.exists() {
        run(Command::new("micromamba")
            .args(["create", "--quiet", "--yes", "--override-channels"])
            .args(["--channel", "conda-forge", NODE, "--prefix"])
            .arg(&prefix))?;
    }
    Ok(node)
}

/// A folder with the packages that `folder` locks.
pub(super) fn node_project(folder: &str) -> Result<PathBuf> {
    build_once(folder, &["package.json", "package-lock.json"], |built| {
        run(Command::new("npm")
            .args(["ci", "--loglevel=error", "--ignore-scripts"])
            .args(["--no-audit", "--no-fund"])
            .current_dir(built))?;
        // Node.js saves compiled code when it exits, which a client under test never does.
        run(Command::new(node()?)
            .args([
                "--eval",
                "Object.keys(require('./package.json').dependencies).map(name => import(name))",
            ])
            .env("NODE_COMPILE_CACHE", built.join("compiled"))
            .current_dir(built))
    })
}

/// The folder that holds the fabric8 informer's jar.
pub(super) fn fabric8() -> Result<PathBuf> {
    let files = ["pom.xml", "src/main/java/Informer.java"];
    let built = build_once("fabric8", &files, |built| {
        run(Command::new("mvn").args(["--quiet", "--batch-mode", "package"]).current_dir(built))
    })?;
    Ok(built.join("target"))
}

/// Copies `files` of `folder` into the cache and builds there, unless they have not changed.
fn build_once(
    folder: &str,
    files: &[&str],
    build: impl FnOnce(&Path) -> Result<()>,
) -> Result<PathBuf> {
    let mut contents = Vec::new();
    for file in files {
        let path = source(folder).join(file);
        contents.push(fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?);
    }
    let mut hasher = DefaultHasher::new();
    contents.hash(&mut hasher);
    let built = cache(&format!("clients/{folder}"))?;
    let stamp = built.join(format!("built-{:x}", hasher.finish()));
    if stamp.exists() {
        return Ok(built);
    }

    eprintln!("installing {folder}");
    fs::remove_dir_all(&built)?;
    for (file, content) in files.iter().zip(contents) {
        let path = built.join(file);
        fs::create_dir_all(path.parent().unwrap_or(&built))?;
        fs::write(path, content)?;
    }
    build(&built)?;
    fs::write(stamp, "")?;
    Ok(built)
}
