//! The order of a probe's requests.
//!
//! The watches of the option matrix are opened first and stay open to the end, so that one wait
//! and one history of writes serve them all.

mod narrowing;
mod writing;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use futures::{StreamExt, TryStreamExt, stream};
use tokio::time::sleep;
use watchcheck_model::server_check::{
    ANCIENT_VERSION, ListedPage, Patience, Query, SERVER_RULES, Selection, Transcript, WatchRecord,
};

use super::halt::Halt;
use super::history::TRANSIENT;
use super::matrix;
use super::recorder::Transcriber;
use super::writer::Writer;

/// A collection beyond either size is never read whole if it can be narrowed.
const SMALL_ITEMS: usize = 32;
const SMALL_BYTES: usize = 1 << 20;
const PAGES_MAX: usize = 8;
/// Besides the oldest, this many of the listed objects have a watch from their version.
const NEWEST_WATCHED: usize = 7;
const REQUESTS_AT_ONCE: usize = 4;
const TICK: Duration = Duration::from_millis(25);
/// While something is overdue, a small list this often shows that the server is responsive.
const PING: Duration = Duration::from_millis(250);
/// Time for what follows the last thing due, such as a repeat or an end.
const LINGER: Duration = Duration::from_millis(200);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Size {
    Small,
    Large,
}

struct Plan<'a> {
    size: Size,
    recorder: &'a Arc<Transcriber>,
    notes: &'a mut Vec<String>,
    /// The selections that have watches open.
    watched: Vec<Selection>,
    ping: Query,
}

pub(super) async fn run(
    recorder: &Arc<Transcriber>,
    writer: Option<&mut Writer<'_>>,
    seed: u64,
    notes: &mut Vec<String>,
) -> Result<(), Halt> {
    let ping = Query { limit: Some(1), ..Query::default() };
    let first = first_page(recorder).await?;
    let is_large = first.next.is_some()
        || first.items.len() > SMALL_ITEMS
        || recorder.last_list_bytes() > SMALL_BYTES;
    let size = if is_large { Size::Large } else { Size::Small };
    let mut plan = Plan { size, recorder, notes, watched: Vec::new(), ping };
    match size {
        Size::Large => plan.open_on_large(&first).await?,
        Size::Small => plan.open_on_small(&first).await?,
    }
    if let (None, Some(object)) = (&writer, first.items.first()) {
        plan.narrow_around(object).await?;
    }
    let opened = recorder.now();
    plan.await_markers().await?;
    match writer {
        Some(writer) => plan.write(writer, seed, !is_large && first.items.is_empty()).await?,
        None if first.items.is_empty() => {
            plan.note("the collection is empty; --write also checks it with objects");
        }
        None => {}
    }
    plan.close(opened).await
}

async fn first_page(recorder: &Transcriber) -> Result<ListedPage, Halt> {
    let query = Query { limit: Some(SMALL_ITEMS), ..Query::default() };
    recorder.list(&query).await?.map_err(|cause| {
        let collection = &recorder.collection;
        let path = collection.path(&collection.namespace);
        let transcript = recorder.transcript();
        let refusal = transcript.lists.last().and_then(|list| list.refusal());
        Halt::Error(match refusal {
            Some(refusal) if refusal.code == 404 => {
                format!("unknown resource: the server answered 404 for {path}")
            }
            _ => format!("cannot list {path}: {cause}"),
        })
    })
}

