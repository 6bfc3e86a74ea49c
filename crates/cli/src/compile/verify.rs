//! `--verify`: a replay in which the code object stands in for the capture's PTX.

use std::ffi::OsString;
use std::fs;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use capture::Capture;
use report::Failure;
use serde_json::{Map, Value};

use super::text;
use crate::installed;
use crate::options::{CompileOptions, Tool};
use crate::run::{self, Job};

/// Gives the exit code, and the JSON of the replay.
pub fn verify(
    options: &CompileOptions,
    capture: &Capture,
    code_object: PathBuf,
    is_approximate: bool,
    scratch: &Path,
) -> Result<(u8, Map<String, Value>), Failure> {
    // What the virtual GPU recorded while nothing else went on is the PTX run already.
    let is_ptx_run =
        !capture.launch.device.forwarded && capture.outcome.as_ref().is_some_and(|it| !it.overlapped);
    let recording = if is_ptx_run { options.file.clone() } else { run_ptx(options, &scratch.join("ptx"))? };
    let json = scratch.join("replay.json");
    let mut replay = tool(options, &["replay".into(), "--json".into(), json.clone().into()], &recording);
    if let Tool::Replay { compare, .. } = &mut replay {
        *compare = options.compare.for_translation(code_object, is_approximate);
    }
    let code = run::run_job(&replay, &Job::Capture);
    let mut result: Map<String, Value> =
        fs::read(json).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default();
    result.remove("version");
    if result.get("replay").is_some_and(|replay| replay["differences"][0].is_object()) {
        text::other_causes_of_a_difference();
    }
    Ok((code, result))
}

/// Records the launch again, on the virtual GPU.
fn run_ptx(options: &CompileOptions, folder: &Path) -> Result<PathBuf, Failure> {
    let capture = tool(
        options,
        &["capture".into(), "--all-memory".into(), "--out".into(), folder.into()],
        &options.file,
    );
    run::run_job(&capture, &Job::Capture);
    installed::entries(folder, "").pop().ok_or_else(|| {
        Failure::new(
            "the launch's PTX did not run, so there is nothing to compare with",
            "see `warpglass replay` on the capture",
        )
    })
}

/// One worker repeats the order of the blocks, which a capture's own run had too.
fn tool(options: &CompileOptions, start: &[OsString], capture: &Path) -> Tool {
    let mut shared = vec![
        format!("--threads={}", options.threads.map_or(1, NonZeroUsize::get)),
        format!("--error-exitcode={}", options.error_exitcode),
    ];
    shared.extend(options.timeout.map(|timeout| format!("--timeout={}", timeout.as_secs_f64())));
    let rest = shared.into_iter().map(OsString::from).chain(["--".into(), capture.into()]);
    Tool::parse_from(&Vec::from_iter(start.iter().cloned().chain(rest)))
}
