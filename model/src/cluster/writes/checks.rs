//! What makes a written object acceptable.

use serde_json::{Value, json};

use super::definitions::is_definition;
use crate::cluster::deletes::{FOREGROUND, ORPHAN};
use crate::cluster::document::{fill, items, members, set, set_meta_list, text};
use crate::cluster::kinds::{Habit, check_definition, object_meta};
use crate::cluster::refusal::{invalid, unmodelled};
use crate::cluster::{Call, Kind, Manifest, Verb};
use crate::object::{is_dns_name, is_label_name};
use crate::{Labels, Status};

const SHORT_NAME_MAX: usize = 63;
const STANDARD_FINALIZERS: [&str; 3] = ["kubernetes", ORPHAN, FOREGROUND];

/// An object of this kind in which nothing is set.
pub(super) fn blank(kind: &Kind) -> Value {
    let mut blank = json!({"apiVersion": kind.api_version, "kind": kind.kind, "metadata": {}});
    if !kind.is_custom() {
        kind.schema.fill_zero_values(&mut blank);
    }
    blank
}

/// A client's object as a server reads it: pruned, with defaults, and placed where the URL says.
pub(super) fn decode(call: &Call, mut object: Value) -> Result<Value, Box<Status>> {
    let (kind, schema) = (&call.kind, &call.kind.schema);
    let unreadable = |why: String| match call.verb {
        Verb::Patch(_) => invalid(kind, &call.name, why),
        _ => Status::bad_request(format!("cannot be handled as a {}: {why}", kind.kind)),
    };
    if !object.is_object() {
        return Err(unreadable("it is not an object".into()));
    }
    if !kind.is_custom() {
        fill(&mut object, &json!({"apiVersion": kind.api_version, "kind": kind.kind}));
    }
    if !kind.is(text(&object["apiVersion"]), text(&object["kind"])) {
        return Err(unreadable(format!(
            "it says it is {} {}",
            object["apiVersion"], object["kind"]
        )));
    }
    if let Some(field) = call.strict.then(|| schema.unknown_field(&object)).flatten() {
        return Err(unreadable(format!("strict decoding error: unknown field {:?}", &field[1..])));
    }
    match call.verb {
        Verb::Apply if kind.is_custom() => schema.conform_applied(&mut object),
        _ => schema.conform(&mut object),
    }
    if kind.is_custom() {
        object_meta().validate(&object["metadata"]).map_err(unreadable)?;
    } else {
        schema.validate(&object).map_err(unreadable)?;
        schema.fill_go_defaults(&mut object);
    }
    place(call, &mut object)?;
    let owners = object.owners().to_vec();
    let distinct = owners.iter().enumerate().filter(|(index, it)| !owners[..*index].contains(it));
    set_meta_list(&mut object, "ownerReferences", distinct.map(|(_, owner)| owner.clone()));
    Ok(object)
}

fn place(call: &Call, object: &mut Value) -> Result<(), Box<Status>> {
    let namespace = object.meta("namespace");
    if call.kind.namespaced && !namespace.is_empty() && namespace != call.namespace {
        let message = "the namespace of the provided object does not match the namespace sent on \
                       the request";
        return Err(Status::bad_request(message));
    }
    if call.verb != Verb::Create && object.name() != call.name {
        return Err(Status::bad_request(format!(
            "the name of the object ({}) does not match the name on the URL ({})",
            object.name(),
            call.name
        )));
    }
    set(&mut object["metadata"], "namespace", call.kind.namespaced.then_some(&*call.namespace));
    Ok(())
}

pub(super) fn check_applied(call: &Call) -> Result<(), Box<Status>> {
    let (api_version, kind) = (text(&call.body["apiVersion"]), text(&call.body["kind"]));
    if !call.kind.is(api_version, kind) {
        Err(Status::bad_request(format!("invalid object type: {api_version}, Kind={kind}")))
    } else if !call.body["metadata"]["managedFields"].is_null() {
        Err(Status::bad_request("metadata.managedFields must be nil"))
    } else if call.manager == "kubectl" {
        Err(unmodelled(
            "the way in which kubectl's server-side apply takes over from its other one",
        ))
    } else {
        Ok(())
    }
}

pub(super) fn check_object(kind: &Kind, object: &Value) -> Result<(), Box<Status>> {
    let checked = check_name(kind, object.name()).and_then(|()| check_metadata(kind, object));
    let checked = checked.and_then(|()| match kind {
        _ if kind.is_custom() => kind.schema.validate(object).map_err(|why| why[1..].into()),
        _ if is_definition(kind) => check_definition(object),
        _ => check_built_in(kind, object),
    });
    checked.map_err(|why| invalid(kind, object.name(), why))
}

