//! Text that is not PTX gets an error that says where, and never a panic.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use warpglass_ptx::syntax::Module;

use crate::{FIRST_LINE, HEADER, module, try_module};

#[test]
fn an_error_has_its_line_column_and_text() {
    let error = try_module(".entry k() {\n  add.s32 a, , b;\n}").unwrap_err();
    assert_eq!((error.line, error.column, error.text.as_str()), (FIRST_LINE + 1, 14, "  add.s32 a, , b;"));
    assert_eq!(error.message, "expected an operand, found `,`");
}

#[test]
fn a_missing_semicolon_is_blamed_on_its_own_line() {
    for next in ["ret;", ".loc 1 2 3"] {
        let error = try_module(&format!(".entry k() {{\nmov.u32 a, b\n\n{next}\n}}")).unwrap_err();
        assert_eq!((error.line, error.column), (FIRST_LINE + 1, 13), "{next}");
    }
}

#[test]
fn each_mistake_is_named() {
    let cases = [
        (".entry k() { ret;", "expected an instruction or `}`, found the end of the text"),
        (".entry k() { ret; /* }", "a comment that is never closed"),
        (".entry k() {} .entry k() {}", "`k` is defined twice"),
        (".global .u33 a;", "expected a type, found `.u33`"),
        (".global .align 3 .b8 a;", "expected a power of two"),
        (".global .b8 a[2] = {1, 2, 3};", "more than the 2 elements"),
        (".global .b64 a[1<<40][1<<40];", "too large"),
        (".global .b8 a[2][1<<40] = {{1}, {1}};", "more unwritten than the limit"),
        (".global .b8 a = 1 / 0;", "`/` has no value"),
        (".shared .b8 a = 1;", "only `.global` and `.const`"),
        (".entry k() { mov.f32 a, 0f3F80; }", "expected a number, found `0f3F80`"),
        (".section .debug_info { .b8 1", "never closed"),
    ];
    for (text, expected) in cases {
        let message = try_module(text).unwrap_err().message;
        assert!(message.contains(expected), "{text}: {message}");
    }
    assert!(Module::parse("int main() {}").unwrap_err().message.contains("`.version`"));
}

#[test]
fn deep_nesting_is_an_error_rather_than_a_stack_overflow() {
    for (start, opener) in
        [("op ", "("), ("op ", "{"), ("op ", "- "), ("op ", "[a,"), ("op ", "1?"), ("", "{")]
    {
        let error = try_module(&format!(".entry k() {{ {start}{}", opener.repeat(100_000))).unwrap_err();
        assert!(error.message.contains("nested"), "{opener}: {error}");
    }
}

#[test]
fn a_large_module_opens_without_parsing_the_bodies_that_are_not_used() {
    let module = module(&format!(".entry good() {{ ret; }}\n.entry bad() {{ , {} }}", " ".repeat(3 << 20)));
    assert_eq!(module.body(0).unwrap().statements.len(), 1);
    assert_eq!(module.body(1).unwrap_err().line, FIRST_LINE + 1);
}

const VALID: &str = r#".global .align 8 .u64 t[2][1] = {{generic(t)+4}, {0xFF00(f)}};
.func (.param .b32 r) f(.param .u64 .ptr .align 4 p) .noreturn { .reg .v2 .b32 %r<4>;
.loc 1 2 3, function_name s+1, inlined_at 1 2 3
L: @!p ld.v2.u32 {a, _}|p, [p+(1<<2)], 1.5e+3; { call (r), f, (1); } b: .branchtargets L<2>; }
.file 1 "a\303" /* c */ .section .debug_str { s: .b8 1,0 } // end"#;

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 4096,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn damaged_text_parses_or_points_inside_itself(
        edits in prop::collection::vec((0..VALID.len(), prop::option::of(0..VALID.len()), any::<u8>()), 1..4),
        length in 0..2 * VALID.len(),
    ) {
        let mut text = VALID.as_bytes().to_vec();
        for (at, copied, byte) in edits {
            text[at] = copied.map_or(byte, |from| text[from]);
        }
        text.truncate(length);
        let text = [HEADER.as_bytes(), &text].concat();
        let lines = text.split(|&byte| byte == b'\n').count() as u32;
        if let Err(error) = Module::parse(text).and_then(|module| module.section_data(".debug_str")) {
            prop_assert!((FIRST_LINE - 1..=lines).contains(&error.line), "{error}");
        }
    }
}

#[test]
fn the_text_that_is_damaged_starts_out_valid() {
    assert_eq!(module(VALID).body(0).unwrap().locs.len(), 1);
}
