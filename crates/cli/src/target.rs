//! Recognises what the user asked to run, by its content.

use std::env;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use object::elf::{EM_AMDGPU, EM_CUDA, PT_INTERP};
use object::read::elf::{ElfFile64, ProgramHeader};
use object::{NativeEndian, Object, ReadCache};
use report::Failure;
use report::text::Sources;

use crate::exit::{self, Fatal};
use crate::gpu_code;
use crate::options::RunOptions;

/// Enough to get past the longest licence header.
const HEAD: u64 = 256 << 10;
pub const ELF_MAGIC: &[u8] = b"\x7fELF";
const GPU_MACHINES: [[u8; 2]; 2] = [EM_CUDA.to_le_bytes(), EM_AMDGPU.to_le_bytes()];
pub const FAT_BINARY_MAGIC: [u8; 4] = 0xba55_ed50u32.to_le_bytes();

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    Program,
    Source,
    Module,
    Capture,
    Core,
    /// Not a file here, or none that is recognised. Starting it will tell.
    Unknown,
}

impl Target {
    pub fn of(path: &Path) -> Self {
        let Some(head) = head(path) else { return Self::Unknown };
        match (Self::of_content(&head), path.extension().and_then(|extension| extension.to_str())) {
            (Self::Unknown, Some("cu" | "hip")) => Self::Source,
            (Self::Unknown, Some("ptx" | "cubin" | "fatbin" | "hsaco" | "hipfb")) => Self::Module,
            (Self::Unknown, Some("wgcap")) => Self::Capture,
            (Self::Unknown, Some("core" | "wgcore")) => Self::Core,
            (recognised, _) => recognised,
        }
    }

    fn of_content(head: &[u8]) -> Self {
        match capture::Kind::of(head) {
            Some(capture::Kind::Capture) => return Self::Capture,
            Some(capture::Kind::Core) => return Self::Core,
            None => {}
        }
        if head.starts_with(ELF_MAGIC) {
            let is_for_gpu = GPU_MACHINES.iter().any(|machine| head.get(18..20) == Some(machine));
            return if is_for_gpu { Self::Module } else { Self::Program };
        }
        let text = report::input::text(head);
        let begins_a_line = |start: &str| text.lines().any(|line| line.trim_start().starts_with(start));
        if head.starts_with(b"#!") {
            Self::Program
        } else if head.starts_with(&FAT_BINARY_MAGIC) || gpu_code::is_bundle(head) || is_ptx(head) {
            Self::Module
        } else if !head.contains(&0) && (begins_a_line("#include") || begins_a_line("__global__")) {
            Self::Source
        } else {
            Self::Unknown
        }
    }
}

pub fn is_ptx(bytes: &[u8]) -> bool {
    let text = String::from_utf8_lossy(&bytes[..bytes.len().min(HEAD as usize)]);
    let code = without_leading_comments(&text);
    [".version", ".target", ".address_size", ".visible", ".entry"].iter().any(|word| code.starts_with(word))
}

fn without_leading_comments(mut text: &str) -> &str {
    loop {
        text = text.trim_start_matches('\u{feff}').trim_start();
        let end = match text.get(..2) {
            Some("//") => "\n",
            Some("/*") => "*/",
            _ => return text,
        };
        text = text[2..].split_once(end).map_or("", |(_, rest)| rest);
    }
}

/// Where the source of a run is found.
pub fn sources(options: &RunOptions) -> Sources {
    let path = options.target();
    // An interpreter is older than any source, and so is a program whose kernel is replaced by an edited one.
    let holds_code = options.replace.is_empty()
        && match Target::of(path) {
            Target::Module | Target::Capture => true,
            Target::Program => with_elf(path, has_gpu_code) == Some(true),
            Target::Source | Target::Core | Target::Unknown => false,
        };
    Sources { built: holds_code.then(|| path.into()), ..Sources::beside(path) }
}

/// Refuses what would start, but only to fail obscurely.
pub fn check_startable(path: &Path) -> Result<(), Fatal> {
    let Some(head) = head(path).filter(|_| has_folder(path)) else { return Ok(()) };
    if head.starts_with(ELF_MAGIC) {
        if with_elf(path, is_static_cuda_program) == Some(true) {
            let cause =
                format!("{} is not a dynamically linked program, so Warpglass cannot attach", path.display());
            return Err(Failure::new(cause, "link it as an executable, without `-static`").into());
        }
    } else if !head.starts_with(b"#!") && (head.is_empty() || head.contains(&0)) {
        // The C library would hand it to the shell as a script.
        return Err(not_started(path, &io::Error::from_raw_os_error(libc::ENOEXEC)));
    }
    Ok(())
}

