//! `check`, `explore`, `replay`, `merge` and `rules`, as a user or a script runs them.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

struct Shell(TempDir);

struct Outcome {
    code: i32,
    stdout: String,
    stderr: String,
}

impl Shell {
    fn new() -> Self {
        let shell = Self(tempfile::tempdir().unwrap());
        shell.write("none.toml", "");
        shell
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.0.path().join(name), text).unwrap();
    }

    fn start(&self, words: &str) -> Child {
        let mut command = Command::new(env!("CARGO_BIN_EXE_watchcheck"));
        command.args(words.split(' ')).current_dir(&self.0).env_remove("CARGO_PKG_NAME");
        command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    }

    fn run(&self, words: &str) -> Outcome {
        finish(self.start(words))
    }

    fn json(&self, words: &str) -> (i32, Value) {
        let outcome = self.run(&format!("{words} --format json"));
        (outcome.code, serde_json::from_str(&outcome.stdout).expect(&outcome.stderr))
    }
}

fn finish(child: Child) -> Outcome {
    let output = child.wait_with_output().unwrap();
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap());
    Outcome { code: output.status.code().unwrap(), stdout, stderr }
}

#[test]
fn known_findings_pass_and_new_ones_fail() {
    let shell = Shell::new();
    let (code, report) = shell.json("check --cases 8000 --seed 1");
    assert_eq!((code, &report["verdict"], &report["format"]), (0, &"pass".into(), &1.into()));
    assert!(report["cases"] == 8000 && report["seconds"].is_f64());
    for finding in report["findings"].as_array().unwrap() {
        for name in ["rule", "cause", "level", "profile", "subject", "scenario"] {
            assert!(finding[name].is_string(), "{name} of {finding}");
        }
        assert!(finding["known"] == true && finding["steps"].is_u64());
    }

    let (code, report) = shell.json("check --cases 300 --seed 1 --known none.toml");
    assert_eq!((code, &report["verdict"]), (1, &"fail".into()));
    assert_eq!(report["findings"][0]["known"], false);
}

#[cfg(unix)]
#[test]
fn the_printed_command_replays_the_finding() {
    let shell = Shell::new();
    let found = shell.run("check --cases 300 --seed 1 --known none.toml --out it's$here");
    let command = found.stdout.lines().find_map(|line| line.strip_prefix("    replay: ")).unwrap();
    let again = Command::new("sh").args(["-c", command]).current_dir(&shell.0).output().unwrap();
    assert_eq!(again.status.code(), Some(1));
    let finding = |text: &str| -> Vec<String> {
        let lines = text.lines().skip_while(|line| !line.starts_with("error["));
        lines
            .take_while(|line| {
                !line.is_empty() && !line.contains("replay:") && !line.contains("also:")
            })
            .map(Into::into)
            .collect()
    };
    let shown = finding(&found.stdout);
    assert_eq!(shown.iter().filter(|line| line.starts_with(">>")).count(), 1);
    assert_eq!(finding(&String::from_utf8(again.stdout).unwrap()), shown);
}

#[test]
fn every_process_gives_the_same_trace() {
    let shell = Shell::new();
    shell.write(
        "s.toml",
        "format = 1\nserver.filler-objects = 6\nclient.page-size = 2\nsteps = [{ do = 'sync' }, \
         { do = 'error', status = 410, times = 3 }, { do = 'fail', status = 429, times = 4 }, \
         { do = 'delete', object = 'a/none' }]",
    );
    let [first, second] = [(); 2].map(|()| {
        let outcome = shell.run("replay s.toml");
        assert_eq!(outcome.code, 0, "{}", outcome.stdout);
        outcome.stdout.rsplit_once("pass: ").unwrap().0.to_owned()
    });
    assert_eq!(first, second);
    assert!(first.contains("trace of streaming-list:") && first.contains("Err 429"), "{first}");
    assert!(first.contains("note: step 4 did nothing to list-watch"), "{first}");
}

#[test]
fn bad_input_exits_2_and_names_the_cause() {
    let shell = Shell::new();
    shell.write("bad.toml", "format = 1\nsteps = [{ do = 'nap' }]");
    shell.write("who.toml", "format = 1\nsubject = 'nobody'");
    for (words, cause) in [
        ("check --subject nobody", "choose from list-watch, streaming-list"),
        ("check --profile mild", "choose apiserver, contract or broken"),
        ("check --shard 0/2 --seed 1", "I from 1 to N"),
        ("check --shard 1/2", "--shard needs --seed"),
        ("check --jobs 0", "--jobs"),
        ("check --time 10", "--time"),
        ("check --known missing.toml", "cannot read missing.toml"),
        ("check --out bad.toml/out", "cannot write to bad.toml/out"),
        ("explore --objects 9", "--objects"),
        ("replay bad.toml", "bad.toml:2: unknown variant `nap`"),
        ("replay who.toml", "who.toml: no subject is called \"nobody\""),
        ("merge bad.toml", "bad.toml: not a watchcheck report"),
        ("rules zzzz", "choose from complete-at-ready"),
    ] {
        let outcome = shell.run(words);
        assert_eq!((outcome.code, outcome.stdout.as_str()), (2, ""), "{words}");
        assert!(outcome.stderr.contains(cause), "{words}: {}", outcome.stderr);
    }
}

