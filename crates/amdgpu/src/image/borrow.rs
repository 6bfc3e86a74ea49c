//! Images some of whose variables exist already. [`Program::load_over`](crate::Program::load_over) takes their pieces.

use std::sync::Arc;

use machine::memory::{Kind, Origin};
use machine::{Address, Allocation, Memory};

use super::{Image, UNNAMED, plan};
use crate::object::Symbol;
use crate::{CodeObject, Error};

/// How the names of what compilers make up begin.
const COMPILERS_OWN: &[&str] =
    &[".", "__FUNCTION__.", "__PRETTY_FUNCTION__.", "__func__.", "__const.", "__hip_cuid_", "__oclc_"];

impl CodeObject {
    /// The variables that the program has declared.
    pub fn declared_variables(&self) -> impl Iterator<Item = &Symbol> {
        let is_declared =
            |symbol: &&Symbol| !COMPILERS_OWN.iter().any(|start| symbol.name.starts_with(start));
        self.variables().iter().filter(is_declared)
    }

    pub fn is_writable(&self, variable: &Symbol) -> bool {
        let mut sections = self.sections.iter();
        sections.any(|section| section.is_writable && section.addresses.contains(&variable.addresses.start))
    }

    /// Each variable that this edited code has in common with the original. One that is initialised with addresses
    /// stays its own, since they are its own.
    pub fn variables_shared_with<'a>(&'a self, original: &CodeObject) -> Result<Vec<&'a Symbol>, Error> {
        let mut shared = Vec::new();
        for variable in self.declared_variables() {
            let Some(namesake) = original.variables().iter().find(|other| other.name == variable.name) else {
                continue;
            };
            if namesake.size() != variable.size() {
                return Err(Error::Mismatch(variable.name.clone()));
            } else if !self
                .relocations
                .iter()
                .any(|relocation| variable.addresses.contains(&relocation.place))
            {
                shared.push(variable);
            }
        }
        Ok(shared)
    }

    /// The pieces of a new image, in which each of the `shared` variables has the bytes of the allocation beside it.
    /// The others get their first contents.
    pub fn pieces_sharing(
        &self,
        shared: &[(&str, &Arc<Allocation>)],
        memory: &Arc<Memory>,
        device: u32,
    ) -> Result<Vec<Arc<Allocation>>, Error> {
        let no_room = |name: &str, size| Error::OutOfMemory { name: name.into(), size };
        let span = self.sections.last().map_or(1, |section| section.addresses.end);
        let base = memory.reserve(span).map_err(|_| no_room(UNNAMED, span))?.0;
        let (mut fresh, mut pieces) =
            (Image { memory: memory.clone(), base, pieces: Vec::new() }, Vec::new());
        for (name, range) in plan(self) {
            let (address, size) = (Address(base + range.start), range.end - range.start);
            match shared.iter().find(|(other, _)| *other == name) {
                Some((_, original)) if original.size != size => return Err(Error::Mismatch(name.into())),
                Some((_, original)) => pieces.push(memory.mirror_reserved(address, original)),
                None => {
                    let piece = memory.allocate_reserved(
                        Kind::Device,
                        address,
                        size,
                        device,
                        Origin::Variable(name.into()),
                    );
                    fresh.pieces.push(piece.map_err(|_| no_room(name, size))?);
                }
            }
        }
        fresh.initialise(self);
        pieces.append(&mut fresh.pieces);
        Ok(pieces)
    }
}

impl Image {
    /// One for edited code on the same device, with the `shared` variables of this one.
    pub fn successor(
        &self,
        edited: &CodeObject,
        shared: &[(&str, &Arc<Allocation>)],
    ) -> Result<Image, Error> {
        let device = self.pieces.first().map_or(0, |piece| piece.device);
        Image::adopt(edited, &self.memory, &edited.pieces_sharing(shared, &self.memory, device)?)
    }
}

impl Symbol {
    pub fn size(&self) -> u64 {
        self.addresses.end - self.addresses.start
    }
}
