//! A report as Markdown, and a finding as a bug report. Text from outside is always code.

use super::Report;
use super::groups::Group;
use crate::escape::{code_block, code_span};
use crate::finding::Standing;
use crate::{Finding, rule_named};

impl Report {
    /// The report as Markdown: the verdict, each new finding in full, and the known ones in brief.
    pub fn to_markdown(&self) -> String {
        let remarks = self.remarks().into_iter().chain(self.summary(usize::MAX));
        let mut parts = vec![
            format!("# watchcheck {}: {}", code_span(&self.command), self.verdict().name()),
            code_block(
                "text",
                &remarks.map(|line| crate::printable(&line) + "\n").collect::<String>(),
            ),
        ];
        let open = self.open_groups();
        parts.extend(open.iter().map(|group| self.bug_report(group, "##").trim_end().into()));
        let known = self.brief_lines();
        if !known.is_empty() {
            parts.extend(["## Known findings".into(), code_block("text", &known)]);
        }
        parts.join("\n\n") + "\n"
    }

    /// One bug, for someone who has never heard of watchcheck. `heading` is `#` or `##`.
    pub(crate) fn bug_report(&self, group: &Group, heading: &str) -> String {
        let finding = group.lead();
        let [subject, rule, cause, expected, actual] =
            [&finding.subject, &finding.rule, &finding.cause, &finding.expected, &finding.actual]
                .map(|text| code_span(text));
        let summary = format!("{subject} breaks {rule}: {cause}");
        let mut facts = Vec::new();
        if let Some(bug) = finding.bug() {
            facts.push(format!("- **Harm:** {}", bug.weight()));
            let known = finding.bug_facts().into_iter();
            facts.extend(known.map(|(name, text)| format!("- **{name}:** {text}")));
            facts.push(format!(
                "- **Finding:** {summary}. It is bug {} on watchcheck's list.",
                bug.number
            ));
        }
        facts.push(match rule_named(&finding.rule) {
            Ok(own) => format!(
                "- **Rule** {rule} ({}): {} ([Why this is a rule](<{}>))",
                finding.level, own.guarantee, own.source
            ),
            Err(_) => {
                format!("- **Rule** {rule} ({}): {}", finding.level, code_span(&finding.guarantee))
            }
        });
        facts.push(format!("- **Expected:** {expected}\n- **Actual:** {actual}"));
        if finding.scenario_text.is_some() {
            facts.push(format!("- **Server:** {}", finding.server_needed()));
        }
        if finding.standing() == Standing::Known {
            facts.extend(
                finding.reason.iter().map(|why| format!("- **Known:** {}", code_span(why))),
            );
        }
        facts.extend(
            group.also_lines().iter().map(|line| format!("- **Also:** {}", code_span(line))),
        );
        facts.push(format!("- **Versions:** {}", code_span(&self.versions())));

        let evidence = if self.is_of_server() { "Request" } else { "Trace" };
        let mut parts = vec![
            format!("{heading} {}", finding.bug().map_or(&summary, |bug| &bug.title)),
            "Found by watchcheck, which tests Kubernetes list/watch clients and servers.".into(),
        ];
        // One line for each paragraph, since an issue tracker keeps line breaks.
        let paragraphs = finding.bug().into_iter().flat_map(|bug| bug.about.split("\n\n"));
        parts.extend(paragraphs.map(|paragraph| paragraph.replace('\n', " ")));
        parts.extend([facts.join("\n"), format!("{heading}# {evidence}")]);
        if !self.is_of_server() {
            let legend = "`>>` marks the mistake, or where something is `(missing)`. `#1` is the \
                          first request, and `a/x@2` is the object `x` in the namespace `a` at \
                          resourceVersion 2.";
            parts.push(legend.into());
        }
        parts.push(code_block("text", &finding.evidence_lines().join("\n")));
        parts.extend(reproduction(finding, heading));
        parts.join("\n\n") + "\n"
    }
}

fn reproduction(finding: &Finding, heading: &str) -> Vec<String> {
    let mut parts = Vec::new();
    if let Some(text) = &finding.scenario_text {
        let advice = "Save this as `scenario.toml`, and give it to `watchcheck replay`:";
        parts.extend([advice.into(), code_block("toml", text)]);
    }
    if let Some(command) = &finding.reproduce {
        let advice = if parts.is_empty() { "Run:" } else { "Where it was found, the command is:" };
        parts.extend([advice.into(), code_block("sh", &crate::printable(command))]);
    }
    if !parts.is_empty() {
        parts.insert(0, format!("{heading}# To reproduce"));
    }
    parts
}
