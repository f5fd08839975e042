//! A file of each kind in each released format opens whole, however it was saved. The files under
//! `tests/formats` never change: a new format gets a new folder.

use std::fmt::Debug;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use watchcheck::{Error, KnownFindings, Report, ScenarioFile, TraceFile, Verdict};
use watchcheck_model::{
    Aim, Annotation, BodyFormat, Consistency, InitialObject, Key, Numerals, Profile, Quirk, Step,
};

fn kept(name: &str) -> PathBuf {
    kept_in_format(1, name)
}

fn kept_in_format(format: u32, name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/formats/{format}/{name}"))
}

fn key(text: &str) -> Key {
    text.parse().unwrap()
}

fn kept_json(name: &str) -> Value {
    serde_json::from_slice(&fs::read(kept(name)).unwrap()).unwrap()
}

/// All that the file says was read. A later release may know more members.
fn assert_holds(read: &Value, kept: &Value, place: &str) {
    match (read, kept) {
        (_, Value::Object(members)) => {
            for (name, kept) in members {
                assert_holds(&read[name], kept, &format!("{place}.{name}"));
            }
        }
        (Value::Array(read), Value::Array(kept)) if read.len() == kept.len() => {
            read.iter().zip(kept).for_each(|(read, kept)| assert_holds(read, kept, place));
        }
        _ => assert_eq!(read, kept, "{place}"),
    }
}

/// The kept file gives the same value in each spelling, and is refused once its format is newer.
fn check_variants<T: Debug>(name: &str, load: impl Fn(&Path) -> Result<T, Error>) {
    let folder = tempfile::tempdir().unwrap();
    fs::copy(kept("scenario.toml"), folder.path().join("scenario.toml")).unwrap();
    let load_bytes = |bytes: &[u8]| {
        fs::write(folder.path().join("saved"), bytes).unwrap();
        let loaded = load(&folder.path().join("saved"));
        loaded.map(|value| format!("{value:?}")).map_err(|error| error.to_string())
    };
    let encodings = |text: &str| {
        let marked = format!("\u{feff}{text}");
        let wide = |unit: fn(u16) -> [u8; 2]| marked.encode_utf16().flat_map(unit).collect();
        [text.as_bytes().to_vec(), wide(u16::to_le_bytes), wide(u16::to_be_bytes)]
    };
    let text = fs::read_to_string(kept(name)).unwrap();
    let clean = Ok(format!("{:?}", load(&kept(name)).unwrap()));
    let comment = if name.ends_with(".json") { "// é" } else { "# é" };
    let edited = format!("\n{comment}\n{}", text.replace('\n', &format!(" {comment}\r\n\r\n")));
    for text in [&text, &edited, &format!("\u{feff}{edited}"), &text.replace('\n', "\r")] {
        for bytes in encodings(text) {
            assert_eq!(load_bytes(&bytes), clean, "{:?}", &bytes[..8]);
        }
    }

    let declaration = if name.ends_with(".json") { "{\"format\": 3," } else { "format = 3\n" };
    let too_deep = format!("x = {}", "[".repeat(100));
    for rest in [&b""[..], b"\"new\": ]] =", b"\xFF\xD8\xD8", too_deep.as_bytes()] {
        for start in encodings(declaration) {
            let error = load_bytes(&[&start, rest].concat()).unwrap_err();
            let newest = if name == "report.json" { 1 } else { 2 };
            let expected = format!(
                "saved: it has format 3, which is newer than the format {newest} that this \
                 watchcheck reads; upgrade watchcheck"
            );
            assert!(error.ends_with(&expected), "{error}");
        }
    }
}

