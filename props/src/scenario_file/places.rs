//! Where a file's steps are written, for warnings after a run.

use toml::Spanned;

use crate::files::Source;

/// The line and the name of each step of a [`ScenarioFile`](crate::ScenarioFile).
#[derive(Clone, Debug, Default)]
pub struct StepPlaces {
    file: String,
    steps: Vec<(usize, String)>,
}

impl StepPlaces {
    pub(super) fn new(source: &Source, steps: &[Spanned<toml::Value>]) -> Self {
        let breaks: Vec<_> = source.text.match_indices('\n').map(|(at, _)| at).collect();
        let place = |step: &Spanned<toml::Value>| {
            let line = 1 + breaks.partition_point(|at| *at < step.span().start);
            let name = step.get_ref().get("do").and_then(toml::Value::as_str);
            (line, name.unwrap_or_default().to_owned())
        };
        Self { file: source.name.clone(), steps: steps.iter().map(place).collect() }
    }

    /// Such as `a.toml:7: step 3 (delete) did nothing`, if the file has a step at this index.
    pub fn did_nothing(&self, index: usize) -> Option<String> {
        let (line, name) = self.steps.get(index)?;
        Some(format!("{}:{line}: step {} ({name}) did nothing", self.file, index + 1))
    }
}
