//! Each limit of docs/limits.md is met with a refusal, in little memory and time.

use testkit::Build;

use super::damage::{edited_copy, edited_json};
use super::{Desk, HEADER, assert_refused, fixture};

const GIB: u64 = 1 << 30;

fn kernel(statements: &str) -> String {
    format!("{HEADER}.entry k() {{\n{statements}\nret;\n}}\n")
}

#[test]
fn a_module_of_fifty_megabytes_runs_within_the_caps() {
    let body = "add.s32 %r1, %r1, 1;\n".repeat(100);
    let mut module = kernel("");
    for number in 0..24_000 {
        module += &format!(".func f{number}() {{\n.reg .b32 %r<2>;\n{body}ret;\n}}\n");
    }
    assert!(module.len() > 50_000_000);
    Desk::new().launch(module).assert_code(0);
}

#[test]
fn ptx_beyond_a_limit_is_refused() {
    let inlined = ".loc 1 1 1, function_name f, inlined_at 1 1 1\n";
    let sparse_rows =
        String::from_iter((0..99).map(|n| format!(".global .b8 a{n}[2][1<<25] = {{{{1}}, {{1}}}};\n")));
    for (module, cause) in [
        (kernel(&format!("mov.u32 r, {}", "(".repeat(100_000))), "nested more than 64 levels"),
        (kernel(&("{".repeat(100_000) + &"}".repeat(100_000))), "more than 1024 nested scopes"),
        (kernel(&inlined.repeat(5000)), "inlined more than 4096 calls deep"),
        (
            kernel(&format!("t: .branchtargets {}L;", "L<65535>, ".repeat(10_000))),
            "more unwritten than the limit",
        ),
        (kernel("") + &sparse_rows, "more unwritten than the limit"),
        (format!("{HEADER}.entry k(.param .b8 p[1<<31]) {{ ret; }}"), "limit of 1 MiB"),
    ] {
        let desk = Desk::new();
        assert_refused(&desk.launch(module), cause);
        assert_refused(&desk.run("compile --arch gfx942 --out built module.ptx", &[]), cause);
    }
}

#[test]
fn ptx_is_read_in_linear_time() {
    let desk = Desk::new();
    for piece in ["\"\" ", "/* "] {
        assert_refused(
            &desk.launch(format!("{HEADER}.entry k() {{ {}{{", piece.repeat(2_000_000))),
            "PTX line 4",
        );
    }
    let settings = format!("{HEADER}.entry k() .language {}", "/*, ".repeat(2_000_000));
    assert_refused(&desk.launch(settings), "PTX line 4");
}

#[test]
fn loops_may_nest_a_thousand_deep_but_not_without_end() {
    let nested = |depth: u32| {
        let heads = String::from_iter((0..depth).map(|n| format!("L{n}: add.u32 r, r, 1;\n")));
        let latches = String::from_iter((0..depth).rev().map(|n| format!("@p bra L{n};\n")));
        kernel(&format!(".reg .b32 r; .reg .pred p; mov.u32 r, 0; setp.ne.u32 p, r, 0;\n{heads}{latches}"))
    };
    Desk::new().launch(nested(1000)).assert_code(0);
    assert_refused(&Desk::new().launch(nested(50_000)), "loops nest deeper than the limit");
}

#[test]
fn many_functions_are_compiled_in_linear_time() {
    let desk = Desk::new();
    let functions = String::from_iter((0..40_000).map(|n| format!(".func f{n}() {{ ret; }}\n")));
    // The obstacle spares LLVM the work.
    desk.write("module.ptx", format!("{HEADER}{functions}.entry k() {{ unheard; }}"));
    assert_refused(&desk.run("compile --arch gfx942 --out built module.ptx", &[]), "1 statement");
}

#[test]
fn any_amount_of_comment_may_come_before_the_version() {
    Desk::new().launch("// licence\n".repeat(10_000) + &kernel("")).assert_code(0);
}

#[test]
fn a_name_that_doubles_at_each_step_stays_mangled() {
    // After `A`, each parameter is an `A` of the one before, twice.
    let earlier = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ".chars();
    let name = String::from("_Z1k1AIiiE") + &String::from_iter(earlier.map(|n| format!("S_IS{n}_S{n}_E")));
    let desk = Desk::new();
    desk.write("module.ptx", format!("{HEADER}.entry {name}() {{ ret; }}"));
    desk.run("inspect module.ptx", &[]).assert_code(0).assert_prints(&name);
}

