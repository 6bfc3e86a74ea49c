//! Fat binaries, cubins and objects, as nvcc writes them.

use testkit::Build;
use warpglass_ptx::container::{Architecture, Container, ContainerError};
use warpglass_ptx::syntax::Module;

use crate::source::PROGRAM;
use crate::{HEADER, output};

/// A fat binary with these `-gencode` values.
fn fat_binary(codes: &[&str], flags: &[&str]) -> Vec<u8> {
    let gencode =
        |code: &&str| format!("-gencode=arch=compute_{},code={code}", code.split_once('_').unwrap().1);
    output(Build::nvcc(PROGRAM).flag("-fatbin").flags(codes.iter().map(gencode)).flags(flags))
}

/// The target of the one module that a device gets.
fn target(container: &Container<'_>, sm: u32) -> Result<String, ContainerError> {
    let [text] = <[_; 1]>::try_from(container.code(sm)?.modules).expect("one module");
    let module = Module::parse(text)?;
    assert_eq!(module.functions[0].name, "chains");
    Ok(module.target.name.into())
}

fn target_in(bytes: &[u8], sm: u32) -> Result<String, ContainerError> {
    target(&Container::from_bytes(bytes)?, sm)
}

#[test]
fn every_compression_gives_the_same_ptx() {
    for mode in ["none", "speed", "size"] {
        let bytes = fat_binary(&["compute_80"], &["-Xfatbin=-compress-all", "--compress-mode", mode]);
        assert_eq!(target_in(&bytes, 80).unwrap(), "sm_80", "{mode}");
    }
}

#[test]
fn a_device_gets_the_newest_ptx_that_it_runs() {
    let bytes = fat_binary(&["compute_80", "compute_86", "compute_90a", "compute_100f"], &[]);
    let container = Container::from_bytes(&bytes).unwrap();
    let chosen = [80, 89, 90, 103, 120].map(|sm| target(&container, sm).unwrap());
    assert_eq!(chosen, ["sm_80", "sm_86", "sm_90a", "sm_100f", "sm_86"]);
    assert_eq!([container.runs_on(75), container.runs_on(80)], [false, true]);

    let error = target(&container, 75).unwrap_err();
    assert!(error.to_string().contains("sm_80, sm_86, sm_90a, sm_100f"), "{error}");
    assert!(error.remedy().contains("--gpu sm_80"), "{}", error.remedy());
}

#[test]
fn machine_code_alone_is_named_with_the_flag_that_adds_ptx() {
    let error = target_in(&fat_binary(&["sm_86"], &[]), 86).unwrap_err();
    assert_eq!(error, ContainerError::MachineCodeOnly { available: vec![Architecture::portable(86)] });
    assert!(error.remedy().contains("-gencode arch=compute_86,code=compute_86"));
}

#[test]
fn code_for_link_time_optimisation_alone_is_named() {
    assert_eq!(target_in(&fat_binary(&["lto_80"], &[]), 80), Err(ContainerError::LtoOnly));
}

#[test]
fn machine_code_with_line_information_holds_ptx() {
    assert_eq!(target_in(&fat_binary(&["sm_80"], &["-lineinfo"]), 80).unwrap(), "sm_80");
    for (flag, sm) in [("-G", 80), ("-lineinfo", 120)] {
        let cubin = output(Build::nvcc(PROGRAM).flags(["-cubin", flag, &format!("-arch=sm_{sm}")]));
        assert_eq!(target_in(&cubin, sm).unwrap(), format!("sm_{sm}"));
        assert!(matches!(target_in(&cubin, 75), Err(ContainerError::OtherArchitecture { .. })));
    }
}

#[test]
fn a_host_object_gives_its_relocatable_code() {
    assert_eq!(target_in(&output(Build::nvcc(PROGRAM).flag("-dc")), 80).unwrap(), "sm_75");
    let host_only = output(Build::gxx("tests/programs/empty.cpp").flag("-c"));
    assert_eq!(target_in(&host_only, 80), Err(ContainerError::HostCode));
}

#[test]
fn register_counts_are_those_that_cuobjdump_reports() {
    let cubin = Build::nvcc(PROGRAM).flags(["-cubin", "-lineinfo"]).compile();
    let cuobjdump = testkit::toolchain::cuda13().join("bin/cuobjdump");
    let usage = std::process::Command::new(cuobjdump).arg("-res-usage").arg(&cubin).output().unwrap().stdout;
    let count = Container::from_bytes(&std::fs::read(cubin).unwrap()).unwrap().register_counts(80)["chains"];
    assert!(String::from_utf8(usage).unwrap().contains(&format!("REG:{count} ")));
}

#[test]
fn a_bare_pointer_finds_the_size_of_each_kind() {
    let text = [output(Build::nvcc(PROGRAM).flags(["-ptx", "-lineinfo"])), vec![0]].concat();
    let cubin = output(Build::nvcc(PROGRAM).flags(["-cubin", "-lineinfo"]));
    for bytes in [text, cubin, fat_binary(&["compute_75", "sm_75"], &[])] {
        // SAFETY: each is a whole image, and the container is copied before it is freed.
        let container = unsafe { Container::from_pointer(bytes.as_ptr().cast()) }.unwrap().into_owned();
        drop(bytes);
        assert_eq!(target(&container, 80).unwrap(), "sm_75");
    }
}

#[test]
fn a_linked_wrapper_gives_the_ptx_of_each_file_that_has_some() {
    let (with_ptx, without) = (fat_binary(&["compute_75", "sm_75"], &[]), fat_binary(&["sm_86"], &[]));
    let files = [with_ptx.as_ptr(), without.as_ptr(), with_ptx.as_ptr(), std::ptr::null()];
    let wrapper = [2 << 32 | 0x4662_43b1, without.as_ptr() as usize, files.as_ptr() as usize];
    // SAFETY: the wrapper and everything that it points to outlive the container.
    let code = unsafe { Container::from_pointer(wrapper.as_ptr().cast()) }.unwrap().code(86).unwrap();
    assert_eq!(code.modules.len(), 2);
    assert!(matches!(code.left_out, Some(ContainerError::MachineCodeOnly { .. })));
}

#[test]
fn other_bytes_are_refused() {
    assert!(Container::from_bytes(HEADER.as_bytes()).is_ok());
    assert_eq!(target_in(b"", 80), Err(ContainerError::Unrecognised));
    assert_eq!(target_in(b"\x01\x02\x03\x04", 80), Err(ContainerError::Unrecognised));
    assert!(matches!(target_in(b"__global__ void k() {}", 80), Err(ContainerError::Syntax(_))));
}

#[test]
fn a_damaged_container_is_an_error_or_harmless() {
    let compressed = fat_binary(&["compute_75", "sm_75"], &[]);
    for length in 4..compressed.len() {
        assert!(
            matches!(target_in(&compressed[..length], 80), Err(ContainerError::Corrupt { .. })),
            "{length}"
        );
    }
    for original in [compressed, output(Build::nvcc(PROGRAM).flags(["-cubin", "-lineinfo"]))] {
        let is_refused = |&at: &usize| {
            let mut bytes = original.clone();
            bytes[at] ^= 0xff;
            let container =
                Container::from_bytes(&bytes).inspect(|container| drop(container.register_counts(80)));
            container.and_then(|container| container.code(80)).is_err()
        };
        assert!((0..original.len()).filter(is_refused).count() > 0);
    }
}
