//! `cuda`, which shows and switches the focus, and `lanes`, which prints a value for many threads.

use machine::Dim3;

use super::columns::Columns;
use super::table::{Command, Takes, command};
use super::{Context, arguments};
use crate::inspect::Style;
use crate::session::{Coordinates, Error, Result, Wanted, live_threads, refuse};
use crate::target::{LaunchId, ThreadId};
use crate::value::{self, Format, Letters};

pub(super) const KEYWORDS: &[&str] = &["device", "kernel", "grid", "block", "thread", "warp", "wave", "lane"];

pub(super) const COMMANDS: &[Command] = &[
    command(
        "cuda",
        "[kernel [N]] [block [X,Y,Z]] [thread [X,Y,Z]] [warp [N]] [lane [N]]",
        cuda,
        "Show the focus, or move it to another thread.\n\
         `cuda block thread` shows those coordinates, and `cuda block 1,0,0 thread 37` switches \
         to them.\n\
         A block that has not started is started, and run as far as the focus.",
    )
    .or(&["hip"])
    .takes(Takes::Words(KEYWORDS)),
    command(
        "lanes",
        "[/FORMAT] [-block] EXPRESSION",
        lanes,
        "Print an expression for every lane of the focused warp, or with -block of its block.",
    )
    .takes(Takes::Expression)
    .repeats(),
];

/// Splits `block (1, 0) thread 3 lane` into keywords and their values, which may be empty.
fn clauses(text: &str) -> Result<Vec<(&'static str, &str)>> {
    let mut clauses = Vec::new();
    let mut rest = text;
    while !rest.is_empty() {
        let after_word = rest.trim_start_matches(|c: char| c.is_ascii_alphabetic());
        let keyword = match &rest[..rest.len() - after_word.len()] {
            "" => rest,
            word => word,
        };
        // A start that the two names of a warp share means either.
        let keyword = arguments::choice(if "wa".starts_with(keyword) { "warp" } else { keyword }, KEYWORDS)?;
        let starts_a_keyword = |&(at, c): &(usize, char)| {
            c.is_ascii_alphabetic()
                && after_word[..at].ends_with([' ', '\t', ')'])
                && !after_word[..at].trim_end().ends_with(',')
        };
        let end = after_word.char_indices().find(starts_a_keyword).map_or(after_word.len(), |(at, _)| at);
        clauses.push((keyword, after_word[..end].trim()));
        rest = &after_word[end..];
    }
    Ok(clauses)
}

impl Context<'_> {
    pub(super) fn coordinate(&mut self, text: &str) -> Result<u32> {
        let number = self.integer(arguments::required(text, "a coordinate")?)?;
        number.try_into().or_else(|_| refuse(format!("The coordinate {number} is out of range.")))
    }

    fn triple(&mut self, text: &str) -> Result<Dim3> {
        let inner = text.strip_prefix('(').and_then(|text| text.strip_suffix(')')).unwrap_or(text);
        let (parts, mut numbers) = (arguments::comma_separated(inner), [0; 3]);
        if parts.len() > numbers.len() {
            return refuse(format!("\"{text}\" has more than three coordinates."));
        }
        for (number, part) in numbers.iter_mut().zip(parts) {
            *number = self.coordinate(part)?;
        }
        Ok(Dim3::new(numbers[0], numbers[1], numbers[2]))
    }

    /// Reads coordinates such as `block 1,0,0 thread 37`.
    pub(super) fn wanted(&mut self, text: &str) -> Result<Wanted> {
        let mut wanted = Wanted::default();
        for (keyword, value) in clauses(text)?.into_iter().filter(|(_, value)| !value.is_empty()) {
            match keyword {
                "block" => wanted.block = Some(self.triple(value)?),
                "thread" => wanted.thread = Some(self.triple(value)?),
                "warp" | "wave" => wanted.warp = Some(self.coordinate(value)?),
                "lane" => wanted.lane = Some(self.coordinate(value)?),
                "kernel" => wanted.launch = Some(LaunchId(self.coordinate(value)?.into())),
                // Grids count from 1.
                "grid" => wanted.launch = Some(LaunchId(u64::from(self.coordinate(value)?).wrapping_sub(1))),
                _ => {
                    let device = self.coordinate(value)?;
                    let launches = self.session.target()?.launches()?;
                    let Some(launch) = launches.iter().find(|launch| launch.device == device) else {
                        return refuse(format!("No kernel is running on device {device}."));
                    };
                    wanted.launch = wanted.launch.or(Some(launch.id));
                }
            }
        }
        Ok(wanted)
    }

    pub(super) fn move_focus(&mut self, wanted: Wanted) -> Result<()> {
        match self.session.switch_focus(wanted) {
            Err(Error::Refused(why)) => {
                let platform = self.session.words().platform;
                return refuse(format!("Invalid coordinates. {why} {platform} focus unchanged."));
            }
            outcome => outcome?,
        }
        self.say_notices();
        self.announce_focus("Switching focus to");
        self.say_frame()
    }
}

