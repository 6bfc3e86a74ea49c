//! Where `scripts/test` installs the compilers.

use std::path::PathBuf;

pub(crate) const HOW_TO_INSTALL: &str = "run scripts/test, which installs the toolchains and then tests";

pub(crate) fn root() -> PathBuf {
    std::env::var_os("WARPGLASS_TOOLCHAINS").map_or_else(
        || std::env::home_dir().expect("a home folder").join(".cache/warpglass-toolchains"),
        PathBuf::from,
    )
}

fn installed(relative: &str) -> PathBuf {
    let folder = root().join(relative);
    assert!(folder.is_dir(), "{} is missing: {HOW_TO_INSTALL}", folder.display());
    folder
}

/// CUDA 13, with `bin/nvcc`, `include` and `lib`.
pub fn cuda13() -> PathBuf {
    installed("cuda13/nvidia/cu13")
}

/// CUDA 12, with `include` and `lib` but no nvcc.
pub fn cuda12() -> PathBuf {
    installed("cuda12-wheels/toolkit")
}

/// ROCm 6's device libraries and runtime under `rocm`, and HIP 6's `headers`.
pub fn rocm6() -> PathBuf {
    installed("rocm6")
}

/// HIP 7's headers, which Triton's wheel holds.
pub fn hip7_headers() -> PathBuf {
    installed("triton-env/lib/python3.12/site-packages/triton/backends/amd/include")
}

/// The interpreter of an environment with NumPy, numba-cuda, CuPy, cuda.core and tinygrad.
pub fn python_with_clients() -> PathBuf {
    installed("python-clients/bin").join("python")
}

/// What that environment's pytest needs on `PYTHONPATH` to run tests in several processes.
pub fn pytest_xdist() -> PathBuf {
    installed("pytest-xdist")
}

/// The folder of that environment's NVRTC and nvJitLink, with their `include` and `lib`.
pub fn run_time_compilers() -> PathBuf {
    installed("python-clients/cu13")
}

/// The interpreter of an environment with Triton, NumPy and torch's CPU build.
pub fn python_with_triton() -> PathBuf {
    installed("triton-env/bin").join("python")
}

/// The nvcc of a whole CUDA 12 from conda-forge.
pub fn nvcc12() -> PathBuf {
    installed("cuda12/bin").join("nvcc")
}

/// A folder with nvdisasm and nothing else.
pub fn nvdisasm_folder() -> PathBuf {
    installed("nvdisasm/nvidia/cu13/bin")
}

/// The JSON schema of SARIF 2.1.0.
pub fn sarif_schema() -> PathBuf {
    installed("sarif").join("schema.json")
}

/// The `node_modules` that hold a client of the Debug Adapter Protocol.
pub fn dap_client() -> PathBuf {
    installed("dap-client/node_modules")
}
