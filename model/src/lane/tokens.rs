//! Bearer tokens that expire. A server looks at one only when a request begins.

use super::{Lane, Serving};
use crate::{Ending, Request, What};

impl Lane {
    pub(crate) fn expired_tokens(&self) -> u32 {
        self.expired_tokens
    }

    pub(crate) fn has_expired(&self, request: &Request) -> bool {
        request.wire.token.is_some_and(|token| token < self.expired_tokens)
    }
}

impl Serving<'_> {
    /// Replaces the token, and ends the open watches as their timeout would. `None` unless the
    /// subject has its token from a file.
    pub(crate) fn expire_token(&mut self) -> Option<()> {
        self.journal.requests().last()?.wire.token?;
        self.lane.expired_tokens += 1;
        self.journal.record(What::TokenExpiry);
        self.end_watches(Ending::Close);
        Some(())
    }
}
