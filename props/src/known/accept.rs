//! Adds a run's new findings to a known-findings file.

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::KnownFindings;
use super::document::Document;
use crate::escape::toml_string;
use crate::files::{FileKind, Source, write_atomically};
use crate::names::{file_stem, variants};
use crate::{Error, Finding, Report};

/// It holds every entry that is written here.
const FORMAT: u32 = 1;
const REASON: &str = "Accepted; no reason given yet.";

/// A known-findings file that may be added to, and need not exist yet.
#[derive(Clone, Debug)]
pub struct KnownFile {
    path: PathBuf,
    built_in: bool,
}

impl KnownFile {
    /// If the file has to be created, `built_in` says whether it includes the built-in list.
    pub fn new(path: impl Into<PathBuf>, built_in: bool) -> Self {
        Self { path: path.into(), built_in }
    }

    /// Its findings. Fails if no more could be added, so call it before a long run.
    pub fn load(&self) -> Result<KnownFindings, Error> {
        let source = self.source()?;
        let known = KnownFindings::from_source(&source, self.folder())?;
        let entry = "\n[[finding]]\nsubject = ''\nrule = ''\ncause = ''\nreason = ''\n";
        if toml::from_str::<Document>(&(source.text.clone() + entry)).is_err() {
            let problem = "findings can be added only to [[finding]] tables, not `finding = […]`";
            return Err(source.error(None, problem));
        }
        if fs::metadata(&self.path).is_ok_and(|file| file.permissions().readonly()) {
            return Err(self.unwritable(ErrorKind::PermissionDenied.into()));
        }
        fs::create_dir_all(self.folder())
            .and_then(|()| tempfile::tempfile_in(self.folder()))
            .map_err(|error| self.unwritable(error))?;
        Ok(known)
    }

    /// Appends each finding that is not known, copies its scenario into a folder beside the file,
    /// and marks it as known. Returns how many were added. What the file held stays byte for byte.
    pub fn accept(&self, report: &mut Report) -> Result<usize, Error> {
        // Shards may share a file. The lock is on its folder, because the file gets replaced.
        let _lock = fs::File::open(self.folder()).and_then(|file| file.lock().map(|()| file));
        let (listed, source) = (self.load()?, self.source()?);
        let is_listed =
            |finding: &Finding| listed.iter().any(|k| k.identity() == finding.identity());
        let new = report.findings.iter().filter(|finding| !finding.known && !is_listed(finding));
        // A controller's scenario means nothing without its workload, so its entry has none.
        let scenario = |finding: &Finding| {
            finding.scenario_text.clone().filter(|_| !report.is_of_controller())
        };
        let entries = new
            .map(|finding| self.entry(finding, scenario(finding).as_deref()))
            .collect::<Result<Vec<_>, _>>()?;
        if !entries.is_empty() || !self.path.exists() {
            self.append(&source.text, &entries.concat()).map_err(|error| self.unwritable(error))?;
        }
        let listed = KnownFindings::load(&self.path)?;
        for finding in report.findings.iter_mut().filter(|finding| !finding.known) {
            listed.mark(finding);
        }
        Ok(entries.len())
    }

    fn source(&self) -> Result<Source, Error> {
        if self.path.symlink_metadata().is_ok() {
            return Source::read(&self.path, FileKind::KnownFindings);
        }
        let mut text =
            format!("# Findings that do not fail a watchcheck run.\nformat = {FORMAT}\n");
        if self.built_in {
            text += "# Those that watchcheck knows of in kube count too.\nbuilt-in = true\n";
        }
        Ok(Source { kind: FileKind::KnownFindings, name: self.path.display().to_string(), text })
    }

    fn folder(&self) -> &Path {
        self.path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."))
    }

    fn entry(&self, finding: &Finding, scenario: Option<&str>) -> Result<String, Error> {
        let Finding { subject, rule, cause, profile, .. } = finding;
        let field = |name: &str, value: &str| format!("{name} = {}\n", toml_string(value));
        let mut entry = "\n[[finding]]\n".to_owned();
        entry.extend([field("subject", subject), field("rule", rule), field("cause", cause)]);
        // Both may come from a report, and a bad one would make the whole file unreadable.
        crate::rule_named(rule)?;
        if let Some(text) = scenario {
            crate::ScenarioFile::parse(&format!("the scenario of {rule}: {cause}"), text)?;
            entry += &field("profile", profile.name());
            entry += &field("scenario", &self.copy_scenario(finding, text)?);
        }
        let reason = finding.bundled_entry().map_or(REASON, |bundled| &bundled.reason);
        Ok(entry + &field("reason", reason))
    }

    /// Returns the copy's path from the file's folder. No other file is replaced.
    fn copy_scenario(&self, finding: &Finding, text: &str) -> Result<String, Error> {
        let stem = self.path.file_stem().unwrap_or_default().to_string_lossy();
        let folder = format!("{}-scenarios", file_stem(&[&stem]));
        let place = self.folder().join(&folder);
        fs::create_dir_all(&place)
            .map_err(|error| Error(format!("cannot write to {}: {error}", place.display())))?;
        let is_free = |name: &String| {
            let path = place.join(name);
            path.symlink_metadata().is_err()
                || Source::read(&path, FileKind::Scenario).is_ok_and(|old| old.text == text)
        };
        let name = variants(&finding.file_stem()).map(|stem| stem + ".toml").find(is_free);
        let name = name.expect("the variants never end");
        write_atomically(&place.join(&name), text)?;
        Ok(format!("{folder}/{name}"))
    }

    /// Keeps the file's encoding, line endings and permissions, and a link to it.
    fn append(&self, old_text: &str, entries: &str) -> io::Result<()> {
        let (target, mut bytes) = match fs::canonicalize(&self.path) {
            Ok(target) => (target, fs::read(&self.path)?),
            Err(_) => (self.path.clone(), old_text.into()),
        };
        let mut text = match old_text.chars().next_back() {
            None => format!("format = {FORMAT}\n{entries}"),
            Some('\n') => entries.into(),
            Some(_) => format!("\n{entries}"),
        };
        if old_text.contains("\r\n") {
            text = text.replace('\n', "\r\n");
        }
        match bytes[..] {
            [0xFF, 0xFE, ..] => bytes.extend(text.encode_utf16().flat_map(u16::to_le_bytes)),
            [0xFE, 0xFF, ..] => bytes.extend(text.encode_utf16().flat_map(u16::to_be_bytes)),
            _ => bytes.extend(text.bytes()),
        }
        let folder = target.parent().unwrap_or(Path::new(""));
        let mut file = tempfile::Builder::new().make_in(folder, |at| fs::File::create_new(at))?;
        if let Ok(old) = fs::metadata(&target) {
            file.as_file().set_permissions(old.permissions())?;
        }
        file.write_all(&bytes)?;
        file.as_file().sync_all()?;
        file.persist(&target).map(drop).map_err(|failure| failure.error)
    }

    fn unwritable(&self, error: io::Error) -> Error {
        Error(format!("cannot write {}: {error}", self.path.display()))
    }
}
