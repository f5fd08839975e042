//! The real kubectl against the served model. `WATCHCHECK_KUBECTL` names the program:
//!
//! ```text
//! WATCHCHECK_KUBECTL=$(command -v kubectl) cargo test --test serve -- --ignored
//! ```

use std::process::Command;
use std::{env, fs};

use nix::sys::signal::Signal;

use crate::running::{Running, Served, squeezed};

const COLUMNS: &str = "--no-headers -o custom-columns=N:.metadata.name,V:.metadata.resourceVersion";
const EVENTS: &str = r#"--output-watch-events -o jsonpath={.type},{.object.metadata.name}{"\n"}"#;

impl Served {
    /// It sees no configuration, cache or proxy but this server's.
    fn kubectl(&self, arguments: &str) -> Command {
        let program = env::var_os("WATCHCHECK_KUBECTL").expect("WATCHCHECK_KUBECTL names kubectl");
        let mut command = Command::new(program);
        command.env_clear().env("HOME", self.folder.path()).current_dir(&self.folder);
        command.arg("--kubeconfig").arg(&self.kubeconfig).args(arguments.split(' '));
        command
    }

    /// The output of a command that succeeds without a warning.
    fn succeeds(&self, arguments: &str) -> String {
        let output = self.kubectl(arguments).output().unwrap();
        let stderr = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success() && stderr.is_empty(), "kubectl {arguments}: {stderr}");
        squeezed(&String::from_utf8_lossy(&output.stdout))
    }

    fn fails(&self, arguments: &str, words: &str) {
        let output = self.kubectl(arguments).output().unwrap();
        let stderr = String::from_utf8_lossy(&output.stderr);
        assert!(
            !output.status.success() && stderr.contains(words),
            "kubectl {arguments}: {stderr}"
        );
    }

    fn write_manifest(&self, rest: &str) {
        let text = format!("apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: two}}\n{rest}\n");
        fs::write(self.folder.path().join("two.yaml"), text).unwrap();
    }
}

