//! A rule has held only if the trace gave it a chance to fail.

use watchcheck_model::{
    Aim, Key, NO_VERSION, Observation, Run, Step, Stop, View, client_rules, exercised,
};

use crate::puppet::*;

fn rules(puppet: Puppet) -> Vec<&'static str> {
    let exercised = exercised(&puppet.trace());
    client_rules(View::Inside)
        .map(|rule| rule.name)
        .filter(|name| exercised.contains(name))
        .collect()
}

#[test]
fn a_client_that_dies_after_one_list_or_only_polls_exercises_little() {
    let listed = || Puppet::new(View::Requests, &[], &[]).list();
    let dies = listed().shows(Observation::Stopped(Stop::Finished));
    assert_eq!(rules(dies), ["legal-requests", "no-panic"]);
    assert_eq!(rules(listed().list()), ["legal-requests", "no-needless-list", "no-panic"]);
    assert_eq!(rules(Puppet::inside(&[])), ["converges"]);
}

#[test]
fn pages_failures_and_silence_each_add_their_rule() {
    let silence = Step::Stall { on: Aim::Any, after_headers: false };
    for (rule, steps, request) in [
        ("follows-pages", ANSWER, first_page()),
        ("backs-off", fail(500, 1), list()),
        ("errors-surface", fail(500, 1), list()),
        ("no-stall", silence, list()),
        ("respects-retry-after", throttle(5), list()),
        ("no-early-timeout", SLOW, list()),
    ] {
        assert!(rules(Puppet::inside(&[steps]).ask(request).list()).contains(&rule), "{rule}");
        assert!(!rules(Puppet::inside(&[]).list().list()).contains(&rule), "{rule}");
    }
}

#[test]
fn a_cache_without_versions_cannot_be_seen_to_go_back() {
    let resynced = |show: fn(&mut Run, Key)| {
        let mut run =
            Run::new(&scenario(&[], &[]), subject(View::Cache), watchcheck_model::Timing::ENDLESS);
        for _ in 0..2 {
            run.ask(0, list());
            run.next(0);
            show(&mut run, key("x"));
        }
        exercised(&run.finish()).contains("no-time-travel")
    };
    assert!(resynced(|run, key| run.cache_sets(0, key, Some(2))));
    assert!(!resynced(|run, key| run.cache_sets(0, key, Some(NO_VERSION))));
}

#[test]
fn a_chance_that_a_breach_excuses_is_none() {
    let versionless = Puppet::outside(&[Step::OmitVersion { on: Aim::List }]).list().watch(3);
    let rules = rules(versionless);
    assert!(!rules.contains(&"converges") && !rules.contains(&"resumes-from-latest"), "{rules:?}");
}
