//! A workload file, as it is written. Frozen: a field may be added only with a new format.

use std::ops::Range;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;
use toml::Spanned;
use watchcheck_harness::read_manifests;
use watchcheck_model::cluster::{Propagation, Sample};
use watchcheck_model::controller::{Selection, Setup, WorkloadStep};

use super::reference::Premise;
use super::search::ControllerSearch;
use crate::Error;
use crate::files::{FileKind, Source, nearest};

/// Each step adds a rest to every run, and runs to the search.
const STEPS_MAX: usize = 100;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Document {
    #[serde(rename = "format")]
    _format: Option<u32>,
    #[serde(default)]
    steps: Vec<Spanned<Step>>,
    propagation: Option<Deletion>,
    #[serde(default)]
    masks: Vec<Spanned<String>>,
    #[serde(default)]
    environment: Vec<Spanned<Reaction>>,
    #[serde(default)]
    expect: Vec<Spanned<Expectation>>,
}

#[derive(Deserialize)]
#[serde(tag = "do", rename_all = "kebab-case", deny_unknown_fields)]
enum Step {
    Apply { file: PathBuf },
    Edit { object: String, set: toml::Table },
    Delete { object: String },
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Deletion {
    Background,
    Foreground,
    Orphan,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Reaction {
    object: String,
    #[serde(default)]
    when: toml::Table,
    status: toml::Table,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Expectation {
    object: String,
    #[serde(default)]
    when: toml::Table,
    after: Option<usize>,
    #[serde(default)]
    fields: toml::Table,
}

/// Adds what the file says to a search, and finishes its workload.
pub(super) fn add(path: &Path, search: &mut ControllerSearch) -> Result<(), Error> {
    let source = Source::read(path, FileKind::Workload)?;
    if source.text.trim().is_empty() {
        return Err(source.error(None, "it is empty"));
    }
    let Document { steps, propagation, masks, environment, expect, .. } = source.toml()?;
    let (setup, premises) = (&mut search.setup, &mut search.premises);
    let at = |span: &Range<usize>, problem: String| source.error(Some(span.clone()), &problem);
    if steps.len() > STEPS_MAX {
        return Err(source.error(None, &format!("it has more than the limit of {STEPS_MAX} steps")));
    }
    for (span, step) in steps.into_iter().map(with_span) {
        let step = step.resolve(setup, path, source.place(Some(span.clone())));
        setup.workload.push(step.map_err(|why| at(&span, why))?);
    }
    if setup.workload.is_empty() {
        return Err(source.error(None, "it has no `steps`, and there is no --apply"));
    }
    setup.finish_workload();
    setup.propagation = match propagation {
        None | Some(Deletion::Background) => Propagation::Background,
        Some(Deletion::Foreground) => Propagation::Foreground,
        Some(Deletion::Orphan) => Propagation::Orphan,
    };
    for (span, mask) in masks.into_iter().map(with_span) {
        setup.masks.insert(mask.clone());
        premises.push((Some(source.place(Some(span))), Premise::Mask(mask)));
    }
    for (span, Reaction { object, when, status }) in environment.into_iter().map(with_span) {
        let selection = select(&object, when).map_err(|why| at(&span, why))?;
        setup
            .environment
            .push(selection.clone().giving_status(json(status).map_err(|why| at(&span, why))?));
        premises.push((Some(source.place(Some(span))), Premise::Exists(selection)));
    }
    for (span, Expectation { object, when, after, fields }) in expect.into_iter().map(with_span) {
        let selection = select(&object, when).map_err(|why| at(&span, why))?;
        let (fields, steps) = (json(fields).map_err(|why| at(&span, why))?, setup.workload.len());
        let name = match after {
            Some(step) if step > steps => {
                return Err(at(&span, format!("the workload has only {steps} steps")));
            }
            Some(step) => format!("{object} after step {step}"),
            None if fields == serde_json::json!({}) => {
                return Err(at(&span, "this needs `fields` or `after`".into()));
            }
            None => {
                premises.push((
                    Some(source.place(Some(span))),
                    Premise::ExistsAtRest(selection.clone()),
                ));
                object
            }
        };
        setup.goals.push(selection.expecting(name, fields, after));
    }
    Ok(())
}

impl Step {
    /// `place` is its own, in the file at `path`.
    fn resolve(self, setup: &Setup, path: &Path, place: String) -> Result<WorkloadStep, String> {
        let sample = |object| vec![Sample { object, place: Some(place) }];
        Ok(match self {
            Self::Apply { file } => {
                WorkloadStep::Apply(read_manifests(&path.with_file_name("").join(file))?)
            }
            Self::Edit { object, set } => {
                WorkloadStep::Apply(sample(merged(latest(setup, &object)?, json(set)?)))
            }
            Self::Delete { object } => WorkloadStep::Delete(sample(latest(setup, &object)?)),
        })
    }
}

/// The manifest that was last applied or given under this name.
fn latest(setup: &Setup, name: &str) -> Result<Value, String> {
    let samples =
        || setup.given.iter().chain(setup.workload.iter().flat_map(WorkloadStep::samples));
    let found = samples().rfind(|sample| sample.name() == name.replace(" default/", " "));
    found.map(|sample| sample.object.clone()).ok_or_else(|| {
        let names: Vec<_> = samples().map(Sample::name).collect();
        let example =
            nearest(name, names.iter().map(String::as_str)).or(names.last().map(String::as_str));
        let hint = example.map(|it| format!(", as {it:?} is")).unwrap_or_default();
        format!("{name:?} must be given or applied before this step{hint}")
    })
}

fn merged(mut object: Value, patch: Value) -> Value {
    json_patch::merge(&mut object, &patch);
    object
}

fn select(object: &str, when: toml::Table) -> Result<Selection, String> {
    Ok(object.parse::<Selection>()?.having(json(when)?))
}

fn json(value: impl Into<toml::Value>) -> Result<Value, String> {
    Ok(match value.into() {
        toml::Value::Table(table) => table
            .into_iter()
            .map(|(name, it)| Ok((name, json(it)?)))
            .collect::<Result<_, String>>()?,
        toml::Value::Array(items) => items.into_iter().map(json).collect::<Result<_, _>>()?,
        toml::Value::String(text) => text.into(),
        toml::Value::Integer(number) => number.into(),
        toml::Value::Boolean(truth) => truth.into(),
        toml::Value::Float(number) if number.is_finite() => number.into(),
        other => return Err(format!("JSON has no {other}: put it in quotes")),
    })
}

fn with_span<T>(spanned: Spanned<T>) -> (Range<usize>, T) {
    (spanned.span(), spanned.into_inner())
}
