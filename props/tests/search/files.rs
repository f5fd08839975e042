//! Scenario files.

use proptest::prelude::*;
use proptest::test_runner::Config;
use watchcheck::model::Profile;
use watchcheck::{ScenarioFile, scenarios};

const SAMPLE: &str = "format = 1\n# é\n\nsteps = [\n  { do = \"sync\" },\n]\n";

fn load(bytes: &[u8]) -> Result<ScenarioFile, String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    ScenarioFile::load(file.path()).map_err(|error| error.to_string())
}

#[test]
fn the_way_a_file_was_saved_does_not_matter() {
    let clean = load(SAMPLE.as_bytes());
    assert_eq!(clean.as_ref().unwrap().scenario.steps.len(), 1);
    let windows = format!("\u{feff}{}", SAMPLE.replace('\n', "\r\n"));
    assert_eq!(load(windows.as_bytes()), clean);
    for unit in [u16::to_le_bytes, u16::to_be_bytes] {
        assert_eq!(load(&windows.encode_utf16().flat_map(unit).collect::<Vec<_>>()), clean);
    }
    assert!(load(b"format = 1 # \xE9").unwrap_err().ends_with("is not UTF-8 or UTF-16"));
}

#[test]
fn a_mistake_is_named_with_its_line() {
    for (text, expected) in [
        ("", "f:1: missing field `format`"),
        ("format = 2\nnew = 1", "f: it has format 2, but this watchcheck reads format 1"),
        ("format = 1\nstep = []", "f:2: unknown field `step`"),
        ("format = 1\nsteps = [\n{do='sync'},\n{do='synk'}]", "f:4: unknown variant `synk`"),
        ("format = 1\n[[steps]]\ndo='sync'\ntimes=2", "f:2: unknown field `times`"),
        ("format = 1\nsteps = [{do='fail'}]", "f:2: missing field `status`"),
        (
            "format = 1\nsteps = [{do='fail',status=200}]",
            "f:2: `status` is 200, but must be from 400",
        ),
        ("format = 1\nsteps = [{do='close',times=0}]", "f:2: `times` is 0"),
        ("format = 1\nsteps = [{do='delete',object='x'}]", "f:2: \"x\" is not an object"),
        ("format = 1\nobjects = [{object='a/x'},\n{object='a/x'}]", "f:3: a/x is listed twice"),
        ("format = 1\n[client]\nlabels = 'a in b'", "f:3: unable to parse requirement"),
        ("format = 1\n[client]\npage-size = 0", "f:2: `page-size` must be at least 1"),
        ("format = 1\n[server]\nfiller-objects = 2000000", "f:2: `filler-objects` is 2000000"),
    ] {
        let error = ScenarioFile::parse("f", text).unwrap_err().to_string();
        assert!(error.starts_with(expected), "{error}");
    }
}

proptest! {
    #![proptest_config(Config { failure_persistence: None, ..Config::with_cases(1000) })]

    #[test]
    fn every_scenario_survives_saving(scenario in scenarios(Profile::Broken)) {
        let file = ScenarioFile { subject: Some("a \"subject\"".into()), scenario };
        prop_assert_eq!(ScenarioFile::parse("f", &file.to_string()), Ok(file));
    }
}
