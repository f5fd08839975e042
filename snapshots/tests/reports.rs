//! Each known finding in another project's client has a report for that project.

use std::fs;
use std::path::Path;

use watchcheck::KnownFindings;

#[test]
fn each_known_finding_of_a_client_is_in_its_project_s_reports() {
    let known = KnownFindings::load(Path::new("../subjects/clients/known.toml")).unwrap();
    assert!(known.iter().count() > 50);
    for finding in known.iter() {
        let project = match finding.subject.as_str() {
            // kube's bugs have their own page, and kubectl is not meant to outlive an error.
            "kube-rs" | "kube-rs-streaming" | "kubectl" => continue,
            "client-go-streaming" | "client-go-forced-limit" | "controller-runtime" => "client-go",
            "fabric8-http" => "fabric8",
            other => other,
        };
        let page = fs::read_to_string(format!("../subjects/reports/{project}.md")).unwrap();
        assert!(page.contains(&format!("`{}`", finding.cause)), "{project}: {}", finding.cause);
    }
}
