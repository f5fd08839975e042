//! Generates histories. `$UID(..)`, `$VERSION(..)` and the like stand for each server's own values.

use fastrand::Rng;
use http::Method;
use serde_json::{Value, json};

use super::samples::{SAMPLES, Sample, json_patches, metadata_pieces};

const STEPS: usize = 16;

/// One request.
#[derive(Clone, Debug)]
pub(super) struct Step {
    pub(super) verb: &'static str,
    pub(super) method: Method,
    pub(super) path: String,
    pub(super) media_type: &'static str,
    pub(super) body: Value,
    /// The path of the object whose latest state `body` is merged into.
    pub(super) builds_on: Option<String>,
}

pub(super) struct History {
    pub(super) samples: Vec<&'static Sample>,
    pub(super) has_owners: bool,
    pub(super) steps: Vec<Step>,
}

struct Generator {
    rng: Rng,
    /// The objects that it is about.
    objects: Vec<(&'static Sample, &'static str)>,
    has_owners: bool,
}

/// A third are about owners, a third about the two kinds with the most pieces, and a third about the rest.
pub(super) fn history(seed: u64) -> History {
    let mut rng = Rng::with_seed(seed);
    let theme = rng.u8(..3);
    let objects = match theme {
        0 => vec![(&SAMPLES[0], "x"), (&SAMPLES[1], "x"), (&SAMPLES[0], "y"), (&SAMPLES[1], "y")],
        1 => vec![(&SAMPLES[rng.usize(..3).min(1)], "x")],
        _ => vec![(&SAMPLES[rng.usize(2..SAMPLES.len())], "x")],
    };
    let samples = objects.iter().take(2).map(|(sample, _)| *sample).collect();
    let mut generator = Generator { rng, objects, has_owners: theme == 0 };
    let steps = (0..STEPS).map(|index| generator.step(index)).collect();
    History { samples, has_owners: theme == 0, steps }
}

fn path_of((sample, name): (&Sample, &str)) -> String {
    format!("{}/{name}", sample.collection("$NAMESPACE"))
}

/// A null stays, as it does where a client serializes an unset field.
fn merge_with_nulls(body: &mut Value, piece: Value) {
    match piece {
        Value::Object(members) if body.is_object() => {
            members.into_iter().for_each(|(name, it)| merge_with_nulls(&mut body[name], it));
        }
        piece => *body = piece,
    }
}

impl Generator {
    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    fn sometimes(&mut self, one_in: u8) -> bool {
        self.rng.u8(..one_in) == 0
    }

    fn step(&mut self, index: usize) -> Step {
        let is_opening = index < self.objects.len();
        let place = if is_opening { index } else { self.rng.usize(..self.objects.len()) };
        let (sample, name) = self.objects[place];
        let (collection, object) = (sample.collection("$NAMESPACE"), path_of((sample, name)));
        let on_status = !sample.statuses.is_empty() && !is_opening && self.sometimes(4);
        let manager = self.pick(&["one", "two", "three"]);
        let dry_run = if !is_opening && self.sometimes(20) { "&dryRun=All" } else { "" };
        let options = format!("?fieldManager={manager}{dry_run}");
        let target = format!("{object}{}{options}", if on_status { "/status" } else { "" });
        let step = |verb, method, path, body| Step {
            verb,
            method,
            path,
            media_type: "application/json",
            body,
            builds_on: None,
        };
        let patch = |media_type, body| Step {
            media_type,
            ..step("patch", Method::PATCH, target.clone(), body)
        };
        let deletes = if self.has_owners { 10 } else { 2 };
        match if is_opening { self.pick(&[0, 0, 3]) } else { self.rng.u8(..24 + deletes) } {
            0..=1 => {
                let mut body = self.whole(place, false);
                if !is_opening && self.sometimes(3) {
                    body["metadata"]["name"] = Value::Null;
                    body["metadata"]["generateName"] = "made-".into();
                }
                step("create", Method::POST, collection + &options, body)
            }
            2..=9 => {
                let force = if self.rng.bool() { "&force=true" } else { "" };
                let body = self.whole(place, on_status);
                let body = self.guarded(&object, body, 12);
                let apply = step("apply", Method::PATCH, target + force, body);
                Step { media_type: "application/apply-patch+yaml", ..apply }
            }
            10..=11 => {
                let body = self.whole(place, on_status);
                step("update", Method::PUT, target, self.guarded(&object, body, 2))
            }
            12..=13 => {
                let piece = self.piece(place, on_status);
                let update = step("update", Method::PUT, target, self.guarded(&object, piece, 5));
                Step { builds_on: Some(object), ..update }
            }
            14..=16 => {
                let piece = self.piece(place, on_status);
                patch("application/merge-patch+json", self.guarded(&object, piece, 5))
            }
            17..=18 => patch("application/json-patch+json", self.pick(&json_patches())),
            19..=20 => {
                patch("application/strategic-merge-patch+json", self.strategic(place, on_status))
            }
            21 => step("get", Method::GET, object, Value::Null),
            22 => {
                let selectors = ["", "?labelSelector=a%3D1", "?fieldSelector=spec.mode%3Dfast"];
                step("list", Method::GET, collection + self.pick(&selectors), Value::Null)
            }
            23 => {
                let path = collection + self.pick(&["?labelSelector=a", "?labelSelector=%21a"]);
                step(
                    "deletecollection",
                    Method::DELETE,
                    path,
                    json!({"propagationPolicy": "Background"}),
                )
            }
            _ => step("delete", Method::DELETE, object.clone(), self.delete_options(&object)),
        }
    }

