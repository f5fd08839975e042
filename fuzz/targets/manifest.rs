//! A ConfigMap that is accepted keeps its name, labels and data, and is stored as sound JSON.
#![no_main]

use serde_json::{Value, json};
use watchcheck_model::api::{Api, Audience, Head, Resource, Route};
use watchcheck_model::{CollectionId, Store};

/// A null stands for a member that is left out.
fn strings(map: &Value) -> Vec<(&str, &str)> {
    let members = map.as_object().into_iter().flatten();
    members.filter_map(|(name, value)| Some((name.as_str(), value.as_str()?))).collect()
}

fn check(body: Value) {
    let api = Api::new(Resource::config_maps().clone(), Audience::Anyone, Default::default());
    let request = http::Request::post("/api/v1/namespaces/a/configmaps").body(()).unwrap();
    let Route::Call(call) = api.route(Head::of(&request)) else { panic!("a create is a call") };
    let (mut store, bytes) = (Store::new(1), body.to_string());
    let Ok(answer) = api.carry_out(&mut store, CollectionId::FIRST, &call, bytes.as_bytes()) else {
        return;
    };
    let stored: Value = serde_json::from_slice(&answer.body).unwrap();
    let (written, kept) = (&body["metadata"], &stored["metadata"]);
    assert!(written["name"] == kept["name"] || written["generateName"].is_string());
    assert_eq!(strings(&kept["labels"]), strings(&written["labels"]));
    assert_eq!(strings(&kept["annotations"]), strings(&written["annotations"]));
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
