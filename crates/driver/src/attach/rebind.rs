//! Leads calls of the compilers' functions to their stand-ins, and leaves the functions themselves callable.
//!
//! The loader finds a function, for `dlsym` and for linking alike, through the symbol table in the library's memory,
//! so that is what is changed. Objects that were loaded together with the library may be bound already.

use std::io;

use linux::memory::page_of;
use object::elf::{PF_W, PF_X, PT_GNU_RELRO, PT_LOAD, Sym64};
use object::read::elf::ProgramHeader;
use object::{NativeEndian, Object, ObjectSection, ObjectSymbol, ObjectSymbolTable, RelocationTarget};

use super::image::Elf;
use super::jump::protect;
use crate::compilers;

/// An object that is mapped as its file says, and in which nothing runs yet.
pub(super) struct Mapped<'a> {
    pub elf: Elf<'a>,
    pub bias: usize,
}

impl Mapped<'_> {
    pub fn rebind_exports(&self) -> io::Result<()> {
        let Some(table) = self.elf.section_by_name(".dynsym") else { return Ok(()) };
        for symbol in self.elf.dynamic_symbols().filter(ObjectSymbol::is_definition) {
            let original = self.bias.wrapping_add(symbol.address() as usize);
            if let Some(stand_in) = symbol.name().ok().and_then(|name| compilers::stand_in(name, original)) {
                let entry = table.address() as usize + symbol.index().0 * size_of::<Sym64<NativeEndian>>();
                let value = entry + std::mem::offset_of!(Sym64<NativeEndian>, st_value);
                self.replace(value, |_| Some(stand_in.wrapping_sub(self.bias)))?;
            }
        }
        Ok(())
    }

    pub fn rebind_imports(&self) -> io::Result<()> {
        let Some(symbols) = self.elf.dynamic_symbol_table() else { return Ok(()) };
        for (offset, relocation) in self.elf.dynamic_relocations().into_iter().flatten() {
            if let RelocationTarget::Symbol(index) = relocation.target()
                && let Ok(symbol) = symbols.symbol_by_index(index)
                && let (true, Ok(name)) = (symbol.is_undefined(), symbol.name())
                && compilers::FAMILIES.iter().any(|family| name.contains(family))
            {
                self.replace(offset as usize, |bound| compilers::existing_stand_in(name, bound))?;
            }
        }
        Ok(())
    }

    /// Changes the word at an offset that one of the file's tables gives.
    fn replace(&self, offset: usize, change: impl FnOnce(usize) -> Option<usize>) -> io::Result<()> {
        let protection = self.protection_at(offset).ok_or(io::ErrorKind::InvalidData)?;
        let address = self.bias.wrapping_add(offset);
        let word = std::ptr::with_exposed_provenance_mut::<usize>(address);
        // SAFETY: the word is in a segment of the object, whose page ends as protected as it was.
        unsafe {
            let old = word.read_unaligned();
            let Some(new) = change(old).filter(|&new| new != old) else { return Ok(()) };
            let end = address + size_of::<usize>();
            protect(address, end, protection | libc::PROT_WRITE)?;
            word.write_unaligned(new);
            protect(address, end, protection)
        }
    }

    fn protection_at(&self, offset: usize) -> Option<libc::c_int> {
        let segments = |kind| {
            let headers = self.elf.elf_program_headers().iter();
            headers.filter(move |header| header.p_type(NativeEndian) == kind).map(|header| {
                let start = header.p_vaddr(NativeEndian) as usize;
                (start..start + header.p_memsz(NativeEndian) as usize, header.p_flags(NativeEndian))
            })
        };
        let (_, flags) = segments(PT_LOAD).find(|(range, _)| range.contains(&offset))?;
        // After relocation, the loader seals the pages that this segment starts in or covers.
        let is_sealed = segments(PT_GNU_RELRO)
            .any(|(range, _)| (page_of(range.start)..page_of(range.end)).contains(&offset));
        let write = if flags & PF_W != 0 && !is_sealed { libc::PROT_WRITE } else { 0 };
        let execute = if flags & PF_X != 0 { libc::PROT_EXEC } else { 0 };
        Some(libc::PROT_READ | write | execute)
    }
}
