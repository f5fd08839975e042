//! Seeded properties of the readers of a server's lists and watches.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};
use watchcheck_model::server_check::{Flaw, FrameKind, Item, PICKED_LABEL, RUN_LABEL};

use super::decode::{Decoder, WatchLine};
use super::lines::{Lines, TooLong};
use crate::redact::Redactor;

const RUN: &str = "run-1";
const KINDS: &[(&str, FrameKind)] = &[
    ("ADDED", FrameKind::Added),
    ("MODIFIED", FrameKind::Modified),
    ("DELETED", FrameKind::Deleted),
];

fn decoding<T>(decode: impl FnOnce(Decoder<'_>) -> T) -> T {
    decode(Decoder { run: RUN, redactor: &Redactor::new(Vec::new(), false) })
}

fn event(bytes: &[u8]) -> Result<(FrameKind, Item), Flaw> {
    decoding(|decoder| decoder.line(bytes)).map(|line| match line {
        WatchLine::Event(kind, item) => (kind, item),
        WatchLine::Error(refusal) => panic!("no error was sent: {refusal}"),
    })
}

fn item() -> impl Strategy<Value = Item> {
    ("[a-z]{0,3}", "[a-z\n\"é]{1,4}", "[0-9a]{0,3}", any::<(bool, bool)>()).prop_map(
        |(namespace, name, version, (own, picked))| Item {
            namespace,
            name,
            version,
            own,
            picked,
            ..Item::default()
        },
    )
}

fn object(item: &Item) -> Value {
    let run = |ours| if ours { RUN } else { "another" };
    json!({
        "data": {"name": "private", "metadata": {"name": "private"}},
        "metadata": {
            "namespace": item.namespace,
            "name": item.name,
            "resourceVersion": item.version,
            "labels": {RUN_LABEL: run(item.own), PICKED_LABEL: run(item.picked)},
        },
    })
}

/// The lines up to the first that is too long.
fn split(bytes: &[u8], size: usize, bytes_max: usize) -> Vec<Result<Vec<u8>, TooLong>> {
    let (mut lines, mut all) = (Lines::new(bytes_max), Vec::new());
    for chunk in bytes.chunks(size) {
        all.extend(lines.split(chunk));
    }
    all.truncate(all.iter().position(Result::is_err).map_or(all.len(), |at| at + 1));
    all
}

#[test]
fn an_array_is_no_event_list_or_object() {
    assert!(event(br#"["ADDED",{"metadata":{"name":"x"}}]"#).is_err());
    assert!(decoding(|decoder| decoder.page(br#"["List",null,[]]"#)).is_err());
    assert!(decoding(|decoder| decoder.object(br#"["A",{"name":"x"}]"#)).is_err());
}

proptest! {
    #![proptest_config(Config {
        failure_persistence: None,
        rng_seed: RngSeed::Fixed(1),
        ..Config::with_cases(300)
    })]

    #[test]
    fn a_stream_gives_its_events_however_it_is_chunked(
        events in vec((select(KINDS), item()), 0..4),
        end in "\r?\n",
        size in 1..300_usize,
    ) {
        let line = |((word, _), item): &((&str, _), _)| {
            format!("{}{end}", json!({"type": word, "object": object(item)}))
        };
        let stream: String = events.iter().map(line).collect();
        let lines = split(stream.as_bytes(), size, 1000);
        let read: Vec<_> = lines.into_iter().map(|line| event(&line.unwrap()).unwrap()).collect();
        let sent: Vec<_> = events.into_iter().map(|((_, kind), item)| (kind, item)).collect();
        prop_assert_eq!(read, sent);
    }

    #[test]
    fn chunks_do_not_decide_which_line_is_too_long(text in "[ab\n]{0,30}", size in 1..9_usize) {
        let mut expected = Vec::new();
        for line in text.split_inclusive('\n') {
            if line.len() > 5 {
                expected.push(Err(TooLong));
                break;
            }
            expected.extend(line.ends_with('\n').then(|| Ok(line.into())));
        }
        prop_assert_eq!(split(text.as_bytes(), size, 5), expected);
    }

    #[test]
    fn a_page_gives_what_was_listed(items in vec(item(), 0..4), token in "[a-z]?") {
        let objects: Vec<_> = items.iter().map(object).collect();
        let list = json!({"items": objects, "metadata": {"resourceVersion": "7", "continue": token}});
        let page = decoding(|decoder| decoder.page(format!("{list:#}").as_bytes())).unwrap();
        prop_assert_eq!((&*page.version, page.items), ("7", items));
        prop_assert_eq!(page.next, Some(token).filter(|token| !token.is_empty()));
    }

    #[test]
    fn a_cut_event_is_garbage_whose_data_is_not_quoted(item in item(), cut: Index) {
        let line = json!({"type": "ADDED", "object": object(&item)}).to_string();
        let flaw = event(&line.as_bytes()[..cut.index(line.len())]).unwrap_err();
        prop_assert!(matches!(&flaw, Flaw::Garbage(text) if !text.contains("private")), "{flaw}");
    }
}
