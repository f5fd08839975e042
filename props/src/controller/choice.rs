//! Which of the cases that a run offers are tried.

use std::hash::Hasher;

use fnv::FnvHasher;
use watchcheck_model::controller::Offer;

use crate::files::nearest;
use crate::{Error, Shard};

/// By default, all of them.
#[derive(Clone, Default)]
pub(super) struct Choice {
    /// Each is a case's name, or its start up to a `:`, `@` or `+`.
    pub(super) names: Vec<String>,
    pub(super) shard: Option<Shard>,
}

impl Choice {
    /// A shard goes by names and not by places, since real time may give it a slightly different list.
    pub(super) fn among(&self, offers: &[Offer]) -> Result<Vec<Offer>, Error> {
        let names: Vec<_> = offers.iter().map(|offer| offer.disturbance.name()).collect();
        if let Some(stray) =
            self.names.iter().find(|given| !names.iter().any(|it| selects(given, it, &names)))
        {
            let near = nearest(stray, names.iter().map(String::as_str));
            let hint = near.map(|near| format!("did you mean {near}? ")).unwrap_or_default();
            return Err(Error(format!("no case is called {stray:?}; {hint}`--list` shows them")));
        }
        let is_chosen = |name: &String| {
            let mut hasher = FnvHasher::default();
            hasher.write(name.as_bytes());
            (self.names.is_empty() || self.names.iter().any(|given| selects(given, name, &names)))
                && self.has_item(hasher.finish() >> 8)
        };
        Ok(offers
            .iter()
            .zip(&names)
            .filter(|(_, name)| is_chosen(name))
            .map(|(it, _)| it.clone())
            .collect())
    }

    pub(super) fn has_item(&self, item: u64) -> bool {
        self.shard.is_none_or(|shard| shard.item(item / u64::from(shard.count())) == item)
    }
}

/// A whole name selects that case alone.
fn selects(given: &str, name: &str, all: &[String]) -> bool {
    match name.strip_prefix(given) {
        Some("") => true,
        Some(rest) => rest.starts_with([':', '@', '+']) && all.iter().all(|other| other != given),
        None => false,
    }
}
