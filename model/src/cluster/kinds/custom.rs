//! The kinds that a CustomResourceDefinition defines.

use serde_json::Value;

use super::{Habits, Kind, Source, api_version, label};
use crate::CollectionId;
use crate::cluster::Manifest;
use crate::cluster::document::{items, text};
use crate::cluster::schema::SchemaReader;

/// Says why a server would refuse it, as far as serving it depends on that.
pub(in crate::cluster) fn check_definition(definition: &Value) -> Result<(), String> {
    let (spec, names) = (&definition["spec"], &definition["spec"]["names"]);
    let versions = items(&spec["versions"]);
    let problem =
        if definition.name() != format!("{}.{}", text(&names["plural"]), text(&spec["group"])) {
            "metadata.name: Invalid value: must be spec.names.plural+\".\"+spec.group"
        } else if !text(&spec["group"]).contains('.') {
            "spec.group: Invalid value: should be a domain with at least one dot"
        } else if text(&names["kind"]).is_empty() {
            "spec.names.kind: Required value"
        } else if spec["scope"] != "Namespaced" && spec["scope"] != "Cluster" {
            "spec.scope: Unsupported value: supported values: \"Cluster\", \"Namespaced\""
        } else if versions.iter().filter(|version| version["storage"] == true).count() != 1 {
            "spec.versions: Invalid value: must have exactly one version marked as storage version"
        } else if versions.iter().any(|version| !version["schema"]["openAPIV3Schema"].is_object()) {
            "spec.versions.schema.openAPIV3Schema: Required value: schemas are required"
        } else {
            return Ok(());
        };
    Err(problem.into())
}

pub(super) fn kinds(
    definition: &Value,
    collection: CollectionId,
    is_name_taken: bool,
) -> impl Iterator<Item = Kind> {
    let (spec, names) = (&definition["spec"], &definition["spec"]["names"]);
    let (group, kind) = (text(&spec["group"]), text(&names["kind"]));
    let is_used = |version: &&Value| version["served"] == true || version["storage"] == true;
    items(&spec["versions"]).iter().filter(is_used).map(move |version| {
        let (is_storage, mut reader) = (version["storage"] == true, SchemaReader::default());
        let schema = reader.read_resource(&version["schema"]["openAPIV3Schema"]);
        let selectable = items(&version["selectableFields"]).iter();
        let selectable = selectable.map(|it| text(&it["jsonPath"]).trim_start_matches('.').into());
        Kind {
            label: label(kind, group, is_name_taken),
            group: group.into(),
            api_version: api_version(group, text(&version["name"])),
            kind: kind.into(),
            plural: text(&names["plural"]).into(),
            namespaced: spec["scope"] == "Namespaced",
            has_status: version["subresources"]["status"].is_object(),
            short_names: items(&names["shortNames"]).iter().map(|it| text(it).into()).collect(),
            collection,
            schema,
            habits: Habits::CUSTOM,
            source: Source::Custom {
                is_storage,
                needs_webhook: !is_storage && spec["conversion"]["strategy"] == "Webhook",
                selectable_fields: selectable.collect(),
                unenforced: reader.unenforced(),
            },
        }
    })
}
