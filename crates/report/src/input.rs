//! Reads the files that users name: no more of one than is reasonable, and text however it was saved.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

/// For what a person or a tool writes for people: suppressions, scripts and source.
pub const LARGEST_TEXT: u64 = 32 << 20;
/// For what is read whole and is not such text: modules and baselines.
pub const LARGEST_FILE: u64 = 2 << 30;

/// Reads a file of at most `limit` bytes. A pipe will do, but what never ends is refused.
pub fn read(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let too_large = || {
        let why = format!("it is larger than the limit of {} MiB", crate::numbers::thousands(limit >> 20));
        io::Error::new(io::ErrorKind::FileTooLarge, why)
    };
    let file = File::open(path)?;
    let size = file.metadata()?.len();
    if size > limit {
        return Err(too_large());
    }
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(size as usize)?;
    file.take(limit.saturating_add(1)).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > limit { Err(too_large()) } else { Ok(bytes) }
}

/// Text without its byte-order mark. A byte that is not part of a UTF-8 character is taken for Latin-1.
pub fn text(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes).utf8_chunks() {
        text += chunk.valid();
        text.extend(chunk.invalid().iter().copied().map(char::from));
    }
    text
}
