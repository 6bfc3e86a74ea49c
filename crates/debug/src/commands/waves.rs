//! ROCgdb's commands for threads, which are waves, and for their lanes.

use lanes::Mask;
use machine::Dim3;

use super::agents::dispatch_id;
use super::table::{Command, Takes, command};
use super::{Context, arguments, threads};
use crate::session::{Result, Wanted, Wave, refuse};
use crate::target::ThreadId;

pub(super) const COMMANDS: &[Command] = &[
    command(
        "info threads",
        "[N...]",
        list_threads,
        "List the waves of a HIP program. For CUDA, the same as `info cuda threads`.",
    ),
    command(
        "info lanes",
        "[-all | -active | -inactive] [N...]",
        list_lanes,
        "List the lanes of the focused wave as A (active), I (inactive) or, with -all, U (unused).\n\
         For CUDA, the same as `info cuda lanes`.",
    )
    .takes(Takes::Words(LANE_FLAGS)),
    command("thread", "[N]", thread, "Show the focused wave of a HIP program, or move the focus to another.")
        .or(&["t"]),
    command(
        "thread apply",
        "all | N... [-q] [-c] [-s] COMMAND",
        apply_to_threads,
        "Run a command in some waves of a HIP program, or in all.\n\
         -q leaves out their names, -c goes on after an error, and -s passes over errors in silence.",
    ),
    command("lane", "[N]", lane, "Show the focused lane, or move the focus to another of its warp or wave."),
    command(
        "lane apply",
        "all | N... [-active | -inactive] [-q] [-c] [-s] COMMAND",
        apply_to_lanes,
        "Run a command in some lanes of the focused warp or wave, or in all.",
    ),
];

const LANE_FLAGS: &[&str] = &["-all", "-active", "-inactive"];
const APPLY_FLAGS: &[&str] = &["-q", "-c", "-s"];

fn wave_id(wave: &Wave) -> String {
    let block = wave.coordinates(0).block;
    format!("AMDGPU Wave {}:{} {block}/{}", dispatch_id(&wave.launch), wave.number, wave.id.index)
}

/// An unused lane has no work-item.
fn lane_id(wave: &Wave, lane: u32) -> String {
    let at = wave.coordinates(lane);
    let Dim3 { x, y, z } = at.thread;
    let item = if wave.live.contains(lane as usize) { format!("[{x},{y},{z}]") } else { "[?,?,?]".into() };
    format!("AMDGPU Lane {}:{}/{lane} {}{item}", dispatch_id(&wave.launch), wave.number, at.block)
}

/// Takes those of `known` that a text starts with, and gives them and the rest.
fn flags<'t>(mut text: &'t str, known: &[&str]) -> (Vec<&'t str>, &'t str) {
    let mut found = Vec::new();
    while let (word, rest) = arguments::word(text)
        && known.contains(&word)
    {
        found.push(word);
        text = rest;
    }
    (found, text)
}

/// The lanes that some flags choose.
fn chosen_lanes(wave: &Wave, flags: &[&str]) -> Mask {
    match (flags.contains(&"-active"), flags.contains(&"-inactive")) {
        (true, false) => wave.active,
        (false, true) => wave.live - wave.active,
        _ if flags.contains(&"-all") => Mask::first(wave.size as usize),
        _ => wave.live,
    }
}

/// Splits `all COMMAND` or `1 3-5 COMMAND`. The list is empty for `all`.
fn list_and_rest<'t>(text: &'t str, noun: &str) -> Result<(&'t str, &'t str)> {
    if let ("all", rest) = arguments::word(text) {
        return Ok(("", rest));
    }
    let mut rest = text;
    while rest.starts_with(|first: char| first.is_ascii_digit() || first == '$') {
        rest = arguments::word(rest).1;
    }
    match text[..text.len() - rest.len()].trim() {
        "" => refuse(format!("Please specify a {noun} ID list")),
        list => Ok((list, rest)),
    }
}

impl Context<'_> {
    /// `Thread 2 "blur"`, for the focused wave.
    pub(super) fn thread_title(&mut self) -> Option<String> {
        let wave = self.session.focused_wave().ok()?;
        Some(format!("Thread {} \"{}\"", wave.number, self.function_name(wave.launch.kernel)))
    }

    /// The innermost frame of a thread in the user's own code, or else in any.
    fn whereabouts_of(&mut self, thread: ThreadId) -> Result<String> {
        let frames = self.session.device_frames(thread)?;
        let frame = frames.iter().find(|frame| frame.is_own()).or(frames.first());
        Ok(frame.map(|frame| self.heading(frame)).unwrap_or_default())
    }

    fn switch_to(&mut self, wave: &Wave, lane: u32) -> Result<()> {
        self.session.set_focus(wave.thread(lane))?;
        if !wave.active.contains(lane as usize) {
            self.say("warning: Current lane is inactive.");
        }
        self.say(format!("[Switching to thread {}, lane {lane} ({})]", wave.number, lane_id(wave, lane)));
        self.say_frame()
    }

    /// Runs a command with the focus on each thread in turn, under its title, and then puts the focus back.
    fn apply(&mut self, threads: Vec<(ThreadId, String)>, flags: &[&str], line: &str) -> Result<()> {
        let line = arguments::required(line, "a command to apply")?;
        let (focus, selected) = (self.session.focus()?, self.session.selected());
        let outcome = threads.into_iter().try_for_each(|(thread, title)| {
            self.session.set_focus(thread)?;
            let (text, outcome) = self.captured(line);
            if flags.contains(&"-s") && (outcome.is_err() || text.is_empty()) {
                return Ok(());
            } else if !flags.contains(&"-q") {
                self.say(format!("\n{title}:"));
            }
            self.console.write(&text);
            match outcome {
                Err(error) if flags.contains(&"-c") => self.say(error),
                outcome => outcome?,
            }
            Ok(())
        });
        // The command may have run the thread to its end, or out of the frame.
        _ = self.session.set_focus(focus).and_then(|()| self.session.select_frame(selected));
        outcome
    }
}

