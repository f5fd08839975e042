use watchcheck::{KubeSuite, kube_suite};

fn suite() -> KubeSuite {
    kube_suite!().known("known.toml")
}

#[test]
fn search() {
    suite().out("../target/watchcheck").check();
}

#[test]
fn traces() {
    suite().snapshots(|name, text| insta::assert_snapshot!(name, text));
}
