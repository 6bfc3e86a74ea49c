//! Prints AMD's machine code, with the source between its lines.

use report::Failure;
use report::inventory::{Image, ImageKind, SourceLine};
use report::protocol::Focus;
use report::text::Sources;

use super::interleave::SourceComments;
use super::list::heading;
use super::no_machine_code;
use crate::answer::Answer;
use crate::engine::Engine;
use crate::gpu_code::Surveyed;

/// Prints each code object for the device that was named, or else each that can be read.
pub fn print(
    engine: &Engine,
    modules: &[Surveyed<'_>],
    focus: &Focus,
    sources: &Sources,
    answer: &mut Answer,
) -> Result<(), Failure> {
    let (mut comments, mut has_printed, mut refusal) = (SourceComments::new(sources), false, None);
    for surveyed in modules {
        for (index, image) in
            surveyed.module.images.iter().enumerate().filter(|(_, image)| is_wanted(image, focus))
        {
            let title = format!("// {}, {}", heading(surveyed), image.architecture);
            let routines = match engine.disassembly(&surveyed.piece.bytes, index, focus) {
                Ok(routines) => routines,
                Err(failure) => {
                    answer.line(format!("{title}: {}", failure.cause));
                    refusal = Some(failure);
                    continue;
                }
            };
            answer.line(title);
            has_printed = true;
            for routine in routines {
                answer.line(format!("{}:", routine.symbol));
                for (address, text, source) in routine.instructions {
                    let comment = source.and_then(|SourceLine { file, line }| comments.before(&file, line));
                    comment.into_iter().for_each(|comment| answer.line(comment));
                    answer.line(format!("  {address:06x}  {text}"));
                }
            }
        }
    }
    let remedy = "build it with that --offload-arch, and link it if it was built with -fgpu-rdc";
    if has_printed { Ok(()) } else { Err(refusal.unwrap_or_else(|| no_machine_code(modules, focus, remedy))) }
}

fn is_wanted(image: &Image, focus: &Focus) -> bool {
    let same = |gpu: &String| gpu.split(':').next() == image.architecture.split(':').next();
    image.kind == ImageKind::Hsaco && focus.gpu.as_ref().is_none_or(same)
}
