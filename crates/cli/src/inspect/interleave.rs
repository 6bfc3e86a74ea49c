//! Source lines, as comments to put between lines of PTX or machine code.

use std::collections::HashMap;

use report::text::Sources;

pub struct SourceComments<'s> {
    sources: &'s Sources,
    /// The lines of each file. One that was not found has none.
    files: HashMap<String, Vec<String>>,
    latest: Option<(String, u32)>,
}

impl<'s> SourceComments<'s> {
    pub fn new(sources: &'s Sources) -> Self {
        Self { sources, files: HashMap::new(), latest: None }
    }

    /// The comment for code from this line, unless the code before came from it too.
    pub fn before(&mut self, file: &str, line: u32) -> Option<String> {
        let index = line.checked_sub(1)? as usize;
        let place = Some((file.to_owned(), line));
        if std::mem::replace(&mut self.latest, place.clone()) == place {
            return None;
        }
        let is_first = !self.files.contains_key(file);
        let doubt = (is_first && self.sources.is_newer_than_code(file))
            .then_some(" (the file is newer than the code)");
        let read = || self.sources.read(file).unwrap_or_default().lines().map(String::from).collect();
        let text = self.files.entry(file.into()).or_insert_with(read).get(index);
        let text = text.map(|text| format!("  {}", text.trim())).unwrap_or_default();
        Some(format!("// {}:{line}{}{text}", self.sources.shorten(file), doubt.unwrap_or_default()))
    }
}
