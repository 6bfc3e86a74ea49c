//! `--core`: gives the core file its name, once a process of the program has written it.
//!
//! It is written in a private folder beside that name. A process that finds one there writes none, so the file is of
//! the first fault or finding, and an older file of that name stays if there is none.

use std::path::{Path, PathBuf};
use std::{fs, io};

use report::{Failure, Results};
use tempfile::TempDir;

use crate::result_file::cannot_write;
use crate::session::warden;
use crate::terminal::Terminal;

pub struct CoreFile<'a> {
    path: &'a Path,
    folder: TempDir,
}

impl<'a> CoreFile<'a> {
    /// Checks that the file can be written, before a long run depends on it.
    pub fn prepare(path: &'a Path, target: &Path) -> Result<Self, Failure> {
        let is_target =
            path.canonicalize().is_ok_and(|path| target.canonicalize().is_ok_and(|target| target == path));
        if is_target || path.metadata().is_ok_and(|about| !about.is_file()) {
            let what = if is_target { "the target itself" } else { "not a regular file" };
            return Err(Failure::new(
                format!("--core would replace {}, which is {what}", path.display()),
                "give --core the name of a new file",
            ));
        }
        let create = || {
            let path = std::path::absolute(path)?;
            let folder = path.parent().filter(|folder| folder.to_str().is_some());
            tempfile::Builder::new()
                .prefix(".warpglass-")
                .tempdir_in(folder.ok_or(io::ErrorKind::InvalidFilename)?)
        };
        let core = Self { path, folder: create().map_err(|error| cannot_write("--core", path, &error))? };
        let (staged, folder, path) = (core.staged(), core.folder.path().to_owned(), path.to_owned());
        warden::before_sudden_end(move || _ = (fs::rename(staged, path), fs::remove_dir_all(folder)));
        Ok(core)
    }

    /// Where the program writes it.
    pub fn staged(&self) -> PathBuf {
        self.folder.path().join("core")
    }

    /// Keeps what the program has written, and says so.
    pub fn conclude(self, terminal: &mut Terminal, results: &Results) -> Result<(), Failure> {
        let name = self.path.display();
        if self.staged().exists() {
            fs::rename(self.staged(), self.path)
                .map_err(|error| cannot_write("--core", self.path, &error))?;
            terminal.remark(&format!("saved a core file, which `warpglass debug {name}` opens"));
        } else if results.has_program_errors() && !results.reached_unsupported() {
            terminal.remark(&format!("{name} was not written: no kernel was stopped at what was found"));
        }
        Ok(())
    }
}