fn cuda(context: &mut Context, text: &str) -> Result<()> {
    let clauses = clauses(text)?;
    if clauses.iter().all(|(_, value)| value.is_empty()) {
        let focus = context.session.focus().and_then(|thread| context.session.coordinates(thread))?;
        let parts: Vec<String> = clauses.iter().map(|(keyword, _)| part(&focus, keyword)).collect();
        let text = if parts.is_empty() { focus.text(context.session.words()) } else { parts.join(", ") };
        context.say(text);
        return Ok(());
    }
    let wanted = context.wanted(text)?;
    context.move_focus(wanted)
}

fn part(focus: &Coordinates, keyword: &str) -> String {
    let launch = focus.id.warp.block.launch.0;
    let value = match keyword {
        "device" => focus.device.to_string(),
        "kernel" => launch.to_string(),
        "grid" => launch.saturating_add(1).to_string(),
        "block" => focus.block.to_string(),
        "thread" => focus.thread.to_string(),
        "warp" | "wave" => focus.id.warp.index.to_string(),
        _ => focus.id.lane.to_string(),
    };
    format!("{keyword} {value}")
}

fn lanes(context: &mut Context, text: &str) -> Result<()> {
    let (letters, rest) = Letters::split(text)?;
    let format = letters.format_for("lanes")?;
    let (is_block, expression) = match arguments::word(rest) {
        (flag @ ("-block" | "-warp"), expression) => (flag == "-block", expression),
        _ => (false, rest),
    };
    let expression = arguments::required(expression, "expression to compute")?;
    let focus = context.session.focus()?;
    // A mistake in the expression is said once, and not for every lane.
    context.session.inspector().whatis(expression)?;

    let block = focus.warp.block;
    let blocks = context.session.target()?.blocks(block.launch)?;
    let threads = blocks
        .iter()
        .filter(|each| each.index == block.index)
        .flat_map(|each| live_threads(block.launch, each));
    let warp = context.session.words().warp_title;
    let mut table = Columns::new(&[warp, "Lane", "ThreadIdx", "Line", &format!("<{expression}")]);
    for (thread, _) in threads.filter(|(thread, _)| is_block || thread.warp == focus.warp) {
        let (line, value) = lane_value(context, thread, expression, format)?;
        let position = context.session.coordinates(thread)?.thread;
        let cells =
            [thread.warp.index.to_string(), thread.lane.to_string(), position.to_string(), line, value];
        table.row(thread == focus, cells);
    }
    table.show_of(context, "threads");
    Ok(())
}

/// The line that a thread is on, and the expression's value there.
fn lane_value(
    context: &mut Context,
    thread: ThreadId,
    text: &str,
    format: Option<Format>,
) -> Result<(String, String)> {
    let frame = context.session.matching_frame(thread)?;
    let device = frame.device.as_ref();
    let value = match context.session.evaluate_in(device, text) {
        Ok(evaluated) => {
            let mut inspector = context.session.inspector_in(device);
            inspector.options.is_pretty = false;
            inspector.show(&evaluated.value, format, Style::Listed)
        }
        Err(Error::Value(value::Error::NoSymbol(_))) => "<not in scope>".into(),
        Err(error) => format!("<error: {error}>"),
    };
    Ok((frame.position.map_or("-".into(), |position| position.line.to_string()), value))
}

#[cfg(test)]
mod tests {
    use super::clauses;

    #[test]
    fn coordinates_are_read_with_or_without_parentheses() {
        let expected = [("block", "(1, 0, 0)"), ("thread", "37,0,0"), ("lane", "")];
        assert_eq!(clauses("block (1, 0, 0) thread 37,0,0 lane").unwrap(), expected);
        assert_eq!(clauses("block(2)thread $n").unwrap(), [("block", "(2)"), ("thread", "$n")]);
        assert!(clauses("3").is_err() && clauses("sm 3").is_err());
    }
}
