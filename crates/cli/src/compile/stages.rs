//! The stages from lowered IR to a code object, and the file that each leaves.

use std::ffi::OsString;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use report::Failure;
use serde::Serialize;

use super::{absolute, text, tools};
use crate::options::CompileOptions;
use crate::result_file;

const LOWERED: &str = "lowered.ll";
const LINKED: &str = "linked.ll";
const OPTIMISED: &str = "optimised.ll";
const ASSEMBLY: &str = "s";
const OBJECT: &str = "o";
const CODE_OBJECT: &str = "hsaco";

/// Level 0 only gives the registers of PTX registers of their own, and inlines what stands for one instruction.
const LEAST_PASSES: &str = "always-inline,function(sroa),globaldce";

/// Without this, llc's coalescer takes many times longer over the long-lived registers of a kernel with a scheduler.
const BOUNDED_COALESCING: &str = "-large-interval-freq-threshold=4";

#[derive(Serialize)]
pub struct Stage {
    pub name: &'static str,
    pub seconds: f64,
    pub file: String,
}

/// The files in the output folder, which are named after the input.
pub struct Files {
    folder: PathBuf,
    stem: OsString,
}

impl Files {
    /// Removes what an earlier compilation of the input left, so that nothing there is stale.
    pub fn prepare(folder: &Path, input: &Path) -> Result<Self, Failure> {
        let files = Self { folder: folder.into(), stem: input.file_stem().unwrap_or_default().into() };
        fs::create_dir_all(folder).map_err(|error| cannot_write(folder, &error))?;
        let outputs =
            [LOWERED, LINKED, OPTIMISED, ASSEMBLY, OBJECT, CODE_OBJECT].map(|ending| files.path(ending));
        if outputs
            .iter()
            .any(|path| path.canonicalize().is_ok_and(|path| input.canonicalize().is_ok_and(|it| it == path)))
        {
            let cause = format!("a stage's file would replace {}", input.display());
            return Err(Failure::new(cause, "give --out another folder"));
        }
        for path in outputs.iter().filter(|path| path.symlink_metadata().is_ok()) {
            fs::remove_file(path).map_err(|error| cannot_write(path, &error))?;
        }
        Ok(files)
    }

    fn path(&self, ending: &str) -> PathBuf {
        let mut name = self.stem.clone();
        name.extend([".", ending].map(OsString::from));
        self.folder.join(name)
    }

    pub fn code_object(&self) -> PathBuf {
        self.path(CODE_OBJECT)
    }

    pub fn write(&self, ending: &str, bytes: &[u8]) -> Result<PathBuf, Failure> {
        let path = self.path(ending);
        result_file::replace(&path, bytes).map_err(|error| cannot_write(&path, &error)).map(|()| path)
    }
}

fn cannot_write(path: &Path, error: &io::Error) -> Failure {
    Failure::new(
        format!("cannot write {}: {}", path.display(), error.kind()),
        "give --out a folder that is writable, or that can be created",
    )
}

pub struct Pipeline<'a> {
    pub options: &'a CompileOptions,
    pub files: &'a Files,
    pub stages: &'a mut Vec<Stage>,
}

impl Pipeline<'_> {
    pub fn keep_lowered(&mut self, ir: &[u8], started: Instant) -> Result<(), Failure> {
        self.files.write(LOWERED, ir).map(|path| self.record("lower", started, &path))
    }

    /// Gives the bytes of the code object.
    pub fn run(&mut self, libraries: &[String]) -> Result<Vec<u8>, Failure> {
        let CompileOptions { arch, opt_level, llvm, device_libs, .. } = self.options;
        let [link, opt, llc, lld] = tools::require(llvm.as_deref())?;
        let libraries = tools::device_libraries(libraries, device_libs.as_deref())?;
        let (processor, level) = (format!("-mcpu={arch}"), format!("-O{opt_level}"));
        let passes = if *opt_level == 0 { format!("-passes={LEAST_PASSES}") } else { level.clone() };

        let mut linking =
            self.command(&link, &["-S", "--only-needed", "--internalize", "--suppress-warnings"], LOWERED);
        self.stage("link", linking.args(libraries), LINKED)?;
        self.stage("optimise", &mut self.command(&opt, &["-S", &processor, &passes], LINKED), OPTIMISED)?;
        // The object is generated anew, so that it does not depend on how well the assembler reads what llc writes.
        let generate = |kind| self.command(&llc, &[&processor, &level, BOUNDED_COALESCING, kind], OPTIMISED);
        let [mut assembly, mut object] = ["-filetype=asm", "-filetype=obj"].map(generate);
        self.stage("assembly", &mut assembly, ASSEMBLY)?;
        self.stage("object", &mut object, OBJECT)?;
        self.stage(
            "code object",
            &mut self.command(&lld, &["-shared", "--no-undefined"], OBJECT),
            CODE_OBJECT,
        )?;
        fs::read(self.files.code_object()).map_err(|error| cannot_write(&self.files.code_object(), &error))
    }

    /// An absolute path cannot be taken for an option.
    fn command(&self, tool: &Path, arguments: &[&str], input: &str) -> Command {
        let mut command = Command::new(tool);
        command.args(arguments).arg(absolute(&self.files.path(input))).stdin(Stdio::null());
        command
    }

    fn stage(&mut self, name: &'static str, command: &mut Command, ending: &str) -> Result<(), Failure> {
        let (path, started) = (self.files.path(ending), Instant::now());
        let outcome = command.arg("-o").arg(absolute(&path)).output();
        let (trouble, message) = match outcome {
            Ok(output) if !output.status.success() => {
                (Some(format!("ended with {}", output.status)), output.stderr)
            }
            Ok(output) => ((!path.is_file()).then(|| "wrote no file".into()), output.stderr),
            Err(error) => (Some(format!("could not be started: {error}")), Vec::new()),
        };
        text::tool_message(&String::from_utf8_lossy(&message));
        let Some(trouble) = trouble else {
            self.record(name, started, &path);
            return Ok(());
        };
        _ = fs::remove_file(&path);
        let first_line = String::from_utf8_lossy(&message).lines().next().map(|line| format!(": {line}"));
        Err(Failure::new(
            format!(
                "the {name} stage failed: {} {trouble}{}",
                command.get_program().display(),
                first_line.unwrap_or_default()
            ),
            format!(
                "the earlier stages' files are in {}; to repeat this one, run\n{command:?}",
                self.files.folder.display()
            ),
        ))
    }

    fn record(&mut self, name: &'static str, started: Instant, path: &Path) {
        let stage =
            Stage { name, seconds: started.elapsed().as_secs_f64(), file: path.display().to_string() };
        text::stage(&stage, self.options.out.is_some());
        self.stages.push(stage);
    }
}
