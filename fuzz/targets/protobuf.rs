//! Protobuf gives an object of a served kind or nothing, and an unknown field changes neither.
#![no_main]

use watchcheck_model::api::protobuf_to_json;

const UNKNOWN_FIELD: &[u8] = &[15 << 3 | 2, 1, b'?'];

/// Its length is padded to three bytes, as protobuf allows.
fn field(number: u8, payload: &[u8]) -> Vec<u8> {
    let length = payload.len();
    let head =
        [number << 3 | 2, length as u8 | 0x80, (length >> 7) as u8 | 0x80, (length >> 14) as u8];
    [&head, payload].concat()
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let read = |envelope: &[u8]| protobuf_to_json(&[b"k8s\0", envelope].concat());
    assert_eq!(read(&[UNKNOWN_FIELD, bytes].concat()), read(bytes));
    for kind in ["ConfigMap", "DeleteOptions"] {
        let type_meta = field(1, &field(2, kind.as_bytes()));
        let object = |raw: &[u8]| read(&[&type_meta[..], &field(2, raw)].concat());
        let json = object(bytes);
        assert_eq!(object(&[UNKNOWN_FIELD, bytes].concat()), json);
        if let Some(json) = json {
            assert_eq!(json["kind"], kind);
            assert_eq!(object(&[bytes, UNKNOWN_FIELD].concat()), Some(json));
        }
    }
});
