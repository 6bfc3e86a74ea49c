//! Programs that check their kernels against the host do so with the PTX, and then with its translation for each target.

use std::path::{Path, PathBuf};

use testkit::{AMD_TARGETS, Build, Outcome, Run, files_in, toolchain};

use super::Compiled;

pub struct Program {
    path: PathBuf,
    extracted: tempfile::TempDir,
}

impl Program {
    fn new(name: &str, flags: &[&str]) -> Self {
        Self::built(Build::clang(&format!("tests/programs/{name}.cu")).flags(flags))
    }

    pub fn built(build: Build) -> Self {
        let path = build.compile();
        let extracted = tempfile::tempdir().unwrap();
        let extract = Run::tool("inspect", &path).options([Path::new("--extract"), extracted.path()]);
        extract.finish().assert_code(0);
        Self { path, extracted }
    }

    fn ptx(&self) -> PathBuf {
        let is_ptx = |path: &PathBuf| path.extension().is_some_and(|ending| ending == "ptx");
        files_in(self.extracted.path()).into_iter().find(is_ptx).unwrap()
    }

    pub fn translated(&self, tool: &'static str, gpu: &str, options: &[&str]) -> Outcome {
        println!("on {gpu} with {options:?}");
        let compiled = Compiled::of(self.ptx(), gpu, options);
        let flags = ["-shared", "-fPIC", "-D__HIP_PLATFORM_AMD__", "-Wl,--allow-shlib-undefined", "-L"];
        let on_hip = Build::gcc("tests/programs/compile/on_hip.c").flags(flags);
        let on_hip = on_hip.flag(toolchain::rocm6().join("rocm/lib")).flag("-lamdhip64").compile();
        let run = Run::tool(tool, "sh").args(["-c", r#"LD_PRELOAD="$0:$LD_PRELOAD" exec "$1""#]);
        let run = run.args([&on_hip, &self.path]).env("CODE_OBJECT", compiled.code_object());
        run.options(["--gpu", gpu]).finish()
    }

    fn assert_agrees(&self, options: &[&str]) {
        let with_ptx = Run::new(&self.path).finish();
        with_ptx.assert_ok();
        for gpu in AMD_TARGETS {
            assert_eq!(self.translated("run", gpu, options).assert_ok().stdout, with_ptx.stdout);
        }
    }
}

const CPP17: &[&str] = &["-O2", "-std=c++17"];

macro_rules! programs {
    ($($test:ident: $name:literal, $clang:expr, $options:expr;)*) => {$(
        #[test]
        fn $test() {
            Program::new($name, $clang).assert_agrees($options);
        }
    )*};
}

programs! {
    the_benchmark_kernels_agree: "compile/benchmarks", CPP17, &[];
    the_benchmark_kernels_agree_without_any_optimisation: "compile/benchmarks", &["-O0", "-std=c++17"], &["-O0", "-g"];
    integer_intrinsics_agree: "arithmetic/integer", CPP17, &[];
    state_spaces_variables_and_dynamic_shared_memory_agree: "ptx/spaces", &["-O0"], &["-O1"];
    control_flow_and_calls_agree: "ptx/calls", &["-O2"], &[];
    atomics_and_fences_agree: "compile/atomics", CPP17, &[];
    barriers_agree: "ptx/barriers", &["-O2"], &[];
    shuffles_and_votes_agree: "ptx/warp", &["-O2"], &["-O3"];
    two_warps_in_one_wave_agree: "compile/pairs", &["-O2"], &[];
    threads_that_wait_for_each_other_agree: "ptx/progress", &["-O2"], &[];
}

#[test]
fn printf_prints_what_the_hosts_does_with_either_release_of_the_device_libraries() {
    let (program, rocm6) = (Program::new("ptx/printf", &["-O2"]), toolchain::rocm6().join("rocm"));
    for (gpu, options) in [("gfx90a", &[][..]), ("gfx1100", &["--device-libs", rocm6.to_str().unwrap()])] {
        let outcome = program.translated("run", gpu, options);
        let (device, host) = outcome.assert_code(0).stdout.split_once("---\n").unwrap();
        assert_eq!(device, host);
    }
}