    fn whole(&mut self, place: usize, on_status: bool) -> Value {
        let (sample, name) = self.objects[place];
        let mut body = json!({"apiVersion": sample.api_version, "kind": sample.kind, "metadata": {"name": name}});
        json_patch::merge(&mut body, &sample.base);
        for _ in 0..self.rng.u8(u8::from(on_status)..4) {
            let piece = self.piece(place, on_status);
            match self.rng.bool() {
                true => json_patch::merge(&mut body, &piece),
                false => merge_with_nulls(&mut body, piece),
            }
        }
        body
    }

    fn piece(&mut self, place: usize, on_status: bool) -> Value {
        let sample = self.objects[place].0;
        // Each subresource also gets what belongs to the other, and must ignore it.
        if !sample.statuses.is_empty() && on_status != self.sometimes(8) {
            json!({"status": self.pick(&sample.statuses)})
        } else if self.has_owners && self.rng.bool() {
            json!({"metadata": {"ownerReferences": self.owners(place)}})
        } else if self.sometimes(if self.has_owners { 2 } else { 3 }) {
            json!({"metadata": self.pick(&metadata_pieces())})
        } else {
            self.pick(&sample.pieces)
        }
    }

    /// Only earlier objects own later ones. In a cycle the real collector's order is a matter of chance.
    fn owners(&mut self, place: usize) -> Vec<Value> {
        let mut owners = Vec::new();
        for index in 0..place {
            let (sample, name) = self.objects[index];
            let (is_controller, blocks) = (self.sometimes(3), !self.sometimes(3));
            owners.extend((!self.sometimes(3)).then(|| {
                json!({
                    "apiVersion": sample.api_version, "kind": sample.kind, "name": name,
                    "uid": format!("$UID({})", path_of((sample, name))),
                    "controller": is_controller, "blockOwnerDeletion": blocks,
                })
            }));
        }
        owners
    }

    fn guarded(&mut self, object: &str, mut body: Value, one_in: u8) -> Value {
        if self.sometimes(one_in) {
            json_patch::merge(&mut body, &json!({"metadata": self.precondition(object)}));
        }
        body
    }

    fn precondition(&mut self, object: &str) -> Value {
        self.pick(&[
            json!({"resourceVersion": format!("$VERSION({object})")}),
            json!({"resourceVersion": format!("$VERSION({object})")}),
            json!({"resourceVersion": "1"}),
            json!({"uid": format!("$UID({object})")}),
            json!({"uid": "another"}),
        ])
    }

    fn strategic(&mut self, place: usize, on_status: bool) -> Value {
        let owner = format!("$UID({})", path_of(self.objects[0]));
        let (a, b) = ("example.com/a", "example.com/b");
        let directives = [
            json!({"$deleteFromPrimitiveList/finalizers": [a]}),
            json!({"$setElementOrder/finalizers": [a, b], "finalizers": [b]}),
            json!({"labels": {"$patch": "replace", "c": "3"}}),
            json!({"ownerReferences": [{"$patch": "delete", "uid": owner}]}),
        ];
        match self.sometimes(3) {
            true => json!({"metadata": self.pick(&directives)}),
            false => self.piece(place, on_status),
        }
    }

    fn delete_options(&mut self, object: &str) -> Value {
        let policies = [None, Some("Background"), Some("Foreground"), Some("Orphan")];
        let precondition = self.sometimes(4).then(|| self.precondition(object));
        json!({"propagationPolicy": self.pick(&policies), "preconditions": precondition})
    }
}
