//! Publicly reported bugs, each in a real client that has it and beside one that does not.

use anyhow::{Context, Result, ensure};

use super::programs::named;
use super::runner::{CLIENTS_AT_ONCE, Prepared, Runner};
use crate::judged::{at_once, identity};

struct Bug {
    report: &'static str,
    /// A case of the default run.
    case: &'static str,
    finding: (&'static str, &'static str),
    broken: &'static str,
    sound: &'static str,
}

const BUGS: [Bug; 8] = [
    Bug {
        report: "https://github.com/defenseunicorns/kubernetes-fluent-client/pull/1043",
        case: "reconnect-fails-too",
        finding: ("backs-off", "stopped-asking"),
        broken: "fluent-client-3.11.2",
        sound: "fluent-client-3.11.5",
    },
    Bug {
        report: "https://github.com/nolar/kopf/pull/1229",
        case: "throttled-watch",
        finding: ("backs-off", "stopped-asking"),
        broken: "kopf-1.42.1",
        sound: "kopf-1.42.2",
    },
    Bug {
        report: "https://github.com/kubernetes/kubernetes/issues/126770",
        case: "expired-token",
        finding: ("complete-at-ready", "announced-before-last-page"),
        broken: "client-go-forced-limit",
        sound: "client-go",
    },
    Bug {
        report: "https://github.com/kubernetes-client/javascript/pull/781",
        case: "expired-watch",
        finding: ("converges", "retries-watch-after-410-event"),
        broken: "client-node-0.16.3",
        sound: "client-node-0.17.0",
    },
    Bug {
        report: "https://github.com/cozystack/cozystack/pull/2786",
        case: "no-end-marker",
        finding: ("converges", "server-sent-no-end-marker"),
        broken: "client-go-streaming",
        sound: "client-go",
    },
    Bug {
        report: "https://github.com/kubernetes-client/python/pull/2100",
        case: "single-bytes",
        finding: ("no-panic", "crashes-after-event"),
        broken: "python-26.1.0",
        sound: "python-29.0.0",
    },
    Bug {
        report: "https://github.com/tomplus/kubernetes_asyncio/issues/137",
        case: "large-event",
        finding: ("no-panic", "crashes-after-event"),
        broken: "asyncio-22.6.1",
        sound: "asyncio-22.6.2",
    },
    Bug {
        report: "https://github.com/kubernetes-client/javascript/issues/570",
        case: "two-relists",
        finding: ("no-double-delete", "delete-repeated"),
        broken: "client-node-0.13.1",
        sound: "client-node-0.13.2",
    },
];

pub(super) fn check(runner: &Runner) -> Result<()> {
    let prepare = |name| runner.prepare(named(name)?);
    let bugs = BUGS.iter().map(|bug| Ok((bug, prepare(bug.broken)?, prepare(bug.sound)?)));
    let bugs = bugs.collect::<Result<Vec<_>>>()?;
    at_once(CLIENTS_AT_ONCE, &bugs, |(bug, broken, sound)| bug.check(runner, broken, sound))
        .map(drop)
}

impl Bug {
    fn check(&self, runner: &Runner, broken: &Prepared, sound: &Prepared) -> Result<()> {
        let Self { report, case, finding: (rule, cause), .. } = self;
        let judged = runner.judge(broken, &["--case", case, "--shrink-time", "10s"])?;
        let found = (judged.each_finding().find(|found| identity(found) == self.finding))
            .with_context(|| format!("{} does not show {report}", broken.name))?;
        let (objects, steps) = (&found["objects"], &found["steps"]);

        let judged = runner.judge(sound, &["--case", case, "--shrink-time", "0s"])?;
        ensure!(
            judged.report["verdict"] == "pass" && !judged.findings().contains(&self.finding),
            "{} does not pass the case {case}: {:?}",
            sound.name,
            judged.findings()
        );
        println!(
            "{report}\n  {}: {rule}: {cause} (objects: {objects}, steps: {steps})\n  {}: pass",
            broken.name, sound.name
        );
        Ok(())
    }
}
