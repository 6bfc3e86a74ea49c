//! Text gives the same result however it was saved, and a source that is missing or has changed still gives a report.

use std::fs::{self, File};
use std::time::{Duration, SystemTime};

use testkit::{Build, Outcome, toolchain};

use super::{Desk, OVERRUN, example_module, repository_text};

const SOURCE: &str = "le flou é.cu";
const GUILTY_LINE: &str = "out[i] = 0.5f * (here + in[i + width]);";

type Form = fn(&str) -> Vec<u8>;

fn latin_1(text: &str) -> Vec<u8> {
    text.chars().map(|character| u8::try_from(character).unwrap()).collect()
}

const FORMS: [(&str, Form); 4] = [
    ("CRLF", |text| text.replace('\n', "\r\n").into()),
    ("a byte-order mark", |text| format!("\u{feff}{text}").into()),
    ("Latin-1", latin_1),
    ("no final newline", |text| text.trim_end().into()),
];

/// A desk with the bundled example, which has an accented comment in its first line and in its guilty one.
fn example() -> (Desk, String, String) {
    let source = repository_text("examples/blur.cu")
        .replace("width]);", "width]);  // à côté")
        .replacen("A", "Voilà a", 1);
    // Compilers write a path's bytes in octal.
    let module = example_module("le flou \\303\\251.cu").replace("Generated", "Généré");
    let desk = Desk::new();
    desk.write(SOURCE, &source);
    desk.write("blur.ptx", &module);
    (desk, source, module)
}

/// Saves a text in each form, and compares what is observed with what the clean text gives, which it returns.
#[track_caller]
fn assert_same_in_every_form(text: &str, observe: impl Fn(&[u8]) -> String) -> String {
    let clean = observe(text.as_bytes());
    for (form, save) in FORMS {
        assert_eq!(observe(&save(text)), clean, "with {form}");
    }
    clean
}

/// Without the number of the process, which differs from run to run.
fn told(outcome: &Outcome) -> String {
    outcome.to_string().lines().filter(|line| !line.contains("process")).collect::<Vec<_>>().join("\n")
}

fn on_example(desk: &Desk, tool: &str, options: &[&str]) -> Outcome {
    desk.run(&format!("{tool} --threads 1 {OVERRUN}"), &[options, &["blur.ptx"]].concat())
}

#[test]
fn a_module_is_checked_alike_in_every_form() {
    let (desk, _, module) = example();
    let clean = assert_same_in_every_form(&module, |saved| {
        desk.write("blur.ptx", saved);
        told(&on_example(&desk, "check", &[]))
    });
    assert!(clean.contains(&format!("--> {SOURCE}:12")) && clean.contains(GUILTY_LINE), "{clean}");
}

#[test]
fn a_module_is_listed_and_compiled_alike_in_every_form() {
    let (desk, _, module) = example();
    let clean = assert_same_in_every_form(&module, |saved| {
        desk.write("le flou é.ptx", saved);
        desk.run("compile -g -O0 --arch gfx942 --out", &["à côté", "le flou é.ptx"]).assert_code(0);
        let code_object = fs::read(desk.0.path().join("à côté/le flou é.hsaco")).unwrap();
        desk.run("inspect --ptx", &["le flou é.ptx"]).stdout + &code_object.escape_ascii().to_string()
    });
    assert!(clean.contains("// Généré") && clean.contains("amdhsa.kernels"), "{clean}");
}

#[test]
fn source_is_shown_alike_in_every_form() {
    let (desk, source, module) = example();
    let clean = assert_same_in_every_form(&source, |saved| {
        desk.write(SOURCE, saved);
        desk.write("blur.ptx", &module);
        let outcomes = [
            on_example(&desk, "profile", &["--html", "page.html"]),
            on_example(&desk, "debug --batch", &["-ex", "run", "-ex", "list 1,99"]),
            desk.run("inspect --ptx blur.ptx", &[]),
        ];
        outcomes.map(|outcome| told(&outcome)).concat()
            + &fs::read_to_string(desk.0.path().join("page.html")).unwrap()
    });
    assert!(clean.contains("\n1\t// Voilà a") && clean.matches("à côté").count() >= 5, "{clean}");
}

#[test]
fn a_source_is_built_whatever_its_form_and_path() {
    let (desk, source, _) = example();
    desk.write(SOURCE, ["\u{feff}".into(), latin_1(source.replace('\n', "\r\n").trim_end())].concat());
    let folders = format!("{}:{}", toolchain::cuda13().join("bin").display(), std::env::var("PATH").unwrap());
    // The compiler is not held to the caps.
    let outcome = testkit::Run::new(desk.0.path().join(SOURCE)).env("PATH", folders).finish();
    outcome.assert_fault("out-of-bounds", 12);
    outcome.assert_says(&format!("{GUILTY_LINE}  // à côté\n"));
}

