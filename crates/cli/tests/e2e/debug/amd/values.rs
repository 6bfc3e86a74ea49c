//! Variables in AMD's machine code, wherever they are kept.

use testkit::{AMD_TARGETS, Build, HipProgram, Outcome};

use super::super::values_gdb::{VARIABLES, assert_agrees_with_gdb_in};
use super::super::{Batch, Transcript};
use super::{AMD, batch, break_if, on_each, optimised, unoptimised};

const TYPES: &str = "tests/programs/debug/types.cu";
/// Its index in the block is 37.
const THREAD: &str = "blockIdx.x == 1 && threadIdx.x == 5 && threadIdx.y == 2";

/// After some commands, each expression prints as its text.
fn assert_prints(batch: Batch, first: &[&str], cases: &[(&str, &str)]) {
    let prints: Vec<_> = cases.iter().map(|(expression, _)| format!("print {expression}")).collect();
    let answers: Vec<_> =
        cases.iter().zip(1..).map(|((_, text), number)| format!("${number} = {text}\n")).collect();
    let commands = first.iter().copied().chain(prints.iter().map(String::as_str));
    batch.run(&Vec::from_iter(commands)).assert_shows(&Vec::from_iter(answers.iter().map(String::as_str)));
}

#[test]
fn variables_of_every_type_print_as_in_gdb() {
    for program in unoptimised(TYPES) {
        assert_agrees_with_gdb_in(batch(&program), VARIABLES);
    }
}

#[test]
fn variables_and_pointers_are_followed_into_every_memory() {
    let cases = [
        ("threadIdx", "{x = 5, y = 2, z = 0}"),
        ("tile[index]@3", "{1037, 1038, 1039}"),
        ("*in_shared", "1037"),
        ("in_shared - tile", "37"),
        ("in_shared == &tile[37]", "true"),
        ("*(int *) local#148", "1037"),
        ("dynamic[2]@2", "{2.5, 3.5}"),
        ("managed", "11"),
        ("weights[1]", "2.5"),
        ("out[101]", "0"),
        ("origin", "{x = 6, y = -0.5}"),
        ("vector", "{x = 1, y = 2, z = 3, w = 37}"),
        ("half * 3", "4.5"),
        ("halves", "{x = 0.099976, y = -2}"),
        ("solid.sides * 10 + solid.height", "34"),
        ("*(int *) private_lane#(unsigned) &counter", "41"),
    ];
    let stop = break_if(TYPES, "// in the kernel", THREAD);
    for program in unoptimised(TYPES) {
        assert_prints(batch(&program), &[&stop, "run"], &cases);
    }
}

#[test]
fn real_and_inlined_calls_each_have_their_own_variables() {
    let (inlined, lambda) = ("// in the inlined call", "// in the lambda");
    let commands = [
        &break_if(TYPES, inlined, THREAD),
        &break_if(TYPES, lambda, THREAD),
        "run",
        "info locals",
        "print index",
        "print sum",
        "print look::tile[1]",
        "up",
        "print sum",
        "continue",
        "print height * copies + extra",
        "up",
        "print sides",
        "backtrace",
        "info variables s",
    ];
    for outcome in on_each(unoptimised(TYPES), "", &commands) {
        outcome.assert_shows(&[
            "right = 1038\n$1 = 37\nNo symbol \"sum\"",
            "$2 = 1001\n",
            "$3 = 3\n",
            "$4 = 9\n",
        ]);
        outcome.assert_shows(&[
            "$5 = 3\n#0 ",
            "extra=1)",
            "#1  Solid::volume (this=0x",
            "copies=2)",
            "scale=2, origin=...)",
        ]);
        outcome.assert_shows(&["weights: float [4]"]).assert_lacks("threadIdx:").assert_lacks("__HIP");
    }
}

#[test]
fn every_call_of_a_recursion_has_its_own_frame() {
    let commands = [
        &break_if(AMD, "// in factorial", "threadIdx.x == 3 && n == 1"),
        "run",
        "backtrace",
        "up 3",
        "print mine",
    ];
    for outcome in on_each(unoptimised(AMD), "branching", &commands) {
        outcome.assert_shows(&[
            "#0  factorial (n=1)",
            "#1  factorial (n=2)",
            "#2  factorial (n=3)",
            "limit=4)",
            "$1 = 30",
        ]);
    }
}

#[test]
fn shared_variables_are_found_where_the_compiler_has_packed_them() {
    let cases = [
        ("west[5]", "105"),
        ("east[5]", "205"),
        ("flags", "\"abc\""),
        ("wide", "{0.5, 1.5}"),
        ("odd[4]", "304"),
        ("filewide[7]", "407"),
        ("spare[2]", "502.5"),
    ];
    let stops = ["// in relayed", "// in pooled"].map(|text| break_if(AMD, text, "threadIdx.x == 0"));
    let commands = [
        &stops[0],
        &stops[1],
        "run",
        "print pool[1]",
        "continue",
        "print relay",
        "continue",
        "print pool[1]",
        "up",
        "print own[3]",
        "print pooled::pool[5]",
    ];
    for program in unoptimised(AMD).into_iter().chain(optimised(AMD)) {
        let stop = break_if(AMD, "// packed ends", "threadIdx.x == 0");
        assert_prints(batch(&program).arg("packed"), &[&stop, "run"], &cases);
    }
    for outcome in on_each(unoptimised(AMD), "packed", &commands) {
        outcome.assert_shows(&["$1 = 601\n", "$2 = {700, 701}\n", "$3 = 901\n", "$4 = 803\n", "$5 = 905\n"]);
    }
}

