//! Each scenario's trace on the bundled kube release, as an insta snapshot.
//!
//! The rules judge every run before its snapshot is compared, so accepting a snapshot cannot
//! approve a wrong cache.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use watchcheck::{KnownFindings, ScenarioFile, core_subjects, derived_subjects};
use watchcheck_model::{Trace, judge};

fn run(subject: &str, scenario: &watchcheck_model::Scenario) -> Trace {
    let subject = core_subjects()
        .into_iter()
        .chain(derived_subjects())
        .find(|other| other.name() == subject)
        .unwrap();
    watchcheck::trace(&subject, scenario)
}

fn snapshot(name: &str, about: &str, trace: &Trace) {
    assert_eq!(trace.skipped_steps().next(), None, "a step of {name} did nothing:\n{trace}");
    let description = format!("{}: {about}", trace.subject.name);
    insta::with_settings!(
        { description => description, omit_expression => true, prepend_module_to_snapshot => false },
        { insta::assert_snapshot!(name, trace) }
    );
}

fn keeps_every_rule(name: &str) {
    let path = Path::new("scenarios").join(name).with_extension("toml");
    let file = ScenarioFile::load(&path).unwrap();
    let trace = run(&file.subject.unwrap(), &file.scenario);
    assert_eq!(judge(&trace), [], "\n{trace}");
    let text = fs::read_to_string(path).unwrap();
    snapshot(name, text.lines().next().unwrap().trim_start_matches("# "), &trace);
}

macro_rules! scenarios {
    ($($name:ident)*) => {
        $(#[test] fn $name() { keeps_every_rule(stringify!($name)) })*

        #[test]
        fn every_scenario_file_has_a_test() {
            let files = fs::read_dir("scenarios").unwrap().map(|file| file.unwrap().file_name());
            let tested = [$(concat!(stringify!($name), ".toml").into()),*];
            assert_eq!(files.collect::<BTreeSet<_>>(), BTreeSet::from(tested));
        }
    };
}

scenarios! {
    empty_collection
    one_page
    three_pages
    byte_order
    empty_last_page
    short_and_empty_pages
    empty_continue_and_null_items
    write_between_pages
    token_expires
    list_breaks_midway
    live_changes
    recreated
    selector_transitions
    one_namespace
    field_selector
    delete_during_gap
    version_gains_a_digit
    bookmark_outruns_compaction
    no_bookmarks_means_relist
    watch_times_out
    relist_finds_delete
    relist_to_nothing
    any_version_may_go_back
    forbidden_list
    error_bodies
    watch_backoff_grows
    break_inside_an_event
    one_byte_chunks
    silent_watch
    list_without_version
    streaming_sync
    streaming_empty
    streaming_resumes
    streaming_cut_before_marker
    streaming_resync
    retry_layer
    absent_object
    generation_filter
    paused_subscriber
    slow_reconciler
    owned_object_deleted
}

/// These traces are wrong on purpose, but only in the ways that are on record.
#[test]
fn known_findings() {
    let known = KnownFindings::bundled();
    for finding in known.iter() {
        let trace = run(&finding.subject, finding.scenario.as_ref().unwrap());
        let recorded = known
            .iter()
            .filter(|other| other.subject == finding.subject && other.scenario == finding.scenario);
        let recorded: BTreeSet<_> =
            recorded.map(|known| format!("{} {}", known.rule, known.cause)).collect();
        let found: BTreeSet<_> =
            judge(&trace).iter().map(|v| format!("{} {}", v.rule.name, v.cause)).collect();
        assert_eq!(found, recorded, "\n{trace}");
        // Two rules that one run breaks share its snapshot.
        if recorded.first().unwrap().starts_with(&finding.rule) {
            snapshot(
                &format!("known-{}-{}-{}", finding.subject, finding.rule, finding.cause),
                &finding.reason,
                &trace,
            );
        }
    }
}
