//! Finds a rule by its name.

use watchcheck_model::controller::CONTROLLER_RULES;
use watchcheck_model::server_check::SERVER_RULES;
use watchcheck_model::{Rule, View, client_rules};

use crate::Error;
use crate::files::nearest;

pub(crate) fn server_rules() -> impl Iterator<Item = &'static Rule> {
    SERVER_RULES.iter().map(|server| &server.rule)
}

pub(crate) fn controller_rules() -> impl Iterator<Item = &'static Rule> {
    CONTROLLER_RULES.iter().map(|controller| &controller.rule)
}

/// The client, server or controller rule with this name. The error suggests the nearest one.
pub fn rule_named(name: &str) -> Result<&'static Rule, Error> {
    let is_own = |rule: &&Rule| client_rules(View::Inside).all(|client| client.name != rule.name);
    let others = server_rules().chain(controller_rules().filter(is_own));
    rule_among("rule", client_rules(View::Inside).chain(others).collect(), name)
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
