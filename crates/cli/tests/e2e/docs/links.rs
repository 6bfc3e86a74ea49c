//! Links between the pages.

use std::collections::BTreeSet;
use std::path::PathBuf;

use regex_lite::Regex;
use testkit::repository;

use super::{Page, assert_none};

impl Page {
    fn path(&self) -> PathBuf {
        repository().join(&self.name).canonicalize().unwrap()
    }

    /// Each link within the repository: the file, if it is there, and the link as it is written.
    fn links(&self) -> Vec<(Option<PathBuf>, String)> {
        let (code, link) = (Regex::new("`[^`]*`").unwrap(), Regex::new(r"\]\(([^):]+)\)").unwrap());
        let prose = Vec::from_iter(self.prose().map(|line| code.replace_all(line, ""))).join("\n");
        let resolve = |written: &str| match written.split('#').next() {
            Some("") | None => Some(self.path()),
            Some(file) => self.path().with_file_name(file).canonicalize().ok(),
        };
        link.captures_iter(&prose).map(|found| (resolve(&found[1]), found[1].to_owned())).collect()
    }

    /// By GitHub's rule.
    fn has_anchor(&self, anchor: &str) -> bool {
        self.prose().filter(|line| line.starts_with('#')).any(|heading| {
            let name = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
            name.chars()
                .filter(|&letter| letter.is_alphanumeric() || "-_".contains(letter))
                .eq(anchor.chars())
        })
    }
}

#[test]
fn every_link_leads_to_a_file_and_to_a_heading_in_it() {
    let (pages, mut broken) = (Page::all(), Vec::new());
    for page in &pages {
        for (file, written) in page.links() {
            let has_anchor = |(_, anchor)| {
                pages.iter().any(|other| Some(other.path()) == file && other.has_anchor(anchor))
            };
            if file.is_none() || !written.split_once('#').is_none_or(has_anchor) {
                broken.push(format!("{}: {written} leads nowhere", page.name));
            }
        }
    }
    assert_none(&broken);
}

#[test]
fn every_page_can_be_reached_from_the_readme() {
    let mut unreached = Page::all();
    let mut pending = BTreeSet::from([repository().join("README.md").canonicalize().unwrap()]);
    while let Some(path) = pending.pop_first() {
        let found = unreached.extract_if(.., |page| page.path() == path);
        pending.extend(found.flat_map(|page| page.links()).filter_map(|(file, _)| file));
    }
    assert_none(&Vec::from_iter(unreached.iter().map(|page| format!("nothing links to {}", page.name))));
}
