//! The rule about which moment a list shows.

use std::time::Duration;

use super::options::knows_version_match;
use super::versions::versions_count_up;
use crate::server_check::evidence::first_absent;
use crate::server_check::transcript::number;
use crate::server_check::{
    ANCIENT_VERSION, Item, Judgement, List, ListedPage, Selection, Transcript, Write,
};

pub(super) fn list_is_as_asked(transcript: &Transcript) -> Judgement {
    let mut judgement = Judgement::default();
    // Without watches a server needs no history, and may have no versions at all.
    let has_history = transcript.is_watchable();
    let honours_exact = has_history && knows_version_match(transcript);
    for list in &transcript.lists {
        let is_first_page = list.query.token.is_none() && !list.query.is_forbidden(false);
        let Some(page) = list.page().filter(|_| is_first_page) else { continue };
        match list.query.version.as_deref() {
            None => judge_latest(transcript, list, &mut judgement),
            // Any state will do for the first, and the second is for `expired-is-410`.
            Some("0" | ANCIENT_VERSION) => {}
            Some(asked) if list.query.is_exact() && honours_exact => {
                if let Some(required) = inexactness(transcript, list, page, asked) {
                    judgement.blame("not-exact", list, required);
                }
            }
            Some(asked) if has_history => {
                if let Some(required) = oldness(transcript, list, page, asked) {
                    judgement.blame("older-than-asked", list, required);
                }
            }
            Some(_) => {}
        }
    }
    judgement.or_needs_writes("no list followed a write of the probe's own")
}

fn judge_latest(transcript: &Transcript, list: &List, judgement: &mut Judgement) {
    let done = transcript.writes.iter().take_while(|write| write.ended < list.sent).count();
    let was_written = |write: &Write| write.states().any(|item| list.query.selection.holds(item));
    if list.whole().is_some() && transcript.writes[..done].iter().any(was_written) {
        judgement.saw_a_case();
    }
    if let Some(write) = missed_write(transcript, list, done) {
        let required = format!("the latest state, but it lacks the finished {}", write.summary());
        judgement.blame("not-most-recent", list, required);
    }
}

/// What a list lacks that any state from `asked` on would have.
fn oldness(transcript: &Transcript, list: &List, page: &ListedPage, asked: &str) -> Option<String> {
    let is_lower = number(&page.version).zip(number(asked)).is_some_and(|(got, asked)| got < asked);
    if is_lower && versions_count_up(transcript) {
        return Some(format!("a list at version {asked:?} or later"));
    }
    let missed = write_that_gave(transcript, asked)
        .and_then(|index| missed_write(transcript, list, index + 1));
    if let Some(write) = missed {
        return Some(format!("the {}, which is not after version {asked:?}", write.summary()));
    }
    let (selection, whole) = (&list.query.selection, list.whole()?);
    let (_, at_asked) = transcript.latest_lists(selection).find(|(_, at)| at.version == asked)?;
    let lasting = transcript.unchanged_since(at_asked, selection, list.ended)?;
    let object = first_absent(lasting, &whole.items)?;
    Some(format!("{object}, which was there at version {asked:?} and has not changed since"))
}

fn inexactness(
    transcript: &Transcript,
    list: &List,
    page: &ListedPage,
    asked: &str,
) -> Option<String> {
    if page.version != asked {
        return Some(format!("410, or the list at exactly version {asked:?}"));
    }
    match transcript.written_after(asked, page) {
        Some(object) => {
            Some(format!("the state at version {asked:?}, before {object} was written"))
        }
        None => oldness(transcript, list, page, asked),
    }
}

/// The one write that gave this version. A server may count each object's versions apart.
fn write_that_gave(transcript: &Transcript, version: &str) -> Option<usize> {
    let gave_it = |write: &Write| write.after.as_ref().is_some_and(|item| item.version == version);
    let first = transcript.writes.iter().position(gave_it)?;
    (transcript.writes.iter().rposition(gave_it) == Some(first)).then_some(first)
}

/// One of the first `count` writes that a list does not reflect. It may reflect any of the others.
fn missed_write<'a>(transcript: &'a Transcript, list: &List, count: usize) -> Option<&'a Write> {
    let page = list.page()?;
    let is_missed = |&(index, write): &(usize, &Write)| {
        let later = &transcript.writes[index + 1..];
        match (&write.before, &write.after) {
            (Some(replaced), _) => {
                let came_again = later.iter().any(|write| write.after.as_ref() == Some(replaced));
                page.items.contains(replaced) && !came_again
            }
            (None, Some(created)) => {
                let may_be_gone = later.iter().any(|write| {
                    write.sent < list.ended && write.after.is_none() && write.is_to(created)
                });
                !may_be_gone && shows_only_later(transcript, list, created)
            }
            (None, None) => false,
        }
    };
    transcript.writes[..count].iter().enumerate().find(is_missed).map(|(_, write)| write)
}

/// Whether a list lacks an object that a later one has, so that no selector or stranger removed it.
fn shows_only_later(transcript: &Transcript, list: &List, object: &Item) -> bool {
    let selection = &list.query.selection;
    let has_it = |page: &ListedPage| page.items.iter().any(|item| item.key() == object.key());
    *selection != Selection::Picked
        && selection.holds(object)
        && list.whole().is_some_and(|page| !has_it(page))
        && transcript.latest_lists(selection).any(|(l, page)| l.sent > list.ended && has_it(page))
}

impl Transcript {
    /// An object on this page that the probe wrote when it already knew of this version.
    pub(in crate::server_check) fn written_after<'a>(
        &self,
        version: &str,
        page: &'a ListedPage,
    ) -> Option<&'a Item> {
        let known = self.first_sight_of(version)?;
        let is_only_later = |object: &&Item| {
            let mut writes = self.writes.iter();
            writes.find(|w| w.after.as_ref() == Some(object)).is_some_and(|w| w.sent > known)
        };
        page.items.iter().find(is_only_later)
    }

    fn first_sight_of(&self, version: &str) -> Option<Duration> {
        let has_it = |list: &&List| list.page().is_some_and(|page| page.version == version);
        let listed = self.lists.iter().find(has_it).map(|list| list.ended);
        let written = write_that_gave(self, version).map(|index| self.writes[index].ended);
        listed.into_iter().chain(written).min()
    }
}
