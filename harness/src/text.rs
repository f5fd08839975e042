//! Reads text as people save it, in bounded time and memory.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::Path;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

/// Opening a named pipe blocks until its writer opens it too.
const WRITER_WAIT: Duration = Duration::from_secs(2);

/// Reads a file of at most `mebibytes_max`. It is UTF-8, unless a byte-order mark says otherwise. An
/// error names the cause, but not the file.
pub fn read_text(path: &Path, mebibytes_max: u64) -> io::Result<String> {
    let bytes_max = mebibytes_max.saturating_mul(1 << 20);
    let too_large = || {
        let problem = format!("it is larger than the limit of {mebibytes_max} MiB");
        io::Error::new(ErrorKind::FileTooLarge, problem)
    };
    let metadata = fs::metadata(path)?;
    if metadata.is_dir() {
        return Err(io::Error::new(ErrorKind::IsADirectory, "it is a folder, not a file"));
    }
    if metadata.len() > bytes_max {
        return Err(too_large());
    }
    let file = if metadata.is_file() { File::open(path) } else { open_pipe(path) }?;
    let mut bytes = Vec::with_capacity(metadata.len() as usize);
    if file.take(bytes_max.saturating_add(1)).read_to_end(&mut bytes)? as u64 > bytes_max {
        return Err(too_large());
    }
    decode(&bytes)
}

fn open_pipe(path: &Path) -> io::Result<File> {
    let (path, (sender, opened)) = (path.to_owned(), mpsc::channel());
    thread::Builder::new().spawn(move || drop(sender.send(File::open(path))))?;
    opened.recv_timeout(WRITER_WAIT).map_err(|_| {
        let problem = format!("it is a pipe that got no writer within {WRITER_WAIT:?}");
        io::Error::new(ErrorKind::TimedOut, problem)
    })?
}

fn decode(bytes: &[u8]) -> io::Result<String> {
    match encoding_rs::UTF_8.decode(bytes) {
        (text, _, false) => Ok(text.into_owned()),
        (_, encoding, true) => {
            let problem = format!("it is not valid {}; save it as UTF-8", encoding.name());
            Err(io::Error::new(ErrorKind::InvalidData, problem))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_encoding_gives_the_same_text() {
        let text = "a = 1\r\n# é 𝄞\n";
        let marked = format!("\u{feff}{text}");
        let wide = |unit: fn(u16) -> [u8; 2]| marked.encode_utf16().flat_map(unit).collect();
        let (little, big): (Vec<u8>, Vec<u8>) = (wide(u16::to_le_bytes), wide(u16::to_be_bytes));
        for bytes in [text.as_bytes(), marked.as_bytes(), &little, &big] {
            assert_eq!(decode(bytes).unwrap(), text);
        }
    }

    #[test]
    fn what_does_not_decode_is_refused_by_the_name_of_its_encoding() {
        for (bytes, name) in [
            (&b"a\n\xE9"[..], "UTF-8;"),
            (b"\xFF\xFE\n\0a", "UTF-16LE"),
            (b"\xFE\xFF\xD8\0\0a", "UTF-16BE"),
        ] {
            assert!(decode(bytes).unwrap_err().to_string().contains(name), "{bytes:?}");
        }
    }
}
