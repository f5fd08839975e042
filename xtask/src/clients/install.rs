//! Builds the client programs of `subjects/clients` in the cache.

use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use crate::builds;
use crate::workspace::{cache, root, run};

/// client-node needs Node.js 22, and from 23.6 on Node.js runs TypeScript as it is.
const NODE: &str = "nodejs=24.16.0";

/// A path under `subjects/clients`.
pub(super) fn source(path: &str) -> PathBuf {
    root().join("subjects/clients").join(path)
}

/// The executable of one of the programs on client-go.
pub(super) fn go(package: &str) -> Result<PathBuf> {
    builds::go(&format!("clients/client-go/{package}"))
}

/// The interpreter of a virtual environment that holds the requirements in `folder`.
pub(super) fn python(folder: &str) -> Result<PathBuf> {
    builds::python(&format!("clients/{folder}"))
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
    builds::build_once(
        &format!("clients/{folder}"),
        &["package.json", "package-lock.json"],
        |built| {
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
        },
    )
}

/// The folder that holds the fabric8 informer's jar.
pub(super) fn fabric8() -> Result<PathBuf> {
    builds::maven("clients/fabric8", "Informer")
}
