use watchcheck_model::{Key, Profile, Scenario, SeededFault, Strategy, Version};

use super::*;
use crate::generate::Generator;
use crate::{Subject, trace};

fn parse(text: &str) -> Result<TraceFile, String> {
    let source = Source { kind: FileKind::Trace, name: "t.json".into(), text: text.into() };
    TraceFile::parse(&source).map_err(|error| error.0)
}

fn text(trace: &Trace) -> String {
    TraceFile::text(&Report::new(Mode::Check), trace, None).unwrap()
}

fn generated(count: u64) -> impl Iterator<Item = Trace> {
    let mut subjects = crate::reference_subjects();
    subjects.push(Subject::seeded(Strategy::ListWatch, SeededFault::FirstPageOnly));
    #[cfg(feature = "kube")]
    subjects.extend(crate::core_subjects().into_iter().chain(crate::derived_subjects()));
    let generator = Generator::new(1);
    (0..count).map(move |number| {
        let subject = &subjects[number as usize % subjects.len()];
        let pools = crate::generate::Pools::of(subject.vocabulary());
        trace(subject, &generator.pipeline_case(number, Profile::Broken, &pools))
    })
}

fn small() -> Trace {
    let text = "format = 1\nobjects = [{ object = 'a/x' }, { object = 'a/y' }]\n\
                steps = [{ do = 'wait', seconds = 5 }]";
    let scenario: Scenario = ScenarioFile::parse("s", text).unwrap().scenario;
    trace(&Subject::reference(Strategy::ListWatch), &scenario)
}

#[test]
fn every_recorded_trace_is_valid_and_reads_back() {
    for (number, trace) in generated(600).enumerate() {
        assert_eq!(trace.validate(), Ok(()), "{trace}");
        if number < 60 {
            assert_eq!(parse(&text(&trace)).unwrap().trace(), &trace);
        }
    }
}

#[test]
fn any_name_that_a_client_prints_reads_back() {
    let mut trace = small();
    let cache = trace.entries.iter_mut().find(|entry| matches!(entry.what, What::Cache(_)));
    cache.unwrap().what = What::Cache(vec![(Key::new("", "<A/\u{202e}\n>"), Some(Version::MAX))]);
    assert_eq!(parse(&text(&trace)).unwrap().trace(), &trace);
}

#[test]
fn layout_is_not_an_edit() {
    let value: Value = serde_json::from_str(&text(&small())).unwrap();
    assert!(parse(&format!("{value:#}").replace('\n', "\r\n")).is_ok());
}

#[test]
fn a_bad_trace_is_refused_with_its_cause() {
    let good = text(&small());
    for (from, to, cause) in [
        ("\"format\": 1", "\"format\": 3", "format 3"),
        ("\"format\": 1,", "", "no `format`"),
        ("\"strict\": true", "\"strict\": false", "changed after it was recorded"),
        ("{\"write\":1}", "{\"write\":7}", "entries[1]: write 7 is out of range"),
        ("{\"write\":1}", "{\"write\":0}", "write 0 is out of order"),
        ("{\"ask\":0}", "{\"hang-up\":0}", "request 0 has not been sent"),
        ("\"version\":3}}\n", "\"version\":2}}\n", "history[1]: version 2 is out of order"),
        ("\"version\":3}}\n", "\"version\":18446744073709551615}}\n", "too large"),
        ("{\"at\":0,", "{\"at\":9,", "entries[1]: time goes backwards"),
        ("{\"at\":0,", "{\"at\":4294967296,", "too large"),
        ("{\"at\":0,", "{\"at\":1e99,", "expected u64"),
        ("\"what\":\"end\"", "\"what\":\"settle\"", "cut short"),
        ("\"what\":\"settle\"", "\"what\":\"end\"", "after the end"),
    ] {
        let error = parse(&good.replacen(from, to, 1)).expect_err(to);
        assert!(error.starts_with("t.json") && error.contains(cause), "{to}: {error}");
    }
    assert!(parse(&good[..good.len() / 2]).unwrap_err().contains("cut short"));
}

/// Changes, removes, repeats or swaps something at a random depth.
fn mutate(value: &mut Value, dice: &mut fastrand::Rng) {
    match value {
        Value::Object(fields) if !fields.is_empty() => {
            let at = dice.usize(..fields.len());
            mutate(fields.values_mut().nth(at).unwrap(), dice);
        }
        Value::Array(items) if !items.is_empty() => {
            let [at, other] = [(); 2].map(|()| dice.usize(..items.len()));
            match dice.u8(..10) {
                0 => drop(items.remove(at)),
                1 => items.insert(at, items[other].clone()),
                2 => items.swap(at, other),
                3 => items.truncate(at),
                _ => mutate(&mut items[at], dice),
            }
        }
        Value::Bool(flag) => *flag = !*flag,
        Value::String(text) => *text = dice.choice(["", "a/z", "end", "outside"]).unwrap().into(),
        _ => {
            let near = value.as_u64().unwrap_or(0);
            let numbers = [0, near.wrapping_add(1), near / 2, (1 << 32) - 1, 1 << 62, u64::MAX];
            *value = dice.choice(numbers).unwrap().into();
        }
    }
}

#[test]
fn a_mutated_trace_is_refused_and_even_with_a_fresh_checksum_never_panics() {
    let mut dice = fastrand::Rng::with_seed(1);
    let (mut judged, mut refused) = (0, 0);
    for trace in generated(80).filter(|trace| trace.entries.len() < 60) {
        let original: Value = serde_json::from_str(&text(&trace)).unwrap();
        for _ in 0..20 {
            let mut value = original.clone();
            for _ in 0..dice.u8(1..3) {
                let part = dice.choice(["entries", "entries", "history", "requests"]).unwrap();
                mutate(&mut value["trace"][part], &mut dice);
            }
            assert_eq!(parse(&value.to_string()).is_ok(), value == original, "{value}");
            let fields = value.as_object_mut().unwrap();
            fields.retain(|name, _| name != "format" && name != "checksum");
            let Ok(file) = parse(&sealed(value, 2)) else {
                refused += 1;
                continue;
            };
            assert_eq!(file.judge(&KnownFindings::default(), false).cases, 1);
            assert!(!file.trace().lines().is_empty());
            judged += 1;
        }
    }
    assert!(judged > 50 && refused > 50, "{judged} judged, {refused} refused");
}
