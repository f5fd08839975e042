//! Adds what only code on top of the watcher has a use for: the choice of mode, and pauses.

use watchcheck_model::{Quirk, Scenario, Step};

use super::dice::Dice;

pub(super) fn extend(dice: &mut Dice, scenario: &mut Scenario) {
    // A watcher that cannot stream delivers nothing at all, which tests nothing above it.
    let possible =
        scenario.client.bookmarks && !scenario.server.quirks.contains(&Quirk::NoStreamingLists);
    scenario.client.streaming = possible && dice.one_in(3);

    let steps = &mut scenario.steps;
    for _ in 0..dice.pick(&[0, 0, 1, 2]) {
        let consumer = dice.pick(&[1, 1, 1, 2, 3]);
        let from = dice.below(steps.len() as u32 + 1);
        steps.insert(from as usize, Step::Pause { consumer });
        if dice.one_in(2) {
            let until = from + 1 + dice.below(steps.len() as u32 - from);
            steps.insert(until as usize, Step::Resume { consumer });
        }
    }
}
