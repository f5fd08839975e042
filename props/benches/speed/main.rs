//! Measures the figures of docs/evidence/performance.md: `cargo bench --bench speed [-- NAME...]`.
//!
//! Each ratio comes from one run, with its two sides taking turns, so that the machine cancels out.

mod floor;

use std::hint::black_box;
use std::num::NonZeroUsize;
use std::ops::ControlFlow;
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};
use watchcheck::{Bounds, KnownFindings, Report, Search, Verdict, core_subjects, scenarios};
use watchcheck_harness::{Runner, Watchdog};
use watchcheck_model::{Profile, Scenario, Situations, Step, Trace, judge, judge_briefly};

// As in the `watchcheck` binary.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Name, whether it runs when no name is given, and the measurement. Peak memory is the whole
/// process's, so the small come first.
const MEASURES: [(&str, bool, fn()); 6] = [
    ("explore", true, || explore(Bounds::default(), search(2))),
    ("floor", true, against_floor),
    ("jobs", true, jobs),
    ("large", true, large),
    ("deep", false, deep),
    ("memory", false, memory),
];

/// Tells a child process of `large` its size.
const OBJECTS: &str = "WATCHCHECK_BENCH_OBJECTS";

fn main() {
    if let Ok(objects) = std::env::var(OBJECTS) {
        return one_large_run(objects.parse().unwrap());
    }
    let names: Vec<_> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    for name in &names {
        assert!(MEASURES.iter().any(|(known, ..)| known == name), "no measure is called {name}");
    }
    for (name, by_default, measure) in MEASURES {
        if names.iter().any(|wanted| wanted == name) || (names.is_empty() && by_default) {
            print!("{name}: ");
            measure();
        }
    }
}

fn against_floor() {
    const CASES: usize = 6000;
    let (subjects, watchdog) = (core_subjects(), Watchdog::default());
    let strategies = Profile::ALL.map(scenarios);
    let full_cases = |keep: &mut dyn FnMut(Scenario, Trace)| {
        let rng = TestRng::deterministic_rng(RngAlgorithm::XorShift);
        let mut runner = TestRunner::new_with_rng(Config::default(), rng);
        for number in 0..CASES {
            let scenario = strategies[number % 3].new_tree(&mut runner).unwrap().current();
            let trace = Runner::new(&watchdog, &subjects[number % 2]).play(&scenario).finish();
            black_box((judge_briefly(&trace), Situations::of(&trace)));
            keep(scenario, trace);
        }
    };
    let mut scripts = Vec::new();
    full_cases(&mut |scenario, trace| scripts.push(floor::Script::of(&scenario, &trace)));
    let [full, bare] = race(15, [&|| full_cases(&mut |_, _| {}), &|| floor::run(&scripts)]);
    let mean = |of: fn(&floor::Script) -> usize| {
        scripts.iter().map(of).sum::<usize>() as f64 / CASES as f64
    };
    println!(
        "{:.0} full cases a second, floor {:.0}, ratio {:.2} ({:.1} requests and {:.1} events a case)",
        CASES as f64 / full,
        CASES as f64 / bare,
        full / bare,
        mean(floor::Script::requests),
        mean(floor::Script::events),
    );
}

fn jobs() {
    let check = |jobs| drop(passed(search(jobs).check(60_000, 1)));
    let [one, two] = race(3, [&|| check(1), &|| check(2)]);
    print!("check {one:.2} s on one, {two:.2} s on two, ratio {:.2}; ", one / two);
    let explore = |jobs| drop(passed(search(jobs).explore(Bounds::new(2, 1, 1))));
    let [one, two] = race(3, [&|| explore(1), &|| explore(2)]);
    println!("explore {one:.2} s on one, {two:.2} s on two, ratio {:.2}", one / two);
}

fn deep() {
    let mut search = search(2);
    search.subjects.truncate(1);
    search.profiles = vec![Profile::Apiserver];
    explore(Bounds::new(3, 2, 2), search);
}

