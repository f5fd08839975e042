//! A client that does as the test says. The server starts with a/x at 2 and a/y at 3.

use watchcheck_model::{
    Aim, BodyFormat, Carrier, ConsumerInfo, Event, InitialObject, Key, Labels, Millis, Move,
    Observation, Promise, Quirk, Request, RequestId, Role, Run, Scenario, Seen, Step, Strategy,
    SubjectInfo, Timing, Token, Trace, Version, VersionMatch, VersionParam, View, Wire, judge,
};

pub(crate) const NONE: [&str; 0] = [];
pub(crate) const ANSWER: Step = Step::Answer {};
pub(crate) const SYNC: Step = Step::Sync {};
pub(crate) const CLOSE: Step = Step::Close { bytes: 0, times: 1 };
pub(crate) const EXPIRE: Step = Step::Error { status: 410, times: 1 };
pub(crate) const LAG: Step = Step::Lag { writes: 1 };
pub(crate) const FAILS_MIDWAY: Step = Step::EndAfter { events: 1, status: Some(500), times: 1 };
pub(crate) const RESTORE: Step = Step::Restore { writes: 1 };
pub(crate) const SLOW: Step = Step::Slow { on: Aim::Any, seconds: 100, after_headers: false };
pub(crate) const BLACKHOLE: Step = Step::Blackhole {};
pub(crate) const EXPIRE_TOKEN: Step = Step::ExpireToken {};
/// What the server starts with.
pub(crate) const BOTH: &[(&str, Version)] = &[("x", 2), ("y", 3)];

pub(crate) fn key(name: &str) -> Key {
    Key::new("a", name)
}

pub(crate) fn seen(name: &str, version: Version) -> Seen {
    Seen { key: key(name), version }
}

pub(crate) fn update(name: &str) -> Step {
    Step::Update { object: key(name) }
}

pub(crate) fn delete(name: &str) -> Step {
    Step::Delete { object: key(name) }
}

pub(crate) fn fail(status: u16, times: u32) -> Step {
    Step::Fail { on: Aim::Any, status, body: BodyFormat::Json, times }
}

pub(crate) fn throttle(seconds: u32) -> Step {
    Step::Throttle { on: Aim::Any, status: 429, body: BodyFormat::Json, seconds, times: 1 }
}

pub(crate) fn list() -> Request {
    Request::default()
}

pub(crate) fn not_older_than(version: Version) -> Request {
    let version_match = Some(VersionMatch::NotOlderThan);
    Request { version: VersionParam::At(version), version_match, ..list() }
}

pub(crate) fn first_page() -> Request {
    Request { limit: Some(1), ..list() }
}

pub(crate) fn page_after(name: &str) -> Request {
    Request { token: Some(Token { version: 3, after: Some(key(name)) }), ..first_page() }
}

/// A watch with no version.
pub(crate) fn fresh_watch() -> Request {
    Request { watch: true, bookmarks: true, ..list() }
}

pub(crate) fn watch(version: Version) -> Request {
    Request { version: VersionParam::At(version), ..fresh_watch() }
}

pub(crate) fn on_connection(number: u32) -> Request {
    Request { wire: Wire { carrier: Carrier::Http2(number), ..Wire::default() }, ..watch(3) }
}

pub(crate) fn with_token(expired_before: u32) -> Request {
    Request { wire: Wire { token: Some(expired_before), ..Wire::default() }, ..watch(3) }
}

pub(crate) fn stream() -> Request {
    let version_match = Some(VersionMatch::NotOlderThan);
    Request { initial_events: Some(true), version_match, ..fresh_watch() }
}

pub(crate) fn at_any_version(request: Request) -> Request {
    Request { version: VersionParam::Any, ..request }
}

pub(crate) fn scenario(quirks: &[Quirk], steps: &[Step]) -> Scenario {
    let object = |name| InitialObject { object: key(name), labels: Labels::default() };
    let objects = vec![object("x"), object("y")];
    let mut scenario = Scenario { objects, steps: steps.to_vec(), ..Scenario::default() };
    scenario.server.quirks = quirks.to_vec();
    scenario
}

