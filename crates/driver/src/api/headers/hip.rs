//! The same checks against the headers of each release of HIP.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use report::Platform;
use report::codes::hip::CODES;
use testkit::toolchain;

use super::{declared, differences, signatures, words};
use crate::api::{Field, Library, Meaning, Type};

const PRELUDE: &str = "#define __HIP_PLATFORM_AMD__\n#include <hip/hip_runtime_api.h>\n";

/// Differences that change nothing: how each begins, and the calls that have it.
const HARMLESS: [(&str, &[&str]); 7] = [
    // The union of attributes is moved as words, though one of its members holds a float.
    (
        "`value`",
        &[
            "hipGraphKernelNodeGetAttribute",
            "hipGraphKernelNodeSetAttribute",
            "hipStreamGetAttribute",
            "hipStreamSetAttribute",
        ],
    ),
    ("`configuration`", &["hipDrvLaunchKernelEx", "hipLaunchKernelExC"]),
    // CUDA's later properties of a pool lie in bytes that HIP reserves, and that must be zero.
    ("`properties`", &["hipMemPoolCreate"]),
    ("`allocation`", &["hipGraphAddMemAllocNode", "hipGraphMemAllocNodeGetParams"]),
    // The stream is not read.
    ("it has 2 arguments", &["hipKernelNameRefByPtr"]),
    // HIP 7.1 declares these arrays of numbers with a star too many.
    ("`jit_options`", &["hipLibraryLoadData", "hipLibraryLoadFromFile"]),
    ("`options`", &["hipLibraryLoadData", "hipLibraryLoadFromFile"]),
];

fn is_harmless(name: &str, difference: &str) -> bool {
    HARMLESS.iter().any(|(start, names)| difference.starts_with(start) && names.contains(&name))
}

/// Each release's number, with the folder of its headers.
fn releases() -> [(u32, PathBuf); 3] {
    [(5, "/usr/include".into()), (6, toolchain::rocm6().join("headers")), (7, toolchain::hip7_headers())]
}

/// Every word of the headers, the names of macros included.
fn vocabulary(include: &Path) -> BTreeSet<String> {
    let text = String::from_utf8(declared::compile(PRELUDE, include, &["-E", "-dD"])).unwrap();
    words(&text).map(str::to_owned).collect()
}

#[test]
fn every_entry_point_takes_what_each_release_declares() {
    let mut found = String::new();
    for (release, include) in releases() {
        let known = vocabulary(&include);
        // Since HIP 6 a macro leads these two names to other functions.
        let is_renamed = |name| release > 5 && ["hipGetDeviceProperties", "hipChooseDevice"].contains(&name);
        let mut cases = signatures(Library::Hip);
        cases.retain(|&name, _| known.contains(name) && !is_renamed(name));
        assert!(cases.len() > 250, "HIP {release} declares only {} of the functions", cases.len());
        let pointers: String = cases.keys().map(|name| format!("__typeof__({name})* to_{name};\n")).collect();
        let types = declared::variables(&format!("{PRELUDE}{pointers}"), &include);
        assert_eq!(types.len(), cases.len());
        for ((name, ours), theirs) in cases.iter().zip(&types) {
            let unlike = differences(ours, theirs).into_iter().filter(|it| !is_harmless(name, it));
            found.extend(unlike.map(|it| format!("HIP {release}, {name}: {it}\n")));
        }
    }
    assert!(found.is_empty(), "the table differs from the headers:\n{found}");
}

/// Adds the constants that a field can hold, or that what it points to can.
fn add_constants(field: &Field, found: &mut BTreeMap<String, u64>) {
    let mut ty = field.ty;
    while let Type::In(inner) | Type::Out(inner) | Type::Array(inner, _) = ty {
        ty = inner;
    }
    match (field.meaning, ty) {
        (Meaning::Constant(set), _) | (_, &Type::Constant(set)) => {
            found.extend(set.runtime.iter().map(|&(value, name)| (Platform::Hip.spell(name).into(), value)));
            found.extend(set.driver.iter().map(|&(value, name)| (name.replacen("CU_", "HIP_", 1), value)));
        }
        (_, Type::Record { fields, .. }) => fields.iter().for_each(|field| add_constants(field, found)),
        _ => {}
    }
}

#[test]
fn every_constant_and_status_has_the_value_that_each_release_gives_it() {
    let statuses = CODES.iter().flat_map(|&(code, names)| names.iter().map(move |name| (name, code)));
    let mut values =
        BTreeMap::from_iter(statuses.map(|(name, code)| (name.to_string_lossy().into(), code.into())));
    for field in signatures(Library::Hip).values().flat_map(|signature| signature.parameters) {
        add_constants(field, &mut values);
    }
    for (release, include) in releases() {
        // The first is a type in HIP. HIP 5 misprints the second, and has its own numbers for types of memory.
        let is_other = |name: &str| {
            name == "hipJitCacheMode"
                || release == 5 && (name == "hipDeviceLmemResizeToMax" || name.starts_with("hipMemoryType"))
        };
        let known = vocabulary(&include);
        let assertions: String = values
            .iter()
            .filter(|(name, _)| known.contains(*name) && !is_other(name))
            .map(|(name, value)| format!("_Static_assert({name} == {value}, \"HIP {release}: {name}\");\n"))
            .collect();
        assert!(assertions.lines().count() > 200);
        declared::compile(&format!("{PRELUDE}{assertions}"), &include, &["-c"]);
    }
}
