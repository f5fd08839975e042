//! Plays the undisturbed run several times, to learn what differs by itself.

use watchcheck_model::cluster::Origin;
use watchcheck_model::controller::{
    Abort, ClusterTrace, ControllerScenario, Selection, Setup, learn_variation,
};

use super::player::{COPIES, Clock};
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
    pub(super) doubt: Option<Doubt>,
}

pub(super) enum Doubt {
    /// They differ in this way.
    Varies(String),
    /// One could not be played, for this reason.
    Unplayed(String),
}

/// What a part of the test takes for granted. With a slip in it, that part would do nothing in silence.
#[derive(Clone)]
#[cfg_attr(not(all(feature = "net", unix)), expect(dead_code, reason = "a command needs a socket"))]
pub(super) enum Premise {
    /// The cluster holds this field's kind.
    Mask(String),
    Exists(Selection),
    ExistsAtRest(Selection),
}

/// Each premise comes with its place in a file, if it has one.
pub(super) fn learn(
    mut trials: Trials,
    premises: &[(Option<String>, Premise)],
) -> Result<Reference, Error> {
    let (undisturbed, mut chance, mut varies) = (ControllerScenario::default(), None, None);
    for _ in 0..ROUNDS_MAX {
        let first = trials.play(&undisturbed);
        trials.player().is_over()?;
        match first.abort() {
            Some(Abort::BadTest(why)) => return Err(Error(why.clone())),
            Some(_) => return Ok(Reference { trials, chance, doubt: None }),
            None => premises
                .iter()
                .try_for_each(|(place, premise)| premise.check(place.as_deref(), &first))?,
        }
        let mut setup = Setup::clone(&trials.setup);
        let others = trials.each(&SALTS, |&salt| {
            let salted = Setup { origin: Origin { salt, ..setup.origin }, ..setup.clone() };
            trials.repeated_with(salted).map(|trials| trials.play(&undisturbed))
        });
        trials.player().is_over()?;
        varies = None;
        for (salt, other) in SALTS.into_iter().zip(others) {
            let (other, player) = (other?, trials.player());
            match other.abort() {
                Some(Abort::Void(why)) => {
                    return Ok(Reference {
                        trials,
                        chance,
                        doubt: Some(Doubt::Unplayed(why.clone())),
                    });
                }
                Some(end) if !other.last_words().is_empty() && player.jobs() > 1 => {
                    let stderr = other.last_words();
                    return Err(Error(format!(
                        "{COPIES}. In one of them, {end}. Its stderr:\n{stderr}"
                    )));
                }
                _ => {}
            }
            let variation = learn_variation(&trials.setup, &first, &other);
            // On real time the order of calls is always chance.
            let lines = variation.first_lines.filter(|_| player.clock() == Clock::Virtual);
            let lines = lines.map(|[a, b]| format!("one run has `{a}` where another has `{b}`"));
            let fields =
                variation.masks.first().map(|field| format!("{field} differs between two runs"));
            chance = chance.or(fields.clone().or(lines).filter(|_| salt == 0));
            varies = varies.or(variation.beyond_masks).or(fields);
            variation.masks.into_iter().for_each(|mask| _ = setup.varying.insert(mask));
        }
        if setup.varying == trials.setup.varying {
            break;
        }
        trials = trials.with(setup)?;
    }
    Ok(Reference { trials, chance, doubt: varies.map(Doubt::Varies) })
}

impl Premise {
    fn check(&self, place: Option<&str>, undisturbed: &ClusterTrace) -> Result<(), Error> {
        let problem = match self {
            Self::Mask(mask) => stray_mask(mask, &undisturbed.kinds()),
            Self::Exists(selection) => (!selection.is_met_in(undisturbed)).then(|| {
                "the undisturbed run never has an object that fits `object` and `when`".into()
            }),
            Self::ExistsAtRest(selection) => {
                (!selection.is_met_at_rest_in(undisturbed)).then(|| {
                    "no rest of the undisturbed run has an object that fits `object` and `when`"
                        .into()
                })
            }
        };
        let place = place.map(|place| format!("{place}: ")).unwrap_or_default();
        problem.map_or(Ok(()), |problem| Err(Error(place + &problem)))
    }
}

fn stray_mask(mask: &str, kinds: &[&str]) -> Option<String> {
    if kinds.iter().any(|kind| mask.strip_prefix(kind).is_some_and(|it| it.starts_with('.'))) {
        return None;
    }
    let near = nearest(mask.split('.').next().unwrap_or_default(), kinds.iter().copied());
    let example = near.or(kinds.last().copied()).unwrap_or("App");
    Some(format!(
        "the mask {mask:?} must begin with a kind that the cluster holds, as in \"{example}.status.note\""
    ))
}
