//! Finds LLVM's tools, all of one release, and AMD's device libraries.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::path::{Path, PathBuf};

use report::Failure;

use crate::{doctor, installed};

pub const TOOLS: [&str; 4] = ["llvm-link", "opt", "llc", "ld.lld"];
const OLDEST: u32 = 19;

/// The copies of a tool that are new enough, each with its release, in the order of the folders.
fn copies(name: &str, folders: &[PathBuf]) -> Vec<(u32, PathBuf)> {
    let release = |path: &Path| match path.file_name()?.to_str()?.strip_prefix(name)? {
        "" => doctor::tool_version(path)?.split('.').next()?.parse().ok(),
        suffix => suffix.strip_prefix('-')?.parse().ok(),
    };
    let paths = folders.iter().flat_map(|folder| installed::entries(folder, name));
    let found =
        paths.filter(|path| installed::is_program(path)).filter_map(|path| Some((release(&path)?, path)));
    found.filter(|&(release, _)| release >= OLDEST).collect()
}

/// Each of [`TOOLS`], from this folder or from PATH. They are of the newest release that has the most of them, and
/// what that lacks comes from another.
pub fn find(folder: Option<&Path>) -> [Option<PathBuf>; 4] {
    let mut folders =
        folder.map_or_else(installed::path_folders, |folder| vec![folder.into(), folder.join("bin")]);
    let mut seen = HashSet::new();
    folders.retain(|folder| folder.canonicalize().is_ok_and(|real| seen.insert(real)));
    let copies = TOOLS.map(|name| copies(name, &folders));
    let completeness =
        |release: u32| copies.iter().filter(|of_tool| of_tool.iter().any(|it| it.0 == release)).count();
    let best = copies
        .iter()
        .flatten()
        .map(|&(release, _)| release)
        .max_by_key(|&release| (completeness(release), release));
    copies.map(|of_tool| {
        of_tool
            .into_iter()
            .min_by_key(|&(release, _)| (Some(release) != best, Reverse(release)))
            .map(|(_, path)| path)
    })
}

/// Each of [`TOOLS`]. Distributions package the linker apart, so that may come from PATH even if a folder is given.
pub fn require(folder: Option<&Path>) -> Result<[PathBuf; 4], Failure> {
    let mut found = find(folder);
    if let ([Some(_), Some(_), Some(_), linker @ None], Some(_)) = (&mut found, folder) {
        [.., *linker] = find(None);
    }
    let missing = Vec::from_iter(
        TOOLS.into_iter().zip(&found).filter(|(_, path)| path.is_none()).map(|(name, _)| name),
    );
    if missing.is_empty() {
        return Ok(found.map(Option::unwrap_or_default));
    }
    let place = folder.map_or("on PATH".into(), |folder| format!("in {}", folder.display()));
    Err(Failure::new(
        format!(
            "compiling needs LLVM {OLDEST} or later, and there is no such {} {place}",
            missing.join(", ")
        ),
        format!(
            "install it, as with `apt install llvm-{OLDEST} lld-{OLDEST}`, or give --llvm the folder of its tools"
        ),
    ))
}

/// The paths of these files of the device libraries.
pub fn device_libraries(files: &[String], given: Option<&Path>) -> Result<Vec<PathBuf>, Failure> {
    const BITCODE: [&str; 3] = ["", "amdgcn/bitcode", "lib/amdgcn/bitcode"];
    let usual = || {
        let named = std::env::var_os("HIP_DEVICE_LIB_PATH").map(PathBuf::from);
        let of_system =
            [format!("/usr/lib/{}-linux-gnu", std::env::consts::ARCH), "/usr/lib64".into(), "/usr".into()];
        named
            .into_iter()
            .chain(installed::rocm_installations(Path::new("/")))
            .chain(of_system.map(PathBuf::from))
            .collect()
    };
    let homes: Vec<PathBuf> = given.map_or_else(usual, |folder| vec![folder.into()]);
    let folders = homes.iter().flat_map(|home| BITCODE.map(|inside| home.join(inside)));
    let mut candidates = folders.map(|folder| Vec::from_iter(files.iter().map(|file| folder.join(file))));
    candidates.find(|paths| paths.iter().all(|path| path.is_file())).ok_or_else(|| {
        Failure::new(
            format!("the module calls AMD's device libraries ({}), which were not found", files.join(", ")),
            "install rocm-device-libs, or give --device-libs the folder that holds those files",
        )
    })
}
