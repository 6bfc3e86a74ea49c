//! Builds a `.cu` source with the nvcc on PATH, and a `.hip` source with the hipcc.

use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use report::{Failure, Platform};

use crate::libraries::Libraries;
use crate::{installed, platform};

/// The device that a program sees when nothing asks for another.
const DEFAULT_ARCHITECTURE: &str = "sm_80";

/// What the device code's debug information tells.
#[derive(Clone, Copy)]
pub enum Detail {
    Lines,
    Variables,
}

/// Builds into `folder`, and returns the program's path.
pub fn build(
    source: &Path,
    gpu: Option<&str>,
    detail: Detail,
    folder: &Path,
    libraries: &Libraries,
) -> Result<PathBuf, Failure> {
    let program = folder.join("bin").join(source.file_stem().unwrap_or(OsStr::new("program")));
    let compiler = Compiler::of(source, gpu);
    let mut command = compiler.command(gpu, detail, &program)?;
    std::fs::create_dir_all(folder.join("bin")).map_err(|error| compiler.failed(&error))?;
    if compiler.platform.is_cuda() {
        // pip keeps the runtime in `lib`, where some releases of nvcc do not look.
        let nvcc = Path::new(command.get_program()).canonicalize().ok();
        if let Some(toolkit) = nvcc.as_deref().and_then(|nvcc| nvcc.ancestors().nth(2)) {
            command.arg("-L").arg(toolkit.join("lib"));
        }
        command.arg("-g").arg("-L").arg(libraries.folder()).arg("-lcuda");
    }
    compiler.run(&mut command)?;
    Ok(program)
}

/// Builds only the device code, as PTX or a bundle, with line information.
pub fn build_module(source: &Path, gpu: Option<&str>, module: &Path) -> Result<(), Failure> {
    let compiler = Compiler::of(source, gpu);
    let only_device = if compiler.platform.is_cuda() { "-ptx" } else { "--genco" };
    compiler.run(compiler.command(gpu, Detail::Lines, module)?.arg(only_device))
}

/// The compiler for one source.
struct Compiler<'a> {
    source: &'a Path,
    platform: Platform,
}

impl<'a> Compiler<'a> {
    /// A source that does not say what it is for is for the device.
    fn of(source: &'a Path, gpu: Option<&str>) -> Self {
        Self { source, platform: platform::of(source).or(gpu.map(Platform::of_gpu)).unwrap_or_default() }
    }

    fn name(&self) -> &'static str {
        if self.platform.is_cuda() { "nvcc" } else { "hipcc" }
    }

    fn command(&self, gpu: Option<&str>, detail: Detail, output: &Path) -> Result<Command, Failure> {
        let (name, language, source) = (self.name(), self.platform.name(), self.source.display());
        let program = installed::on_path(name).ok_or_else(|| {
            Failure::new(
                format!("{source} is {language} source, and there is no {name} on PATH to build it"),
                format!(
                    "put a {language} toolkit's bin folder on PATH, or run a program that is already built"
                ),
            )
        })?;
        if let Some(other) = gpu.filter(|&gpu| Platform::of_gpu(gpu) != self.platform) {
            return Err(Failure::new(
                format!("{source} is {language} source, which cannot be built for {other}"),
                format!("leave out --gpu, or give it one of {}", platform::AMD_TARGETS.join(", ")),
            ));
        }
        self.refuse_shell_syntax()?;
        let mut command = Command::new(program);
        match (self.platform, detail) {
            (Platform::Cuda, Detail::Lines) => command.arg("-lineinfo"),
            (Platform::Cuda, Detail::Variables) => command.arg("-G"),
            (Platform::Hip, Detail::Lines) => command.arg("-g"),
            (Platform::Hip, Detail::Variables) => command.args(["-g", "-O0"]),
        };
        match self.platform {
            Platform::Cuda => command.args(["-x", "cu", "-arch", gpu.unwrap_or(DEFAULT_ARCHITECTURE)]),
            Platform::Hip => {
                let target = format!("--offload-arch={}", gpu.unwrap_or(platform::AMD_TARGETS[0]));
                // Left to itself, hipcc may hand the source to any nvcc that it finds.
                command.env("HIP_PLATFORM", "amd").args(["-std=c++17", &target, "-x", "hip"])
            }
        };
        command.arg(Path::new(".").join(self.source)).arg("-o").arg(output);
        Ok(command)
    }

    fn run(&self, command: &mut Command) -> Result<(), Failure> {
        match command.stdin(Stdio::null()).stdout(io::stderr()).status() {
            Ok(status) if status.success() => Ok(()),
            Ok(status) => Err(self.failed(&status)),
            Err(error) => Err(self.failed(&error)),
        }
    }

    fn failed(&self, why: &dyn std::fmt::Display) -> Failure {
        let variable =
            if self.platform.is_cuda() { "NVCC_APPEND_FLAGS" } else { "HIPCC_COMPILE_FLAGS_APPEND" };
        Failure::new(
            format!("{} could not build {}: {why}", self.name(), self.source.display()),
            format!("fix what it reports; to pass it more flags, set {variable}"),
        )
    }

    /// Both compilers paste file names into the shell commands that they run.
    fn refuse_shell_syntax(&self) -> Result<(), Failure> {
        let absolute = std::path::absolute(self.source).unwrap_or_else(|_| self.source.to_owned());
        if absolute.to_string_lossy().contains(['$', '`', '"', '\\', '\n']) {
            let cause =
                format!("{} would read part of the path {} as shell syntax", self.name(), absolute.display());
            return Err(Failure::new(cause, "move the file to a path without $, `, \" or \\"));
        }
        Ok(())
    }
}
