//! `watchcheck rules`

use std::process::ExitCode;

use anyhow::Result;
use watchcheck_model::server_check::SERVER_RULES;
use watchcheck_model::{Rule, View, causes_of, client_rules};

use crate::output::print;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The rule to explain
    rule: Option<String>,
    /// What to print on stdout
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
}

/// Every rule, with the side of the protocol that it binds.
fn all_rules() -> Vec<(&'static str, &'static Rule)> {
    let servers = SERVER_RULES.iter().map(|server| ("server", &server.rule));
    client_rules(View::Inside).map(|rule| ("client", rule)).chain(servers).collect()
}

pub(crate) fn run(args: Args) -> Result<ExitCode> {
    let mut rules = all_rules();
    if let Some(name) = &args.rule {
        watchcheck::rule_named(name)?;
        rules.retain(|(_, rule)| rule.name == name);
    }
    let text = match (args.format, args.rule) {
        (Format::Json, _) => json(&rules),
        (Format::Text, Some(_)) => rules.iter().map(|(side, rule)| explained(side, rule)).collect(),
        (Format::Text, None) => rules.iter().map(|(side, rule)| listed(side, rule)).collect(),
    };
    print(&text)?;
    Ok(ExitCode::SUCCESS)
}

fn listed(side: &str, Rule { name, level, guarantee, .. }: &Rule) -> String {
    format!("{name:<24}{side}  {level:<8}{guarantee}\n")
}

fn explained(side: &str, rule: &Rule) -> String {
    let Rule { name, level, guarantee, source, .. } = rule;
    let causes: String = causes(rule).iter().map(|cause| format!("  {cause}\n")).collect();
    format!(
        "{name}: a {side} {level} keep this.\n\n{guarantee}\n\ncauses:\n{causes}\nsource: {source}\n"
    )
}

fn causes(rule: &Rule) -> &'static [&'static str] {
    let server = SERVER_RULES.iter().find(|server| server.rule == *rule);
    server.map_or_else(|| causes_of(rule), |server| server.causes)
}

fn json(rules: &[(&str, &Rule)]) -> String {
    let rules = rules.iter().map(|(side, rule)| {
        let Rule { name, level, guarantee, source, .. } = rule;
        serde_json::json!({
            "name": name, "side": side, "level": level, "guarantee": guarantee, "source": source,
            "causes": causes(rule),
        })
    });
    format!("{:#}\n", serde_json::json!({ "format": 1, "rules": rules.collect::<Vec<_>>() }))
}
