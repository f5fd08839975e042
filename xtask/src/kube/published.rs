//! The source of the kube crates that this workspace uses, as cargo has downloaded it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context, Result};
use serde_json::Value;

use crate::workspace::{cargo, root};

pub(crate) struct Published {
    folder: PathBuf,
    pub(crate) version: String,
}

impl Published {
    pub(crate) fn find(name: &str) -> Result<Self> {
        let arguments = ["metadata", "--format-version=1", "--filter-platform=host-tuple"];
        let output =
            cargo().args(arguments).current_dir(root()).stderr(Stdio::inherit()).output()?;
        let metadata: Value = serde_json::from_slice(&output.stdout)?;
        let mut packages = metadata["packages"].as_array().into_iter().flatten();
        let package = packages.find(|package| package["name"] == name);
        let field = |name: &str| package?[name].as_str();
        let folder = field("manifest_path").and_then(|path| Path::new(path).parent());
        let found =
            folder.zip(field("version")).with_context(|| format!("{name} is not in use"))?;
        Ok(Self { folder: found.0.into(), version: found.1.into() })
    }

    /// The content of each file, by its path in the crate.
    pub(crate) fn files(&self) -> Result<BTreeMap<PathBuf, Vec<u8>>> {
        let (mut files, mut folders) = (BTreeMap::new(), vec![self.folder.clone()]);
        while let Some(folder) = folders.pop() {
            for entry in fs::read_dir(folder)? {
                let path = entry?.path();
                if path.is_dir() {
                    folders.push(path);
                } else {
                    files.insert(path.strip_prefix(&self.folder)?.into(), fs::read(&path)?);
                }
            }
        }
        Ok(files)
    }
}
