//! Makes a failing scenario as small and as plain as it can be.

use std::collections::BTreeSet;

use watchcheck_model::{
    BodyFormat, ClientConfig, InitialObject, Key, Labels, Scenario, ServerConfig, Step, Target,
};

/// Shrinks until no single removal or simplification leaves a scenario that still `fails`.
/// The profile never gets harsher.
pub fn shrink(mut scenario: Scenario, mut fails: impl FnMut(&Scenario) -> bool) -> Scenario {
    while let Some(smaller) = simpler(&scenario).into_iter().find(&mut fails) {
        scenario = smaller;
    }
    scenario
}

/// Every scenario that is one change simpler, the boldest first. No chain of these is endless.
pub(crate) fn simpler(scenario: &Scenario) -> Vec<Scenario> {
    let mut edits = Edits { base: scenario, found: Vec::new() };
    edits.remove_steps();
    edits.remove_objects();
    edits.plainer_server();
    edits.plainer_client();
    edits.plainer_steps();
    edits.remove_pairs();
    edits.plainer_names();
    edits.found
}

struct Edits<'a> {
    base: &'a Scenario,
    found: Vec<Scenario>,
}

impl Edits<'_> {
    fn offer(&mut self, edit: impl FnOnce(&mut Scenario)) {
        let mut edited = self.base.clone();
        edit(&mut edited);
        if edited != *self.base && edited.profile() <= self.base.profile() {
            self.found.push(edited);
        }
    }

    fn remove_steps(&mut self) {
        let count = self.base.steps.len();
        if count > 3 {
            self.offer(|s| s.steps.truncate(count / 2));
            self.offer(|s| drop(s.steps.drain(..count / 2)));
        }
        for index in (0..count).rev() {
            self.offer(|s| drop(s.steps.remove(index)));
        }
    }

    /// A delete and the create that undoes it, say, can only go together.
    fn remove_pairs(&mut self) {
        let count = self.base.steps.len().min(12);
        for (first, second) in (0..count).flat_map(|second| (0..second).map(move |f| (f, second))) {
            self.offer(|s| {
                s.steps.remove(second);
                s.steps.remove(first);
            });
        }
    }

    fn remove_objects(&mut self) {
        for key in keys(self.base) {
            self.offer(|s| {
                s.objects.retain(|initial| initial.object != key);
                s.steps.retain(|step| step.object() != Some(&key));
            });
        }
        for (index, step) in self.base.steps.iter().enumerate() {
            if let Step::Create { object, labels } = step.clone() {
                self.offer(|s| {
                    s.steps.remove(index);
                    s.objects.retain(|initial| initial.object != object);
                    s.objects.push(InitialObject { object, labels });
                });
            }
        }
        for index in 0..self.base.objects.len() {
            self.offer(|s| drop(s.objects.remove(index)));
        }
    }

    fn plainer_server(&mut self) {
        let plain = ServerConfig::default();
        for index in 0..self.base.server.quirks.len() {
            self.offer(|s| _ = s.server.quirks.remove(index));
        }
        self.offer(|s| s.server.chunk_bytes = plain.chunk_bytes);
        self.offer(|s| s.server.start_version = plain.start_version);
        for fewer in smaller(self.base.server.filler_objects, 0) {
            self.offer(|s| s.server.filler_objects = fewer);
        }
    }

    fn plainer_client(&mut self) {
        let plain = ClientConfig::default;
        self.offer(|s| s.client.namespace = plain().namespace);
        self.offer(|s| s.client.labels = plain().labels);
        self.offer(|s| s.client.fields = plain().fields);
        self.offer(|s| s.client.streaming = plain().streaming);
        self.offer(|s| s.client.consistency = plain().consistency);
        self.offer(|s| s.client.bookmarks = plain().bookmarks);
        self.offer(|s| s.client.timeout = plain().timeout);
        self.offer(|s| s.client.jitter_seed = plain().jitter_seed);
        self.offer(|s| s.client.page_size = plain().page_size);
        for size in smaller(self.base.client.page_size.unwrap_or(1), 1) {
            self.offer(|s| s.client.page_size = Some(size));
        }
        for index in 0..self.base.objects.len() {
            self.offer(|s| s.objects[index].labels = Labels::default());
        }
    }

    fn plainer_steps(&mut self) {
        for (index, step) in self.base.steps.iter().enumerate() {
            for plainer in other_kinds(step).into_iter().chain(plainer_options(step)) {
                self.offer(|s| s.steps[index] = plainer);
            }
            // A fault may be wanted only for the honest answers that it gives on its way.
            if !step.changes_world() && *step != (Step::Sync {}) {
                self.offer(|s| s.steps[index] = Step::Sync {});
                self.offer(|s| s.steps[index] = Step::Answer {});
            }
            // Missing the last write is much like answering before it.
            if matches!(step, Step::Lag { .. }) && index > 0 {
                self.offer(|s| {
                    s.steps[index] = Step::Answer {};
                    s.steps.swap(index - 1, index);
                });
            }
        }
    }

    /// Renames the objects to `a/x`, `a/y` and `a/z`, keeping their order.
    fn plainer_names(&mut self) {
        let old = keys(self.base);
        let rename = |key: &mut Key| {
            if let Some(name) = ["x", "y", "z"].get(old.range(..&*key).count()) {
                *key = Key::new("a", name);
            }
        };
        if old.len() <= 3 {
            self.offer(|s| {
                s.objects.iter_mut().for_each(|initial| rename(&mut initial.object));
                s.steps.iter_mut().filter_map(Step::object_mut).for_each(rename);
            });
        }
        self.offer(|s| s.objects.sort_by(|a, b| a.object.cmp(&b.object)));
    }
}

