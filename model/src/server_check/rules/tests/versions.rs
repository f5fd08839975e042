//! The versions of writes, deletes and bookmarks.

use super::{COUNTING, Case, resumed};
use crate::Level;
use crate::server_check::fixture::{Script, all};
use crate::server_check::rules;

pub(super) fn versions_rise() -> Vec<Case> {
    fn promised(script: &mut Script) -> &mut Script {
        script.0.promises_order = true;
        script
    }
    vec![
        ("held", |s| s.write(">a@9 a@9>a@10 a@10> >b@1234567890123456789012345678901234567890")),
        ("unchecked", |s| s.write(">a@9")),
        ("unchecked", |s| s.write(">a@9 >b@8 >c@0x1f")),
        ("write-without-version", |s| s.write(">a@write-1")),
        ("version-not-a-number", |s| promised(s).write(">a@09")),
        ("version-does-not-rise", |s| s.write(">a@9 >b@9")),
        ("version-does-not-rise", |s| s.write(">a@10 a@10>a@9")),
        ("version-unchanged", |s| {
            s.0.unversioned_write = s.write("a@9>a@9").0.writes.pop();
            s
        }),
        ("held", |s| resumed(s).write(COUNTING).send("+c@10 b@10 b@10")),
        ("bookmark-goes-back", |s| resumed(s).write(COUNTING).send("+c@10 b@9")),
    ]
}

#[test]
fn numbers_that_do_not_rise_break_a_must_only_where_order_is_promised() {
    for (promises_order, level) in [(false, Level::Should), (true, Level::Must)] {
        let mut script = Script::default();
        script.write(">a@9 >b@8").0.promises_order = promises_order;
        assert_eq!(rules::versions::versions_rise(&script.0).complaints[0].level, level);
    }
}

pub(super) fn delete_has_own_version() -> Vec<Case> {
    vec![
        ("held", |s| resumed(s).send("-a@6")),
        ("held", |s| s.watch(all()).send("+a@3 -a@6 +a@7 -a@8")),
        ("unchecked", |s| resumed(s).send("-b@4")),
        ("delete-at-old-version", |s| resumed(s).send("-a@3")),
        ("delete-at-old-version", |s| resumed(s).send("~a@6 -a@6")),
    ]
}
