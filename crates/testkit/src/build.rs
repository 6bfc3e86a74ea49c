//! Compiles test programs, once for each distinct content.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::{repository, source, toolchain};

/// Builds the Rust package in this folder, whose binary is called `name`, and returns the binary's path.
pub fn cargo_program(folder: &str, name: &str) -> PathBuf {
    let target = toolchain::root().join("test-builds").join(name);
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(repository().join(folder)).args(["build", "--locked", "--target-dir"]).arg(&target);
    let result = cargo.output().expect("cargo starts");
    assert!(result.status.success(), "{cargo:?} failed:\n{}", String::from_utf8_lossy(&result.stderr));
    target.join("debug").join(name)
}

/// One run of a compiler.
///
/// The sources are copied into the cache and built there, so the paths in a cached program's debug
/// information stay valid whichever checkout built it.
#[derive(Clone, Hash)]
#[must_use]
pub struct Build {
    compiler: PathBuf,
    leading_flags: Vec<OsString>,
    sources: Vec<PathBuf>,
    flags: Vec<OsString>,
    files: BTreeMap<PathBuf, String>,
    output: String,
}

impl Build {
    /// nvcc 13 with its defaults, which link the runtime statically.
    pub fn nvcc(source: &str) -> Self {
        let cuda = toolchain::cuda13();
        Self::with(cuda.join("bin/nvcc"), vec!["-L".into(), cuda.join("lib").into()]).source(source)
    }

    /// conda-forge's nvcc 12, with its defaults.
    pub fn nvcc12(source: &str) -> Self {
        Self::with(toolchain::nvcc12(), Vec::new()).source(source)
    }

    /// clang for sm_80, with the headers and the shared runtime of CUDA 12.
    pub fn clang(source: &str) -> Self {
        let cuda = toolchain::cuda12();
        let mut cuda_path = OsString::from("--cuda-path=");
        cuda_path.push(&cuda);
        let flags = vec![cuda_path, "--cuda-gpu-arch=sm_80".into(), "--cuda-include-ptx=all".into()];
        Self::with("clang++-19".into(), flags).source(source).toolkit(&cuda).flag("-l:libcudart.so.12")
    }

    /// clang, for HIP code that uses neither ROCm's headers nor its libraries.
    pub fn hip_without_rocm(source: &str) -> Self {
        let flags = ["-x", "hip", "-nogpuinc", "-nogpulib", "-fhip-new-launch-api"];
        Self::with("clang++-19".into(), flags.map(OsString::from).into()).source(source)
    }

    /// g++, for host code. Add [`Build::toolkit`] for CUDA's headers.
    pub fn gxx(source: &str) -> Self {
        Self::with("g++".into(), Vec::new()).source(source)
    }

    /// The same for C.
    pub fn gcc(source: &str) -> Self {
        Self::with("gcc".into(), Vec::new()).source(source)
    }

    pub(crate) fn with(compiler: PathBuf, leading_flags: Vec<OsString>) -> Self {
        let (sources, flags, files) = Default::default();
        Self { compiler, leading_flags, sources, flags, files, output: "program".into() }
    }

    pub fn source(mut self, source: &str) -> Self {
        source::collect(Path::new(source), &mut self.files);
        self.sources.push(source.into());
        self
    }

    /// Adds an argument after the sources. Another build's output may be one.
    pub fn flag(mut self, flag: impl Into<OsString>) -> Self {
        self.flags.push(flag.into());
        self
    }

    pub fn flags(self, flags: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        flags.into_iter().fold(self, Self::flag)
    }

    /// Searches this folder of the repository for headers.
    pub fn headers(mut self, folder: &str) -> Self {
        source::collect_folder(Path::new(folder), &mut self.files);
        self.flags(["-I", folder])
    }

    /// Searches a toolkit's headers and libraries.
    pub fn toolkit(self, root: &Path) -> Self {
        self.flag("-I").flag(root.join("include")).flag("-L").flag(root.join("lib"))
    }

    /// Makes nvcc link `libcudart.so.13`.
    pub fn shared_runtime(self) -> Self {
        self.flags(["-cudart", "none", "-l:libcudart.so.13"])
    }

    /// Links `libcuda.so.1`. pip's toolkit has no stub of it, so the loader is left to find the symbols.
    pub fn driver_api(self) -> Self {
        let stub = Self::gxx("tests/programs/empty.cpp").flags(["-shared", "-Wl,-soname,libcuda.so.1"]);
        let linker_flags = ["--no-as-needed", "--warn-unresolved-symbols", "--export-dynamic"];
        self.flags(linker_flags.into_iter().flat_map(|flag| ["-Xlinker", flag]))
            .flag(stub.output("libcuda.so").compile())
    }

    /// Names the output file, which is `program` by default.
    pub fn output(mut self, name: &str) -> Self {
        self.output = name.into();
        self
    }

    /// Builds unless the cache has the result, and returns its path. The file must not be changed.
    #[must_use]
    pub fn compile(&self) -> PathBuf {
        let version = must_succeed(Command::new(&self.compiler).arg("--version"));
        let folder = built_once((self, version), &self.files, |folder| {
            let mut command = Command::new(&self.compiler);
            command.current_dir(folder).args(&self.leading_flags).args(&self.sources).args(&self.flags);
            must_succeed(command.arg("-o").arg(folder.join(&self.output)));
        });
        folder.join(&self.output)
    }
}

/// The cache's folder for `key`, which must cover `files`. The first time, the files are copied there and `build` is run.
pub(crate) fn built_once(
    key: impl Hash,
    files: &BTreeMap<PathBuf, String>,
    build: impl FnOnce(&Path),
) -> PathBuf {
    let mut hasher = DefaultHasher::new();
    key.hash(&mut hasher);
    let folder = toolchain::root().join(format!("test-builds/{:016x}", hasher.finish()));
    fs::create_dir_all(&folder).expect("the build cache is writable");

    let lock = File::create(folder.join("lock")).expect("the build cache is writable");
    lock.lock().expect("the build cache can be locked");
    let done = folder.join("done");
    if !done.exists() {
        for (path, text) in files {
            let copy = folder.join(path);
            fs::create_dir_all(copy.parent().expect("a source is in a folder")).expect("a writable cache");
            fs::write(copy, text).expect("a writable cache");
        }
        build(&folder);
        File::create(done).expect("the build cache is writable");
    }
    folder
}

/// Runs a build tool, and gives its standard output.
pub(crate) fn must_succeed(command: &mut Command) -> Vec<u8> {
    let result = command.output().unwrap_or_else(|error| {
        panic!("cannot start {}: {error}; {}", command.get_program().display(), toolchain::HOW_TO_INSTALL)
    });
    assert!(result.status.success(), "{command:?} failed:\n{}", String::from_utf8_lossy(&result.stderr));
    result.stdout
}
