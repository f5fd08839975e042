//! The controller's calls. Each waits a moment, and those that wait together are taken in the order of
//! their names, so that the order of the controller's tasks decides nothing.

use std::collections::{BTreeMap, BTreeSet};

use super::ControllerRun;
use super::life::Life;
use crate::api::{Answer, Head};
use crate::cluster::{Call, Delivery, Manifest, Outcome, Verb, generated_prefix, is_unmodelled};
use crate::controller::trace::{CallRecord, Happening, Writer};
use crate::controller::{Abort, Effect, Moment};
use crate::{Key, Millis, RequestId, Status};

const LATENCY: Millis = 1;
/// How long the answer to an echo takes, unless something else happens first.
const ECHO_LATENCY: Millis = 60_000;

#[derive(Default)]
pub(super) struct Calls {
    next_id: RequestId,
    /// By when they are due, their text and their id.
    waiting: BTreeMap<(Millis, String, RequestId), Stage>,
    /// How often each has been taken in this step.
    counts: BTreeMap<String, u32>,
    /// Each with its status code, since the last change.
    since_change: BTreeSet<(String, u16)>,
    /// The same for bookkeeping and resumed watches, which go on whatever changes, since the last start.
    routine: BTreeSet<(String, u16)>,
}

enum Stage {
    New(Result<Call, Box<Status>>),
    /// It has had its moment, and been held up.
    Held(Call, Moment),
    /// The same, and its caller has been told that it failed.
    Abandoned(Call, Moment),
    Answered(Delivery),
    Echoed(Delivery),
}

impl Calls {
    pub(super) fn due(&self) -> Option<Millis> {
        self.waiting.first_key_value().map(|((due, ..), _)| *due)
    }

    pub(super) fn begin_step(&mut self) {
        self.counts.clear();
    }

    pub(super) fn note_change(&mut self, now: Millis) {
        self.since_change.clear();
        self.release_echoes(now);
    }

    pub(super) fn release_echoes(&mut self, now: Millis) {
        let echoes: Vec<_> =
            self.waiting.extract_if(.., |_, stage| matches!(stage, Stage::Echoed(_))).collect();
        self.waiting
            .extend(echoes.into_iter().map(|((_, text, id), stage)| ((now, text, id), stage)));
    }

    /// A call that the server has taken on outlives its caller.
    pub(super) fn forget_all(&mut self) {
        self.waiting.retain(|_, stage| matches!(stage, Stage::Abandoned(..)));
        self.since_change.clear();
        self.routine.clear();
    }
}

impl ControllerRun {
    /// Takes a request, which a later move answers.
    pub fn receive(&mut self, now: Millis, head: Head, body: &[u8]) -> RequestId {
        self.set_time(now);
        let id = self.calls.next_id;
        self.calls.next_id += 1;
        if self.is_done || matches!(self.life, Life::Down { .. }) {
            return id;
        }
        let unknown = || format!("{} {}", head.method.as_str().to_lowercase(), head.uri.path());
        let (text, stage) = match self.cluster.discover(head) {
            Some(answer) => (unknown(), Stage::Answered(Delivery::Answer(answer.into()))),
            None => {
                let call = self.cluster.decode(head, body);
                if call.as_ref().is_err_and(|no| no.code == 404) && head.query().contains("limit=")
                {
                    self.limit_unknown_lists(head.uri.path());
                }
                (
                    call.as_ref().map_or_else(|_| unknown(), |call| self.text_of(call)),
                    Stage::New(call),
                )
            }
        };
        self.limit_calls(&text);
        self.calls.waiting.insert((now + LATENCY, text, id), stage);
        id
    }

    pub(super) fn answer_a_call(&mut self) -> bool {
        let Some(first) = self.calls.waiting.first_entry().filter(|it| it.key().0 <= self.now)
        else {
            return false;
        };
        let ((_, text, id), stage) = first.remove_entry();
        match stage {
            Stage::Answered(delivery) | Stage::Echoed(delivery) => self.send(id, delivery),
            Stage::Held(call, moment) => self.carry_out(id, &call, moment),
            Stage::Abandoned(call, moment) => _ = self.perform(&call, moment),
            Stage::New(call) => {
                let count = self.calls.counts.entry(text.clone()).or_default();
                *count += 1;
                let moment = Moment { step: self.steps.latest, call: Some((text, *count)) };
                match call {
                    Ok(call) => self.disturb(id, call, moment),
                    Err(refusal) => self.refuse(id, None, moment, refusal),
                }
            }
        }
        true
    }

    fn disturb(&mut self, id: RequestId, call: Call, moment: Moment) {
        let effects = self.begin_disturbances(&moment, Some(&call));
        let later = (self.now + self.setup.pace.lag, moment.call.clone().unwrap_or_default().0, id);
        let has = |effect: Effect| effects.contains(&effect);
        if effects.iter().any(|effect| matches!(effect, Effect::Crash | Effect::Rewind(_))) {
            _ = self.perform(&call, moment);
        } else if has(Effect::Refuse) {
            self.refuse(id, Some(&call), moment, Status::typical(500));
        } else if has(Effect::Lose) {
            _ = self.perform(&call, moment);
            self.answer(id, Delivery::Reset, true, false);
        } else if has(Effect::Late) {
            self.refuse(id, Some(&call), moment.clone(), Status::typical(504));
            self.calls.waiting.insert(later, Stage::Abandoned(call, moment));
        } else if has(Effect::Delay) {
            self.calls.waiting.insert(later, Stage::Held(call, moment));
        } else {
            self.carry_out(id, &call, moment);
        }
    }

