//! Links and paths lead somewhere, and every page can be found from the README.

use super::{Page, assert_none, pages};
use crate::scene::assert_has;
use crate::tree::root;

/// As GitHub makes them from the headings.
fn anchors(page: &Page) -> Vec<String> {
    let headings = page.prose.lines().filter(|line| line.starts_with('#')).map(|it| it.trim_start_matches('#').trim());
    let is_kept = |c: &char| c.is_alphanumeric() || " -_".contains(*c);
    headings.map(|it| it.to_lowercase().chars().filter(is_kept).collect::<String>().replace(' ', "-")).collect()
}

#[test]
fn every_link_and_path_leads_somewhere() {
    let (pages, mut faults) = (pages(), Vec::new());
    for page in &pages {
        let links = page.prose.split("](").skip(1).filter_map(|rest| rest.split([')', ' ']).next());
        for link in links.filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.path.clone() } else { page.path.with_file_name(file) };
            let has_anchor = |target| pages.iter().any(|it| it.path == target && anchors(it).contains(&anchor.into()));
            if !target.canonicalize().is_ok_and(|target| anchor.is_empty() || has_anchor(target)) {
                faults.push(format!("{}: the link {link} leads nowhere", page.name));
            }
        }
        let code = page.code_spans().chain(page.blocks.iter().map(|block| block.text.clone())).collect::<Vec<_>>();
        let is_ours = |word: &&str| ["crates/", "examples/", "xtask/", "deploy/"].iter().any(|it| word.starts_with(it));
        let paths = code.iter().flat_map(|code| code.split_whitespace()).filter(is_ours);
        let missing = paths.filter(|path| !path.contains(['*', '{']) && !root().join(path).exists());
        faults.extend(missing.map(|path| format!("{}: there is no {path}", page.name)));
    }
    assert_none(&faults);
}

#[test]
fn the_readme_lists_every_page() {
    let pages = pages();
    for page in pages.iter().filter(|page| page.name.starts_with("docs/")) {
        assert_has(&pages[0].prose, &format!("]({})", page.name));
    }
}
