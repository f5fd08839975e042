//! Makes a failing scenario as small and as plain as it can be.

use std::collections::BTreeSet;

use watchcheck_model::{
    ClientConfig, InitialObject, Key, Labels, Scenario, ServerConfig, Step, Vocabulary,
    plainer_steps, smaller_values,
};

/// Pairs are tried among so many first steps.
const PAIRED_STEPS_MAX: usize = 12;

/// Shrinks until no single removal or simplification leaves a scenario that still `fails`.
/// The profile never gets harsher.
pub fn shrink(scenario: Scenario, fails: impl FnMut(&Scenario) -> bool) -> Scenario {
    shrink_in(&Vocabulary::default(), scenario, fails)
}

/// The same for a scenario that is in this vocabulary, and must stay in it.
pub(crate) fn shrink_in(
    vocabulary: &Vocabulary,
    mut scenario: Scenario,
    mut fails: impl FnMut(&Scenario) -> bool,
) -> Scenario {
    while let Some(smaller) = simpler(&scenario, vocabulary).into_iter().find(&mut fails) {
        scenario = smaller;
    }
    scenario
}

/// Every scenario that is one change simpler, the boldest first. No chain of these is endless.
pub(crate) fn simpler(scenario: &Scenario, vocabulary: &Vocabulary) -> Vec<Scenario> {
    let mut edits = Edits { base: scenario, found: Vec::new() };
    edits.remove_steps();
    edits.remove_objects();
    edits.plainer_server();
    edits.plainer_client();
    edits.plainer_steps();
    edits.remove_pairs();
    edits.plainer_names(vocabulary);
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
        let count = self.base.steps.len().min(PAIRED_STEPS_MAX);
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
        self.offer(|s| s.server.versions = plain.versions);
        self.offer(|s| s.server.start_version = plain.start_version);
        for fewer in smaller_values(self.base.server.filler_objects, 0) {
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
        for size in smaller_values(self.base.client.page_size.unwrap_or(1), 1) {
            self.offer(|s| s.client.page_size = Some(size));
        }
        for index in 0..self.base.objects.len() {
            self.offer(|s| s.objects[index].labels = Labels::default());
        }
    }

    fn plainer_steps(&mut self) {
        for (index, step) in self.base.steps.iter().enumerate() {
            for plainer in plainer_steps(step) {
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

    /// Renames the objects to the vocabulary's `a/x`, `a/y` and `a/z`, keeping their order.
    fn plainer_names(&mut self, vocabulary: &Vocabulary) {
        let old = keys(self.base);
        let names = ["x", "y", "z"].into_iter().take(old.len());
        let mut plain: Vec<_> = names.map(|name| vocabulary.key("a", name)).collect();
        plain.sort();
        let rename = |key: &mut Key| *key = plain[old.range(..&*key).count()].clone();
        if old.len() == plain.len() {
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
