//! The rules about the versions that writes, deletes and bookmarks get.

use super::delivery::resumed_list;
use crate::Level;
use crate::server_check::evidence::states;
use crate::server_check::transcript::{Number, number};
use crate::server_check::{FrameKind, Item, Judgement, Transcript, WatchRecord, Write};

pub(super) fn versions_rise(transcript: &Transcript) -> Judgement {
    let mut judgement = Judgement::default();
    if let Some(write) = &transcript.unversioned_write {
        judgement.blame("version-unchanged", write, "a new version for a changed object");
    }
    if let Some((write, _)) = own_writes(transcript).find(|(_, object)| object.version.is_empty()) {
        judgement.blame("write-without-version", write, "a version on the object as written");
        return judgement;
    }
    // Any server's versions may be compared if they are numbers, but only some have to be.
    let level = if transcript.promises_order { Level::Must } else { Level::Should };
    let written: Vec<_> = own_writes(transcript).collect();
    if let Some((write, _)) = written.iter().find(|(_, object)| number(&object.version).is_none()) {
        if transcript.promises_order {
            judgement.blame("version-not-a-number", *write, "digits, the first of which is not 0");
        }
        return judgement.or_unchecked("the versions are not numbers, and need not be");
    }
    for [(_, earlier), (write, later)] in written.array_windows() {
        judgement.saw_a_case();
        if number(&later.version) <= number(&earlier.version) {
            let required = format!("a higher version than {earlier}, which was written before");
            judgement.blame_at(level, "version-does-not-rise", *write, required);
        }
    }
    if versions_count_up(transcript) {
        transcript.legal_watches().for_each(|watch| judge_bookmarks(watch, &mut judgement));
    }
    judgement.or_needs_writes("no two versions were given in a known order")
}

fn judge_bookmarks(watch: &WatchRecord, judgement: &mut Judgement) {
    let mut highest = None;
    for frame in &watch.frames {
        let Some(version) = number(&frame.object.version) else { continue };
        if !frame.is_change() && Some(version) < highest {
            let required = format!("no bookmark below a version already sent, so not {frame}");
            judgement.blame_at(Level::Should, "bookmark-goes-back", watch, required);
        }
        highest = highest.max(Some(version));
    }
}

pub(super) fn delete_has_own_version(transcript: &Transcript) -> Judgement {
    let mut judgement = Judgement::default();
    for watch in transcript.legal_watches() {
        let mut live = states(resumed_list(transcript, watch).into_iter().flat_map(|l| &l.items));
        for frame in watch.frames.iter().filter(|f| f.is_change() && !f.object.version.is_empty()) {
            let object = &frame.object;
            if frame.kind != FrameKind::Deleted {
                live.insert(object.state());
            } else if live.contains(&object.state()) {
                let required = format!("the version of the write that removed {object}");
                judgement.blame_at(Level::Should, "delete-at-old-version", watch, required);
            } else if live.iter().any(|(namespace, name, _)| (*namespace, *name) == object.key()) {
                judgement.saw_a_case();
            }
        }
    }
    judgement.or_needs_writes("no watch delivered the delete of an object that it knew")
}

/// The probe's writes that told their version, each with the object as written.
fn own_writes(transcript: &Transcript) -> impl Iterator<Item = (&Write, &Item)> {
    transcript.writes.iter().filter_map(|write| Some((write, write.after.as_ref()?)))
}

fn own_versions(transcript: &Transcript) -> impl Iterator<Item = Option<Number<'_>>> {
    own_writes(transcript).map(|(_, object)| number(&object.version))
}

impl Transcript {
    /// Whether the probe's own writes, however few, got rising numbers.
    pub fn own_versions_rise(&self) -> bool {
        own_versions(self).all(|number| number.is_some())
            && own_versions(self).is_sorted_by(|a, b| a < b)
    }
}

/// Whether the probe's own writes show that this server's versions are rising numbers.
pub(super) fn versions_count_up(transcript: &Transcript) -> bool {
    own_versions(transcript).count() >= 8 && transcript.own_versions_rise()
}
