//! Runs each language's formatter, linter and type checker on the client programs, and on the
//! controllers and fake servers, which are in the same languages.

use std::fs;
use std::process::Command;

use anyhow::{Result, ensure};

use super::install::{self, source};
use crate::builds;
use crate::workspace::{cache, run};

pub(super) fn all() -> Result<()> {
    go("client-go")?;
    go("../controllers/controller-runtime")?;
    python()?;
    typescript()?;
    // The build runs javac with every lint as an error.
    install::fabric8()?;
    builds::maven("fakes/fabric8", "Server")?;
    Ok(())
}

fn go(module: &str) -> Result<()> {
    let folder = source(module);
    let unformatted = Command::new("gofmt").arg("-l").arg(&folder).output()?;
    ensure!(
        unformatted.status.success() && unformatted.stdout.is_empty(),
        "run `gofmt -w {}`",
        folder.display()
    );
    run(Command::new("go").args(["vet", "./..."]).current_dir(folder))
}

fn python() -> Result<()> {
    let tools = install::python("python-lint")?;
    let tool = |name: &str| {
        let mut command = Command::new(&tools);
        command.args(["-m", name]).current_dir(source(""));
        command
    };
    let everything = ["--config=ruff.toml", ".", "../controllers", "../fakes"];
    run(tool("ruff").args(["format", "--check", "--no-cache", "--quiet"]).args(everything))?;
    run(tool("ruff").args(["check", "--no-cache", "--quiet"]).args(everything))?;
    // Past releases have no types, so their program is checked against the current one's, if we have that.
    let programs = [
        ("python", &["python", "past/watch_loop.py"][..]),
        ("kopf", &["kopf", "../controllers/kopf"]),
        ("../fakes/kmock", &["../fakes/kmock"]),
        ("lightkube", &["loops/on_lightkube.py"]),
        ("kr8s", &["loops/on_kr8s.py"]),
        ("asyncio", &["loops/on_asyncio.py"]),
        ("past/asyncio-22.6.2", &["past/asyncio_loop.py", "--disable-error-code=import-untyped"]),
    ];
    for (folder, sources) in programs {
        run(tool("mypy")
            .args(["--strict", "--untyped-calls-exclude=kubernetes"])
            .args(sources)
            .arg("--python-executable")
            .arg(install::python(folder)?)
            .arg("--cache-dir")
            .arg(cache(&format!("clients/mypy-{}", folder.replace('/', "-")))?))?;
    }
    Ok(())
}

fn typescript() -> Result<()> {
    let (node, project) = (install::node()?, install::node_project("client-node")?);
    let tool = |name: &str| {
        let mut command = Command::new(&node);
        command.arg(project.join("node_modules/.bin").join(name));
        command
    };
    for file in ["informer.ts", "tsconfig.json"] {
        fs::copy(source("client-node").join(file), project.join(file))?;
    }
    run(tool("tsc").current_dir(&project))?;
    run(tool("biome")
        .args(["ci", "--error-on-warnings", "--indent-style=space"])
        .args([
            "--line-width=100",
            "client-node/informer.ts",
            "past/informer.mjs",
            "past/fluent.mjs",
        ])
        .current_dir(source("")))
}
