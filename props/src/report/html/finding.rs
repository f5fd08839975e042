//! One finding as a card, which is open unless the finding is known.

use std::path::Path;

use super::diagram;
use crate::escape::{markup, markup_lines};
use crate::report::text::counted;
use crate::{Finding, rule_named};

pub(super) fn card(finding: &Finding, number: usize, of_server: bool) -> String {
    let Finding { rule, cause, subject, level, guarantee, expected, actual, .. } = finding;
    let source = rule_named(rule)
        .map(|rule| format!(" <a href=\"{}\">The rule's source</a>", markup(rule.source)));
    let [rule, cause, subject, guarantee, expected, actual] =
        [rule, cause, subject, guarantee, expected, actual].map(|text| markup(text));
    let (standing, open) = (finding.standing(), if finding.known { "" } else { " open" });
    let diagram = if of_server { diagram::exchange(finding) } else { diagram::sequence(finding) };
    let heading = match finding.bug() {
        Some(bug) => {
            let title = markup(&bug.to_string().replace('`', ""));
            format!("<b>{title}</b> <span class=\"quiet\">{rule}: {cause} in {subject}</span>")
        }
        None => format!("<b>{rule}</b>: {cause} <span class=\"quiet\">in {subject}</span>"),
    };
    format!(
        "<details class=\"finding {standing}\"{open}>\n<summary><span class=\"badge\">{standing}</span> \
         {heading}</summary>\n\
         <div class=\"body\" id=\"finding-{number}\">\n\
         <p><b class=\"level\">{level}</b> {guarantee}{}</p>\n{}\
         <div class=\"contrast\">\n<div class=\"expected\"><h3>Expected</h3><code>{expected}</code></div>\n\
         <div class=\"actual\"><h3>Actual</h3><code>{actual}</code></div>\n</div>\n\
         {diagram}{}</div>\n</details>\n",
        source.unwrap_or_default(),
        circumstances(finding),
        reproduction(finding),
    )
}

fn circumstances(finding: &Finding) -> String {
    let mut lines = Vec::new();
    if finding.scenario_text.is_some() {
        lines.push(format!(
            "{}, {}, seen in {}. Server: {}.",
            counted(finding.objects as u64, "object"),
            counted(finding.steps as u64, "step"),
            counted(finding.hits, "case"),
            finding.server_needed().replace('`', ""),
        ));
    }
    lines.extend(finding.inherited.iter().map(|bare| format!("Inherited: {bare} shows it too.")));
    lines.extend(finding.reason.iter().map(|reason| format!("Known: {reason}")));
    let facts = finding.bug_facts().into_iter();
    lines.extend(facts.map(|(name, text)| format!("{name}: {}", text.replace('`', ""))));
    lines.iter().map(|line| format!("<p class=\"quiet\">{}</p>\n", markup(line))).collect()
}

fn reproduction(finding: &Finding) -> String {
    let mut html = String::new();
    if let Some(command) = &finding.reproduce {
        html += &format!("<h3>Reproduce</h3>\n<pre class=\"shell\">{}</pre>\n", markup(command));
    }
    if let Some(text) = &finding.scenario_text {
        let text = markup_lines(text);
        html += &format!("<details><summary>Scenario</summary><pre>{text}</pre></details>\n");
    }
    let files = [(&finding.markdown, "Bug report in Markdown"), (&finding.trace, "Whole trace")];
    let links = files.iter().filter_map(|(path, title)| link(path.as_deref()?, title));
    let links: Vec<_> = links.collect();
    if !links.is_empty() {
        html += &format!("<p class=\"quiet\">{}</p>\n", links.join(" · "));
    }
    html
}

/// A link to a file beside the page. `./` keeps any name from being read as a scheme.
fn link(path: &Path, title: &str) -> Option<String> {
    Some(format!("<a href=\"./{}\">{title}</a>", markup(path.file_name()?.to_str()?)))
}
