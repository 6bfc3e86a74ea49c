//! Building HIP programs, for each target with each compiler that knows it.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::{Build, toolchain};

/// The AMD GPUs that Warpglass runs.
pub const AMD_TARGETS: [&str; 3] = ["gfx90a", "gfx942", "gfx1100"];

/// Headers under CUDA's names, which spell its calls as HIP does.
const CUDA_NAMES: &str = "tests/programs/hip/cuda_names";
const CUDA_HEADERS: &str = "tests/programs/hip/cuda_headers";

impl Build {
    /// Debian's hipcc, of HIP 5, for gfx90a. It optimises unless told not to, and links `libamdhip64.so.5`.
    pub fn hipcc(source: &str) -> Self {
        let flags = ["--offload-arch=gfx90a", "-std=c++17", "-w"];
        Self::with("hipcc".into(), flags.map(OsString::from).into()).source(source)
    }

    /// clang with HIP 6, for these targets. It optimises as hipcc does, and links `libamdhip64.so.6`.
    pub fn hip_clang(source: &str, targets: &[&str]) -> Self {
        let root = toolchain::rocm6();
        Self::clang_for_hip(source, targets, &root.join("headers"), &root.join("rocm/lib"))
    }

    /// The same with HIP 7's headers, and HIP 6's for the few that those lack. It links `libamdhip64.so.7`, of which
    /// no package has a copy, so the loader is left to find the symbols.
    pub fn hip7(source: &str, targets: &[&str]) -> Self {
        let stub = Self::gxx("tests/programs/empty.cpp").flags(["-shared", "-Wl,-soname,libamdhip64.so.7"]);
        let stub = stub.output("libamdhip64.so").compile();
        let folder = stub.parent().expect("the stub is in a folder");
        Self::clang_for_hip(source, targets, &toolchain::hip7_headers(), folder)
            .flags(["-Wl,--warn-unresolved-symbols,--export-dynamic", "-I"])
            .flag(toolchain::rocm6().join("headers"))
    }

    fn clang_for_hip(source: &str, targets: &[&str], headers: &Path, runtime: &Path) -> Self {
        let root = toolchain::rocm6();
        let path = |flag: &str, folder: &str| format!("{flag}{}", root.join(folder).display());
        let flags = [
            "-xhip".into(),
            "-O3".into(),
            "-w".into(),
            "--hip-version=6.2.0".into(),
            format!("--offload-arch={}", targets.join(",")),
            path("--rocm-path=", "rocm"),
            path("--rocm-device-lib-path=", "rocm/lib/amdgcn/bitcode"),
            format!("-I{}", headers.display()),
            format!("-L{}", runtime.display()),
            "-lamdhip64".into(),
            // The runtime's own libraries are not installed, since it is never loaded.
            "-Wl,--allow-shlib-undefined".into(),
        ];
        Self::with("clang++-19".into(), flags.map(OsString::from).into()).source(source)
    }

    /// Lets a HIP compiler build a source that is written for CUDA.
    pub fn cuda_as_hip(self) -> Self {
        self.headers(CUDA_NAMES).flags(["-include", &format!("{CUDA_NAMES}/cuda_runtime.h")])
    }

    /// The same for one that includes CUDA's other headers too.
    pub fn all_of_cuda_as_hip(self) -> Self {
        self.cuda_as_hip().headers(CUDA_HEADERS)
    }
}

/// A program, and a GPU for which it has code.
pub struct HipProgram {
    pub path: PathBuf,
    pub gpu: &'static str,
    pub compiler: &'static str,
}

impl HipProgram {
    /// The source as hipcc builds it for gfx90a, and as clang builds it for each target.
    pub fn all(source: &str, configure: impl Fn(Build) -> Build) -> Vec<Self> {
        let by_hipcc = configure(Build::hipcc(source)).compile();
        let by_clang = configure(Build::hip_clang(source, &AMD_TARGETS)).compile();
        let for_target = |gpu| Self { path: by_clang.clone(), gpu, compiler: "clang" };
        let first = Self { path: by_hipcc, gpu: AMD_TARGETS[0], compiler: "hipcc" };
        [first].into_iter().chain(AMD_TARGETS.map(for_target)).collect()
    }

    /// A run of a tool, such as `check`, on the program's GPU. The test's output says which that is.
    pub fn under(&self, tool: &'static str) -> crate::Run {
        println!("{tool} on {}, built by {}", self.gpu, self.compiler);
        crate::Run::tool(tool, &self.path).options(["--gpu", self.gpu])
    }
}
