//! Makes `docs/coverage.md` from the tables, and checks that the page is current.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::{Function, Library, Section, sections};

const UPDATE: &str = "WARPGLASS_UPDATE_COVERAGE";
const WIDTH: usize = 110;

const INTRODUCTION: &str = "\
# Coverage

What the virtual GPU implements. Anything else is reported by name as `unsupported` when a program reaches it,
and so is a flag or attribute that an implemented call cannot honour.

This page is generated. After changing a table, run `WARPGLASS_UPDATE_COVERAGE=1 cargo test -p warpglass-driver`.
";

const AMD_KEY: &str = "\
Opcodes have the names that LLVM gives them, without the suffix of their encoding. Those that `gfx1100` can issue in pairs
run as `v_dual_*` too. Image and typed buffer instructions are not implemented. [amd.md](amd.md) has the details.
";

const API_KEY: &str = "\
Names that start with `cuda` or `__cuda` are the runtime's, and other `cu` names are the driver's. (12) or (13) marks
a name that only one runtime has. The `_ptsz`, `_ptds` and `_spt` variants go with the name that they extend.
Names with `hip` are in `libamdhip64.so.5`, `.6` and `.7` alike.
";

fn wrap(words: impl IntoIterator<Item = String>) -> String {
    let mut lines: Vec<String> = Vec::new();
    for word in words {
        match lines.last_mut() {
            Some(line) if line.len() + word.len() < WIDTH => *line += &format!(" {word}"),
            _ => lines.push(word),
        }
    }
    lines.join("\n")
}

fn names(section: &Section) -> String {
    let mut libraries: BTreeMap<&str, BTreeSet<Library>> = BTreeMap::new();
    for export in section.functions.iter().flat_map(Function::exports) {
        let name = export.name.trim_end_matches("_ptsz").trim_end_matches("_ptds").trim_end_matches("_spt");
        libraries.entry(name).or_default().insert(export.library);
    }
    wrap(libraries.into_iter().map(|(name, libraries)| match Vec::from_iter(libraries)[..] {
        [Library::Cudart12] => format!("`{name}` (12)"),
        [Library::Cudart13] => format!("`{name}` (13)"),
        _ => format!("`{name}`"),
    }))
}

fn calls(implemented: bool) -> String {
    let chosen = sections().filter(|section| section.implemented == implemented);
    chosen.map(|section| format!("\n### {}\n\n{}\n", section.topic, names(section))).collect()
}

fn instructions() -> String {
    let group = |heading: &str, names: &[&str]| {
        format!("\n### {heading}\n\n{}\n", wrap(names.iter().map(|name| format!("`{name}`"))))
    };
    let ptx: String = ptx::coverage().iter().map(|(heading, names)| group(heading, names)).collect();
    let amd: String = amdgpu::coverage().iter().map(|(heading, names)| group(heading, names)).collect();
    format!("\n## PTX\n{ptx}\n## AMD's machine code\n\n{AMD_KEY}{amd}")
}

fn page() -> String {
    let (present, absent) = (calls(true), calls(false));
    format!(
        "{INTRODUCTION}{}\n## Calls\n\n{API_KEY}{present}\n## Calls that are not implemented\n{absent}",
        instructions()
    )
}

#[test]
fn the_coverage_page_is_current() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs/coverage.md");
    if std::env::var_os(UPDATE).is_some() {
        std::fs::write(&path, page()).unwrap();
    }
    let current = std::fs::read_to_string(path).unwrap() == page();
    assert!(current, "docs/coverage.md is out of date; run this test with {UPDATE}=1");
}
