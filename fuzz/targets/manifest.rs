//! A ConfigMap that is accepted keeps its name, labels and data, and is stored as sound JSON.
#![no_main]

use serde_json::{Value, json};

#[path = "../../harness/src/http/objects/manifest.rs"]
mod manifest;
#[path = "../../harness/src/wire"]
mod wire {
    pub(crate) mod contents;
}

/// A null stands for a member that is left out.
fn strings(map: &Value) -> Vec<(&str, &str)> {
    let members = map.as_object().into_iter().flatten();
    members.filter_map(|(name, value)| Some((name.as_str(), value.as_str()?))).collect()
}

fn check(body: Value) {
    let Ok(manifest) = manifest::Manifest::decode(body.clone(), "a", false) else { return };
    let Ok((key, labels)) = manifest.validate("a") else { return };
    assert_eq!(body["metadata"]["name"], key.name());
    assert!(labels.iter().eq(strings(&body["metadata"]["labels"])));
    let wire::contents::Content { in_metadata, after_metadata } = manifest.content();
    let stored: Value =
        serde_json::from_str(&format!("{{{in_metadata}{after_metadata}\"end\":0}}")).unwrap();
    assert_eq!(strings(&stored["annotations"]), strings(&body["metadata"]["annotations"]));
    assert_eq!(strings(&stored["data"]), strings(&body["data"]));
    assert_eq!(strings(&stored["binaryData"]), strings(&body["binaryData"]));
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (name, value) = text.split_once(':').unwrap_or((text, ""));
    let part = serde_json::from_str(text).unwrap_or_else(|_| json!({name: value}));
    check(json!({"metadata": {"name": "x", "labels": part}}));
    check(json!({"metadata": {"name": "x", "annotations": part}, "data": part}));
    check(json!({"metadata": {"name": name}, "binaryData": part}));
    check(json!({"metadata": part}));
    check(part);
});