fn list_threads(context: &mut Context, filter: &str) -> Result<()> {
    if context.session.platform().is_cuda() {
        return threads::threads(context, filter);
    }
    let (focus, mut rows) = (context.session.focus().ok(), Vec::new());
    for wave in context.session.waves()? {
        let name = format!("{} \"{}\"", wave_id(&wave), context.function_name(wave.launch.kernel));
        let cells = vec![name, context.whereabouts_of(wave.thread(wave.lane))?];
        rows.push((wave.number, focus.is_some_and(|focus| focus.warp == wave.id), cells));
    }
    context.show_numbered(&["<Target Id", "<Frame"], rows, ("threads", filter))
}

fn list_lanes(context: &mut Context, text: &str) -> Result<()> {
    if context.session.platform().is_cuda() {
        return threads::lanes(context, text);
    }
    let ((flags, filter), wave) = (flags(text, LANE_FLAGS), context.session.focused_wave()?);
    let mut rows = Vec::new();
    for lane in chosen_lanes(&wave, &flags) {
        let (state, frame) = match (wave.active.contains(lane), wave.live.contains(lane)) {
            (true, _) => ("A", context.whereabouts_of(wave.thread(lane as u32))?),
            (_, true) => ("I", "(inactive)".into()),
            _ => ("U", "(unused)".into()),
        };
        let lane = lane as u32;
        rows.push((lane, lane == wave.lane, vec![state.into(), lane_id(&wave, lane), frame]));
    }
    context.show_numbered(&["<State", "<Target Id", "<Frame"], rows, ("lanes", filter))
}

fn thread(context: &mut Context, text: &str) -> Result<()> {
    context.require_hip("cuda block X,Y,Z thread X,Y,Z")?;
    if text.is_empty() {
        let wave = context.session.focused_wave()?;
        context.say(format!(
            "[Current thread is {}, lane {} ({})]",
            wave.number,
            wave.lane,
            lane_id(&wave, wave.lane)
        ));
        return Ok(());
    }
    let number = context.number(text)?;
    let wave = context.session.wave_numbered(number)?;
    context.switch_to(&wave, wave.lane)
}

fn lane(context: &mut Context, text: &str) -> Result<()> {
    let wave = context.session.focused_wave()?;
    let wanted = (!text.is_empty()).then(|| context.coordinate(text)).transpose()?;
    match (wanted, context.session.platform().is_cuda()) {
        (None, true) => context.say(format!("lane {}", wave.lane)),
        (None, false) => {
            context.say(format!(
                "[Current lane is {}, thread {} ({})]",
                wave.lane,
                wave.number,
                lane_id(&wave, wave.lane)
            ));
        }
        (lane, true) => return context.move_focus(Wanted { lane, ..Wanted::default() }),
        (Some(lane), _) if lane >= wave.size => {
            return refuse(format!("Lane {lane} does not exist on this thread."));
        }
        (Some(lane), _) if !wave.live.contains(lane as usize) => {
            return refuse(format!("Lane {lane} is unused: no work-item of the block falls on it."));
        }
        (Some(lane), _) => return context.switch_to(&wave, lane),
    }
    Ok(())
}

fn apply_to_threads(context: &mut Context, text: &str) -> Result<()> {
    context.require_hip("lanes -block EXPRESSION")?;
    let (list, rest) = list_and_rest(text, "thread")?;
    let existing = Vec::from_iter(context.session.waves()?.iter().map(|wave| wave.number));
    let mut threads = Vec::new();
    for number in context.numbers(list, &existing)? {
        let wave = context.session.wave_numbered(number)?;
        threads.push((wave.thread(wave.lane), format!("Thread {number} ({})", wave_id(&wave))));
    }
    let (flags, line) = flags(rest, APPLY_FLAGS);
    context.apply(threads, &flags, line)
}

fn apply_to_lanes(context: &mut Context, text: &str) -> Result<()> {
    let ((list, rest), wave) = (list_and_rest(text, "lane")?, context.session.focused_wave()?);
    let (flags, line) = flags(rest, &[LANE_FLAGS, APPLY_FLAGS].concat());
    let chosen =
        Vec::from_iter((chosen_lanes(&wave, &flags) & wave.live).into_iter().map(|lane| lane as u32));
    let is_cuda = context.session.platform().is_cuda();
    let entry = |lane: u32| {
        let name =
            if is_cuda { format!("thread {}", wave.coordinates(lane).thread) } else { lane_id(&wave, lane) };
        (wave.thread(lane), format!("Lane {lane} ({name})"))
    };
    let lanes = context.numbers(list, &chosen)?;
    if let Some(missing) = lanes.iter().find(|&&lane| lane >= wave.size || !wave.live.contains(lane as usize))
    {
        return refuse(format!("Lane {missing} does not exist on this thread."));
    }
    context.apply(lanes.into_iter().filter(|lane| chosen.contains(lane)).map(entry).collect(), &flags, line)
}
