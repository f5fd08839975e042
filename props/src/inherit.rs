//! Tells a pipeline's own findings from those of the watcher beneath it.

use std::sync::LazyLock;

use watchcheck_harness::{Subject, Watchdog};
use watchcheck_model::{Level, Promise, Scenario, Strategy, Trace, Violation, is_inherited};

use crate::{Finding, KnownFindings};

const LIST_WATCH: &str = "list-watch";
const STREAMING_LIST: &str = "streaming-list";

/// A violation, and the part of kube that is to blame for it, if any.
#[derive(Clone)]
pub(crate) struct Blamed {
    pub(crate) violation: Violation,
    pub(crate) inherited: Option<&'static str>,
}

/// Runs the subject's bare watcher on the same scenario, if there is anything to blame it for.
pub(crate) fn blame(
    watchdog: &Watchdog,
    (subject, scenario): (&Subject, &Scenario),
    trace: &Trace,
    violations: Vec<Violation>,
) -> Vec<Blamed> {
    let bare = (!violations.is_empty()).then(|| watchdog.play_bare(subject, scenario, trace));
    let test = bare.flatten().map(|bare| is_inherited(&trace.subject, bare));
    let streaming = trace.subject.strategy == Strategy::StreamingList;
    let blamed = violations.into_iter().map(|violation| {
        let inherited = match &test {
            Some(test) if test(&violation) && streaming => Some(STREAMING_LIST),
            Some(test) if test(&violation) => Some(LIST_WATCH),
            _ => adapter_to_blame(trace, &violation),
        };
        Blamed { violation, inherited }
    });
    blamed.collect()
}

/// Some promises say which of kube's adapters feeds a consumer, and so take on its known findings.
fn adapter_to_blame(trace: &Trace, violation: &Violation) -> Option<&'static str> {
    static KNOWN: LazyLock<KnownFindings> = LazyLock::new(KnownFindings::bundled);
    let adapters = |promise| match promise {
        Promise::Reconciles => &["controller"][..],
        Promise::Touches => &["touched-objects", "reflect-shared"],
        Promise::Generations => &["predicate-filter"],
        _ => &[],
    };
    let consumer = trace.subject.consumers.get(violation.consumer?)?;
    adapters(consumer.promise).iter().copied().find(|adapter| {
        let identity = (*adapter, violation.rule.name, violation.cause.as_str());
        *adapter != trace.subject.name && KNOWN.iter().any(|known| known.identity() == identity)
    })
}

impl KnownFindings {
    /// Lets a subject inherit what this list has for the bare watcher. One that makes other requests
    /// than that watcher can meet its bug in a scenario where it does not, however short.
    pub(crate) fn hand_down(&self, subject: &Subject, findings: &mut [Finding]) {
        let own = |f: &&mut Finding| f.subject == subject.name() && f.inherited.is_none();
        for finding in findings.iter_mut().filter(own).filter(|_| subject.is_built_on_watcher()) {
            let has = |bare: &&str| {
                self.iter().any(|known| known.identity() == (bare, &finding.rule, &finding.cause))
            };
            finding.inherited = [LIST_WATCH, STREAMING_LIST].into_iter().find(has).map(Into::into);
        }
    }
}

impl Blamed {
    pub(crate) fn finding(&self, scenario: &Scenario, trace: &Trace) -> Finding {
        Finding {
            known: self.inherited.is_some(),
            inherited: self.inherited.map(Into::into),
            warning: trace.subject.lenient && self.violation.level == Level::Should,
            ..Finding::of(scenario, trace, &self.violation)
        }
    }
}
