//! Keeps text from a subject, a server or a file as text, wherever it is shown.

use std::ffi::OsStr;
use std::fmt::Write;

/// Whether a character moves the cursor, breaks a line or reorders its neighbours, or is one that
/// XML forbids.
fn is_unprintable(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}')
        || matches!(c, '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
}

/// Text made safe for one line of a terminal: control and bidirectional characters become spaces.
pub fn printable(text: &str) -> String {
    text.replace(is_unprintable, " ")
}

/// A word as a POSIX shell must be given it, on one printable line.
pub fn shell_word(word: impl AsRef<OsStr>) -> String {
    let word = word.as_ref();
    let plain = |c: char| c.is_ascii_alphanumeric() || "-_./=:,+@".contains(c);
    match word.to_str().filter(|text| !text.contains(is_unprintable)) {
        Some(text) if !text.is_empty() && text.chars().all(plain) => text.into(),
        Some(text) => format!("'{}'", text.replace('\'', r"'\''")),
        None => spelled_out(word.as_encoded_bytes()),
    }
}

/// Older shells lack `$'…'`, so it is used only for the final newlines that `$(…)` would drop.
fn spelled_out(bytes: &[u8]) -> String {
    let newlines = bytes.iter().rev().take_while(|byte| **byte == b'\n').count();
    let mut format = String::new();
    for (at, &byte) in bytes[..bytes.len() - newlines].iter().enumerate() {
        let special = b"%\\'".contains(&byte) || (at, byte) == (0, b'-');
        match byte {
            b' '..=b'~' if !special => format.push(byte.into()),
            _ => _ = write!(format, "\\{byte:03o}"),
        }
    }
    format!("\"$(printf '{format}')\"{}", r"$'\n'".repeat(newlines))
}

/// One line as the content or an attribute value of HTML or XML.
pub(crate) fn markup(text: &str) -> String {
    let entities = [('&', "&amp;"), ('<', "&lt;"), ('>', "&gt;"), ('"', "&quot;"), ('\'', "&#39;")];
    entities.iter().fold(printable(text), |text, (c, entity)| text.replace(*c, entity))
}

/// Like [`markup`], but keeps line breaks.
pub(crate) fn markup_lines(text: &str) -> String {
    text.lines().map(markup).collect::<Vec<_>>().join("\n")
}

/// A Markdown code span. Unlike escaped prose, it cannot become a link or a mention either.
pub(crate) fn code_span(text: &str) -> String {
    let (text, ticks) = (printable(text), "`".repeat(longest_ticks(text) + 1));
    let pad = if text.is_empty() || text.contains('`') { " " } else { "" };
    format!("{ticks}{pad}{text}{pad}{ticks}")
}

/// A fenced Markdown block that no line of `text` can close.
pub(crate) fn code_block(language: &str, text: &str) -> String {
    let fence = "`".repeat(longest_ticks(text).max(2) + 1);
    let lines: String = text.lines().map(|line| printable(line) + "\n").collect();
    format!("{fence}{language}\n{lines}{fence}")
}

fn longest_ticks(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}

/// JSON with the same meaning, and `\u` escapes for the unprintable characters that JSON allows.
pub(crate) fn printable_json(json: &str) -> String {
    let mut text = String::with_capacity(json.len());
    for c in json.chars() {
        match c != '\n' && is_unprintable(c) {
            true => _ = write!(text, "\\u{:04x}", u32::from(c)),
            false => text.push(c),
        }
    }
    text
}

/// A TOML string on one printable line. JSON's escapes are all TOML's too.
pub(crate) fn toml_string(text: &str) -> String {
    printable_json(&serde_json::Value::from(text).to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    const ODD: &str = "a\u{1b}[2J\r\n\0\u{7f}\u{9b}\u{202e}\u{2066}\u{ffff}\"'\\é";

    #[test]
    fn nothing_unprintable_is_left() {
        assert_eq!(printable(ODD), "a [2J        \"'\\é");
        assert_eq!(markup("<a b='\"'>&\0]]>"), "&lt;a b=&#39;&quot;&#39;&gt;&amp; ]]&gt;");
    }

    #[test]
    fn json_and_toml_keep_their_meaning() {
        let text = toml_string(ODD);
        assert_eq!(printable(&text), text);
        assert_eq!(serde_json::from_str::<String>(&text).unwrap(), ODD);
        let table: toml::Table = toml::from_str(&format!("a = {text}")).unwrap();
        assert_eq!(table["a"].as_str(), Some(ODD));
    }

    #[test]
    fn markdown_code_cannot_be_closed_from_inside() {
        assert_eq!(code_span("<b>\n# x"), "`<b> # x`");
        assert_eq!(code_span("`` a `"), "``` `` a ` ```");
        assert_eq!(code_block("text", "a\n````\n<b>"), "`````text\na\n````\n<b>\n`````");
    }

    #[cfg(unix)]
    #[test]
    fn a_shell_reads_each_word_back() {
        use std::os::unix::ffi::OsStrExt;

        let odd = ODD.replace('\0', "");
        let portable = ["", "it's $HOME `id` *", "-n\n%s\\n", "~", &odd].map(str::as_bytes);
        let words = portable.into_iter().chain([&b"\xff"[..]]).map(|word| ("sh", word));
        for (shell, word) in words.chain([("bash", &b"a\n\n"[..])]) {
            let quoted = shell_word(OsStr::from_bytes(word));
            assert_eq!(printable(&quoted), quoted);
            let script = format!("printf '<%s>' {quoted}");
            let output = std::process::Command::new(shell).args(["-c", &script]).output().unwrap();
            assert_eq!(output.stdout, [b"<", word, b">"].concat(), "{quoted}");
        }
    }
}
