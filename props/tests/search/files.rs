//! Mistakes and limits in files.

use std::path::Path;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use watchcheck::{KnownFindings, Report, ScenarioFile, scenarios};
use watchcheck_model::Profile;

fn refusal(text: &str) -> String {
    ScenarioFile::parse("f", &format!("format = 2\n{text}")).unwrap_err().to_string()
}

fn saved(bytes: impl AsRef<[u8]>) -> tempfile::NamedTempFile {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    file
}

#[test]
fn a_mistake_is_named_with_its_line() {
    for (text, expected) in [
        ("", "f:1: missing field `format`"),
        ("```toml\nformat = 1", "f:1: key with no value, expected `=`; the line has backticks"),
        ("format = 0", "f: there is no format 0; write format 1"),
        ("format = 1\nstep = []", "f:2: unknown field `step`"),
        ("format = 1\nsteps = [\n{do='sync'},\n{do='synk'}]", "f:4: unknown variant `synk`"),
        ("format = 1\n[[steps]]\ndo='sync'\ntimes=2", "f:4: unknown field `times`"),
        ("format = 1\nsteps = [['sync']]", "f:2: expected a step such as"),
        (
            "format = 1\n[[steps]]\ndo='close'\ntimes=-1",
            "f:4: invalid value: integer `-1`, expected a whole",
        ),
        ("format = 1\nsteps = [{do='fail'}]", "f:2: missing field `status`"),
        (
            "format = 1\nsteps = [{do='fail',status=200}]",
            "f:2: `status` is 200, but must be from 400",
        ),
        ("format = 1\nsteps = [{do='close',times=0}]", "f:2: `times` is 0"),
        ("format = 1\nsteps = [{do='delete',object='x'}]", "f:2: \"x\" is not an object"),
        ("format = 1\nobjects = [{object='a/x'},\n{object='a/x'}]", "f:3: a/x is listed twice"),
        ("format = 1\n[client]\nlabels = 'a in b'", "f:3: unable to parse requirement"),
        ("format = 1\n[client]\npage-size = 0", "f:3: `page-size` must be at least 1"),
        ("format = 1\n[server]\nfiller-objects = 2000000", "f:3: `filler-objects` is 2000000"),
    ] {
        let error = ScenarioFile::parse("f", text).unwrap_err().to_string();
        assert!(error.starts_with(expected), "{error}");
    }
}

#[test]
fn a_typo_gets_its_line_and_the_nearest_word() {
    for (text, line, meant) in [
        ("step = []", 2, "steps"),
        ("[clinet]", 2, "client"),
        ("steps = [\n{do='sync'},\n\n# note\n{do='compcat'},\n]", 6, "compact"),
        ("steps = [\n{do='Sync'}]", 3, "sync"),
        ("steps = [{do='stall',\nafter_headers=true}]", 3, "after-headers"),
        ("[[steps]]\ndo='sync'\n[[steps]]\ndo='refuse'\non='wach'", 6, "watch"),
        ("[[steps]]\ndo='fail'\nstatus=500\nbody='multiline'", 5, "multi-line"),
        ("objects = [\n{object='a/x'},\n{object='a/y',label='a=b'}]", 4, "labels"),
        ("[client]\ntimeout=1\npagesize=1", 4, "page-size"),
        ("[client]\nconsistency='recent'", 3, "most-recent"),
        ("[server]\nquirks=[\n'no-marker',\n'null-item',\n]", 5, "null-items"),
    ] {
        let error = refusal(text);
        assert!(error.starts_with(&format!("f:{line}: unknown ")), "{error}");
        assert!(error.contains(&format!("(did you mean `{meant}`?)")), "{error}");
    }
    assert_eq!(refusal("[[steps]]\nod='sync'"), "f:3: missing field `do`; is `od` a typo of it?");
    assert!(!refusal("zzz = 1").contains("did you mean"));

    let entry = "format=1\n[[finding]]\nsubject='a'\nrule='no-stall'\ncause='c'\n";
    for (rest, meant) in [("raeson='r'", "reason"), ("profile='api-server'", "apiserver")] {
        let error = KnownFindings::load(saved([entry, rest].concat()).path()).unwrap_err();
        let error = error.to_string();
        assert!(
            error.contains(":6: unknown ") && error.contains(&format!("mean `{meant}`")),
            "{error}"
        );
    }
}

#[test]
fn what_pasting_brings_along_is_named() {
    for (text, cause) in [
        ("steps =\u{a0}[]", "no-break space"),
        ("steps = [\n{ do = “sync” }]", "curly quotes"),
        ("\u{200b}steps = []", "invisible character"),
    ] {
        assert!(refusal(text).contains(cause), "{}", refusal(text));
    }
    assert!(!refusal("steps = ] # ‘a’").contains("curly"));
}

