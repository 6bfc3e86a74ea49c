//! The README and the pages under docs/: their examples run, and their links lead somewhere.

mod arrangements;
mod examples;
mod links;

use std::fs;
use std::path::Path;

use testkit::repository;

struct Page {
    /// From the repository's root.
    name: String,
    text: String,
}

/// What stands between two fences.
struct Block<'a> {
    language: &'a str,
    lines: Vec<&'a str>,
}

impl Page {
    fn all() -> Vec<Self> {
        let mut pages = Vec::new();
        ["README.md", "ARCHITECTURE.md", "docs"]
            .iter()
            .for_each(|name| Self::collect(name.as_ref(), &mut pages));
        pages.sort_by(|a, b| a.name.cmp(&b.name));
        pages
    }

    fn collect(name: &Path, pages: &mut Vec<Self>) {
        let path = repository().join(name);
        if let Ok(entries) = path.read_dir() {
            entries.for_each(|entry| Self::collect(&name.join(entry.unwrap().file_name()), pages));
        } else if path.extension().is_some_and(|extension| extension == "md") {
            pages.push(Self { name: name.display().to_string(), text: fs::read_to_string(path).unwrap() });
        }
    }

    /// The pieces of the text, which are prose and blocks in turn.
    fn pieces(&self) -> impl Iterator<Item = &str> {
        self.text.split("\n```")
    }

    fn prose(&self) -> impl Iterator<Item = &str> {
        self.pieces().step_by(2).flat_map(str::lines)
    }

    fn blocks(&self) -> impl Iterator<Item = Block<'_>> {
        self.pieces().skip(1).step_by(2).map(|piece| {
            let mut lines = piece.lines();
            Block { language: lines.next().unwrap_or_default(), lines: lines.collect() }
        })
    }
}

#[track_caller]
fn assert_none(problems: &[String]) {
    assert!(problems.is_empty(), "\n{}\n", problems.join("\n\n"));
}

#[test]
fn every_block_of_json_parses() {
    for page in Page::all() {
        for block in page.blocks().filter(|block| block.language == "json") {
            if let Err(error) = serde_json::from_str::<serde_json::Value>(&block.lines.join("\n")) {
                panic!("{}: {error} in {}", page.name, block.lines[0]);
            }
        }
    }
}

#[test]
fn the_suppression_file_that_is_shown_is_accepted() {
    let pages = Page::all();
    let mut blocks = pages.iter().flat_map(Page::blocks);
    let rules = blocks.find(|block| block.lines[0].starts_with("warpglass-suppressions")).unwrap();
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, rules.lines.join("\n")).unwrap();
    let options = ["--require-cuda-init=no", "--suppressions", file.path().to_str().unwrap()];
    testkit::Run::check("true").options(options).finish().assert_code(0);
}
