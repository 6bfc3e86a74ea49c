//! `set` and `show` for the debugger's own settings.

use super::table::{Command, Takes, command, prefix};
use super::{Context, arguments};
use crate::inspect::Style;
use crate::session::{Result, refuse};
use crate::target::Direction;

pub(super) struct Settings {
    pub confirms: bool,
    pub direction: Direction,
    /// Whether `info cuda` folds like rows.
    pub folds: bool,
    pub list_size: u32,
    pub shows_next_instruction: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            confirms: true,
            direction: Direction::Forward,
            folds: true,
            list_size: 10,
            shows_next_instruction: false,
        }
    }
}

const SWITCH: Takes = Takes::Words(&["on", "off"]);
const LAUNCH_CHOICES: &[&str] = &["none", "application", "all", "system"];
const FAILURE_CHOICES: &[&str] = &["ignore", "ignore_all", "hide", "stop", "stop_all"];
const LOCKING_CHOICES: &[&str] = &["step", "on", "off", "replay"];
const DIRECTIONS: &[&str] = &["forward", "reverse"];

pub(super) const COMMANDS: &[Command] = &[
    command("set args", "[ARGUMENTS]", set_arguments, "Set the arguments that `run` gives the program.")
        .or(&["a"]),
    prefix("set cuda", "Settings for the GPU.").or(&["hip"]),
    command(
        "set cuda break_on_launch",
        "none | application",
        break_on_launch,
        "Stop at the start of every kernel.",
    )
    .takes(Takes::Words(LAUNCH_CHOICES)),
    command(
        "set cuda break_on_end",
        "on | off",
        |c, a| arguments::switch(a).map(|on| c.session.options.breaks_on_end = on),
        "Stop at the last instruction of every launch, from where all of it can be run backwards.",
    )
    .takes(SWITCH),
    command("set cuda api_failures", "ignore | stop", api_failures, "Stop in every API call that fails.")
        .takes(Takes::Words(FAILURE_CHOICES)),
    command(
        "set cuda coalescing",
        "on | off",
        |c, a| arguments::switch(a).map(|on| c.state.settings.folds = on),
        "Fold like rows of `info cuda` into ranges.",
    )
    .takes(SWITCH),
    prefix("set breakpoint", "Settings for breakpoints."),
    command(
        "set breakpoint pending",
        "on | off | auto",
        pending,
        "Let a breakpoint wait for code that has not been launched.",
    )
    .takes(SWITCH),
    prefix("set print", "Settings for printing values.").or(&["p", "pr"]),
    command(
        "set print elements",
        "N | unlimited",
        |c, a| c.limit(a).map(|n| c.session.options.print.elements = n),
        "Limit the elements that are shown of an array or string.",
    ),
    command(
        "set print repeats",
        "N | unlimited",
        |c, a| c.limit(a).map(|n| c.session.options.print.repeats = n),
        "Fold longer runs of equal elements.",
    ),
    command(
        "set print pretty",
        "on | off",
        |c, a| arguments::switch(a).map(|on| c.session.options.print.is_pretty = on),
        "Give each member of a struct a line.",
    )
    .takes(SWITCH),
    command(
        "set confirm",
        "on | off",
        |c, a| arguments::switch(a).map(|on| c.state.settings.confirms = on),
        "Ask before the program or all breakpoints are lost.",
    )
    .takes(SWITCH),
    command(
        "set exec-direction",
        "forward | reverse",
        direction,
        "Have `continue`, `step` and the like go backwards.",
    )
    .takes(Takes::Words(DIRECTIONS)),
    command("set listsize", "N | unlimited", list_size, "Set how many lines `list` shows."),
    command(
        "set disassemble-next-line",
        "on | off",
        |c, a| arguments::switch(a).map(|on| c.state.settings.shows_next_instruction = on),
        "Show the next instruction at every stop.",
    )
    .takes(SWITCH),
    command(
        "set pagination",
        "on | off",
        |_, a| arguments::switch(a).map(drop),
        "Accepted for gdb's scripts: output is never paged.",
    )
    .takes(SWITCH),
    command(
        "set height",
        "N | unlimited",
        |c, a| c.limit(a).map(drop),
        "Accepted for gdb's scripts: output is never paged.",
    ),
    command(
        "set width",
        "N | unlimited",
        |c, a| c.limit(a).map(drop),
        "Accepted for gdb's scripts: lines are never wrapped.",
    ),
    command("set style", "...", |_, _| Ok(()), "Accepted for gdb's scripts: NO_COLOR=1 turns colours off."),
    command(
        "set debuginfod",
        "...",
        |_, _| Ok(()),
        "Accepted for gdb's scripts: nothing is ever downloaded.",
    ),
    command(
        "set cuda memcheck",
        "on | off",
        |_, a| arguments::switch(a).map(drop),
        "Accepted for cuda-gdb's scripts: every access is always checked.",
    )
    .takes(SWITCH),
    command(
        "set amdgpu",
        "precise-memory on | off",
        precise_memory,
        "Accepted for ROCgdb's scripts: a fault always stops at its own instruction.",
    ),
    command(
        "set scheduler-locking",
        "step | on | off | replay",
        scheduler_locking,
        "Accepted for ROCgdb's scripts: steps always move the focused wave alone, and `continue` moves all.",
    )
    .takes(Takes::Words(LOCKING_CHOICES)),
    command("show", "[SETTING]", show, "Show a setting, or all."),
    command(
        "show convenience",
        "",
        show_convenience,
        "List the convenience variables, such as $bpnum and $_exitcode.",
    ),
];