#[test]
#[ignore = "needs kubectl"]
fn kubectl_reads_and_writes_while_another_watches() {
    let mut served = Served::start(None, &[]);
    assert_eq!(served.succeeds("create configmap one --from-literal=k=é"), "configmap/one created");
    assert_eq!(served.succeeds("get cm one -o jsonpath={.data.k}"), "é");
    let mut watch = Running::start(&mut served.kubectl(&format!("get cm -w {EVENTS}")));
    assert_eq!(watch.next_line(), "ADDED,one");

    served.write_manifest("data: {a: '1', b: '2'}");
    assert_eq!(served.succeeds("apply -f two.yaml"), "configmap/two created");
    assert_eq!(served.succeeds("apply -f two.yaml"), "configmap/two unchanged");
    served.write_manifest("data: {b: '3'}");
    assert_eq!(served.succeeds("apply -f two.yaml"), "configmap/two configured");
    assert_eq!(served.succeeds("get cm two -o jsonpath={.data}"), r#"{"b":"3"}"#);
    served.write_manifest("data: {c: '4'}");
    assert_eq!(served.succeeds("replace -f two.yaml"), "configmap/two replaced");
    assert_eq!(served.succeeds("label cm one app=web"), "configmap/one labeled");
    assert_eq!(served.succeeds(&format!("get cm -A --chunk-size=1 {COLUMNS}")), "one 6 two 5");
    assert_eq!(served.succeeds(&format!("get cm -l app=web {COLUMNS}")), "one 6");
    assert!(served.succeeds("get cm").starts_with("NAME AGE one "));

    served.fails("create configmap one", "already exists");
    served.write_manifest("date: {}");
    served.fails("replace -f two.yaml", r#"unknown field "date""#);
    assert!(served.succeeds("delete cm two").contains("deleted"));
    served.fails("get cm two", r#"configmaps "two" not found"#);

    for event in ["ADDED,two", "MODIFIED,two", "MODIFIED,two", "MODIFIED,one", "DELETED,two"] {
        assert_eq!(watch.next_line(), event);
    }
    served.process.skip_to("store delete default/two@7");
    served.process.signal(Signal::SIGINT);
    assert!(served.process.wait().success());
    watch.wait();
}

/// The scenario that the manual shows.
fn example() -> &'static str {
    let manual = include_str!("../../../docs/guides/try-a-fault.md");
    manual.split_once("```toml\n").unwrap().1.split_once("```").unwrap().0
}

#[test]
#[ignore = "needs kubectl"]
fn kubectl_meets_a_scenario_s_faults_and_then_an_honest_server() {
    let served = Served::start(Some(example()), &[]);
    served.fails("get cm", "ServiceUnavailable");

    let mut watch = Running::start(&mut served.kubectl(&format!("get cm -w {EVENTS}")));
    for event in ["ADDED,a", "MODIFIED,a"] {
        assert_eq!(watch.next_line(), event);
    }
    served.process.skip_to("410");
    watch.wait();

    served.process.skip_to("settle");
    assert_eq!(served.succeeds(&format!("get cm {COLUMNS}")), "a 3");
    assert_eq!(served.succeeds("create configmap b"), "configmap/b created");
    assert!(served.succeeds("delete cm a").contains("deleted"));
    assert_eq!(served.succeeds(&format!("get cm {COLUMNS}")), "b 4");
}

#[test]
#[ignore = "needs kubectl"]
fn kubectl_takes_a_large_list_compressed_and_in_odd_chunks() {
    let scenario = "format = 1\n[server]\nfiller-objects = 1500\nchunk-bytes = 333\n";
    let served = Served::start(Some(scenario), &[]);
    let names = served.succeeds("get cm -A --chunk-size=1000 -o name");
    assert_eq!(names.split(' ').count(), 1500);
}

#[test]
#[ignore = "needs kubectl"]
fn kubectl_applies_watches_and_deletes_any_kind_in_a_whole_cluster() {
    let manifests = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/manifests");
    for wire in [&[][..], &["--tls"]] {
        let served =
            Served::start(None, &[&["--given", &format!("{manifests}/given")], wire].concat());
        let apply = |text: String| {
            fs::write(served.folder.path().join("it.yaml"), text).unwrap();
            served.succeeds("apply -f it.yaml")
        };
        let app = fs::read_to_string(format!("{manifests}/app.yaml")).unwrap();
        assert_eq!(apply(app.clone()), "app.example.com/x created");
        let mut watch = Running::start(&mut served.kubectl(&format!("get apps -w {EVENTS}")));
        assert_eq!(watch.next_line(), "ADDED,x");
        assert_eq!(apply(app.clone()), "app.example.com/x unchanged");
        assert_eq!(apply(app.replace("one", "two")), "app.example.com/x configured");
        assert_eq!(served.succeeds("get app x -o jsonpath={.spec.content}"), "two");
        fs::write(served.folder.path().join("bad.yaml"), app + "  size: 1\n").unwrap();
        served.fails("apply -f bad.yaml", r#"unknown field "spec.size""#);
        assert!(served.succeeds("delete app x").contains("deleted"));
        assert_eq!([watch.next_line(), watch.next_line()], ["MODIFIED,x", "DELETED,x"]);

        let deployment = include_str!("../../../subjects/controllers/kubernetes/deployment.yaml");
        assert_eq!(apply(deployment.into()), "deployment.apps/x created");
        assert_eq!(
            apply(deployment.replace("replicas: 1", "replicas: 2")),
            "deployment.apps/x configured"
        );
        assert!(served.succeeds("rollout status deployment/x").contains("successfully rolled out"));
        assert_eq!(served.succeeds("-n registry create configmap one"), "configmap/one created");
        assert!(served.succeeds("delete namespace registry").contains("deleted"));
        assert_eq!(served.succeeds("get deploy,cm -A -o name"), "deployment.apps/x");

        served.process.skip_to("delete Namespace registry");
        served.process.signal(Signal::SIGINT);
        watch.wait();
    }
}
