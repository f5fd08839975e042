//! Mistakes in manifests, workloads and options.

use crate::common::{assert_refused, at_once, watchcheck};
use crate::project::{Project, SOUND, SOURCE};

#[test]
fn a_mistake_in_a_manifest_is_named_with_its_file_and_line() {
    let second =
        |rest: &str| format!("{SOURCE}---\n# The second\napiVersion: v1\nkind: Secret\n{rest}\n");
    for (file, text, words) in [
        (
            "x.yaml",
            second("metadata: {name: b}\ndate: {}"),
            "x.yaml:7: the cluster refuses Secret default/b",
        ),
        ("x.yaml", second("metadata: {name: b}\ndate: {}"), "unknown field \"date\""),
        ("x.yaml", second("metadata: {name: Y_}"), "x.yaml:7: the cluster refuses"),
        ("x.yaml", second("metadata:\n\tname: b"), "x.yaml:10: "),
        ("x.yaml", String::new(), "x.yaml has no object"),
        (
            "given.yaml",
            second("metadata: {name: b, namespace: absent}"),
            "given.yaml:7: the cluster refuses",
        ),
        (
            "given.yaml",
            SOURCE.replace("ConfigMap", "App"),
            "given.yaml:1: the cluster has no App in v1",
        ),
    ] {
        let project =
            Project::new().with("given.yaml", &SOURCE.replace("x}", "z}")).with(file, &text);
        assert_refused(&project.run("controller --given given.yaml", SOUND), words);
    }
}

#[test]
fn a_mistake_in_a_workload_is_named_with_its_line() {
    for (text, words) in [
        ("\n", "workload.toml: it is empty"),
        ("format = 2", "upgrade watchcheck"),
        ("\nmask = []", "workload.toml:2: unknown field `mask` (did you mean `masks`?)"),
        (
            "\n[[steps]]\ndo = 'delete'\nobject = 'ConfigMap y'",
            ":2: \"ConfigMap y\" must be given or applied",
        ),
        ("\nsteps = [{ do = 'apply', file = 'no.yaml' }]", "workload.toml:2: cannot read no.yaml"),
        (
            "\nsteps = [{ do = 'edit', object = 'ConfigMap x', set.date.a = 'b' }]",
            "workload.toml:2: the cluster refuses",
        ),
        (
            "\n[[environment]]\nobject = 'Pod'\nstatus.at = 2001-01-01",
            "workload.toml:2: JSON has no 2001-01-01",
        ),
        (
            "\n[[expect]]\nobject = 'Pod a b'\nafter = 1",
            "workload.toml:2: \"Pod a b\" must be like",
        ),
        (
            "\n[[expect]]\nobject = 'Pod'\nafter = 4",
            "workload.toml:2: the workload has only 3 steps",
        ),
        ("\n[[expect]]\nobject = 'Pod'", "workload.toml:2: this needs `fields` or `after`"),
    ] {
        assert_refused(&Project::new().with("workload.toml", text).run("controller", SOUND), words);
    }
}

#[test]
#[ignore = "waits on real time: run by .ci/run"]
fn what_would_do_nothing_in_the_undisturbed_run_is_refused() {
    let rows = [
        (
            "masks = ['Secrets.data']",
            "workload.toml:1: the mask \"Secrets.data\" must begin with a kind",
        ),
        (
            "[[environment]]\nobject = 'Secret y'\nstatus.a = 1",
            "workload.toml:1: the undisturbed run never has",
        ),
        (
            "[[expect]]\nobject = 'Secret'\nwhen.type = 'a'\nfields.b = 1",
            "workload.toml:1: no rest of the",
        ),
    ];
    at_once(rows, |(text, words)| {
        assert_refused(&Project::new().with("workload.toml", text).run("controller", SOUND), words);
    });
}

#[test]
fn the_manual_s_workload_is_valid() {
    let manual = include_str!("../../../docs/reference/controller-command.md");
    let workload = manual.split_once("```toml\n").unwrap().1.split_once("```").unwrap().0;
    let app = include_str!("../../../examples/manifests/app.yaml");
    let project = Project::new()
        .with("workload.toml", workload)
        .with("x.yaml", app)
        .with("edited-app.yaml", app);
    assert_refused(
        &project.run("controller", "true"),
        "the command ended before the workload began",
    );
}

#[test]
fn what_is_missing_is_asked_for() {
    let project =
        Project::new().with("case.toml", "format = 2\ntype = 'controller'\ndisturbances = []");
    for (arguments, words) in [
        ("controller --apply x.yaml", "name the controller after `--`"),
        ("controller -- true", "--apply FILE"),
        ("controller --apply x.yaml --skip converges -- true", "controller rule"),
        ("controller --apply x.yaml -- ./absent", "cannot start \"./absent\""),
        ("replay case.toml -- true", "the --given, --apply and COMMAND that found it"),
    ] {
        assert_refused(&watchcheck(&project.0, arguments).output().unwrap(), words);
    }
}
