//! Captures: their index, chunks, launch and contents.

#![no_main]

use std::sync::LazyLock;

use capture::{Capture, Kind};
use warpglass_fuzz::sections::Sample;
use warpglass_fuzz::{choose, fixture};

static SAMPLES: LazyLock<[Sample; 2]> = LazyLock::new(|| {
    ["version-1.wgcap", "version-1-hip.wgcap"].map(|name| Sample::read(&fixture(name), Kind::Capture))
});

warpglass_fuzz::target!(|input| {
    let Ok(capture) = Capture::open(&choose(&*SAMPLES, input).damaged(input)) else { return };
    _ = capture.modules();
    for allocation in 0..capture.launch.allocations.len() {
        if let Ok(mut before) = capture.before(allocation) {
            while let Ok(Some(_)) = before.next_chunk() {}
        }
        _ = capture.after(allocation, |_, _| {});
    }
});
