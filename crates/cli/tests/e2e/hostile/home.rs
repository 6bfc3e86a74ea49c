//! First runs, which extract the libraries: many at once, and with no home or no room to put them in.

use std::path::Path;
use std::{fs, thread};

use tempfile::TempDir;
use testkit::{Outcome, output_guarded, warpglass};

use super::scene::{Limit, files_under, limit};
use super::{CUDA, Scene, assert_overrun, every_tool_and_platform};

/// The system's temporary folder may not allow code to be run from it.
fn folder_for_code() -> TempDir {
    tempfile::tempdir_in(Path::new(warpglass().get_program()).with_file_name("")).unwrap()
}

fn names_under(folder: &Path) -> Vec<String> {
    files_under(folder).iter().map(|file| file.file_name().unwrap().to_string_lossy().into()).collect()
}

#[test]
fn sixteen_first_runs_at_once_share_one_whole_copy() {
    let cache = folder_for_code();
    let runs = Vec::from_iter(every_tool_and_platform().chain(every_tool_and_platform()).take(16));
    thread::scope(|scope| {
        for (tool, program) in runs {
            let cache = cache.path();
            scope.spawn(move || {
                let scene = Scene::new();
                assert_overrun(
                    &scene.finish(scene.tool(tool).env("XDG_CACHE_HOME", cache).arg(program).arg("fault")),
                );
            });
        }
    });
    let names = names_under(cache.path());
    assert_eq!(names.iter().filter(|name| *name == "libwarpglass.so").count(), 1);
    assert!(!names.iter().any(|name| name.starts_with('.')), "{names:?}");
}

#[test]
fn a_missing_or_read_only_home_is_done_without() {
    let temporary = folder_for_code();
    // Not even root can make a folder in any of these.
    let homes = ["/proc/absent", "/sys", "/dev/null"].into_iter().cycle();
    for ((tool, program), home) in every_tool_and_platform().zip(homes) {
        let scene = Scene::new();
        let mut command = scene.tool(tool);
        command.env_remove("XDG_CACHE_HOME").env("HOME", home).env("TMPDIR", temporary.path());
        assert_overrun(&scene.finish(command.arg(program).arg("fault")));
    }
    assert_eq!(fs::read_dir(temporary.path()).unwrap().count(), 1, "only the libraries are kept");
}

#[test]
fn a_first_run_without_room_leaves_no_part_of_the_library_and_the_next_succeeds() {
    let cache = folder_for_code();
    let first_run = |room| {
        let mut command = warpglass();
        command.envs(["XDG_CACHE_HOME", "HOME", "TMPDIR"].map(|variable| (variable, cache.path())));
        limit(command.arg("run").arg(&*CUDA).arg("clean"), Limit::FileSize, room);
        Outcome::new(&output_guarded(&mut command), None)
    };
    let cramped = first_run(100_000);
    // The last resort is in /tmp, where an earlier run may have left a copy.
    if cramped.stdout != "ok\n" {
        cramped.assert_code(125).assert_says("nowhere to put Warpglass's libraries");
    }
    assert_eq!(names_under(&cache.path().join("warpglass")), [""; 0]);
    first_run(libc::RLIM_INFINITY).assert_code(0).assert_prints("ok\n");
}
