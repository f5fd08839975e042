//! Finds a client or server rule by its name.

use watchcheck_model::server_check::SERVER_RULES;
use watchcheck_model::{Rule, View, client_rules};

use crate::Error;
use crate::files::nearest;

pub(crate) fn server_rules() -> impl Iterator<Item = &'static Rule> {
    SERVER_RULES.iter().map(|server| &server.rule)
}

/// The client or server rule with this name. The error suggests the nearest one.
pub fn rule_named(name: &str) -> Result<&'static Rule, Error> {
    rule_among("rule", client_rules(View::Inside).chain(server_rules()).collect(), name)
}

pub(crate) fn rule_among(
    noun: &str,
    rules: Vec<&'static Rule>,
    name: &str,
) -> Result<&'static Rule, Error> {
    rules.iter().copied().find(|rule| rule.name == name).ok_or_else(|| {
        let names: Vec<_> = rules.iter().map(|rule| rule.name).collect();
        Error(match nearest(name, names.iter().copied()) {
            Some(near) => format!("no {noun} is called {name:?}; did you mean `{near}`?"),
            None => format!("no {noun} is called {name:?}; choose from {}", names.join(", ")),
        })
    })
}
