//! The functions, written in IR, that lowered code calls, and what AMD's device libraries need to be told.
//!
//! In the files under `support/`, each paragraph defines or declares the first `@name` that it has.

use std::collections::{BTreeSet, HashMap};

const FOR_ALL: [&str; 3] =
    [include_str!("support/warp.ll"), include_str!("support/barrier.ll"), include_str!("support/print.ll")];
const FOR_WAVES_OF_32: &str = include_str!("support/wave32.ll");
const FOR_WAVES_OF_64: &str = include_str!("support/wave64.ll");

/// AMD's libraries, each by how the names of its functions begin.
const LIBRARIES: [(&str, &str); 2] = [("@__ocml_", "ocml.bc"), ("@__ockl_", "ockl.bc")];

pub fn has_waves_of_64(processor: &str) -> bool {
    processor.starts_with("gfx9")
}

fn names(text: &str) -> impl Iterator<Item = &str> {
    let ends = |letter: char| !letter.is_ascii_alphanumeric() && !"._".contains(letter);
    text.split('@').skip(1).filter_map(move |rest| rest.split(ends).next())
}

/// The paragraphs that this IR uses, at any depth.
pub fn needed_by(text: &str, processor: &str) -> String {
    let wave = if has_waves_of_64(processor) { FOR_WAVES_OF_64 } else { FOR_WAVES_OF_32 };
    let paragraphs = FOR_ALL.into_iter().chain([wave]).flat_map(|file| file.split("\n\n"));
    let mut unused: HashMap<&str, &str> =
        paragraphs.filter_map(|paragraph| Some((names(paragraph).next()?, paragraph))).collect();
    let (mut pending, mut needed) = (vec![text], BTreeSet::new());
    while let Some(user) = pending.pop() {
        let used = Vec::from_iter(names(user).filter_map(|name| unused.remove(name)));
        needed.extend(used.iter().map(|paragraph| paragraph.trim_end().to_owned() + "\n\n"));
        pending.extend(used);
    }
    needed.into_iter().collect()
}

/// The files of the libraries that this IR calls.
pub fn libraries(text: &str) -> Vec<String> {
    let is_called =
        |start: &str| text.lines().any(|line| line.starts_with("declare") && line.contains(start));
    LIBRARIES.into_iter().filter(|(start, _)| is_called(start)).map(|(_, file)| file.into()).collect()
}

/// The constants by which the libraries choose their code. A release has files for them only for the GPUs that it knew.
pub fn controls(processor: &str) -> String {
    let digits = processor.trim_start_matches("gfx");
    let (major, rest) = digits.split_at_checked(digits.len().saturating_sub(2)).unwrap_or_default();
    let rest = u32::from_str_radix(rest, 16).unwrap_or(0);
    let version = 1000 * major.parse().unwrap_or(0) + 100 * (rest / 16) + rest % 16;
    let controls = [
        ("ISA_version", "i32", version),
        ("ABI_version", "i32", 500),
        ("wavefrontsize64", "i8", has_waves_of_64(processor).into()),
        ("correctly_rounded_sqrt32", "i8", 1),
        ("daz_opt", "i8", 0),
        ("finite_only_opt", "i8", 0),
        ("unsafe_math_opt", "i8", 0),
    ];
    let define =
        |(name, ty, value)| format!("@__oclc_{name} = weak_odr hidden addrspace(4) constant {ty} {value}\n");
    controls.map(define).concat()
}
