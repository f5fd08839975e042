//! The part of a probe that writes, with the lists and watches between its writes.

use fastrand::Rng;
use tokio::time::sleep;
use watchcheck_model::VersionMatch;
use watchcheck_model::server_check::{Item, Query, Selection};

use super::{LINGER, Plan, Size};
use crate::probe::discovery::promises_order;
use crate::probe::halt::Halt;
use crate::probe::history::{self, LASTING, Op, ROUNDS};
use crate::probe::writer::Writer;

/// The round that is written between the pages of a list.
const PAGED_ROUND: usize = 0;
/// The round with lists after each write. In the others, writes follow each other at once.
const LISTED_ROUND: usize = 1;

impl Plan<'_> {
    pub(super) async fn write(
        &mut self,
        writer: &mut Writer<'_>,
        seed: u64,
        was_empty: bool,
    ) -> Result<(), Halt> {
        for number in LASTING {
            writer.apply(number, Op::Create { picked: number == LASTING[0] }).await?;
        }
        if was_empty {
            self.open_matrix(&Selection::All).await?;
            self.await_markers().await?;
        }
        let has_labels = self.narrows(&Selection::Own).await?;
        // The parts that hold all of the probe's objects, and are small enough to list whole.
        let own = has_labels.then_some(Selection::Own);
        let all = (self.size == Size::Small).then_some(Selection::All);
        let wide: Vec<_> = own.into_iter().chain(all).collect();
        let selections =
            if has_labels { vec![Selection::Own, Selection::Picked] } else { vec![Selection::All] };

        self.list_each(&wide).await?;
        for selection in selections.iter().filter(|selection| **selection != Selection::All) {
            let version = self.baseline(selection).await?.version;
            self.recorder.watch(&Query::of(selection).at(&version)).await?;
        }
        if let Some(object) = self.last_written() {
            self.narrow_around(&object).await?;
        }
        self.list_each(&wide).await?;

        let mut rng = Rng::with_seed(seed);
        for number in 0..ROUNDS {
            self.reopen().await?;
            let listed = wide.first().filter(|_| number == LISTED_ROUND);
            let mut round = async || {
                for (object, op) in history::round(&mut rng, number) {
                    writer.apply(object, op).await?;
                    if let Some(selection) = listed {
                        self.list_after_write(selection).await?;
                    }
                }
                Ok(())
            };
            if number == PAGED_ROUND {
                self.page_through(&selections[0], 1, has_labels, round).await?;
            } else {
                round().await?;
            }
            if let Some(version) = self.some_written_version(&mut rng) {
                let query = Query::of(&selections[number % selections.len()]).at(&version);
                self.recorder.watch(&Query { bookmarks: true, ..query }).await?;
                if let Some(selection) = wide.first() {
                    self.list_exactly(selection, &version).await?;
                }
            }
            sleep(LINGER / 2).await;
        }
        if !self.recorder.transcript().own_versions_rise() {
            let (transport, collection) = (&self.recorder.transport, &self.recorder.collection);
            let is_promised = promises_order(transport, &collection.prefix).await?;
            self.recorder.transcript().promises_order = is_promised;
        }
        Ok(())
    }

    async fn list_each(&self, selections: &[Selection]) -> Result<(), Halt> {
        for selection in selections {
            let _ = self.recorder.list(&Query::of(selection)).await?;
        }
        Ok(())
    }

    /// Asks at once for what has just been written, which a cache that lags does not have yet.
    async fn list_after_write(&self, selection: &Selection) -> Result<(), Halt> {
        let Some(written) = self.last_written() else { return Ok(()) };
        if written.version.is_empty() {
            return self.recorder.list(&Query::of(selection)).await.map(drop);
        }
        let from = Query::of(selection).at(&written.version);
        let matched = Query { version_match: Some(VersionMatch::NotOlderThan), ..from.clone() };
        // The first list gives such a cache time to catch up, so each kind takes a turn.
        let mut queries = [Query::of(selection), matched, from];
        let turn = self.recorder.transcript().writes.len() % queries.len();
        queries.rotate_left(turn);
        for query in &queries {
            let _ = self.recorder.list(query).await?;
        }
        Ok(())
    }

    fn last_written(&self) -> Option<Item> {
        self.recorder.transcript().writes.iter().rev().find_map(|write| write.after.clone())
    }

    fn some_written_version(&self, rng: &mut Rng) -> Option<String> {
        let transcript = self.recorder.transcript();
        let written: Vec<_> = transcript.writes.iter().flat_map(|write| &write.after).collect();
        rng.choice(written).map(|item| item.version.clone()).filter(|version| !version.is_empty())
    }
}
