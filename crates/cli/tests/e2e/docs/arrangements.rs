//! What stands in for the user's files in the pages' examples, and which examples need more than that.

use std::path::PathBuf;

use testkit::{AMD_TARGETS, Build};

use self::Arrangement::{After, Exits, NotRun};
use crate::install::PACKAGES;

const APP: &str = "tests/programs/docs/app.cu";
const HIP_APP: &str = "tests/programs/docs/app.hip";

/// Files that the scripts below know by these variables.
pub fn stand_ins() -> Vec<(&'static str, PathBuf)> {
    vec![
        ("APP", Build::nvcc(APP).flags(["-g", "-lineinfo"]).compile()),
        ("APP_WITHOUT_PTX", Build::nvcc(APP).flags(["-gencode", "arch=compute_90,code=sm_90"]).compile()),
        ("HIP_APP", Build::hip_clang(HIP_APP, &AMD_TARGETS).flag("-g").compile()),
        ("HIP_MODULE", Build::hipcc(HIP_APP).flag("--genco").compile()),
        ("PACKAGES", PACKAGES.clone()),
    ]
}

/// Fills a page's new home.
pub const FURNISH: &str = r#"
    cp -r "$REPOSITORY"/{examples,tests/programs/docs/*} .
    cp "$APP" app; cp "$HIP_MODULE" add.hsaco; ln -s "$PACKAGES" dist"#;

pub enum Arrangement {
    /// This runs first, in the same shell.
    After(&'static str),
    Exits(i32),
    /// The reason.
    NotRun(&'static str),
}

/// NVIDIA's runtime needs NVIDIA's driver, and `--driver system` finds a second virtual GPU here.
const USES_THE_DRIVER_API: Arrangement = After("cp app.py app");
const HAS_A_BUG: Arrangement = After("export OVERRUN=1");
const BUILDS_A_RELEASE: Arrangement = NotRun("it takes a release build, which scripts/check-install makes");

/// The end of a page's name, text in its commands, and what holds for each of those.
pub const ARRANGEMENTS: &[(&str, &str, Arrangement)] = &[
    (".md", "scripts/test", NotRun("it is the test command")),
    (".md", "cargo test", NotRun("it is part of the test command")),
    (".md", "cargo install", BUILDS_A_RELEASE),
    ("capture.md", "--on-error", USES_THE_DRIVER_API),
    ("capture.md", "--on-error", HAS_A_BUG),
    ("capture.md", "--on-error", Exits(66)),
    ("capture.md", "# anywhere", Exits(66)),
    ("ci.md", "-- ctest", After("cmake -B build")),
    ("ci.md", "mpirun", NotRun("it needs MPI")),
    ("debug-editors.md", "npx", NotRun("it fetches the newest packager from npm")),
    ("debug-editors.md", "code --install", NotRun("it needs VS Code")),
    ("debug.md", "shortlist", NotRun("debug/manual.rs holds the debugger to this transcript")),
    ("debug.md", "check --core", HAS_A_BUG),
    ("debug.md", "check --core", Exits(66)),
    ("doctor.md", "doctor ./app", After(r#"cp "$APP_WITHOUT_PTX" app"#)),
    (
        "hardware.md",
        "scripts/hardware-check",
        NotRun("it needs a GPU; capture/hardware_check.rs rehearses it"),
    ),
    ("hardware.md", "cargo build", NotRun("it builds the workspace")),
    ("hardware.md", "launches.cu", NotRun("the tests of capture build this program")),
    ("hip.md", "--gpu gfx1100", After(r#"cp "$HIP_APP" app"#)),
    ("install.md", "scripts/check-install", BUILDS_A_RELEASE),
    (
        "install.md",
        "scripts/package",
        NotRun("it takes a release build; the test's own binary is packaged instead"),
    ),
    ("install.md", "pip install git+", BUILDS_A_RELEASE),
    ("install.md", "pip install dist", After("python -m venv --clear venv; . venv/bin/activate")),
    ("performance.md", "scripts/benchmark", NotRun("it takes a release build and a quiet machine")),
    ("run.md", "blur.ptx", Exits(66)),
    ("trace.md", "--driver system", USES_THE_DRIVER_API),
];
