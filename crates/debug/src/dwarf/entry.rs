//! The tree of entries in one file's DWARF. One quick pass finds its shape, and attributes are decoded on demand.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use gimli::{AttributeValue, DebugInfo, DebugInfoOffset, DwAt, DwTag, EndianSlice, LittleEndian, UnitHeader};
use report::text::printable;
use rustc_hash::FxHashMap;

use super::index::Index;
use crate::target::{FunctionId, Module, Pc, code};

pub type Slice<'a> = EndianSlice<'a, LittleEndian>;

/// How many abstract origins and specifications are followed in search of an attribute.
const MAX_INDIRECTIONS: usize = 8;

struct Unit {
    offset: DebugInfoOffset,
    abbreviations: gimli::Abbreviations,
    /// The index of its own entry.
    root: u32,
}

struct Node {
    offset: usize,
    unit: u32,
    tag: DwTag,
    parent: Option<u32>,
    /// The index after its last descendant.
    end: u32,
}

pub struct Tree {
    module: Arc<Module>,
    /// An index into [`Module::dwarf`].
    file: usize,
    units: Vec<Unit>,
    nodes: Vec<Node>,
    functions: OnceLock<FxHashMap<FunctionId, u32>>,
    pub(super) variables: OnceLock<Index>,
    pub(super) types: OnceLock<Index>,
}

impl Tree {
    /// Damaged sections give what comes before the damage.
    pub fn read(module: &Arc<Module>, file: usize) -> Arc<Tree> {
        let (mut units, mut nodes) = (Vec::new(), Vec::new());
        if scan(&module.dwarf[file], &mut units, &mut nodes).is_err() {
            nodes.retain(|node| (node.unit as usize) < units.len());
        }
        let (functions, variables, types) = Default::default();
        Arc::new(Tree { module: module.clone(), file, units, nodes, functions, variables, types })
    }

    pub fn dwarf(&self) -> &code::Dwarf {
        &self.module.dwarf[self.file]
    }

    /// Whether it describes machine code.
    pub fn is_linked(&self) -> bool {
        self.dwarf().linked.is_some()
    }

    pub fn entry(self: &Arc<Tree>, index: u32) -> Entry {
        Entry { tree: self.clone(), index }
    }

    pub fn entries<'a>(self: &'a Arc<Tree>, tags: &'a [DwTag]) -> impl Iterator<Item = Entry> + 'a {
        self.nodes
            .iter()
            .zip(0..)
            .filter(|(node, _)| tags.contains(&node.tag))
            .map(|(_, index)| self.entry(index))
    }

    /// The entry for a function's own code.
    pub fn function(self: &Arc<Tree>, id: FunctionId) -> Option<Entry> {
        let functions = self.functions.get_or_init(|| {
            let headings: FxHashMap<_, _> =
                self.module.functions.iter().map(|it| (it.pointer, it.id)).collect();
            let function = |entry: &Entry| match &self.dwarf().linked {
                Some(linked) => {
                    headings.get(&linked.base.wrapping_add(entry.address(gimli::DW_AT_low_pc)?)).copied()
                }
                None => Some(entry.pc(gimli::DW_AT_low_pc)?.function()),
            };
            let start = |entry: Entry| Some((function(&entry)?, entry.index));
            self.entries(&[gimli::DW_TAG_subprogram]).filter_map(start).collect()
        });
        functions.get(&id).map(|&index| self.entry(index))
    }
}

pub fn section<'a>(dwarf: &'a code::Dwarf, name: &str) -> Slice<'a> {
    EndianSlice::new(dwarf.sections.get(name).map_or(&[], Vec::as_slice), LittleEndian)
}

fn scan(dwarf: &code::Dwarf, units: &mut Vec<Unit>, nodes: &mut Vec<Node>) -> gimli::Result<()> {
    let mut headers = DebugInfo::from(section(dwarf, ".debug_info")).units();
    while let Some(header) = headers.next()? {
        let abbreviations = header.abbreviations(&section(dwarf, ".debug_abbrev").into())?;
        let offset = header.offset().as_debug_info_offset().ok_or(gimli::Error::UnsupportedOffset)?;
        let mut entries = header.entries_raw(&abbreviations, None)?;
        let (mut open, root) = (Vec::<u32>::new(), nodes.len() as u32);
        while !entries.is_empty() {
            let (offset, count) = (offset.0 + entries.next_offset().0, nodes.len() as u32);
            let Some(abbreviation) = entries.read_abbreviation()? else {
                open.pop().into_iter().for_each(|parent| nodes[parent as usize].end = count);
                continue;
            };
            entries.skip_attributes(abbreviation.attributes())?;
            let (unit, parent) = (units.len() as u32, open.last().copied());
            nodes.push(Node { offset, unit, tag: abbreviation.tag(), parent, end: count + 1 });
            open.extend(abbreviation.has_children().then_some(count));
        }
        let count = nodes.len() as u32;
        open.into_iter().for_each(|parent| nodes[parent as usize].end = count);
        units.push(Unit { offset, abbreviations, root });
    }
    Ok(())
}

#[derive(Clone)]
pub struct Entry {
    pub tree: Arc<Tree>,
    pub index: u32,
}

impl PartialEq for Entry {
    fn eq(&self, other: &Entry) -> bool {
        Arc::ptr_eq(&self.tree, &other.tree) && self.index == other.index
    }
}

impl Entry {
    fn node(&self) -> &Node {
        &self.tree.nodes[self.index as usize]
    }

    pub fn tag(&self) -> DwTag {
        self.node().tag
    }

