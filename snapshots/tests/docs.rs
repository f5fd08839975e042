//! Keeps the tables and the output that the docs show true. `UPDATE_DOCS=1 cargo test` rewrites them.

use std::fmt::Write;
use std::{env, fs};

use watchcheck::{
    ControllerScenario, KnownFindings, ScenarioFile, core_subjects, derived_subjects,
    reference_subjects, replay,
};
use watchcheck_model::controller::CONTROLLER_RULES;
use watchcheck_model::{Profile, Rule, Situation, Strategy, View, client_rules};

fn assert_generated(path: &str, sections: &[(&str, String)]) {
    let old = fs::read_to_string(path).unwrap();
    let new = sections.iter().fold(old.clone(), |text, (name, body)| {
        let start = format!("<!-- generated: {name} -->\n");
        let (before, rest) = text.split_once(&start).unwrap();
        format!("{before}{start}{body}{}", &rest[rest.find("<!-- end -->").unwrap()..])
    });
    if env::var_os("UPDATE_DOCS").is_some() {
        fs::write(path, new).unwrap();
    } else {
        assert_eq!(old, new, "{path} is out of date; run the tests with UPDATE_DOCS=1");
    }
}

fn rules_table<'a>(rules: impl Iterator<Item = &'a Rule>) -> String {
    let mut table = "| Rule | Level | Guarantee |\n|---|---|---|\n".to_owned();
    for Rule { name, source, level, guarantee, .. } in rules {
        writeln!(table, "| [`{name}`]({source}) | {level} | {guarantee} |").unwrap();
    }
    table
}

#[test]
fn the_controllers_page_lists_every_rule_and_shows_a_valid_scenario() {
    let path = "../docs/reference/controllers.md";
    assert_generated(path, &[("rules", rules_table(CONTROLLER_RULES.iter().map(|it| &it.rule)))]);
    let page = fs::read_to_string(path).unwrap();
    let text = page.split("```toml\n").nth(1).unwrap().split("```").next().unwrap();
    assert_eq!(text.parse::<ControllerScenario>().unwrap().to_string(), text);
}

#[test]
fn the_rules_page_lists_every_rule_and_situation() {
    let rules = rules_table(client_rules(View::Inside));
    let mut situations =
        "| Situation | From profile | For | What happened |\n|---|---|---|---|\n".to_owned();
    for situation in Situation::ALL {
        let mildest =
            |strategy| Profile::ALL.into_iter().find(|p| situation.is_reachable(*p, strategy));
        let (profile, subjects) =
            match (mildest(Strategy::ListWatch), mildest(Strategy::StreamingList)) {
                (Some(profile), Some(_)) => (profile, "all"),
                (Some(profile), None) => (profile, "lists"),
                (None, profile) => (profile.unwrap(), "streaming"),
            };
        let (name, text) = (situation.name(), situation.description());
        let rarity = if situation.is_rare() { " (rare)" } else { "" };
        writeln!(situations, "| `{name}`{rarity} | {profile} | {subjects} | {text} |").unwrap();
    }
    assert_generated("../docs/reference/rules.md", &[("rules", rules), ("situations", situations)]);
}

#[test]
fn the_readme_shows_a_real_finding() {
    let controller = derived_subjects().into_iter().find(|subject| subject.name() == "controller");
    let file = ScenarioFile::load("../props/known/stale-reconcile.toml".as_ref()).unwrap();
    let (mut report, _) = replay(&[controller.unwrap()], &file.scenario, &KnownFindings::default());
    let finding = &mut report.findings[0];
    finding.reproduce =
        Some("cargo run --release -- replay props/known/stale-reconcile.toml".into());
    assert_generated("../README.md", &[("finding", format!("```text\n{finding}```\n"))]);
}

/// The README repeats each paragraph that a page of evidence marks as a headline.
#[test]
fn the_readme_s_figures_are_those_of_the_evidence() {
    let mut figures = String::new();
    for name in ["findings", "track-record", "controllers", "clients", "fidelity", "performance"] {
        let path = format!("docs/evidence/{name}.md");
        let page = fs::read_to_string(format!("../{path}")).unwrap();
        let title = page.lines().next().unwrap().trim_start_matches("# ");
        let marked = page.split("<!-- headline -->\n").skip(1);
        let headlines: Vec<_> = marked.map(|rest| rest.split_once("\n\n").unwrap().0).collect();
        assert!(!headlines.is_empty(), "{path} has no headline");
        let text = headlines.join("\n").replace('\n', "\n  ");
        writeln!(figures, "- **[{title}]({path}).**\n  {text}").unwrap();
    }
    assert_generated("../README.md", &[("figures", figures)]);
}

