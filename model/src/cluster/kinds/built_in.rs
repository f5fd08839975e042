//! The kinds that Kubernetes 1.34 can watch by default.
//!
//! `built_in.json` has their names and the structure of their types, as a real server publishes them.
//! `cargo xtask servers writes` holds it against one, and rewrites it with `--record`.

use std::sync::{Arc, LazyLock};

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Habits, Kind, Source, api_version, label};
use crate::Store;
use crate::cluster::schema::{Schema, SchemaReader};

#[derive(Deserialize)]
struct Table {
    kinds: Vec<Row>,
    types: Value,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Row {
    group: String,
    version: String,
    kind: String,
    plural: String,
    short_names: Vec<String>,
    namespaced: bool,
    has_status: bool,
    schema: String,
}

/// Their collections are the first that are added to a new store.
pub(super) static KINDS: LazyLock<Vec<Arc<Kind>>> = LazyLock::new(|| {
    let table: Table = serde_json::from_str(include_str!("built_in.json")).expect("it is tested");
    let (mut reader, mut store) = (SchemaReader::of_types(&table.types), Store::new(0));
    let mut kinds = Vec::<Arc<Kind>>::new();
    for row in table.kinds {
        let label = label(&row.kind, &row.group, kinds.iter().any(|it| it.label == row.kind));
        kinds.push(Arc::new(Kind {
            habits: Habits::of_built_in(&label),
            label,
            api_version: api_version(&row.group, &row.version),
            group: row.group,
            kind: row.kind,
            plural: row.plural,
            namespaced: row.namespaced,
            has_status: row.has_status,
            short_names: row.short_names,
            collection: store.add_collection(),
            schema: reader.read(&json!({"$ref": row.schema})),
            source: Source::BuiltIn,
        }));
    }
    kinds
});

/// The schema of `metadata`.
pub(in crate::cluster) fn object_meta() -> &'static Schema {
    KINDS[0].schema.member("metadata").expect("every kind has metadata")
}

/// Whether a real server has this resource, although the table has not.
pub(super) fn is_left_out(api_version: &str, plural: &str) -> bool {
    match api_version {
        "v1" => matches!(plural, "bindings" | "componentstatuses"),
        "autoscaling/v1" | "authentication.k8s.io/v1" | "authorization.k8s.io/v1" => true,
        _ => false,
    }
}