impl Context<'_> {
    /// As in gdb, zero means no limit.
    fn limit(&mut self, text: &str) -> Result<usize> {
        if arguments::required(text, "a number or \"unlimited\"")? == "unlimited" {
            return Ok(usize::MAX);
        }
        self.count(text).map(|count| if count == 0 { usize::MAX } else { count as usize })
    }
}

fn set_arguments(context: &mut Context, text: &str) -> Result<()> {
    context.session.options.arguments = Some(text.to_owned());
    Ok(())
}

fn break_on_launch(context: &mut Context, text: &str) -> Result<()> {
    // Warpglass launches no kernels of its own, so there are no system ones.
    let choice = arguments::choice(text, LAUNCH_CHOICES)?;
    context.session.options.breaks_on_launch = matches!(choice, "application" | "all");
    Ok(())
}

fn api_failures(context: &mut Context, text: &str) -> Result<()> {
    context.session.options.stops_on_api_failure =
        arguments::choice(text, FAILURE_CHOICES)?.starts_with("stop");
    Ok(())
}

fn precise_memory(_: &mut Context, text: &str) -> Result<()> {
    let (setting, value) = arguments::word(text);
    arguments::choice(setting, &["precise-memory"]).and_then(|_| arguments::switch(value)).map(drop)
}

fn scheduler_locking(context: &mut Context, text: &str) -> Result<()> {
    if arguments::choice(text, LOCKING_CHOICES)? == "on" {
        context.say("warning: `continue` still runs every thread. Steps, `until` and `advance` move only the focused one.");
    }
    Ok(())
}

fn pending(context: &mut Context, text: &str) -> Result<()> {
    context.session.options.allows_pending = text == "auto" || arguments::switch(text)?;
    Ok(())
}

fn direction(context: &mut Context, text: &str) -> Result<()> {
    let is_forward = arguments::choice(text, DIRECTIONS)? == "forward";
    context.state.settings.direction = if is_forward { Direction::Forward } else { Direction::Reverse };
    Ok(())
}

fn list_size(context: &mut Context, text: &str) -> Result<()> {
    context.state.settings.list_size = context.limit(text)?.try_into().unwrap_or(u32::MAX);
    Ok(())
}

fn show(context: &mut Context, name: &str) -> Result<()> {
    let (options, settings) = (&context.session.options, &context.state.settings);
    let either = |is_set: bool, yes: &str, no: &str| if is_set { yes } else { no }.to_owned();
    let switch = |is_on: bool| either(is_on, "on", "off");
    let limit = |count: usize| either(count >= u32::MAX as usize, "unlimited", &count.to_string());
    let arguments = options.arguments.as_ref().map(|text| format!("\"{text}\""));
    let mut values = vec![
        ("args", arguments.unwrap_or("as given on the command line".into())),
        ("breakpoint pending", switch(options.allows_pending)),
        ("confirm", switch(settings.confirms)),
        ("cuda api_failures", either(options.stops_on_api_failure, "stop", "ignore")),
        ("cuda break_on_end", switch(options.breaks_on_end)),
        ("cuda break_on_launch", either(options.breaks_on_launch, "application", "none")),
        ("cuda coalescing", switch(settings.folds)),
        ("disassemble-next-line", switch(settings.shows_next_instruction)),
        ("exec-direction", either(settings.direction == Direction::Forward, "forward", "reverse")),
        ("listsize", limit(settings.list_size as usize)),
        ("pagination", switch(false)),
        ("print elements", limit(options.print.elements)),
        ("print pretty", switch(options.print.is_pretty)),
        ("print repeats", limit(options.print.repeats)),
        ("version", env!("CARGO_PKG_VERSION").into()),
    ];
    let name = &name.replacen("hip", "cuda", 1);
    values.retain(|(setting, _)| setting.starts_with(name));
    if values.is_empty() {
        return refuse(format!("Undefined show command: \"{name}\".  Try \"show\"."));
    }
    values.iter().for_each(|(setting, value)| context.say(format!("{setting} is {value}.")));
    Ok(())
}

fn show_convenience(context: &mut Context, _: &str) -> Result<()> {
    let variables = context.session.history().variables().clone();
    if variables.is_empty() {
        context.say("No convenience variables have been set.");
    }
    for (name, value) in variables {
        let text = context.session.inspector().show(&value, None, Style::Print);
        context.say(format!("${name} = {text}"));
    }
    Ok(())
}
