//! Fetches the servers' binaries into the cache, unless they are there.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};

use crate::workspace;

pub(crate) const NEWEST: &str = "1.34.3";
/// Has neither streaming lists nor consistent reads from the watch cache.
pub(crate) const OLDER: &str = "1.30.3";

pub(super) fn everything() -> Result<()> {
    for program in [kubectl()?, apiserver(NEWEST)?, apiserver(OLDER)?, etcd()?, old_etcd()?] {
        println!("{}", program.display());
    }
    Ok(())
}

/// The path of kubectl.
pub(crate) fn kubectl() -> Result<PathBuf> {
    from_conda_forge("kubernetes-client", NEWEST, "kubectl")
}

pub(super) fn apiserver(version: &str) -> Result<PathBuf> {
    from_conda_forge("kubernetes-server", version, "kube-apiserver")
}

pub(crate) fn controller_manager(version: &str) -> Result<PathBuf> {
    from_conda_forge("kubernetes-server", version, "kube-controller-manager")
}

fn from_conda_forge(package: &str, version: &str, program: &str) -> Result<PathBuf> {
    let prefix = workspace::cache("conda")?.join(format!("{package}-{version}"));
    let path = prefix.join("bin").join(program);
    if !path.exists() {
        eprintln!("installing {package} {version} from conda-forge");
        if prefix.exists() {
            fs::remove_dir_all(&prefix)?;
        }
        workspace::run(
            Command::new("micromamba")
                .args(["create", "--quiet", "--yes", "--override-channels"])
                .args(["--channel", "conda-forge", "--prefix"])
                .arg(&prefix)
                .arg(format!("{package}={version}")),
        )?;
    }
    Ok(path)
}

/// Its progress notifications are faulty, so kube-apiserver serves no streaming lists from it.
pub(super) fn old_etcd() -> Result<PathBuf> {
    from_conda_forge("etcd", "3.4.16", "etcd")
}

/// Built from source, because conda-forge has only the [old one](old_etcd).
pub(super) fn etcd() -> Result<PathBuf> {
    from_go_module("etcd", "go.etcd.io/etcd/server/v3")
}

/// etcd's API on SQLite, as k3s uses it.
pub(super) fn kine() -> Result<PathBuf> {
    from_go_module("kine", "github.com/k3s-io/kine")
}

/// Builds the package that `subjects/NAME/go.mod` pins.
fn from_go_module(name: &str, package: &str) -> Result<PathBuf> {
    let module = workspace::root().join("subjects").join(name);
    let folder = workspace::cache(name)?;
    let (path, built_from) = (folder.join(name), folder.join("go.mod"));
    let pinned = fs::read(module.join("go.mod"))
        .with_context(|| format!("cannot read subjects/{name}/go.mod"))?;
    if !path.exists() || fs::read(&built_from).ok().as_ref() != Some(&pinned) {
        eprintln!("building {name}");
        workspace::run(
            Command::new("go").current_dir(&module).args(["build", "-o"]).arg(&path).arg(package),
        )?;
        fs::write(built_from, pinned)?;
    }
    Ok(path)
}
