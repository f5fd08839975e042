//! Reads text as people save it, in bounded time and memory.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::Path;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

/// Opening a named pipe blocks until its writer opens it too.
const WRITER_WAIT: Duration = Duration::from_secs(2);

/// Reads a file of at most `mebibytes_max`, in UTF-8 or in the UTF-16 that a Windows shell writes,
/// with or without a byte-order mark. If all its lines end in a lone CR, they get LF instead.
/// An error names the cause, but not the file.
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
    decode(bytes).map_err(|line| {
        io::Error::new(ErrorKind::InvalidData, format!("line {line} is not UTF-8 or UTF-16"))
    })
}

fn open_pipe(path: &Path) -> io::Result<File> {
    let (path, (sender, opened)) = (path.to_owned(), mpsc::channel());
    thread::Builder::new().spawn(move || drop(sender.send(File::open(path))))?;
    opened.recv_timeout(WRITER_WAIT).map_err(|_| {
        let problem = format!("it is a pipe that got no writer within {WRITER_WAIT:?}");
        io::Error::new(ErrorKind::TimedOut, problem)
    })?
}

/// The text, or the number of the first line that is none.
fn decode(bytes: Vec<u8>) -> Result<String, usize> {
    // Each of our formats starts with ASCII, so a zero byte gives UTF-16 away.
    let mut text = match bytes.as_slice() {
        [0xFF, 0xFE, ..] | [1..=255, 0, ..] => utf16(&bytes, u16::from_le_bytes)?,
        [0xFE, 0xFF, ..] | [0, 1..=255, ..] => utf16(&bytes, u16::from_be_bytes)?,
        _ => String::from_utf8(bytes)
            .map_err(|error| last_line(&error.as_bytes()[..error.utf8_error().valid_up_to()]))?,
    };
    // A tool that does not know the mark adds a second one.
    text.drain(..text.len() - text.trim_start_matches('\u{feff}').len());
    Ok(if text.contains('\r') && !text.contains('\n') { text.replace('\r', "\n") } else { text })
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, usize> {
    let (pairs, odd) = bytes.as_chunks();
    let mut text = String::with_capacity(pairs.len());
    for decoded in char::decode_utf16(pairs.iter().copied().map(unit)) {
        text.push(decoded.map_err(|_| last_line(text.as_bytes()))?);
    }
    if odd.is_empty() { Ok(text) } else { Err(last_line(text.as_bytes())) }
}

fn last_line(bytes: &[u8]) -> usize {
    1 + bytes.iter().filter(|byte| **byte == b'\n').count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_encoding_gives_the_same_text() {
        let text = "a = 1\r\n# é 𝄞\n";
        for marks in ["", "\u{feff}", "\u{feff}\u{feff}"] {
            let marked = format!("{marks}{text}");
            let wide = |unit: fn(u16) -> [u8; 2]| marked.encode_utf16().flat_map(unit).collect();
            for bytes in [marked.clone().into(), wide(u16::to_le_bytes), wide(u16::to_be_bytes)] {
                assert_eq!(decode(bytes).as_deref(), Ok(text));
            }
        }
    }

    #[test]
    fn a_lone_carriage_return_ends_a_line_only_if_nothing_else_does() {
        assert_eq!(decode(b"a\rb\r".into()).as_deref(), Ok("a\nb\n"));
        assert_eq!(decode(b"a\rb\n".into()).as_deref(), Ok("a\rb\n"));
    }

    #[test]
    fn what_is_no_text_is_refused_with_its_line() {
        for bytes in [&b"a\n\xE9"[..], b"\xFF\xFE\n\0a", b"\xFF\xFE\n\0\0\xD8a\0"] {
            assert_eq!(decode(bytes.into()), Err(2), "{bytes:?}");
        }
    }
}
