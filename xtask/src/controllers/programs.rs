//! The real controllers, each with its workload and the command that starts it.

use std::path::PathBuf;

use anyhow::{Result, anyhow};

use crate::builds;
use crate::servers::{NEWEST, OLDER, controller_manager};

/// A controller at a pinned release.
pub(super) struct Controller {
    /// Its subject name in reports and known findings.
    pub(super) name: &'static str,
    /// Paths are from the repository's root.
    pub(super) options: &'static str,
    /// Builds it if needed, and gives its command line.
    pub(super) command: fn() -> Result<Vec<PathBuf>>,
}

macro_rules! kubernetes {
    ($name:literal, $options:literal) => {
        concat!("--apply subjects/controllers/kubernetes/", $name, ".yaml ", $options)
    };
    ($name:literal, $options:literal, edited) => {
        concat!(
            kubernetes!($name, $options),
            " --workload subjects/controllers/kubernetes/",
            $name,
            ".toml"
        )
    };
}

const JOB: &str = kubernetes!("job", "--without jobs");
const COLLECTOR: &str = kubernetes!("collector", "--without garbage-collector");
const APP: &str = "--given examples/manifests/given --apply examples/manifests/app.yaml";
const EDITED_APP: &str = "--given examples/manifests/given --apply examples/manifests/app.yaml \
                          --workload examples/manifests/workload.toml";

const fn controller(
    name: &'static str,
    options: &'static str,
    command: fn() -> Result<Vec<PathBuf>>,
) -> Controller {
    Controller { name, options, command }
}

pub(super) const CURRENT: &[Controller] = &[
    controller("deployment", kubernetes!("deployment", "--without deployments", edited), || {
        manager(NEWEST, "deployment-controller,replicaset-controller")
    }),
    controller("kopf", EDITED_APP, || kopf("clients/kopf", "publisher.py")),
    controller(
        "statefulset",
        kubernetes!("statefulset", "--without stateful-sets", edited),
        || manager(NEWEST, "statefulset-controller"),
    ),
    controller("replicaset", kubernetes!("replicaset", "", edited), || {
        manager(NEWEST, "replicaset-controller")
    }),
    controller("job", JOB, || manager(NEWEST, "job-controller")),
    controller("controller-runtime", EDITED_APP, || {
        Ok(vec![builds::go("controllers/controller-runtime")?])
    }),
];

/// Those that show a reported bug, or its fix.
const OTHERS: &[Controller] = &[
    controller("job-1.30.3", JOB, || manager(OLDER, "job-controller")),
    controller("job-of-two", kubernetes!("job-of-two", "--without jobs"), || {
        manager(NEWEST, "job-controller")
    }),
    controller("collector-1.30.3", COLLECTOR, || manager(OLDER, "garbage-collector-controller")),
    controller("collector", COLLECTOR, || manager(NEWEST, "garbage-collector-controller")),
    controller("kopf-1.41.1", APP, || kopf("controllers/past/kopf-1.41.1", "provisioner.py")),
    controller("kopf-1.42.0", APP, || kopf("controllers/past/kopf-1.42.0", "provisioner.py")),
];

pub(super) fn named(name: &str) -> Result<&'static Controller> {
    let all = || CURRENT.iter().chain(OTHERS);
    all().find(|controller| controller.name == name).ok_or_else(|| {
        let names: Vec<_> = all().map(|controller| controller.name).collect();
        anyhow!("no controller is called `{name}`; there are {}", names.join(", "))
    })
}

fn manager(version: &str, controllers: &str) -> Result<Vec<PathBuf>> {
    Ok(vec![
        "subjects/controllers/kubernetes/manager.sh".into(),
        controller_manager(version)?,
        controllers.into(),
    ])
}

fn kopf(requirements: &str, program: &str) -> Result<Vec<PathBuf>> {
    // `-B` keeps compiled files out of the repository.
    Ok(vec![
        builds::python(requirements)?,
        "-B".into(),
        format!("subjects/controllers/kopf/{program}").into(),
    ])
}
