//! Each bundled scenario's trace on the bundled kube release, as an insta snapshot.

use watchcheck::{KubeSuite, core_subjects, derived_subjects};

/// The rules judge every run too, so accepting a snapshot cannot approve a wrong cache.
#[test]
fn every_trace_is_as_it_was_reviewed() {
    let suite = KubeSuite::new(env!("CARGO_MANIFEST_DIR"), core_subjects(), derived_subjects());
    suite.snapshots(|name, text| {
        assert!(name.starts_with("bug-") != text.ends_with("keeps every rule\n"), "{text}");
        insta::with_settings!(
            { omit_expression => true, prepend_module_to_snapshot => false },
            { insta::assert_snapshot!(name, text) }
        );
    });
}
