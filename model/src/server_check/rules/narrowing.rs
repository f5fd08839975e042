//! The rules about which objects a request gets: by label, by field and by namespace.

use std::time::Duration;

use super::delivery::{Fate, fate, watch_is_complete};
use super::history::owed;
use crate::server_check::evidence::first_absent;
use crate::server_check::query::Criterion;
use crate::server_check::{FrameKind, Item, Judgement, List, Selection, Transcript, WatchRecord};

pub(super) fn selectors_apply(transcript: &Transcript) -> Judgement {
    let mut judgement = Judgement::default();
    judge_lists(transcript, Criterion::Label, "list-ignores-selector", &mut judgement);
    // A server that loses ordinary events shows nothing about selectors by losing these too.
    let lossy = watch_is_complete(transcript).complaints.iter().any(|c| c.cause == "event-lost");
    let (mut entered, mut left, mut unclear) = (false, false, false);
    for watch in watches_by(transcript, Criterion::Label) {
        let mut present = changes(watch).filter(|(kind, _)| *kind != FrameKind::Deleted);
        if let Some((_, object)) = present.find(|(_, object)| !watch.query.selection.holds(object))
        {
            judgement.blame("watch-ignores-selector", watch, without(object));
            continue;
        }
        let owed = owed(transcript, watch);
        for (index, event) in owed.iter().enumerate().filter(|(_, e)| e.crosses_selector) {
            let (cause, seen) = match event.kind {
                FrameKind::Added => ("entering-is-not-added", &mut entered),
                _ => ("leaving-is-not-deleted", &mut left),
            };
            match fate(transcript, watch, &owed, index, &mut judgement) {
                Fate::Came(kind) if kind == event.kind => *seen = true,
                Fate::Unknown => {}
                Fate::Lost if lossy => unclear = true,
                _ => {
                    let required =
                        format!("{} when the label of {} changed", event.kind, event.object);
                    judgement.blame(cause, watch, required);
                }
            }
        }
    }
    if unclear {
        return judgement.undecided("the server loses other events too");
    }
    if entered && left {
        judgement.saw_a_case();
    }
    judgement.or_needs_writes("no object was seen to enter and leave a selector")
}

pub(super) fn field_selectors_apply(transcript: &Transcript) -> Judgement {
    let mut judgement = Judgement::default();
    judge_lists(transcript, Criterion::Field, "list-ignores-fields", &mut judgement);
    for watch in watches_by(transcript, Criterion::Field) {
        let mut objects = changes(watch).map(|(_, object)| object);
        if let Some(object) = objects.find(|object| !watch.query.selection.holds(object)) {
            judgement.blame("watch-ignores-fields", watch, without(object));
        }
    }
    if had_outsiders(transcript, Criterion::Field) {
        judgement.saw_a_case();
    }
    match objects_known_by(transcript, transcript.now).next() {
        Some(_) => judgement.or_unchecked("no field selector was served for a list and a watch"),
        None => judgement.or_needs_writes("there was no object to leave out"),
    }
}

pub(super) fn namespaces_apply(transcript: &Transcript) -> Judgement {
    let mut judgement = Judgement::default();
    let required = |object| format!("only objects of the path's namespace, so not {object}");
    for list in &transcript.lists {
        let is_foreign = |object: &&Item| is_foreign(transcript, &list.query.selection, object);
        if let Some(object) = items(list).find(is_foreign) {
            judgement.blame("list-ignores-namespace", list, required(object));
        }
    }
    for watch in transcript.legal_watches() {
        let is_foreign = |object: &&Item| is_foreign(transcript, &watch.query.selection, object);
        if let Some(object) = changes(watch).map(|(_, object)| object).find(is_foreign) {
            judgement.blame("watch-ignores-namespace", watch, required(object));
        }
    }
    if had_outsiders(transcript, Criterion::Path) {
        judgement.saw_a_case();
    }
    match objects_known_by(transcript, transcript.now).next() {
        Some(object) if object.namespace.is_empty() => {
            judgement.or_unchecked("the resource has no namespaces")
        }
        Some(_) => judgement.or_unchecked("no other namespace could be listed and watched"),
        None => judgement.or_needs_writes("there was no object to leave out"),
    }
}

fn items(list: &List) -> impl Iterator<Item = &Item> {
    list.page().into_iter().flat_map(|page| &page.items)
}

fn changes(watch: &WatchRecord) -> impl Iterator<Item = (FrameKind, &Item)> {
    watch.frames.iter().filter(|frame| frame.is_change()).map(|frame| (frame.kind, &frame.object))
}

fn lists_by(transcript: &Transcript, criterion: Criterion) -> impl Iterator<Item = &List> {
    transcript.lists.iter().filter(move |list| list.query.selection.criterion() == Some(criterion))
}

fn watches_by(transcript: &Transcript, criterion: Criterion) -> impl Iterator<Item = &WatchRecord> {
    transcript.legal_watches().filter(move |w| w.query.selection.criterion() == Some(criterion))
}

fn without(object: &Item) -> String {
    format!("only selected objects, so not {object}")
}

/// Whether an object is of another namespace than the one in the request's path.
fn is_foreign(transcript: &Transcript, selection: &Selection, object: &Item) -> bool {
    let is_not_in = |namespace: &str| !namespace.is_empty() && object.namespace != namespace;
    !object.namespace.is_empty()
        && match selection {
            Selection::UnusedNamespace => true,
            Selection::Named { namespace, .. } => is_not_in(namespace),
            _ => is_not_in(&transcript.namespace),
        }
}

fn judge_lists(
    transcript: &Transcript,
    criterion: Criterion,
    ignoring: &'static str,
    judgement: &mut Judgement,
) {
    for list in lists_by(transcript, criterion) {
        if let Some(object) = items(list).find(|object| !list.query.selection.holds(object)) {
            judgement.blame(ignoring, list, without(object));
        } else if let Some(object) = left_out(transcript, list) {
            let required = format!("{object}, which wider lists before and after both hold");
            judgement.blame("selected-object-missing", list, required);
        }
    }
}

fn left_out<'a>(transcript: &'a Transcript, list: &'a List) -> Option<&'a Item> {
    let selection = &list.query.selection;
    let page = list.whole().filter(|_| list.query.asks_for_latest())?;
    let wider = [&Selection::All, &Selection::Own].into_iter().filter(|wider| *wider != selection);
    let present = wider.filter_map(|wider| transcript.unchanged(wider, list.sent, list.ended));
    let is_due = |item: &&Item| selection.holds(item) && !is_foreign(transcript, selection, item);
    first_absent(present.flatten().filter(is_due), &page.items)
}

fn objects_known_by(transcript: &Transcript, time: Duration) -> impl Iterator<Item = &Item> {
    let listed = transcript.lists.iter().filter(move |list| list.ended <= time).flat_map(items);
    let written = transcript.writes.iter().filter(move |write| write.ended <= time);
    listed.chain(written.filter_map(|write| write.after.as_ref()))
}

/// Whether a list and a watch that were narrowed in this way each had an object to leave out.
fn had_outsiders(transcript: &Transcript, criterion: Criterion) -> bool {
    let had_one = |selection: &Selection, sent| {
        objects_known_by(transcript, sent).any(|object| !selection.holds(object))
    };
    lists_by(transcript, criterion)
        .any(|list| list.page().is_some() && had_one(&list.query.selection, list.sent))
        && watches_by(transcript, criterion).any(|watch| {
            watch.query.starts_with_state()
                && watch.answered.is_some()
                && had_one(&watch.query.selection, watch.sent)
        })
}
