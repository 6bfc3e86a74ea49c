//! No command lets a name or a line of source act on the terminal.

use std::fs;

use testkit::{Build, Outcome};

use super::{Desk, OVERRUN, example_module, repository_text};

/// Clears the screen, rings the bell, returns to the margin, opens a sequence with one byte and reverses the text.
const NASTY: &str = "\x1b[2J\x07\r\u{9b}\u{202e}";

#[track_caller]
fn assert_escaped(outcome: &Outcome) {
    let text = [&*outcome.stdout, &outcome.stderr].concat();
    assert!(text.contains("2J"), "the name is not shown at all\n{outcome}");
    assert!(!text.contains(['\x1b', '\x07', '\r', '\u{9b}', '\u{202e}']), "{text:?}");
}

#[test]
fn file_names_and_source_are_escaped_by_every_command() {
    let desk = Desk::new();
    let (source, module) = (format!("a{NASTY}.cu"), format!("a{NASTY}.ptx"));
    desk.write(&source, repository_text("examples/blur.cu").replace(";\n", &format!("; // {NASTY}.\n")));
    desk.write(&module, example_module(&source).replace("Begin function", NASTY));
    let unfit = format!("unfit{NASTY}.ptx");
    desk.write(&unfit, example_module(&source).replace("ret;", &format!("unheard /* {NASTY} */ %r1;")));
    let launch = |tool: &str, options: &[&str]| {
        desk.run(&format!("{tool} --threads 1 {OVERRUN}"), &[options, &[&module]].concat())
    };
    let looks =
        ["break blur", "run", "next", "backtrace", "list", "info source", "info sources", "info line"];
    let more = ["info breakpoints", "disassemble /s", "info cuda threads", "info cuda lanes", "continue"];
    let commands = Vec::from_iter(looks.into_iter().chain(more).flat_map(|command| ["-ex", command]));
    for outcome in [
        launch("run", &["--core", &format!("core{NASTY}")]),
        launch("check", &[]),
        launch("check", &["--tool", "memcheck"]),
        launch("profile", &["--print-details", "all"]),
        launch("trace", &["--out", &format!("trace{NASTY}")]),
        launch("capture", &["--out", &format!("captures{NASTY}")]),
        launch("debug --batch", &commands),
        desk.run("debug --batch", &[&commands[..], &[&format!("core{NASTY}")]].concat()),
        desk.run("inspect", &[&module]),
        desk.run("inspect --ptx", &[&module]),
        desk.run("compile --arch gfx942 -O0 --out built", &[&module]),
        desk.run("compile --arch gfx942 --out built", &[&unfit]),
        desk.run("doctor", &[&module]),
        desk.run("explain", &[NASTY]),
        desk.run("run", &[&format!("missing{NASTY}")]),
        desk.run("check --suppressions", &[&source, "true"]),
        desk.run("profile --baseline", &[&source, "true"]),
    ] {
        assert_escaped(&outcome);
    }
}

#[test]
fn a_kernels_name_is_escaped_by_every_command() {
    let build = Build::hip_without_rocm("tests/programs/inspect/reverse.hip");
    let build = build.flags(["--offload-arch=gfx90a", "--offload-device-only", "--no-gpu-bundle-output"]);
    let mut object = fs::read(build.flag("-O2").compile()).unwrap();
    for start in Vec::from_iter(memchr::memmem::find_iter(&object, "reverse")) {
        object[start..][..7].copy_from_slice(b"k\x1bc2J\x07\r");
    }
    let desk = Desk::new();
    desk.write("k.hsaco", object);
    for tool in [
        "run",
        "check",
        "profile",
        "capture --out captures",
        "trace --out trace",
        "debug --batch -ex run -ex bt",
    ] {
        assert_escaped(&desk.run(&format!("{tool} --threads 1 --block 64 --arg f32[1] k.hsaco"), &[]));
    }
    for question in ["inspect", "inspect --sass", "run --threads 1 --kernel other"] {
        assert_escaped(&desk.run(question, &["k.hsaco"]));
    }
}

#[test]
fn the_message_of_a_failed_assertion_is_escaped() {
    let text = Vec::from_iter(NASTY.bytes().map(|byte| byte.to_string())).join(", ");
    let parameters = ["b64 a", "b64 b", "b32 c", "b64 d", "b64 e"].map(|each| format!(".param .{each}"));
    let module = format!(
        "{}.global .b8 text[32] = {{{text}}};
        .extern .func __assertfail({});
        .entry k() {{
            .reg .b64 r; {};
            cvta.global.u64 r, text;
            st.param.b64 [a], r; st.param.b64 [b], r; st.param.b32 [c], 7; st.param.b64 [d], r; st.param.b64 [e], 1;
            call __assertfail, (a, b, c, d, e);
        }}",
        super::HEADER,
        parameters.join(", "),
        parameters.join("; "),
    );
    assert_escaped(Desk::new().launch(module).assert_code(66).assert_says("Assertion `"));
}
