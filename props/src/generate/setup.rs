//! Draws the configuration of client and server, and the first objects.

use std::str::FromStr;
use std::sync::LazyLock;

use watchcheck_model::{
    ClientConfig, Consistency, FieldSelector, InitialObject, Key, LabelSelector, Labels, Profile,
    Quirk, Scenario, ServerConfig,
};

use super::Dice;

/// Names repeat across namespaces, and `a-b/x` < `a/x` < `a0/x` only in byte order.
static KEYS: LazyLock<Vec<Key>> =
    LazyLock::new(|| parsed(&["a/x", "b/x", "a/y", "a-b/x", "a/z", "a0/x", "b/y"]));

/// Most match most selectors, so that collections are rarely empty.
pub(super) static LABELS: LazyLock<Vec<Labels>> = LazyLock::new(|| {
    parsed(&["app=web", "app=web", "app=web", "app=web,tier=front", "app=db", ""])
});

static LABEL_SELECTORS: LazyLock<Vec<LabelSelector>> = LazyLock::new(|| {
    parsed(&[
        "app=web",
        "app=web",
        "app!=db",
        "app in (cache,web)",
        "app,!tier",
        "tier notin (a,front)",
    ])
});

static FIELD_SELECTORS: LazyLock<Vec<FieldSelector>> =
    LazyLock::new(|| parsed(&["metadata.name=x", "metadata.name!=y", "metadata.namespace!=b"]));

/// Just short of another digit, of 32 bits, and of what a float holds exactly.
const START_VERSIONS: [u64; 7] = [1, 4, 6, 94, 99_994, (1 << 32) - 5, (1 << 53) - 5];

fn parsed<T: FromStr<Err = String>>(texts: &[&str]) -> Vec<T> {
    texts.iter().map(|text| text.parse().expect("the pools are well formed")).collect()
}

/// A scenario with no steps yet, and the keys that its steps may write.
pub(super) fn draw(dice: &mut Dice, profile: Profile) -> (Scenario, &'static [Key]) {
    let keys = &KEYS[..dice.pick(&[1, 2, 2, 3, 3, 4, 5, 7])];
    let mut objects = Vec::with_capacity(keys.len());
    for key in keys {
        if !dice.one_in(4) {
            // Creation order is shuffled, so that versions do not follow key order.
            let place = dice.below(objects.len() as u32 + 1) as usize;
            objects
                .insert(place, InitialObject { object: key.clone(), labels: dice.pick(&LABELS) });
        }
    }
    let (client, server) = (client(dice), server(dice, profile));
    (Scenario { client, server, objects, steps: Vec::new() }, keys)
}

fn client(dice: &mut Dice) -> ClientConfig {
    ClientConfig {
        namespace: dice.maybe(6, &["a", "a", "b"]).map(Into::into),
        labels: dice.maybe(2, &LABEL_SELECTORS).unwrap_or_default(),
        fields: dice.maybe(6, &FIELD_SELECTORS).unwrap_or_default(),
        streaming: false,
        page_size: dice.pick(&[None, None, Some(1), Some(1), Some(1), Some(2), Some(3), Some(500)]),
        consistency: if dice.one_in(4) { Consistency::Any } else { Consistency::MostRecent },
        bookmarks: !dice.one_in(10),
        timeout: dice.maybe(4, &[30, 120, 280]),
        jitter_seed: dice.below(1 << 16),
    }
}

fn server(dice: &mut Dice, profile: Profile) -> ServerConfig {
    let allowed = Quirk::ALL.into_iter().filter(|quirk| quirk.profile() <= profile);
    // A server without streaming lists gives a streaming subject nothing more to do.
    let quirks =
        allowed.filter(|quirk| dice.one_in(if *quirk == Quirk::NoStreamingLists { 40 } else { 5 }));
    let quirks = quirks.collect();
    ServerConfig {
        quirks,
        start_version: dice.pick(&START_VERSIONS),
        filler_objects: 0,
        chunk_bytes: dice.one_in(5).then(|| {
            let largest = dice.pick(&[8, 64, 400]);
            1 + dice.below(largest)
        }),
    }
}
