//! What an earlier release wrote or accepted still works, and a file from a later one is refused with a remedy.
//!
//! The fixtures are never made again. Those for CUDA are opened beside the tests of their own tools.

use std::fs;
use std::path::Path;

use serde_json::Value;
use testkit::{Outcome, Run, output_guarded, repository, warpglass};

use crate::hostile::{CUDA, HIP};

fn fixture(name: &str) -> Vec<u8> {
    fs::read(repository().join("tests/fixtures").join(name)).unwrap()
}

fn outcome_of(arguments: &[&str]) -> Outcome {
    Outcome::new(&output_guarded(warpglass().args(arguments)), None)
}

#[test]
fn every_command_still_has_every_option() {
    for line in String::from_utf8(fixture("options-version-1.txt")).unwrap().lines() {
        let (command, options) = line.split_once(':').unwrap();
        let help = outcome_of(&[command, "--help"]);
        let words = Vec::from_iter(help.assert_code(0).stdout.split([' ', ',', '\n', '[', '=']));
        for option in options.split_whitespace() {
            assert!(words.contains(&option), "`{command}` has lost {option}");
        }
    }
}

/// Every member of `old` is in `new`, with the same type. The first element of an array stands for all.
fn assert_keeps_shape(old: &Value, new: &Value, path: &str) {
    assert_eq!(std::mem::discriminant(old), std::mem::discriminant(new), "{path} was {old}, and is {new}");
    match old {
        Value::Object(members) => {
            members
                .iter()
                .for_each(|(name, old)| assert_keeps_shape(old, &new[name], &format!("{path}.{name}")));
        }
        Value::Array(elements) if !elements.is_empty() => assert_keeps_shape(&old[0], &new[0], path),
        _ => {}
    }
}

#[test]
fn json_keeps_every_field_and_its_type() {
    for (name, tool, condition) in
        [("findings-version-1.json", "check", "fault"), ("profile-version-1-cuda.json", "profile", "clean")]
    {
        let now = Run::tool(tool, &*CUDA).arg(condition).finish().json;
        let stored: Value = serde_json::from_slice(&fixture(name)).unwrap();
        assert_eq!(now["version"], stored["version"]);
        assert_keeps_shape(&stored, &now, name);
    }
}

#[test]
fn a_hip_capture_of_version_1_still_replays() {
    let outcome = Run::tool("replay", "tests/fixtures/version-1-hip.wgcap").finish();
    assert_eq!(outcome.assert_code(0).json["replay"]["differs"], false);
}

#[test]
fn a_hip_core_of_version_1_still_opens_with_its_fault_frames_and_source() {
    let outcome =
        outcome_of(&["debug", "--batch", "-ex", "backtrace", "tests/fixtures/version-1-hip.wgcore"]);
    outcome.assert_prints("error[out-of-bounds]").assert_prints("#0  store").assert_prints("// FAULT store");
}

#[test]
fn a_hip_profile_of_version_1_still_serves_as_a_baseline() {
    let options =
        ["--baseline", "tests/fixtures/profile-version-1-hip.json", "--threshold", "warp_instructions=0"];
    let outcome = Run::tool("profile", &*HIP).options(options).arg("clean").finish();
    outcome.assert_code(0).assert_says("no regression beyond the threshold");
}

#[test]
fn suppressions_of_version_1_still_cover_a_hip_finding() {
    let options = ["--suppressions", "tests/fixtures/version-1-hip.supp"];
    assert_eq!(Run::check(&*HIP).options(options).arg("fault").finish().assert_ok().json["suppressed"], 1);
}

/// A capture or a core, with the version in its header raised and the header's checksum to match.
fn from_the_future(mut file: Vec<u8>) -> Vec<u8> {
    file[8..12].copy_from_slice(&99u32.to_le_bytes());
    let checksum = crc32fast::hash(&file[..32]);
    file[32..36].copy_from_slice(&checksum.to_le_bytes());
    file
}

#[test]
fn a_file_of_a_later_version_is_refused_with_cause_and_remedy() {
    let folder = tempfile::tempdir().unwrap();
    let refused = |content: &[u8], before: &[&str], after: &[&Path]| {
        let file = folder.path().join("later");
        fs::write(&file, content).unwrap();
        let outcome = Outcome::new(&output_guarded(warpglass().args(before).arg(&file).args(after)), None);
        outcome.assert_code(125).assert_says("version 99");
        assert!(
            ["upgrade Warpglass", "the release of Warpglass that wrote it"]
                .iter()
                .any(|remedy| outcome.stderr.contains(remedy)),
            "{outcome}"
        );
    };
    for tool in ["replay", "check", "debug", "inspect"] {
        refused(&from_the_future(fixture("version-1.wgcap")), &[tool], &[]);
    }
    refused(&from_the_future(fixture("version-1.wgcore")), &["debug"], &[]);
    refused(br#"{"version": 99, "launches": "in another shape"}"#, &["profile", "--baseline"], &[&CUDA]);
    refused(b"warpglass-suppressions 99\nanother keyword\n", &["check", "--suppressions"], &[&CUDA]);
}
