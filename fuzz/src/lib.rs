//! What the fuzz targets share: ways to damage files without breaking their checksums, and to use what was read.

pub mod amd;
pub mod debugger;
pub mod edit;
pub mod findings;
pub mod sections;
pub mod words;

use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use machine::Memory;

/// One device's memory, for all inputs.
pub static MEMORY: LazyLock<Arc<Memory>> = LazyLock::new(|| Memory::new(false).expect("address space"));

/// A file that is kept in the repository's `tests/fixtures`.
pub fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/fixtures").join(name)
}

/// A file that `scripts/fuzz` has built.
pub fn sample(name: &str) -> PathBuf {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("corpus/samples").join(name);
    assert!(path.exists(), "{} is missing: scripts/fuzz builds it", path.display());
    path
}

/// The one that the input's first byte stands for.
pub fn choose<'a, T>(choices: &'a [T], input: &[u8]) -> &'a T {
    &choices[usize::from(input.first().copied().unwrap_or_default()) % choices.len()]
}

/// Fails unless a terminal would only show the text.
#[track_caller]
pub fn assert_inert(origin: &str, text: &str) {
    let obeyed = text.chars().find(|&character| character.is_control() && !matches!(character, '\n' | '\t'));
    assert!(obeyed.is_none(), "{origin:?} wrote {obeyed:?} in {text:?}");
}