    pub fn parent(&self) -> Option<Entry> {
        self.node().parent.map(|index| self.tree.entry(index))
    }

    pub fn ancestors(&self) -> impl Iterator<Item = Entry> + use<> {
        std::iter::successors(self.parent(), Entry::parent)
    }

    /// The function that it is declared in.
    pub fn function(&self) -> Option<Entry> {
        self.ancestors().find(|scope| scope.tag() == gimli::DW_TAG_subprogram)
    }

    pub fn unit(&self) -> Entry {
        self.tree.entry(self.tree.units[self.node().unit as usize].root)
    }

    pub fn children(&self) -> impl Iterator<Item = Entry> + '_ {
        let inside = |index: u32| (index < self.node().end).then(|| self.tree.entry(index));
        std::iter::successors(inside(self.index + 1), move |child| inside(child.node().end))
    }

    pub fn descendants(&self) -> impl Iterator<Item = Entry> + '_ {
        (self.index + 1..self.node().end).map(|index| self.tree.entry(index))
    }

    pub fn header(&self) -> Option<UnitHeader<Slice<'_>>> {
        let info = DebugInfo::from(section(self.tree.dwarf(), ".debug_info"));
        info.header_from_offset(self.tree.units[self.node().unit as usize].offset).ok()
    }

    /// One of its own attributes.
    pub fn attribute(&self, name: DwAt) -> Option<AttributeValue<Slice<'_>>> {
        let (unit, header) = (&self.tree.units[self.node().unit as usize], self.header()?);
        let offset = gimli::UnitOffset(self.node().offset - unit.offset.0);
        header.entry(&unit.abbreviations, offset).ok()?.attr_value(name).ok()?
    }

    pub fn has(&self, name: DwAt) -> bool {
        !matches!(self.attribute(name), None | Some(AttributeValue::Flag(false)))
    }

    pub fn number(&self, name: DwAt) -> Option<u64> {
        match self.attribute(name)? {
            AttributeValue::AddressClass(class) => Some(class.0),
            AttributeValue::Encoding(encoding) => Some(encoding.0.into()),
            AttributeValue::Accessibility(access) => Some(access.0.into()),
            AttributeValue::FileIndex(number) => Some(number),
            other => other.udata_value(),
        }
    }

    pub fn link(&self, name: DwAt) -> Option<Entry> {
        match self.attribute(name)? {
            AttributeValue::UnitRef(offset) => self.in_unit(offset),
            AttributeValue::DebugInfoRef(offset) => self.in_section(offset.0),
            _ => None,
        }
    }

    /// Another entry of its unit.
    pub fn in_unit(&self, offset: gimli::UnitOffset) -> Option<Entry> {
        self.in_section(self.tree.units[self.node().unit as usize].offset.0.checked_add(offset.0)?)
    }

    fn in_section(&self, offset: usize) -> Option<Entry> {
        let index = self.tree.nodes.binary_search_by_key(&offset, |node| node.offset).ok()?;
        Some(self.tree.entry(index as u32))
    }

    /// Itself, and then the entries that it is an instance or the definition of.
    pub fn descriptions(&self) -> impl Iterator<Item = Entry> + use<> {
        let links = [gimli::DW_AT_abstract_origin, gimli::DW_AT_specification];
        let origin = move |entry: &Entry| links.into_iter().find_map(|name| entry.link(name));
        std::iter::successors(Some(self.clone()), origin).take(MAX_INDIRECTIONS)
    }

    fn text(&self, name: DwAt) -> Option<String> {
        self.descriptions().find_map(|entry| Some(printable(&entry.string(name)?.to_string_lossy())))
    }

    pub fn name(&self) -> Option<String> {
        self.text(gimli::DW_AT_name)
    }

    /// Its mangled name if it has one, and otherwise its plain one.
    pub fn symbol(&self) -> Option<String> {
        let names = [gimli::DW_AT_MIPS_linkage_name, gimli::DW_AT_linkage_name, gimli::DW_AT_name];
        names.into_iter().find_map(|name| self.text(name))
    }

    pub fn line(&self) -> u64 {
        self.descriptions().find_map(|entry| entry.number(gimli::DW_AT_decl_line)).unwrap_or(0)
    }

    fn pc(&self, name: DwAt) -> Option<Pc> {
        if let AttributeValue::Addr(address) = self.attribute(name)? { Pc::at(address) } else { None }
    }

    /// The indices of the instructions of a block or an inlined call.
    pub fn instructions(&self) -> Option<Range<u32>> {
        Some(instructions_between(self.pc(gimli::DW_AT_low_pc)?, self.pc(gimli::DW_AT_high_pc)))
    }

    /// The bytes of a constant with this size.
    pub fn constant(&self, size: u64) -> Option<Vec<u8>> {
        self.descriptions().find_map(|entry| match entry.attribute(gimli::DW_AT_const_value)? {
            AttributeValue::Block(bytes) => bytes.get(..size as usize).map(<[u8]>::to_vec),
            _ => entry.integer()?.to_le_bytes().get(..size as usize).map(<[u8]>::to_vec),
        })
    }

    /// Its own constant value.
    pub fn integer(&self) -> Option<i128> {
        match self.attribute(gimli::DW_AT_const_value)? {
            AttributeValue::Sdata(number) => Some(number.into()),
            other => other.udata_value().map(i128::from),
        }
    }
}

/// nvcc sometimes names the end of a later function as the end of this one.
pub fn instructions_between(start: Pc, end: Option<Pc>) -> Range<u32> {
    let end = end.filter(|end| end.function() == start.function());
    start.index() as u32..end.map_or(u32::MAX, |end| end.index() as u32)
}
