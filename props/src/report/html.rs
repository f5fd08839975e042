//! A report as one HTML page that needs no script and no other file.

mod diagram;
mod finding;
mod tables;

use super::groups::Group;
use super::text::counted;
use super::{Report, Verdict};
use crate::Finding;
use crate::escape::markup;
use crate::finding::Standing;

const STYLE: &str = include_str!("html/style.css");
/// Nothing could run or load even if some text were not escaped.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'";

impl Report {
    /// The report as a self-contained HTML page.
    pub fn to_html(&self) -> String {
        let (command, verdict) = (markup(&self.command), self.verdict().name());
        let sections = [
            self.header(),
            self.section_of("New findings", Standing::New),
            self.section_of("Warnings", Standing::Warning),
            self.rules_table(),
            self.situations_table(),
            self.section_of("Known findings", Standing::Known),
            self.section_of("Inherited findings", Standing::Inherited),
            self.footer(),
        ];
        format!(
            "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n\
             <meta http-equiv=\"Content-Security-Policy\" content=\"{POLICY}\">\n\
             <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
             <title>{verdict}: watchcheck {command}</title>\n<style>\n{STYLE}</style>\n</head>\n\
             <body>\n<main>\n{}</main>\n</body>\n</html>\n",
            sections.concat()
        )
    }

    fn header(&self) -> String {
        let meaning = match self.verdict() {
            Verdict::Pass if self.is_part() => {
                "This shard has no new finding. Only the merged report can pass the search.".into()
            }
            Verdict::Pass if self.findings.is_empty() => "Every rule that was checked held.".into(),
            Verdict::Pass => "Every rule that was checked held, but for the findings below.".into(),
            Verdict::Fail if self.has_failures() => {
                counted(self.count(Standing::New), "new finding") + "."
            }
            Verdict::Fail => "The list of known findings is out of date.".into(),
            Verdict::Inconclusive => {
                "No new finding, but this run proves less than was asked.".into()
            }
        };
        let mut facts = vec![format!("{} in {:.1} s", counted(self.cases, "case"), self.seconds)];
        facts.extend(self.exploration.map(|explored| {
            format!("{}, {}", counted(explored.states, "state"), explored.ending())
        }));
        facts.extend(self.provisos());
        facts.extend(self.shard.map(|shard| format!("shard {shard}")));
        facts.push(self.versions());
        let stale = self.stalenesses().into_iter().map(|stale| stale.advice);
        let doubts = self.doubts().into_iter().map(|doubt| format!("Inconclusive: {doubt}"));
        format!(
            "<header id=\"verdict\" class=\"{verdict}\">\n<p class=\"command\">watchcheck {}</p>\n\
             <h1>{verdict}</h1>\n<p>{meaning}</p>\n{}<p class=\"quiet\">{}</p>\n</header>\n",
            markup(&self.command),
            list(stale.chain(doubts)),
            markup(&facts.join(" · ")),
            verdict = self.verdict().name(),
        )
    }

    fn section_of(&self, title: &str, standing: Standing) -> String {
        let groups = self.groups().into_iter().filter(|group| group.standing() == standing);
        let cards: String = groups.map(|group| self.cards(&group)).collect();
        section(&standing.to_string(), title, &cards)
    }

    /// The lead's card, and the others in a fold beneath it.
    fn cards(&self, group: &Group) -> String {
        let card = |found: &Finding| {
            let number = self.findings.iter().position(|other| std::ptr::eq(other, found));
            finding::card(found, number.unwrap_or_default(), self.is_of_server())
        };
        let others: String = group.others().iter().map(|found| card(found)).collect();
        match group.others().len() as u64 {
            0 => card(group.lead()),
            count => format!(
                "{}<details class=\"fold others\"><summary>The same bug in {}</summary>\n\
                 {others}</details>\n",
                card(group.lead()),
                counted(count, "more finding"),
            ),
        }
    }

    fn footer(&self) -> String {
        let lines = self.notes.iter().cloned().chain(self.plan_lines(usize::MAX));
        section("run", "About this run", &list(lines))
    }
}

/// Nothing, if there is nothing in it.
fn section(id: &str, title: &str, body: &str) -> String {
    match body {
        "" => String::new(),
        _ => format!("<section id=\"{id}\">\n<h2>{title}</h2>\n{body}</section>\n"),
    }
}

fn list(lines: impl Iterator<Item = String>) -> String {
    let items: String = lines.map(|line| format!("<li>{}</li>\n", markup(&line))).collect();
    if items.is_empty() { items } else { format!("<ul>\n{items}</ul>\n") }
}
