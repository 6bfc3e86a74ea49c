//! Test sources, and the lines marked in them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).expect("the crate is in crates/")
}

fn read(source: &Path) -> String {
    let path = repository().join(source);
    std::fs::read_to_string(&path).unwrap_or_else(|error| panic!("cannot read {}: {error}", path.display()))
}

fn lines_where(source: &str, wanted: impl Fn(&str) -> bool) -> Vec<u64> {
    read(Path::new(source))
        .lines()
        .zip(1..)
        .filter(|(line, _)| wanted(line))
        .map(|(_, number)| number)
        .collect()
}

fn only(lines: &[u64], source: &str, what: &str) -> u64 {
    assert!(lines.len() == 1, "expected one line with `{what}` in {source}, found {lines:?}");
    lines[0]
}

/// The kind of finding that a case names on its first line.
pub fn expected_kind(source: &str) -> String {
    let text = read(Path::new(source));
    let kind = text.lines().next().and_then(|line| line.strip_prefix("// expect: "));
    kind.unwrap_or_else(|| panic!("{source} does not begin with `// expect: KIND`")).into()
}

/// Every line with a `// FAULT` mark.
pub fn fault_lines(source: &str) -> Vec<u64> {
    lines_where(source, |line| line.contains("// FAULT"))
}

/// Every line whose `// FAULT` mark lists this name, as in `// FAULT first second`.
pub fn fault_lines_named(source: &str, name: &str) -> Vec<u64> {
    lines_where(source, |line| {
        line.split_once("// FAULT").is_some_and(|(_, names)| names.split([' ', ',']).any(|each| each == name))
    })
}

/// The one line that ends in `// FAULT name`, or in a bare `// FAULT` if the name is empty.
pub fn fault_line(source: &str, name: &str) -> u64 {
    let mark = format!("// FAULT {name}");
    only(&lines_where(source, |line| line.trim_end().ends_with(mark.trim_end())), source, &mark)
}

/// The one line that holds `text`.
pub fn line_containing(source: &str, text: &str) -> u64 {
    only(&lines_where(source, |line| line.contains(text)), source, text)
}

/// Adds a source and, recursively, the repository's headers that it includes in quotes.
pub(crate) fn collect(source: &Path, files: &mut BTreeMap<PathBuf, String>) {
    if files.contains_key(source) {
        return;
    }
    let text = read(source);
    files.insert(source.to_owned(), text.clone());
    let root = repository().canonicalize().expect("the repository exists");
    let folder = root.join(source.parent().expect("a source is in a folder"));
    let includes = text.lines().filter_map(|line| line.trim().strip_prefix("#include \"")?.split('"').next());
    for header in includes.filter_map(|name| folder.join(name).canonicalize().ok()) {
        collect(header.strip_prefix(&root).expect("headers are in the repository"), files);
    }
}

/// Adds every file in a folder and in those below it.
pub(crate) fn collect_folder(folder: &Path, files: &mut BTreeMap<PathBuf, String>) {
    for entry in std::fs::read_dir(repository().join(folder)).expect("the folder exists").flatten() {
        let add = if entry.path().is_dir() { collect_folder } else { collect };
        add(&folder.join(entry.file_name()), files);
    }
}
