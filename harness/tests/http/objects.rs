//! Gets and writes of single ConfigMaps.

use serde_json::{Value, json};
use watchcheck_model::Step;

use crate::client::{Client, named, playing, told};

const PROTOBUF: &str = "application/vnd.kubernetes.protobuf";

fn full(app: &str, text: &str) -> Value {
    json!({
        "metadata": {"name": "x", "labels": {"app": app}, "annotations": {"a.b/c": text}},
        "data": {"k": text},
        "binaryData": {"b": "AP8="},
    })
}

fn content(object: &Value) -> Value {
    let metadata = |field: &str| &object["metadata"][field];
    json!([metadata("labels"), metadata("annotations"), object["data"], object["binaryData"]])
}

#[test]
fn every_version_keeps_its_own_content() {
    let client = Client::of(playing(&[]));
    let states = [full("web", "\"é\"\n"), full("web", "second"), full("db", "third")];
    assert_eq!(content(&client.call("POST", "", &states[0]).1), content(&states[0]));
    assert_eq!(named(&client.call("PUT", "/x", &states[1]).1), "x@3");
    assert_eq!(named(&client.call("PUT", "/x", &states[2]).1), "x@4");
    assert_eq!(content(&client.get("/x")), content(&states[2]));
    client.delete("x");
    client.create("x");

    assert_eq!(content(&client.get("/x")), json!([{"app": "web"}, null, null, null]));
    let past = client.get("?resourceVersion=2&resourceVersionMatch=Exact");
    assert_eq!(content(&past["items"][0]), content(&states[0]));
    let events: Vec<_> =
        client.open("?watch=1&resourceVersion=1&labelSelector=app%3Dweb").take(3).collect();
    assert_eq!(told(events.iter().cloned()), "ADDED x@2, MODIFIED x@3, DELETED x@4");
    // Leaving a selector shows the last state inside it.
    for (event, state) in events.iter().zip([0, 1, 1]) {
        assert_eq!(content(&event["object"]), content(&states[state]));
    }
}

#[test]
fn a_scenario_s_write_keeps_the_content() {
    let update = Step::Update { object: "a/x".parse().unwrap() };
    let client = Client::of(playing(&[Step::Answer {}, update]));
    client.call("POST", "", &full("web", "mine"));
    let event = client.open("?watch=1&resourceVersion=2").next().unwrap();
    assert_eq!(named(&event["object"]), "x@3");
    assert_eq!(content(&event["object"]), content(&full("web", "mine")));
}

#[test]
fn a_patch_merges_and_a_name_can_be_generated() {
    let client = Client::of(playing(&[]));
    let object = json!({"metadata": {"generateName": "g-"}, "data": {"a": "1", "b": "2"}});
    assert_eq!(named(&client.call("POST", "", &object).1), "g-00002@2");
    client.patch("g-00002", &json!({"data": {"a": null, "c": "3"}}));
    assert_eq!(client.get("/g-00002")["data"], json!({"b": "2", "c": "3"}));
}

#[test]
fn dry_runs_and_writes_of_the_same_content_change_nothing() {
    let client = Client::of(playing(&[]));
    let (_, stored) = client.call("POST", "", &full("web", "one"));
    assert_eq!(client.call("PUT", "/x", &stored), (200, stored.clone()));
    assert_eq!(client.call("PUT", "/x?dryRun=All", &full("web", "two")).1["data"]["k"], "two");
    assert_eq!(client.call("POST", "?dryRun=All", &json!({"metadata": {"name": "y"}})).0, 201);
    assert_eq!(client.call("DELETE", "/x?dryRun=All", &Value::Null).0, 200);
    assert_eq!(client.call("DELETE", "/x", &json!({"dryRun": ["All"]})).0, 200);
    assert_eq!((client.get("/x"), named(&client.get(""))), (stored, "@2".into()));
}

