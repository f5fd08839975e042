//! Seeded properties of the reader of a client's lines.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};
use serde_json::json;
use watchcheck_model::Key;

use super::line::{CacheChange, Printed, parse};

/// A line as some client prints it, and what it says.
fn printed() -> impl Strategy<Value = (String, Printed)> {
    let event = select(&["apply", "delete", "synced"][..]);
    (event, ".{0,4}", ".{0,4}", any::<(u64, bool)>(), ".{0,8}").prop_map(
        |(event, namespace, name, (version, quoted), extra)| {
            let text = json!({
                "event": event,
                "namespace": namespace,
                "name": name,
                "resourceVersion": if quoted { json!(version.to_string()) } else { json!(version) },
                "object": {"event": "synced", "name": extra},
            });
            let (key, version) =
                (Key::new(&namespace, &name), (event == "apply").then_some(version));
            let sets = Printed::Sets(CacheChange { key, uid: None, keyed_by_uid: false, version });
            (text.to_string(), if event == "synced" { Printed::Synced } else { sets })
        },
    )
}

proptest! {
    #![proptest_config(Config {
        failure_persistence: None,
        rng_seed: RngSeed::Fixed(1),
        ..Config::with_cases(500)
    })]

    #[test]
    fn a_line_says_what_was_printed(
        (text, line) in printed(),
        before in "\u{feff}?[ \t]{0,2}",
        after in "[ \r]{0,2}",
    ) {
        prop_assert_eq!(parse(&format!("{before}{text}{after}")), Ok(Some(line)));
    }

    #[test]
    fn a_line_that_was_cut_short_is_no_event((text, _) in printed(), cut: Index) {
        let start = &text[..text.floor_char_boundary(cut.index(text.len()))];
        prop_assert_eq!(parse(start), Ok(None));
    }
}
