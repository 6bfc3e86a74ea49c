//! Turns the text of AMD's instructions into words, with the assembler that comes with LLVM and ROCm.

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use crate::session::{Result, refuse};

const ASSEMBLER: &str = "llvm-mc";
/// Distributions put the release in its name.
const RELEASES: std::ops::Range<u32> = 15..30;
/// The longest text that is sure to fit into a pipe that nobody reads yet.
const LONGEST_TEXT: usize = 4000;

/// Instructions, each ending in `;`, as `.long 0xWORD, ...`. That form is kept as it is.
pub(super) fn assemble(text: &str, architecture: &str) -> Result<String> {
    if text.split(';').map(str::trim).all(|statement| statement.is_empty() || statement.starts_with(".long"))
    {
        return Ok(text.to_owned());
    } else if text.len() > LONGEST_TEXT {
        return refuse("That is far more code than one instruction has room for.");
    }
    let output = run(&(text.replace(';', "\n") + "\n"), architecture)?;
    if !output.status.success() {
        return refuse(String::from_utf8_lossy(&output.stderr).replace("<stdin>:", "line ").trim_end());
    }
    let listing = String::from_utf8_lossy(&output.stdout);
    let encodings = listing.lines().filter_map(|line| line.split_once("encoding: [")?.1.strip_suffix(']'));
    let byte = |text: &str| u8::from_str_radix(text.strip_prefix("0x")?, 16).ok();
    let bytes: Option<Vec<u8>> = encodings.flat_map(|list| list.split(',')).map(byte).collect();
    let Some(bytes) = bytes.filter(|bytes| !bytes.is_empty()) else {
        return refuse(
            "A patch is only instructions, and cannot name a symbol or a label. Give a branch a distance.",
        );
    };
    let words = bytes.as_chunks().0.iter().map(|&word| format!("{:#010x}", u32::from_le_bytes(word)));
    Ok(format!(".long {};", Vec::from_iter(words).join(", ")))
}

fn run(source: &str, architecture: &str) -> Result<Output> {
    let rocm = std::env::var_os("ROCM_PATH").unwrap_or_else(|| "/opt/rocm".into());
    let numbered = RELEASES.rev().map(|release| PathBuf::from(format!("{ASSEMBLER}-{release}")));
    let programs = [Path::new(&rocm).join("llvm/bin").join(ASSEMBLER)].into_iter().chain(numbered);
    for program in programs.chain([ASSEMBLER.into()]) {
        let mut command = Command::new(&program);
        command.args(["-triple=amdgcn-amd-amdhsa", "-show-encoding", &format!("-mcpu={architecture}")]);
        let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let output = child.and_then(|mut child| {
            // If it has ended early, its own message says why.
            _ = child.stdin.take().map(|mut input| input.write_all(source.as_bytes()));
            child.wait_with_output()
        });
        match output {
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            Err(error) => return refuse(format!("Cannot run {}: {error}.", program.display())),
            Ok(output) => return Ok(output),
        }
    }
    refuse(format!(
        "{ASSEMBLER} is needed to assemble that. Put it on PATH, or give the words as `patch .long 0xbf800000`."
    ))
}
