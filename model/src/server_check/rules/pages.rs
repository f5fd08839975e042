//! The rule about paged lists.

use std::collections::HashSet;

use crate::server_check::evidence::first_absent;
use crate::server_check::{Item, Judgement, List, ListedPage, Transcript};

type Chain<'a> = Vec<(&'a List, &'a ListedPage)>;

pub(super) fn pages_are_one_snapshot(transcript: &Transcript) -> Judgement {
    let mut judgement = Judgement::default();
    for chain in chains(transcript).iter().filter(|chain| chain.len() > 1) {
        judgement.saw_a_case();
        judge_pages(chain, &mut judgement);
        if judgement.complaints.is_empty() {
            judge_content(transcript, chain, &mut judgement);
        }
    }
    let pages = || transcript.lists.iter().filter_map(List::page);
    if pages().any(|page| page.items.len() > 1 || page.next.is_some()) {
        judgement.or_unchecked("the server gave no list in several pages")
    } else {
        judgement.or_needs_writes("no list had objects for several pages")
    }
}

/// Groups pages by the tokens that link them.
fn chains(transcript: &Transcript) -> Vec<Chain<'_>> {
    let mut chains: Vec<Chain<'_>> = Vec::new();
    for list in transcript.lists.iter().filter(|list| !list.query.is_forbidden(false)) {
        let Some(page) = list.page() else { continue };
        if list.query.token.is_none() {
            chains.extend(page.next.is_some().then(|| vec![(list, page)]));
            continue;
        }
        let leads_here = |chain: &&mut Chain<'_>| {
            chain.last().is_some_and(|(earlier, page)| {
                page.next == list.query.token
                    && earlier.query.selection == list.query.selection
                    && earlier.query.limit == list.query.limit
            })
        };
        if let Some(chain) = chains.iter_mut().rfind(leads_here) {
            chain.push((list, page));
        }
    }
    chains
}

fn judge_pages(chain: &Chain<'_>, judgement: &mut Judgement) {
    let version = &chain[0].1.version;
    let mut seen = HashSet::new();
    for (list, page) in chain {
        if page.version != *version {
            let required = format!("the version of the first page, {version:?}");
            judgement.blame("version-changes", *list, required);
        }
        if let Some(object) = page.items.iter().find(|object| !seen.insert(object.key())) {
            let required = format!("each object once, but {object} had already been listed");
            judgement.blame("object-repeated", *list, required);
        }
    }
}

fn judge_content(transcript: &Transcript, chain: &Chain<'_>, judgement: &mut Judgement) {
    let ((first, start), (last, end)) = (chain[0], chain[chain.len() - 1]);
    let selection = &first.query.selection;
    let items: Vec<&Item> = chain.iter().flat_map(|(_, page)| &page.items).collect();

    let later = transcript.writes.iter().filter(|write| write.sent > first.ended);
    for object in later.filter_map(|write| write.after.as_ref()) {
        let holder = chain.iter().find(|(_, page)| page.items.contains(object));
        if let Some((list, _)) = holder {
            let required = format!("the state at the first page, before {object} was written");
            judgement.blame("later-write-visible", *list, required);
        }
    }
    if end.next.is_some() {
        return;
    }
    let due = match transcript.exact_list(selection, &start.version) {
        Some(exact) => exact.items.iter().collect(),
        None => transcript.unchanged(selection, first.sent, last.ended).unwrap_or_default(),
    };
    if let Some(object) = first_absent(due, items) {
        let required = format!("{object} on one of the {} pages that end here", chain.len());
        judgement.blame("object-missing", last, required);
    }
}
