//! Wraps the source of the built-in subjects in a macro. Only so can they be compiled in the crate of
//! whoever calls `kube_suite!`, against that crate's kube, and still be kept as ordinary files.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

/// What the files use besides kube and k8s-openapi, which the caller need not depend on.
const IMPORTS: &str = "#[allow(unused_imports)]\n\
                       use crate::for_suite::{futures, serde, serde_json, tokio, watchcheck_model};";

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=src/kube");
    let mut modules = String::new();
    for name in ["backoff", "newer", "predicate", "subjects"] {
        modules += &inlined(Path::new("src/kube"), name)?;
    }
    let text = format!(
        "/// Defines the modules of the built-in subjects.\n#[doc(hidden)]\n#[macro_export]\n\
         macro_rules! kube_subject_modules {{\n() => {{\n{}}};\n}}\n",
        modules.replace("crate::", "$crate::")
    );
    let folder = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets it"));
    fs::write(folder.join("kube_subject_modules.rs"), text)
}

/// A module with its text, and that of the modules inside it.
fn inlined(parent: &Path, name: &str) -> io::Result<String> {
    let folder = parent.join(name);
    let file = if folder.is_dir() { folder.join("mod.rs") } else { folder.with_extension("rs") };
    let mut text = format!("mod {name} {{\n");
    for line in fs::read_to_string(file)?.lines() {
        match line.strip_prefix("mod ").and_then(|rest| rest.strip_suffix(';')) {
            Some(child) => text += &inlined(&folder, child)?,
            None => text += &format!("{line}\n"),
        }
    }
    Ok(format!("{text}{IMPORTS}\n}}\n"))
}
