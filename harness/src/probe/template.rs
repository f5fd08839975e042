//! The object of which a probe writes copies.

use std::str::FromStr;

use serde_json::{Map, Value};

use crate::yaml;

/// One object, as YAML or JSON, of which a probe writes copies under names of its own.
#[derive(Clone)]
pub struct Template(Value);

impl std::fmt::Debug for Template {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Template({})", self.0["kind"])
    }
}

impl FromStr for Template {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut object = only_object(yaml::documents(text)?)?;
        if !["apiVersion", "kind"].iter().all(|key| object.get(*key).is_some_and(Value::is_string))
        {
            return Err("the object needs an apiVersion and a kind".to_owned());
        }
        // Finalizers and owners would hand the copies' lives to someone else.
        let mut metadata = match object.remove("metadata") {
            Some(Value::Object(metadata)) => metadata,
            None | Some(Value::Null) => Map::new(),
            Some(_) => return Err("the object's metadata must be a map".to_owned()),
        };
        metadata.retain(|key, _| matches!(key.as_str(), "namespace" | "labels" | "annotations"));
        if metadata.get("namespace").is_some_and(|name| !name.is_string() && !name.is_null()) {
            return Err("the object's namespace must be text; quote it".to_owned());
        }
        if metadata.get("labels").is_some_and(|labels| !labels.is_object() && !labels.is_null()) {
            return Err("the object's labels must be a map".to_owned());
        }
        object.remove("status");
        object.insert("metadata".to_owned(), metadata.into());
        Ok(Self(object.into()))
    }
}

/// `kubectl get` without a name prints a list, even of one object.
fn only_object(documents: Vec<Value>) -> Result<Map<String, Value>, String> {
    let objects: Vec<Value> = documents.into_iter().flat_map(items_or_itself).collect();
    match <[Value; 1]>::try_from(objects) {
        Ok([Value::Object(object)]) => Ok(object),
        Ok(_) => Err("it must hold exactly one object, as a map".to_owned()),
        Err(objects) => Err(format!("it must hold exactly one object, not {}", objects.len())),
    }
}

fn items_or_itself(document: Value) -> Vec<Value> {
    let item_kind = document["kind"].as_str().and_then(|kind| kind.strip_suffix("List"));
    let (Some(kind), Some(items)) = (item_kind, document["items"].as_array()) else {
        return vec![document];
    };
    // A server leaves the type out of the items of a typed list.
    let mut items = items.clone();
    for item in items.iter_mut().filter_map(Value::as_object_mut).filter(|_| !kind.is_empty()) {
        item.entry("kind").or_insert(kind.into());
        item.entry("apiVersion").or_insert(document["apiVersion"].clone());
    }
    items
}

impl Template {
    pub(super) fn object(&self) -> &Value {
        &self.0
    }

    pub(super) fn namespace(&self) -> Option<&str> {
        self.0["metadata"]["namespace"].as_str().filter(|name| !name.is_empty())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_of_one_object_stands_for_that_object() {
        const OBJECT: &str = "{apiVersion: v1, kind: Pod, metadata: {namespace: prod}}";
        let list = |kind, items| format!("{{apiVersion: v1, kind: {kind}, items: [{items}]}}");
        let read = |text: &str| text.parse::<Template>().map(|template| template.0);
        let (two, typeless) = (format!("{OBJECT}, {OBJECT}"), "{metadata: {namespace: prod}}");
        let object = read(OBJECT).unwrap();
        assert_eq!(read(&list("List", OBJECT)).unwrap(), object);
        assert_eq!(read(&list("PodList", typeless)).unwrap(), object);
        assert!(read(&list("List", "")).unwrap_err().ends_with("one object, not 0"));
        assert!(read(&list("List", &two)).unwrap_err().ends_with("one object, not 2"));
        assert_eq!(read("{apiVersion: v1, kind: AllowList}").unwrap()["kind"], "AllowList");
    }

    #[test]
    fn a_namespace_that_is_a_number_is_not_taken_for_none() {
        let text = "{apiVersion: v1, kind: Pod, metadata: {namespace: 2024}}";
        assert!(text.parse::<Template>().unwrap_err().contains("namespace must be text"));
    }

    #[test]
    fn a_template_past_a_limit_is_refused_by_that_limit() {
        let indented: String = (0..70).map(|depth| format!("{}a:\n", " ".repeat(depth))).collect();
        let doubling = |n| format!("a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1);
        let aliases: String = (1..30).map(doubling).collect();
        for (text, limit) in [
            (indented, "limit of 64 levels"),
            (format!("a: {}{}", "[".repeat(70), "]".repeat(70)), "limit of 64 levels"),
            (format!("{}1{}", "{\"a\":".repeat(9999), "}".repeat(9999)), "limit of 64 levels"),
            (format!("a0: &a0 x\n{aliases}"), "limit of 250000 values"),
        ] {
            let error = text.parse::<Template>().unwrap_err();
            assert!(error.contains(limit), "{}: {error}", &text[..20]);
        }
    }
}
