//! A server on a thread of its own.

use std::io;
use std::thread::{self, JoinHandle};

use tokio::sync::oneshot;

/// A started [`ModelServer`](super::ModelServer). Dropping it closes the port and every connection.
#[derive(Debug)]
#[must_use = "the server stops when this is dropped"]
pub struct RunningServer {
    url: String,
    kubeconfig: String,
    running: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

impl RunningServer {
    /// `bind` is called inside the server's runtime. It gives the URL, the kubeconfig and the work.
    pub(super) fn start<F: Future + Send + 'static>(
        bind: impl FnOnce() -> io::Result<(String, String, F)>,
    ) -> io::Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let (url, kubeconfig, work) = {
            let _context = runtime.enter();
            bind()?
        };
        let (stop, stopped) = oneshot::channel();
        let serve = async {
            tokio::select! {
                _ = work => {}
                _ = stopped => {}
            }
        };
        let thread = thread::Builder::new()
            .name("model-server".into())
            .spawn(move || runtime.block_on(serve))?;
        Ok(Self { url, kubeconfig, running: Some((stop, thread)) })
    }

    /// Such as `http://127.0.0.1:40123`.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// The text of a kubeconfig whose one context is this server.
    pub fn kubeconfig(&self) -> &str {
        &self.kubeconfig
    }
}

impl Drop for RunningServer {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            // A panic on that thread has been printed already.
            let _ = thread.join();
        }
    }
}
