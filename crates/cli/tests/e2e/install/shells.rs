//! Completions in real shells, and manual pages in `man`.

use super::Home;

/// What a shell offers at the end of a line, in order.
fn offers(shell: &str, line: &str) -> Vec<String> {
    let script = match shell {
        "bash" => {
            r#"source ./script; read -ra COMP_WORDS <<<"$LINE"; COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
            set +e; _warpglass warpglass "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; printf '%s\n' "${COMPREPLY[@]}""#
        }
        _ => r#"fish --no-config -c 'source ./script; complete --do-complete "$LINE"' | cut -f 1"#,
    };
    let home = Home::with_warpglass([]);
    let script =
        format!("warpglass completions {shell} > script; LINE='warpglass {line}'; export LINE; {script}");
    let outcome = home.run(&script);
    let mut offers = Vec::from_iter(outcome.assert_code(0).stdout.split_whitespace().map(String::from));
    offers.sort();
    offers
}

#[test]
fn bash_and_fish_complete_commands_options_and_values_but_nothing_hidden() {
    for shell in ["bash", "fish"] {
        assert_eq!(offers(shell, "pr"), ["profile"], "{shell}");
        assert_eq!(offers(shell, "check --launch-"), ["--launch-count", "--launch-skip"], "{shell}");
        assert_eq!(offers(shell, "check --tool race"), ["racecheck"], "{shell}");
    }
}

#[test]
fn zsh_completes_commands_options_and_values() {
    let typed = r#"
        zmodload zsh/zpty
        zpty shell zsh -f -i
        zpty -w shell 'fpath=(~ $fpath); autoload compinit; compinit -u -D; warpglass() { print -r -- $@ > line }'
        zpty -w shell $'warpglass ch\t--too\trace\t--leak\tf\t'
        zpty -w shell exit
        zpty -r shell > /dev/null"#;
    let home = Home::with_warpglass([]);
    let mut zsh =
        home.command(r#"warpglass completions zsh > _warpglass; zsh -f -c "$TYPED" || true; cat line"#);
    let outcome = super::finish(zsh.env("TYPED", typed).env("TERM", "vt100"));
    assert_eq!(outcome.stdout, "check --tool=racecheck --leak-check=full\n", "{outcome}");
}

#[test]
fn every_command_has_a_manual_page_that_formats_without_a_warning() {
    let home = Home::with_warpglass([]);
    let help = home.run("warpglass man --out .local/share/man/man1; warpglass --help").stdout;
    let listed = help.split_once("Commands:\n").unwrap().1.lines().take_while(|line| !line.is_empty());
    let commands = listed.filter_map(|line| line.split_whitespace().next()).filter(|&name| name != "help");
    let page = |name: &str| {
        let outcome = home.run(&format!("LC_ALL=C MANWIDTH=200 man --warnings -M .local/share/man {name}"));
        assert_eq!(outcome.assert_code(0).stderr, "", "{name}");
        outcome.stdout
    };
    let (index, mut pages) = (page("warpglass"), 1);
    for command in commands {
        let text = page(&format!("warpglass-{command}"));
        let (_, examples) = text.split_once("\nEXAMPLES\n").unwrap_or_else(|| panic!("{text}"));
        assert!(examples.trim_start().starts_with(&format!("warpglass {command}")), "{text}");
        assert!(index.contains(&format!("warpglass-{command}(1)")), "{index}");
        pages += 1;
    }
    assert_eq!(home.path().join(".local/share/man/man1").read_dir().unwrap().count(), pages);
}

#[test]
fn one_page_is_printed_and_a_wrong_name_or_folder_is_refused() {
    let home = Home::with_warpglass([]);
    home.run("warpglass man check | man -l -").assert_code(0).assert_prints("sarif");
    home.run("warpglass man preload")
        .assert_code(2)
        .assert_says("no command `preload`")
        .assert_says("run, check");
    home.run("warpglass man --out /dev/null/man")
        .assert_code(125)
        .assert_says("cannot write in /dev/null/man");
    home.run("warpglass completions sh").assert_code(2).assert_says("bash");
}
