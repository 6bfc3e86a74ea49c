//! Finds the source files that debug information names.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use super::printable;
use crate::input;

/// Files that are unpacked or checked out together get times this close, in any order.
const SAME_TIME: Duration = Duration::from_secs(2);

#[derive(Clone, Debug, Default)]
pub struct Sources {
    /// Paths under this folder are shown relative to it.
    pub current_folder: PathBuf,
    /// The folder of the program or module, where a file with a relative path may also be.
    pub target_folder: PathBuf,
    /// Files that were saved with the code, by path. They come before any on disk.
    pub saved: Arc<BTreeMap<String, String>>,
    /// The file that holds the GPU code, if that is known. Source that is newer may no longer match it.
    pub built: Option<PathBuf>,
}

impl Sources {
    /// For a program or module that was given from the current folder.
    pub fn beside(target: &Path) -> Self {
        Self {
            current_folder: std::env::current_dir().unwrap_or_default(),
            target_folder: target.parent().map(Path::to_owned).unwrap_or_default(),
            ..Self::default()
        }
    }

    pub fn read(&self, file: &str) -> Option<String> {
        if let Some(text) = self.saved.get(file) {
            return Some(text.clone());
        }
        Some(input::text(&input::read(&self.find(file)?, input::LARGEST_TEXT).ok()?))
    }

    fn find(&self, file: &str) -> Option<PathBuf> {
        let path = Path::new(file);
        let beside_target = path.file_name().filter(|_| path.is_relative()).map(Path::new);
        let in_target_folder = [Some(path), beside_target].into_iter().flatten();
        let mut candidates = std::iter::once(self.current_folder.join(path))
            .chain(in_target_folder.map(|path| self.target_folder.join(path)));
        // Reading a pipe, a device or one of the kernel's files, which have no size, might never end.
        candidates.find(|path| path.metadata().is_ok_and(|about| about.is_file() && about.len() > 0))
    }

    /// Whether a file of the user's has been saved since the code was built.
    pub fn is_newer_than_code(&self, file: &str) -> bool {
        let modified = |path: &Path| path.metadata().ok()?.modified().ok();
        let lead = || modified(&self.find(file)?)?.duration_since(modified(self.built.as_ref()?)?).ok();
        !self.saved.contains_key(file)
            && !crate::is_toolkit(file)
            && lead().is_some_and(|lead| lead > SAME_TIME)
    }

    /// A warning for each file of these places that may not be the one that was compiled.
    pub fn doubts<'a>(&self, places: impl IntoIterator<Item = (&'a str, u32)>) -> Vec<String> {
        let mut last_lines = BTreeMap::<&str, u32>::new();
        for (file, line) in places {
            let last = last_lines.entry(file).or_default();
            *last = line.max(*last);
        }
        let doubt = |(file, line): (&str, u32)| {
            let name = printable(&self.shorten(file));
            if self.read(file)?.lines().count() < line as usize {
                return Some(format!(
                    "{name} has no line {line}, so it has changed since the code was built"
                ));
            }
            let newer = format!("{name} is newer than the code, so its lines may have moved; build it again");
            self.is_newer_than_code(file).then_some(newer)
        };
        last_lines.into_iter().filter_map(doubt).collect()
    }

    /// A path as it is shown: a toolkit's header as it would be included, any other from the current folder.
    pub fn shorten(&self, file: &str) -> String {
        if let Some((_, header)) = file.rsplit_once("/include/").filter(|_| crate::toolkit::owns(file)) {
            return format!("<{header}>");
        }
        let path = Path::new(file);
        let path = path.strip_prefix(&self.current_folder).unwrap_or(path);
        path.strip_prefix(".").unwrap_or(path).display().to_string()
    }
}
