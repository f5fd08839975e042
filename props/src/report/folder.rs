//! An output folder, and the record of which files in it are ours.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use watchcheck_harness::read_text;

use crate::Error;
use crate::files::{MEBIBYTES_MAX, write_atomically};
use crate::names::{checksum, variants};

/// One line for each file that was written: its checksum and name.
const MANIFEST: &str = ".watchcheck-files";
/// The same for saved cases. They have their own, so that no report takes them for its leftovers.
#[cfg(all(feature = "net", unix))]
const CASES_MANIFEST: &str = ".watchcheck-cases";
/// The one folder inside, which keeps inherited findings out of the way.
pub(super) const INHERITED: &str = "inherited/";

/// A file counts as ours while it has the content that we gave it.
pub(crate) struct Folder<'a> {
    pub(super) path: &'a Path,
    manifest: PathBuf,
    /// Names and checksums.
    written: BTreeSet<(String, String)>,
}

impl<'a> Folder<'a> {
    pub(super) fn open(path: &'a Path) -> Result<Self, Error> {
        Self::open_with(path, MANIFEST)
    }

    #[cfg(all(feature = "net", unix))]
    pub(crate) fn open_for_cases(path: &'a Path) -> Result<Self, Error> {
        Self::open_with(path, CASES_MANIFEST)
    }

    fn open_with(path: &'a Path, manifest: &str) -> Result<Self, Error> {
        if path.to_str().is_none() {
            return Err(Error(format!("{} is not a UTF-8 path", path.display())));
        }
        fs::create_dir_all(path)
            .and_then(|()| tempfile::tempfile_in(path))
            .map_err(|error| Error(format!("cannot write to {}: {error}", path.display())))?;
        let manifest = path.join(manifest);
        let text = manifest.is_file().then(|| read_text(&manifest, MEBIBYTES_MAX).ok()).flatten();
        let lines = text.iter().flat_map(|text| text.lines()).filter_map(|l| l.split_once(' '));
        let written = lines.filter(|(_, name)| is_inside(name));
        let written = written.map(|(sum, name)| (name.into(), sum.into())).collect();
        Ok(Self { path, manifest, written })
    }

    /// Fails if a folder is where this file has to go.
    pub(super) fn check_room(&self, name: &str) -> Result<(), Error> {
        let path = self.path.join(name);
        match path.is_dir() {
            true => Err(Error(format!("cannot write {}: it is a folder", path.display()))),
            false => Ok(()),
        }
    }

    /// Writes a file. Another's file of that name is renamed first, and `notes` say so.
    pub(crate) fn write(
        &mut self,
        name: &str,
        text: &str,
        notes: &mut Vec<String>,
    ) -> Result<PathBuf, Error> {
        self.check_room(name)?;
        let (path, sum) = (self.path.join(name), checksum(text.as_bytes()));
        let failed = |error| Error(format!("cannot write {}: {error}", path.display()));
        fs::create_dir_all(path.parent().unwrap_or(self.path)).map_err(failed)?;
        let occupied = path.symlink_metadata().is_ok_and(|file| file.len() > 0);
        if occupied && !self.is_ours(name) && self.checksum_of(name).as_ref() != Some(&sum) {
            let stem = format!("{name}.kept");
            let mut places = variants(&stem).map(|name| self.path.join(name));
            let aside = places.find(|place| place.symlink_metadata().is_err());
            let aside = aside.expect("the variants never end");
            fs::rename(&path, &aside).map_err(failed)?;
            notes.push(format!(
                "{name} was not as watchcheck left it; it is now {}",
                aside.display()
            ));
        }
        write_atomically(&path, text)?;
        self.written.retain(|(other, _)| other != name);
        self.written.insert((name.into(), sum));
        Ok(path)
    }

    /// Removes those of our files that `unwanted` picks, by name and path.
    pub(super) fn remove(&mut self, unwanted: impl Fn(&str, &Path) -> bool) -> Result<(), Error> {
        for entry in self.written.clone() {
            let (name, path) = (&entry.0, self.path.join(&entry.0));
            if !unwanted(name, &path) {
                continue;
            }
            if self.is_ours(name) {
                fs::remove_file(&path)
                    .map_err(|error| Error(format!("cannot remove {}: {error}", path.display())))?;
                if name.starts_with(INHERITED) {
                    // This fails, as it should, while anything is left there.
                    let _ = fs::remove_dir(self.path.join(INHERITED));
                }
            }
            self.written.remove(&entry);
        }
        Ok(())
    }

    /// Records which files are ours, for the next run.
    pub(crate) fn close(self) -> Result<(), Error> {
        let lines = self.written.iter().map(|(name, sum)| format!("{sum} {name}\n"));
        write_atomically(&self.manifest, &lines.collect::<String>())
    }

    fn is_ours(&self, name: &str) -> bool {
        self.written.iter().any(|(other, _)| other == name)
            && self.checksum_of(name).is_some_and(|sum| self.written.contains(&(name.into(), sum)))
    }

    fn checksum_of(&self, name: &str) -> Option<String> {
        let path = self.path.join(name);
        path.symlink_metadata().ok().filter(|file| file.is_file())?;
        Some(checksum(&fs::read(path).ok()?))
    }
}

/// The manifest is a file like any other, so a name in it must not lead out of the folder.
fn is_inside(name: &str) -> bool {
    let name = name.strip_prefix(INHERITED).unwrap_or(name);
    let safe = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    !name.is_empty() && !name.starts_with('.') && name.chars().all(safe)
}
