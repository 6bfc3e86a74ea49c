//! Finding variables, enumerators and types outside the current function, by name.

use std::sync::Arc;

use gimli::DwTag;
use rustc_hash::FxHashMap;

use super::entry::{Entry, Tree};
use super::location::static_symbol;
use super::names::Path;

pub const TYPE_TAGS: [DwTag; 5] = [
    gimli::DW_TAG_structure_type,
    gimli::DW_TAG_class_type,
    gimli::DW_TAG_union_type,
    gimli::DW_TAG_enumeration_type,
    gimli::DW_TAG_typedef,
];

/// Entries by the last part of their [`Path::key`].
#[derive(Default)]
pub struct Index {
    by_name: FxHashMap<String, Vec<Item>>,
    /// The static variables of functions, by their symbols.
    pub statics: Vec<(String, u32)>,
}

struct Item {
    key: Vec<String>,
    entry: u32,
    /// Whether it is seen without its scope being named, as it may be after `using namespace`.
    is_open: bool,
}

impl Index {
    fn add(&mut self, path: &Path, entry: &Entry, is_open: bool) {
        let key = path.key();
        if let Some(name) = key.last() {
            self.by_name.entry(name.clone()).or_default().push(Item { key, entry: entry.index, is_open });
        }
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.by_name.keys().map(String::as_str)
    }

    /// The entries that a name means best in a context, with how far each is from being certain.
    pub fn find(&self, name: &[String], context: &[String]) -> Vec<(usize, u32)> {
        let distance = |item: &Item| match item.key.strip_suffix(name) {
            Some(scope) if context.starts_with(scope) => Some(context.len() - scope.len()),
            Some(_) if item.is_open || name.len() > 1 => Some(context.len() + 1),
            _ => None,
        };
        let items = name.last().and_then(|last| self.by_name.get(last)).into_iter().flatten();
        items.filter_map(|item| Some((distance(item)?, item.entry))).collect()
    }
}

impl Tree {
    /// Variables with one place or value for the whole program, and enumerators.
    pub fn variables(self: &Arc<Tree>) -> &Index {
        self.variables.get_or_init(|| {
            let mut index = Index::default();
            for entry in
                self.entries(&[gimli::DW_TAG_variable, gimli::DW_TAG_member, gimli::DW_TAG_enumerator])
            {
                add_variable(&mut index, &entry);
            }
            index
        })
    }

    pub fn types(self: &Arc<Tree>) -> &Index {
        self.types.get_or_init(|| {
            let mut index = Index::default();
            for entry in self.entries(&TYPE_TAGS) {
                Path::of(&entry).into_iter().for_each(|path| index.add(&path, &entry, true));
            }
            index
        })
    }
}

pub fn is_in_function(entry: &Entry) -> bool {
    entry.function().is_some()
}

fn add_variable(index: &mut Index, entry: &Entry) -> Option<()> {
    if entry.tag() == gimli::DW_TAG_enumerator {
        // Any enumerator may be named with its type, and old versions of DWARF do not say which must be.
        let (path, mut long) =
            (Path::of(entry)?, entry.parent().as_ref().and_then(Path::of).unwrap_or_default());
        long.0.push(path.last().to_owned());
        index.add(&path, entry, true);
        index.add(&long, entry, false);
    } else if let Some(symbol) = static_symbol(entry) {
        let is_local = symbol.contains("_ZZ");
        index.statics.extend(is_local.then_some((symbol, entry.index)));
        index.add(&Path::of(entry)?, entry, !is_local);
    } else if entry.has(gimli::DW_AT_const_value) && !is_in_function(entry) {
        index.add(&Path::of(entry)?, entry, entry.tag() == gimli::DW_TAG_variable);
    }
    Some(())
}
