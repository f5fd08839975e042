use super::{Comparison, ControllerRule, Misstep};
use crate::controller::Abort;
use crate::controller::likeness::kind_of;
use crate::controller::trace::Happening;
use crate::{Level, Rule};

pub(super) static RULE: ControllerRule = ControllerRule {
    rule: Rule {
        name: "comes-to-rest",
        level: Level::Must,
        guarantee: "Once faults and edits stop, writes that change something stop, and stay stopped.",
        source: "https://www.usenix.org/conference/osdi24/presentation/sun-xudong",
    },
    causes: &["keeps-changing-*", "wakes-itself-through-*", "floods", "crash-loop"],
    is_exercised: |comparison| comparison.trace.write_count() > 0,
    check,
};

fn check(comparison: &Comparison) -> Vec<Misstep> {
    let missteps = comparison.trace.happenings().filter_map(|(entry, happening)| {
        let (cause, actual) = match happening {
            Happening::Echo(object, fields) => (
                format!("wakes-itself-through-{}", kind_of(object)),
                format!(
                    "it writes {object} again and again, and changes only {}",
                    fields.join(", ")
                ),
            ),
            Happening::Aborted(abort @ Abort::Restless(object)) => {
                (format!("keeps-changing-{}", kind_of(object)), abort.to_string())
            }
            Happening::Aborted(abort @ Abort::Flood(_)) => ("floods".into(), abort.to_string()),
            Happening::Aborted(abort @ Abort::CrashLoop) => {
                ("crash-loop".into(), abort.to_string())
            }
            _ => return None,
        };
        Some(Misstep::new(
            cause,
            entry,
            "a controller that waits when there is nothing to do",
            actual,
        ))
    });
    missteps.collect()
}