#[test]
fn suppressions_are_read_alike_in_every_form() {
    let (desk, ..) = example();
    let rules = format!("warpglass-suppressions 1\n# déjà vu\nsuppress *\n  file {SOURCE}:12\n");
    let clean = assert_same_in_every_form(&rules, |saved| {
        desk.write("les règles", saved);
        told(&on_example(&desk, "check", &["--suppressions", "les règles"]))
    });
    assert!(clean.contains("suppressed") && !clean.contains("error["), "{clean}");
}

#[test]
fn a_script_runs_alike_in_every_form_from_a_file_or_a_pipe() {
    let (desk, ..) = example();
    let script = "break blur\n# arrêt\ncommands\necho voilà\\n\nend\nrun\nprint 6 * 7\n";
    let clean = assert_same_in_every_form(script, |saved| {
        desk.write("à faire", saved);
        let piped = desk.run_with_input(&format!("debug --threads 1 {OVERRUN} blur.ptx"), saved);
        told(&on_example(&desk, "debug --batch", &["-x", "à faire"])) + &told(&piped)
    });
    assert!(clean.matches("voilà\n").count() == 2 && clean.matches("$1 = 42").count() == 2, "{clean}");
}

#[test]
fn a_lone_carriage_return_ends_a_scripts_line() {
    let (desk, ..) = example();
    desk.write("old", "# a comment\rprint 6 * 7\r");
    on_example(&desk, "debug --batch", &["-x", "old"]).assert_prints("$1 = 42");
}

#[test]
fn a_baseline_and_an_arguments_file_are_read_from_any_path() {
    let (desk, ..) = example();
    desk.write("données 1", [1f32, 3.0].map(f32::to_le_bytes).concat());
    let launch = [
        "--arg",
        "f32[]=@données 1",
        "--arg",
        "f32[1]",
        "--arg",
        "1",
        "--arg",
        "1",
        "--print",
        "2",
        "blur.ptx",
    ];
    assert_eq!(desk.run("profile --threads 1 --json saved", &launch).assert_code(0).stdout, "2\n");
    let clean =
        assert_same_in_every_form(&fs::read_to_string(desk.0.path().join("saved")).unwrap(), |saved| {
            desk.write("réf 1", saved);
            told(
                &desk
                    .run("profile --threads 1 --threshold 0 --baseline", &[&["réf 1"], &launch[..]].concat()),
            )
        });
    assert!(clean.contains("no regression"), "{clean}");
}

#[test]
fn a_missing_source_still_gives_each_report() {
    let (desk, ..) = example();
    fs::remove_file(desk.0.path().join(SOURCE)).unwrap();
    for tool in ["run", "check", "profile --html page.html"] {
        on_example(&desk, tool, &[]).assert_code(66).assert_says(&format!("--> {SOURCE}:12"));
    }
    on_example(&desk, "debug --batch", &["-ex", "run"]).assert_prints(&format!("12\tin {SOURCE}"));
}

#[test]
fn a_source_that_is_newer_than_its_module_is_shown_with_a_warning() {
    let (desk, ..) = example();
    let warning = format!("{SOURCE} is newer than the code");
    assert!(!on_example(&desk, "check", &[]).stderr.contains(&warning));
    let an_hour_ago = SystemTime::now() - Duration::from_secs(3600);
    File::open(desk.0.path().join("blur.ptx")).unwrap().set_modified(an_hour_ago).unwrap();

    on_example(&desk, "check", &[]).assert_code(66).assert_says(GUILTY_LINE).assert_says(&warning);
    let profile = on_example(&desk, "profile --html page.html", &[]);
    assert_eq!(profile.stderr.matches(&warning).count(), 2, "under the finding and the table\n{profile}");
    assert!(fs::read_to_string(desk.0.path().join("page.html")).unwrap().contains(&format!("\"{warning}")));
    on_example(&desk, "debug --batch", &["-ex", "run"]).assert_prints("is more recent than executable");
    desk.run("inspect --ptx blur.ptx", &[]).assert_prints("(the file is newer than the code)");
}

#[test]
fn only_a_program_that_holds_the_code_is_compared_with_the_source() {
    let desk = Desk::new();
    let program = desk.0.path().join("old");
    fs::copy(Build::nvcc("examples/blur.cu").flag("-lineinfo").compile(), &program).unwrap();
    File::open(&program).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    desk.run("run --threads 1 ./old", &[]).assert_code(66).assert_says("blur.cu is newer than the code");
    let through_a_shell = desk.run("run --threads 1 /bin/sh -c ./old", &[]);
    assert!(!through_a_shell.assert_code(66).stderr.contains("newer"), "{through_a_shell}");
}