    fn carry_out(&mut self, id: RequestId, call: &Call, moment: Moment) {
        if let Verb::Watch(request) = &call.verb {
            return self.open_watch(id, call, request, moment);
        }
        let (outcome, is_echo) = self.perform(call, moment);
        let has_failed = outcome.is_err();
        let answer = outcome.map_or_else(Answer::failure, |success| success.answer());
        self.answer(id, Delivery::Answer(answer.into()), has_failed, is_echo);
    }

    /// Also tells whether it was an echo.
    fn perform(&mut self, call: &Call, moment: Moment) -> (Outcome, bool) {
        let target = self.target_of(call);
        let outcome = match &call.verb {
            Verb::List(request) => {
                let replica = self.replica_for(call, request);
                self.cluster.list(call, request, replica)
            }
            _ => self.cluster.perform(call),
        };
        self.note_call(Some(call), moment, target, outcome.as_ref().err().cloned());
        (outcome, self.note_writes(Writer::Controller))
    }

    pub(super) fn refuse(
        &mut self,
        id: RequestId,
        call: Option<&Call>,
        moment: Moment,
        refusal: Box<Status>,
    ) {
        self.note_call(
            call,
            moment,
            call.and_then(|call| self.target_of(call)),
            Some(refusal.clone()),
        );
        self.answer(id, Delivery::Answer(Answer::failure(refusal).into()), true, false);
    }

    /// The answer waits behind the events that the call has caused.
    fn answer(&mut self, id: RequestId, delivery: Delivery, is_failure: bool, is_echo: bool) {
        self.life.note_answer(is_failure);
        let (due, stage) = match is_echo {
            true => (self.now + ECHO_LATENCY, Stage::Echoed(delivery)),
            false => (self.now, Stage::Answered(delivery)),
        };
        self.calls.waiting.insert((due, String::new(), id), stage);
    }

    pub(super) fn note_call(
        &mut self,
        call: Option<&Call>,
        moment: Moment,
        target: Option<String>,
        refusal: Option<Box<Status>>,
    ) {
        let text = moment.call.clone().unwrap_or_default().0;
        let unmodelled = refusal.as_ref().filter(|it| is_unmodelled(it));
        let limit = unmodelled.map(|it| Abort::Limit(format!("`{text}`: {}", it.message)));
        let (verb, request) = match call.map(|call| &call.verb) {
            Some(verb @ (Verb::List(request) | Verb::Watch(request))) => {
                (verb.name(), Some(request))
            }
            verb => (verb.map_or("request", Verb::name), None),
        };
        let is_routine = call.is_some_and(|call| call.kind.label == "Lease")
            || request.is_some_and(|request| request.resumes_from().is_some());
        let earlier =
            if is_routine { &mut self.calls.routine } else { &mut self.calls.since_change };
        let is_new = earlier.insert((text, refusal.as_ref().map_or(200, |it| it.code)));
        let written = &self.cluster.writes()[self.write_times.len()..];
        let record = CallRecord {
            moment,
            verb,
            is_write: call.is_some_and(|call| call.verb.is_write()),
            kind: call.map(|call| call.kind.clone()),
            target,
            refusal,
            is_repeat: !is_new && !written.iter().any(|it| self.counts(it)),
            is_early: self.is_starting(),
            reads_replica: call
                .zip(request)
                .is_some_and(|(call, it)| self.cluster.reads_replica(call, it)),
        };
        if !record.is_repeat {
            self.steps.note_call(self.now);
        }
        self.record(Happening::Call(record));
        limit.into_iter().for_each(|limit| self.abort(limit));
    }

    fn target_of(&self, call: &Call) -> Option<String> {
        let object = self.cluster.get(&call.kind, &Key::new(&call.namespace, &call.name))?;
        Some(self.trace.name_of_object(&call.kind, object))
    }

    /// Such as `patch App a/x/status`.
    fn text_of(&self, call: &Call) -> String {
        let (verb, kind) = (call.verb.name(), &call.kind);
        let generated = format!("{}*", generated_prefix(call.body.meta("generateName")));
        let name = match call.verb {
            Verb::List(_) | Verb::Watch(_) | Verb::DeleteCollection(_) => {
                return format!("{verb} {}", kind.label);
            }
            _ if self.has_varying_names(kind) => "*",
            Verb::Create if call.body.name().is_empty() => &generated,
            Verb::Create => call.body.name(),
            _ => &call.name,
        };
        let subresource = if call.on_status { "/status" } else { "" };
        format!("{verb} {}{subresource}", self.trace.name_of(kind, &call.namespace, name))
    }
}