pub(crate) fn subject(view: View) -> SubjectInfo {
    let role = if view == View::Inside { Role::Client } else { Role::Process };
    SubjectInfo { view, ..SubjectInfo::new("puppet".into(), Strategy::Unknown, role) }
}

#[derive(Clone)]
pub(crate) struct Puppet {
    run: Run,
    now: Millis,
}

impl Puppet {
    pub(crate) fn of(subject: SubjectInfo, scenario: &Scenario) -> Self {
        let mut run = Run::new(scenario, subject, Timing::ENDLESS);
        run.last_until(Millis::MAX);
        Self { run, now: 0 }
    }

    pub(crate) fn new(view: View, quirks: &[Quirk], steps: &[Step]) -> Self {
        Self::of(subject(view), &scenario(quirks, steps))
    }

    /// Another process, which prints its cache and its syncs.
    pub(crate) fn outside(steps: &[Step]) -> Self {
        Self::new(View::Outside, &[], steps)
    }

    /// A client in this process, which shows all.
    pub(crate) fn inside(steps: &[Step]) -> Self {
        Self::new(View::Inside, &[], steps)
    }

    /// Code in this process, which shows a cache and its readiness.
    pub(crate) fn pipeline(steps: &[Step]) -> Self {
        Self::of(SubjectInfo { in_process: true, ..subject(View::Outside) }, &scenario(&[], steps))
    }

    /// The same with one consumer.
    pub(crate) fn promising(promise: Promise, steps: &[Step]) -> Self {
        let mut puppet = Self::pipeline(steps);
        puppet.run.join(ConsumerInfo { name: "consumer".into(), promise, pausable: true });
        puppet
    }

    pub(crate) fn ask(mut self, request: Request) -> Self {
        self.run.ask(self.now, request);
        self.after(0)
    }

    /// Lets time pass, and the server do all that it can.
    pub(crate) fn after(mut self, delay: Millis) -> Self {
        self.now += delay;
        while self.run.next(self.now) == Move::Send {}
        self
    }

    /// Asks once after each delay.
    pub(crate) fn retries(
        self,
        request: &Request,
        delays: impl IntoIterator<Item = Millis>,
    ) -> Self {
        delays.into_iter().fold(self, |puppet, delay| puppet.after(delay).ask(request.clone()))
    }

    pub(crate) fn list(self) -> Self {
        self.ask(list())
    }

    pub(crate) fn watch(self, version: Version) -> Self {
        self.ask(watch(version))
    }

    /// Version 0 stands for a delete.
    pub(crate) fn prints(mut self, lines: &[(&str, Version)]) -> Self {
        for &(name, version) in lines {
            self.run.cache_sets(self.now, key(name), (version > 0).then_some(version));
        }
        self
    }

    /// The same for the consumer.
    pub(crate) fn learns(self, news: &[(&str, Version)]) -> Self {
        news.iter().fold(self, |puppet, &(name, version)| {
            let version = (version > 0).then_some(version);
            puppet.shows(Observation::Learned { consumer: 0, key: key(name), version })
        })
    }

    pub(crate) fn shows(mut self, observation: Observation) -> Self {
        self.run.observe(self.now, observation);
        self
    }

    pub(crate) fn complains(self, status: Option<u16>) -> Self {
        self.shows(Observation::Error { status, message: "it failed".into() })
    }

    pub(crate) fn hangs_up(mut self, request: RequestId) -> Self {
        self.run.hang_up(self.now, request);
        self.after(0)
    }

    pub(crate) fn emits(self, event: Event) -> Self {
        self.shows(Observation::Event(event))
    }

    pub(crate) fn synced(self) -> Self {
        self.shows(Observation::Ready)
    }

    /// Lists, and shows the two objects as a correct client does.
    pub(crate) fn loads(self) -> Self {
        self.emits(Event::SyncStart).list().emits(Event::SyncEnd).prints(BOTH).synced()
    }

    pub(crate) fn trace(mut self) -> Trace {
        self.run.conclude(self.now);
        self.run.finish()
    }

    pub(crate) fn causes(self, rule: &str) -> Vec<String> {
        let found = judge(&self.trace()).into_iter().filter(|found| found.rule.name == rule);
        found.map(|found| found.cause.to_string()).collect()
    }
}
