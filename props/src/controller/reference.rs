//! Plays the undisturbed run several times, to learn what differs by itself.

use watchcheck_model::cluster::Origin;
use watchcheck_model::controller::{Abort, ControllerScenario, Setup, learn_variation};

use super::trials::Trials;
use crate::Error;
use crate::files::nearest;

/// The salts of the runs to compare with the first. Those with its own show a controller's chance, and
/// the others what it copies from versions and UIDs.
const SALTS: [u64; 5] = [0, 1, 0, 2, 3];
/// Names are masked in one round and fields in the next. A controller that needs more is beyond masks.
const ROUNDS_MAX: usize = 4;

/// What undisturbed runs have shown.
pub(super) struct Reference {
    /// With every field masked that varied.
    pub(super) trials: Trials,
    /// How two runs that should have been the same differed.
    pub(super) chance: Option<String>,
    /// Why no two runs can be compared.
    pub(super) doubt: Option<String>,
}

pub(super) fn learn(mut trials: Trials) -> Result<Reference, Error> {
    let (undisturbed, mut chance, mut doubt) = (ControllerScenario::default(), None, None);
    for _ in 0..ROUNDS_MAX {
        let first = trials.play(&undisturbed);
        match first.abort() {
            Some(Abort::BadTest(why)) => return Err(Error(why.clone())),
            Some(_) => return Ok(Reference { trials, chance, doubt: None }),
            None => check_masks(&trials, &first.kinds())?,
        }
        let mut setup = Setup::clone(&trials.setup);
        doubt = None;
        for salt in SALTS {
            let salted =
                Setup { origin: Origin { salt, ..setup.origin }, ..Setup::clone(&trials.setup) };
            let variation =
                learn_variation(&trials.setup, &first, &trials.with(salted)?.play(&undisturbed));
            let lines = variation
                .first_lines
                .map(|[a, b]| format!("one run has `{a}` where another has `{b}`"));
            let fields =
                variation.masks.first().map(|field| format!("{field} differs between two runs"));
            chance = chance.or(fields.clone().or(lines).filter(|_| salt == 0));
            doubt = doubt.or(variation.beyond_masks).or(fields);
            variation.masks.into_iter().for_each(|mask| _ = setup.varying.insert(mask));
        }
        if setup.varying == trials.setup.varying {
            break;
        }
        trials = trials.with(setup)?;
    }
    Ok(Reference { trials, chance, doubt })
}

/// A mask with a slip in its kind would mask nothing, and leave its author puzzled.
fn check_masks(trials: &Trials, kinds: &[&str]) -> Result<(), Error> {
    let is_stray = |mask: &&str| {
        !kinds.iter().any(|kind| mask.strip_prefix(kind).is_some_and(|it| it.starts_with('.')))
    };
    let Some(mask) = trials.setup.masks.iter().find(is_stray) else { return Ok(()) };
    let near = nearest(mask.split('.').next().unwrap_or_default(), kinds.iter().copied());
    let example = near.or(kinds.last().copied()).unwrap_or("App");
    Err(Error(format!(
        "the mask {mask:?} must begin with a kind that the cluster holds, as in \"{example}.status.note\""
    )))
}
