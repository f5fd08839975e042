//! The failing scenarios of earlier runs, which are replayed first.

use std::path::{Path, PathBuf};
use std::{fs, io};

use watchcheck_harness::Subject;

use crate::files::write_atomically;
use crate::names::{file_stem, variants};
use crate::{Error, KnownFindings, Report, ScenarioFile, replay};

/// The report of the first saved scenario that still fails.
pub(super) fn first_failure(
    folder: &Path,
    subject: &Subject,
    known: &KnownFindings,
) -> Result<Option<Report>, Error> {
    for path in files(folder)? {
        let scenario = ScenarioFile::load(&path)?.scenario;
        let (mut report, _) = replay(std::slice::from_ref(subject), &scenario, known);
        if report.has_failures() {
            report.notes.push(format!("this is the saved scenario {}", path.display()));
            report.findings.iter_mut().for_each(|finding| finding.scenario = Some(path.clone()));
            return Ok(Some(report));
        }
    }
    Ok(None)
}

/// Saves the scenario of each failure. One that cannot be saved is printed with its finding.
pub(super) fn save_failures(folder: &Path, report: &mut Report) {
    for finding in report.findings.iter_mut().filter(|finding| finding.is_failure()) {
        let Some(text) = &finding.scenario_text else { continue };
        // A file of that name holds an earlier failure, since fixed, which is still worth replaying.
        let stem = file_stem(&[&finding.rule, &finding.cause]);
        let mut paths = variants(&stem).map(|name| folder.join(name + ".toml"));
        let path = paths.find(|path| !path.exists()).expect("the variants never end");
        let made = fs::create_dir_all(folder)
            .map_err(|error| Error(format!("cannot create {}: {error}", folder.display())));
        match made.and_then(|()| write_atomically(&path, text)) {
            Ok(()) => {
                report.notes.push(format!("saved {}", path.display()));
                finding.scenario = Some(path);
            }
            Err(error) => report.notes.push(error.to_string()),
        }
    }
}

fn files(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    let listing = fs::read_dir(folder)
        .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>());
    let mut paths = match listing {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
        listing => {
            listing.map_err(|error| Error(format!("cannot read {}: {error}", folder.display())))?
        }
    };
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "toml"));
    paths.sort();
    Ok(paths)
}
