//! The compilers and debuggers that are installed, and their versions.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::thread;

use regex_lite::Regex;
use serde::Serialize;

use super::child;
use crate::{compile, installed};

/// Each with what Warpglass uses it for, if anything.
const TOOLS: [(&str, Option<&str>); 7] = [
    ("nvcc", Some("running a .cu source")),
    ("clang++", None),
    ("hipcc", None),
    ("nvdisasm", Some("`inspect --sass`")),
    ("gdb", Some("`debug --gdb`")),
    ("cuda-gdb", None),
    ("rocgdb", None),
];

#[derive(Serialize)]
pub struct Tool {
    pub name: &'static str,
    #[serde(skip)]
    pub used_for: Option<&'static str>,
    #[serde(serialize_with = "super::lossy_option")]
    pub path: Option<PathBuf>,
    pub on_path: bool,
    pub version: Option<String>,
}

pub fn find(root: &Path) -> Vec<Tool> {
    let homes = &[installed::cuda_toolkits(root), installed::rocm_installations(root)].concat();
    thread::scope(|scope| {
        let searches = TOOLS.map(|(name, used_for)| scope.spawn(move || tool(name, used_for, homes)));
        let of_llvm = compile::TOOLS.into_iter().zip(compile::find_tools(None)).map(|(name, found)| Tool {
            name,
            used_for: Some("`compile` (LLVM 19 or later)"),
            on_path: found.is_some(),
            version: found.as_deref().and_then(version),
            path: found,
        });
        let of_llvm = Vec::from_iter(of_llvm);
        searches.into_iter().filter_map(|search| search.join().ok()).chain(of_llvm).collect()
    })
}

fn tool(name: &'static str, used_for: Option<&'static str>, homes: &[PathBuf]) -> Tool {
    let found = installed::on_path(name).or_else(|| newest_numbered(name));
    let on_path = found.is_some();
    let path = found.or_else(|| installed::in_bin_of(homes, name));
    Tool { name, used_for, on_path, version: path.as_deref().and_then(version), path }
}

/// Debian installs `clang++-19` without a plain name.
fn newest_numbered(name: &str) -> Option<PathBuf> {
    let prefix = format!("{name}-");
    let number = |path: &PathBuf| path.file_name()?.to_str()?.strip_prefix(&prefix)?.parse::<u32>().ok();
    let all = installed::path_folders().into_iter().flat_map(|folder| installed::entries(&folder, &prefix));
    all.filter(|path| number(path).is_some()).min_by_key(|path| std::cmp::Reverse(number(path)))
}

pub fn version(tool: &Path) -> Option<String> {
    version_in(&child::run(Command::new(tool).arg("--version")).0)
}

/// NVIDIA's tools give theirs after a `V`; the others' is the first dotted number.
fn version_in(output: &str) -> Option<String> {
    [r", V(\d+(\.\d+)+)", r"\b(\d+(\.\d+)+)"]
        .iter()
        .find_map(|pattern| Some(Regex::new(pattern).ok()?.captures(output)?[1].to_owned()))
}
