//! Runs the commands that the pages show, in order, in a new home for each page.
//!
//! A block is of commands if its language is a shell's, or if it has none and begins with a command. After `$ `, a
//! command is followed by all that it prints, in which `...` stands for any text. A command must succeed, or exit with
//! 66 if it is shown to print an error. `arrangements.rs` has what some need first, and those that cannot run here.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex_lite::Regex;
use testkit::{Outcome, output_guarded, separate_virtual_gpu, toolchain, warpglass};

use super::arrangements::{ARRANGEMENTS, Arrangement, FURNISH, stand_ins};
use super::{Block, Page, assert_none};
use crate::install::Home;

/// What the pages call the user's folder.
const SHOWN_FOLDER: &str = "/src";

static COMMAND: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(\$ |scripts/|[A-Z_]+=|(warpglass|nvcc|hipcc|clang\S*|cargo|cd|cmake|pip|python3?) )")
        .unwrap()
});
/// A usage line has an optional part or a placeholder in capitals.
static SYNOPSIS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^warpglass [^#']* (\[|[A-Z]{3,}\b)").unwrap());

struct Example {
    command: String,
    shown: Option<Vec<String>>,
}

fn examples_in(block: &Block) -> Vec<Example> {
    let is_shell = ["sh", "bash", "shell", "console"].contains(&block.language);
    if !(is_shell || block.language.is_empty() && COMMAND.is_match(block.lines[0])) {
        return Vec::new();
    }
    let is_transcript = block.language == "console" || block.lines[0].starts_with("$ ");
    let mut examples: Vec<Example> = Vec::new();
    for &line in &block.lines {
        match (examples.last_mut(), line.strip_prefix("$ ")) {
            (Some(last), _) if last.command.ends_with('\\') => last.command += &format!("\n{line}"),
            (_, Some(command)) => examples.push(Example { command: command.into(), shown: Some(Vec::new()) }),
            (Some(Example { shown: Some(shown), .. }), None) => shown.push(line.into()),
            _ if is_transcript || line.is_empty() || line.starts_with('#') => {}
            _ => examples.push(Example { command: line.into(), shown: None }),
        }
    }
    examples
}

/// A usage line names a command, and only options that its help has.
fn check_synopsis(synopsis: &str) -> Result<(), String> {
    let mut words = synopsis.split([' ', '[', ']', '|']).skip(1);
    let help = output_guarded(warpglass().args([words.next().unwrap(), "--help"]));
    let text = String::from_utf8_lossy(&help.stdout);
    match words.find(|word| word.starts_with("--") && !text.contains(word)) {
        None if help.status.success() => Ok(()),
        unknown => Err(format!("--help does not know {}", unknown.unwrap_or("the command"))),
    }
}

fn matches(shown: &[String], printed: &str) -> bool {
    let pattern = shown.iter().map(|line| match line.trim() {
        "..." => "(?:.*\n)*".to_owned(),
        _ => Vec::from_iter(line.trim_end().split("...").map(regex_lite::escape)).join(".*") + " *\n",
    });
    Regex::new(&format!("^{}$", String::from_iter(pattern))).unwrap().is_match(printed)
}

/// What the examples' machine has installed.
struct Machine {
    stand_ins: Vec<(&'static str, PathBuf)>,
    driver: tempfile::TempDir,
}

impl Machine {
    fn new_home(&self) -> Home {
        let tools = [toolchain::cuda13().join("bin"), toolchain::python_with_clients().with_file_name("")];
        let home = Home::with_warpglass(tools);
        self.run(&home, FURNISH).assert_code(0);
        home
    }

    fn run(&self, home: &Home, script: &str) -> Outcome {
        let mut bash = home.command(&format!("exec 2>&1\n{script}"));
        bash.envs(self.stand_ins.clone());
        bash.env(
            "LD_LIBRARY_PATH",
            if script.contains("--driver system") { self.driver.path() } else { Path::new("") },
        );
        Outcome::new(&output_guarded(&mut bash), None)
    }

    fn check(&self, home: &Home, example: &Example, arrangements: &[&Arrangement]) -> Result<(), String> {
        let shown = example.shown.as_deref().unwrap_or_default();
        let mut code = if shown.iter().any(|line| line.starts_with("error[")) { 66 } else { 0 };
        let mut script = String::new();
        for arrangement in arrangements {
            match arrangement {
                Arrangement::After(first) => script += &format!("{{ {first}; }} > /dev/null\n"),
                Arrangement::Exits(other) => code = *other,
                Arrangement::NotRun(reason) => {
                    println!("not run, since {reason}: {}", example.command);
                    return Ok(());
                }
            }
        }
        if SYNOPSIS.is_match(&example.command) {
            return check_synopsis(&example.command);
        }
        let outcome = self.run(home, &(script + &example.command));
        let printed = outcome.stdout.replace(home.path().to_str().unwrap(), SHOWN_FOLDER);
        if outcome.code != Some(code) {
            Err(format!("expected exit code {code}, but got {:?}:\n{printed}", outcome.code))
        } else if example.shown.is_some() && !matches(shown, &printed) {
            Err(format!("it prints something else:\n{printed}"))
        } else {
            Ok(())
        }
    }
}

#[test]
fn every_example_runs_as_shown_or_is_named_with_a_reason() {
    let machine = Machine { stand_ins: stand_ins(), driver: separate_virtual_gpu() };
    let (mut problems, mut unused) = (Vec::new(), Vec::from_iter(ARRANGEMENTS));
    for page in Page::all() {
        let home = LazyLock::new(|| machine.new_home());
        for example in page.blocks().flat_map(|block| examples_in(&block)) {
            let applies = |(name, text, _): &&(&str, &str, Arrangement)| {
                page.name.ends_with(name) && example.command.contains(text)
            };
            unused.retain(|row| !applies(row));
            let arrangements = Vec::from_iter(ARRANGEMENTS.iter().filter(applies).map(|row| &row.2));
            if let Err(problem) = machine.check(&home, &example, &arrangements) {
                problems.push(format!("{}: {}\n{problem}", page.name, example.command));
            }
        }
    }
    problems.extend(
        unused.iter().map(|(page, text, _)| format!("{page} has no example with `{text}` to arrange")),
    );
    assert_none(&problems);
}

#[test]
fn shown_output_must_be_whole_except_where_it_has_dots() {
    let shown = |lines: &[&str]| Vec::from_iter(lines.iter().map(|&line| line.to_owned()));
    assert!(matches(&shown(&["a[0]", "...", "d ... f"]), "a[0]\nb\nc\nd e f\n"));
    assert!(!matches(&shown(&["a", "c"]), "a\nb\nc\n"));
    assert!(!matches(&shown(&["a"]), "a\nb\n"));
}
