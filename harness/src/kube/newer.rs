//! Parts of kube that not every release before 4.0 has. Each is held to its documentation.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::task::Poll;
use std::time::Duration;

use futures::stream::{self, BoxStream};
use futures::{FutureExt, StreamExt};
use kube::ResourceExt;
use kube::core::{Expression, Selector};
use kube::runtime::reflector::Store;
use kube::runtime::{PredicateConfig, WatchStreamExt, predicates, watcher};
use tokio::time::Instant;

use super::subjects::Widget;
use crate::Recorder;

/// How long a filter remembers an object. A few failed syncs take longer.
const MEMORY: Duration = Duration::from_secs(5);

fn web() -> Selector {
    Expression::Equal("app".into(), "web".into()).into()
}

/// The same settings, with the most usual selector given as a typed one.
pub(super) fn with_typed_selector(config: watcher::Config) -> watcher::Config {
    match config.label_selector.as_deref() {
        Some("app=web") => config.labels("").labels_from(&web()),
        _ => config,
    }
}

pub(super) fn check_filtered_reads(store: Store<Widget>, recorder: &Recorder) {
    let selector = web();
    recorder.invariant("filtered-reads-agree", move || {
        let is_web = |widget: &Widget| widget.labels().get("app").is_some_and(|app| app == "web");
        let wanted = store.state().iter().filter(|widget| is_web(widget)).count();
        let reads = [store.state_filter(is_web), store.state_filter_selector(&selector)];
        match reads.iter().find(|read| read.len() != wanted || !read.iter().all(|it| is_web(it))) {
            Some(read) => Err(format!("{wanted} objects match, but a read gives {}", read.len())),
            None => Ok(()),
        }
    });
}

/// Gives what offers each widget to a filter for each of the other predicates.
pub(super) fn check_predicates(recorder: &Recorder) -> impl FnMut(&Widget) + Send + use<> {
    let mut filters = [
        Filter::new("labels", MEMORY, predicates::labels, |it| Some(format!("{:?}", it.labels()))),
        Filter::new("annotations", MEMORY, predicates::annotations, |it| {
            Some(it.annotations().values().cloned().collect())
        }),
        Filter::new("finalizers", MEMORY, predicates::finalizers, |it| {
            Some(it.finalizers().concat())
        }),
        Filter::new(
            "resource_version",
            MEMORY,
            predicates::resource_version,
            Widget::resource_version,
        ),
        Filter::new(
            "no memory",
            Duration::ZERO,
            predicates::resource_version,
            Widget::resource_version,
        ),
    ];
    let mistake = Arc::new(Mutex::new(Ok(())));
    let told = mistake.clone();
    recorder.invariant("predicates-pass-just-changes", move || told.lock().unwrap().clone());
    move |widget| {
        if let Err(wrong) = filters.iter_mut().try_for_each(|filter| filter.offer(widget)) {
            *mistake.lock().unwrap() = Err(wrong);
        }
    }
}

/// One `predicate_filter`, and what it should make of each object.
struct Filter {
    name: &'static str,
    /// The part of an object that the predicate is about.
    part: fn(&Widget) -> Option<String>,
    memory: Duration,
    inlet: Arc<Mutex<Option<Widget>>>,
    outlet: BoxStream<'static, watcher::Result<Widget>>,
    /// By namespace and name.
    last_offers: HashMap<(Option<String>, String), Offer>,
}

struct Offer {
    uid: Option<String>,
    part: String,
    at: Instant,
}

impl Filter {
    fn new(
        name: &'static str,
        memory: Duration,
        predicate: fn(&Widget) -> Option<u64>,
        part: fn(&Widget) -> Option<String>,
    ) -> Self {
        let inlet = Arc::new(Mutex::new(None));
        let source = inlet.clone();
        let offered = stream::poll_fn(move |_| {
            source.lock().unwrap().take().map_or(Poll::Pending, |it| Poll::Ready(Some(Ok(it))))
        });
        let outlet = offered.predicate_filter(predicate, PredicateConfig::default().ttl(memory));
        Self { name, part, memory, inlet, outlet: outlet.boxed(), last_offers: HashMap::new() }
    }

    fn offer(&mut self, widget: &Widget) -> Result<(), String> {
        *self.inlet.lock().unwrap() = Some(widget.clone());
        let passed = self.outlet.next().now_or_never().is_some();
        let Some(part) = (self.part)(widget) else { return Ok(()) };
        let offer = Offer { uid: widget.uid(), part: part.clone(), at: Instant::now() };
        let is_due = match self.last_offers.insert((widget.namespace(), widget.name_any()), offer) {
            // What it remembers of an earlier object of that name is for `consumers-learn` to judge.
            Some(last) if last.uid != widget.uid() => passed,
            Some(last) if last.part != part || self.memory.is_zero() => true,
            // Before 5.2 a filter keeps time by the wall clock, and so forgets nothing in a run.
            Some(last) => passed && last.at.elapsed() >= self.memory,
            None => true,
        };
        let wrong = if passed { "passed a repeat of" } else { "dropped news of" };
        match passed == is_due {
            true => Ok(()),
            false => Err(format!("`{}` {wrong} {}", self.name, widget.name_any())),
        }
    }
}
