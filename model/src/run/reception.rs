//! Takes an HTTP request from a subject in this process, and decides who answers it.

use http::Method;

use super::Run;
use super::attribution::{Attribution, Owner};
use super::stage::PLAYED;
use crate::api::{Answer, Api, Head, Route, Writer};
use crate::{Key, Millis, RequestId, Settings, Version};

/// How many different early calls are remembered.
const EARLY_CALLS_MAX: usize = 8;

/// What became of a request.
#[derive(Debug)]
pub enum Receipt {
    /// It is the watcher's. Its replies come with the run's moves.
    Queued {
        /// Its place among the run's requests.
        id: RequestId,
        /// What turns them into bytes.
        writer: Writer,
    },
    /// It is not, and stays out of the trace.
    Answered(Box<Answer>),
}

/// What a pipeline did beside watching.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Asides {
    /// How many writes it made, which change nothing.
    pub ignored_writes: u64,
    /// The calls that came before the watcher's first request, such as `GET /version`.
    pub early_calls: Vec<String>,
    /// Whether it read the played collection other than through its watcher.
    pub read_store: bool,
}

impl Run {
    /// The subject sent this request to `api`.
    pub fn receive(&mut self, now: Millis, api: &Api, head: Head) -> Receipt {
        let answer = match api.route(head) {
            Route::Lane(request) => {
                let may_be_aside =
                    self.subject.settings() == Settings::Observed && request.is_first_page();
                if !may_be_aside
                    || self.lists.record(&request, &self.stage, &self.held_to) == Owner::Watcher
                {
                    let writer = Writer::new(&request, self.stage.server());
                    return Receipt::Queued { id: self.ask(now, request), writer };
                }
                self.asides.read_store = true;
                api.whole_list(self.stage.server(), &request)
            }
            Route::Call(call) => {
                self.asides.read_store = true;
                // The service of a subject in this process cannot read a body.
                let outcome = api.carry_out(&mut self.stage.store, PLAYED, &call, &[]);
                outcome.unwrap_or_else(Answer::failure)
            }
            Route::Fixed(outcome) => outcome.unwrap_or_else(Answer::failure),
        };
        self.note_call(head);
        self.count_aside(now);
        Receipt::Answered(Box::new(answer))
    }

    /// The version that a consumer finds if it asks the server for this object now.
    pub fn look_up(&self, key: &Key) -> Option<Version> {
        self.server().get_in(&self.held_to.scope, key).map(|object| object.version)
    }

    /// The subject read the played collection, and no reply in the trace says so.
    pub fn read_aside(&mut self) {
        self.asides.read_store = true;
    }

    /// What the subject has done beside watching.
    pub fn asides(&self) -> &Asides {
        &self.asides
    }

    /// Says what is known of the pipeline's lists. Call it before the run starts.
    pub fn attribute(&mut self, known: Attribution) {
        self.lists.known = known;
    }

    /// What to play the scenario again with, if this run took a list of the watcher's for another's.
    pub fn better_attribution(&self) -> Option<Attribution> {
        self.lists.better_attribution(&self.stage.journal)
    }

    fn note_call(&mut self, head: Head) {
        self.asides.ignored_writes += u64::from(head.method != Method::GET);
        let early_calls = &mut self.asides.early_calls;
        if self.stage.journal.requests().is_empty() && early_calls.len() < EARLY_CALLS_MAX {
            let call = format!("{} {}", head.method, head.uri.path());
            if !early_calls.contains(&call) {
                early_calls.push(call);
            }
        }
    }
}
