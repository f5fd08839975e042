//! The starting points of an exploration: each subject, configuration, set of objects and quirk.

use std::sync::{Arc, LazyLock};

use watchcheck_model::{
    ClientConfig, Consistency, InitialObject, Key, Labels, Quirk, Scenario, ServerConfig, Strategy,
};

use super::Bounds;
use crate::Search;

/// Every explored subject selects `app=web`, so that a relabel can move an object in or out.
pub(super) static INSIDE: LazyLock<Labels> = LazyLock::new(|| parse("app=web"));
pub(super) static OUTSIDE: LazyLock<Labels> = LazyLock::new(|| parse("app=db"));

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
    /// A guess at its share of the work.
    pub(super) weight: f64,
}

/// The keys that can be written. The first two share a name.
pub(super) fn keys(bounds: Bounds) -> Vec<Key> {
    let names = ["x", "y", "z", "w"].into_iter();
    let keys = names.flat_map(|name| ["a", "b"].map(|namespace| Key::new(namespace, name)));
    keys.take(bounds.objects.into()).collect()
}

/// The heaviest first, so that threads and shards finish together.
pub(super) fn all(search: &Search, bounds: Bounds) -> Vec<Start> {
    let keys = keys(bounds);
    // A quirk is a fault that lasts the whole run.
    let allowed = |quirk: &Quirk| bounds.faults > 0 && quirk.profile() <= search.harshest_profile();
    let quirks = [None].into_iter().chain(Quirk::ALL.into_iter().filter(allowed).map(Some));
    let mut starts = Vec::new();
    for quirk in quirks {
        for (subject, strategy) in search.subjects.iter().map(|s| s.strategy()).enumerate() {
            let clients = clients(strategy, bounds).into_iter();
            for client in clients.filter(|_| quirk.is_none_or(|quirk| can_show(quirk, strategy))) {
                starts.extend((0..1_u32 << keys.len()).map(|present| {
                    let setup = Arc::new(setup(&client, quirk, &keys, present));
                    let size = 1.5_f64.powi(setup.objects.len() as i32);
                    let weight = if quirk.is_some() { size / 15.0 } else { size };
                    Start { number: 0, subject, setup, weight }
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
        Quirk::NoStreamingLists | Quirk::LateMarker | Quirk::NoMarker => {
            strategy != Strategy::ListWatch
        }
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

fn setup(client: &ClientConfig, quirk: Option<Quirk>, keys: &[Key], present: u32) -> Scenario {
    let chosen = keys.iter().enumerate().filter(|(bit, _)| present & 1 << bit != 0);
    let objects: Vec<_> = chosen
        .map(|(_, key)| InitialObject { object: key.clone(), labels: INSIDE.clone() })
        .collect();
    // The set-up ends at version 9, so that the first write gains a digit.
    let start_version = 9 - objects.len() as u64;
    let server =
        ServerConfig { start_version, quirks: quirk.into_iter().collect(), ..Default::default() };
    Scenario { client: client.clone(), server, objects, steps: Vec::new() }
}
