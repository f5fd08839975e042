//! Which rules a client in another process was judged by, and on which wire.

use watchcheck_model::{Request, Rule, Trace, View, client_rules, needs_silence};

use super::{Report, Skipped};

impl Report {
    /// Fills `checked` and `skipped` for another process whose traces have this view.
    pub(crate) fn cover_client(&mut self, subject: &str, view: View, met_silence: bool) {
        let shows = |view, name| client_rules(view).any(|rule| rule.name == name);
        let reason = |rule: &Rule| match rule.name {
            _ if needs_silence(rule) && !met_silence => {
                Some("it needs minutes of silence; ask for it with --slow")
            }
            name if shows(view, name) => None,
            name if shows(View::Cache, name) => Some("the command printed no `apply` line"),
            name if shows(View::Outside, name) => Some("the command printed no `synced` line"),
            _ => Some("it cannot be seen from outside the process"),
        };
        let checked = self.checked.entry(subject.into()).or_default();
        for rule in client_rules(View::Inside) {
            match reason(rule) {
                None => checked.push(rule.name.into()),
                Some(why) => {
                    self.skipped.push(Skipped { rule: rule.name.into(), reason: why.into() })
                }
            }
        }
    }

    /// Fills `transports`.
    pub(crate) fn note_transports<'a>(&mut self, traces: impl IntoIterator<Item = &'a Trace>) {
        for request in traces.into_iter().flat_map(|trace| &trace.requests) {
            let verb = if request.watch { "watch" } else { "list" };
            self.transports.entry(verb.into()).or_default().insert(transport(request));
        }
    }

    /// Makes the run inconclusive unless the subject was judged by this rule, and could have
    /// broken it.
    #[cfg(all(feature = "net", unix))]
    pub(crate) fn require(&mut self, subject: &str, rule: &str) {
        if let super::coverage::RuleOutcome::NotChecked(why) = self.outcome(subject, rule) {
            let doubt = format!("{rule} is required, but {why}");
            self.inconclusive.push(doubt);
        }
    }
}

fn transport(request: &Request) -> String {
    let parts = [
        Some(request.wire.carrier.name()),
        request.wire.tls.then_some("TLS"),
        Some(if request.wire.protobuf { "protobuf" } else { "JSON" }),
        request.metadata_only.then_some("metadata only"),
        request.gzip.then_some("accepts gzip"),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}
