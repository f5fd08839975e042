//! Every link within the docs leads to a file, and to a heading if it names one.

use std::fs;
use std::path::{Path, PathBuf};

fn pages() -> Vec<PathBuf> {
    let groups = ["guides", "reference", "evidence"].into_iter();
    let manual = groups.flat_map(|group| fs::read_dir(format!("../docs/{group}")).unwrap());
    let manual = manual.map(|entry| entry.unwrap().path());
    let others = ["README.md", "CONTRIBUTING.md", "examples/README.md", "fuzz/README.md"];
    let all = manual.chain(others.map(|name| Path::new("..").join(name)));
    all.filter(|path| path.extension().is_some_and(|extension| extension == "md")).collect()
}

/// The anchors that GitHub makes of a page's headings.
fn anchors(page: &Path) -> Vec<String> {
    let text = fs::read_to_string(page).unwrap();
    let headings = text.lines().filter(|line| line.starts_with('#'));
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.replace(|letter: char| !letter.is_alphanumeric() && letter != '-', "")
    };
    headings.map(anchor).collect()
}

#[test]
fn no_link_is_broken() {
    let (mut checked, mut broken) = (0, Vec::new());
    for page in pages() {
        let text = fs::read_to_string(&page).unwrap();
        let links = text.split("](").skip(1).map(|rest| rest.split_once(')').unwrap().0);
        for link in links.filter(|link| !link.starts_with("https://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let has_anchor = || anchor.is_empty() || anchors(&target).iter().any(|it| it == anchor);
            if !target.exists() || !has_anchor() {
                broken.push(format!("{}: {link}", page.display()));
            }
            checked += 1;
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
    assert!(checked > 100, "only {checked} links were found");
}

#[test]
fn the_readme_links_to_every_page_of_the_manual() {
    let readme = fs::read_to_string("../README.md").unwrap();
    for page in pages().iter().filter(|page| page.starts_with("../docs")) {
        let path = page.strip_prefix("..").unwrap().display().to_string();
        assert!(readme.contains(&format!("({path})")), "the README lacks {path}");
    }
}