#[test]
fn a_bad_write_gets_a_status_that_names_the_cause() {
    let client = Client::of(playing(&[]));
    client.create("x");
    let meta = |metadata: Value| json!({"metadata": metadata});
    let cases = [
        ("GET", "/y", Value::Null, 404, r#"configmaps "y" not found"#),
        ("PUT", "/y", meta(json!({"name": "y"})), 404, "not found"),
        ("DELETE", "/y", Value::Null, 404, "not found"),
        ("DELETE", "", Value::Null, 405, "method"),
        ("POST", "/x", json!({}), 405, "method"),
        ("POST", "", meta(json!({"name": "x"})), 409, "already exists"),
        ("PUT", "/x", meta(json!({"name": "x", "resourceVersion": "1"})), 409, "modified"),
        ("PATCH", "/x", meta(json!({"uid": "other"})), 409, "UID"),
        ("DELETE", "/x", json!({"preconditions": {"resourceVersion": "1"}}), 409, "modified"),
        ("DELETE", "/x", json!({"preconditions": 1}), 400, "DeleteOptions"),
        ("PUT", "/x", meta(json!({"name": "y"})), 400, "the URL's is"),
        ("POST", "", Value::Null, 400, "JSON"),
        ("POST", "", json!([]), 400, "JSON object"),
        ("POST", "", json!({"kind": "Pod"}), 400, "Pod"),
        ("POST", "", json!({"data": {"k": 1}}), 400, "expected a string"),
        ("POST", "", meta(json!({"name": "y", "namespace": "b"})), 400, "namespace"),
        ("POST", "", meta(json!({"name": "y", "resourceVersion": "2"})), 400, "resourceVersion"),
        ("POST", "?fieldValidation=Strict", meta(json!({"nane": "y"})), 400, "metadata.nane"),
        ("POST", "?dryRun=true", meta(json!({"name": "y"})), 400, "dryRun"),
        ("POST", "", json!({}), 422, "name or generateName"),
        ("POST", "", meta(json!({"name": "y\"z"})), 422, "DNS"),
        ("POST", "", meta(json!({"name": ".."})), 422, "DNS"),
        ("PATCH", "/x", meta(json!({"labels": {"a": "b,c=d"}})), 422, "labels"),
        ("PATCH", "/x", meta(json!({"labels": {" a": "b"}})), 422, "labels"),
        ("PATCH", "/x", meta(json!({"finalizers": ["f"]})), 422, "finalizers"),
        ("PATCH", "/x", json!({"data": {"$patch": "replace"}}), 422, "$patch"),
        ("PATCH", "/x", json!({"binaryData": {"k": "?"}}), 422, "base64"),
    ];
    for (method, path, body, code, words) in cases {
        let (answered, status) = client.call(method, path, &body);
        assert_eq!((answered, &status["code"]), (code, &json!(code)), "{method} {path} {body}");
        assert!(status["message"].as_str().unwrap().contains(words), "{status}");
    }
    assert_eq!(client.send("PATCH", "/x", "application/apply-patch+yaml", b"{}").code, 415);
    assert_eq!(client.send("POST", "", "application/json", &b"{\"a\":".repeat(9999)).code, 400);
    assert_eq!(named(&client.get("")), "@2", "nothing was written");
}

#[test]
fn neither_a_body_nor_a_patched_object_may_exceed_3_mib() {
    let client = Client::of(playing(&[]));
    assert_eq!(client.send("POST", "", "application/json", &vec![b' '; (3 << 20) + 1]).code, 413);
    client.create("x");
    let text = "z".repeat(2 << 20);
    client.patch("x", &json!({"data": {"a": text}}));
    assert_eq!(client.call("PATCH", "/x", &json!({"data": {"b": text}})).0, 413);
}

fn field(number: u8, parts: &[&[u8]]) -> Vec<u8> {
    let payload = parts.concat();
    [&[number << 3 | 2, i8::try_from(payload.len()).unwrap().cast_unsigned()], &payload[..]]
        .concat()
}

fn enveloped(kind: &str, fields: &[&[u8]]) -> Vec<u8> {
    let type_meta = field(1, &[&field(1, &[b"v1"]), &field(2, &[kind.as_bytes()])]);
    [b"k8s\0", &type_meta[..], &field(2, fields)].concat()
}

#[test]
fn protobuf_is_read_and_damaged_protobuf_is_survived() {
    let client = Client::of(playing(&[]));
    let entry = |number, key, value| field(number, &[&field(1, &[key]), &field(2, &[value])]);
    let generation = [7 << 3, 0x81, 0x01];
    let (label, annotation) = (entry(11, b"app", b"web"), entry(12, b"a.b/c", b"one"));
    let metadata = field(1, &[&field(1, &[b"x"]), &generation, &label, &annotation]);
    let (data, binary) = (entry(2, b"k", b"one"), entry(3, b"b", &[0, 255]));
    let body = enveloped("ConfigMap", &[&metadata, &data, &binary]);
    let created = client.send("POST", "", PROTOBUF, &body).next().unwrap();
    assert_eq!(content(&created), content(&full("web", "one")));

    for at in 0..body.len() {
        let flipped = [&body[..at], &[0xff], &body[at + 1..]].concat();
        for damaged in [&body[..at], &flipped] {
            let code = client.send("POST", "?dryRun=All", PROTOBUF, damaged).code;
            assert!(matches!(code, 400 | 409 | 422), "{code} for {damaged:?}");
        }
    }
    for (version, code) in [(b"1", 409), (b"2", 200)] {
        let options = enveloped("DeleteOptions", &[&field(2, &[&field(2, &[version])])]);
        assert_eq!(client.send("DELETE", "/x", PROTOBUF, &options).code, code);
    }
}
