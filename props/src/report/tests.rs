use watchcheck_model::{SeededFault, Strategy};

use super::*;
use crate::{EvidenceLine, KnownFindings, ScenarioFile, Subject, printable};

/// One new finding of `mine`, which was judged by two rules.
fn failing() -> Report {
    let text =
        "format = 1\nobjects = [{ object = 'a/x' }, { object = 'a/y' }]\nclient.page-size = 1";
    let scenario = ScenarioFile::parse("s", text).unwrap().scenario;
    let subject = Subject::seeded(Strategy::ListWatch, SeededFault::FirstPageOnly);
    let (mut report, _) = crate::replay(&[subject], &scenario, &KnownFindings::default());
    report.findings.retain(|finding| finding.rule == "follows-pages");
    report.findings[0].subject = "mine".into();
    report.checked = [("mine".into(), vec!["no-gap".into(), "follows-pages".into()])].into();
    report
}

fn line_with<'a>(text: &'a str, part: &str) -> &'a str {
    text.lines().find(|line| line.contains(part)).expect(part)
}

#[test]
fn only_a_checked_rule_of_a_conclusive_run_passes() {
    let mut report = failing();
    let (html, xml) = (report.to_html(), report.to_junit());
    assert!(line_with(&html, ">no-gap</th>").contains("class=\"held\""));
    assert!(line_with(&html, ">follows-pages</th>").contains("#finding-0\">1 new"));
    assert!(line_with(&html, ">converges</th>").contains("not checked"));
    assert!(line_with(&xml, "\"no-gap\"").ends_with("/>"));
    assert!(
        xml.contains("\"follows-pages\">\n      <failure message=\"new: token-ignored\">error[")
    );
    assert!(xml.contains("\"converges\">\n      <skipped message=\"not checked"));
    assert!(line_with(&xml, "<testsuites").contains("failures=\"1\" errors=\"0\""));

    report.findings.clear();
    report.inconclusive.push("cut off".into());
    let (html, xml) = (report.to_html(), report.to_junit());
    assert!(html.contains("<h1>inconclusive</h1>") && !html.contains("class=\"held\""));
    assert!(xml.contains("<error message=\"inconclusive: cut off\"") && !xml.contains("/>"));

    report.inconclusive.clear();
    let [subject, rule, cause] = ["mine", "no-gap", "change-skipped"].map(String::from);
    report.add_stale(crate::finding::FindingId { subject, rule, cause });
    assert!(line_with(&report.to_html(), ">no-gap</th>").contains("class=\"stale\""));
    assert!(report.to_junit().contains("<error message=\"no-gap: change-skipped (mine) no longer"));
}

#[test]
fn the_diagram_is_drawn_from_the_json() {
    let mut report = failing();
    report.findings[0].evidence.last_mut().unwrap().columns.as_mut().unwrap().actor =
        "reader".into();
    let html = serde_json::from_str::<Report>(&report.to_json()).unwrap().to_html();
    for shape in ["store", "request", "reply", "subject", "cache", "request guilty"] {
        assert!(html.contains(&format!("<li class=\"{shape}\">")), "{shape}");
    }
    assert!(line_with(&html, "reader: ").starts_with("<li class=\"cache\">"));
}

#[test]
fn inherited_findings_stay_out_of_the_way() {
    let mut report = failing();
    for cause in ["one", "two"] {
        let mut finding = report.findings.last().unwrap().clone();
        (finding.subject, finding.cause) = ("controller".into(), cause.into());
        (finding.known, finding.inherited) = (true, Some("list-watch".into()));
        report.findings.insert(0, finding);
    }
    let (text, html) = (report.to_string(), report.to_html());
    assert!(text.starts_with("error[follows-pages]") && text.ends_with("0 known, 2 inherited\n"));
    assert!(
        text.contains("\ninherited[follows-pages]: two (controller, from kube's list-watch)\n")
    );
    assert_eq!(text.matches("controller").count(), 2);
    assert!(format!("{report:#}").contains("inherited[follows-pages]: two"));
    assert_eq!(html.matches(" open>").count(), 1);
    assert!(html.find("finding new").unwrap() < html.find("finding inherited").unwrap());

    let folder = tempfile::tempdir().unwrap();
    report.save(folder.path(), |_| "replay".into()).unwrap();
    let saved = &report.findings[0];
    assert!(saved.scenario.as_ref().unwrap().starts_with(folder.path().join("inherited")));
    assert_eq!((&saved.trace, &saved.markdown), (&None, &None));
    failing().save(folder.path(), |_| "replay".into()).unwrap();
    assert!(!folder.path().join("inherited").exists());
}

