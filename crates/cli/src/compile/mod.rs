//! `warpglass compile`: has the library lower PTX to LLVM IR, takes that through LLVM's tools, and may prove the result.

mod input;
mod stages;
mod text;
mod tools;
mod verify;

use std::path::{Path, PathBuf};
use std::time::Instant;

use report::Failure;
use report::protocol::{Footprint, Lowering, Obstacle};
use report::text::Sources;
use serde::Serialize;
use serde_json::{Map, Value};

use self::input::Input;
use self::stages::{Files, Pipeline, Stage};
pub use self::tools::{TOOLS, find as find_tools};
use crate::answer;
use crate::engine::Engine;
use crate::exit::{self, Fatal};
use crate::options::CompileOptions;
use crate::terminal::Terminal;

/// What was done, as far as it went.
#[derive(Default, Serialize)]
struct Compilation {
    arch: String,
    stages: Vec<Stage>,
    kernels: Vec<Footprint>,
    unsupported: Vec<Obstacle>,
    #[serde(skip_serializing_if = "Option::is_none")]
    failure: Option<Failure>,
    /// What `replay` would write of the run.
    #[serde(flatten)]
    verification: Map<String, Value>,
}

pub fn compile(options: &CompileOptions) -> u8 {
    let mut terminal = Terminal::new(Sources::default());
    if let Err(Fatal { code, failure }) = answer::protect_input(options.json.as_deref(), &options.file) {
        terminal.failure(&failure);
        return code;
    }
    let mut compilation = Compilation { arch: options.arch.clone(), ..Compilation::default() };
    let code = compilation.make(options).unwrap_or_else(|Fatal { code, failure }| {
        terminal.failure(&failure);
        compilation.failure = Some(failure);
        code
    });
    let written =
        answer::write_json(options.json.as_deref(), &compilation).inspect_err(|why| terminal.failure(why));
    if written.is_err() && code == 0 { exit::COULD_NOT_DO_THE_JOB } else { code }
}

impl Compilation {
    fn make(&mut self, options: &CompileOptions) -> Result<u8, Fatal> {
        let engine = Engine::load()?;
        let input = Input::read(&options.file, &engine)?;
        if options.verify && input.capture.is_none() {
            let cause =
                format!("{} is not a capture, so there is no launch to verify", options.file.display());
            return Err(Fatal::new(
                exit::BAD_USAGE,
                cause,
                "save one with `warpglass capture`, or leave out --verify",
            ));
        }
        let scratch = tempfile::Builder::new().prefix("warpglass-").tempdir().map_err(|error| {
            Failure::new(
                format!("cannot make a temporary folder: {error}"),
                "set TMPDIR to a writable folder",
            )
        })?;
        let files = Files::prepare(options.out.as_deref().unwrap_or(scratch.path()), &options.file)?;
        let is_approximate = match self.build(options, &engine, &input, &files) {
            Ok(is_approximate) => is_approximate,
            Err(failure) => {
                if options.out.is_none() {
                    _ = scratch.keep();
                }
                return Err(failure.into());
            }
        };
        let Some(capture) = input.capture.filter(|_| options.verify) else { return Ok(0) };
        if !options.kernels.is_empty()
            && self.kernels.iter().all(|kernel| kernel.symbol != capture.launch.kernel)
        {
            let name = symbols::demangle(&capture.launch.kernel).base;
            let cause = format!("the capture is a launch of `{name}`, which --kernel leaves out");
            return Err(Fatal::new(exit::BAD_USAGE, cause, "name that kernel too, or leave out --kernel"));
        }
        let code_object = absolute(&files.code_object());
        let (code, verification) =
            verify::verify(options, &capture, code_object, is_approximate, scratch.path())?;
        self.verification = verification;
        Ok(code)
    }

    /// Says whether PTX leaves some bits of the results open.
    fn build(
        &mut self,
        options: &CompileOptions,
        engine: &Engine,
        input: &Input,
        files: &Files,
    ) -> Result<bool, Failure> {
        let (started, paths) = (Instant::now(), input.paths(files)?);
        // Line information must lead to the PTX from any folder.
        let named = |path: &PathBuf| if options.line_info { absolute(path) } else { path.clone() };
        let request = Lowering {
            processor: options.arch.clone(),
            files: paths.iter().map(|path| named(path).display().to_string()).collect(),
            has_lines: options.line_info,
            kernels: options.kernels.clone(),
        };
        let (lowered, ir) = engine.lower(&Vec::from_iter(input.texts.iter().map(Vec::as_slice)), request)?;
        if !lowered.obstacles.is_empty() {
            self.unsupported = lowered.obstacles;
            return Err(text::obstacles(&self.unsupported, options));
        }
        let mut pipeline = Pipeline { options, files, stages: &mut self.stages };
        pipeline.keep_lowered(&ir, started)?;
        let code_object = pipeline.run(&lowered.libraries)?;
        self.kernels = engine.footprints(&code_object)?;
        text::footprints(&self.kernels);
        Ok(lowered.is_approximate)
    }
}

fn absolute(path: &Path) -> PathBuf {
    std::path::absolute(path).unwrap_or_else(|_| path.into())
}
