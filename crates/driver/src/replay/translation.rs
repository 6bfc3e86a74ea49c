//! Lets a code object that was compiled from a capture's PTX run over the capture's memory.
//!
//! Its variables share their bytes with the captured ones, but they and its functions have other addresses. So the
//! pointers to them are changed before the launch, and changed back before memory is compared.

use std::collections::HashMap;

use super::restore::Restored;
use crate::gpu::{Error, Existing, Program, Reason};
use crate::launcher;

const CHUNK: usize = 1 << 20;

/// The code object, if the command has named one.
pub fn read() -> Result<Option<Vec<u8>>, Error> {
    let path = launcher::settings().compare.as_ref().and_then(|settings| settings.translation.as_ref());
    path.map(std::fs::read).transpose().map_err(|error| {
        Error::unloadable(
            Reason::Image,
            format!("the code object cannot be read: {error}"),
            "leave it in place",
        )
    })
}

/// Gives the captured variables and functions the names that the code object has for them.
pub fn rename_namesakes(Existing { variables, functions }: &mut Existing) {
    let mut counts: HashMap<String, usize> = HashMap::new();
    for name in variables.iter_mut().map(|(name, _)| name).chain(functions.iter_mut().map(|(name, _)| name)) {
        let earlier = counts.entry(name.clone()).and_modify(|count| *count += 1).or_default();
        *name = compile::symbol(name, *earlier);
    }
}

struct Move {
    from: u64,
    to: u64,
    size: u64,
}

/// In the order of where they come from.
pub struct Addresses(Vec<Move>);

impl Addresses {
    pub fn of(existing: &Existing, translation: &Program) -> Self {
        let Program::Amd(program) = translation else { return Self(Vec::new()) };
        let variables = existing.variables.iter().filter_map(|(name, captured)| {
            Some(Move { from: captured.base.0, to: program.variable(name).ok()?.base.0, size: captured.size })
        });
        let base = program.variables().first().map_or(0, |piece| piece.base.0);
        let functions = existing.functions.iter().filter_map(|(name, address)| {
            let function = program.object().functions().iter().find(|function| function.name == *name)?;
            Some(Move { from: *address, to: base + function.addresses.start, size: 1 })
        });
        Self::sorted(variables.chain(functions).collect())
    }

    pub fn reversed(self) -> Self {
        Self::sorted(
            self.0.into_iter().map(|Move { from, to, size }| Move { from: to, to: from, size }).collect(),
        )
    }

    fn sorted(mut moves: Vec<Move>) -> Self {
        moves.sort_by_key(|moved| moved.from);
        Self(moves)
    }

    /// Changes the aligned words that are such pointers, and says whether there was one.
    pub fn translate(&self, bytes: &mut [u8]) -> bool {
        let mut has_changed = false;
        for word in bytes.as_chunks_mut::<8>().0 {
            let address = u64::from_le_bytes(*word);
            let before = self.0[..self.0.partition_point(|moved| moved.from <= address)].last();
            if let Some(moved) = before.filter(|moved| address - moved.from < moved.size) {
                *word = (moved.to + (address - moved.from)).to_le_bytes();
                has_changed = true;
            }
        }
        has_changed
    }

    pub fn translate_memory(&self, restored: &Restored) {
        let mut chunk = Vec::new();
        for (_, allocation) in restored.saved.iter().filter(|_| !self.0.is_empty()) {
            for start in (0..allocation.size as usize).step_by(CHUNK) {
                chunk.resize(CHUNK.min(allocation.size as usize - start), 0);
                allocation.read(start, &mut chunk);
                if self.translate(&mut chunk) {
                    allocation.write(start, &chunk);
                }
            }
        }
    }
}
