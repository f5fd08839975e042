//! A correct client, which shows that the rules can be met, and faults to seed into it, which show
//! that they can be broken.

mod backoff;
mod client;
mod saboteur;
mod seeded;

pub use seeded::SeededFault;

use crate::{ClientConfig, Millis, Move, Observation, Request, RequestId, Run, Seen, Strategy};
use client::Client;
use saboteur::Saboteur;

/// What the client does in response to a reply or a timer.
enum Act {
    Ask(Request),
    HangUp,
    /// Replaces the one timer.
    SetTimer(Millis),
    Observe(Observation),
    ReplaceCache(Vec<Seen>),
    Store(Seen),
    Evict(Seen),
}

/// Plays `run` to its end against the reference client, in virtual time.
pub fn run_reference(
    run: &mut Run,
    config: &ClientConfig,
    strategy: Strategy,
    fault: Option<SeededFault>,
) {
    let mut driver =
        Driver { now: 0, timer: 0, connection: None, saboteur: fault.map(Saboteur::new) };
    let mut client = Client::new(config, strategy);
    let mut replies = Vec::new();
    client.wake(0);
    driver.perform(&mut client, run);
    loop {
        match run.next(driver.now) {
            Move::Done => return,
            Move::Wait(until) if until < driver.timer => driver.now = until,
            Move::Wait(_) => {
                driver.now = driver.now.max(driver.timer);
                client.wake(driver.now);
                driver.perform(&mut client, run);
            }
            Move::Send => {
                replies.extend(run.outgoing().map(|(id, reply)| (id, reply.clone())));
                for (id, mut reply) in replies.drain(..) {
                    if driver.connection == Some(id)
                        && driver.saboteur.as_mut().is_none_or(|it| it.admits(&mut reply))
                    {
                        client.take(driver.now, &reply);
                        driver.perform(&mut client, run);
                    }
                }
            }
        }
    }
}

struct Driver {
    now: Millis,
    timer: Millis,
    connection: Option<RequestId>,
    saboteur: Option<Saboteur>,
}

impl Driver {
    fn perform(&mut self, client: &mut Client, run: &mut Run) {
        if let Some(saboteur) = &mut self.saboteur {
            saboteur.distort(client.acts());
        }
        for act in client.acts().drain(..) {
            match act {
                Act::Ask(request) => self.connection = Some(run.ask(self.now, request)),
                Act::HangUp => {
                    if let Some(id) = self.connection.take() {
                        run.hang_up(self.now, id);
                    }
                }
                Act::SetTimer(delay) => self.timer = self.now.saturating_add(delay),
                Act::Observe(observation) => run.observe(self.now, observation),
                Act::ReplaceCache(mut objects) => run.cache_holds(self.now, &mut objects),
                Act::Store(seen) => run.cache_sets(self.now, seen.key, Some(seen.version)),
                Act::Evict(seen) => run.cache_sets(self.now, seen.key, None),
            }
        }
    }
}
