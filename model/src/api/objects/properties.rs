//! Seeded properties of the readers of a written ConfigMap.

use std::collections::BTreeMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use super::manifest::Manifest;
use crate::api::protobuf::to_json;

#[derive(Clone, Debug)]
struct ConfigMap {
    name: String,
    labels: BTreeMap<String, String>,
    data: BTreeMap<String, String>,
    binary: BTreeMap<String, Vec<u8>>,
}

fn config_map() -> impl Strategy<Value = ConfigMap> {
    let labels = btree_map("(x\\.io/)?[a-c]", "[a-c]{0,2}", 1..3);
    // Long enough for lengths of two bytes.
    let binary = btree_map("[a-c]", vec(any::<u8>(), 0..200), 1..3);
    ("[a-z]{1,5}", labels, btree_map("[a-c._-]{1,3}", ".{0,5}", 1..3), binary)
        .prop_map(|(name, labels, data, binary)| ConfigMap { name, labels, data, binary })
}

impl ConfigMap {
    fn json(&self) -> Value {
        let binary = self.binary.iter().map(|(key, bytes)| (key, BASE64_STANDARD.encode(bytes)));
        json!({
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": {"name": self.name, "labels": self.labels},
            "data": self.data,
            "binaryData": binary.collect::<BTreeMap<_, _>>(),
        })
    }

    /// Its top-level fields, with an unknown one among them.
    fn protobuf(&self) -> Vec<Vec<u8>> {
        let metadata = [field(1, &self.name), entries(11, &self.labels)].concat();
        vec![field(1, metadata), entries(2, &self.data), field(99, "?"), entries(3, &self.binary)]
    }
}

fn varint(number: usize) -> Vec<u8> {
    match number {
        ..0x80 => vec![number as u8],
        _ => [vec![number as u8 | 0x80], varint(number >> 7)].concat(),
    }
}

fn field(number: usize, payload: impl AsRef<[u8]>) -> Vec<u8> {
    let payload = payload.as_ref();
    [&varint(number << 3 | 2), &varint(payload.len()), payload].concat()
}

fn entries(number: usize, map: &BTreeMap<String, impl AsRef<[u8]>>) -> Vec<u8> {
    let entry = |(key, value)| field(number, [field(1, key), field(2, value)].concat());
    map.iter().flat_map(entry).collect()
}

fn body(fields: &[Vec<u8>]) -> Vec<u8> {
    let type_meta = [field(1, "v1"), field(2, "ConfigMap")].concat();
    [b"k8s\0".into(), field(1, type_meta), field(2, fields.concat())].concat()
}

#[test]
fn a_field_of_the_wrong_wire_type_is_refused() {
    let name_as_number = field(1, [1 << 3, b'x']);
    assert_eq!(to_json(&body(&[name_as_number])), None);
    let immutable_as_text = field(4, "");
    assert_eq!(to_json(&body(&[immutable_as_text])), None);
}

#[test]
fn a_padded_zero_is_false() {
    assert_eq!(to_json(&body(&[vec![4 << 3, 0x80, 0]])).unwrap()["immutable"], false);
}

proptest! {
    #![proptest_config(Config {
        failure_persistence: None,
        rng_seed: RngSeed::Fixed(1),
        ..Config::with_cases(200)
    })]

    #[test]
    fn protobuf_reads_as_its_json_in_any_order(map in config_map(), turn in 0..4_usize) {
        let mut fields = map.protobuf();
        fields.rotate_left(turn);
        prop_assert_eq!(to_json(&body(&fields)), Some(map.json()));
    }

    #[test]
    fn cut_protobuf_gives_no_part_of_an_object(map in config_map(), cut: Index) {
        let body = body(&map.protobuf());
        let read = to_json(&body[..cut.index(body.len())]);
        prop_assert!(read.is_none_or(|json| json.get("metadata").is_none()));
    }

    #[test]
    fn a_manifest_keeps_what_was_written(map in config_map()) {
        let written = map.json();
        let manifest = Manifest::decode(written.clone(), "a", true).unwrap();
        let (key, labels) = manifest.validate("a").unwrap();
        prop_assert_eq!((key.namespace(), key.name()), ("a", &*map.name));
        prop_assert!(labels.iter().eq(map.labels.iter().map(|(n, v)| (&**n, &**v))));
        let content = format!("{{{}\"end\":0}}", manifest.content().after_metadata);
        let expected = json!({"data": written["data"], "binaryData": written["binaryData"], "end": 0});
        prop_assert_eq!(serde_json::from_str::<Value>(&content).unwrap(), expected);
    }

    #[test]
    fn a_label_is_kept_exactly_or_refused(name in "[a=, /]{0,3}", value in "[a=, ]{0,3}") {
        let written = json!({"metadata": {"name": "x", "labels": {&name: &value}}});
        let checked = Manifest::decode(written, "a", true).unwrap().validate("a");
        let is_plain = |text: &str| text.bytes().all(|byte| byte == b'a');
        let is_legal = (name == "a/a" || !name.is_empty() && is_plain(&name)) && is_plain(&value);
        let kept = checked.map(|(_, labels)| labels.to_string()).map_err(|status| status.code);
        prop_assert_eq!(kept, if is_legal { Ok(format!("{name}={value}")) } else { Err(422) });
    }
}
