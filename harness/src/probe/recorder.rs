//! Sends lists and watches, and writes down what comes back.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use http::Method;
use parking_lot::{Mutex, MutexGuard};
use tokio::sync::oneshot;
use tokio::task::JoinSet;
use tokio::time::timeout;
use watchcheck_model::server_check::{
    Flaw, Frame, List, ListAnswer, ListedPage, Patience, Query, Rejection, Selection, Transcript,
    WatchEnd, WatchRecord,
};

use super::body::Body;
use super::collection::Collection;
use super::decode::{Decoder, LINE_BYTES_MAX, WatchLine};
use super::halt::Halt;
use super::lines::{Lines, TooLong};
use super::transport::{Failure, Transport, explain_refusal};
use crate::kube::connect::SendError;

/// A watch is left after this many events, which bounds memory and the load on a busy server.
const FRAMES_MAX: usize = 2000;
/// A forbidden watch is read only to see whether it starts with an `ERROR` event.
const STATUS_BYTES_MAX: usize = 16 << 10;
/// The most objects that all lists together may hold.
const LISTED_MAX: usize = 500_000;
/// How long the plan waits for a watch's status line. The watch itself waits on.
const OPENING: Duration = Duration::from_millis(250);

pub(super) struct Transcriber {
    pub(super) transport: Transport,
    pub(super) collection: Collection,
    start: Instant,
    transcript: Mutex<Transcript>,
    readers: Mutex<JoinSet<()>>,
    /// The first reason to stop that a watch met.
    halt: Mutex<Option<Halt>>,
    last_list_bytes: AtomicUsize,
}

impl Transcriber {
    pub(super) fn new(transport: Transport, collection: Collection, patience: Patience) -> Self {
        let namespace = collection.namespace.clone();
        Self {
            transport,
            collection,
            start: Instant::now(),
            transcript: Mutex::new(Transcript { patience, namespace, ..Transcript::default() }),
            readers: Mutex::default(),
            halt: Mutex::default(),
            last_list_bytes: AtomicUsize::new(0),
        }
    }

    pub(super) fn now(&self) -> Duration {
        self.start.elapsed()
    }

