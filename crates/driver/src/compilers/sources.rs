//! Saves source that a compiler is given as a string, so that every tool can show it.
//!
//! Files are named by their content. A client's kernel cache, a capture or a core can then refer to one in a later run.

use std::ffi::{CStr, CString, OsStr};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use report::protocol::CLIENT_CACHE_VARIABLE;

const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";
const LONGEST_NAME: usize = 100;
const SHORTEST_HASH: usize = 32;

/// The source, after a directive that attributes its lines to a file with the same text. The program keeps its own
/// name, by which NVRTC finds the headers beside it.
pub fn attributed(source: &CStr, name: &CStr) -> CString {
    let (text, name) = (source.to_bytes(), Path::new(OsStr::from_bytes(name.to_bytes())));
    let is_on_disk = name.is_file() && fs::read(name).is_ok_and(|on_disk| on_disk == text);
    let cache = env::var_os(CLIENT_CACHE_VARIABLE).filter(|_| !is_on_disk && !text.is_empty());
    // Without the file the code still runs, and reports give its lines without their text.
    let saved = cache.and_then(|cache| save(&Path::new(&cache).join("sources"), name, text).ok());
    let directive = saved.as_deref().and_then(Path::to_str).map(|path| format!("#line 1 {path:?}\n"));
    let text = text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text);
    directive
        .and_then(|directive| CString::new([directive.as_bytes(), text].concat()).ok())
        .unwrap_or_else(|| source.to_owned())
}

fn save(sources: &Path, name: &Path, text: &[u8]) -> io::Result<PathBuf> {
    let folder = sources.join(format!("{:016x}", BuildHasherDefault::<DefaultHasher>::new().hash_one(text)));
    let path = folder.join(file_name(name));
    if !path.is_file() {
        fs::create_dir_all(&folder)?;
        linux::whole_file::replace(&path, text)?;
    }
    Ok(path)
}

/// The last part of the program's name, unless that is a placeholder such as `<null>`, or a hash.
fn file_name(name: &Path) -> &str {
    let is_plain = |name: &&str| {
        let is_hash = name.chars().take_while(char::is_ascii_hexdigit).count() >= SHORTEST_HASH;
        !is_hash
            && name.len() <= LONGEST_NAME
            && name.chars().all(|each| each.is_alphanumeric() || "._-+ ".contains(each))
    };
    name.file_name().and_then(OsStr::to_str).filter(is_plain).unwrap_or("program.cu")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_plain_last_part_of_the_name_is_kept() {
        for (given, kept) in [
            ("/tmp/a/saxpy.cu", "saxpy.cu"),
            ("", "program.cu"),
            ("<null>", "program.cu"),
            ("..", "program.cu"),
            ("0123456789abcdef0123456789abcdef.cubin.cu", "program.cu"),
        ] {
            assert_eq!(file_name(Path::new(given)), kept);
        }
    }
}
