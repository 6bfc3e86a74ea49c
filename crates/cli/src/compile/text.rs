//! What `compile` tells a person, on standard error.

use std::io::{self, Write};

use report::Failure;
use report::protocol::{Footprint, Obstacle};
use report::text::{counted, printable, thousands};

use super::stages::Stage;
use crate::options::CompileOptions;

/// A crash of LLVM ends in a long backtrace.
const MOST_LINES_OF_A_TOOL: usize = 40;

/// With the stream closed, the exit code and the JSON file still tell.
fn line(text: &str) {
    _ = writeln!(io::stderr(), "{}", printable(text).trim_end());
}

pub fn stage(Stage { name, seconds, file }: &Stage, is_kept: bool) {
    line(&format!("{name:<12}{:>8.1} ms  {}", 1000.0 * seconds, if is_kept { file } else { "" }));
}

pub fn tool_message(message: &str) {
    message.lines().take(MOST_LINES_OF_A_TOOL).for_each(line);
}

pub fn footprints(kernels: &[Footprint]) {
    line("");
    for kernel in kernels {
        let (name, Footprint { vgprs, sgprs, .. }) = (symbols::demangle(&kernel.symbol).full, kernel);
        let [lds, scratch] = [kernel.lds_bytes, kernel.scratch_bytes].map(|bytes| thousands(bytes.into()));
        let stack = if kernel.dynamic_stack { " and a stack for its calls" } else { "" };
        line(&format!(
            "{name}: {vgprs} vector registers (VGPRs), {sgprs} scalar (SGPRs), {lds} bytes of LDS, {scratch} bytes of scratch{stack}"
        ));
    }
}

pub fn other_causes_of_a_difference() {
    line(
        "note: a race or the order of atomic operations can also cause this; `warpglass check` on the capture finds races",
    );
}

/// Lists them all, and gives the failure that sums them up.
pub fn obstacles(obstacles: &[Obstacle], options: &CompileOptions) -> Failure {
    for Obstacle { file, line: number, text, reason } in obstacles {
        line(&format!("{file}:{number}: {reason}"));
        line(&format!("    {text}"));
    }
    line("");
    let narrowing =
        if options.kernels.is_empty() { ", or choose kernels that need none with --kernel" } else { "" };
    Failure::new(
        format!(
            "{} cannot be compiled, so no code object was written",
            counted(obstacles.len() as u64, "statement")
        ),
        format!("rewrite those listed above{narrowing}"),
    )
}
