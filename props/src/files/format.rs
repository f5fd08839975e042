//! The format version, which is found and checked even if the rest of a file is unreadable.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use super::{Error, Source, json, toml};

const START_BYTES: u64 = 4096;

/// The kinds of stored file. Each has format versions of its own, counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FileKind {
    Scenario,
    Trace,
    KnownFindings,
    Report,
    #[cfg_attr(not(all(feature = "net", unix)), expect(dead_code, reason = "it needs a socket"))]
    Workload,
}

impl FileKind {
    /// The newest format that this release reads. A file is written in the lowest that can hold it.
    pub(crate) fn newest(self) -> u32 {
        match self {
            Self::Scenario | Self::KnownFindings | Self::Trace => 2,
            Self::Report | Self::Workload => 1,
        }
    }
}

impl Source {
    pub(crate) fn check_format(&self, format: u32) -> Result<(), Error> {
        let newest = self.kind.newest();
        let problem = match format {
            0 => "there is no format 0; write format 1".into(),
            _ if format <= newest => return Ok(()),
            _ => format!(
                "it has format {format}, which is newer than the format {newest} that this \
                 watchcheck reads; upgrade watchcheck"
            ),
        };
        Err(self.error(None, &problem))
    }

    /// Checks the version, if one can be found, without parsing what follows it.
    pub(super) fn check_declared_format(&self) -> Result<(), Error> {
        let declared = match json::is_json(&self.text) {
            true => json::declared_format(&self.text),
            false => toml::declared_format(&self.text),
        };
        declared.map_or(Ok(()), |format| self.check_format(format))
    }
}

/// The ASCII at the start of a file that is too large or is not text, in any encoding.
pub(super) fn legible_start(path: &Path) -> String {
    let mut bytes = Vec::new();
    // A pipe cannot be read twice. Any failure has been met already, and is reported from there.
    if path.is_file() {
        let _ = File::open(path).and_then(|file| file.take(START_BYTES).read_to_end(&mut bytes));
    }
    bytes.into_iter().filter(|byte| (1..0x80).contains(byte)).map(char::from).collect()
}