#[test]
fn a_very_long_file_name_or_source_line_is_no_obstacle() {
    let desk = Desk::new();
    desk.write("long.cu", "a[".repeat(1_000_000));
    let files = format!(".file 1 \"{}\"\n.file 2 \"long.cu\"", "x".repeat(70_000));
    desk.write(
        "module.ptx",
        kernel(".reg .b32 r;\n.loc 1 1 1\nmov.u32 r, 0;\n.loc 2 1 1\nld.global.u32 r, [0];") + &files,
    );
    desk.run("profile --threads 1 module.ptx", &[])
        .assert_code(66)
        .assert_says("--> long.cu:1")
        .assert_says("xxx:1");
}

/// A zstd frame of 5 GB of one byte, which asks for a window of a terabyte.
fn endless_frame() -> Vec<u8> {
    const START: [u8; 6] = [0x28, 0xb5, 0x2f, 0xfd, 0, 30 << 3];
    const RUN_OF_128_KIB: [u8; 4] = [2, 0, 0x10, b' '];
    [&START[..], &RUN_OF_128_KIB.repeat(40_000)].concat()
}

fn bytes_of(words: &[u64]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

#[test]
fn a_fat_binary_expands_no_further_than_its_header_and_the_limit_say() {
    const ZSTD: u64 = 0x8000;
    const LZ4: u64 = 0x2000;
    let payload = endless_frame();
    let size = payload.len() as u64;
    for (method, expanded, cause) in [
        (ZSTD, 100, "does not expand to the 100 bytes"),
        (ZSTD, 2 * GIB + 1, "limit of 2 GiB"),
        (LZ4, 2 * GIB + 1, "limit of 2 GiB"),
        (LZ4, 2 * GIB, "damaged"),
    ] {
        let headers =
            [0x0010_0001_ba55_ed50, 64 + size, 64 << 32 | 1, size, size, 80 << 32, 0, method, 0, expanded];
        assert_refused(&Desk::new().launch([bytes_of(&headers), payload.clone()].concat()), cause);
    }
}

#[test]
fn a_bundle_expands_no_further_than_its_header_and_the_limit_say() {
    let payload = endless_frame();
    for (expanded, cause) in [(100, "does not expand to the size"), (4 * GIB + 1, "limit of 4 GiB")] {
        let sizes = bytes_of(&[32 + payload.len() as u64, expanded, 0]);
        assert_refused(&Desk::new().launch([b"CCOB\x03\0\x01\0", &sizes[..], &payload].concat()), cause);
    }
}

fn word(elf: &[u8], at: usize) -> u32 {
    u32::from_le_bytes(*elf[at..].first_chunk().unwrap())
}

/// Where the section headers of an ELF file's symbols and of their names are.
fn symbol_headers(elf: &[u8]) -> (usize, usize) {
    const SYMBOL_TABLE: u32 = 2;
    let header = |index: u32| word(elf, 40) as usize + 64 * index as usize;
    let symbols = (0..).map(header).find(|&at| word(elf, at + 4) == SYMBOL_TABLE).unwrap();
    (symbols, header(word(elf, symbols + 40)))
}

fn code_object() -> Build {
    let build = Build::hip_without_rocm("tests/programs/inspect/reverse.hip");
    build.flags(["--offload-arch=gfx90a", "--offload-device-only", "--no-gpu-bundle-output"])
}

#[test]
fn a_code_object_with_a_symbol_at_the_end_of_all_addresses_is_refused() {
    const VARIABLE: u8 = 1;
    const FUNCTION: u8 = 2;
    for kind in [VARIABLE, FUNCTION] {
        let mut elf = std::fs::read(code_object().compile()).unwrap();
        let table = word(&elf, symbol_headers(&elf).0 + 24) as usize;
        let symbol = (table..).step_by(24).find(|&at| elf[at + 4] & 15 == kind).unwrap();
        elf[symbol + 8..][..8].copy_from_slice(&(u64::MAX - 0xffff).to_le_bytes());
        assert_refused(&Desk::new().launch(elf), "a symbol lies beyond any image");
    }
}

/// An ELF file with a new symbol table, of 100,000 symbols that all have one name of a megabyte.
fn with_one_name_repeated(mut elf: Vec<u8>) -> Vec<u8> {
    let (symbols, names) = symbol_headers(&elf);
    let [start, size] = [24, 32].map(|field| word(&elf, names + field) as usize);
    let new_names = [&elf[start..][..size], &b"x".repeat(1 << 20), b"\0"].concat();
    let global_variable = bytes_of(&[size as u64 | 0x11 << 32 | 1 << 48, 0, 1]);
    for (header, content) in [(symbols, global_variable.repeat(100_000)), (names, new_names)] {
        elf.resize(elf.len().next_multiple_of(8), 0);
        let place = bytes_of(&[elf.len() as u64, content.len() as u64]);
        elf[header + 24..][..16].copy_from_slice(&place);
        elf.extend(content);
    }
    elf
}

#[test]
fn an_object_whose_symbols_all_share_one_long_name_is_refused() {
    for build in [Build::nvcc("examples/blur.cu").flags(["-cubin", "-arch=sm_80"]), code_object()] {
        let object = with_one_name_repeated(std::fs::read(build.compile()).unwrap());
        assert_refused(&Desk::new().launch(object), "far more than it holds");
    }
}

#[test]
fn a_capture_or_core_with_too_much_in_one_section_is_refused() {
    let desk = Desk::new();
    for (name, section, command) in
        [("version-1.wgcap", "module/0", "replay"), ("version-1.wgcore", "summary", "debug --batch")]
    {
        edited_copy(&desk, name, section, |_, file| {
            (0..=GIB >> 16).try_for_each(|_| file.write_all(&[0; 1 << 16]))
        });
        assert_refused(&desk.run(command, &[name]), "limit of 1 GiB");
    }
}

#[test]
fn deeply_nested_json_is_refused() {
    let (desk, nest) = (Desk::new(), "[".repeat(1_000_000));
    edited_copy(&desk, "version-1.wgcap", "launch", |_, file| write!(file, "{{\"unknown\": {nest}"));
    assert_refused(&desk.run("replay version-1.wgcap", &[]), "is not valid");
    desk.write("baseline", format!("{{\"unknown\": {nest}"));
    assert_refused(&desk.run("profile --baseline baseline true", &[]), "is not a profile");
    let answer = desk
        .run_with_input("dap", format!("Content-Length: {}\r\n\r\n{{\"arguments\":{nest}", 13 + nest.len()));
    answer.assert_code(0).assert_prints("recursion limit");
}

#[test]
fn a_capture_of_a_device_that_cannot_exist_is_refused() {
    let desk = Desk::new();
    for field in ["/device/multiprocessors", "/registers"] {
        edited_json(&desk, "version-1.wgcap", "launch", field, u32::MAX);
        assert_refused(&desk.run("profile version-1.wgcap", &[]), "cannot exist");
    }
}

#[test]
fn a_file_that_is_too_large_or_never_ends_is_refused() {
    let desk = Desk::new();
    desk.sparse("huge.ptx", HEADER, 2 * GIB + 1);
    desk.write("takes.ptx", format!("{HEADER}.entry k(.param .u64 p) {{ ret; }}"));
    for (command, cause) in [
        ("run --threads 1 huge.ptx", "limit of 2,048 MiB"),
        ("compile --arch gfx942 --out built huge.ptx", "limit of 2,048 MiB"),
        ("profile --baseline huge.ptx true", "limit of 2,048 MiB"),
        ("check --suppressions /dev/zero true", "limit of 32 MiB"),
        ("run --threads 1 --arg u8[]=@/dev/zero takes.ptx", "cannot read /dev/zero"),
    ] {
        assert_refused(&desk.run(command, &[]), cause);
    }
    desk.run("debug --batch -x /dev/zero", &[&fixture("version-1.wgcore")])
        .assert_code(1)
        .assert_prints("limit of 32 MiB");
}

#[test]
fn an_editors_message_beyond_a_limit_ends_the_session() {
    let desk = Desk::new();
    assert_refused(&desk.run_with_input("dap", "Content-Length: 99999999999\r\n\r\n{"), "limit of 32 MiB");
    assert_refused(&desk.run_with_input("dap", "x".repeat(1 << 20)), "limit of 4 KiB");
}

#[test]
fn an_expression_beyond_a_limit_is_an_error() {
    let backtracking = format!("{}1{}", "(decltype(".repeat(20), ")(0))".repeat(20));
    for expression in ["(".repeat(50_000), format!("{}1", "index+".repeat(5000)), backtracking] {
        let arguments = ["-ex", &format!("print {expression}"), &fixture("version-1.wgcore")];
        Desk::new().run("debug --batch", &arguments).assert_code(1).assert_prints("nested too deeply");
    }
}
