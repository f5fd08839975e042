//! Builds the `watchcheck` commands against another kube: a published release or a checkout.

mod checkout;
mod edit;
mod package;
mod published;

use std::ffi::OsString;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};

use anyhow::{Context, Result, bail, ensure};
pub(crate) use checkout::{Checkout, Fix};
pub(crate) use edit::{Edit, line_start};
pub(crate) use package::{Package, quoted};
pub(crate) use published::Published;
use serde_json::Value;

use crate::workspace::run;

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
    version: String,
}

impl Built {
    pub(crate) fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.env("WATCHCHECK_KUBE", &self.kube);
        if self.kube != self.version {
            command.env("WATCHCHECK_KUBE_VERSION", format!("{} (a checkout)", self.version));
        }
        command
    }

    /// The JSON report of a judging command.
    pub(crate) fn report(&self, arguments: &str) -> Result<Value> {
        let out = tempfile::tempdir()?;
        let output = (self.command().args(arguments.split(' ')))
            .args(["--format", "json", "--out"])
            .arg(out.path())
            .stdin(Stdio::null())
            .output()?;
        serde_json::from_slice(&output.stdout).with_context(|| {
            let (status, said) = (output.status, String::from_utf8_lossy(&output.stderr));
            format!("`{arguments}` on kube {} ended with {status} and no report: {said}", self.kube)
        })
    }
}

/// The three numbers of a version, which compare as versions do.
pub(crate) fn numbers(version: &str) -> Option<[u64; 3]> {
    let numbers: Option<Vec<u64>> = version.split('.').map(|number| number.parse().ok()).collect();
    numbers?.try_into().ok()
}

pub(crate) fn build(kube: &str) -> Result<Built> {
    let (name, source) = locate(kube)?;
    let package = Package::write(&name, &source, "").with_context(|| format!("kube {kube}"))?;
    run(&mut package.cargo("build")?)?;
    package.built(kube)
}

/// A name for the build, and the key that tells cargo where kube is.
fn locate(kube: &str) -> Result<(String, String)> {
    if let Some(version) = numbers(kube) {
        ensure!(version >= OLDEST, "kube {kube} is too old: the first supported is 0.92.0");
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
