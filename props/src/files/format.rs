//! The format version, which is found and checked even if the rest of a file is unreadable.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use super::{Error, Source, json, toml};

/// The format version of every file that this release writes.
pub(crate) const FORMAT: u32 = 1;
const START_BYTES: u64 = 4096;

impl Source {
    pub(crate) fn check_format(&self, format: u32) -> Result<(), Error> {
        let problem = match format {
            FORMAT => return Ok(()),
            ..FORMAT => format!("there is no format {format}; write format {FORMAT}"),
            _ => format!(
                "it has format {format}, which is newer than the format {FORMAT} that this \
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
