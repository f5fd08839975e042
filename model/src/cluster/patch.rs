//! The three kinds of patch that are no apply.

mod strategic;

use json_patch::{AddOperation, PatchOperation};
use serde::Deserialize;
use serde_json::Value;

use super::schema::Schema;
use crate::Status;

/// How a patch is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PatchFormat {
    /// RFC 6902.
    Json,
    /// RFC 7386.
    Merge,
    /// Kubernetes' own, for built-in kinds.
    Strategic,
}

pub(super) fn patched(
    mut object: Value,
    format: PatchFormat,
    patch: &Value,
    schema: &Schema,
) -> Result<Value, Box<Status>> {
    match format {
        PatchFormat::Json => run_operations(&mut object, patch)?,
        PatchFormat::Merge => json_patch::merge(&mut object, patch),
        PatchFormat::Strategic => strategic::merge(&mut object, patch, schema)?,
    }
    Ok(object)
}

fn run_operations(object: &mut Value, patch: &Value) -> Result<(), Box<Status>> {
    let rejected = || {
        let message = "the server rejected our request due to an error in our request";
        Status::new(422, "Invalid", message)
    };
    for operation in Vec::<PatchOperation>::deserialize(patch).map_err(|_| rejected())? {
        // A real server is more lenient than the RFC about a member that is absent. kube's finalizer
        // helper relies on its being equal to null.
        let is_absent = |path: &str| {
            let parent = path.rsplit_once('/').and_then(|(parent, _)| object.pointer(parent));
            parent.is_some_and(Value::is_object) && object.pointer(path).is_none()
        };
        let add = |path, value| PatchOperation::Add(AddOperation { path, value });
        let operation = match operation {
            PatchOperation::Test(it) if it.value.is_null() && is_absent(it.path.as_str()) => {
                continue;
            }
            PatchOperation::Replace(it) if is_absent(it.path.as_str()) => add(it.path, it.value),
            PatchOperation::Copy(it) if is_absent(it.from.as_str()) => add(it.path, Value::Null),
            other => other,
        };
        json_patch::patch_unsafe(object, &[operation]).map_err(|_| rejected())?;
    }
    Ok(())
}
