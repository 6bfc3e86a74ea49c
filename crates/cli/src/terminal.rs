//! The text that a person reads: reports, and a progress line that they push aside.

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;

use anstream::{AutoStream, ColorChoice};
use report::profile::{Changes, Profile};
use report::replay::Comparison;
use report::text::{self, SanitizerStyle, Sources, TextRenderer};
use report::{Failure, Finding, Kind, LaunchStatus, Results, Severity};

use crate::options::{CheckOptions, PrintLevel, ProfileOptions};
use crate::result_file::{cannot_write, open_log};

const ERASE_LINE: &str = "\r\x1b[K";

pub struct Terminal {
    renderer: TextRenderer,
    /// Where reports go. The progress line is always on standard error.
    sink: Box<dyn Write>,
    /// The file of `--log-file`, for as long as that is the sink.
    log: Option<PathBuf>,
    has_lost_its_log: bool,
    sanitizer: Option<SanitizerStyle>,
    level: PrintLevel,
    findings_left: u64,
    findings_withheld: u64,
    is_interactive: bool,
    shows_progress: bool,
    has_reported: bool,
}

impl Terminal {
    pub fn new(sources: Sources) -> Self {
        let colour = AutoStream::choice(&io::stderr()) != ColorChoice::Never;
        let is_interactive =
            io::stderr().is_terminal() && std::env::var_os("TERM").is_none_or(|term| term != "dumb");
        Self {
            renderer: TextRenderer::new(sources, colour),
            sink: Box::new(io::stderr()),
            log: None,
            has_lost_its_log: false,
            sanitizer: None,
            level: PrintLevel::Warn,
            findings_left: u64::MAX,
            findings_withheld: 0,
            is_interactive,
            shows_progress: false,
            has_reported: false,
        }
    }

    /// Takes up the style, limits and destination that a check asks for.
    pub fn begin_check(&mut self, options: &CheckOptions) -> Result<(), Failure> {
        let output = &options.output;
        let sanitizer = options.sanitizer_style();
        if output.log_file.is_some() || sanitizer.is_some() {
            self.sink = match &output.log_file {
                Some(path) => {
                    Box::new(open_log(path).map_err(|error| cannot_write("--log-file", path, &error))?)
                }
                // That is where scripts look for compute-sanitizer's text.
                None => Box::new(io::stdout()),
            };
            self.log = output.log_file.clone();
            self.renderer.drop_colour();
        }
        (self.level, self.findings_left) = (output.print_level, output.print_limit());
        if let Some(style) = sanitizer.as_ref().filter(|_| !output.quiet) {
            self.write(&style.banner());
        }
        self.sanitizer = sanitizer;
        options.foreign.0.iter().for_each(|remark| self.remark(remark));
        Ok(())
    }

    pub fn end_check(&mut self, options: &CheckOptions, results: &Results) {
        if self.findings_withheld > 0 {
            let withheld = text::counted(self.findings_withheld, "more finding");
            self.remark(&format!("{withheld} not shown; --print-limit 0 shows all"));
        }
        if options.output.quiet && results.findings().is_empty() {
            return;
        }
        match &self.sanitizer {
            Some(style) => self.write(&style.summary(results)),
            None if results.failure.is_some() => {}
            None => self.remark(&text::summary(results)),
        }
    }

    pub fn has_lost_its_log(&self) -> bool {
        self.has_lost_its_log
    }

    pub fn is_interactive(&self) -> bool {
        self.is_interactive
    }

    pub fn finding(&mut self, finding: &Finding) {
        // It explains the exit code, so no limit hides it.
        if finding.kind != Kind::Unsupported {
            match (self.level, finding.severity) {
                (PrintLevel::Fatal, _) | (PrintLevel::Error, Severity::Warning) => return,
                _ if self.findings_left == 0 => return self.findings_withheld += 1,
                _ => self.findings_left -= 1,
            }
        }
        match &self.sanitizer {
            Some(style) => self.write(&style.finding(finding, &self.renderer)),
            None => self.report(&self.renderer.finding(finding)),
        }
    }

    pub fn failure(&mut self, failure: &Failure) {
        self.report(&self.renderer.failure(failure));
    }

    pub fn positions(&mut self, status: &LaunchStatus) {
        // The terminal has echoed ^C on the current line.
        self.shows_progress |= self.is_interactive;
        self.report(&self.renderer.positions(status));
    }

    pub fn profile(&mut self, profile: &Profile, options: &ProfileOptions) {
        self.report(&self.renderer.profile(profile, options.grouping(), options.details()));
    }

    pub fn changes(&mut self, changes: &Changes) {
        self.report(&format!("Against the baseline:\n{changes}"));
    }

    pub fn remark(&mut self, remark: &str) {
        self.remarks(&[remark]);
    }

    /// Lines that belong together.
    pub fn remarks(&mut self, remarks: &[impl AsRef<str>]) {
        let lines = remarks.iter().map(|remark| format!("warpglass: {}\n", text::printable(remark.as_ref())));
        self.report(&lines.collect::<String>());
    }

    pub fn comparison(&mut self, comparison: &Comparison) {
        self.renderer.differences(comparison).iter().for_each(|difference| self.report(difference));
        self.remark(&text::verdict(comparison));
    }

    /// Remarks with no gaps between them.
    pub fn summary(&mut self, lines: &[String]) {
        if !lines.is_empty() {
            self.report(&String::from_iter(
                lines.iter().map(|line| format!("warpglass: {}\n", text::printable(line))),
            ));
        }
    }

    pub fn progress(&mut self, status: &LaunchStatus) {
        let line: String = text::progress(status).chars().take(columns().saturating_sub(1)).collect();
        draw(&format!("{ERASE_LINE}{line}\r"));
        self.shows_progress = true;
    }

    pub fn clear_progress(&mut self) {
        if std::mem::take(&mut self.shows_progress) {
            draw(ERASE_LINE);
        }
    }

    fn report(&mut self, text: &str) {
        let gap = if std::mem::replace(&mut self.has_reported, true) { "\n" } else { "" };
        match &self.sanitizer {
            Some(style) => self.write(&style.detail(text)),
            None => self.write(&format!("{gap}{text}")),
        }
    }

    fn write(&mut self, text: &str) {
        self.clear_progress();
        // With a standard stream closed, the exit code and the JSON file still tell.
        if let Err(error) = self.sink.write_all(text.as_bytes())
            && let Some(log) = self.log.take()
        {
            (self.sink, self.has_lost_its_log) = (Box::new(io::stderr()), true);
            self.failure(&cannot_write("--log-file", &log, &error));
            self.write(text);
        }
    }
}

fn draw(text: &str) {
    let _ = io::stderr().write_all(text.as_bytes());
}

fn columns() -> usize {
    let mut size = libc::winsize { ws_row: 0, ws_col: 0, ws_xpixel: 0, ws_ypixel: 0 };
    // SAFETY: the request writes one `winsize`, or nothing.
    unsafe { libc::ioctl(libc::STDERR_FILENO, libc::TIOCGWINSZ, &mut size) };
    if size.ws_col == 0 { 80 } else { size.ws_col.into() }
}
