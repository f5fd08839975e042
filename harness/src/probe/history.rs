//! Generates the writes of a probe.

use fastrand::Rng;

/// The object that each round creates and deletes again. Its name is free in between.
pub(super) const TRANSIENT: usize = 0;
/// The objects that exist from the first write to the last.
pub(super) const LASTING: [usize; 3] = [1, 2, 3];
/// Enough for a watch that dies at each write to do so three times, with rounds to spare.
pub(super) const ROUNDS: usize = 4;

/// What to do to one object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Op {
    Create {
        picked: bool,
    },
    /// Changes the object but not which selectors it matches.
    Touch,
    /// Moves the object into or out of the picked ones.
    Toggle,
    Delete,
}

/// A random interleaving of the lives of several objects. Every round has each kind of write,
/// enters and leaves the selector, and changes the object on the last page.
pub(super) fn round(rng: &mut Rng, number: usize) -> Vec<(usize, Op)> {
    let any_update = |rng: &mut Rng| if rng.bool() { Op::Touch } else { Op::Toggle };
    let mut updates = vec![Op::Toggle, Op::Toggle, Op::Touch, any_update(rng)];
    rng.shuffle(&mut updates);
    let transient = [&[Op::Create { picked: rng.bool() }], &updates[..], &[Op::Delete]].concat();

    let mut lives = vec![(TRANSIENT, transient), (LASTING[2], vec![any_update(rng)])];
    lives.push((LASTING[rng.usize(..2)], (0..rng.usize(1..3)).map(|_| any_update(rng)).collect()));
    let newcomer = LASTING[2] + 1 + number;
    lives.push((newcomer, vec![Op::Create { picked: rng.bool() }]));
    if number > 0 {
        lives.push((newcomer - 1, vec![Op::Delete]));
    }

    let mut writes = Vec::new();
    while !lives.is_empty() {
        let life = rng.usize(..lives.len());
        writes.push((lives[life].0, lives[life].1.remove(0)));
        lives.retain(|(_, ops)| !ops.is_empty());
    }
    writes
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn every_write_applies_to_the_objects_that_exist() {
        for seed in 0..200 {
            let mut rng = Rng::with_seed(seed);
            let mut exist = HashSet::from(LASTING);
            for (object, op) in (0..ROUNDS).flat_map(|number| round(&mut rng, number)) {
                assert!(match op {
                    Op::Create { .. } => exist.insert(object),
                    Op::Touch | Op::Toggle => exist.contains(&object),
                    Op::Delete => exist.remove(&object),
                });
            }
        }
    }
}