#[test]
fn a_stale_known_finding_exits_2_after_the_report() {
    let shell = Shell::new();
    shell.write("calm.toml", "format = 1");
    shell.write(
        "stale.toml",
        "[[finding]]\nsubject = 'reference'\nrule = 'no-gap'\ncause = 'change-skipped'\n\
         reason = 'fixed since'\nscenario = 'calm.toml'",
    );
    let outcome = shell.run("check --subject reference --cases 10 --known stale.toml");
    assert_eq!(outcome.code, 2);
    assert!(outcome.stdout.contains("no-gap: change-skipped (reference) no longer reproduces"));
}

#[test]
fn a_search_that_is_cut_off_exits_3_unless_it_has_a_new_finding() {
    let shell = Shell::new();
    for limit in ["--max-states 400", "--time 200ms"] {
        let (code, report) =
            shell.json(&format!("explore --objects 4 --writes 4 --faults 1 {limit}"));
        assert_eq!((code, &report["verdict"]), (3, &"inconclusive".into()));
        assert!(report["complete"] == false && report["states"].is_u64());
    }
    let (code, report) = shell.json("explore --max-states 400 --known none.toml");
    assert_eq!((code, &report["complete"]), (1, &false.into()));
    let (code, report) = shell.json("check --cases 1000000000 --time 200ms --seed 1");
    assert_eq!(code, 3);
    assert!(report["inconclusive"][0].as_str().unwrap().starts_with("time ran out"));
    let (_, report) = shell.json("check --time 200ms --seed 1");
    assert_eq!(report["inconclusive"], serde_json::json!([]));
}

#[cfg(unix)]
#[test]
fn an_interrupted_search_reports_what_it_has() {
    let shell = Shell::new();
    let mut child = shell.start("explore --objects 4 --writes 4 --jobs 1 --time 5m");
    // The first progress line shows that the search is under way.
    let mut line = String::new();
    BufReader::new(child.stderr.as_mut().unwrap()).read_line(&mut line).unwrap();
    Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap();
    let outcome = finish(child);
    assert!(line.contains(" states, ") && line.contains(" a second"), "{line}");
    assert_eq!(outcome.code, 3);
    assert!(outcome.stdout.contains("interrupted") && outcome.stdout.contains("cut off: "));
}

#[test]
fn shards_merge_into_the_whole() {
    let shell = Shell::new();
    let explore = "explore --objects 1 --writes 0";
    for number in 1..=2 {
        assert_eq!(shell.run(&format!("{explore} --shard {number}/2 --out s{number}")).code, 0);
    }
    let ((code, merged), (_, whole)) = (shell.json("merge s1 s2/report.json"), shell.json(explore));
    assert_eq!((code, &merged["complete"]), (0, &true.into()));
    assert_eq!((&merged["findings"], &merged["states"]), (&whole["findings"], &whole["states"]));
    assert_eq!(shell.run("merge s1 s2 --known none.toml").code, 1);
    assert_eq!(shell.run("merge s1").code, 2);
}

#[test]
fn the_explorer_names_its_actions_and_shows_traces() {
    let mut child = Shell::new().start("explore --serve --objects 1 --subject streaming-list");
    let mut line = String::new();
    BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
    let address = line.split('/').nth(2).unwrap_or_default();
    let get = |path: &str| {
        let mut stream = TcpStream::connect(address).ok()?;
        let mut answer = String::new();
        write!(stream, "GET {path} HTTP/1.0\r\n\r\n").ok()?;
        stream.read_to_string(&mut answer).ok().map(|_| answer)
    };
    // The port is printed just before it is served.
    let pause = || std::thread::sleep(std::time::Duration::from_millis(50));
    let starts = (0..600).find_map(|_| get("/.states/0").or_else(|| (pause(), None).1));
    let steps = get("/.states/0/0");
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(address.starts_with("127.0.0.1:"), "{line}");
    assert!(starts.unwrap().contains(r#""action":"streaming-list, a/x""#));
    let steps = steps.unwrap();
    assert!(steps.contains(r#""action":"fail status=500""#) && steps.contains("every rule holds"));
}

#[test]
fn rules_lists_and_explains() {
    let shell = Shell::new();
    let list = shell.run("rules").stdout;
    assert!(list.lines().any(|line| line.starts_with("no-stall") && line.contains("should")));
    assert!(shell.run("rules no-gap").stdout.contains("source: https://"));
    assert_eq!(shell.json("rules converges").1["rules"][0]["level"], "must");
    assert!(shell.run("rules same-end-state").stdout.contains("a controller must keep this"));
    let namesakes = shell.json("rules no-panic").1;
    assert_eq!([0, 1].map(|at| namesakes["rules"][at]["side"].clone()), ["client", "controller"]);
}
