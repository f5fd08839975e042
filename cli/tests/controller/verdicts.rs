//! Seeded faults are found, and correct but unusual controllers pass.

use serde_json::Value;

use crate::common::{assert_refused, assert_says, at_once, column, report, watchcheck};
use crate::project::{Project, SOUND, causes};

const REFUSAL: &str = "refuse@1:apply:Secret:default/x";

#[test]
fn a_crash_shows_a_second_child() {
    let report = report(&Project::new().run("controller --case crash@1", "on_each generate"), 1);
    assert_eq!(causes(&report), ["extra-Secret", "surplus-Secret"]);
    assert_eq!(report["effort"]["has_all_singles"], false);
}

#[test]
#[ignore = "waits on real time: run by .ci/run"]
fn a_finding_replays_is_accepted_and_goes_with_its_fix() {
    let (project, faulty) = (Project::new(), "on_each apply_once");
    let found = report(&project.run("controller --case refuse --subject mine", faulty), 1);
    assert_eq!(causes(&found), ["missing-Secret"]);

    let printed = found["findings"][0]["reproduce"].as_str().unwrap();
    let printed = format!(
        "{} replay {}",
        env!("CARGO_BIN_EXE_watchcheck"),
        printed.split_once(" replay ").unwrap().1
    );
    let mut replay = std::process::Command::new("bash");
    let output = replay.args(["-c", &printed]).current_dir(&project.0).output().unwrap();
    assert_eq!(output.status.code(), Some(1), "{output:?}");

    let replay =
        format!("replay {} --subject mine", found["findings"][0]["scenario"].as_str().unwrap());
    report(&project.run(&replay, SOUND), 0);
    report(&project.run(&format!("{replay} --known known.toml --accept"), faulty), 0);
    let known = report(&project.run(&format!("{replay} --known known.toml"), faulty), 0);
    assert_eq!(known["findings"][0]["known"], true);
}

#[test]
#[ignore = "waits on real time: run by .ci/run"]
fn a_retry_that_comes_after_the_patience_is_no_finding() {
    let report = report(
        &Project::new().run(&format!("controller --case {REFUSAL}"), "on_each apply 1.5"),
        3,
    );
    assert_says(&report["inconclusive"], "raise --patience");
    assert!(causes(&report).is_empty());
}

#[test]
#[ignore = "waits on real time: run by .ci/run"]
fn an_exit_is_a_finding_unless_a_call_has_failed() {
    let ending = |handler: &str| {
        format!("react() {{ {handler} || {{ echo bye >&2; kill -9 $$; }}; }}; on_each react")
    };
    let restarted =
        Project::new().run(&format!("controller --case {REFUSAL}"), &ending("apply_once"));
    assert!(causes(&report(&restarted, 0)).is_empty());

    let crashed = report(&Project::new().run("controller", &ending("apply_once && false")), 1);
    let Value::Array(findings) = &crashed["findings"] else { panic!("{crashed}") };
    assert_eq!(
        findings.iter().map(|it| [&it["rule"], &it["cause"]]).collect::<Vec<_>>(),
        [["no-panic", "crashes"]]
    );
    assert!(column(&crashed["findings"][0]["evidence"], "text").contains(&"stderr: bye"));
}

#[test]
#[ignore = "waits on real time: run by .ci/run"]
fn a_controller_that_never_waits_or_never_rests_is_a_finding() {
    let rows = [
        ("spin() { while :; do :; done; }; on_each spin", "never-waits"),
        (
            "churn() { while :; do content=a$RANDOM; apply; sleep 0.2; done; }; on_each churn",
            "keeps-changing-Secret",
        ),
    ];
    at_once(rows, |(script, cause)| {
        assert_eq!(causes(&report(&Project::new().run("controller", script), 1)), [cause]);
    });
}

#[test]
#[ignore = "waits on real time: run by .ci/run"]
fn a_workload_edits_reacts_and_expects() {
    let workload = |content: &str| {
        format!(
            "steps = [{{ do = 'edit', object = 'ConfigMap default/x', set.data.content = 'two' }}]
             masks = ['Secret.metadata.annotations']
             [[environment]]
             object = 'Service'
             when.spec.type = 'LoadBalancer'
             status.loadBalancer.ingress = [{{ ip = '192.0.2.1' }}]
             [[expect]]
             object = 'Service default/*'
             fields.status.loadBalancer.ingress = [{{ ip = '192.0.2.1' }}]
             [[expect]]
             after = 2
             object = 'Secret x'
             fields.metadata.labels.content = '{content}'"
        )
    };
    let service = "{apiVersion: v1, kind: Service, metadata: {name: s}, spec: {type: LoadBalancer, ports: [{port: 1}]}}";
    at_once(
        [("two", 0, &[][..]), ("three", 1, &["Secret x after step 2"])],
        |(content, code, expected)| {
            let project =
                Project::new().with("workload.toml", &workload(content)).with("s.yaml", service);
            let report =
                report(&project.run("controller --given s.yaml --case rival:delete", SOUND), code);
            let goals = report["findings"]
                .as_array()
                .unwrap()
                .iter()
                .filter(|it| it["rule"] == "reaches-goal");
            assert_eq!(goals.map(|it| it["cause"].as_str().unwrap()).collect::<Vec<_>>(), expected);
            assert_eq!(report["effort"]["masks"][0], "Secret.metadata.annotations");
        },
    );
}

#[test]
#[ignore = "waits on real time: run by .ci/run"]
fn shards_share_out_the_listed_cases_and_merge() {
    let project = Project::new();
    let listed = report(&project.run("controller --case crash --list", SOUND), 0);
    let names = column(&listed["cases"], "name");
    assert!(
        names.contains(&"crash@1:apply:Secret:default/x+1")
            && names.iter().all(|it| it.starts_with("crash@"))
    );
    assert_refused(
        &project.run("controller --case crash@7", SOUND),
        "no case is called \"crash@7\"",
    );

    at_once([1, 2], |part| {
        let arguments = format!("controller --case crash --cases 8 --shard {part}/2 --out {part}");
        let singles =
            report(&project.run(&arguments, SOUND), 0)["effort"]["singles"].as_u64().unwrap();
        assert!((1..names.len() as u64).contains(&singles));
    });
    let merged = report(&watchcheck(&project.0, "merge 1 2 --format json").output().unwrap(), 0);
    assert_eq!(merged["effort"]["singles"], names.len());
    assert!(merged["effort"]["combinations"].as_u64() > Some(4));
}
