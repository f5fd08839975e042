//! What lists hold.

use super::{COUNTING, Case, aware, resumed};
use crate::server_check::fixture::{Script, all};

pub(super) fn pages_are_one_snapshot() -> Vec<Case> {
    fn first(script: &mut Script) -> &mut Script {
        script.page("", "5", "a@2", "t")
    }
    vec![
        ("held", |s| first(s).page("t", "5", "", "u").page("u", "5", "b@3", "")),
        ("unchecked", |s| s.list(all(), "5", "a@2 b@3")),
        ("version-changes", |s| first(s).page("t", "6", "b@3", "")),
        ("object-repeated", |s| first(s).page("t", "5", "a@2 b@3", "")),
        ("later-write-visible", |s| first(s).write("b@3>b@6").page("t", "5", "b@6", "")),
        ("object-missing", |s| {
            first(s).page("t", "5", "", "").list(all().exactly("5"), "5", "a@2 b@3")
        }),
        ("object-missing", |s| {
            first(s.list(all(), "4", "a@2 b@3")).page("t", "5", "", "").list(all(), "9", "b@3")
        }),
        // Someone else deleted `b` before the first page, and made it again after the last.
        ("held", |s| {
            first(s.list(all(), "4", "a@2 b@3")).page("t", "5", "", "").list(all(), "9", "b@9")
        }),
    ]
}

pub(super) fn list_is_as_asked() -> Vec<Case> {
    fn updated(script: &mut Script) -> &mut Script {
        aware(script).watch(all()).write(">b@6 b@6>b@7")
    }
    vec![
        ("held", |s| updated(s).list(all(), "7", "b@7")),
        ("unchecked", resumed),
        ("not-most-recent", |s| updated(s).list(all(), "6", "b@6")),
        ("not-most-recent", |s| updated(s).write("b@7>").list(all(), "8", "b@7")),
        ("not-most-recent", |s| updated(s).list(all(), "5", "").list(all(), "7", "b@7")),
        // A stranger wrote to the object, or removed it. Or it came back at the same version.
        ("held", |s| updated(s).list(all(), "8", "b@8")),
        ("held", |s| updated(s).list(all(), "8", "").list(all(), "8", "")),
        ("held", |s| s.write(">b@1 b@1> >b@1").list(all(), "3", "b@1")),
        ("held", |s| {
            s.write(">b@6 b@6>").list(all(), "7", "").write(">b@8").list(all(), "8", "b@8")
        }),
        ("unchecked", |s| updated(s).list(all().at("0"), "6", "b@6")),
        ("unchecked", |s| updated(s).list(all().at("6"), "6", "b@6")),
        ("older-than-asked", |s| updated(s).list(all().at("7"), "7", "b@6")),
        ("older-than-asked", |s| s.watch(all()).write(COUNTING).list(all().at("9"), "8", "")),
        ("older-than-asked", |s| resumed(resumed(s).list(all().at("5"), "2", ""))),
        // Nothing shows that these versions are in the order of their numbers.
        ("unchecked", |s| resumed(s).list(all().at("5"), "2", "a@3")),
        ("unchecked", |s| updated(s).list(all().exactly("6"), "6", "b@6")),
        ("not-exact", |s| updated(s).list(all().exactly("6"), "7", "b@7")),
        ("not-exact", |s| updated(s).list(all().exactly("6"), "6", "b@7")),
        ("not-exact", |s| updated(s).list(all().exactly("7"), "7", "b@6")),
        // A server that is unaware of `resourceVersionMatch`.
        ("unchecked", |s| resumed(s).list(all().exactly("3"), "5", "a@3")),
    ]
}
