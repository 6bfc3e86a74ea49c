//! Every spelling in `tests/programs/ptx/forms.txt` that NVIDIA's assembler accepts either runs or is refused by name.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use testkit::{Run, repository, toolchain};

use crate::inspect::elements;

const MODULE: &str = ".version 9.5\n.target sm_90a\n.address_size 64\n\
    .global .align 16 .b32 in_global[4]; .const .align 16 .b32 in_const[4]; .func callee() { ret; } .entry forms() { ret; }\n";

/// What a kernel has between its name and its instructions.
const PROLOGUE: &str = "(.param .align 16 .b8 in_param[16]) { .reg .pred p<8>; .reg .b8 c<8>; .reg .b16 h<8>; .reg .b32 r<8>; \
    .reg .b64 d<8>; .reg .b128 q<8>; .reg .v2 .b32 v2; .reg .v4 .b32 v4; .shared .align 16 .b32 in_shared[4]; \
    .local .align 16 .b32 in_local[4]; start: targets: .branchtargets start;";

fn expand(pattern: &str) -> Vec<String> {
    let Some((start, rest)) = pattern.split_once('<') else { return vec![pattern.into()] };
    let (choices, rest) = rest.split_once('>').unwrap();
    let ends = expand(rest);
    choices
        .split('/')
        .flat_map(|choice| ends.iter().map(move |end| format!("{start}{choice}{end}")))
        .collect()
}

/// The forms of these patterns that ptxas accepts, of which each pattern must have some.
fn accepted_by_ptxas(patterns: &[&str], file: &Path) -> Vec<String> {
    let groups = Vec::from_iter(patterns.iter().map(|pattern| expand(pattern)));
    let (start, forms) = (format!("{MODULE}.entry all{PROLOGUE}\n"), groups.concat());
    // A last line that is certainly wrong shows that ptxas has read all the others, and spares it the making of code.
    std::fs::write(file, format!("{start}{};\nmov.b32 undeclared, 0; }}\n", forms.join(";\n"))).unwrap();
    let ran =
        Command::new(toolchain::cuda13().join("bin/ptxas")).arg("-arch=sm_90a").arg(file).output().unwrap();
    let complaints = String::from_utf8(ran.stderr).unwrap();
    let line = |complaint: &str| complaint.split_once(", line ")?.1.split_once("; error")?.0.parse().ok();
    let refused: BTreeSet<usize> = complaints.lines().filter_map(line).collect();
    let first = start.lines().count() + 1;
    let is_read_whole = refused.first() >= Some(&first) && refused.contains(&(first + forms.len()));
    assert!(is_read_whole, "ptxas ended with {}\n{complaints}", ran.status);
    let (mut numbers, mut accepted) = (first.., Vec::new());
    for (pattern, mut group) in patterns.iter().zip(groups) {
        group.retain(|_| numbers.next().is_some_and(|number| !refused.contains(&number)));
        assert!(!group.is_empty(), "ptxas accepts no form of {pattern}");
        accepted.extend(group);
    }
    accepted
}

/// Each valid form under a heading of the list, with what Warpglass says that it lacks to run it.
fn judge(heading: &str) -> Vec<(String, Option<String>)> {
    let list = std::fs::read_to_string(repository().join("tests/programs/ptx/forms.txt")).unwrap();
    let lines = list.split_once(heading).unwrap().1.lines().take_while(|line| !line.starts_with('['));
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("forms.ptx");
    let forms = accepted_by_ptxas(&Vec::from_iter(lines.filter(|line| !line.is_empty())), &file);
    let kernel = |(index, form)| format!(".entry form{index}{PROLOGUE} {form}; }}\n");
    std::fs::write(&file, MODULE.to_owned() + &forms.iter().enumerate().map(kernel).collect::<String>())
        .unwrap();
    let outcome = Run::tool("inspect", &file).finish();
    let kernels = elements(&outcome.json["modules"][0]["kernels"]);
    assert_eq!(kernels.len(), forms.len() + 1, "{outcome}");
    let verdict = |kernel: &serde_json::Value| {
        let index: usize = kernel["name"].as_str()?.strip_prefix("form")?.parse().ok()?;
        Some((forms[index].clone(), (kernel["runs"] != true).then(|| kernel["lacks"][0]["what"].to_string())))
    };
    kernels.iter().filter_map(verdict).collect()
}

#[test]
fn every_form_that_is_implemented_is_taken_in_all_its_spellings() {
    let verdicts = judge("[runs]");
    assert!(verdicts.len() > 5000, "only {} forms were judged", verdicts.len());
    let refused = verdicts.into_iter().filter_map(|(form, lack)| Some(format!("{form}: {}\n", lack?)));
    let refused: String = refused.collect();
    assert!(refused.is_empty(), "{refused}");
}

#[test]
fn the_other_forms_are_refused_as_unsupported_rather_than_as_invalid() {
    let verdicts = judge("[is refused by name]");
    assert!(!verdicts.is_empty());
    for (form, lack) in verdicts {
        assert!(lack.as_ref().is_some_and(|lack| !lack.contains("is not valid")), "{form}: {lack:?}");
    }
}
