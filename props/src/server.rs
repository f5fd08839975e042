//! Probes a real server and reports on it.

use watchcheck_harness::probe::{Probed, Prober, Target};
use watchcheck_model::server_check::{
    Complaint, SERVER_RULES, ServerRule, Transcript, unsupported,
};

use crate::escape::printable_json;
use crate::policy::Policy;
use crate::report::Mode;
use crate::rule_index::{rule_among, server_rules};
use crate::{
    Error, EvidenceLine, Finding, KnownFinding, KnownFindings, Report, Skipped, shell_word,
};

/// A probe of a server, and how to judge it.
///
/// ```no_run
/// use watchcheck::prober::{Prober, Target};
/// use watchcheck::{ServerCheck, Verdict};
///
/// let target = Target::Url("http://127.0.0.1:8080".into());
/// let check = ServerCheck::new(Prober::new(target, "configmaps.v1".parse()?));
/// let report = check.run()?;
/// assert_eq!(report.verdict(), Verdict::Pass, "{report}");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
#[must_use = "nothing is sent until `run` is called"]
pub struct ServerCheck {
    probe: Prober,
    rules: Vec<&'static ServerRule>,
    known: KnownFindings,
    strict: bool,
}

/// A report, and the error that ended its probe.
#[derive(Debug)]
#[non_exhaustive]
pub struct ServerOutcome {
    /// What was found. With an error it is no pass.
    pub report: Report,
    /// A refusal part-way, or the objects that could not be removed.
    pub error: Option<Error>,
}

impl ServerCheck {
    /// Judges by every server rule, with no known findings.
    pub fn new(probe: Prober) -> Self {
        let rules = SERVER_RULES.iter().collect();
        Self { probe, rules, known: KnownFindings::default(), strict: false }
    }

    /// Judges only by the rules with these names, or by all if there are none, except `skip`.
    pub fn rules(mut self, only: &[String], skip: &[String]) -> Result<Self, Error> {
        for name in only.iter().chain(skip) {
            rule_among("server rule", server_rules().collect(), name)?;
        }
        let among = |list: &[String], name: &str| list.iter().any(|entry| entry == name);
        self.rules.retain(|server| {
            (only.is_empty() || among(only, server.rule.name)) && !among(skip, server.rule.name)
        });
        if self.rules.is_empty() {
            return Err(Error("every rule is skipped".into()));
        }
        Ok(self)
    }

    /// Accepts these findings. Their subject is the resource.
    pub fn known(self, known: KnownFindings) -> Self {
        Self { known, ..self }
    }

    /// Whether a *should* finding fails the run, instead of being a warning.
    pub fn strict(self, strict: bool) -> Self {
        Self { strict, ..self }
    }

    /// Probes and judges. Unless the run passes with no finding, [`Report::save`] also writes every
    /// request and answer. An error means that the server could not be probed or cleaned up.
    pub fn run(&self) -> Result<Report, Error> {
        let ServerOutcome { report, error } = self.attempt()?;
        error.map_or(Ok(report), Err)
    }

    /// Like [`run`](Self::run), but keeps what was found before an error, such as a failed
    /// clean-up. It fails only if the server gave no list at all.
    pub fn attempt(&self) -> Result<ServerOutcome, Error> {
        let probed = self.probe.attempt().map_err(|error| Error(error.to_string()))?;
        let mut report = self.judge(&probed);
        if !report.findings.is_empty() || !report.inconclusive.is_empty() {
            let json = serde_json::to_string(&probed.transcript).expect("it has no maps");
            report.enclosures.transcript = Some(printable_json(&json));
        }
        Ok(ServerOutcome { report, error: probed.error.map(|error| Error(error.to_string())) })
    }

