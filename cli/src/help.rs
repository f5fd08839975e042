//! What `--help` says after the options.

macro_rules! exit_codes {
    () => {
        "
Exit codes:
  0  every rule that was checked held, known findings aside
  1  a new finding
  2  bad usage or input, a known finding that is gone, or a failure to start
  3  inconclusive: cut off, or something was never exercised"
    };
}

macro_rules! examples {
    ($($about:literal: $words:literal,)+) => {
        concat!("Examples:\n", $("  # ", $about, "\n  watchcheck ", $words, "\n",)+)
    };
}

/// For a command that gives a verdict.
macro_rules! judging {
    ($($examples:tt)+) => { concat!(examples!($($examples)+), exit_codes!()) };
}

pub(crate) const MAIN: &str = judging! {
    "Search for bugs in the bundled kube release": "check",
    "Judge your own client": "client -- python3 informer.py",
    "Test your own controller": "controller --given crd.yaml --apply app.yaml -- ./operator",
    "See more examples": "help check",
};

pub(crate) const CHECK: &str = judging! {
    "Every subject and profile; then open watchcheck-out/report.html": "check",
    "One subject, the same cases every time": "check --subject list-watch --cases 5000 --seed 1",
    "Only what a real kube-apiserver does, for ten minutes": "check --profile apiserver --time 10m",
    "Accept the new findings, so that only later ones fail": "check --accept",
};

pub(crate) const EXPLORE: &str = judging! {
    "The default bounds": "explore",
    "Wider bounds, as part 1 of 8": "explore --objects 3 --faults 2 --shard 1/8 --out shard-1",
    "Browse the states": "explore --serve --objects 1 --subject list-watch",
};

#[cfg(all(feature = "bundled", unix))]
pub(crate) const CLIENT: &str = judging! {
    "Every case": "client -- python3 informer.py",
    "One case, under a name of your own": "client --case expired-watch --subject mine -- ./informer",
    "Accept what it finds today": "client --known known.toml --accept -- ./informer",
    "List the cases": "client --list",
};

#[cfg(all(feature = "bundled", unix))]
pub(crate) const CONTROLLER: &str = judging! {
    "Every single disturbance": "controller --given crd.yaml --apply app.yaml -- ./operator",
    "With an edit, and only crashes": "controller --apply v1.yaml v2.yaml --case crash -- ./operator",
    "For one that retries after a minute": "controller --apply app.yaml --patience 70s -- ./operator",
    "List the cases": "controller --apply app.yaml --list -- ./operator",
};

pub(crate) const REPLAY: &str = judging! {
    "Against the subject that the file names": "replay finding.toml",
    "Against another, saving the trace": "replay finding.toml --subject reference --out out",
    "As a bug report": "replay finding.toml --format markdown",
};

pub(crate) const JUDGE: &str = judging! {
    "Hold a saved trace against this release's rules": "judge out/list-watch.trace.json",
    "With your known findings, and an HTML report": "judge a.trace.json --known known.toml --out out",
};

#[cfg(feature = "bundled")]
pub(crate) const SERVER: &str = judging! {
    "Read only": "server --kubeconfig config --resource configmaps",
    "With writes, which most rules need": "server --kubeconfig config --resource configmaps --write map.yaml",
    "A fake server without credentials": "server --url http://127.0.0.1:8080 --resource pods.v1",
};

pub(crate) const MERGE: &str = judging! {
    "The --out folders of two shards": "merge shard-1 shard-2 --out merged",
    "Their reports alone, for a CI system": "merge one.json two.json --format junit",
};

pub(crate) const DIFF: &str = concat!(
    examples! {
        "Two runs with one seed, before and after a change": "diff before after",
        "As a comment for a pull request": "diff before after --format markdown",
    },
    "
Exit codes:
  0  no finding is new or has returned
  1  one is
  2  bad usage or input
  3  inconclusive: the second run was cut off, or did not look for a finding"
);

#[cfg(feature = "bundled")]
pub(crate) const SERVE: &str = examples! {
    "An empty, honest server; it prints the KUBECONFIG to use": "serve",
    "Play a scenario on a fixed port": "serve finding.toml --listen 127.0.0.1:8001",
    "A whole cluster, with your own kind": "serve --given crd.yaml",
};

pub(crate) const RULES: &str = examples! {
    "List them": "rules",
    "Explain one": "rules complete-at-ready",
};

pub(crate) const COMPLETIONS: &str = examples! {
    "bash, into a file that your .bashrc sources": "completions bash > ~/.watchcheck.bash",
    "zsh, into a folder on your fpath": "completions zsh > ~/.zfunc/_watchcheck",
    "fish": "completions fish > ~/.config/fish/completions/watchcheck.fish",
};

#[cfg(test)]
mod tests {
    use clap::{CommandFactory, Parser};

    use crate::Command;

    /// Help is wrapped, and an example that takes two lines could not be pasted.
    #[test]
    fn every_example_fits_a_narrow_terminal() {
        for command in Command::command().get_subcommands() {
            let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
            help.lines().for_each(|line| assert!(line.len() <= 80, "{line}"));
        }
    }

    #[test]
    fn every_command_has_examples_that_parse() {
        for command in Command::command().get_subcommands() {
            let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
            let start = format!("  watchcheck {}", command.get_name());
            let examples: Vec<_> = help.lines().filter(|line| line.starts_with(&start)).collect();
            assert!(!examples.is_empty(), "{start}");
            for example in examples {
                let words = example.split_whitespace().take_while(|word| *word != ">");
                assert!(Command::try_parse_from(words).is_ok(), "{example}");
            }
        }
    }
}
