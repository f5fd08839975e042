//! `watchcheck diff`, and the output of a pass.

use serde_json::json;

use crate::Shell;

const SEARCH: &str = "check --subject list-watch --cases 3000 --seed 1";

#[test]
fn a_passing_check_fits_one_screen_and_names_each_bug_once() {
    let text = Shell::new().expect(0, "check --cases 20000 --seed 1").stdout;
    let lines: Vec<_> = text.lines().filter(|line| !line.contains("never met")).collect();
    assert!(lines.len() <= 24 && lines.iter().all(|line| line.len() <= 100), "{text}");
    for number in 1..=16 {
        assert_eq!(text.matches(&format!("known: {number}. ")).count(), 1, "{text}");
    }
    assert!(text.contains("findings.md") && text.ends_with("0 new findings, 16 known\n"), "{text}");
}

#[test]
fn a_bug_report_says_what_a_maintainer_needs() {
    let shell = Shell::new();
    shell.write("10.toml", include_str!("../../../props/known/stale-reconcile.toml"));
    let text = shell.expect(1, "replay 10.toml --known none.toml --format markdown").stdout;
    for part in [
        "## A `Controller` reconciles the old object",
        "**Harm:** lost update",
        "**Place:** `Controller::new_with`",
        "**Fix:** Trigger",
        "**Confirmed on kube-apiserver:**",
        "idle lines left out",
    ] {
        assert!(text.contains(part), "{part}: {text}");
    }
    let marked = text.lines().find(|line| line.starts_with(">> |")).unwrap();
    assert!(marked.ends_with("reconciler: a/x@2"), "{text}");
}

#[test]
fn a_finding_that_comes_fails_and_one_that_goes_does_not() {
    let shell = Shell::new();
    shell.expect(0, &format!("{SEARCH} --out before"));
    let mut report = shell.json(0, &format!("{SEARCH} --out after"));
    assert!(shell.expect(0, "diff before after").stdout.ends_with("0 new; 0 traces changed\n"));

    let mut finding = report["findings"][0].clone();
    (finding["cause"], finding["known"]) = (json!("<b>@odd\u{1b}[2J\n# x"), json!(false));
    finding["shown_with"] = json!([]);
    report["findings"].as_array_mut().unwrap().push(finding);
    shell.write("odd.json", report.to_string());
    for format in ["text", "markdown", "json"] {
        let text = shell.expect(1, &format!("diff before odd.json --format {format}")).stdout;
        assert!(
            text.contains("new") && !text.contains('\u{1b}') && !text.contains("\n# x"),
            "{text}"
        );
    }
    assert!(shell.expect(0, "diff odd.json after").stdout.contains("pass: 1 fixed"));
}

#[test]
fn bad_input_is_named() {
    let shell = Shell::new();
    shell.expect(0, &format!("{SEARCH} --out search"));
    shell.expect(0, "replay calm.toml --out one");
    shell.write("empty/other", "");
    for (words, cause) in [
        ("search nowhere", "cannot read nowhere"),
        ("empty search", "cannot read empty/report.json"),
        ("search bug.toml", "not a watchcheck report"),
        ("search one", "compare two of one command"),
    ] {
        assert!(shell.expect(2, &format!("diff {words}")).stderr.contains(cause), "{words}");
    }
    shell.write("one/cut.trace.json", "{\"format\": 1,");
    assert!(shell.expect(0, "diff one one").stdout.contains("a trace is not compared"));
}

#[test]
fn the_replay_of_another_scenario_fixes_nothing() {
    let shell = Shell::new();
    shell.expect(0, "replay bug.toml --out bug");
    shell.expect(0, "replay calm.toml --subject streaming-list --out calm");
    assert!(shell.expect(3, "diff bug calm").stdout.contains("not checked: 9. "));
}

#[test]
fn a_list_of_fixed_bugs_is_refused_where_it_cannot_work() {
    let shell = Shell::new();
    for (text, cause) in [
        ("format = 1\nbuilt-in = true\nfixed = [5]", "k.toml:3: `fixed` needs `format = 2`"),
        ("format = 2\nfixed = [5]", "needs `built-in = true`"),
        ("built-in = true\nfixed = [\n99]", "k.toml:3: there is no bug 99"),
    ] {
        shell.write("k.toml", text);
        assert!(
            shell.expect(2, "replay calm.toml --known k.toml").stderr.contains(cause),
            "{text}"
        );
    }
}