    fn judge(&self, Probed { transcript, cut_off, notes, leftovers, .. }: &Probed) -> Report {
        let (mut report, subject) = (Report::new(Mode::Server), self.probe.resource.to_string());
        report.cases = (transcript.lists.len() + transcript.watches.len()) as u64;
        let (mut checked, mut held) = (Vec::new(), Vec::new());
        for server in SERVER_RULES {
            let judgement = server.judge(transcript);
            let reason = match judgement.unchecked {
                _ if !self.rules.iter().any(|r| r.rule == server.rule) => "not selected".into(),
                Some(_) if cut_off.is_some() => "the probe was cut off".into(),
                Some(reason) if judgement.needs_writes && self.probe.template.is_none() => {
                    format!("{reason}, which takes --write")
                }
                Some(reason) => reason.into(),
                None => {
                    checked.push(server);
                    held.extend(judgement.complaints.is_empty().then_some(server.rule.name));
                    let findings = judgement.complaints.into_iter();
                    report.findings.extend(findings.map(|c| self.finding(server, c)));
                    continue;
                }
            };
            report.skipped.push(Skipped { rule: server.rule.name.into(), reason });
        }
        let names = checked.iter().map(|server| server.rule.name.into());
        report.checked.insert(subject.clone(), names.collect());

        let hollow = || self.hollowness(transcript, &checked).map(str::to_owned);
        report.inconclusive.extend(cut_off.clone().or_else(hollow));
        report.inconclusive.extend(leftovers.clone());

        report.notes.extend(notes.iter().cloned());
        let features = unsupported(transcript).into_iter();
        report
            .notes
            .extend(features.map(|(name, answer)| format!("unsupported: {name} ({answer})")));
        report.notes.extend(server_errors(transcript));
        if !held.is_empty() {
            let extent = if cut_off.is_some() { " until the probe was cut off" } else { "" };
            report.notes.push(format!("held{extent}: {}", held.join(", ")));
        }
        if self.probe.template.is_some() {
            let (count, seed) = (transcript.writes.len(), self.probe.seed);
            let fate = if leftovers.is_none() { "; their objects are removed" } else { "" };
            report.notes.push(format!("{count} writes from seed {seed}{fate}"));
        }
        // Only a whole run with writes looks for every cause.
        if self.probe.template.is_some() && cut_off.is_none() {
            let own = self.known.iter().filter(|known| known.subject == subject);
            let is_shown = |known: &KnownFinding| {
                report.findings.iter().any(|finding| known.matches(&finding.rule, &finding.cause))
            };
            let gone = own.filter(|known| held.contains(&known.rule.as_str()) && !is_shown(known));
            gone.collect::<Vec<_>>().iter().for_each(|known| report.add_stale(known.id()));
        }
        report.conclude(&Policy::for_one(&self.known, &subject, self.strict), transcript.now);
        report
    }

    /// Why a probe that ran to its end has not checked what it was for.
    fn hollowness(&self, transcript: &Transcript, checked: &[&ServerRule]) -> Option<&'static str> {
        let about_events = |rules: &[&ServerRule]| rules.iter().any(|rule| rule.is_about_events());
        if self.rules.iter().any(|rule| rule.is_about_watches()) && !transcript.is_watchable() {
            Some("the server took on no watch")
        } else if checked.is_empty() {
            Some("no selected rule could be checked")
        } else if about_events(&self.rules) && !about_events(checked) {
            Some("no rule about watches could be checked")
        } else {
            None
        }
    }

    fn finding(&self, server: &ServerRule, complaint: Complaint) -> Finding {
        let Complaint { cause, level, method, request, observed, required } = complaint;
        Finding {
            level,
            expected: required,
            actual: observed,
            evidence: vec![EvidenceLine {
                text: format!("{method} {request}"),
                guilty: true,
                columns: None,
            }],
            reproduce: (method == "GET").then(|| kubectl_get(&self.probe.target, &request)),
            ..Finding::new(&self.probe.resource.to_string(), &server.rule, cause)
        }
    }
}

/// The command that sends a request again.
fn kubectl_get(target: &Target, request: &str) -> String {
    let get = format!("kubectl get --raw {}", shell_word(request));
    match target {
        // Otherwise kubectl would send the credentials of its own kubeconfig there.
        Target::Url(url) => format!("{get} --server {} --kubeconfig /dev/null", shell_word(url)),
        Target::Kubeconfig { path, context } => {
            let context = context.iter().map(|name| format!(" --context {}", shell_word(name)));
            let (context, word) = (context.collect::<String>(), shell_word(path));
            // kubectl merges a list of files only from the variable.
            if path.exists() {
                format!("{get} --kubeconfig {word}{context}")
            } else {
                format!("KUBECONFIG={word} {get}{context}")
            }
        }
    }
}

/// No rule blames an outage, but the report must not hide one.
fn server_errors(transcript: &Transcript) -> Option<String> {
    let lists = transcript.lists.iter().map(|list| (&list.url, list.refusal()));
    let watches = transcript.watches.iter().map(|watch| (&watch.url, watch.refusal()));
    let refused = lists.chain(watches).filter_map(|(url, refusal)| Some((url, refusal?)));
    let failed: Vec<_> = refused.filter(|(_, r)| r.code == 429 || r.code >= 500).collect();
    let (url, refusal) = failed.first()?;
    Some(format!("requests that got 429 or 5xx: {}; the first was {url} ({refusal})", failed.len()))
}
