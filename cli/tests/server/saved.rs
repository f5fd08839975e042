//! Kubeconfigs and templates as people save them.

use std::fs;

use crate::{TEMPLATE, mock, start};

fn spellings(text: &str) -> Vec<Vec<u8>> {
    let windows = format!("# é\n\n{text}").replace('\n', "\r\n");
    let marked = format!("\u{feff}{windows}");
    let wide = |unit: fn(u16) -> [u8; 2]| marked.encode_utf16().flat_map(unit).collect();
    vec![wide(u16::to_le_bytes), wide(u16::to_be_bytes), marked.clone().into(), windows.into()]
}

#[test]
fn the_way_that_a_kubeconfig_or_a_template_was_saved_does_not_matter() {
    let url = mock::serve(|request, stream| {
        let understood = request.contains("Bearer beside-it") && request.contains("/namespaces/a/");
        mock::refuse(stream, 403, if understood { "understood" } else { "misread" })
    });
    let config = format!(
        "current-context: c\n\
         clusters: [{{name: c, cluster: {{server: '{url}'}}}}]\n\
         users: [{{name: u, user: {{tokenFile: token}}}}]\n\
         contexts: [{{name: c, context: {{cluster: c, user: u}}}}]\n"
    );
    let folder = tempfile::tempdir().unwrap();
    let write = |name, bytes: &[u8]| fs::write(folder.path().join(name), bytes).unwrap();
    let arguments = format!(
        "--kubeconfig {0}/k --write {0}/t --resource configmaps.v1",
        folder.path().display()
    );
    write("token", b"beside-it");
    for (config, template) in spellings(&config).iter().zip(spellings(TEMPLATE)) {
        write("k", config);
        write("t", &template);
        start(&arguments, &[]).finish().assert_refuses("understood");
    }
    write("k", b"\xFF\xFEa");
    start(&arguments, &[]).finish().assert_refuses("it is not valid UTF-16LE");
    write("k", &vec![b'#'; 17 << 20]);
    start(&arguments, &[]).finish().assert_refuses("larger than the limit of 16 MiB");
}
