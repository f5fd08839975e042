//! Reads the JSON that `watchcheck` prints.

use serde_json::Value;

/// The items of an array, or none.
pub(crate) fn each(array: &Value) -> impl Iterator<Item = &Value> {
    array.as_array().into_iter().flatten()
}