fn check_built_in(kind: &Kind, object: &Value) -> Result<(), String> {
    kind.schema.check_quoted_numbers(object).map_err(|why| why[1..].to_owned())?;
    match &*kind.label {
        "Deployment" => check_strategy(&object["spec"]["strategy"]),
        _ => Ok(()),
    }
}

/// An apply that changes the type runs into this, since nobody owns the default that it leaves behind.
fn check_strategy(strategy: &Value) -> Result<(), String> {
    match strategy["type"] == "Recreate" && !strategy["rollingUpdate"].is_null() {
        true => {
            Err("spec.strategy.rollingUpdate: Forbidden: the strategy's type is 'Recreate'".into())
        }
        false => Ok(()),
    }
}

fn check_name(kind: &Kind, name: &str) -> Result<(), String> {
    let (is_valid, rule) = match kind.habits {
        _ if name.is_empty() => {
            return Err("metadata.name: Required value: name or generateName is required".into());
        }
        habits if habits.has(Habit::FreeName) => (!name.contains(['/', '%']), "have no `/` or `%`"),
        habits if habits.has(Habit::ShortName) => (
            is_dns_name(name) && !name.contains('.') && name.len() <= SHORT_NAME_MAX,
            "be a lowercase DNS label of at most 63 characters",
        ),
        _ => (is_dns_name(name), "be a lowercase RFC 1123 subdomain"),
    };
    if is_valid {
        Ok(())
    } else {
        Err(format!("metadata.name: Invalid value: {name:?}: must {rule}"))
    }
}

fn check_metadata(kind: &Kind, object: &Value) -> Result<(), String> {
    let bad = |field: &str, why: &str| Err(format!("metadata.{field}: Invalid value: {why}"));
    if let Err(why) = Labels::from_pairs(object.labels()) {
        return bad("labels", &why);
    }
    let mut annotations = members(&object["metadata"]["annotations"]);
    if let Some((name, _)) = annotations.find(|(name, _)| !is_label_name(&name.to_lowercase())) {
        return bad("annotations", &format!("{name:?} is not a qualified name"));
    }
    let is_allowed = |name: &str| {
        let needs_no_domain =
            kind.habits.has(Habit::FreeFinalizers) || STANDARD_FINALIZERS.contains(&name);
        is_label_name(name) && (name.contains('/') || needs_no_domain)
    };
    if let Some(name) = object.finalizers().find(|name| !is_allowed(name)) {
        return bad("finalizers", &format!("{name:?} is neither standard nor fully qualified"));
    }
    if object.has_finalizer(ORPHAN) && object.has_finalizer(FOREGROUND) {
        return bad("finalizers", "finalizer orphan and foregroundDeletion cannot be both set");
    }
    for field in ["apiVersion", "kind", "name", "uid"] {
        if object.owners().iter().any(|owner| owner[field] == "") {
            return bad("ownerReferences", &format!("{field} must not be empty"));
        }
    }
    if object.owners().iter().filter(|owner| owner["controller"] == true).count() > 1 {
        return bad("ownerReferences", "Only one reference can have Controller set to true");
    }
    Ok(())
}

pub(super) fn check_metadata_change(
    kind: &Kind,
    old: &Value,
    new: &Value,
) -> Result<(), Box<Status>> {
    let why = if !new.uid().is_empty() && new.uid() != old.uid() {
        "metadata.uid: Invalid value: field is immutable"
    } else if new.is_terminating() && !old.is_terminating() {
        "metadata.deletionTimestamp: Invalid value: field is immutable"
    } else if old.is_terminating() && new.finalizers().any(|name| !old.has_finalizer(name)) {
        "metadata.finalizers: Forbidden: no new finalizers can be added if the object is being deleted"
    } else {
        return Ok(());
    };
    Err(invalid(kind, old.name(), why))
}

pub(super) fn check_content_change(
    kind: &Kind,
    old: &Value,
    new: &Value,
) -> Result<(), Box<Status>> {
    let frozen: &[_] = match &*kind.label {
        "ConfigMap" | "Secret" if old["immutable"] == true => {
            &["/data", "/binaryData", "/immutable"]
        }
        "Service" if [old, new].iter().all(|it| it["spec"]["type"] != "ExternalName") => {
            &["/spec/clusterIP"]
        }
        "Pod" if containers_but_images(old) != containers_but_images(new) => &["/spec/containers"],
        _ => &[],
    };
    let mut fields = kind.habits.immutable.iter().chain(frozen);
    match fields.find(|field| old.pointer(field) != new.pointer(field)) {
        Some(field) => {
            let field = field[1..].replace('/', ".");
            Err(invalid(
                kind,
                old.name(),
                format_args!("{field}: Invalid value: field is immutable"),
            ))
        }
        None => Ok(()),
    }
}

fn containers_but_images(pod: &Value) -> Vec<Value> {
    let mut containers = items(&pod["spec"]["containers"]).to_vec();
    containers.iter_mut().for_each(|container| set(container, "image", Value::Null));
    containers
}
