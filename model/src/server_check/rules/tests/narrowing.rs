//! Selectors and namespaces.

use super::Case;
use crate::server_check::fixture::{Script, all, status};
use crate::server_check::{ListAnswer, Query, Selection};

pub(super) fn selectors_apply() -> Vec<Case> {
    fn picked(script: &mut Script) -> &mut Script {
        let query = Query::of(&Selection::Picked);
        script.list(query.clone(), "5", "").watch(query.at("5")).write("a@3>a@6* a@6*>a@7")
    }
    vec![
        ("held", |s| picked(s).send("+a@6* -a@7*")),
        ("held", |s| picked(s).send("+a@6* -a@6*")),
        ("unchecked", |s| s.list(Query::of(&Selection::Picked), "5", "")),
        ("list-ignores-selector", |s| s.list(Query::of(&Selection::Picked), "5", "a@3")),
        ("watch-ignores-selector", |s| picked(s).send("+a@6* ~a@7")),
        // The plain change is lost too, which is for `watch-is-complete`.
        ("unchecked", |s| picked(s).write("a@7>a@8* a@8*>a@9*").send("+a@6* +a@8*").idle(11)),
        ("entering-is-not-added", |s| picked(s).send("~a@6* -a@7*")),
        ("leaving-is-not-deleted", |s| picked(s).send("+a@6*").idle(11)),
        ("selected-object-missing", |s| {
            s.list(all(), "5", "a@3*").list(Query::of(&Selection::Picked), "5", "");
            s.list(all(), "5", "a@3*").watch(all())
        }),
        ("leaving-is-not-deleted", |s| picked(s).write("a@7>a@8* a@8*>").send("+a@6* +a@8* -a@9*")),
    ]
}

fn named(namespace: &str, name: &str) -> Query {
    Query::of(&Selection::Named { namespace: namespace.into(), name: name.into() })
}

pub(super) fn field_selectors_apply() -> Vec<Case> {
    fn two(script: &mut Script) -> &mut Script {
        script.list(all(), "5", "n/a@3 n/b@4").watch(all())
    }
    fn a() -> Query {
        named("n", "a")
    }
    fn all_but_a() -> Query {
        Query::of(&Selection::AllBut { name: "a".into() })
    }
    vec![
        ("held", |s| two(s).list(a(), "5", "n/a@3").watch(a()).send("+n/a@3")),
        ("unchecked", |s| two(s).list(a(), "5", "n/a@3")),
        ("unchecked", |s| two(s).answer(a(), ListAnswer::Refused(status(400, "")))),
        ("unchecked", |s| s.list(a(), "5", "n/a@3").watch(a()).send("+n/a@3")),
        ("list-ignores-fields", |s| two(s).list(a(), "5", "n/a@3 n/b@4")),
        ("list-ignores-fields", |s| two(s).list(all_but_a(), "5", "n/a@3")),
        ("watch-ignores-fields", |s| two(s).watch(a().at("5")).send("-n/b@6")),
        ("selected-object-missing", |s| two(two(s).list(a(), "5", ""))),
        ("selected-object-missing", |s| two(two(s).list(all_but_a(), "5", ""))),
        // A namesake elsewhere, an object that was made again, and a replica that may lag.
        ("unchecked", |s| two(two(s).list(named("m", "a"), "5", ""))),
        ("unchecked", |s| two(s).list(a(), "6", "").list(all(), "7", "n/a@7")),
        ("unchecked", |s| two(two(s).list(a().at("0"), "2", ""))),
    ]
}

pub(super) fn namespaces_apply() -> Vec<Case> {
    fn in_n(script: &mut Script) -> &mut Script {
        script.0.namespace = "n".into();
        script.list(all(), "5", "n/a@3").watch(all())
    }
    fn unused() -> Query {
        Query::of(&Selection::UnusedNamespace)
    }
    vec![
        ("held", |s| in_n(s).list(unused(), "5", "").watch(unused())),
        ("unchecked", |s| in_n(s).answer(unused(), ListAnswer::Refused(status(403, "")))),
        ("unchecked", |s| s.list(all(), "5", "").list(unused(), "5", "").watch(unused())),
        ("unchecked", |s| s.list(all(), "5", "m/a@2 n/a@3").watch(all())),
        ("list-ignores-namespace", |s| in_n(s).list(unused(), "5", "n/a@3")),
        ("list-ignores-namespace", |s| in_n(s).list(all(), "5", "m/a@2")),
        ("list-ignores-namespace", |s| s.list(named("n", "a"), "5", "m/a@2 n/a@3")),
        ("watch-ignores-namespace", |s| in_n(s).send("-m/b@6")),
        ("watch-ignores-namespace", |s| in_n(s).watch(unused()).send("+n/a@3")),
    ]
}
