//! Where programs, CUDA toolkits and ROCm are usually installed.

use std::env;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

pub fn is_program(path: &Path) -> bool {
    path.metadata().is_ok_and(|about| about.is_file() && about.permissions().mode() & 0o111 != 0)
}

pub fn path_folders() -> Vec<PathBuf> {
    env::var_os("PATH").map(|path| env::split_paths(&path).collect()).unwrap_or_default()
}

pub fn on_path(name: impl AsRef<OsStr>) -> Option<PathBuf> {
    path_folders().into_iter().map(|folder| folder.join(name.as_ref())).find(|path| is_program(path))
}

/// The entries of a folder whose names start with `prefix`, in order. None if it cannot be read.
pub fn entries(folder: &Path, prefix: &str) -> Vec<PathBuf> {
    let all = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut paths: Vec<PathBuf> = all
        .filter(|entry| entry.file_name().as_encoded_bytes().starts_with(prefix.as_bytes()))
        .map(|entry| entry.path())
        .collect();
    paths.sort();
    paths
}

/// The folder above the `bin` that really holds a program on PATH.
fn home_of(program: &str) -> Option<PathBuf> {
    Some(on_path(program)?.canonicalize().ok()?.ancestors().nth(2)?.to_owned())
}

fn named_by(variables: &[&str]) -> Vec<PathBuf> {
    variables.iter().filter_map(env::var_os).filter(|value| !value.is_empty()).map(PathBuf::from).collect()
}

/// The likeliest first. `root` stands for `/`.
pub fn cuda_toolkits(root: &Path) -> Vec<PathBuf> {
    let usual = ["usr/local", "opt"].into_iter().flat_map(|folder| entries(&root.join(folder), "cuda"));
    named_by(&["CUDA_HOME", "CUDA_PATH"]).into_iter().chain(home_of("nvcc")).chain(usual).collect()
}

/// The likeliest first. `root` stands for `/`.
pub fn rocm_installations(root: &Path) -> Vec<PathBuf> {
    named_by(&["ROCM_PATH", "HIP_PATH"]).into_iter().chain(entries(&root.join("opt"), "rocm")).collect()
}

pub fn in_bin_of(homes: &[PathBuf], name: &str) -> Option<PathBuf> {
    homes.iter().map(|home| home.join("bin").join(name)).find(|path| is_program(path))
}

/// A toolkit's program, whether or not it is on PATH.
pub fn cuda_tool(name: &str, root: &Path) -> Option<PathBuf> {
    on_path(name).or_else(|| in_bin_of(&cuda_toolkits(root), name))
}
