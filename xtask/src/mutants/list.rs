//! The mutants: those that cargo-mutants makes, and the seeded faults.

use std::fs;
use std::ops::Range;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Result, ensure};
use serde::Deserialize;

use crate::kube::{Edit, line_start};
use crate::workspace::{cache, cargo, root, run};

const CARGO_MUTANTS: &str = "27.1.0";
/// The watcher, the reflector with its store, and the stream adapters.
const FILES: [&str; 3] = ["src/watcher.rs", "src/reflector/*.rs", "src/utils/*.rs"];
/// A type that names objects, and the plumbing of the controller.
const LEFT_OUT: [&str; 2] = ["src/reflector/object_ref.rs", "src/utils/mod.rs"];

#[derive(Clone)]
pub(super) struct Mutant {
    pub(super) name: String,
    pub(super) seeded: bool,
    /// Relative to the crate.
    pub(super) file: String,
    pub(super) bytes: Range<usize>,
    pub(super) replacement: String,
}

#[derive(Deserialize)]
struct Place {
    line: usize,
    column: usize,
}

impl Place {
    /// Lines and columns count characters from 1.
    fn offset(&self, text: &str) -> usize {
        let start = line_start(text, self.line);
        start + text[start..].chars().take(self.column - 1).map(char::len_utf8).sum::<usize>()
    }
}

pub(super) fn generated(source: &Path) -> Result<Vec<Mutant>> {
    #[derive(Deserialize)]
    struct Span {
        start: Place,
        end: Place,
    }
    #[derive(Deserialize)]
    struct Listed {
        name: String,
        file: String,
        span: Span,
        replacement: String,
    }
    let tools = cache("cargo-mutants")?;
    let install = ["install", "cargo-mutants", "--locked", "--debug", "--version", CARGO_MUTANTS];
    run(cargo().args(install).arg("--root").arg(&tools))?;
    let mut command = Command::new(tools.join("bin/cargo-mutants"));
    command.args(["mutants", "--list", "--json"]).current_dir(source).stderr(Stdio::inherit());
    command.args(FILES.map(|glob| format!("--file={glob}")));
    let output = command.args(LEFT_OUT.map(|file| format!("--exclude={file}"))).output()?;
    ensure!(output.status.success(), "cargo-mutants ended with {}", output.status);
    let listed: Vec<Listed> = serde_json::from_slice(&output.stdout)?;
    let mutant = |Listed { name, file, span, replacement }| {
        let text = fs::read_to_string(source.join(&file))?;
        let mut bytes = span.start.offset(&text)..span.end.offset(&text);
        // A deleted field or match arm takes its comma with it.
        bytes.end += usize::from(replacement.is_empty() && text[bytes.end..].starts_with(','));
        Ok(Mutant { name, seeded: false, file, bytes, replacement })
    };
    listed.into_iter().map(mutant).collect()
}

pub(super) fn seeded(source: &Path) -> Result<Vec<Mutant>> {
    #[derive(Deserialize)]
    struct Fault {
        name: String,
        #[serde(flatten)]
        edit: Edit,
    }
    #[derive(Deserialize)]
    struct List {
        seeded: Vec<Fault>,
    }
    let list: List =
        toml::from_str(&fs::read_to_string(root().join("subjects/kube/seeded.toml"))?)?;
    let mutant = |Fault { name, edit }| {
        let file = format!("src/{}", edit.file);
        let bytes = edit.place_in(&fs::read_to_string(source.join(&file))?)?;
        Ok(Mutant { name, seeded: true, file, bytes, replacement: edit.to })
    };
    list.seeded.into_iter().map(mutant).collect()
}