#[test]
fn the_library_s_guide_shows_tests_that_are_run() {
    let source = fs::read_to_string("../subjects/outside/tests.rs").unwrap();
    let test = |name: &str| {
        let rest = &source[source.find(&format!("#[test]\nfn {name}")).unwrap()..];
        let code = &rest[..rest.find("\n}\n").unwrap() + 3];
        assert!(code.lines().count() <= 15, "{code}");
        format!("```rust\n{code}```\n")
    };
    let sections = [("test", test("the_store_is")), ("controller", test("every_change_is"))];
    assert_generated("../docs/guides/controller-or-cache.md", &sections);
    assert_generated("../docs/guides/controller.md", &[("test", test("the_operator_survives"))]);
}

#[test]
fn the_subjects_page_lists_every_subject() {
    let page = fs::read_to_string("../docs/reference/subjects.md").unwrap();
    for subject in [core_subjects(), derived_subjects(), reference_subjects()].concat() {
        assert!(page.contains(&format!("`{}`", subject.name())), "{subject:?}");
    }
}

#[test]
fn the_maintainer_s_guide_shows_files_that_are_run() {
    let files = [
        ("Cargo.toml", "package.toml", "toml", "#"),
        ("known.toml", "known.toml", "toml", "#"),
        ("tests/suite.rs", "suite.rs", "rust", "//"),
    ];
    let blocks = files.map(|(name, source, language, comment)| {
        let text = fs::read_to_string(format!("../subjects/maintainer/{source}")).unwrap();
        format!("```{language}\n{comment} listwatch/{name}\n{text}```\n")
    });
    assert_generated("../docs/guides/fix-a-bug.md", &[("files", blocks.join("\n"))]);
}

#[test]
fn the_findings_page_says_what_the_reports_do() {
    let list = |file: &str, key: &str| {
        let text = fs::read_to_string(format!("../props/known/{file}")).unwrap();
        text.parse::<toml::Table>().unwrap()[key].as_array().unwrap().clone()
    };
    let (bugs, known) = (list("bugs.toml", "bug"), list("kube.toml", "finding"));
    let kinds = [
        ("bug", "bug", "Bugs"),
        ("documented", "documented behaviour", "Documented behaviour"),
        ("broken-server", "needs a broken server", "With a broken server"),
    ];
    let mut table =
        "| # | Title | Kind | Harm | Mildest profile | Rule |\n|--:|---|---|---|---|---|\n"
            .to_owned();
    let mut sections = String::new();
    for (kind, name, heading) in kinds {
        writeln!(sections, "## {heading}\n").unwrap();
        for bug in bugs.iter().filter(|bug| bug["kind"].as_str() == Some(kind)) {
            let text = |key: &str| bug[key].as_str().unwrap();
            let entries =
                known.iter().filter(|it| bug["causes"].as_array().unwrap().contains(&it["cause"]));
            let each = |key: &str, form: fn(&str) -> String| {
                let mut all: Vec<_> =
                    entries.clone().map(|it| form(it[key].as_str().unwrap())).collect();
                all.sort();
                all.dedup();
                all.join(", ")
            };
            let code = |word: &str| format!("`{word}`");
            let link = |file: &str| format!("[`{file}`](../../props/known/{file})");
            let (number, title) = (bug["number"].as_integer().unwrap(), text("title"));
            let (harm, profile, rule) = (text("harm"), each("profile", code), each("rule", code));
            writeln!(table, "| {number} | {title} | {name} | {harm} | {profile} | {rule} |")
                .unwrap();
            writeln!(sections, "### {number}. {title}\n\n{}\n", text("about")).unwrap();
            writeln!(sections, "- **Place:** {}", text("place")).unwrap();
            if bug.get("fix").is_some() {
                writeln!(sections, "- **Fix:** {}", text("fix")).unwrap();
            }
            writeln!(sections, "- **Cause:** {}", each("cause", code)).unwrap();
            writeln!(sections, "- **Scenario:** {}\n", each("scenario", link)).unwrap();
        }
    }
    assert_generated("../docs/evidence/findings.md", &[("table", table), ("bugs", sections)]);
}

#[test]
fn the_example_scenario_runs_and_keeps_the_rules() {
    let page = fs::read_to_string("../docs/reference/scenarios.md").unwrap();
    let text = page.split("```toml\n").nth(1).unwrap().split("```").next().unwrap();
    let scenario = ScenarioFile::parse("example", text).unwrap().scenario;
    let (report, traces) = replay(&core_subjects()[..1], &scenario, &KnownFindings::default());
    assert!(report.findings.is_empty() && report.notes.is_empty(), "{report}");
    assert!(traces[0].to_string().contains("Err 410       InitialListFailed: Expired"));
}
