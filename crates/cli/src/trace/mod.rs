//! The command's part in a trace: the folder before, and the tidying and the summary after.

mod summary;

use std::path::{Path, PathBuf};
use std::{fs, io};

use report::Failure;
use report::protocol::{SharedPage, Tracing};
use trace::{Event, Tally};

use crate::options::TraceOptions;
use crate::session::Session;
use crate::terminal::Terminal;

pub struct Trace {
    settings: Tracing,
    /// As the user gave it.
    out: PathBuf,
    tally: &'static Tally,
}

impl Trace {
    pub fn begin(options: &TraceOptions, session: &Session) -> Result<Self, Failure> {
        let out = usable_folder(&options.out).map_err(|error| cannot_write(&options.out, &error))?;
        let settings = Tracing {
            out,
            errors_only: options.errors_only,
            included: options.function.clone(),
            excluded: options.function_exclude.clone(),
            sync: options.sync,
            start: trace::now(),
        };
        let tally = Tally::create(session.folder()).map_err(crate::session::broken)?;
        Ok(Self { settings, out: options.out.clone(), tally })
    }

    pub fn settings(&self) -> Tracing {
        self.settings.clone()
    }

    /// Fails if some calls could not be written.
    pub fn end(self, session: &Session, terminal: &mut Terminal) -> Result<(), Failure> {
        let mut symboliser = session.symboliser();
        let mut events = Event::all(session.folder());
        for event in &mut events {
            match event {
                Event::Opened(folder) => {
                    // What cannot be tidied is still well formed.
                    _ = trace::tidy(folder);
                    *folder = self.as_given(folder);
                }
                Event::Failed { folder, frames, .. } => {
                    *folder = self.as_given(folder);
                    symboliser.resolve(frames);
                }
                Event::ModuleSaved { .. } => {}
            }
        }
        terminal.summary(&summary::lines(&events, self.tally, &self.out, self.settings.sync));
        self.tally.write_error().map_or(Ok(()), |error| Err(cannot_write(&self.out, &error)))
    }

    fn as_given(&self, folder: &Path) -> PathBuf {
        self.out.join(folder.file_name().unwrap_or_default())
    }
}

fn usable_folder(out: &Path) -> io::Result<PathBuf> {
    fs::create_dir_all(out)?;
    tempfile::tempfile_in(out)?;
    let absolute = out.canonicalize()?;
    absolute.to_str().ok_or_else(|| io::Error::other("its path is not UTF-8"))?;
    Ok(absolute)
}

fn cannot_write(out: &Path, reason: &io::Error) -> Failure {
    Failure::new(
        format!("cannot write the trace in {}: {reason}", out.display()),
        "give --out a folder that you can write, on a disk with room; --errors-only and --function write less",
    )
}
