//! A trace as a JSON file, with all that it takes to judge it as its run did.

#[cfg(test)]
mod tests;

use std::path::Path;
use std::time::Instant;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use watchcheck_model::{Clock, Reply, Scenario, Trace, What, exercised, judge};

use crate::escape::printable_json;
use crate::files::{FileKind, Source};
use crate::names::checksum;
use crate::policy::Policy;
use crate::report::Mode;
use crate::{Error, Finding, KnownFindings, Report, ScenarioFile};

/// No larger trace is saved: reading one takes many times its size in memory.
const BYTES_MAX: usize = 32 << 20;
/// More entries than this cannot fit, which is cheaper to see before they are encoded.
pub(crate) const ENTRIES_MAX: usize = BYTES_MAX / 32;

/// A saved trace that has been checked, and can be judged again.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TraceFile {
    content: Content,
    scenario: Option<ScenarioFile>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Content {
    /// The versions that recorded it.
    build: String,
    /// Whether a *should* finding failed its run.
    strict: bool,
    /// Telling these takes control runs, so the trace alone cannot.
    inherited: Vec<Inherited>,
    scenario: Option<String>,
    trace: Trace,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Inherited {
    rule: String,
    cause: String,
    from: String,
}

impl TraceFile {
    /// Reads a file, and refuses one that is inconsistent or was changed since it was recorded.
    pub fn load(path: &Path) -> Result<Self, Error> {
        Self::parse(&Source::read(path, FileKind::Trace)?)
    }

    /// The trace.
    pub fn trace(&self) -> &Trace {
        &self.content.trace
    }

    pub(crate) fn scenario(&self) -> Option<&Scenario> {
        self.scenario.as_ref().map(|file| &file.scenario)
    }

    /// Holds the trace against this release's rules. A new *should* finding fails if it did in the
    /// run that was recorded, or if `strict` is set.
    pub fn judge(&self, known: &KnownFindings, strict: bool) -> Report {
        let (mut report, started) = (Report::new(Mode::Judge), Instant::now());
        let Content { build, inherited, trace, .. } = &self.content;
        for violation in judge(trace) {
            let mut finding = match &self.scenario {
                Some(file) => Finding::of(&file.scenario, trace, &violation),
                None => Finding::in_trace(trace, &violation),
            };
            let mut sources = inherited.iter();
            let source = sources.find(|i| i.rule == finding.rule && i.cause == finding.cause);
            finding.inherited = source.map(|source| source.from.clone());
            report.findings.push(finding);
        }
        if trace.subject.clock() == Clock::Virtual {
            report.note_rules(&trace.subject);
        } else {
            let silent = |(_, what): (_, &What)| matches!(what, What::Reply(_, Reply::Silence));
            report.cover_client(
                &trace.subject.name,
                trace.subject.view,
                trace.happenings().any(silent),
            );
            report.note_transports([trace]);
        }
        report.note_exercised(&trace.subject.name, exercised(trace));
        (report.cases, report.build) = (1, Some(build.clone()));
        let policy = Policy::for_one(known, &trace.subject.name, strict || self.content.strict);
        report.conclude(&policy, started.elapsed());
        report
    }

    /// The text of the file for one of a report's traces, or why there can be none.
    pub(crate) fn text(
        report: &Report,
        trace: &Trace,
        scenario: Option<&str>,
    ) -> Result<String, String> {
        let too_large = || "it would be larger than 32 MiB".to_owned();
        if trace.entries.len() > ENTRIES_MAX {
            return Err(too_large());
        }
        trace.validate()?;
        let own = || report.findings.iter().filter(|f| f.subject == trace.subject.name);
        let is_lenient = match &report.enclosures.leniency {
            Some(leniency) => leniency.covers(&trace.subject.name),
            // Only searches are merged, and their subjects say so themselves.
            None => trace.subject.lenient,
        };
        let inherited = own().filter_map(|Finding { rule, cause, inherited, .. }| {
            Some(Inherited { rule: rule.clone(), cause: cause.clone(), from: inherited.clone()? })
        });
        let content = Content {
            build: report.versions(),
            strict: !is_lenient,
            inherited: inherited.collect(),
            scenario: scenario.map(Into::into),
            trace: trace.clone(),
        };
        let content = serde_json::to_value(content).map_err(|error| error.to_string())?;
        let text = sealed(content, trace.format());
        if text.len() > BYTES_MAX { Err(too_large()) } else { Ok(text) }
    }

    pub(crate) fn parse(source: &Source) -> Result<Self, Error> {
        let bad = |problem: &str| source.error(None, &format!("not a watchcheck trace: {problem}"));
        let mut fields: serde_json::Map<_, _> =
            serde_json::from_str(&source.text).map_err(|error| match error.is_eof() {
                true => source.error(None, &format!("the trace is cut short: {error}")),
                false => bad(&error.to_string()),
            })?;
        let format = fields.remove("format").and_then(|format| u32::deserialize(format).ok());
        source.check_format(format.ok_or_else(|| bad("it has no `format` number"))?)?;
        if !fields.contains_key("trace") {
            return Err(bad("it has no `trace`; `--out` saves those as NAME.trace.json"));
        }
        let claimed = fields.remove("checksum");
        let mut value = Value::Object(fields);
        let intact = claimed == Some(seal(&mut value).into());

        // The checksum comes last, because the other checks can say what is wrong.
        let content = Content::deserialize(value).map_err(|error| bad(&error.to_string()))?;
        let inconsistent = |why| source.error(None, &format!("the trace is inconsistent: {why}"));
        content.trace.validate().map_err(inconsistent)?;
        if !intact {
            let problem = "the trace was changed after it was recorded: its checksum does not \
                           match. To try a variant, edit its scenario and replay that";
            return Err(source.error(None, problem));
        }
        let name = format!("the scenario in {}", source.name);
        let scenario = content.scenario.as_ref().map(|text| ScenarioFile::parse(&name, text));
        Ok(Self { scenario: scenario.transpose()?, content })
    }
}

/// The checksum of what the JSON means, so that a formatter or a checkout does no harm.
fn seal(content: &mut Value) -> String {
    content.sort_all_objects();
    checksum(content.to_string().as_bytes())
}

fn sealed(mut content: Value, format: u32) -> String {
    let checksum = seal(&mut content);
    let fields = laid_out(&content, 0).split_off(1);
    printable_json(&format!("{{\n \"format\": {format},\n \"checksum\": \"{checksum}\",{fields}\n"))
}

/// One line for each write, request and entry, for `grep` and `diff`.
fn laid_out(value: &Value, depth: usize) -> String {
    let (open, items, close): (_, Vec<_>, _) = match value {
        Value::Object(fields) if depth < 2 => {
            let field = |(name, value)| format!("\"{name}\": {}", laid_out(value, depth + 1));
            ('{', fields.iter().map(field).collect(), '}')
        }
        Value::Array(items) if !items.is_empty() => {
            ('[', items.iter().map(Value::to_string).collect(), ']')
        }
        _ => return value.to_string(),
    };
    let indent = " ".repeat(depth);
    format!("{open}\n{indent} {}\n{indent}{close}", items.join(&format!(",\n{indent} ")))
}
