//! Where things are, and how to run other programs.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

/// The root of this repository.
pub(crate) fn root() -> &'static Path {
    let xtask = Path::new(env!("CARGO_MANIFEST_DIR"));
    xtask.parent().unwrap_or(xtask)
}

/// A folder for downloads and builds of outside code: `$WATCHCHECK_CACHE/name`, by default
/// under `target/subjects`.
pub(crate) fn cache(name: &str) -> Result<PathBuf> {
    let base = env::var_os("WATCHCHECK_CACHE")
        .map_or_else(|| root().join("target/subjects"), PathBuf::from);
    let folder = std::path::absolute(base.join(name))?;
    fs::create_dir_all(&folder).with_context(|| format!("cannot create {}", folder.display()))?;
    Ok(folder)
}

/// Where cargo builds. Outside packages share it, and so share what they have in common.
pub(crate) fn target() -> Result<PathBuf> {
    let target =
        env::var_os("CARGO_TARGET_DIR").map_or_else(|| root().join("target"), PathBuf::from);
    Ok(std::path::absolute(target)?)
}

/// The cargo that started this task.
pub(crate) fn cargo() -> Command {
    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    // `cargo run` set these for the task itself. ring's build script watches them, so passing them
    // on would rebuild it, and kube with it, at every switch between cargo and a task.
    for (name, _) in env::vars_os() {
        let text = name.to_string_lossy();
        if text.starts_with("CARGO_PKG_") || text.starts_with("CARGO_MANIFEST_") {
            cargo.env_remove(name);
        }
    }
    cargo
}

/// Leaves an unchanged file alone, so that cargo does not rebuild. Says whether it wrote.
pub(crate) fn write_if_changed(path: &Path, content: impl AsRef<[u8]>) -> Result<bool> {
    if fs::read(path).is_ok_and(|old| old == content.as_ref()) {
        return Ok(false);
    }
    (path.parent().map_or(Ok(()), fs::create_dir_all))
        .and_then(|()| fs::write(path, content))
        .with_context(|| format!("cannot write {}", path.display()))?;
    Ok(true)
}

/// Runs a command to its end, and fails if it does.
pub(crate) fn run(command: &mut Command) -> Result<()> {
    let program = command.get_program().to_string_lossy().into_owned();
    let status =
        command.status().with_context(|| format!("cannot start `{program}`; is it installed?"))?;
    ensure!(status.success(), "{command:?} ended with {status}");
    Ok(())
}

/// Runs a cargo build command, and returns the executable of the target called `name`.
pub(crate) fn executable(arguments: &[&str], name: &str) -> Result<PathBuf> {
    let mut build = cargo();
    build.current_dir(root()).stderr(Stdio::inherit());
    build.args(arguments).args(["--quiet", "--message-format", "json-render-diagnostics"]);
    let output = build.output().context("cannot start cargo")?;
    ensure!(output.status.success(), "cannot build `{name}`");
    String::from_utf8_lossy(&output.stdout)
        .lines()
        .filter_map(|line| serde_json::from_str::<Value>(line).ok())
        .filter(|message| message["target"]["name"] == name)
        .find_map(|message| message["executable"].as_str().map(PathBuf::from))
        .with_context(|| format!("cargo built no `{name}`"))
}