#[test]
fn a_scenario_of_format_1_opens() {
    let ScenarioFile { subject, scenario } = ScenarioFile::load(&kept("scenario.toml")).unwrap();
    assert_eq!(subject.as_deref(), Some("list-watch"));
    let objects = [("a/x", "app=web,tier=front"), ("b/y", "")]
        .map(|(name, labels)| InitialObject { object: key(name), labels: labels.parse().unwrap() });
    assert_eq!(scenario.objects, objects);
    let steps = [
        Step::Create { object: key("a/z"), labels: "app=db".parse().unwrap() },
        Step::Update { object: key("a/x") },
        Step::Relabel { object: key("a/z"), labels: "app=web".parse().unwrap() },
        Step::Delete { object: key("b/y") },
        Step::Recreate { object: key("a/x") },
        Step::Corrupt { object: key("a/z") },
        Step::Churn { versions: 2 },
        Step::Churn { versions: 1 },
        Step::Compact {},
        Step::Answer {},
        Step::Deliver {},
        Step::Sync {},
        Step::Wait { seconds: 3 },
        Step::Bookmark { annotation: None },
        Step::Bookmark { annotation: Some(Annotation::Unasked) },
        Step::Bookmark { annotation: Some(Annotation::False) },
        Step::Page { size: 4 },
        Step::Lag { writes: 5 },
        Step::Close { bytes: 6, times: 7 },
        Step::Close { bytes: 0, times: 1 },
        Step::Break { on: Aim::List, bytes: 8, reset: true, times: 9 },
        Step::Fail { on: Aim::Watch, status: 429, body: BodyFormat::Plain, times: 10 },
        Step::Fail { on: Aim::Any, status: 500, body: BodyFormat::MultiLine, times: 1 },
        Step::Fail { on: Aim::Any, status: 503, body: BodyFormat::Json, times: 1 },
        Step::Refuse { on: Aim::List, times: 11 },
        Step::Error { status: 410, times: 12 },
        Step::Stall { on: Aim::Watch, after_headers: true },
        Step::OmitVersion { on: Aim::List },
        Step::Pause { consumer: 1 },
        Step::Resume { consumer: 2 },
    ];
    assert_eq!(scenario.steps, steps);

    let (client, server) = (scenario.client, scenario.server);
    assert_eq!(client.namespace.as_deref(), Some("a"));
    assert_eq!(client.labels.to_string(), "app in (db,web)");
    assert_eq!(client.fields.to_string(), "metadata.name!=w");
    assert_eq!(
        (client.consistency, client.bookmarks, client.streaming),
        (Consistency::Any, false, true)
    );
    assert_eq!((client.page_size, client.timeout, client.jitter_seed), (Some(13), Some(14), 15));
    assert_eq!((server.start_version, server.filler_objects), (16, 17));
    assert_eq!(server.chunk_bytes, Some(18));
    let quirks = [
        Quirk::NoWatchCache,
        Quirk::NoStreamingLists,
        Quirk::EmptyContinue,
        Quirk::NullItems,
        Quirk::GoneAsStatus,
        Quirk::LateMarker,
        Quirk::NoMarker,
        Quirk::SilentExpiry,
    ];
    assert_eq!(server.quirks, quirks);
    check_variants("scenario.toml", ScenarioFile::load);
}

#[test]
fn a_scenario_of_format_2_opens() {
    let file = ScenarioFile::load(&kept_in_format(2, "scenario.toml")).unwrap();
    assert_eq!(file.subject.as_deref(), Some("cluster-scoped"));
    assert_eq!(file.scenario.objects[0].object.to_string(), "x");
    let touched = file.scenario.steps.iter().filter_map(Step::object).map(Key::to_string);
    assert_eq!(touched.collect::<Vec<_>>(), ["y", "x", "a/z"]);
    assert!(file.to_string().contains("format = 2\n"));
}

#[test]
fn the_steps_and_server_settings_of_format_2_open() {
    let file = ScenarioFile::load(&kept_in_format(2, "steps.toml")).unwrap();
    let (object, body) = (|| key("a/x"), BodyFormat::Json);
    let steps = [
        Step::Annotate { object: object() },
        Step::UpdateStatus { object: object() },
        Step::Terminate { object: object() },
        Step::Fill { object: object(), bytes: 2 },
        Step::Move { object: object() },
        Step::Restore { writes: 1 },
        Step::Restore { writes: 3 },
        Step::Behind { writes: 4, times: 5 },
        Step::Slow { on: Aim::List, seconds: 6, after_headers: true },
        Step::EndAfter { events: 7, status: None, times: 1 },
        Step::EndAfter { events: 8, status: Some(500), times: 9 },
        Step::Throttle { on: Aim::Any, status: 429, body, seconds: 10, times: 1 },
        Step::Throttle {
            on: Aim::Watch,
            status: 503,
            body: BodyFormat::Plain,
            seconds: 11,
            times: 12,
        },
        Step::Outage { seconds: 13 },
        Step::Bookmark { annotation: Some(Annotation::Empty) },
    ];
    assert_eq!(file.scenario.steps, steps);
    let quirks = [
        Quirk::FailingStreamingLists,
        Quirk::VerboseBookmarks,
        Quirk::GoneReason,
        Quirk::BareExpiry,
    ];
    assert_eq!(file.scenario.server.quirks, quirks);
    assert_eq!(file.scenario.server.versions, Numerals::Opaque);
    assert_eq!(ScenarioFile::parse("again", &file.to_string()).unwrap().scenario, file.scenario);

    // The first release must be told to upgrade, and not stumble over a step.
    for step in steps {
        let mut alone = ScenarioFile::parse("plain", "format = 1").unwrap();
        alone.scenario.steps.push(step);
        assert!(alone.to_string().contains("format = 2\n"), "{alone}");
    }
}

#[test]
fn the_steps_of_format_2_for_other_wires_open() {
    let file = ScenarioFile::load(&kept_in_format(2, "wire-steps.toml")).unwrap();
    let reset = Step::ResetStream { on: Aim::List, bytes: 3, times: 4 };
    let steps = [Step::GoAway { times: 2 }, reset, Step::Blackhole {}, Step::ExpireToken {}];
    assert_eq!(file.scenario.steps, steps);
    assert!(steps.iter().all(|step| step.format() == 2));
    assert_eq!(ScenarioFile::parse("again", &file.to_string()).unwrap().scenario, file.scenario);
}

