//! Colour for text on a terminal. It is chosen by how a line starts, which is always our own text.

use anstream::stream::RawStream;
use anstream::{AutoStream, ColorChoice};
use clap::builder::styling::{AnsiColor, Style};

const RED: Style = AnsiColor::Red.on_default().bold();
const YELLOW: Style = AnsiColor::Yellow.on_default().bold();
const GREEN: Style = AnsiColor::Green.on_default().bold();
const CYAN: Style = AnsiColor::Cyan.on_default();
const DIM: Style = Style::new().dimmed();
const DIFF_MARKS: [(&str, Style); 2] =
    [("  - ", AnsiColor::Red.on_default()), ("  + ", AnsiColor::Green.on_default())];

/// The text in colour, if that is wanted where it goes.
pub(crate) fn paint(text: String, stream: impl RawStream) -> String {
    if AutoStream::choice(&stream) == ColorChoice::Never {
        return text;
    }
    text.lines().map(|line| paint_line(line) + "\n").collect()
}

fn paint_line(line: &str) -> String {
    if line.starts_with(">> |") {
        return format!("{RED}{line}{RED:#}");
    }
    if let Some((_, style)) = DIFF_MARKS.iter().find(|(mark, _)| line.starts_with(mark)) {
        return format!("{style}{line}{style:#}");
    }
    let Some((label, rest)) = line.split_once(':') else { return line.into() };
    let style = match label.split('[').next().unwrap_or(label) {
        "error" | "fail" | "new" | "returned" | "    actual" => RED,
        "warning" | "inconclusive" | "partly fixed" | "not checked" => YELLOW,
        "pass" | "fixed" => GREEN,
        "known" | "note" | "  expected" | "    replay" => CYAN,
        "inherited" | "skipped" => DIM,
        _ => return line.into(),
    };
    format!("{style}{label}{style:#}:{rest}")
}