/// The file that starting a program would run, for a command that starts it only later.
pub fn find(program: &Path) -> Result<PathBuf, Fatal> {
    let folders = env::var_os("PATH").filter(|_| !has_folder(program)).unwrap_or_default();
    // As in gdb, a bare name may also be a file in the current folder.
    let mut candidates = env::split_paths(&folders).chain([".".into()]).map(|folder| folder.join(program));
    candidates.find(|path| crate::installed::is_program(path)).ok_or_else(|| {
        let error = if program.exists() { libc::EACCES } else { libc::ENOENT };
        not_started(program, &io::Error::from_raw_os_error(error))
    })
}

type Elf<'a> = ElfFile64<'a, NativeEndian, &'a ReadCache<File>>;

fn with_elf<T>(path: &Path, look: impl FnOnce(&Elf<'_>) -> T) -> Option<T> {
    let file = ReadCache::new(File::open(path).ok()?);
    Some(look(&Elf::parse(&file).ok()?))
}

fn has_gpu_code(elf: &Elf<'_>) -> bool {
    [".nv_fatbin", ".hip_fatbin"].iter().any(|name| elf.section_by_name(name).is_some())
}

/// A static program with no GPU code is let through, since it may start one that has some.
fn is_static_cuda_program(elf: &Elf<'_>) -> bool {
    let has_loader = elf.elf_program_headers().iter().any(|header| header.p_type(NativeEndian) == PT_INTERP);
    !has_loader && has_gpu_code(elf)
}

/// The start of a regular file. Reading a pipe would take its content away.
fn head(path: &Path) -> Option<Vec<u8>> {
    let mut head = Vec::new();
    File::open(Some(path).filter(|path| path.is_file())?).ok()?.take(HEAD).read_to_end(&mut head).ok()?;
    Some(head)
}

fn has_folder(path: &Path) -> bool {
    path.as_os_str().as_encoded_bytes().contains(&b'/')
}

/// Explains why a program did not start.
pub fn not_started(path: &Path, error: &io::Error) -> Fatal {
    let name = path.display();
    let cannot_start =
        |remedy: String| Fatal::new(exit::CANNOT_START, format!("cannot start {name}: {error}"), remedy);
    let not_found = |remedy: String| Fatal::new(exit::NOT_FOUND, format!("{name} was not found"), remedy);
    match (error.kind(), path.exists()) {
        (io::ErrorKind::NotFound, false) => {
            not_found("check the path, or that the program is on PATH".into())
        }
        (io::ErrorKind::NotFound, true) if !has_folder(path) => not_found(format!(
            "a bare name is looked up on PATH; for the file in this folder, write ./{name}"
        )),
        (io::ErrorKind::NotFound, true) => {
            cannot_start("install the interpreter or loader that it names".into())
        }
        _ if Target::of(path) == Target::Program => cannot_start("make it executable with `chmod +x`".into()),
        _ => cannot_start(
            "give an executable, a .cu or .hip source, a capture, or a PTX, cubin, fat binary or AMD module"
                .into(),
        ),
    }
}

#[cfg(test)]
mod tests {
    use super::Target;

    #[test]
    fn content_decides_what_a_file_is() {
        for (content, expected) in [
            (&b"// #include <x>\n/* note */\n.version 8.0\n"[..], Target::Module),
            (b"\x50\xed\x55\xba\x01\x00", Target::Module),
            (b"\x7fELF\x02\x01\x01\0\0\0\0\0\0\0\0\0\x02\0\xbe\0", Target::Module),
            (b"\x7fELF\x02\x01\x01\0\0\0\0\0\0\0\0\0\x02\0\x3e\0", Target::Program),
            (b"\x7fELF\x02\x01\x01\0\0\0\0\0\0\0\0\0\x03\0\xe0\0", Target::Module),
            (b"__CLANG_OFFLOAD_BUNDLE__\x02\0", Target::Module),
            (b"#!/bin/sh\n#include <x>\n", Target::Program),
            (b"#include <cuda.h>\nconst char* ptx = R\"(\n.version 8.0\n)\";", Target::Source),
            (b"\xef\xbb\xbf#include <cuda.h>\r\n", Target::Source),
            (b"hello", Target::Unknown),
            (b"/", Target::Unknown),
        ] {
            assert_eq!(Target::of_content(content), expected, "{}", content.escape_ascii());
        }
    }
}