#[test]
fn a_trace_of_format_2_opens() {
    let path = kept_in_format(2, "trace.json");
    let file = TraceFile::load(&path).unwrap();
    let kept: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
    assert_eq!(kept["format"], 2);
    assert_holds(&serde_json::to_value(file.trace()).unwrap(), &kept["trace"], "trace");
    let report = file.judge(&KnownFindings::default(), false);
    assert_eq!(crate::causes(&report), ["respects-retry-after retry-after-ignored-on-list"]);
}

#[test]
fn known_findings_of_format_1_open() {
    let known = KnownFindings::load(&kept("known.toml")).unwrap();
    let [full, bare] = known.iter().collect::<Vec<_>>()[..] else { panic!("{known:?}") };
    assert_eq!(full.identity(), ("list-watch", "no-stall", "waits-for-list-headers"));
    assert_eq!((full.profile, &*full.reason), (Some(Profile::Apiserver), "Lists have no timeout."));
    assert_eq!(full.scenario, Some(ScenarioFile::load(&kept("scenario.toml")).unwrap().scenario));
    assert_eq!(bare.identity(), ("mine", "converges", "undecodable-object-skipped"));
    assert_eq!((bare.profile, &*bare.reason), (None, "Our schema is enforced."));
    assert_eq!(bare.scenario, None);
    check_variants("known.toml", KnownFindings::load);
}

#[test]
fn known_findings_of_format_2_open() {
    let known = KnownFindings::load(&kept_in_format(2, "known.toml")).unwrap();
    let has = |cause| known.iter().any(|entry| entry.cause == cause);
    assert!(has("own-cause") && has("false-marker-believed"));
    assert!(!has("retries-watch-after-http-410") && !has("change-found-by-resync-missed"));
}

#[test]
fn a_trace_of_format_1_opens() {
    let file = TraceFile::load(&kept("trace.json")).unwrap();
    let trace = file.trace();
    assert_holds(&serde_json::to_value(trace).unwrap(), &kept_json("trace.json")["trace"], "trace");
    assert_eq!((&*trace.subject.name, trace.config.page_size), ("list-watch", Some(1)));
    assert_eq!((trace.history.changes().len(), trace.requests.len()), (4, 6));
    assert_eq!((trace.entries.len(), trace.entries[44].at), (45, 602_377));
    assert!(trace.skipped_steps().eq([6]));

    let report = file.judge(&KnownFindings::default(), false);
    assert_eq!(crate::causes(&report), ["no-stall waits-for-list-headers"]);
    assert_eq!((report.verdict(), report.findings[0].steps), (Verdict::Fail, 10));
    assert_eq!(report.build.as_deref(), Some("watchcheck 0.1.0, kube 5.3.0"));
    check_variants("trace.json", TraceFile::load);
}

#[test]
fn a_report_of_format_1_opens() {
    let report = Report::load(&kept("report.json")).unwrap();
    let mut file = kept_json("report.json");
    // A shard's traces are only passed on, as files of their own.
    file.as_object_mut().unwrap().remove("traces").unwrap();
    assert_holds(&serde_json::from_str(&report.to_json()).unwrap(), &file, "report");
    assert_eq!((&*report.command, report.cases, report.seconds), ("explore", 515, 0.25));
    assert_eq!(report.exploration.map(|it| (it.states, it.complete)), Some((295, true)));
    assert_eq!(crate::causes(&report), ["no-stall waits-for-list-headers"]);
    assert_eq!((report.findings[0].hits, report.findings[0].known), (16, true));
    check_variants("report.json", Report::load);
}

/// The first release stored such an entry as text alone.
#[test]
fn an_old_report_still_says_which_known_finding_is_stale() {
    let mut file = kept_json("report.json");
    file["stale"] = vec!["no-gap: change-skipped (list-watch)"].into();
    let saved = tempfile::NamedTempFile::new().unwrap();
    fs::write(&saved, format!("{file:#}")).unwrap();
    let read: Value = serde_json::from_str(&Report::load(saved.path()).unwrap().to_json()).unwrap();
    assert_eq!(read["stale"], file["stale"]);
    let entry = json!({ "subject": "list-watch", "rule": "no-gap", "cause": "change-skipped" });
    assert_eq!(read["stale_findings"], json!([entry]));
}

#[test]
fn a_report_of_many_findings_opens() {
    let mut file = kept_json("report.json");
    file["findings"] = vec![file["findings"][0].clone(); 1000].into();
    let saved = tempfile::NamedTempFile::new().unwrap();
    fs::write(&saved, format!("{file:#}")).unwrap();
    assert_eq!(Report::load(saved.path()).unwrap().findings.len(), 1000);
}
