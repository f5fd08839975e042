//! Reads the two messages that client-go sends as protobuf unasked, as in `kubectl create
//! configmap`. The field numbers are those of Kubernetes' `generated.proto` files.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Map, Value, json};

/// How a field's bytes become JSON.
#[derive(Clone, Copy)]
enum Shape {
    Text,
    Base64,
    Flag,
    Message(&'static Schema),
    Repeated(&'static Shape),
    Map(&'static Shape),
}

/// These messages have only varints and length-delimited fields.
#[derive(Clone, Copy)]
enum Payload<'a> {
    Number(u64),
    Bytes(&'a [u8]),
}

type Schema = [(u64, &'static str, Shape)];

const TYPE_META: &Schema = &[(1, "apiVersion", Shape::Text), (2, "kind", Shape::Text)];
const CONFIG_MAP: &Schema = &[
    (1, "metadata", Shape::Message(OBJECT_META)),
    (2, "data", Shape::Map(&Shape::Text)),
    (3, "binaryData", Shape::Map(&Shape::Base64)),
    (4, "immutable", Shape::Flag),
];
const OBJECT_META: &Schema = &[
    (1, "name", Shape::Text),
    (2, "generateName", Shape::Text),
    (3, "namespace", Shape::Text),
    (5, "uid", Shape::Text),
    (6, "resourceVersion", Shape::Text),
    (11, "labels", Shape::Map(&Shape::Text)),
    (12, "annotations", Shape::Map(&Shape::Text)),
    (13, "ownerReferences", Shape::Repeated(&Shape::Message(&[]))),
    (14, "finalizers", Shape::Repeated(&Shape::Text)),
];
const DELETE_OPTIONS: &Schema = &[
    (2, "preconditions", Shape::Message(PRECONDITIONS)),
    (5, "dryRun", Shape::Repeated(&Shape::Text)),
];
const PRECONDITIONS: &Schema = &[(1, "uid", Shape::Text), (2, "resourceVersion", Shape::Text)];

/// The JSON form of a body, unless it is malformed or of another kind.
pub(crate) fn to_json(body: &[u8]) -> Option<Value> {
    let (type_meta, raw) = pair(body.strip_prefix(b"k8s\0")?)?;
    let mut object = message(type_meta, TYPE_META)?;
    let schema = match object.get("kind")?.as_str()? {
        "ConfigMap" => CONFIG_MAP,
        "DeleteOptions" => DELETE_OPTIONS,
        _ => return None,
    };
    object.extend(message(raw, schema)?);
    Some(object.into())
}

fn message(mut bytes: &[u8], schema: &Schema) -> Option<Map<String, Value>> {
    let mut object = Map::new();
    while !bytes.is_empty() {
        let (number, payload) = take_field(&mut bytes)?;
        if let Some((_, name, shape)) = schema.iter().find(|(known, ..)| *known == number) {
            merge(object.entry(*name).or_insert(Value::Null), *shape, payload)?;
        }
    }
    Some(object)
}

fn merge(slot: &mut Value, shape: Shape, payload: Payload<'_>) -> Option<()> {
    match (shape, payload) {
        (Shape::Flag, Payload::Number(number)) => *slot = (number != 0).into(),
        (Shape::Flag, _) | (_, Payload::Number(_)) => return None,
        (Shape::Text, Payload::Bytes(bytes)) => *slot = str::from_utf8(bytes).ok()?.into(),
        (Shape::Base64, Payload::Bytes(bytes)) => *slot = BASE64_STANDARD.encode(bytes).into(),
        (Shape::Message(schema), Payload::Bytes(bytes)) => *slot = message(bytes, schema)?.into(),
        (Shape::Repeated(item_shape), _) => {
            let mut item = Value::Null;
            merge(&mut item, *item_shape, payload)?;
            match slot {
                Value::Array(items) => items.push(item),
                _ => *slot = json!([item]),
            }
        }
        (Shape::Map(value_shape), Payload::Bytes(bytes)) => {
            let (key, value) = pair(bytes)?;
            merge(&mut slot[str::from_utf8(key).ok()?], *value_shape, Payload::Bytes(value))?;
        }
    }
    Some(())
}

/// Fields 1 and 2: a map's entry, or the envelope's type and content.
fn pair(mut bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    let mut pair: (&[u8], &[u8]) = (&[], &[]);
    while !bytes.is_empty() {
        match take_field(&mut bytes)? {
            (1, Payload::Bytes(first)) => pair.0 = first,
            (2, Payload::Bytes(second)) => pair.1 = second,
            (1 | 2, Payload::Number(_)) => return None,
            _ => {}
        }
    }
    Some(pair)
}

/// A field's number and content.
fn take_field<'a>(bytes: &mut &'a [u8]) -> Option<(u64, Payload<'a>)> {
    let tag = take_varint(bytes)?;
    let payload = match (tag & 7, take_varint(bytes)?) {
        (0, number) => Payload::Number(number),
        (2, length) => Payload::Bytes(bytes.split_off(..length.try_into().ok()?)?),
        _ => return None,
    };
    Some((tag >> 3, payload))
}

fn take_varint(bytes: &mut &[u8]) -> Option<u64> {
    let last = bytes.iter().take(10).position(|byte| byte & 0x80 == 0)?;
    let digits = bytes.split_off(..=last)?;
    Some(digits.iter().rfold(0, |number, digit| number << 7 | u64::from(digit & 0x7f)))
}
