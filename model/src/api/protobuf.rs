//! Kubernetes' protobuf. Answers are made as JSON and then translated, so both encodings always say
//! the same.

mod messages;

use messages::{
    ConfigMap, DeleteOptions, Envelope, List, RawExtension, Status, TypeMeta, WatchEvent,
};
use prost::Message;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub(crate) const MEDIA_TYPE: &str = "application/vnd.kubernetes.protobuf";
const MAGIC: &[u8] = b"k8s\0";
/// A ConfigMap's `data` as a number, which no decoder takes for a map.
const DATA_AS_NUMBER: [u8; 2] = [2 << 3, 7];

/// The JSON form of a request's body, unless it is malformed or of a kind that no write has.
pub fn to_json(body: &[u8]) -> Option<Value> {
    fn read<M: Message + Default + Serialize>(envelope: Envelope) -> Option<Value> {
        let mut object = serde_json::to_value(M::decode(&*envelope.raw).ok()?).ok()?;
        object["apiVersion"] = envelope.type_meta.api_version.into();
        object["kind"] = envelope.type_meta.kind.into();
        Some(object)
    }
    let envelope = Envelope::decode(body.strip_prefix(MAGIC)?).ok()?;
    match envelope.type_meta.kind.as_str() {
        "ConfigMap" => read::<ConfigMap>(envelope),
        "DeleteOptions" => read::<DeleteOptions>(envelope),
        _ => None,
    }
}

/// An object, a list or a `Status` in its envelope. `None` for a kind that has no protobuf here.
pub fn from_json(json: &Value) -> Option<Vec<u8>> {
    let type_meta = TypeMeta::deserialize(json).ok()?;
    let raw = match type_meta.kind.as_str() {
        "ConfigMap" | "PartialObjectMetadata" => object(json)?,
        "ConfigMapList" | "PartialObjectMetadataList" => {
            let items = json["items"].as_array().into_iter().flatten().map(object);
            let metadata = Deserialize::deserialize(&json["metadata"]).ok()?;
            List { metadata, items: items.collect::<Option<_>>()? }.encode_to_vec()
        }
        "Status" => Status::deserialize(json).ok()?.encode_to_vec(),
        _ => return None,
    };
    Some([MAGIC, &Envelope { type_meta, raw, ..Envelope::default() }.encode_to_vec()].concat())
}

/// One event of a watch, without the length that frames it.
pub fn event_from_json(json: &Value) -> Option<Vec<u8>> {
    let object = RawExtension { raw: from_json(&json["object"])? };
    Some(WatchEvent { r#type: json["type"].as_str()?.into(), object }.encode_to_vec())
}

/// Metadata alone has the bytes of a ConfigMap with no content.
fn object(json: &Value) -> Option<Vec<u8>> {
    if json["data"].is_number() {
        let metadata = Some(Deserialize::deserialize(&json["metadata"]).ok()?);
        let sound_part = ConfigMap { metadata, ..ConfigMap::default() }.encode_to_vec();
        return Some([&sound_part[..], &DATA_AS_NUMBER].concat());
    }
    Some(ConfigMap::deserialize(json).ok()?.encode_to_vec())
}