    pub(super) fn decoder(&self) -> Decoder<'_> {
        Decoder { run: &self.collection.run, redactor: self.transport.redactor() }
    }

    /// The transcript up to now.
    pub(super) fn transcript(&self) -> MutexGuard<'_, Transcript> {
        let mut transcript = self.transcript.lock();
        transcript.now = self.now();
        transcript
    }

    pub(super) fn last_list_bytes(&self) -> usize {
        self.last_list_bytes.load(Ordering::Relaxed)
    }

    pub(super) fn may_go_on(&self) -> Result<(), Halt> {
        self.transport.may_go_on()?;
        self.halt.lock().clone().map_or(Ok(()), Err)
    }

    /// Leaves every watch.
    pub(super) fn finish(&self) -> Transcript {
        self.readers.lock().abort_all();
        let mut transcript = self.transcript().clone();
        for watch in &mut transcript.watches {
            watch.ended.get_or_insert((transcript.now, WatchEnd::Left));
        }
        transcript
    }

    /// Lists, and tries once more after a stall or a broken connection. The inner error says why
    /// there is no page.
    pub(super) async fn list(&self, query: &Query) -> Result<Result<ListedPage, String>, Halt> {
        let url = self.collection.url(query, false);
        let mut may_retry = true;
        loop {
            self.may_go_on()?;
            let sent = self.now();
            let fetch = self.transport.fetch(Method::GET, &url, None);
            let fetched = self.transport.unless_halted(fetch).await?;
            let retry =
                matches!(fetched, Err(Failure::Stalled | Failure::Send(SendError::Broken(_))));
            let (ended, mut answer) = (self.now(), self.list_answer(fetched)?);
            if let ListAnswer::Page(page) = &mut answer {
                self.bound(page, query)?;
            }
            let list = List { url: url.clone(), query: query.clone(), sent, ended, answer };
            self.transcript().lists.push(list.clone());
            if retry && std::mem::take(&mut may_retry) {
                continue;
            }
            return match list.answer {
                ListAnswer::Page(page) => Ok(Ok(page)),
                ListAnswer::Refused(refusal) => {
                    denied(query, &refusal).map_or_else(|| Ok(Err(explain_refusal(&refusal))), Err)
                }
                ListAnswer::Unread(reason) => Ok(Err(reason)),
                ListAnswer::Flawed(flaw) => Err(gave_up(&flaw)),
            };
        }
    }

    fn bound(&self, page: &mut ListedPage, query: &Query) -> Result<(), Halt> {
        // Of a list that ignored its limit, the rules only need to see that it did.
        if let (Some(limit), None, None) = (query.limit, &query.token, &page.next) {
            page.items.truncate(limit + 1);
            page.items.shrink_to_fit();
        }
        let transcript = self.transcript();
        let pages = transcript.lists.iter().filter_map(List::page).chain([&*page]);
        if pages.map(|page| page.items.len()).sum::<usize>() > LISTED_MAX {
            return Err(Halt::CutOff(
                "the server listed far more than it was asked for".to_owned(),
            ));
        }
        Ok(())
    }

    fn list_answer(&self, fetched: Result<Vec<u8>, Failure>) -> Result<ListAnswer, Halt> {
        let failure = match fetched {
            Ok(bytes) => {
                self.last_list_bytes.store(bytes.len(), Ordering::Relaxed);
                return Ok(self
                    .decoder()
                    .page(&bytes)
                    .map_or_else(ListAnswer::Flawed, ListAnswer::Page));
            }
            Err(failure) => failure,
        };
        let reason = self.transport.explain(&failure);
        Ok(match failure {
            Failure::Refused(refusal) => ListAnswer::Refused(refusal),
            Failure::Stalled => ListAnswer::Flawed(Flaw::Stall),
            Failure::Send(SendError::NotHttp) => ListAnswer::Flawed(not_http()),
            Failure::Send(SendError::Broken(_)) | Failure::Unusable(_) => {
                ListAnswer::Unread(reason)
            }
            Failure::Send(SendError::Unreachable(_)) if self.transcript().lists.is_empty() => {
                return Err(Halt::Error(reason));
            }
            Failure::Send(SendError::Unreachable(_)) => return Err(Halt::CutOff(reason)),
            Failure::TooLarge(bytes) => self
                .decoder()
                .oversized(&bytes)
                .map_or(ListAnswer::Unread(reason), ListAnswer::Flawed),
        })
    }

    /// Opens a watch, which is then read in the background until [`Self::finish`].
    pub(super) async fn watch(self: &Arc<Self>, query: &Query) -> Result<(), Halt> {
        self.may_go_on()?;
        let url = self.collection.url(query, true);
        let index = {
            let mut transcript = self.transcript();
            let (url, query, sent) = (url.clone(), query.clone(), transcript.now);
            let watch = WatchRecord {
                url,
                query,
                sent,
                answered: None,
                frames: Vec::new(),
                partial: false,
                ended: None,
            };
            transcript.watches.push(watch);
            transcript.watches.len() - 1
        };
        let (opened, opening) = oneshot::channel::<()>();
        let recorder = Arc::clone(self);
        self.readers.lock().spawn(async move {
            let answer = recorder.transport.watch(&url).await;
            drop(opened);
            let ending = match answer {
                Ok(body) => recorder.read(index, body).await,
                Err(failure) => recorder.unopened(index, failure),
            };
            if let WatchEnd::Flawed(flaw) = &ending {
                recorder.halt.lock().get_or_insert(gave_up(flaw));
            }
            recorder.transcript().watches[index].ended = Some((recorder.now(), ending));
        });
        let _ = timeout(OPENING, opening).await;
        Ok(())
    }

    fn unopened(&self, index: usize, failure: Failure) -> WatchEnd {
        let reason = self.transport.explain(&failure);
        match failure {
            Failure::Refused(refusal) => {
                let halt = denied(&self.transcript().watches[index].query, &refusal);
                if let Some(halt) = halt {
                    self.halt.lock().get_or_insert(halt);
                }
                WatchEnd::Refused(refusal)
            }
            Failure::Send(SendError::NotHttp) => WatchEnd::Flawed(not_http()),
            Failure::Send(SendError::Unreachable(_)) => {
                self.halt.lock().get_or_insert(Halt::CutOff(reason));
                WatchEnd::Left
            }
            _ => WatchEnd::Broken(reason),
        }
    }

    async fn read(&self, index: usize, mut body: Body) -> WatchEnd {
        let forbidden = {
            let watch = &mut self.transcript().watches[index];
            watch.answered = Some(self.now());
            watch.query.is_forbidden(true)
        };
        let mut lines = Lines::new(if forbidden { STATUS_BYTES_MAX } else { LINE_BYTES_MAX });
        let mut line_began = Instant::now();
        loop {
            let chunk = if lines.unfinished().is_empty() {
                let chunk = body.next_chunk().await;
                line_began = Instant::now();
                chunk
            } else {
                let left = self.transport.timeout.saturating_sub(line_began.elapsed());
                match timeout(left, body.next_chunk()).await {
                    Ok(chunk) if !left.is_zero() => chunk,
                    _ => return WatchEnd::Flawed(Flaw::Stall),
                }
            };
            let chunk = match chunk {
                Some(Ok(chunk)) => chunk,
                Some(Err(cause)) => return WatchEnd::Broken(cause),
                None => return self.record(index, lines.unfinished()).unwrap_or(WatchEnd::Closed),
            };
            for line in lines.split(&chunk) {
                match line.map(|line| self.record(index, &line)) {
                    Ok(Some(ending)) => return ending,
                    _ if forbidden => return WatchEnd::Left,
                    Ok(None) => line_began = Instant::now(),
                    Err(TooLong) => return WatchEnd::Flawed(Flaw::Endless),
                }
            }
            self.transcript().watches[index].partial = !lines.unfinished().is_empty();
        }
    }

    /// Takes in one line, which may end the watch.
    fn record(&self, index: usize, line: &[u8]) -> Option<WatchEnd> {
        if line.trim_ascii().is_empty() {
            return None;
        }
        match self.decoder().line(line) {
            Ok(WatchLine::Event(kind, object)) => {
                let frames = &mut self.transcript().watches[index].frames;
                frames.push(Frame { at: self.now(), kind, object });
                (frames.len() >= FRAMES_MAX).then_some(WatchEnd::Left)
            }
            Ok(WatchLine::Error(refusal)) => Some(WatchEnd::Failed(refusal)),
            Err(flaw) => Some(WatchEnd::Flawed(flaw)),
        }
    }
}

fn denied(query: &Query, refusal: &Rejection) -> Option<Halt> {
    // The user needs no rights outside the probe's namespace.
    let lacks_rights = refusal.code == 403 && query.selection != Selection::UnusedNamespace;
    (refusal.code == 401 || lacks_rights).then(|| Halt::Error(explain_refusal(refusal)))
}

fn not_http() -> Flaw {
    Flaw::Garbage("not HTTP".to_owned())
}

/// More requests would only repeat the flaw, each at the full cost in time or memory.
fn gave_up(flaw: &Flaw) -> Halt {
    Halt::CutOff(format!("stopped after the server sent {flaw}"))
}
