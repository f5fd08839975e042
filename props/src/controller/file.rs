//! A controller scenario as it is stored. Frozen: a field may be added only with a new format.

use std::collections::BTreeSet;
use std::fmt;
use std::path::Path;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use toml::Spanned;
use watchcheck_model::controller::{self as model, Disturbance, Effect, Moment, RivalAct};

use crate::Error;
use crate::files::{FileKind, Source};

/// The first release would take the file for a watcher's scenario. This makes it ask for an upgrade.
const FORMAT: u32 = 2;
const DISTURBANCES_MAX: usize = 64;
const ACROSS_MAX: usize = 100;

/// What disturbs a controller in one run, as a finding saves it or as you write it for
/// [`ControllerTest::run`](crate::ControllerTest::run).
///
/// ```
/// let scenario: watchcheck::ControllerScenario = r#"
///     disturbances = [{ do = "crash", step = 1, call = "create Job default/x" }]
/// "#.parse()?;
/// # Ok::<(), watchcheck::Error>(())
/// ```
///
/// The default has no disturbance.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ControllerScenario(pub(super) model::ControllerScenario);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Document {
    #[serde(rename = "format")]
    _format: Option<u32>,
    #[serde(rename = "type")]
    _type: Option<Type>,
    #[serde(default)]
    without: BTreeSet<usize>,
    #[serde(default)]
    disturbances: Vec<Spanned<Entry>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Type {
    Controller,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    #[serde(rename = "do")]
    word: Word,
    watch: Option<String>,
    act: Option<RivalAct>,
    object: Option<String>,
    to: Option<usize>,
    step: usize,
    call: Option<String>,
    nth: Option<u32>,
    across: Option<usize>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Word {
    Lag,
    Skip,
    Crash,
    Rewind,
    Refuse,
    Lose,
    Delay,
    Late,
    LateCollector,
    Rival,
}

impl ControllerScenario {
    /// Reads a file.
    pub fn load(path: &Path) -> Result<Self, Error> {
        let source = Source::read(path, FileKind::Scenario)?;
        // It would replay as an undisturbed run, and so pass.
        if source.text.trim().is_empty() {
            return Err(
                source.error(None, "it is empty; for no disturbance, write `disturbances = []`")
            );
        }
        Self::from_source(&source)
    }

    fn from_source(source: &Source) -> Result<Self, Error> {
        let Document { without, disturbances, .. } = source.toml()?;
        if disturbances.len() > DISTURBANCES_MAX {
            return Err(source.error(
                None,
                &format!("it has more than the limit of {DISTURBANCES_MAX} disturbances"),
            ));
        }
        let read = |entry: Spanned<Entry>| {
            let span = entry.span();
            entry
                .into_inner()
                .into_disturbance()
                .map_err(|problem| source.error(Some(span), &problem))
        };
        let disturbances = disturbances.into_iter().map(read).collect::<Result<_, _>>()?;
        Ok(Self(model::ControllerScenario { without, disturbances }))
    }
}

impl FromStr for ControllerScenario {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        Self::from_source(&Source {
            kind: FileKind::Scenario,
            name: "the scenario".into(),
            text: text.into(),
        })
    }
}

/// The text of its file.
impl fmt::Display for ControllerScenario {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "format = {FORMAT}\ntype = \"controller\"")?;
        if !self.0.without.is_empty() {
            writeln!(f, "without = {:?}", Vec::from_iter(&self.0.without))?;
        }
        if self.0.disturbances.is_empty() {
            return writeln!(f, "disturbances = []");
        }
        writeln!(f, "disturbances = [")?;
        for disturbance in &self.0.disturbances {
            let mut line = String::new();
            Entry::of(disturbance)
                .serialize(toml::ser::ValueSerializer::new(&mut line))
                .map_err(|_| fmt::Error)?;
            writeln!(f, "  {line},")?;
        }
        writeln!(f, "]")
    }
}

impl Entry {
    fn of(Disturbance { effect, moment, across }: &Disturbance) -> Self {
        let (call, nth) = moment.call.clone().unzip();
        let (nth, across) = (nth.filter(|nth| *nth > 1), Some(*across).filter(|steps| *steps > 0));
        let plain = |word| Self {
            word,
            watch: None,
            act: None,
            object: None,
            to: None,
            step: moment.step,
            call,
            nth,
            across,
        };
        match effect.clone() {
            Effect::Lag(kind) => Self { watch: Some(kind), ..plain(Word::Lag) },
            Effect::Skip(kind) => Self { watch: Some(kind), ..plain(Word::Skip) },
            Effect::Crash => plain(Word::Crash),
            Effect::Rewind(step) => Self { to: Some(step), ..plain(Word::Rewind) },
            Effect::Refuse => plain(Word::Refuse),
            Effect::Lose => plain(Word::Lose),
            Effect::Delay => plain(Word::Delay),
            Effect::Late => plain(Word::Late),
            Effect::LateCollector => plain(Word::LateCollector),
            Effect::Rival(act, object) => {
                Self { act: Some(act), object: Some(object), ..plain(Word::Rival) }
            }
        }
    }

    fn into_disturbance(mut self) -> Result<Disturbance, String> {
        fn needed<T>(field: &mut Option<T>, name: &str) -> Result<T, String> {
            field.take().ok_or_else(|| format!("this disturbance needs `{name}`"))
        }
        let effect = match self.word {
            Word::Lag => Effect::Lag(needed(&mut self.watch, "watch")?),
            Word::Skip => Effect::Skip(needed(&mut self.watch, "watch")?),
            Word::Crash => Effect::Crash,
            Word::Rewind => Effect::Rewind(needed(&mut self.to, "to")?),
            Word::Refuse => Effect::Refuse,
            Word::Lose => Effect::Lose,
            Word::Delay => Effect::Delay,
            Word::Late => Effect::Late,
            Word::LateCollector => Effect::LateCollector,
            Word::Rival => {
                Effect::Rival(needed(&mut self.act, "act")?, needed(&mut self.object, "object")?)
            }
        };
        let needless = [
            ("watch", self.watch.is_some()),
            ("act", self.act.is_some()),
            ("object", self.object.is_some()),
            ("to", self.to.is_some()),
            ("nth", self.nth.is_some() && self.call.is_none()),
            ("across", self.across.is_some() && !effect.lasts()),
        ];
        let problem = match needless.iter().find(|(_, is_given)| *is_given) {
            Some((field, _)) => format!("`{field}` means nothing for this `{}`", effect.name()),
            None if effect.needs_call() && self.call.is_none() => {
                "this disturbance needs `call`".into()
            }
            None if self.nth == Some(0) => "`nth` counts from 1".into(),
            None if self.across > Some(ACROSS_MAX) => {
                format!("`across` is above the limit of {ACROSS_MAX}")
            }
            None if matches!(effect, Effect::Rewind(to) if to > self.step) => {
                "`to` cannot be after `step`".into()
            }
            None => {
                let moment = Moment {
                    step: self.step,
                    call: self.call.map(|call| (call, self.nth.unwrap_or(1))),
                };
                return Ok(Disturbance { effect, moment, across: self.across.unwrap_or(0) });
            }
        };
        Err(problem)
    }
}
