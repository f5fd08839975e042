//! Draws the configuration of client and server, and the first objects.

use watchcheck_model::{
    ClientConfig, Consistency, InitialObject, Key, Profile, Quirk, Scenario, ServerConfig,
};

use super::Faults;
use super::dice::Dice;
use super::pools::Pools;

/// Just short of another digit, of 32 bits, and of what a float holds exactly.
const START_VERSIONS: [u64; 7] = [1, 4, 6, 94, 99_994, (1 << 32) - 5, (1 << 53) - 5];
const RARE_QUIRKS: [Quirk; 4] =
    [Quirk::FailingStreamingLists, Quirk::VerboseBookmarks, Quirk::GoneReason, Quirk::BareExpiry];

/// A scenario with no steps yet, and the keys that its steps may write.
pub(super) fn draw<'a>(
    dice: &mut Dice,
    faults: Faults,
    profile: Profile,
    pools: &'a Pools,
) -> (Scenario, &'a [Key]) {
    let keys = &pools.keys[..dice.pick(&[1, 2, 2, 3, 3, 4, 5, 7])];
    let mut objects = Vec::with_capacity(keys.len());
    for key in keys {
        if !dice.one_in(4) {
            // Creation order is shuffled, so that versions do not follow key order.
            let place = dice.below(objects.len() as u32 + 1) as usize;
            objects.insert(
                place,
                InitialObject { object: key.clone(), labels: dice.pick(&pools.labels) },
            );
        }
    }
    let (client, server) = (client(dice, pools), server(dice, faults, profile));
    (Scenario { client, server, objects, steps: Vec::new() }, keys)
}

fn client(dice: &mut Dice, pools: &Pools) -> ClientConfig {
    ClientConfig {
        namespace: dice.maybe(6, &pools.namespaces).flatten().map(Into::into),
        labels: dice.maybe(2, &pools.label_selectors).unwrap_or_default(),
        fields: dice.maybe(6, &pools.field_selectors).unwrap_or_default(),
        streaming: false,
        page_size: dice.pick(&[None, None, Some(1), Some(1), Some(1), Some(2), Some(3), Some(500)]),
        consistency: if dice.one_in(4) { Consistency::Any } else { Consistency::MostRecent },
        bookmarks: !dice.one_in(10),
        timeout: dice.maybe(4, &[30, 120, 280]),
        jitter_seed: dice.below(1 << 16),
    }
}

fn server(dice: &mut Dice, faults: Faults, profile: Profile) -> ServerConfig {
    let is_drawn = |quirk: &Quirk| faults == Faults::All || !RARE_QUIRKS.contains(quirk);
    let allowed = Quirk::ALL.iter().copied().filter(|quirk| quirk.profile() <= profile);
    let odds = |quirk| match quirk {
        // A server without streaming lists gives a streaming subject nothing more to do.
        Quirk::NoStreamingLists => 40,
        Quirk::FailingStreamingLists => 20,
        _ => 5,
    };
    let quirks = allowed.filter(is_drawn).filter(|quirk| dice.one_in(odds(*quirk))).collect();
    let start_version = dice.pick(&START_VERSIONS);
    let chunk_bytes = dice.one_in(5).then(|| {
        let largest = dice.pick(&[8, 64, 400]);
        1 + dice.below(largest)
    });
    ServerConfig { quirks, start_version, chunk_bytes, ..ServerConfig::default() }
}
