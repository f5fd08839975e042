//! Installs `HEAD` as a user does, and runs the binary with the checkout gone.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, ExitCode, Stdio};

use anyhow::{Context, Result, ensure};

use crate::workspace::{cargo, root, run, target};

/// A client that lists once and then watches, which is enough to be judged on its requests.
const CLIENT: &str = r#"url="$WATCHCHECK_URL/api/v1/configmaps"
version=$(curl -s --noproxy '*' "$url" | grep -o '"resourceVersion":"[0-9]*"' | head -1 | tr -dc 0-9)
exec curl -s --noproxy '*' "$url?watch=1&resourceVersion=$version""#;

pub(crate) fn run_all() -> Result<ExitCode> {
    let work = tempfile::tempdir()?;
    let clone = work.path().join("clone");
    run(Command::new("git").args(["clone", "--quiet"]).args([root(), &clone]))?;
    let in_clone = |arguments: &[&str]| {
        let mut command = cargo();
        run(command.args(arguments).current_dir(&clone).env("CARGO_TARGET_DIR", target()?))
    };
    in_clone(&["install", "--locked", "--path", "cli", "--root", "../path"])?;
    let url = format!("file://{}", clone.display());
    in_clone(&["install", "--locked", "--git", &url, "watchcheck-cli", "--root", "../git"])?;
    in_clone(&["package", "--workspace"])?;
    fs::remove_dir_all(&clone)?;
    for source in ["path", "git"] {
        try_out(&work.path().join(source).join("bin/watchcheck"))?;
        println!("installed from {source}: check, explore, client and server all pass");
    }
    Ok(ExitCode::SUCCESS)
}

fn try_out(program: &Path) -> Result<()> {
    let elsewhere = tempfile::tempdir()?;
    let watchcheck = |words: &str| {
        let mut command = Command::new(program);
        command.args(words.split(' ')).current_dir(&elsewhere).stdout(Stdio::null());
        command
    };
    run(&mut watchcheck("check --cases 10000 --seed 1"))?;
    run(&mut watchcheck("explore --objects 1 --writes 1"))?;
    run(watchcheck("client --case no-end-marker -- sh -c").arg(CLIENT))?;

    let mut server =
        watchcheck("serve --write-kubeconfig config").stdout(Stdio::piped()).spawn()?;
    let mut output = BufReader::new(server.stdout.take().context("it has no stdout")?);
    // Its first line comes once it is listening.
    let started = output.read_line(&mut String::new());
    let probed = run(&mut watchcheck("server --kubeconfig config --resource configmaps"));
    server.kill().and_then(|()| server.wait())?;
    ensure!(started? > 0, "`serve` did not start");
    probed
}
