//! Checks the table against the installed headers: each entry point's arguments, the structures that they point to, the
//! values of constants, and what a look-up gives for each release.

mod declared;
mod hip;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use testkit::toolchain;

use self::declared::Declared;
use super::{Field, Library, Returns, Signature, Type, sections};
use crate::cuda::{constants, lookup};

/// With this macro, the headers declare the earlier versions of each call too.
const PRELUDE: &str =
    "#define __CUDA_API_VERSION_INTERNAL\n#include <cuda.h>\n#include <cuda_runtime_api.h>\n";

/// What the compiler's own start-up code calls, and what is declared only in a package for profilers.
const UNDECLARED: [&str; 3] = ["__cuda", "cuProfiler", "cudaProfiler"];

fn include(library: Library) -> PathBuf {
    match library {
        Library::Cudart12 => toolchain::nvcc12().with_file_name("../targets/x86_64-linux/include"),
        _ => toolchain::cuda13().join("include"),
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_alphanumeric() && letter != '_')
}

/// Whether `theirs` has what `ours` reads or writes at this offset, in some member if it is a union.
fn holds(theirs: &Declared, offset: usize, ours: &Type) -> bool {
    match (ours, theirs) {
        (Type::Record { fields, .. }, _) => {
            fields.iter().all(|field| holds_field(theirs, offset + field.offset, field))
        }
        (Type::Array(element, count), _) => {
            (0..*count).all(|index| holds(theirs, offset + index * element.size(), element))
        }
        _ => has_scalar(theirs, offset, &|scalar| is_alike(scalar, ours, false)),
    }
}

fn holds_field(theirs: &Declared, offset: usize, field: &Field) -> bool {
    match field.count {
        Some(_) => has_scalar(theirs, offset, &|scalar| is_alike(scalar, field.ty, true)),
        None => holds(theirs, offset, field.ty),
    }
}

fn has_scalar(theirs: &Declared, offset: usize, is_wanted: &dyn Fn(&Declared) -> bool) -> bool {
    match theirs {
        Declared::Record { members, .. } => members
            .iter()
            .any(|(start, member)| offset >= *start && has_scalar(member, offset - start, is_wanted)),
        Declared::Array(element, _) => {
            offset < theirs.size() && has_scalar(element, offset % element.size(), is_wanted)
        }
        scalar => offset == 0 && is_wanted(scalar),
    }
}

/// We may know only the start of a structure, unless we step through an array of them.
fn is_alike(theirs: &Declared, ours: &Type, is_array: bool) -> bool {
    match (ours, theirs) {
        (Type::In(Type::Unsigned(1)) | Type::Out(Type::Unsigned(1)) | Type::Text, Declared::Pointer(_)) => {
            true
        }
        (Type::In(target) | Type::Out(target), Declared::Pointer(pointee)) => {
            let fits = target.size() == pointee.size() || (!is_array && target.size() < pointee.size());
            matches!(**pointee, Declared::Unknown) || (fits && holds(pointee, 0, target))
        }
        (Type::In(_) | Type::Out(_) | Type::Text, _) => false,
        (Type::Float, Declared::Float(4)) => true,
        (Type::Float, _) | (_, Declared::Float(_)) => false,
        _ => ours.size() == theirs.size(),
    }
}

fn is_passed_alike(theirs: &Declared, ours: &Field) -> bool {
    // A narrow integer is passed in the register that a word would be.
    matches!((ours.ty, theirs), (Type::Unsigned(4), Declared::Integer(1 | 2)))
        || (ours.ty.size() == theirs.size() && holds_field(theirs, 0, ours))
}

fn differences(ours: &Signature, pointer: &Declared) -> Vec<String> {
    let Declared::Pointer(function) = pointer else { panic!("{pointer:?} is no pointer") };
    let Declared::Function { parameters, returns } = &**function else {
        panic!("{function:?} is no function")
    };
    if parameters.len() != ours.parameters.len() {
        return vec![format!("it has {} arguments, not {}", parameters.len(), ours.parameters.len())];
    }
    let pairs = ours.parameters.iter().zip(parameters);
    let unlike = pairs.filter(|(ours, theirs)| !is_passed_alike(theirs, ours));
    let returns_alike = match ours.returns {
        Returns::Status => matches!(**returns, Declared::Integer(4)),
        Returns::Nothing => matches!(**returns, Declared::Unknown),
        Returns::Value(field) => is_passed_alike(returns, field),
    };
    let arguments = unlike.map(|(ours, theirs)| format!("`{}` is {theirs:?}", ours.name));
    arguments.chain((!returns_alike).then(|| format!("it returns {returns:?}"))).collect()
}