impl Plan<'_> {
    fn note(&mut self, note: impl Into<String>) {
        self.notes.push(note.into());
    }

    async fn open_on_small(&mut self, first: &ListedPage) -> Result<(), Halt> {
        self.open_matrix(&Selection::All).await?;
        if first.items.len() > 1 {
            let limit = first.items.len().div_ceil(3);
            self.page_through(&Selection::All, limit, true, async || Ok(())).await?;
        }
        // What one of these leaves out shows what another owes, whatever the versions mean.
        if let Some([oldest, newer @ ..]) = first.by_age().as_deref()
            && !newer.is_empty()
        {
            for object in newer.iter().rev().take(NEWEST_WATCHED).chain([oldest]) {
                self.recorder.watch(&Query::default().at(&object.version)).await?;
            }
            self.list_exactly(&Selection::All, &oldest.version).await?;
        }
        if !first.items.is_empty() && self.narrows(&Selection::Picked).await? {
            self.open_matrix(&Selection::Picked).await?;
        }
        self.list_exactly(&Selection::All, ANCIENT_VERSION).await?;
        self.ask_for_ancient(&Selection::All).await
    }

    /// Two names stand in for the collection: one that exists and one that does not.
    async fn open_on_large(&mut self, first: &ListedPage) -> Result<(), Halt> {
        self.page_through(&Selection::All, 4, false, async || Ok(())).await?;
        let sample = first.items.first().cloned().unwrap_or_default();
        let named = |name| Selection::Named { namespace: sample.namespace.clone(), name };
        let present = named(sample.name.clone());
        if !first.items.is_empty() && self.narrows(&present).await? {
            self.note("the collection is large, so the option matrix ran on single names");
            self.ping.selection = present.clone();
            self.open_matrix(&present).await?;
            self.open_matrix(&named(self.recorder.collection.own_name(TRANSIENT))).await?;
            self.list_exactly(&present, ANCIENT_VERSION).await?;
            return self.ask_for_ancient(&present).await;
        }
        self.note("the collection is large and has no field selector, so it got few watches");
        if self.narrows(&Selection::Picked).await? {
            self.ping.selection = Selection::Picked;
            self.open_matrix(&Selection::Picked).await?;
        }
        for query in matrix::essential(&first.version) {
            self.recorder.watch(&query).await?;
        }
        self.ask_for_ancient(&Selection::All).await
    }

    /// Whether the server applies a selector.
    async fn narrows(&self, selection: &Selection) -> Result<bool, Halt> {
        let page = self.recorder.list(&Query { limit: Some(2), ..Query::of(selection) }).await?;
        Ok(page.is_ok_and(|page| page.items.iter().all(|item| selection.holds(item))))
    }

    /// Lists a selection, so that the watches opened next can be held against it.
    async fn baseline(&mut self, selection: &Selection) -> Result<ListedPage, Halt> {
        if !self.watched.contains(selection) {
            self.watched.push(selection.clone());
        }
        self.recorder.list(&Query::of(selection)).await?.map_err(Halt::CutOff)
    }

    async fn open_matrix(&mut self, selection: &Selection) -> Result<(), Halt> {
        let queries = matrix::whole(selection, &self.baseline(selection).await?.version);
        let recorder = self.recorder;
        stream::iter(&queries)
            .map(async |query| {
                let _ = recorder.list(query).await?;
                recorder.watch(query).await
            })
            .buffer_unordered(REQUESTS_AT_ONCE)
            .try_collect()
            .await
    }

    async fn ask_for_ancient(&self, selection: &Selection) -> Result<(), Halt> {
        let query = Query { limit: Some(1), ..Query::of(selection) };
        let _ = self.recorder.list(&query.exactly(ANCIENT_VERSION)).await?;
        self.recorder.watch(&Query::of(selection).at(ANCIENT_VERSION)).await
    }

    /// Lists a small selection at a version, first without `Exact`, to see whether that matters.
    async fn list_exactly(&self, selection: &Selection, version: &str) -> Result<(), Halt> {
        let _ = self.recorder.list(&Query::of(selection).at(version)).await?;
        self.recorder.list(&Query::of(selection).exactly(version)).await.map(drop)
    }

    /// Follows a list's tokens, with something done after its first page. If the selection is
    /// `small`, it is also listed whole, to compare.
    async fn page_through(
        &self,
        selection: &Selection,
        limit: usize,
        small: bool,
        between: impl AsyncFnOnce() -> Result<(), Halt>,
    ) -> Result<(), Halt> {
        let query = Query { limit: Some(limit), ..Query::of(selection) };
        let first = self.recorder.list(&query).await?.unwrap_or_default();
        between().await?;
        let Some(first_token) = &first.next else { return Ok(()) };
        let mut token = first.next.clone();
        for _ in 1..PAGES_MAX {
            let next = Query { token: token.take(), ..query.clone() };
            token = self.recorder.list(&next).await?.ok().and_then(|page| page.next);
            if token.is_none() {
                break;
            }
        }
        if first.version.is_empty() {
            return Ok(());
        }
        for query in matrix::forbidden_pages(&query, &first.version, first_token) {
            let _ = self.recorder.list(&query).await?;
        }
        if small {
            self.list_exactly(selection, &first.version).await?;
        }
        Ok(())
    }

    /// Keeps quiet until each marker has come or is late. A write would draw a late one out.
    async fn await_markers(&self) -> Result<(), Halt> {
        let start = self.recorder.now();
        self.wait_while(|transcript| {
            let unmarked =
                |w: &WatchRecord| w.wants_marker() && w.marker().is_none() && w.ended.is_none();
            let quiet = transcript.idled(start, transcript.now, Patience::LATE + 2 * PING);
            transcript.watches.iter().any(unmarked) && !quiet
        })
        .await
    }

    /// Holds the watches open for the marker's wait, lists once more, and waits for what is due.
    async fn close(&mut self, opened: Duration) -> Result<(), Halt> {
        self.wait_while(|t| t.now < opened + t.patience.marker.max(Patience::LATE) && is_due(t))
            .await?;
        while self.is_watching_until(opened) {
            self.recorder.may_go_on()?;
            self.reopen().await?;
            sleep(TICK).await;
        }
        for selection in &self.watched {
            let _ = self.recorder.list(&Query::of(selection)).await?;
            for version in self.marker_versions(selection) {
                let _ = self.recorder.list(&Query::of(selection).exactly(&version)).await?;
            }
        }
        self.open_quiet_watches().await?;
        self.wait_while(is_due).await?;
        sleep(LINGER).await;
        self.recorder.may_go_on()
    }

    /// On a server that narrows nothing, every watch so far may have had events to send.
    async fn open_quiet_watches(&self) -> Result<(), Halt> {
        let wanted = self.recorder.transcript().quiet_watches_wanted();
        for _ in 0..wanted {
            let page = self.recorder.list(&self.ping).await?.unwrap_or_default();
            if !page.version.is_empty() {
                self.recorder.watch(&Query::of(&self.ping.selection).at(&page.version)).await?;
            }
        }
        Ok(())
    }

    fn is_watching_until(&self, opened: Duration) -> bool {
        let transcript = self.recorder.transcript();
        let wait = transcript.patience.marker.max(Patience::LATE);
        transcript.now < opened + wait && transcript.watches.iter().any(|w| w.refusal().is_none())
    }

    fn marker_versions(&self, selection: &Selection) -> Vec<String> {
        let transcript = self.recorder.transcript();
        let streams = transcript.watches.iter().filter(|w| w.wants_marker());
        let markers =
            streams.filter(|w| w.query.selection == *selection).filter_map(WatchRecord::marker);
        let versions: BTreeSet<_> = markers.map(|marker| marker.object.version.clone()).collect();
        versions.into_iter().filter(|version| !version.is_empty()).collect()
    }

    async fn reopen(&self) -> Result<(), Halt> {
        let again = self.recorder.transcript().to_repeat();
        for query in &again {
            self.recorder.watch(query).await?;
        }
        Ok(())
    }

    async fn wait_while(&self, condition: impl Fn(&Transcript) -> bool) -> Result<(), Halt> {
        let mut pinged = self.recorder.now();
        loop {
            self.recorder.may_go_on()?;
            self.reopen().await?;
            if !condition(&self.recorder.transcript()) {
                return Ok(());
            }
            sleep(2 * TICK).await;
            if self.recorder.now() >= pinged + PING {
                let _ = self.recorder.list(&self.ping).await?;
                pinged = self.recorder.now();
            }
        }
    }
}

/// Whether some rule waits for something that the server still has time to send.
fn is_due(transcript: &Transcript) -> bool {
    SERVER_RULES.iter().any(|rule| rule.judge(transcript).waiting)
}