fn keys(scenario: &Scenario) -> BTreeSet<Key> {
    let initial = scenario.objects.iter().map(|initial| &initial.object);
    initial.chain(scenario.steps.iter().filter_map(Step::object)).cloned().collect()
}

/// The least value, half way to it, and one less.
fn smaller(value: u32, least: u32) -> Vec<u32> {
    let mut values = vec![least, least.midpoint(value), value.saturating_sub(1)];
    values.retain(|smaller| (least..value).contains(smaller));
    values.dedup();
    values
}

/// Steps of a plainer kind that may do the same job.
fn other_kinds(step: &Step) -> Vec<Step> {
    match step.clone() {
        Step::Relabel { object, .. } | Step::Recreate { object } => {
            vec![Step::Update { object: object.clone() }, Step::Delete { object }]
        }
        Step::Corrupt { object } => vec![Step::Update { object }],
        Step::Compact {} => vec![Step::Churn { versions: 1 }],
        Step::Break { on, times, .. } => {
            vec![Step::Close { bytes: 0, times }, Step::Refuse { on, times }]
        }
        Step::Refuse { on, times } => {
            vec![Step::Fail { on, status: 500, body: BodyFormat::Json, times }]
        }
        Step::Error { times, .. } => vec![Step::Close { bytes: 0, times }],
        Step::Stall { .. } => vec![Step::Close { bytes: 0, times: 1 }],
        _ => Vec::new(),
    }
}

/// The same step with one option plainer.
fn plainer_options(step: &Step) -> Vec<Step> {
    let mut found = Vec::new();
    macro_rules! vary {
        ($pattern:pat => $field:ident in $values:expr) => {
            if let $pattern = &mut step.clone() {
                for value in $values {
                    let mut plainer = step.clone();
                    if let $pattern = &mut plainer {
                        *$field = value;
                    }
                    found.push(plainer);
                }
                let _ = $field;
            }
        };
    }
    use Step::*;
    vary!(Create { labels, .. } | Relabel { labels, .. } => labels in [Labels::default()]);
    vary!(Churn { versions: n } | Lag { writes: n } | Wait { seconds: n } => n in smaller(*n, 1));
    vary!(Pause { consumer: n } | Resume { consumer: n } => n in smaller(*n, 1));
    vary!(Page { size: n } | Close { bytes: n, .. } | Break { bytes: n, .. } => n in smaller(*n, 0));
    vary!(Close { times, .. } | Break { times, .. } | Fail { times, .. } | Refuse { times, .. }
        | Error { times, .. } => times in smaller(*times, 1));
    vary!(Break { on, .. } | Fail { on, .. } | Refuse { on, .. } | Stall { on, .. }
        | OmitVersion { on } => on in [Target::Any]);
    vary!(Fail { body, .. } => body in [BodyFormat::Json]);
    vary!(Fail { status, .. } | Error { status, .. } => status in [500]);
    vary!(Break { reset: flag, .. } | Stall { after_headers: flag, .. } => flag in [false]);
    vary!(Bookmark { annotation } => annotation in [None]);
    found
}
