//! Writes each image to a file, named as a trace names them.

use std::path::Path;
use std::{fs, io};

use report::Failure;
use report::inventory::ImageKind;
use report::protocol::Focus;

use super::list::kind_name;
use crate::answer::Answer;
use crate::engine::Engine;
use crate::gpu_code::{Role, Surveyed};

pub fn write(
    engine: &Engine,
    modules: &[Surveyed<'_>],
    folder: &Path,
    answer: &mut Answer,
) -> Result<(), Failure> {
    let mut save = |name: String, bytes: &[u8], what: String| {
        let path = folder.join(name);
        write_new(folder, &path, bytes).map_err(|error| {
            Failure::new(
                format!("cannot write {}: {error}", path.display()),
                "give --extract a writable folder that is new or empty",
            )
        })?;
        answer.line(format!("{}  {what}", path.display()));
        Ok::<_, Failure>(())
    };
    for surveyed in modules {
        let images = &surveyed.module.images;
        let has_own_ptx = images.iter().any(|image| image.kind == ImageKind::Ptx);
        for (index, image) in images.iter().enumerate() {
            let stem = format!("module_{:04}_{:02}", surveyed.number, index + 1);
            let bytes = surveyed.image(engine, index)?;
            let content = if image.kind == ImageKind::Ptx { without_padding(&bytes) } else { &bytes };
            let what = format!("{} for {}", kind_name(image.kind), image.architecture);
            save(format!("{stem}.{}", extension(image.kind)), content, what)?;
            if image.kind == ImageKind::Cubin && !has_own_ptx && surveyed.piece.role != Role::Prelinked {
                // Most cubins hold no PTX, which is no failure here.
                let inside = engine.ptx(&bytes, &Focus::default()).unwrap_or_default();
                for (listing, number) in inside.iter().zip(1..) {
                    let name =
                        if number == 1 { format!("{stem}.ptx") } else { format!("{stem}_{number}.ptx") };
                    save(name, listing.text.as_bytes(), "PTX from inside that machine code".into())?;
                }
            }
        }
    }
    Ok(())
}

fn extension(kind: ImageKind) -> &'static str {
    match kind {
        ImageKind::Ptx => "ptx",
        ImageKind::Cubin => "cubin",
        ImageKind::Lto => "ltoir",
        ImageKind::Hsaco => "hsaco",
        ImageKind::Bitcode => "bc",
    }
}

fn without_padding(text: &[u8]) -> &[u8] {
    &text[..memchr::memchr(0, text).unwrap_or(text.len())]
}

/// A file that is already there is kept: the user may have edited it.
fn write_new(folder: &Path, path: &Path, bytes: &[u8]) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    match linux::whole_file::create_new(path, bytes) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
        Err(_) if !path.is_file() || fs::read(path)? != bytes => {
            Err(io::Error::other("a different file is there"))
        }
        _ => Ok(()),
    }
}