#[test]
fn a_scenario_past_a_limit_is_refused_by_that_limit() {
    let steps = |step: &str, count| format!("steps = [{}]\n", format!("{step},\n").repeat(count));
    let filler = |count| format!("[server]\nfiller-objects = {count}\n");
    let dotted = format!("{{{}b = ", "a.".repeat(60));
    let terms: Vec<_> = (0..65).map(|number| format!("a{number}=b")).collect();
    let terms = terms.join(",");
    let long_selector = format!("[client]\nfields = 'metadata.name={}'", "a".repeat(2000));
    for (text, limit) in [
        ("#\n".repeat(4 << 20), "f: it is larger than the limit of 8 MiB"),
        ("#".repeat((1 << 20) + 1), "f:2: the line is longer than the limit of 1 MiB"),
        (format!("a = {}", "[".repeat(65)), "f:2: it nests deeper than the limit of 64 levels"),
        (format!("a = {}1{}", dotted.repeat(60), "}".repeat(60)), "limit of 64 levels"),
        (steps("{do='sync'}", 10_001), "f:10002: it has 10001 steps, over the limit of 10000"),
        (format!("[client]\nlabels = '{terms}'"), "f:3: `labels` is longer than the limit of 64"),
        (format!("[client]\nfields = 'metadata.name={}'", "a".repeat(2048)), "or 2048 bytes"),
        (format!("objects = [{{object='a/x',labels='{terms}'}}]"), "limit of 64 terms"),
        (steps(&format!("{{do='create',object='a/x',labels='{terms}'}}"), 1), "limit of 64 terms"),
        (steps("{do='close',times=10000}", 26), "260000 requests, over the limit of 250000"),
        (steps("{do='wait',seconds=86400}", 3) + "[client]\ntimeout=1", "requests, over"),
        (steps("{do='close',times=10000}", 5) + &long_selector, "requests, over"),
        (filler(300_000) + "[client]\npage-size=1", "requests, over"),
        (steps("{do='close'}", 3) + &filler(1_000_000), "objects sent, over the limit of 3000000"),
        (steps("{do='fill',object='a/x',bytes=1572865}", 1), "1572864"),
        (steps("{do='fill',object='a/x',bytes=1500000}", 600), "objects sent, over the limit"),
        (steps("{do='throttle',seconds=301}", 1), "300"),
        (filler(100_000) + "chunk-bytes=1", "chunks, over the limit of 20000000"),
        (
            steps("{do='deliver'}", 51) + &filler(1_000_000),
            "comparisons, over the limit of 50000000",
        ),
    ] {
        let error = refusal(&text);
        assert!(error.contains(limit), "{limit}: {error}");
    }
    let large = "format = 1\n".to_owned() + &steps("{do='close'}", 50) + &filler(50_000);
    assert_eq!(ScenarioFile::parse("f", &large).unwrap().scenario.object_count(), 50_000);
}

#[test]
fn a_huge_mistake_is_not_quoted_whole() {
    let error = refusal(&format!("steps = [{{do='delete',object='{}'}}]", "é".repeat(100_000)));
    assert!(error.len() < 1100 && error.contains("is not an object"), "{}", error.len());
}

#[test]
fn json_is_held_to_its_limits() {
    let nested = |open: &str| {
        let file = saved(format!("{{\"format\": 1,\n\"a\": {}", open.repeat(64)));
        Report::load(file.path()).unwrap_err().to_string()
    };
    assert!(nested("[").ends_with(":2: it nests deeper than the limit of 64 levels"));
    assert!(!nested(r#""\"[","#).contains("nests"));
    let many = saved(format!("{{\"a\": [{}0]}}", "0,".repeat(4_000_000)));
    let error = Report::load(many.path()).unwrap_err().to_string();
    assert!(error.ends_with("it has more values than the limit of 4000000"), "{error}");
}

#[test]
fn what_is_no_text_file_is_refused() {
    let error = |path: &Path| ScenarioFile::load(path).unwrap_err().to_string();
    assert!(
        error(saved(b"format = 1\n# \xE9").path()).ends_with("not valid UTF-8; save it as UTF-8")
    );
    let folder = tempfile::tempdir().unwrap();
    assert!(error(folder.path()).ends_with("it is a folder, not a file"));
    let huge = saved("");
    huge.as_file().set_len(1 << 30).unwrap();
    assert!(error(huge.path()).ends_with("it is larger than the limit of 256 MiB"));
}

proptest! {
    #![proptest_config(Config {
        failure_persistence: None,
        rng_seed: RngSeed::Fixed(1),
        ..Config::with_cases(1000)
    })]

    #[test]
    fn every_scenario_survives_saving(scenario in scenarios(Profile::Broken)) {
        let file = ScenarioFile { subject: Some("a \"subject\"".into()), scenario };
        prop_assert_eq!(ScenarioFile::parse("f", &file.to_string()), Ok(file));
    }
}
