//! `--tls`, and what a report says of the wire. Real clients speak TLS in `cargo xtask clients`.

use tempfile::TempDir;

use crate::script::{assert_refused, assert_says, report, run, watchcheck, with_script};

#[test]
fn the_report_names_the_wire_of_lists_and_of_watches() {
    let habit = r#"open_watch() { open "configmaps?watch=1&resourceVersion=$from" 'Accept-Encoding: gzip'; }"#;
    let transports = &report(&run("plain", &format!("{habit}; inform")), 0)["transports"];
    let expected = r#"{"list":["HTTP/1.1, JSON"],"watch":["HTTP/1.1, JSON, accepts gzip"]}"#;
    assert_eq!(transports.to_string(), expected);
}

#[test]
fn a_client_on_the_wrong_side_of_tls_is_told_so() {
    assert_refused(&run("plain --tls", "open configmaps"), "with --tls, this port speaks only TLS");
    let hello =
        r#"exec 3<>"/dev/tcp/127.0.0.1/${WATCHCHECK_URL##*:}"; printf '\x16\x03' >&3; cat <&3"#;
    assert_refused(&run("plain", hello), "this port speaks TLS only with --tls");
}

#[test]
fn a_case_that_needs_tls_is_not_run_without_it() {
    let folder = TempDir::new().unwrap();
    let refused = watchcheck(&folder, "client --case token-expires -- true").output().unwrap();
    assert_refused(&refused, "the case token-expires needs --tls");
}

#[test]
fn a_client_that_cannot_read_a_token_file_is_not_blamed_and_does_not_pass() {
    let folder = TempDir::new().unwrap();
    let script = r#"! grep -q tokenFile "$KUBECONFIG""#;
    let output =
        with_script(&folder, "client --tls --case token-expires", script).output().unwrap();
    assert_says(&report(&output, 3)["notes"], "token-expires was not run");
}
