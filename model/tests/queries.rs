//! Seeded properties of the decoder of queries.

use proptest::collection::vec;
use proptest::option::of;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};
use watchcheck_model::api::decode_request;
use watchcheck_model::{
    Move, Reply, Request, Role, Run, Scenario, Scope, SubjectInfo, Timing, VersionMatch,
    VersionParam, What,
};

const PATH: &str = "/api/v1/configmaps";
const NAMES: &[&str] = &[
    "watch",
    "resourceVersion",
    "timeoutSeconds",
    "allowWatchBookmarks",
    "limit",
    "labelSelector",
    "fieldSelector",
    "sendInitialEvents",
    "resourceVersionMatch",
    "continue",
];

type Pairs = Vec<(&'static str, String)>;

fn request() -> impl Strategy<Value = Request> {
    let version = prop_oneof![
        Just(VersionParam::Unset),
        Just(VersionParam::Any),
        (1..=u64::MAX).prop_map(VersionParam::At)
    ];
    let matching = of(select(vec![VersionMatch::Exact, VersionMatch::NotOlderThan]));
    let scope = (
        of("[a-z]{1,3}"),
        select(&["", "a=b", "a in (b,c),!x.io/d", "n>1"][..]),
        select(&["", "metadata.name!=x,metadata.namespace=a"][..]),
    );
    let counts = (of(1..1_u64 << 63), of(1..1_u64 << 63));
    (any::<(bool, bool, Option<bool>)>(), version, matching, scope, counts).prop_map(
        |((watch, bookmarks, initial_events), version, version_match, scope, (limit, timeout))| {
            let scope = Scope {
                namespace: scope.0.map(Into::into),
                labels: scope.1.parse().unwrap(),
                fields: scope.2.parse().unwrap(),
            };
            let rest = Request { scope, version, version_match, ..Request::default() };
            Request { watch, bookmarks, initial_events, limit, timeout, ..rest }
        },
    )
}

fn parameters(request: &Request) -> Pairs {
    let version = match request.version {
        VersionParam::Unset => None,
        VersionParam::Any => Some(0),
        VersionParam::At(version) => Some(version),
    };
    let values = [
        Some(request.watch.to_string()),
        version.map(|version| version.to_string()),
        request.timeout.map(|seconds| seconds.to_string()),
        Some(u8::from(request.bookmarks).to_string()),
        request.limit.map(|limit| limit.to_string()),
        Some(request.scope.labels.to_string()),
        Some(request.scope.fields.to_string()),
        request.initial_events.map(|wanted| wanted.to_string()),
        request.version_match.as_ref().map(|word| word.as_str().to_owned()),
    ];
    NAMES.iter().zip(values).filter_map(|(name, value)| Some((*name, value?))).collect()
}

fn query(pairs: &Pairs) -> String {
    form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish()
}

fn wild_pairs() -> impl Strategy<Value = Pairs> {
    vec((select(NAMES), "[01a=,&%+ é-]{0,3}"), 0..5)
}

#[test]
fn a_bad_parameter_is_refused_when_a_server_would_notice_it() {
    // Whether it is noticed before the options are validated, and whether after.
    for (query, expected) in [
        ("fieldSelector=metadata.name=a\\,b", (false, false)),
        ("fieldSelector=metadata.name=a\\b", (true, false)),
        ("fieldSelector=metadata.name=a=b", (true, false)),
        ("fieldSelector=spec.nodeName=a", (false, true)),
        ("labelSelector=rank>-1", (true, false)),
        ("labelSelector=-a..b/c", (true, false)),
        ("resourceVersion=%2B5", (false, true)),
        ("limit=%2B5", (false, false)),
    ] {
        let Request { malformed, unusable, .. } = decode_request(PATH, query);
        assert_eq!((malformed.is_some(), unusable.is_some()), expected, "{query}");
    }
}

#[test]
fn a_watch_with_a_negative_timeout_ends_at_once() {
    let is_closed = |seconds| {
        let subject =
            SubjectInfo::new("s".into(), watchcheck_model::Strategy::ListWatch, Role::Client);
        let mut run = Run::new(&Scenario::default(), subject, Timing::VIRTUAL);
        run.ask(0, decode_request(PATH, &format!("watch=1&timeoutSeconds={seconds}")));
        while run.next(0) == Move::Send {}
        run.finish().happenings().any(|(_, what)| matches!(what, What::Reply(_, Reply::End(_))))
    };
    assert_eq!([-1, 0, 1].map(is_closed), [true, false, false]);
    assert_eq!(decode_request(PATH, "timeoutSeconds=-1").timeout, None);
}

proptest! {
    #![proptest_config(Config {
        failure_persistence: None,
        rng_seed: RngSeed::Fixed(1),
        ..Config::with_cases(1000)
    })]

    #[test]
    fn a_request_survives_the_wire_in_any_order(request in request(), turn in 0..4_usize) {
        let mut pairs = parameters(&request);
        pairs.rotate_left(turn);
        let namespace = request.scope.namespace.as_ref().map(|name| format!("/namespaces/{name}"));
        let path = format!("/api/v1{}/configmaps", namespace.unwrap_or_default());
        prop_assert_eq!(decode_request(&path, &query(&pairs)), request);
    }

    #[test]
    fn needless_escapes_change_nothing(pairs in wild_pairs()) {
        let escape = |text: &str| text.bytes().map(|b| format!("%{b:02X}")).collect::<String>();
        let escaped: Vec<_> = pairs.iter().map(|(n, v)| escape(n) + "=" + &escape(v)).collect();
        prop_assert_eq!(
            decode_request(PATH, &escaped.join("&")),
            decode_request(PATH, &query(&pairs))
        );
    }

    #[test]
    fn unknown_and_repeated_parameters_change_nothing(pairs in wild_pairs(), value in ".{0,4}") {
        let mut more = vec![("pretty", value.clone())];
        more.extend(pairs.iter().flat_map(|pair| [pair.clone(), (pair.0, value.clone())]));
        prop_assert_eq!(decode_request(PATH, &query(&more)), decode_request(PATH, &query(&pairs)));
    }
}
