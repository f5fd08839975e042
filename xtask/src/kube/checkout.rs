//! A stand-in for a maintainer's checkout: the published crates in one workspace, tied by path, and with
//! the next version number.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Deserialize;
use toml::{Table, Value};

use super::{Edit, Published, numbers};
use crate::workspace::{root, write_if_changed};

const CRATES: [&str; 4] = ["kube", "kube-client", "kube-core", "kube-runtime"];

/// Our fix for one bug, from `subjects/kube/fixes.toml`.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Fix {
    pub(crate) bug: u64,
    /// The other bugs that it mends, in part or whole.
    #[serde(default)]
    pub(crate) also: Vec<u64>,
    #[serde(rename = "edit")]
    edits: Vec<Edit>,
    #[serde(default, rename = "helper")]
    helpers: Vec<Helper>,
}

/// Text for the end of a file.
#[derive(Clone, Deserialize)]
struct Helper {
    file: PathBuf,
    text: String,
}

impl Fix {
    /// A change that is not on record.
    pub(crate) fn of(edit: Edit) -> Self {
        Self { bug: 0, also: Vec::new(), edits: vec![edit], helpers: Vec::new() }
    }

    pub(crate) fn all() -> Result<Vec<Self>> {
        #[derive(Deserialize)]
        struct List {
            fix: Vec<Fix>,
        }
        let text = fs::read_to_string(root().join("subjects/kube/fixes.toml"))?;
        Ok(toml::from_str::<List>(&text)?.fix)
    }
}

pub(crate) struct Checkout {
    pub(crate) folder: PathBuf,
    stock: BTreeMap<PathBuf, Vec<u8>>,
}

impl Checkout {
    /// Nothing is written yet.
    pub(crate) fn new(folder: PathBuf) -> Result<Self> {
        Self::with_members(folder, &[])
    }

    /// Its workspace also lists these packages, which the caller writes.
    pub(crate) fn with_members(folder: PathBuf, others: &[&str]) -> Result<Self> {
        let members = [&CRATES, others].concat();
        let workspace = format!("[workspace]\nresolver = \"3\"\nmembers = {members:?}\n");
        let mut stock = BTreeMap::from([("Cargo.toml".into(), workspace.into())]);
        for name in CRATES {
            let published = Published::find(name)?;
            for (path, mut content) in published.files()? {
                if path == Path::new("Cargo.toml") {
                    content = tied_by_path(str::from_utf8(&content)?, &published.version)?.into();
                }
                stock.insert(Path::new(name).join(path), content);
            }
        }
        Ok(Self { folder, stock })
    }

    /// Makes the folder hold the published source with just these fixes. Cargo rebuilds only what changes.
    pub(crate) fn write(&self, fixes: &[Fix]) -> Result<()> {
        let mut files = self.stock.clone();
        let mut edits = Vec::new();
        for edit in fixes.iter().flat_map(|fix| &fix.edits) {
            let text = str::from_utf8(file(&mut files, edit.file.as_ref())?)?;
            edits.push((edit.place_in(text)?, edit));
        }
        // From the back, so that no edit moves another's place.
        edits.sort_by_key(|(place, _)| Reverse(place.start));
        for (place, edit) in edits {
            file(&mut files, edit.file.as_ref())?.splice(place, edit.to.bytes());
        }
        for helper in fixes.iter().flat_map(|fix| &fix.helpers) {
            file(&mut files, &helper.file)?.extend(format!("\n{}", helper.text).bytes());
        }
        files.iter().try_for_each(|(path, content)| {
            write_if_changed(&self.folder.join(path), content).map(drop)
        })
    }
}

fn file<'a>(files: &'a mut BTreeMap<PathBuf, Vec<u8>>, path: &Path) -> Result<&'a mut Vec<u8>> {
    files.get_mut(path).with_context(|| format!("kube has no file {}", path.display()))
}

fn tied_by_path(manifest: &str, version: &str) -> Result<String> {
    let [major, minor, _] = numbers(version).context("kube's version is not three numbers")?;
    let next = format!("{major}.{}.0", minor + 1);
    let mut manifest: Table = manifest.parse()?;
    manifest["package"]["version"] = next.clone().into();
    for name in CRATES {
        if let Some(Value::Table(dependency)) = manifest["dependencies"].get_mut(name) {
            dependency.insert("version".into(), format!("={next}").into());
            dependency.insert("path".into(), format!("../{name}").into());
        }
    }
    Ok(manifest.to_string())
}
