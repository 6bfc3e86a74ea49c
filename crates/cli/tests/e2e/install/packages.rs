//! The release archive and the wheel.

use std::fs;
use std::path::{Path, PathBuf};

use regex_lite::Regex;
use testkit::repository;

use super::{Home, PACKAGES, binary, finish, like_warpglass};

const LAUNCH: &str =
    "examples/blur.ptx --grid 4 --block 256 --arg 'f32[1000]' --arg 'f32[1000]' --arg 50 --arg 1000";

fn package(extension: &str) -> PathBuf {
    let mut files = PACKAGES.read_dir().unwrap().map(|entry| entry.unwrap().path());
    files.find(|path| path.extension().is_some_and(|found| found == extension)).unwrap()
}

/// `~/.local` holds the binary, which works with nothing that was extracted before, and all that goes with it.
#[track_caller]
fn assert_installed(home: &Home) {
    let prefix = home.path().join(".local");
    assert!(fs::read(prefix.join("bin/warpglass")).unwrap() == fs::read(binary()).unwrap());
    let fault =
        home.run(&format!("unset XDG_CACHE_HOME; cd .local/share/doc/warpglass; warpglass run {LAUNCH}"));
    fault.assert_code(66).assert_says("--> examples/blur.cu:12").assert_says("in[i + width]");
    home.run("man -w warpglass-check").assert_prints(".local/share/man/man1/warpglass-check.1");
    for file in [
        "include/warpglass.h",
        "share/bash-completion/completions/warpglass",
        "share/doc/warpglass/docs/install.md",
        "share/fish/vendor_completions.d/warpglass.fish",
        "share/zsh/site-functions/_warpglass",
    ] {
        assert!(fs::read_to_string(prefix.join(file)).unwrap().contains("warpglass"), "{file}");
    }
}

#[track_caller]
fn assert_has_licences(folder: &Path) {
    for name in ["LICENSE-APACHE", "LICENSE-MIT"] {
        assert_eq!(fs::read(folder.join(name)).unwrap(), fs::read(repository().join(name)).unwrap());
    }
    // One crate of the command, one of the library, and one that only tests use.
    let notices = fs::read_to_string(folder.join("THIRD-PARTY-NOTICES")).unwrap();
    assert_eq!(
        ["\nclap ", "\niced-x86 ", "\nproptest "].map(|name| notices.contains(name)),
        [true, true, false]
    );
}

#[test]
fn the_archive_unpacks_into_a_prefix() {
    let home = Home::new([]);
    let unpack =
        format!("mkdir .local; tar -xf '{}' -C .local --strip-components 1", package("gz").display());
    home.run(&unpack).assert_code(0);
    assert_installed(&home);
    assert_has_licences(&home.path().join(".local/share/doc/warpglass"));
}

#[test]
fn the_wheel_installs_the_command_and_the_helpers_and_uninstalls_them() {
    let (home, pip) = (Home::new([]), "python3 -m pip --python .local/bin/python");
    // The environment takes the place of `~/.local`, so its own python3 would hide the one that has pip.
    let create = "python3 -m venv --without-pip .local; mv .local/bin/python3 .local/bin/interpreter";
    let relink = "ln -sf interpreter .local/bin/python";
    home.run(&format!("{create}; {relink}; {pip} install '{}'", package("whl").display())).assert_code(0);
    assert_installed(&home);
    let metadata = home.run("echo .local/lib/python3*/site-packages/warpglass-*.dist-info").stdout;
    assert_has_licences(&home.path().join(metadata.trim()).join("licenses"));

    let version = format!("warpglass {}\n", env!("CARGO_PKG_VERSION"));
    assert_eq!(home.run("PATH= .local/bin/python -m warpglass --version").stdout, version);
    // Isolated, Python passes over the command's own copy of the helpers.
    let adapt = "python -I -c 'import warpglass; print(warpglass.adapt_clients(), warpglass.__file__)'";
    home.run(adapt).assert_prints("False ").assert_prints("site-packages/warpglass/__init__.py");
    let under_warpglass = home.run(&format!("warpglass check --require-cuda-init no {adapt}"));
    under_warpglass.assert_prints("True ").assert_prints("site-packages/warpglass/__init__.py");
    home.run("python -c 'import sys; sys.exit(\"warpglass\" in sys.modules)'").assert_code(0);

    let left = home.run(&format!("{pip} uninstall -q -y warpglass; find .local -type f -path '*warpglass*'"));
    assert_eq!(left.assert_code(0).stdout, "");
}

#[test]
fn the_wheel_asks_for_the_newest_glibc_that_the_binary_or_its_libraries_need() {
    let mut names = like_warpglass("grep");
    let names = finish(names.args(["-aoE", r"GLIBC_2\.[0-9]+"]).arg(binary()).env("LC_ALL", "C")).stdout;
    let newest = names.lines().map(|name| name["GLIBC_2.".len()..].parse::<u32>().unwrap()).max().unwrap();
    let tag = format!("-py3-none-manylinux_2_{newest}_{}.whl", std::env::consts::ARCH);
    assert!(package("whl").to_str().unwrap().ends_with(&tag), "expected {tag}");
}

#[test]
fn pip_builds_the_same_wheel_from_the_checkout_and_the_checksums_hold() {
    let home = Home::new([]);
    let mut pip = like_warpglass("python3");
    pip.args(["-m", "pip", "wheel", "--no-cache-dir", "--config-settings=level=1"])
        .env("PYTHONDONTWRITEBYTECODE", "1");
    pip.arg(format!("--config-settings=binary={}", binary().display())).arg(repository());
    finish(pip.current_dir(home.path())).assert_code(0);

    let sums = PACKAGES.join("SHA256SUMS");
    let checked =
        home.run(&format!("ln -s '{}' .; sha256sum -c '{}'", package("gz").display(), sums.display()));
    assert_eq!(Regex::new("(gz|whl): OK").unwrap().find_iter(&checked.stdout).count(), 2, "{checked}");
}

#[test]
fn a_binary_that_is_not_there_leaves_no_package() {
    let home = Home::new([]);
    let outcome = home.run("\"$REPOSITORY/scripts/package\" --binary missing --out dist");
    outcome.assert_code(1).assert_says("error: cannot package Warpglass").assert_says("missing");
    assert!(!home.path().join("dist").exists());
}
