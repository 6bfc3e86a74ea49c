//! Builds the library that programs load. Stable cargo cannot make a binary depend on a cdylib, so a nested cargo does.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// From the folder of the command's package, in which its build script runs.
const WORKSPACE: &str = "../..";

/// The library's allocator starts in every process of the program. Left to itself it would take 1 GiB of each one's address
/// space, and heed the variables that are meant for the program's own copy.
const ALLOCATOR_SETTINGS: &str = "MI_DEFAULT_ARENA_RESERVE=32768 MI_NO_GETENV=1";

/// The paths are relative, so that they follow the package if another checkout uses this target folder.
pub fn watch_sources() -> Result<()> {
    let workspace = Path::new(WORKSPACE);
    let crates = fs::read_dir(workspace.join("crates"))?.flatten().map(|entry| entry.path());
    let libraries = crates.filter(|folder| folder.join("src/lib.rs").exists());
    let sources = libraries.flat_map(|folder| [folder.join("src"), folder.join("Cargo.toml")]);
    for path in sources.chain(["Cargo.toml", "Cargo.lock"].map(|name| workspace.join(name))) {
        println!("cargo::rerun-if-changed={}", path.display());
    }
    Ok(())
}

/// Gives the library's path. `out` is the build script's own folder.
pub fn build(out: &Path) -> Result<PathBuf> {
    let (target, profile) = (env::var("TARGET")?, env::var("PROFILE")?);
    let workspace = Path::new(WORKSPACE).canonicalize()?;
    // OUT_DIR changes with the features of build dependencies. The profile's folder above it does
    // not, so `cargo build` and `cargo test` share this work.
    let target_dir =
        out.ancestors().take(5).find(|folder| folder.ends_with(&profile)).unwrap_or(out).join("nested");
    if workspace.join(".cargo-ok").exists() {
        refuse_another_revision(out)?;
    }
    claim(&target_dir, &workspace)?;
    let mut cargo = Command::new(env::var("CARGO")?);
    cargo.current_dir(workspace).args(["build", "--locked", "--package", "warpglass-driver"]);
    cargo.args(["--target", &target]).args((profile == "release").then_some("--release"));
    cargo.env("MIMALLOC_DEFINES", ALLOCATOR_SETTINGS);
    run(cargo.arg("--target-dir").arg(&target_dir).env("CARGO_BUILD_BUILD_DIR", &target_dir))?;
    Ok(target_dir.join(target).join(profile).join("libwarpglass_driver.so"))
}

/// For the checkouts that `cargo install --git` makes. Cargo takes their files never to change, and does not tell
/// revisions apart, so from a target folder that is kept it would install the first revision for ever.
///
/// The other crates have been judged fresh by now, so all that is left is to say so.
fn refuse_another_revision(out: &Path) -> Result<()> {
    // A file that is never there has this script run every time.
    println!("cargo::rerun-if-changed={}", out.join("absent").display());
    if env::var("CARGO_MANIFEST_DIR")? == env!("CARGO_MANIFEST_DIR") {
        return Ok(());
    }
    Err("cargo would install another revision of Warpglass, which it built in this target folder earlier; \
         empty that folder, or give --target-dir a new one"
        .into())
}

/// Empties a target folder that another checkout built in. Cargo knows a workspace's files only by their relative
/// paths and their times, so it could take that checkout's library for this one's.
fn claim(target_dir: &Path, workspace: &Path) -> Result<()> {
    let (record, checkout) = (target_dir.join("checkout"), workspace.as_os_str().as_encoded_bytes());
    if fs::read(&record).is_ok_and(|earlier| earlier != checkout) {
        fs::remove_dir_all(target_dir)?;
    }
    fs::create_dir_all(target_dir)?;
    Ok(fs::write(record, checkout)?)
}

pub fn run(command: &mut Command) -> Result<()> {
    let status = command.status().map_err(|error| format!("cannot start {command:?}: {error}"))?;
    if status.success() { Ok(()) } else { Err(format!("{command:?} failed").into()) }
}
