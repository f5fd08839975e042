//! What disturbs a controller in one run.

use std::collections::BTreeSet;
use std::fmt;

/// The label and the finalizer that a rival adds.
pub(super) const RIVAL_MARK: &str = "watchcheck.test/rival";

/// The disturbances of one run. Any subsequence of them can be run too.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct ControllerScenario {
    /// The steps of the workload that are left out.
    pub without: BTreeSet<usize>,
    /// One whose moment never comes does nothing.
    pub disturbances: Vec<Disturbance>,
}

/// One thing that goes wrong.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Disturbance {
    /// What.
    pub effect: Effect,
    /// When it begins.
    pub moment: Moment,
    /// How many more steps of the workload are taken before it ends, with no rest between them.
    pub across: usize,
}

/// A point in a run, named by its meaning.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Moment {
    /// The workload's latest step.
    pub step: usize,
    /// A call such as `create Job a/x`, and which of its like in that step, from 1. Without this it is
    /// the rest after the step.
    pub call: Option<(String, u32)>,
}

/// What a disturbance does.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    /// Watches of this kind fall behind, and then catch up.
    Lag(String),
    /// They hear nothing, and then expire.
    Skip(String),
    /// The controller stops, after the call has been applied, and is started again.
    Crash,
    /// The same, on a replica that has seen nothing since the edit of this step.
    Rewind(usize),
    /// The call fails.
    Refuse,
    /// It is applied, and its answer is lost.
    Lose,
    /// It waits before it is applied.
    Delay,
    /// It times out, and is applied later.
    Late,
    /// The garbage collector waits.
    LateCollector,
    /// Another writer acts on an object such as `Job a/x`, before the call.
    Rival(RivalAct, String),
}

/// What another writer does to an object.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize,
)]
#[serde(rename_all = "kebab-case")]
pub enum RivalAct {
    /// Adds a label.
    Label,
    /// Adds a finalizer, which it removes a while after the object is deleted.
    Finalizer,
    /// Adds an owner that stays.
    Owner,
    /// Deletes it.
    Delete,
    /// Deletes it, and creates one of the same name with no owner.
    Recreate,
    /// Creates one of its own with the same labels.
    Lookalike,
    /// Creates one of its own with no labels.
    Stranger,
}

impl ControllerScenario {
    /// Whether other runs may be compared with its own: nothing in it hurries or misleads the controller.
    pub fn is_baseline(&self) -> bool {
        self.disturbances.iter().all(Disturbance::is_quiet_rival)
    }
}

impl Effect {
    /// Its word in scenarios and reports.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Lag(_) => "lag",
            Self::Skip(_) => "skip",
            Self::Crash => "crash",
            Self::Rewind(_) => "rewind",
            Self::Refuse => "refuse",
            Self::Lose => "lose",
            Self::Delay => "delay",
            Self::Late => "late",
            Self::LateCollector => "late-collector",
            Self::Rival(..) => "rival",
        }
    }

    /// Whether it is about one call, and means nothing at a rest.
    pub fn needs_call(&self) -> bool {
        matches!(self, Self::Refuse | Self::Lose | Self::Delay | Self::Late)
    }

    /// Whether it takes time, so that the workload can move on meanwhile.
    pub fn lasts(&self) -> bool {
        !matches!(self, Self::Refuse | Self::Lose | Self::Rival(..))
    }

    /// Whether it is another writer's act.
    pub fn is_rival(&self) -> bool {
        matches!(self, Self::Rival(..))
    }
}

impl Moment {
    pub(super) fn rest(step: usize) -> Self {
        Self { step, call: None }
    }
}

impl Disturbance {
    /// Whether it is another writer's act at a rest.
    pub fn is_quiet_rival(&self) -> bool {
        self.effect.is_rival() && self.moment.call.is_none()
    }

    /// One word that tells it from any other, such as `lag:Job@1:create:Pod:a/x-%+1`. No shell changes it.
    pub fn name(&self) -> String {
        let about = match &self.effect {
            Effect::Lag(kind) | Effect::Skip(kind) => format!(" {kind}"),
            Effect::Rewind(step) => format!(" {step}"),
            Effect::Rival(act, object) => {
                format!(" {} {object}", format!("{act:?}").to_lowercase())
            }
            _ => String::new(),
        };
        let call = match &self.moment.call {
            None => String::new(),
            Some((call, 1)) => format!(" {call}"),
            Some((call, nth)) => format!(" {call},{nth}"),
        };
        let across = if self.across > 0 { format!("+{}", self.across) } else { String::new() };
        let (effect, step) = (self.effect.name(), self.moment.step);
        format!("{effect}{about}@{step}{call}{across}").replace(' ', ":").replace('*', "%")
    }
}

impl fmt::Display for Disturbance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let call = self.moment.call.as_ref().map(|(call, _)| call.as_str());
        let named = call.unwrap_or_default();
        match &self.effect {
            Effect::Lag(kind) => write!(f, "watches of {kind} fall behind"),
            Effect::Skip(kind) => write!(f, "watches of {kind} hear nothing, until they expire"),
            Effect::Crash if call.is_some() => write!(f, "the controller stops after `{named}`"),
            Effect::Crash => write!(f, "the controller stops"),
            Effect::Rewind(step) => {
                write!(f, "it restarts on a replica that is still at step {step}")
            }
            Effect::Refuse => write!(f, "`{named}` fails"),
            Effect::Lose => write!(f, "the answer to `{named}` is lost"),
            Effect::Delay => write!(f, "`{named}` is held up"),
            Effect::Late => write!(f, "`{named}` times out, and is applied later"),
            Effect::LateCollector => write!(f, "the garbage collector is held up"),
            Effect::Rival(act, object) => match act {
                RivalAct::Label => write!(f, "another writer labels {object}"),
                RivalAct::Finalizer => write!(f, "another writer adds its finalizer to {object}"),
                RivalAct::Owner => write!(f, "another writer adds an owner to {object}"),
                RivalAct::Delete => write!(f, "another writer deletes {object}"),
                RivalAct::Recreate => write!(f, "another writer deletes and recreates {object}"),
                RivalAct::Lookalike => {
                    write!(f, "another writer creates one with the labels of {object}")
                }
                RivalAct::Stranger => {
                    write!(f, "another writer creates one of its own beside {object}")
                }
            },
        }?;
        match self.across {
            0 => Ok(()),
            1 => write!(f, ", across the next step"),
            steps => write!(f, ", across the next {steps} steps"),
        }
    }
}
