//! Saves loaded code as `module_NNNN_NN` files: the load's number, and the piece's place in it.

use std::io;
use std::path::Path;

use ptx::syntax::{Module, SyntaxError};

use crate::interpose::Code;

/// Says whether any piece has got a note.
pub fn save(code: &Code, folder: &Path) -> io::Result<bool> {
    let mut files = Files { folder, code: code.number, piece: 0, has_note: false };
    if let Err(unreadable) = &code.image {
        let text = str::from_utf8(&unreadable.bytes).ok().filter(|text| !text.starts_with('\x7f'));
        files.piece += 1;
        files.write(if text.is_some() { "ptx" } else { "bin" }, &unreadable.bytes)?;
        files.note(&format!("Warpglass cannot read this module: {}", unreadable.reason))?;
    }
    for piece in code.pieces() {
        files.piece += 1;
        match piece {
            Ok(piece) => {
                piece.binary.iter().try_for_each(|(extension, bytes)| files.write(extension, bytes))?;
                for (index, text) in piece.ptx.into_iter().enumerate() {
                    files.piece += u32::from(index > 0);
                    files.ptx(text)?;
                }
            }
            Err(error) => files.note(&format!("Warpglass cannot read this part of the module: {error}"))?,
        }
    }
    Ok(files.has_note)
}

struct Files<'a> {
    folder: &'a Path,
    code: u32,
    piece: u32,
    has_note: bool,
}

impl Files<'_> {
    fn write(&self, extension: &str, contents: &[u8]) -> io::Result<()> {
        let name = format!("module_{:04}_{:02}.{extension}", self.code, self.piece);
        linux::whole_file::replace(&self.folder.join(name), contents)
    }

    fn note(&mut self, text: &str) -> io::Result<()> {
        self.has_note = true;
        self.write("txt", format!("{text}\n").as_bytes())
    }

    fn ptx(&mut self, mut text: Vec<u8>) -> io::Result<()> {
        text.truncate(memchr::memchr(0, &text).unwrap_or(text.len()));
        self.write("ptx", &text)?;
        parse(text).or_else(|error| {
            let line = error.text.trim().escape_debug();
            self.note(&format!("Warpglass cannot parse this PTX: {error}\n    {line}"))
        })
    }
}

fn parse(text: Vec<u8>) -> Result<(), SyntaxError> {
    let module = Module::parse(text)?;
    (0..module.functions.len()).try_for_each(|function| module.body(function).map(drop))
}
