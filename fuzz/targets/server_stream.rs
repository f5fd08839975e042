//! Chunks do not change a stream's lines, an event says what its JSON says, and no complaint
//! shows a credential or a control character.
#![no_main]

use serde_json::Value;
use watchcheck_model::server_check::{Flaw, Item};

#[path = "../../harness/src/probe/decode.rs"]
mod decode;
#[path = "../../harness/src/probe/lines.rs"]
mod lines;
#[path = "../../harness/src/redact.rs"]
mod redact;

use redact::Redactor;

const SECRET: &str = "s3cret";

fn split(bytes: &[u8], size: usize) -> Vec<Vec<u8>> {
    let (mut lines, mut all) = (lines::Lines::new(1000), Vec::new());
    for chunk in bytes.chunks(size) {
        all.extend(lines.split(chunk));
    }
    all.into_iter().map_while(Result::ok).collect()
}

fn check_quote(text: &str) {
    assert!(!text.contains(SECRET) && !text.contains(char::is_control), "{text:?}");
}

fn check_item(item: &Item, object: &Value) {
    let field = |name| object["metadata"][name].as_str().unwrap_or_default();
    assert_eq!(item.version, field("resourceVersion"));
    assert!(item.name.is_empty() || item.name == field("name"));
}

fn check(bytes: &[u8]) {
    let redactor = Redactor::new(vec![SECRET.into()], false);
    let decoder = decode::Decoder { run: "run", redactor: &redactor };
    // The decoder skips what it does not need, so it accepts more than this.
    let json = serde_json::from_slice::<Value>(bytes).ok();
    match (decoder.line(bytes), &json) {
        (Ok(decode::WatchLine::Event(_, item)), Some(json)) => check_item(&item, &json["object"]),
        (Ok(decode::WatchLine::Error(refusal)), _) => check_quote(&refusal.message),
        (Err(Flaw::Garbage(text)), _) => check_quote(&text),
        _ => {}
    }
    if let (Ok(page), Some(json)) = (decoder.page(bytes), &json) {
        let objects = json["items"].as_array().map_or(&[][..], Vec::as_slice);
        assert_eq!(page.items.len(), objects.len());
        page.items.iter().zip(objects).for_each(|(item, object)| check_item(item, object));
    }
    check_quote(&decode::refusal(500, bytes, &redactor).message);
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    assert_eq!(split(bytes, 1 + bytes.len() % 7), split(bytes, usize::MAX));
    check(bytes);
    check(&[br#"{"type":"ADDED","object":"#, bytes, b"}"].concat());
    check(&[br#"{"items":[{"metadata":"#, bytes, b"}]}"].concat());
});