#[test]
fn shared_variables_are_found_beside_the_private_ones_that_an_optimiser_has_put_in_lds() {
    let source = "tests/programs/debug/crowded.hip";
    let program = Build::hip_clang(source, &AMD_TARGETS[1..2]).flag("-g").compile();
    let stops =
        ["// unbounded ends", "// the other ends"].map(|text| format!("t{}", break_if(source, text, "1")));
    let commands =
        [&stops[0], &stops[1], "run", "print seats[3]", "x/x local#256", "continue", "print seats[3]"];
    Batch::new(program).run(&commands).assert_shows(&["$1 = 53\nlocal#0x100:\t0x", "$2 = 63\n"]);
}

#[test]
fn a_lane_is_not_shown_the_value_that_the_other_side_of_its_branch_has() {
    let commands = [&break_if(AMD, "// the odd arm", "threadIdx.x == 9"), "run", "print share"];
    for outcome in on_each(optimised(AMD), "arms", &commands) {
        assert_is_right_or_gone(&outcome, "9");
    }
}

/// The transcript ends with this value, or says that there is none.
#[track_caller]
fn assert_is_right_or_gone(outcome: &Outcome, value: &str) {
    let ends_with = |text: &str| outcome.stdout.ends_with(&format!("$1 = {text}\n"));
    assert!(ends_with(value) || ends_with("<optimized out>"), "{outcome}");
}

#[test]
fn a_shared_variable_whose_place_is_in_doubt_says_so() {
    let commands =
        [&break_if(AMD, "// counted ends", "threadIdx.x == 0"), "run", "print votes", "x/2dw local#0"];
    for outcome in on_each(unoptimised(AMD), "counted", &commands) {
        outcome.assert_shows(&["cannot be worked out", "local#0x0:\t"]).assert_lacks("$1 =");
    }
}

#[test]
fn a_pointer_into_lds_has_four_bytes() {
    for program in unoptimised(AMD) {
        let stop = break_if(AMD, "// the branch", "threadIdx.x == 1");
        assert_prints(
            batch(&program).arg("branching"),
            &[&stop, "run"],
            &[("sizeof offset", "4"), ("*offset", "77")],
        );
    }
}

#[test]
fn finish_gives_results_from_registers_and_from_memory() {
    let functions = ["tiny", "mixed", "quad", "wide"].map(|name| format!("break {name} if n == 5"));
    let in_large = break_if(AMD, "// in large", "n == 5");
    let mut commands = Vec::from_iter(functions.iter().chain([&in_large]).map(String::as_str));
    commands.extend([
        "run", "finish", "continue", "finish", "continue", "finish", "continue", "finish", "continue",
    ]);
    commands.extend(["print built.values[19]", "finish"]);
    for outcome in on_each(unoptimised(AMD), "results", &commands) {
        outcome.assert_shows(&[
            "Value returned is $1 = {a = 5 '\\005', b = 2 '\\002', c = -3}\n",
            "Value returned is $2 = {a = 5 '\\005', b = {-2, 3}, c = 4.5}\n",
            "Value returned is $3 = {x = 5, y = 2, z = 3, w = 4}\n",
            "Value returned is $4 = -25000000000\n",
            "$5 = 5\n",
            "Value returned is $6 = {values = {0 <repeats 19 times>, 5}}\n",
        ]);
    }
}

#[test]
fn optimised_code_has_variables_in_registers_and_the_arguments_that_it_does_not_change() {
    let cases = [("rounds", "3"), ("out[9]", "21"), ("param_2", "5"), ("i", "9")];
    let stop = break_if(AMD, "// squares waits", "threadIdx.x == 9");
    for program in optimised(AMD) {
        let squares = || batch(&program).arg("squares");
        // For gfx1100 the compiler gives `i` no place there.
        let placed = &cases[..cases.len() - usize::from(program.gpu == "gfx1100")];
        assert_prints(squares(), &[&stop, "run"], placed);
        // The source adds 2 to `step`, so what the launch passed is not its value.
        assert_is_right_or_gone(&squares().run(&[&stop, "run", "print step"]), "7");
    }
}

#[test]
fn the_extensions_that_amds_compiler_uses_are_evaluated() {
    let cases = [
        ("in_lane", "15"),
        ("in_lane_two", "6"),
        ("in_scalar == 0x12345678", "true"),
        ("shifted == 0x4567", "true"),
        ("joined == 0x123456780000000f", "true"),
        ("in_lds", "302"),
        ("in_private", "505"),
        ("in_global == (int) counter", "true"),
        ("by_register", "305"),
        ("older", "308"),
        ("half_gone", "{<optimized out>, 15}"),
        ("repeated[1] == 0x12345678", "true"),
        ("selected", "{305419896, 6}"),
        ("*into_lds", "304"),
        ("joined = 0x700000009", "30064771081"),
        ("$v20[5] * 10 + $s40", "97"),
        ("in_lane_two = 44", "44"),
        ("$v20[2]", "44"),
    ];
    for program in HipProgram::all("tests/programs/debug/extensions.hip", |build| build) {
        assert_prints(batch(&program), &["run", "lane 5"], &cases);
        batch(&program)
            .run(&["run", "print endless", "print unknown"])
            .assert_shows(&["DWARF expression is malformed.\n", "Unhandled DWARF expression opcode 0xe9\n"]);
    }
}
