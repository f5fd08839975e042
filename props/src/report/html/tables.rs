//! Rules against subjects, and situations against subjects.

use watchcheck_model::Situation;

use super::{list, section};
use crate::escape::markup;
use crate::report::coverage::{RuleOutcome, distinct};
use crate::{Report, rule_named};

/// With more subjects than this, their names are set upright.
const LEVEL_HEADS_MAX: usize = 5;

impl Report {
    pub(super) fn rules_table(&self) -> String {
        let subjects = self.subjects();
        let rows = self.rules().into_iter().map(|rule| {
            let cells = subjects.iter().map(|subject| self.cell(self.outcome(subject, rule)));
            row(rule, rule_named(rule).map_or("", |rule| rule.guarantee), cells.collect())
        });
        let legend = "<p class=\"quiet\">✓ held · – not checked · ? no finding, in an inconclusive \
                      run · ↳ only findings inherited from kube</p>\n";
        let skipped =
            self.skipped.iter().map(|s| format!("{} was not checked: {}", s.rule, s.reason));
        let body = table("Rule", &subjects, rows.collect()) + legend + &list(skipped);
        section("rules", "Rules against subjects", &body)
    }

    fn cell(&self, outcome: RuleOutcome) -> String {
        let (class, title, text) = match outcome {
            RuleOutcome::Held => ("held".into(), "held".into(), "✓".into()),
            RuleOutcome::Undecided => ("undecided".into(), "inconclusive".into(), "?".into()),
            RuleOutcome::Stale => ("stale".into(), "no longer reproduces".into(), "stale".into()),
            RuleOutcome::NotChecked(why) => {
                ("unchecked".into(), format!("not checked: {why}"), "–".into())
            }
            RuleOutcome::Broken(found) => {
                let standing = found[0].standing();
                let causes = found.iter().filter(|finding| finding.standing() == standing);
                let causes: Vec<_> = causes.map(|finding| finding.cause.as_str()).collect();
                let number = self.findings.iter().position(|other| std::ptr::eq(other, found[0]));
                let label = match found[0].inherited {
                    Some(_) => format!("↳{}", causes.len()),
                    None => format!("{} {standing}", causes.len()),
                };
                let link = format!("<a href=\"#finding-{}\">{label}</a>", number.unwrap_or(0));
                (standing.to_string(), causes.join(", "), link)
            }
        };
        format!("<td class=\"{class}\" title=\"{}\">{text}</td>", markup(&title))
    }

    pub(super) fn situations_table(&self) -> String {
        let (met, all) = self.situations_reached();
        if all == 0 {
            return String::new();
        }
        let mut subjects = self.subjects();
        subjects.retain(|subject| self.situations.contains_key(*subject));
        let names = self.situations.values().flat_map(|counts| counts.keys());
        let rows = distinct(names.map(String::as_str)).into_iter().map(|name| {
            let cells = subjects.iter().map(|subject| match self.situations[*subject].get(name) {
                None => "<td class=\"unchecked\" title=\"does not apply\">–</td>".into(),
                Some(0) => "<td class=\"undecided\" title=\"never met\">0</td>".into(),
                Some(count) => format!("<td>{count}</td>"),
            });
            let situation = Situation::ALL.iter().find(|situation| situation.name() == name);
            row(name, situation.map_or("", |situation| situation.description()), cells.collect())
        });
        let body = format!(
            "<details class=\"fold\"{}><summary><b>{met} of {all}</b> reached, over all subjects\
             </summary>\n{}</details>\n",
            if met < all { " open" } else { "" },
            table("Situation", &subjects, rows.collect())
        );
        section("situations", "Situations", &body)
    }
}

fn row(name: &str, about: &str, cells: String) -> String {
    format!("<tr><th scope=\"row\" title=\"{}\">{}</th>{cells}</tr>\n", markup(about), markup(name))
}

fn table(corner: &str, subjects: &[&str], rows: String) -> String {
    let head = |name: &&str| format!("<th scope=\"col\"><span>{}</span></th>", markup(name));
    let heads: String = subjects.iter().map(head).collect();
    let class = if subjects.len() > LEVEL_HEADS_MAX { " class=\"many\"" } else { "" };
    format!(
        "<div class=\"scroll\" tabindex=\"0\"><table{class}>\n\
         <thead><tr><th>{corner}</th>{heads}</tr></thead>\n<tbody>\n{rows}</tbody>\n</table></div>\n"
    )
}
