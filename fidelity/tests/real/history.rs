//! Generates histories. Versions and tokens are named by position, since the server picks them.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::{collection, option};
use watchcheck_fidelity::{Edit, OWN_FIELD_SELECTOR};

/// In byte order `a-b/x` comes before `a/x`, and `a0/x` after it.
pub(crate) const NAMESPACES: [&str; 3] = ["a", "a-b", "a0"];
pub(crate) const NAMES: [&str; 3] = ["x", "y", "x-1"];
pub(crate) const LABELS: [&str; 4] = ["", "app=web", "app=db", "app=web,tier=front"];

const LABEL_SELECTORS: [&str; 8] = [
    "app=web",
    "app==db",
    "app!=web",
    "app",
    "!tier",
    "app in (db,web)",
    "app notin (db)",
    "app=web,tier!=front",
];
const FIELD_SELECTORS: [&str; 7] = [
    OWN_FIELD_SELECTOR,
    OWN_FIELD_SELECTOR,
    "metadata.name=x",
    "metadata.name!=x",
    "metadata.namespace=a",
    "metadata.namespace!=a-b",
    "metadata.namespace=a,metadata.name=y",
];
const MALFORMED: [(&str, &str); 7] = [
    ("limit", "x"),
    ("timeoutSeconds", "soon"),
    ("labelSelector", "a===b"),
    ("fieldSelector", "nonsense"),
    ("fieldSelector", "spec.colour=red"),
    ("continue", "garbage"),
    ("resourceVersion", "abc"),
];

