//! The starting points of an exploration: each subject, configuration, set of objects and quirk.

use std::sync::Arc;

use watchcheck_model::{
    ClientConfig, Consistency, InitialObject, Key, Labels, Quirk, Scenario, ServerConfig, Strategy,
    Vocabulary,
};

use super::bounds::Bounds;
use crate::Search;

/// What the steps from a starting point can write, in its subject's vocabulary.
pub(super) struct Terms {
    /// The first two share a name.
    pub(super) keys: Vec<Key>,
    /// Every explored subject is told to select `app=web`, so that a relabel can move an object in
    /// or out.
    pub(super) inside: Labels,
    pub(super) outside: Labels,
    pub(super) can_corrupt: bool,
}

impl Terms {
    pub(super) fn new(vocabulary: &Vocabulary, bounds: Bounds) -> Self {
        let names = ["x", "y", "z", "w"].into_iter();
        let keys =
            names.flat_map(|name| ["a", "b"].map(|namespace| vocabulary.key(namespace, name)));
        Self {
            keys: keys.take(bounds.objects.into()).collect(),
            inside: vocabulary.labels(&parse("app=web")),
            outside: parse("app=db"),
            can_corrupt: vocabulary.can_corrupt(),
        }
    }
}

fn parse<T: std::str::FromStr<Err = String>>(text: &str) -> T {
    text.parse().expect("a constant is well formed")
}

#[derive(Clone)]
pub(super) struct Start {
    /// Its place among all starting points, whatever the shard.
    pub(super) number: u64,
    /// An index into the search's subjects.
    pub(super) subject: usize,
    /// A scenario with no steps.
    pub(super) setup: Arc<Scenario>,
    pub(super) terms: Arc<Terms>,
    /// A guess at its share of the work.
    pub(super) weight: f64,
}

/// The heaviest first, so that threads and shards finish together.
pub(super) fn all(search: &Search, bounds: Bounds) -> Vec<Start> {
    // A quirk is a fault that lasts the whole run.
    let allowed = |quirk: &Quirk| bounds.faults > 0 && quirk.profile() <= search.harshest_profile();
    let quirks = [None].into_iter().chain(Quirk::ALL.iter().copied().filter(allowed).map(Some));
    let mut starts = Vec::new();
    for quirk in quirks {
        for (subject, strategy) in search.subjects.iter().map(|s| s.strategy()).enumerate() {
            let terms = Arc::new(Terms::new(search.subjects[subject].vocabulary(), bounds));
            let clients = clients(strategy, bounds).into_iter();
            for client in clients.filter(|_| quirk.is_none_or(|quirk| can_show(quirk, strategy))) {
                starts.extend((0..1_u32 << terms.keys.len()).map(|present| {
                    let setup = Arc::new(setup(&client, quirk, &terms, present));
                    let size = 1.5_f64.powi(setup.objects.len() as i32);
                    let weight = if quirk.is_some() { size / 15.0 } else { size };
                    Start { number: 0, subject, setup, terms: terms.clone(), weight }
                }));
            }
        }
    }
    starts.sort_by(|a, b| b.weight.total_cmp(&a.weight));
    starts.iter_mut().zip(0..).for_each(|(start, number)| start.number = number);
    starts
}

/// A quirk of streaming lists never shows to a subject that only lists, and the other way round.
fn can_show(quirk: Quirk, strategy: Strategy) -> bool {
    match quirk {
        Quirk::NoStreamingLists
        | Quirk::FailingStreamingLists
        | Quirk::LateMarker
        | Quirk::NoMarker => strategy != Strategy::ListWatch,
        Quirk::EmptyContinue | Quirk::NullItems => strategy != Strategy::StreamingList,
        _ => true,
    }
}

fn clients(strategy: Strategy, bounds: Bounds) -> Vec<ClientConfig> {
    let plain = ClientConfig { labels: parse("app=web"), ..ClientConfig::default() };
    if strategy == Strategy::StreamingList {
        return vec![plain];
    }
    // A limit as large as the collection stands for every larger one. Accepting any version is
    // the only way for an unpaged list to differ from that.
    let sizes = (1..=bounds.objects.max(1)).map(|size| Some(size.into()));
    let paged = sizes.map(|page_size| ClientConfig { page_size, ..plain.clone() });
    let any = ClientConfig { consistency: Consistency::Any, ..plain.clone() };
    let streaming = ClientConfig { streaming: true, ..plain.clone() };
    paged.chain([any]).chain((strategy == Strategy::Unknown).then_some(streaming)).collect()
}

/// `present` has one bit for each key.
fn setup(client: &ClientConfig, quirk: Option<Quirk>, terms: &Terms, present: u32) -> Scenario {
    let chosen = terms.keys.iter().enumerate().filter(|(bit, _)| present & 1 << bit != 0);
    let objects: Vec<_> = chosen
        .map(|(_, key)| InitialObject { object: key.clone(), labels: terms.inside.clone() })
        .collect();
    // The set-up ends at version 9, so that the first write gains a digit.
    let start_version = 9 - objects.len() as u64;
    let server =
        ServerConfig { start_version, quirks: quirk.into_iter().collect(), ..Default::default() };
    Scenario { client: client.clone(), server, objects, steps: Vec::new() }
}
