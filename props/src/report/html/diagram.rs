//! A finding's evidence as a sequence diagram. It is a list, placed by CSS, so that text wraps.

use crate::Finding;
use crate::escape::markup;
use crate::finding::Columns;

/// The trace of a client, in lanes for the store, the wire, the subject and its cache.
pub(super) fn sequence(finding: &Finding) -> String {
    let mut shown_time = None;
    let rows = finding.evidence.iter().map(|line| {
        let Some(columns @ Columns { at, action, detail, .. }) = &line.columns else {
            return row("remark", "", "", line.text.trim(), line.guilty);
        };
        let time = match shown_time.replace(at) == Some(at) {
            true => String::new(),
            false => format!("{}.{:03} s", at / 1000, at % 1000),
        };
        let action = if columns.actor == "reader" { &format!("reader: {action}") } else { action };
        row(shape(columns), &time, action, detail, line.guilty)
    });
    let lanes = [("store", "store"), ("wire", "wire"), ("subject", "subject"), ("cache", "cache")];
    figure("sequence", &lanes, &rows.collect::<String>())
}

/// A server leaves no trace, only a request and what was wrong with the answer.
pub(super) fn exchange(finding: &Finding) -> String {
    let requests = finding.evidence.iter().map(|line| row("request", "", "", &line.text, false));
    let rows = requests.chain([row("reply", "", "", &finding.actual, true)]);
    figure("exchange", &[("wire", "server"), ("subject", "watchcheck")], &rows.collect::<String>())
}

/// An arrow, a box in a lane, or a line across.
fn shape(Columns { actor, action, .. }: &Columns) -> &'static str {
    let on_request = action.starts_with('#');
    match actor.as_str() {
        "store" => "store",
        "client" if on_request => "request",
        // These two explain the reply that follows. Nothing is sent.
        "server" if action.ends_with(" breach") || action.ends_with(" reads") => "wire",
        "server" => "reply",
        "cache" | "reader" => "cache",
        "--" => "remark",
        _ => "subject",
    }
}

fn row(shape: &str, time: &str, action: &str, detail: &str, guilty: bool) -> String {
    let (class, mark) = match guilty {
        true => (" guilty", "<strong>goes wrong here</strong>"),
        false => ("", ""),
    };
    format!(
        "<li class=\"{shape}{class}\"><time>{time}</time><div><span><b>{}</b> {}</span></div>{mark}</li>\n",
        markup(action),
        markup(detail)
    )
}

fn figure(kind: &str, lanes: &[(&str, &str)], rows: &str) -> String {
    let heads = lanes.iter().map(|(lane, title)| format!("<span class=\"{lane}\">{title}</span>"));
    let heads: String = heads.collect();
    format!(
        "<figure class=\"{kind}\">\n<div class=\"lanes\">{heads}</div>\n<ol>\n{rows}</ol>\n</figure>\n"
    )
}