fn explore(bounds: Bounds, search: Search) {
    let report = passed(search.explore(bounds));
    let explored = report.exploration.unwrap();
    println!(
        "{} states, {} runs, depth {}, in {:.1} s, peak {} MiB",
        explored.states,
        report.cases,
        explored.depth,
        report.seconds,
        mebibytes("VmHWM"),
    );
}

/// Each run gets a process of its own, as under `replay`. In a shared one, a small run would reuse
/// warm memory while a large one paid for new pages.
fn large() {
    let run = |objects: u32| {
        let mut child = Command::new(std::env::current_exe().unwrap());
        let output = child.env(OBJECTS, objects.to_string()).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let text = String::from_utf8(output.stdout).unwrap();
        let (seconds, peak) = text.split_once(' ').unwrap();
        (seconds.parse::<f64>().unwrap(), peak.to_owned())
    };
    let rounds = [(); 5].map(|()| [5000, 50_000, 500_000].map(run));
    let [small, large, huge] = [0, 1, 2]
        .map(|size| rounds.iter().map(|round| round[size].0).fold(f64::INFINITY, f64::min));
    println!(
        "50,000 objects in {large:.2} s, peak {} MiB, {:.1} times 5,000; 500,000 in {huge:.2} s, {:.1} times 50,000",
        rounds[0][1].1,
        large / small,
        huge / large,
    );
}

/// Half the pages, then a compaction, so that the list starts again.
fn one_large_run(objects: u32) {
    let mut scenario = Scenario::default();
    (scenario.server.filler_objects, scenario.client.page_size) = (objects, Some(500));
    scenario.steps = vec![Step::Answer {}; objects as usize / 1000];
    scenario.steps.push(Step::Compact {});
    let started = Instant::now();
    let trace = Runner::new(&Watchdog::default(), &core_subjects()[0]).play(&scenario).finish();
    assert_eq!(judge(&trace), []);
    assert_eq!(trace.requests.len(), objects as usize * 3 / 1000 + 2);
    drop(trace);
    print!("{} {}", started.elapsed().as_secs_f64(), mebibytes("VmHWM"));
}

fn memory() {
    const CASES: u64 = 10_000_000;
    let samples = Arc::new(Mutex::new(Vec::new()));
    let (mut search, taken) = (search(2), samples.clone());
    search.subjects.extend(watchcheck::reference_subjects());
    search.monitor = Arc::new(move |progress| {
        let mut taken = taken.lock().unwrap();
        if progress.done >= (taken.len() as u64 + 1) * CASES / 10 - CASES / 100 {
            taken.push(mebibytes("VmRSS"));
        }
        ControlFlow::Continue(())
    });
    let seconds = passed(search.check(CASES, 1)).seconds;
    let samples = samples.lock().unwrap().join(", ");
    println!("MiB resident near each millionth case: {samples}; {seconds:.0} s");
}

fn search(jobs: usize) -> Search {
    let mut search = Search::new(core_subjects());
    (search.jobs, search.known) = (NonZeroUsize::new(jobs).unwrap(), KnownFindings::bundled());
    search
}

/// A search that failed or was cut off has no speed worth reporting.
fn passed(report: Report) -> Report {
    assert_eq!(report.verdict(), Verdict::Pass, "{report}");
    report
}

/// The least time that each side takes, in seconds. Other work on the machine only ever adds.
fn race<const N: usize>(rounds: usize, sides: [&dyn Fn(); N]) -> [f64; N] {
    let mut least = [f64::INFINITY; N];
    for _ in 0..rounds {
        for (side, least) in sides.iter().zip(&mut least) {
            let started = Instant::now();
            side();
            *least = least.min(started.elapsed().as_secs_f64());
        }
    }
    least
}

/// A figure from /proc, which only Linux has.
fn mebibytes(field: &str) -> String {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let line = status.lines().find(|line| line.starts_with(field));
    let kibibytes = line.and_then(|line| line.split_whitespace().nth(1)?.parse::<f64>().ok());
    kibibytes.map_or("unknown".into(), |size| format!("{:.1}", size / 1024.0))
}
