//! The files that hold a run's result.

use std::fs::{self, File, OpenOptions};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use linux::whole_file::{self, Content};
use report::text::Sources;
use report::{Failure, Results};

use crate::options::Tool;
use crate::suppressions;

pub struct ResultFile {
    option: &'static str,
    path: PathBuf,
    format: Format,
    target: PathBuf,
    sources: Sources,
}

#[derive(Clone, Copy)]
enum Format {
    Json,
    Sarif,
    Junit,
    Suppressions,
    ProfileJson,
    Csv,
    Html,
}

pub fn cannot_write(option: &str, path: &Path, error: &io::Error) -> Failure {
    Failure::new(
        format!("cannot write {}: {}", path.display(), error.kind()),
        format!("give {option} a file in a folder that exists and is writable, on a disk with room"),
    )
}

/// Opens a file for text that is written as the run goes.
pub fn open_log(path: &Path) -> io::Result<File> {
    if is_special(path) { OpenOptions::new().append(true).open(path) } else { File::create(path) }
}

/// A pipe, a device, or a name for a descriptor such as `/dev/stdout`, which must not be replaced.
fn is_special(path: &Path) -> bool {
    let names_a_descriptor =
        ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc"].iter().any(|start| path.starts_with(start));
    names_a_descriptor || path.metadata().is_ok_and(|about| !about.is_file() && !about.is_dir())
}

impl ResultFile {
    /// Every file that the options ask for.
    pub fn all(tool: &Tool) -> Vec<Self> {
        let (json, target) = (&tool.run_options().json, tool.run_options().target());
        let mut wanted = match tool.profile_options() {
            Some(profile) => vec![
                ("--json", json, Format::ProfileJson),
                ("--csv", &profile.csv, Format::Csv),
                ("--html", &profile.html, Format::Html),
            ],
            None => vec![("--json", json, Format::Json)],
        };
        if let Some(output) = tool.check_options().map(|check| &check.output) {
            wanted.extend([
                ("--sarif", &output.sarif, Format::Sarif),
                ("--junit", &output.junit, Format::Junit),
                ("--write-suppressions", &output.write_suppressions, Format::Suppressions),
            ]);
        }
        let file = |(option, path, format): (_, &Option<PathBuf>, _)| {
            Some(Self {
                option,
                path: path.clone()?,
                format,
                target: target.into(),
                sources: crate::target::sources(tool.run_options()),
            })
        };
        wanted.into_iter().filter_map(file).collect()
    }

    /// Checks that the file can be written before a long run depends on it. An earlier result is
    /// replaced by one that says the run did not finish, in case Warpglass itself is killed.
    pub fn prepare(&self) -> Result<(), Failure> {
        if is_special(&self.path) {
            return Ok(());
        }
        let mut unfinished = Results::default();
        unfinished.interrupted = true;
        self.write(&unfinished)
    }

    pub fn write(&self, results: &Results) -> Result<(), Failure> {
        replace_with(&self.path, &|file| self.render(results, file))
            .map_err(|error| cannot_write(self.option, &self.path, &error))
    }

    fn render(&self, results: &Results, file: &mut dyn Write) -> io::Result<()> {
        let Self { target, sources, .. } = self;
        let text = match self.format {
            Format::Json => results.to_json(),
            Format::Sarif => results.to_sarif(target, sources),
            Format::Junit => results.to_junit(target, sources),
            Format::Suppressions => suppressions::rules_for(results.findings()),
            Format::ProfileJson => return results.write_profile_json(file),
            Format::Csv => results.profile.to_csv(),
            Format::Html => results.to_html(target, sources),
        };
        file.write_all(text.as_bytes())
    }
}

/// Keeps the findings so far in the files that list them, as those of an unfinished run, in case Warpglass is killed.
#[derive(Default)]
pub struct Drafts {
    files: Vec<ResultFile>,
    are_stale: bool,
    /// How long all saves have taken, and when the first began.
    spent: Duration,
    began: Option<Instant>,
}

impl Drafts {
    /// Each save writes every finding, so beyond this much time they get only a share of the run's.
    const ALLOWANCE: Duration = Duration::from_millis(500);
    const SHARE: u32 = 10;

    pub fn of(tool: &Tool) -> Self {
        let mut files = ResultFile::all(tool);
        files.retain(|file| {
            matches!(file.format, Format::Json | Format::ProfileJson | Format::Sarif | Format::Junit)
                && !is_special(&file.path)
        });
        Self { files, ..Self::default() }
    }

    pub fn note_finding(&mut self) {
        self.are_stale = !self.files.is_empty();
    }

    pub fn are_stale(&self) -> bool {
        self.are_stale
    }

    pub fn are_due(&self) -> bool {
        self.are_stale
            && self.began.is_none_or(|began| self.spent <= Self::ALLOWANCE + began.elapsed() / Self::SHARE)
    }

    pub fn save(&mut self, results: &mut Results) {
        let now = Instant::now();
        let was_interrupted = std::mem::replace(&mut results.interrupted, true);
        // A failure is reported if the final write has it too.
        self.files.iter().for_each(|file| _ = file.write(results));
        results.interrupted = was_interrupted;
        self.began.get_or_insert(now);
        (self.spent, self.are_stale) = (self.spent + now.elapsed(), false);
    }
}

/// Replaces a file in one step, so that no reader sees part of it.
pub fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    replace_with(path, &|file| file.write_all(bytes))
}

fn replace_with(path: &Path, content: Content<'_>) -> io::Result<()> {
    if is_special(path) {
        let mut file = BufWriter::new(open_log(path)?);
        return content(&mut file).and_then(|()| file.flush());
    }
    whole_file::replace_with(fs::canonicalize(path).as_deref().unwrap_or(path), content)
}
