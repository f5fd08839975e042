//! The combinations of options that a probe sends.

use watchcheck_model::VersionMatch;
use watchcheck_model::server_check::{Query, Selection};

/// Every combination of the four options, legal or not. `version` is one that the server gave.
pub(super) fn whole(selection: &Selection, version: &str) -> Vec<Query> {
    let mut queries = Vec::new();
    let versions = [None, Some("0"), Some(version)];
    for version in versions.into_iter().filter(|version| *version != Some("")) {
        for version_match in [None, Some(VersionMatch::NotOlderThan), Some(VersionMatch::Exact)] {
            for initial_events in [None, Some(true), Some(false)] {
                queries.extend([false, true].map(|bookmarks| Query {
                    version: version.map(str::to_owned),
                    version_match: version_match.clone(),
                    initial_events,
                    bookmarks,
                    ..Query::of(selection)
                }));
            }
        }
    }
    queries
}

/// The three watches that clients rely on most, for a large collection that cannot be narrowed.
pub(super) fn essential(version: &str) -> [Query; 3] {
    let streaming = Query {
        version_match: Some(VersionMatch::NotOlderThan),
        initial_events: Some(true),
        bookmarks: true,
        ..Query::default()
    };
    [Query::default(), streaming, Query::default().at(version)]
}

/// The forbidden lists that need a real version and token.
pub(super) fn forbidden_pages(first: &Query, version: &str, token: &str) -> [Query; 3] {
    let next = Query { token: Some(token.to_owned()), ..first.clone() };
    let matching = |word| Query { version_match: Some(word), ..first.clone().at(version) };
    [
        next.clone().at(version),
        Query { version_match: Some(VersionMatch::NotOlderThan), ..next.at("0") },
        matching(VersionMatch::Unknown("Nearest".into())),
    ]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn has_every_combination_and_the_legal_ones_of_a_real_server() {
        let queries = whole(&Selection::All, "7");
        let legal = |watch| queries.iter().filter(|query| !query.is_forbidden(watch)).count();
        assert_eq!((queries.len(), legal(true), legal(false)), (54, 18, 12));
        assert!(forbidden_pages(&Query::default(), "7", "t").iter().all(|q| q.is_forbidden(false)));
    }
}
