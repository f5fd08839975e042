//! Finds the rare situations. None of them is told by the history, so they count across a restore.

use super::{Situation, Situations};
use crate::{ChangeKind, Details, Marker, Reply, Status, Trace, WatchEvent, What};

const LARGE_BYTES: u32 = 64 * 1024;
const CUTS_IN_A_ROW: u32 = 3;

pub(super) fn spot(trace: &Trace) -> Situations {
    let mut found = Situations::default();
    let (mut is_restored, mut is_opening, mut cuts) = (false, false, 0);
    for (_, what) in trace.happenings() {
        match what {
            What::Restore(_) => is_restored = true,
            What::Snapshot(..) => found.add_if(is_restored, Situation::Restored),
            What::Delay(..) => found.add_if(true, Situation::SlowAnswer),
            What::Outage(_) => found.add_if(true, Situation::Outage),
            What::Reply(_, Reply::End(_)) => {
                cuts = if std::mem::take(&mut is_opening) { cuts + 1 } else { 0 };
                found.add_if(cuts >= CUTS_IN_A_ROW, Situation::CutAfterEvents);
            }
            What::Reply(_, Reply::Event(WatchEvent::Bookmark { marker: Marker::End, .. })) => {
                is_opening = false
            }
            What::Reply(_, reply) => {
                if let Reply::Event(WatchEvent::Change { kind, object, initial }) = reply {
                    is_opening = *initial;
                    let has_moved = || {
                        trace
                            .history
                            .get(&object.key, object.version)
                            .is_some_and(|now| now.details.moved)
                    };
                    let has_left = *kind == ChangeKind::Deleted
                        && trace.scope.selects_content()
                        && has_moved();
                    found.add_if(has_left, Situation::LeftFieldSelector);
                }
                reply.objects().iter().for_each(|object| spot_details(object.details, &mut found));
                reply.status().into_iter().for_each(|status| spot_status(status, &mut found));
            }
            _ => {}
        }
    }
    found
}

fn spot_details(details: Details, found: &mut Situations) {
    found.add_if(details.filling > LARGE_BYTES, Situation::LargeObject);
    found.add_if(details.terminating, Situation::Terminating);
    found.add_if(details.annotations > 0, Situation::Annotated);
    found.add_if(details.statuses > 0, Situation::StatusUpdated);
}

fn spot_status(status: &Status, found: &mut Situations) {
    found.add_if(status.is_too_large(), Situation::VersionTooLarge);
    found.add_if(status.code == 500 && status.rules_out_streaming(), Situation::StreamsFail);
    found.add_if(status.retry_after > Some(1), Situation::LongRetryAfter);
    found.add_if(status.code == 410 && status.reason != "Expired", Situation::RewordedExpiry);
}
