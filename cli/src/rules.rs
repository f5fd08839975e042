//! `watchcheck rules`

use std::process::ExitCode;

use anyhow::Result;
use watchcheck_model::controller::CONTROLLER_RULES;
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

struct Entry {
    /// Whom it binds.
    side: &'static str,
    rule: &'static Rule,
    causes: &'static [&'static str],
}

fn all_entries() -> Vec<Entry> {
    let clients = client_rules(View::Inside).map(|rule| ("client", rule, causes_of(rule)));
    let servers = SERVER_RULES.iter().map(|it| ("server", &it.rule, it.causes));
    let controllers = CONTROLLER_RULES.iter().map(|it| ("controller", &it.rule, it.causes));
    let all = clients.chain(servers).chain(controllers);
    all.map(|(side, rule, causes)| Entry { side, rule, causes }).collect()
}

pub(crate) fn run(args: Args) -> Result<ExitCode> {
    let mut entries = all_entries();
    if let Some(name) = &args.rule {
        watchcheck::rule_named(name)?;
        entries.retain(|entry| entry.rule.name == name);
    }
    let text = match (args.format, args.rule) {
        (Format::Json, _) => json(&entries),
        (Format::Text, Some(_)) => entries.iter().map(explained).collect::<Vec<_>>().join("\n"),
        (Format::Text, None) => entries.iter().map(listed).collect(),
    };
    print(&text)?;
    Ok(ExitCode::SUCCESS)
}

fn listed(Entry { side, rule, .. }: &Entry) -> String {
    let Rule { name, level, guarantee, .. } = rule;
    format!("{name:<24}{side:<12}{level:<8}{guarantee}\n")
}

fn explained(Entry { side, rule, causes }: &Entry) -> String {
    let Rule { name, level, guarantee, source, .. } = rule;
    let causes: String = causes.iter().map(|cause| format!("  {cause}\n")).collect();
    format!(
        "{name}: a {side} {level} keep this.\n\n{guarantee}\n\ncauses:\n{causes}\nsource: {source}\n"
    )
}

fn json(entries: &[Entry]) -> String {
    let rules = entries.iter().map(|Entry { side, rule, causes }| {
        let Rule { name, level, guarantee, source, .. } = rule;
        serde_json::json!({
            "name": name, "side": side, "level": level, "guarantee": guarantee, "source": source,
            "causes": causes,
        })
    });
    format!("{:#}\n", serde_json::json!({ "format": 1, "rules": rules.collect::<Vec<_>>() }))
}
