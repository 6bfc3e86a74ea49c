//! Runs lines: single ones, those of files, and those that belong to breakpoints.

use std::path::Path;
use std::process;

use report::input;

use super::table::{self, Command, Takes, command};
use super::{Context, Flow, arguments};
use crate::session::{Error, Result, refuse};
use crate::value;

pub(super) const COMMANDS: &[Command] = &[
    command(
        "source",
        "FILE",
        |c, file| c.script(&arguments::path(file)?),
        "Run the commands in a file, up to the first that fails.",
    )
    .takes(Takes::File),
    command(
        "shell",
        "COMMAND",
        shell,
        "Run a shell command, such as one that compiles a patch, and show its output.",
    ),
    command("echo", "TEXT", echo, "Print text, in which \\n ends a line."),
    command("quit", "[CODE]", quit, "End the program and leave the debugger.").or(&["q", "exit"]),
];

/// A script that runs itself must end.
const DEEPEST_NESTING: usize = 32;

impl Context<'_> {
    /// Runs a line, and then the commands of any breakpoint that it stops at.
    pub(super) fn line(&mut self, line: &str) -> Result<()> {
        self.single(line)?;
        self.run_due_commands()
    }

    fn single(&mut self, line: &str) -> Result<()> {
        let line = line.trim();
        if line.is_empty() || line.starts_with('#') {
            return Ok(());
        }
        if self.state.recording.is_some() {
            return self.record(line);
        }
        let (command, arguments) = table::find(line)?;
        let outcome = match command.action {
            Some(action) => action(self, arguments),
            None => {
                self.list_subcommands(command);
                Ok(())
            }
        };
        self.say_notices();
        outcome.map_err(|error| self.with_advice(error))
    }

    fn with_advice(&mut self, error: Error) -> Error {
        let advice = match (&error, self.session.selected_frame()) {
            (Error::Value(value::Error::NoSymbol(_)), Ok(frame)) => match frame.device {
                None => {
                    "A host frame is selected, and only `warpglass debug --gdb` sees the host's variables."
                        .into()
                }
                Some(_) if self.session.inspector().has_debug_information() => return error,
                Some(_) => format!("This function has no debug information. {}", self.how_to_see_variables()),
            },
            _ => return error,
        };
        Error::Refused(format!("{error}\n{advice}"))
    }

    pub(super) fn how_to_see_variables(&mut self) -> String {
        format!("Build with {} to see variables.", self.session.words().for_variables)
    }

    /// Runs a line as a script does, and gives what it has written.
    pub(super) fn captured(&mut self, line: &str) -> (String, Result<()>) {
        let mut text = String::new();
        let mut context = Context { session: self.session, console: &mut text, state: self.state };
        let outcome = context.nested(|context| context.single(line));
        (text, outcome)
    }

    pub(super) fn say_notices(&mut self) {
        self.session.take_notices().into_iter().for_each(|notice| self.say(notice));
    }

    fn record(&mut self, line: &str) -> Result<()> {
        let Some((numbers, lines)) = self.state.recording.take_if(|_| line == "end") else {
            self.state.recording.iter_mut().for_each(|(_, lines)| lines.push(line.to_owned()));
            return Ok(());
        };
        for number in numbers {
            self.session.breakpoint_mut(number)?.commands.clone_from(&lines);
        }
        Ok(())
    }

    /// A command that moves the program ends its list, and the next stop's list follows.
    pub(super) fn run_due_commands(&mut self) -> Result<()> {
        while let Some(lines) = self.state.due.take() {
            self.nested(|context| {
                for line in lines.iter().filter(|line| *line != "silent") {
                    context.single(line)?;
                    if context.state.due.is_some() || context.state.quit.is_some() {
                        break;
                    }
                }
                Ok(())
            })?;
        }
        Ok(())
    }

    pub(super) fn script(&mut self, path: &Path) -> Result<()> {
        let text = input::text(&read_file(path, input::LARGEST_TEXT)?);
        // Were a lone CR no line end, a first comment would swallow the script.
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        let outcome = self.nested(|context| {
            for (line, number) in text.lines().zip(1..) {
                context.line(line).map_err(|error| {
                    Error::Refused(format!(
                        "{}:{number}: Error in sourced command file:\n{error}",
                        path.display()
                    ))
                })?;
                if context.state.quit.is_some() {
                    break;
                }
            }
            Ok(())
        });
        // The end of a file ends a list of commands too.
        outcome.and(self.record("end"))
    }

    fn nested(&mut self, work: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        if self.state.nesting == DEEPEST_NESTING {
            return refuse(format!("Scripts are nested more than {DEEPEST_NESTING} deep."));
        }
        self.state.nesting += 1;
        let outcome = work(self);
        self.state.nesting -= 1;
        outcome
    }
}

/// Reads a script or a module of at most `limit` bytes.
pub(super) fn read_file(path: &Path, limit: u64) -> Result<Vec<u8>> {
    input::read(path, limit).or_else(|error| refuse(format!("{}: {error}.", path.display())))
}

fn echo(context: &mut Context, text: &str) -> Result<()> {
    let text = text.strip_prefix('"').and_then(|text| text.strip_suffix('"')).unwrap_or(text);
    context.write(&arguments::unescaped(text));
    Ok(())
}

fn shell(context: &mut Context, text: &str) -> Result<()> {
    // Its output goes to the console, since standard output may carry an editor's protocol.
    let script = format!("exec 2>&1\n{}", arguments::required(text, "a shell command")?);
    let output =
        process::Command::new("/bin/sh").args(["-c", &script]).stdin(process::Stdio::null()).output();
    let output = output.or_else(|error| refuse(format!("Cannot start /bin/sh: {error}.")))?;
    context.write(&String::from_utf8_lossy(&output.stdout));
    if output.status.success() {
        Ok(())
    } else {
        refuse(format!("The command failed, with {}.", output.status))
    }
}

fn quit(context: &mut Context, code: &str) -> Result<()> {
    // An exit code is the low byte of the number.
    let code = (!code.is_empty()).then(|| context.integer(code)).transpose()?.map(|code| code as u8);
    if context.session.is_running()
        && !context.confirm("The program is running, and will be killed. Quit anyway? ")
    {
        return refuse("Not confirmed.");
    }
    context.session.kill();
    context.session.take_notices();
    context.state.quit = Some(Flow::Quit(code));
    Ok(())
}
