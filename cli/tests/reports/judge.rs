//! A saved trace is judged as its run judged it.

use crate::{BUG, CHECK, Shell, file, findings};

#[test]
fn judge_agrees_with_a_check_that_was_merged_from_reports_alone() {
    let shell = Shell::new();
    for n in 1..=2 {
        let shard = shell.json(1, &format!("{CHECK} --known none.toml --shard {n}/2"));
        shell.write(&format!("{n}.json"), shard.to_string());
    }
    let merged = shell.json(1, "merge 1.json 2.json --out o");
    assert!(findings(&merged).len() > 1 && shell.read("o/report.html").contains(" guilty\">"));
    for finding in findings(&merged) {
        let judge = format!("judge {}", finding["trace"].as_str().unwrap());
        let judged = shell.json(1, &format!("{judge} --known none.toml"));
        let same = findings(&judged).iter().find(|found| found["cause"] == finding["cause"]);
        for field in ["subject", "rule", "level", "profile", "steps", "actual", "evidence"] {
            assert_eq!(same.unwrap()[field], finding[field], "{field}");
        }
        assert_eq!(shell.json(0, &judge)["verdict"], "pass");
    }
}

#[test]
fn a_replay_saves_a_trace_without_a_finding() {
    let shell = Shell::new();
    shell.expect(0, "replay calm.toml --out o");
    let judged = shell.expect(0, "judge o/reference.trace.json --out p");
    assert!(judged.stdout.starts_with("trace of reference:"), "{judged:?}");
    let junit = shell.read("p/junit.xml");
    assert!(junit.contains("classname=\"reference\" name=\"legal-requests\"/>"));
    assert!(
        junit.contains("\"no-stall\">\n      <skipped message=\"not checked: it was not exercised")
    );
}

#[test]
fn a_trace_that_is_not_as_recorded_is_refused() {
    let shell = Shell::new();
    let good = shell.read(file(&shell.json(0, &format!("{BUG} --out o")), "trace"));
    for (text, cause) in [
        (good.replace("\"format\": 1", "\"format\": 3"), "format 3"),
        (good[..good.len() / 2].into(), "cut short"),
        (good.replace("\"inside\"", "\"requests\""), "changed after it was recorded"),
        (good.replace("{\"ask\":0}", "{\"ask\":9}"), "request 9 is out of range"),
        (shell.read("o/report.json"), "it has no `trace`"),
        (shell.read("bug.toml"), "not a watchcheck trace"),
    ] {
        shell.write("t.json", text);
        let outcome = shell.expect(2, "judge t.json");
        assert!(outcome.stdout.is_empty() && outcome.stderr.contains(cause), "{outcome:?}");
    }
}
