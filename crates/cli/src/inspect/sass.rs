//! Prints machine code through NVIDIA's nvdisasm, with the source between its lines.

use std::io::{self, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use report::Failure;
use report::inventory::{Image, ImageKind};
use report::protocol::Focus;
use report::text::Sources;

use super::interleave::SourceComments;
use super::list::heading;
use super::no_machine_code;
use crate::answer::Answer;
use crate::engine::Engine;
use crate::gpu_code::Surveyed;
use crate::installed;

/// How nvdisasm starts each function, and each run of instructions from one source line.
const FUNCTION_RULE: &str = "//--------------------- .text.";
const SOURCE_MARK: &str = "//## File \"";

pub fn print(
    engine: &Engine,
    modules: &[Surveyed<'_>],
    focus: &Focus,
    sources: &Sources,
    answer: &mut Answer,
) -> Result<(), Failure> {
    let cubins: Vec<_> = (modules.iter())
        .flat_map(|surveyed| {
            surveyed.module.images.iter().enumerate().map(move |(index, image)| (surveyed, index, image))
        })
        .filter(|(.., image)| is_wanted(image, focus))
        .collect();
    if cubins.is_empty() {
        let remedy = "build it with `-arch=sm_XX`, or assemble its PTX with `ptxas -arch=sm_XX`";
        return Err(no_machine_code(modules, focus, remedy));
    }
    let nvdisasm = installed::cuda_tool("nvdisasm", Path::new("/")).ok_or_else(|| {
        Failure::new(
            "nvdisasm is not installed, and Warpglass does not decode NVIDIA's machine code itself",
            "put a CUDA toolkit's bin folder on PATH, or that of `pip install nvidia-cuda-nvdisasm`",
        )
    })?;
    let mut comments = SourceComments::new(sources);
    for (surveyed, index, image) in cubins {
        let text = disassemble(&nvdisasm, &surveyed.image(engine, index)?).map_err(|error| {
            Failure::new(
                format!("{} could not read module {}: {error}", nvdisasm.display(), surveyed.number),
                format!("use the nvdisasm of a toolkit that supports {}", image.architecture),
            )
        })?;
        if text.contains(FUNCTION_RULE) {
            answer.line(format!("// {}, {}", heading(surveyed), image.architecture));
            print_functions(&text, focus, &mut comments, answer);
        }
    }
    Ok(())
}

fn is_wanted(image: &Image, focus: &Focus) -> bool {
    let same =
        |gpu: &String| gpu.trim_end_matches(['a', 'f']) == image.architecture.trim_end_matches(['a', 'f']);
    image.kind == ImageKind::Cubin && focus.gpu.as_ref().is_none_or(same)
}

fn disassemble(nvdisasm: &Path, cubin: &[u8]) -> io::Result<String> {
    let mut file = tempfile::Builder::new().suffix(".cubin").tempfile()?;
    file.write_all(cubin)?;
    let mut command = Command::new(nvdisasm);
    command.args(["--print-code", "--print-line-info"]).arg(file.path()).stdin(Stdio::null());
    let output = command.output()?;
    if !output.status.success() {
        return Err(io::Error::other(format!(
            "{} ({})",
            String::from_utf8_lossy(&output.stderr).trim(),
            output.status
        )));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

fn print_functions(text: &str, focus: &Focus, comments: &mut SourceComments<'_>, answer: &mut Answer) {
    let mut is_chosen = true;
    for line in text.lines() {
        if let Some(symbol) = line.strip_prefix(FUNCTION_RULE).and_then(|rest| rest.split(' ').next()) {
            is_chosen = focus.admits(|name| symbols::name_distance(symbol, name).is_some());
        }
        match source_position(line) {
            _ if !is_chosen => {}
            Some((file, number)) => {
                comments.before(file, number).into_iter().for_each(|comment| answer.line(comment))
            }
            None => answer.line(line),
        }
    }
}

fn source_position(line: &str) -> Option<(&str, u32)> {
    let (file, rest) = line.trim_start().strip_prefix(SOURCE_MARK)?.split_once("\", line ")?;
    Some((file, rest.split(' ').next()?.parse().ok()?))
}