#[derive(Clone, Debug)]
pub(crate) enum Op {
    Put {
        namespace: &'static str,
        name: &'static str,
        labels: &'static str,
    },
    /// Takes the finalizer away, if the object has one.
    Delete {
        namespace: &'static str,
        name: &'static str,
    },
    /// Edits one of the objects that exist, if the resource allows it.
    Edit(usize, Edit),
    /// Writes to another resource.
    Churn,
    /// Compacts etcd at the version of so many writes ago.
    Compact(usize),
    List(Query),
    /// Follows the newest token: with the same options, or with others in the same namespace. If the
    /// answer is a 410 with a token, it follows that too.
    Continue(Option<Query>),
    /// Stays open until the end of the history.
    Watch(Query),
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum At {
    #[default]
    Unset,
    Zero,
    /// The version of so many writes ago.
    Back(usize),
    /// So many versions ahead of the last write.
    Ahead(u64),
    /// Older than anything that the server holds.
    Ancient,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Query {
    pub(crate) namespace: Option<&'static str>,
    pub(crate) labels: Option<&'static str>,
    pub(crate) fields: Option<&'static str>,
    pub(crate) version: At,
    pub(crate) version_match: Option<&'static str>,
    pub(crate) limit: Option<i64>,
    pub(crate) bookmarks: bool,
    pub(crate) initial_events: Option<bool>,
    /// A parameter that takes the place of a well-formed one.
    pub(crate) malformed: Option<(&'static str, &'static str)>,
}

impl Query {
    /// Whether kube-apiserver answers this with a token that points to the wrong place. The model
    /// does not copy that bug, so such a token is not followed. `deviations.rs` pins it.
    pub(crate) fn gets_faulty_token(&self) -> bool {
        let selects_namespace = self.fields.is_some_and(|it| it.contains("metadata.namespace="));
        self.namespace.is_none() && selects_namespace
    }
}

/// A few objects, then anything. `cached` makes future versions rarer: the watch cache waits
/// three seconds for each.
pub(crate) fn history(cached: bool) -> impl Strategy<Value = Vec<Op>> {
    let edits = [Edit::Annotate, Edit::UpdateStatus, Edit::Terminate, Edit::Move, Edit::Move];
    let op = prop_oneof![
        5 => put(),
        4 => (0..3_usize, select(edits.to_vec())).prop_map(|(place, edit)| Op::Edit(place, edit)),
        3 => (namespace(), select(&NAMES[..])).prop_map(|(namespace, name)| Op::Delete { namespace, name }),
        1 => Just(Op::Churn),
        2 => (0..3_usize).prop_map(Op::Compact),
        7 => query(false, cached).prop_map(Op::List),
        6 => option::weighted(0.3, query(false, cached)).prop_map(Op::Continue),
        3 => query(true, cached).prop_map(Op::Watch),
    ];
    (collection::vec(put(), 0..6), collection::vec(op, 1..20))
        .prop_map(|(objects, rest)| [objects, rest].concat())
}

/// Histories with what a small random sample may lack.
pub(crate) fn table() -> impl Iterator<Item = Vec<Op>> {
    option_table().into_iter().chain([life()])
}

/// Each edit under two watches, and a list that expires between its pages.
fn life() -> Vec<Op> {
    let put = |name| Op::Put { namespace: NAMESPACES[0], name, labels: "" };
    let mut history = Vec::from(NAMES.map(put));
    history.extend(
        [None, Some(OWN_FIELD_SELECTOR)]
            .map(|fields| Op::Watch(Query { fields, version: At::Back(0), ..Query::default() })),
    );
    history.push(Op::List(Query { limit: Some(2), ..Query::default() }));
    let edits = [Edit::Annotate, Edit::UpdateStatus, Edit::Move, Edit::Move, Edit::Terminate];
    history.extend(edits.map(|edit| Op::Edit(0, edit)));
    history.extend([put(NAMES[1]), Op::Compact(0), Op::Continue(None)]);
    history
}

/// Every combination of the options that choose a version, as one history for each version.
fn option_table() -> [Vec<Op>; 7] {
    // The set-up leaves `Back(1)` just retained and `Back(3)` compacted.
    [At::Unset, At::Zero, At::Back(0), At::Back(1), At::Back(3), At::Ahead(9), At::Ancient].map(
        |version| {
            let put = |name| Op::Put { namespace: NAMESPACES[0], name, labels: "" };
            let mut history = Vec::from(NAMES.map(put));
            history.extend([put(NAMES[0]), put(NAMES[1]), Op::Compact(1)]);
            for version_match in [None, Some("NotOlderThan"), Some("Exact")] {
                let base = Query { version, version_match, ..Query::default() };
                for limit in [None, Some(1)] {
                    let query = Query { limit, ..base.clone() };
                    let (namespace, fields) = (Some(NAMESPACES[0]), Some("metadata.name=x"));
                    let one_key = Op::List(Query { namespace, fields, ..query.clone() });
                    let first_page = Op::List(Query { limit: Some(1), ..Query::default() });
                    history.extend([
                        first_page,
                        Op::Continue(Some(query.clone())),
                        Op::List(query),
                        one_key,
                    ]);
                }
                for initial_events in [None, Some(true), Some(false)] {
                    let watch =
                        |bookmarks| Op::Watch(Query { initial_events, bookmarks, ..base.clone() });
                    history.extend([false, true].map(watch));
                }
            }
            history
        },
    )
}

/// Mostly the first, so that writes hit the same objects and one namespace fills several pages.
fn namespace() -> impl Strategy<Value = &'static str> {
    prop_oneof![Just(NAMESPACES[0]), select(&NAMESPACES[..])]
}

fn put() -> impl Strategy<Value = Op> {
    (namespace(), select(&NAMES[..]), select(&LABELS[..]))
        .prop_map(|(namespace, name, labels)| Op::Put { namespace, name, labels })
}

fn query(watch: bool, cached: bool) -> impl Strategy<Value = Query> {
    let scope = (
        option::weighted(0.35, namespace()),
        option::weighted(0.35, select(&LABEL_SELECTORS[..])),
        option::weighted(0.2, select(&FIELD_SELECTORS[..])),
    );
    let version = prop_oneof![
        40 => Just(At::Unset),
        20 => Just(At::Zero),
        40 => (0..5_usize).prop_map(At::Back),
        if cached && !watch { 1 } else { 5 } => (1..4_u64).prop_map(At::Ahead),
        5 => Just(At::Ancient),
    ];
    let limit = prop_oneof![3 => Just(None), 8 => (1..3_i64).prop_map(Some), 1 => (-1..5_i64).prop_map(Some)];
    let malformed = option::weighted(0.04, select(&MALFORMED[..]));
    (scope, version, consistency(watch), limit, any::<bool>(), malformed).prop_map(
        |((namespace, labels, fields), version, consistency, limit, bookmarks, malformed)| {
            let (version_match, initial_events) = consistency;
            Query {
                namespace,
                labels,
                fields,
                version,
                version_match,
                limit,
                bookmarks,
                initial_events,
                malformed,
            }
        },
    )
}

/// `resourceVersionMatch` and `sendInitialEvents`: mostly a pair that makes sense, sometimes any.
fn consistency(watch: bool) -> impl Strategy<Value = (Option<&'static str>, Option<bool>)> {
    let sensible = match watch {
        true => vec![(Some("NotOlderThan"), Some(true)), (Some("NotOlderThan"), Some(false))],
        false => vec![(Some("NotOlderThan"), None), (Some("Exact"), None)],
    };
    let any_match = option::of(select(&["NotOlderThan", "Exact", "Newest"][..]));
    prop_oneof![
        6 => Just((None, None)),
        if watch { 5 } else { 3 } => select(sensible),
        1 => (any_match, option::of(any::<bool>())),
    ]
}
