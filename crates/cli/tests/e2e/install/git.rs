//! `cargo install --git`, of a miniature workspace whose build script is the command's own nested build.
//!
//! The whole takes a release build from nothing, so `scripts/check-install` does that.

use std::fs;
use std::path::Path;

use super::{Home, finish};

const FILES: [(&str, &str); 5] = [
    ("Cargo.toml", "[workspace]\nmembers = ['crates/*']\nresolver = '3'"),
    (
        "crates/driver/Cargo.toml",
        "[package]\nname = 'warpglass-driver'\nedition = '2024'\n[lib]\ncrate-type = ['cdylib']",
    ),
    ("crates/cli/Cargo.toml", "[package]\nname = 'warpglass'\nedition = '2024'"),
    (
        "crates/cli/build.rs",
        r#"mod library;
        fn main() -> library::Result<()> {
            library::watch_sources()?;
            let built = library::build(std::env::var("OUT_DIR")?.as_ref())?;
            Ok(println!("cargo::rustc-env=LIBRARY={}", built.display()))
        }"#,
    ),
    (
        "crates/cli/src/main.rs",
        r#"fn main() { std::fs::write("embedded", include_bytes!(env!("LIBRARY"))).unwrap() }"#,
    ),
];

const COMMIT_TWO_REVISIONS: &str = r##"
    cp "$REPOSITORY/crates/cli/build/library.rs" source/crates/cli/
    cd source; git init -q; mkdir crates/driver/src
    for revision in first second; do
        echo "#[unsafe(no_mangle)] pub extern \"C\" fn revision_$revision() {}" > crates/driver/src/lib.rs
        cargo generate-lockfile -q; git add .
        git -c user.name=test -c user.email=test@example.com commit -q -m $revision; git tag $revision
    done"##;

#[test]
fn a_target_folder_that_is_kept_never_installs_another_revision() {
    // The toolchain's own folder, since rustup finds nothing in a new home.
    let home = Home::new([Path::new(env!("CARGO")).with_file_name("")]);
    for (name, text) in FILES {
        let path = home.path().join("source").join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    let run = |script: &str| finish(home.command(script).env("CARGO_HOME", home.path().join("cargo")));
    let install = |source: &str| {
        let install =
            format!("cargo install -q --debug --locked --force --target-dir target --root .local {source}");
        run(&format!(
            "{install} warpglass; warpglass; grep -aoE 'revision_(first|second)' embedded | sort -u"
        ))
    };
    let from_git = |revision| install(&format!("--git \"file://$HOME/source\" --rev {revision}"));
    run(COMMIT_TWO_REVISIONS).assert_code(0);

    // With other settings, so that only the nested build is shared with what follows.
    let from_checkout = install("--path source/crates/cli --config profile.dev.debug=0");
    assert_eq!(from_checkout.assert_code(0).stdout, "revision_second\n");
    assert_eq!(from_git("first").assert_code(0).stdout, "revision_first\n");
    from_git("second").assert_code(101).assert_says("would install another revision");
    assert_eq!(from_git("first").assert_code(0).stdout, "revision_first\n");
}