#[test]
fn a_judged_trace_remembers_what_was_inherited() {
    let text =
        "format = 1\nobjects = [{ object = 'a/x' }, { object = 'a/y' }]\nclient.page-size = 1";
    let scenario = ScenarioFile::parse("s", text).unwrap().scenario;
    let subject = Subject::seeded(Strategy::ListWatch, SeededFault::FirstPageOnly);
    let (mut report, _) = crate::replay(&[subject], &scenario, &KnownFindings::default());
    (report.findings[1].known, report.findings[1].inherited) = (true, Some("bare".into()));
    report.sort_findings();
    let folder = tempfile::tempdir().unwrap();
    report.save(folder.path(), |_| "replay".into()).unwrap();
    let file = TraceFile::load(report.findings[0].trace.as_ref().unwrap()).unwrap();
    let standings =
        |report: &Report| report.findings.iter().map(Finding::standing).collect::<Vec<_>>();
    assert_eq!(standings(&file.judge(&KnownFindings::default(), false)), standings(&report));
}

#[test]
fn a_merge_keeps_what_was_checked_and_prefers_a_subjects_own_finding() {
    let shards = [1, 2].map(|number| {
        let mut report = failing();
        report.shard = Some(format!("{number}/2").parse().unwrap());
        if number == 1 {
            (report.findings[0].known, report.findings[0].inherited) = (true, Some("bare".into()));
            report.checked.clear();
        }
        (number.to_string(), report)
    });
    let merged = Report::merge(shards.into(), Some(&KnownFindings::default())).unwrap();
    assert_eq!((merged.verdict(), merged.checked), (Verdict::Fail, failing().checked));
}

#[test]
fn text_from_outside_stays_text() {
    const ODD: &str = "../<odd a=\"'>&]]>\n```\n# odd\u{1b}[2J\0\u{9b}\u{202e}\u{ffff}";
    let odd = || ODD.to_owned();
    let mut report = failing();
    let finding = &mut report.findings[0];
    for field in [&mut finding.subject, &mut finding.rule, &mut finding.cause] {
        *field = odd();
    }
    (finding.guarantee, finding.expected, finding.actual) = (odd(), odd(), odd());
    (finding.scenario_text, finding.reason) = (Some(odd()), Some(odd()));
    let columns = finding.evidence[0].columns.as_mut().unwrap();
    (columns.actor, columns.action, columns.detail) = (odd(), odd(), odd());
    finding.evidence.push(EvidenceLine::remark(odd()));
    let twin = Finding { known: true, ..finding.clone() };
    report.findings.extend([Finding { inherited: Some(odd()), ..twin.clone() }, twin]);
    (report.command, report.build) = (odd(), Some(odd()));
    (report.notes, report.stale, report.inconclusive) = (vec![odd()], vec![odd()], vec![odd()]);
    report.skipped.push(Skipped { rule: odd(), reason: odd() });
    report.situations.insert(odd(), [(odd(), 0)].into());

    let folder = tempfile::tempdir().unwrap();
    report.save(folder.path(), |_| odd()).unwrap();
    let [first, _, twin] = &report.findings[..] else { panic!() };
    assert_ne!(first.scenario, twin.scenario);
    assert_eq!(first.scenario.as_ref().unwrap().parent(), Some(folder.path()));

    let bug = std::fs::read_to_string(twin.markdown.as_ref().unwrap()).unwrap();
    let (html, xml, markdown) = (report.to_html(), report.to_junit(), report.to_markdown());
    let texts = [report.to_string(), format!("{report:#}"), report.to_json()];
    for text in texts.iter().chain([&html, &xml, &markdown, &bug]) {
        assert!(text.split('\n').all(|line| printable(line) == line), "{text}");
    }
    assert!(texts.iter().all(|text| !text.contains("\n# odd")));
    for text in [html, xml] {
        assert!(text.contains("&lt;odd a=&quot;&#39;&gt;&amp;]]&gt;") && !text.contains("<odd"));
    }
    // The text holds three backticks, so whatever encloses it has four.
    for text in [markdown, bug] {
        assert!(
            text.split("````")
                .step_by(2)
                .all(|prose| !prose.contains("<odd") && !prose.contains("# odd")),
            "{text}"
        );
    }
}
