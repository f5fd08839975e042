//! The named cases, and generated ones cut to fit real time.

use std::path::Path;

use serde::Deserialize;
use watchcheck_model::{
    ClientConfig, InitialObject, Key, Labels, Profile, Scenario, ServerConfig, Step,
};

use crate::generate::{Generator, Pools};
use crate::names::file_stem;
use crate::report::Folder;
use crate::{Error, ScenarioFile};

/// The case without faults.
const PLAIN: &str = "plain";
/// The longest that a step of a generated case takes.
const WAIT_SECONDS_MAX: u32 = 2;
/// A step that takes longer than this has no place in a default run.
const SLOW_WAIT_SECONDS: u32 = 60;
/// How many scenarios are drawn in search of one generated case.
const DRAWS_MAX: u64 = 32;

/// A scenario for a client in another process.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ClientCase {
    /// Its name on the command line.
    pub name: String,
    /// What happens in it, in one sentence.
    pub about: String,
    /// The scenario.
    pub scenario: Scenario,
}

#[derive(Deserialize)]
struct Catalogue {
    case: Vec<Entry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    name: String,
    about: String,
    #[serde(default)]
    client: ClientConfig,
    #[serde(default)]
    server: ServerConfig,
    #[serde(default = "three_objects")]
    objects: Vec<InitialObject>,
    steps: Vec<Step>,
}

fn three_objects() -> Vec<InitialObject> {
    let keys = [Key::new("a", "x"), Key::new("a", "y"), Key::new("b", "x")];
    keys.map(|object| InitialObject { object, labels: Labels::default() }).into()
}

impl ClientCase {
    /// The named cases, slow ones included. Between them they hold every kind of fault.
    pub fn catalogue() -> Vec<Self> {
        let catalogue: Catalogue = toml::from_str(include_str!("catalogue.toml"))
            .expect("the catalogue is checked by this crate's tests");
        let case = |Entry { name, about, client, server, objects, steps }| Self {
            name,
            about,
            scenario: Scenario { client, server, objects, steps },
        };
        catalogue.case.into_iter().map(case).collect()
    }

    /// One of a seed's generated cases. It goes silent only if `slow` allows.
    pub fn generated(seed: u64, number: u64, slow: bool) -> Self {
        let profile = Profile::ALL[(number % Profile::ALL.len() as u64) as usize];
        let (generator, pools) = (Generator::new(seed), Pools::of(&Default::default()));
        let mut scenario = Scenario::default();
        // A process is too dear to spend on a case in which the server does nothing of note.
        for draw in 0..DRAWS_MAX {
            scenario =
                generator.case(number.wrapping_mul(DRAWS_MAX).wrapping_add(draw), profile, &pools);
            if scenario.steps.iter().filter(|step| !step.changes_world()).count() >= 2 {
                break;
            }
        }
        scenario.client = ClientConfig { labels: scenario.client.labels, ..Default::default() };
        scenario.steps.retain(|step| slow || !is_silence(step));
        for step in &mut scenario.steps {
            if let Some(seconds) = seconds_of(step) {
                *seconds = WAIT_SECONDS_MAX.min(*seconds);
            }
        }
        let about = format!("Case {number} of seed {seed}, within the {profile} profile.");
        Self { name: format!("generated-{number}"), about, scenario }
    }

    /// Whether it keeps the client waiting for minutes.
    pub fn is_slow(&self) -> bool {
        let is_long =
            |mut step| seconds_of(&mut step).is_some_and(|time| *time > SLOW_WAIT_SECONDS);
        self.goes_silent() || self.needs_tls() || self.scenario.steps.iter().cloned().any(is_long)
    }

    /// Whether its fault cannot be made without TLS. Each of those takes a client minutes to get over.
    pub fn needs_tls(&self) -> bool {
        let needs_tls = |step: &Step| matches!(step, Step::Blackhole {} | Step::ExpireToken {});
        self.scenario.steps.iter().any(needs_tls)
    }

    /// Whether a connection dies without a word, so that only a timeout frees the client.
    pub(super) fn goes_silent(&self) -> bool {
        self.scenario.steps.iter().any(is_silence)
    }

    /// Saves each case's scenario in `folder`, under its name. A file of that name that someone
    /// else wrote or edited is renamed first, and the notes that are returned say so.
    pub fn save_all(cases: &[Self], folder: &Path) -> Result<Vec<String>, Error> {
        let (mut folder, mut notes) = (Folder::open_for_cases(folder)?, Vec::new());
        let written = cases.iter().try_for_each(|Self { name, about, scenario }| {
            let file = ScenarioFile { subject: None, scenario: scenario.clone() };
            let text = format!("# {}\n{file}", crate::printable(about));
            folder.write(&format!("{}.toml", file_stem(&[name])), &text, &mut notes).map(drop)
        });
        written.and(folder.close()).map(|()| notes)
    }

    pub(super) fn plain() -> Self {
        Self::catalogue().into_iter().find(Self::is_plain).expect("the catalogue has it")
    }

    pub(super) fn is_plain(&self) -> bool {
        self.name == PLAIN
    }

    pub(super) fn from_file(scenario: &Scenario) -> Result<Self, Error> {
        if scenario.client.namespace.is_some() || !scenario.client.fields.is_empty() {
            let problem = "a command can be given a label selector, but no namespace or field \
                           selector; take those out of the scenario's [client] table";
            return Err(Error(problem.into()));
        }
        Ok(Self { name: "replay".into(), about: String::new(), scenario: scenario.clone() })
    }
}

/// How long a step keeps the client waiting.
fn seconds_of(step: &mut Step) -> Option<&mut u32> {
    match step {
        Step::Wait { seconds }
        | Step::Slow { seconds, .. }
        | Step::Outage { seconds }
        | Step::Throttle { seconds, .. } => Some(seconds),
        _ => None,
    }
}

fn is_silence(step: &Step) -> bool {
    matches!(step, Step::Stall { .. } | Step::Blackhole {})
}

#[cfg(test)]
mod tests {
    use std::collections::{BTreeSet, HashSet};
    use std::mem::discriminant;

    use watchcheck_model::{Quirk, judge};

    use super::*;

    #[test]
    fn the_catalogue_holds_every_kind_of_step_and_quirk() {
        let cases = ClientCase::catalogue();
        let steps = || cases.iter().flat_map(|case| &case.scenario.steps);
        let kinds: HashSet<_> = steps().map(discriminant).collect();
        let (generator, pools) = (Generator::new(1), Pools::of(&Default::default()));
        for step in
            (0..2000).flat_map(|number| generator.case(number, Profile::Broken, &pools).steps)
        {
            assert!(kinds.contains(&discriminant(&step)), "no case has a step like {step:?}");
        }
        let quirks: BTreeSet<_> = cases.iter().flat_map(|c| &c.scenario.server.quirks).collect();
        assert_eq!(quirks.len(), Quirk::ALL.len());
        assert!(steps().all(|step| step.validate().is_ok()));
        let names: BTreeSet<_> = cases.iter().map(|case| &case.name).collect();
        assert_eq!(names.len(), cases.len());
    }

    #[test]
    fn the_reference_client_passes_the_catalogue() {
        for subject in crate::reference_subjects() {
            for case in ClientCase::catalogue() {
                assert_eq!(judge(&crate::trace(&subject, &case.scenario)), [], "{}", case.name);
            }
        }
    }

    #[test]
    fn generated_cases_ask_only_what_a_command_can_be_told() {
        for number in 0..200 {
            let case = ClientCase::generated(1, number, false);
            assert!(ClientCase::from_file(&case.scenario).is_ok() && !case.is_slow());
        }
    }
}
