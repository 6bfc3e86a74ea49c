//! A thread's calls as the source has them, real and inlined.

use std::sync::Arc;

use machine::SourceFrame;

use crate::Spot;
use crate::target::{Code, Error, Function, FunctionId, Pc, Result, WarpState};

#[derive(Clone, Debug)]
pub struct Frame {
    /// In a frame that has made a real call, the instruction that made it.
    pub pc: Pc,
    /// The real function that holds `pc`.
    pub code: Arc<Function>,
    /// How many real calls lie inside this one.
    pub depth: u32,
    /// How many inlined calls at `pc` lie inside this one.
    pub inlined: u32,
    /// The function of the outermost call.
    pub kernel: FunctionId,
}

impl Frame {
    /// A lane's frames, innermost first.
    pub fn stack(code: &mut dyn Code, warp: &WarpState, lane: u32) -> Result<Vec<Frame>> {
        let mut frames = Vec::new();
        let kernel = warp.stack(lane as usize).last().ok_or(Error::Exited)?.0.function;
        for ((call, pc), depth) in warp.stack(lane as usize).zip(0..) {
            let real = Frame { pc, code: code.function(call.function)?, depth, inlined: 0, kernel };
            frames.extend(
                (0..real.sources().len().max(1) as u32).map(|inlined| Frame { inlined, ..real.clone() }),
            );
        }
        Ok(frames)
    }

    pub fn spot(&self) -> Spot {
        Spot { pc: self.pc, inlined: self.inlined, kernel: self.kernel }
    }

    fn sources(&self) -> &[SourceFrame] {
        self.code.instructions.get(self.pc.index()).map_or(&[], |instruction| &instruction.frames)
    }

    /// Its file and line, if the code has any.
    pub fn source(&self) -> Option<&SourceFrame> {
        self.sources().get(self.inlined as usize).filter(|source| source.line != 0)
    }

    /// The mangled name of its function in the source.
    pub fn symbol(&self) -> &str {
        self.sources().get(self.inlined as usize).map_or(&self.code.symbol, |source| &source.function)
    }

    /// Whether its function was inlined into that of the next frame out.
    pub fn is_inlined(&self) -> bool {
        self.inlined as usize + 1 < self.sources().len()
    }
}
