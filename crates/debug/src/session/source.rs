//! The text of source files.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use machine::SourceFrame;
use report::text::{Sources, printable};

use super::Session;
use super::location::names_file;

/// A line of a file, which is named as the compiler recorded it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Position {
    pub file: String,
    pub line: u32,
}

impl Position {
    /// Compilers give line 0 to code that belongs to none.
    pub fn of(frame: &SourceFrame) -> Option<Self> {
        (frame.line > 0).then(|| Self { file: frame.file.clone(), line: frame.line })
    }
}

pub(super) struct SourceFiles {
    pub sources: Sources,
    /// Where to look for a file that is not where it was compiled.
    folders: Vec<PathBuf>,
    read: HashMap<String, Arc<[String]>>,
}

impl SourceFiles {
    pub fn new(sources: Sources) -> Self {
        Self { sources, folders: Vec::new(), read: HashMap::new() }
    }

    /// Has files read anew, since they may have been edited.
    pub fn forget(&mut self) {
        self.read.clear();
    }
}

impl Session {
    /// A file's lines, from the core file if one is open. They may hold control characters.
    pub fn source(&mut self, file: &str) -> Option<Arc<[String]>> {
        let SourceFiles { sources, folders, read } = &mut self.files;
        if let Some(lines) = read.get(file) {
            return Some(lines.clone());
        }
        let in_folder = |folder: &PathBuf| sources.read(folder.join(Path::new(file).file_name()?).to_str()?);
        let text = sources.read(file).or_else(|| folders.iter().find_map(in_folder))?;
        if sources.is_newer_than_code(file) {
            let name = printable(&sources.shorten(file));
            self.notices.push(format!("warning: Source file {name} is more recent than executable."));
        }
        let lines: Arc<[String]> = text.lines().map(str::to_owned).collect();
        read.insert(file.to_owned(), lines.clone());
        Some(lines)
    }

    /// For a front end that learns of the program only after the session has begun.
    pub fn set_sources(&mut self, sources: Sources) {
        self.files.sources = sources;
        self.files.forget();
    }

    /// Looks in this folder too for files that are not where they were compiled.
    pub fn add_source_folder(&mut self, folder: PathBuf) {
        self.files.folders.insert(0, folder);
        self.files.forget();
    }

    /// A path as it is shown to people.
    pub fn short_name(&self, file: &str) -> String {
        printable(&self.files.sources.shorten(file))
    }

    /// The files of all loaded code, sorted.
    pub fn source_files(&mut self) -> Vec<String> {
        let modules = self.current_modules().unwrap_or_default();
        let mut files: Vec<String> = modules.iter().flat_map(|module| module.files.clone()).collect();
        files.extend(
            self.frames()
                .iter()
                .flat_map(|frames| frames.iter())
                .filter_map(|f| Some(f.position.clone()?.file)),
        );
        files.sort();
        files.dedup();
        files
    }

    /// The recorded path of the file that a user means, or else their own path.
    pub fn file_named(&mut self, typed: &str) -> String {
        self.source_files()
            .into_iter()
            .find(|file| names_file(typed, file))
            .unwrap_or_else(|| typed.to_owned())
    }

    /// The line of the selected frame.
    pub fn current_position(&mut self) -> Option<Position> {
        self.selected_frame().ok()?.position
    }
}
