//! Captures: their index, chunks, launch and contents.

#![no_main]

use std::sync::LazyLock;

use capture::{Capture, Kind};
use warpglass_fuzz::fixture;
use warpglass_fuzz::sections::Sample;

static SAMPLE: LazyLock<Sample> = LazyLock::new(|| Sample::read(&fixture("version-1.wgcap"), Kind::Capture));

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Ok(capture) = Capture::open(&SAMPLE.damaged(input)) else { return };
    _ = capture.modules();
    for allocation in 0..capture.launch.allocations.len() {
        if let Ok(mut before) = capture.before(allocation) {
            while let Ok(Some(_)) = before.next_chunk() {}
        }
        _ = capture.after(allocation, |_, _| {});
    }
});
