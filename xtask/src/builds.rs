//! Builds programs in other languages in the cache. Each folder is named from `subjects/`.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::workspace::{cache, root, run};

/// The interpreter of a virtual environment that holds the requirements in `folder`.
pub(crate) fn python(folder: &str) -> Result<PathBuf> {
    let built = build_once(folder, &["requirements.txt"], |built| {
        run(Command::new("python3").args(["-m", "venv"]).arg(built))?;
        run(Command::new(built.join("bin/pip"))
            .args(["install", "--quiet", "--disable-pip-version-check"])
            .args(["--no-deps", "--requirement", "requirements.txt"])
            .current_dir(built))
    })?;
    Ok(built.join("bin/python"))
}

/// The executable of the Go package in `folder`.
pub(crate) fn go(folder: &str) -> Result<PathBuf> {
    let program = cache("go")?.join(folder.replace('/', "-"));
    let source = root().join("subjects").join(folder);
    run(Command::new("go").current_dir(source).args(["build", "-o"]).arg(&program))?;
    Ok(program)
}

/// The folder that holds the jar of a project with this one class.
pub(crate) fn maven(folder: &str, class: &str) -> Result<PathBuf> {
    let built =
        build_once(folder, &["pom.xml", &format!("src/main/java/{class}.java")], |built| {
            run(Command::new("mvn").args(["--quiet", "--batch-mode", "package"]).current_dir(built))
        })?;
    Ok(built.join("target"))
}

/// Copies `files` of `folder` into the cache and builds there, unless they have not changed.
pub(crate) fn build_once(
    folder: &str,
    files: &[&str],
    build: impl FnOnce(&Path) -> Result<()>,
) -> Result<PathBuf> {
    let mut contents = Vec::new();
    for file in files {
        let path = root().join("subjects").join(folder).join(file);
        contents.push(fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?);
    }
    let mut hasher = DefaultHasher::new();
    contents.hash(&mut hasher);
    let built = cache(folder)?;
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