/// Compares signatures with C types of pointers to functions.
fn assert_alike(library: Library, prelude: &str, cases: &[(String, &Signature)]) {
    assert!(cases.len() > 200, "only {} functions were found", cases.len());
    let variable = |(index, (ty, _)): (usize, &(String, _))| format!("{ty} pointer_{index};\n");
    let source = prelude.to_owned() + &cases.iter().enumerate().map(variable).collect::<String>();
    let types = declared::variables(&source, &include(library));
    assert_eq!(types.len(), cases.len());
    let found = cases.iter().zip(&types).flat_map(|((name, ours), theirs)| {
        differences(ours, theirs).into_iter().map(move |difference| format!("{name}: {difference}\n"))
    });
    let found: String = found.collect();
    assert!(found.is_empty(), "{library:?} differs from its header:\n{found}");
}

/// A variant for per-thread streams has the signature of the name that it extends.
fn signatures(library: Library) -> BTreeMap<&'static str, &'static Signature> {
    let functions = sections().flat_map(|section| section.functions);
    let rows = functions.flat_map(|function| function.exports().map(|export| (export, function.signature)));
    rows.filter(|(export, _)| export.library == library && !super::is_per_thread(export.name))
        .filter_map(|(export, signature)| Some((export.name, signature?)))
        .collect()
}

#[test]
fn every_entry_point_takes_what_its_header_declares() {
    let mut undeclared = Vec::new();
    for library in [Library::Cuda, Library::Cudart12, Library::Cudart13] {
        let text = String::from_utf8(declared::compile(PRELUDE, &include(library), &["-E"])).unwrap();
        let known: BTreeSet<_> = words(&text).collect();
        let (mut prelude, mut cases) = (PRELUDE.to_owned(), Vec::new());
        for (name, signature) in signatures(library) {
            let variants = ["", "_ptsz", "_ptds"].map(|suffix| format!("{name}{suffix}"));
            match variants.iter().find(|variant| known.contains(variant.as_str())) {
                Some(variant) => {
                    prelude += &format!("#undef {variant}\n");
                    cases.push((format!("__typeof__({variant})*"), signature));
                }
                None if UNDECLARED.iter().any(|start| name.starts_with(start)) => {}
                None => undeclared.push((library, name)),
            }
        }
        assert_alike(library, &prelude, &cases);
    }
    assert_eq!(undeclared, []);
}

#[test]
fn a_look_up_gives_what_the_header_declares_for_that_release() {
    const PRELUDE: &str = "#define __CUDA_API_VERSION_INTERNAL\n#include <cudaTypedefs.h>\n";
    let text = String::from_utf8(declared::compile(PRELUDE, &include(Library::Cuda), &["-E"])).unwrap();
    let (mut cases, mut first_releases) = (Vec::new(), BTreeMap::new());
    for ty in words(&text).filter(|word| word.starts_with("PFN_")).collect::<BTreeSet<_>>() {
        let (name, rest) = ty["PFN_".len()..].rsplit_once("_v").unwrap();
        let (release, is_per_thread) =
            (rest.split('_').next().unwrap().parse().unwrap(), super::is_per_thread(ty));
        let first: &mut u32 = first_releases.entry(name).or_insert(release);
        *first = release.min(*first);
        let chosen =
            lookup::select(name, release, is_per_thread).unwrap_or_else(|| panic!("{ty} is not found"));
        assert_eq!(super::is_per_thread(&chosen), is_per_thread, "{ty} gives {chosen}");
        cases.extend(super::signature(Library::Cuda, &chosen).map(|signature| (ty.to_owned(), signature)));
    }
    assert_alike(Library::Cuda, PRELUDE, &cases);
    for (name, first) in first_releases {
        assert_eq!(lookup::first_release(name), first, "{name}");
    }
}

#[test]
fn every_constant_has_the_value_that_its_header_gives() {
    let named = constants::ALL.iter().flat_map(|set| set.driver.iter().chain(set.runtime));
    let assertions: String =
        named.map(|(value, name)| format!("_Static_assert({name} == {value}, \"{name}\");\n")).collect();
    assert!(assertions.lines().count() > 500);
    declared::compile(&format!("{PRELUDE}{assertions}"), &include(Library::Cuda), &["-c"]);
}
