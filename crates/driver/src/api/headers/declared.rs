//! C types as a compiler lays them out, read from the debug information of a file that names them.

use std::path::Path;
use std::process::Command;

use gimli::{EndianSlice, EntriesTreeNode, NativeEndian, Unit, UnitOffset};
use object::{Object, ObjectSection};

type Reader<'a> = EndianSlice<'a, NativeEndian>;

#[derive(Debug)]
pub enum Declared {
    /// `void`, or a structure that the header does not define.
    Unknown,
    Integer(usize),
    Float(usize),
    Pointer(Box<Declared>),
    Array(Box<Declared>, usize),
    /// A structure or a union, with the offset of each member.
    Record {
        size: usize,
        members: Vec<(usize, Declared)>,
    },
    Function {
        parameters: Vec<Declared>,
        returns: Box<Declared>,
    },
}

impl Declared {
    pub fn size(&self) -> usize {
        match *self {
            Self::Unknown | Self::Function { .. } => 0,
            Self::Integer(size) | Self::Float(size) | Self::Record { size, .. } => size,
            Self::Pointer(_) => size_of::<usize>(),
            Self::Array(ref element, count) => element.size() * count,
        }
    }
}

/// Runs the C compiler on `source` with the headers in `include`, and gives what it writes.
pub fn compile(source: &str, include: &Path, flags: &[&str]) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    let (input, output) = (folder.path().join("names.c"), folder.path().join("output"));
    std::fs::write(&input, source).unwrap();
    let mut gcc = Command::new("gcc");
    let ran =
        gcc.arg("-w").arg("-I").arg(include).args(flags).arg(input).arg("-o").arg(&output).output().unwrap();
    assert!(ran.status.success(), "{}", String::from_utf8_lossy(&ran.stderr));
    std::fs::read(output).unwrap()
}

/// The type of each variable that `source` defines, in order.
pub fn variables(source: &str, include: &Path) -> Vec<Declared> {
    let library = compile(source, include, &["-g", "-shared", "-nostdlib"]);
    let file = object::File::parse(&*library).unwrap();
    let section = |id: gimli::SectionId| {
        let bytes = file.section_by_name(id.name()).map_or(Ok(&[][..]), |section| section.data());
        bytes.map(|bytes| Reader::new(bytes, NativeEndian))
    };
    let dwarf = gimli::Dwarf::load(section).unwrap();
    let unit = dwarf.unit(dwarf.units().next().unwrap().unwrap()).unwrap();
    let mut tree = unit.entries_tree(None).unwrap();
    children(tree.root().unwrap(), gimli::DW_TAG_variable, |variable| type_of(&unit, variable))
}

type Entry<'e, 'a> = gimli::DebuggingInformationEntry<'e, 'e, Reader<'a>>;

fn children<'a, T>(
    parent: EntriesTreeNode<'_, '_, '_, Reader<'a>>,
    tag: gimli::DwTag,
    read: impl Fn(&Entry<'_, 'a>) -> T,
) -> Vec<T> {
    let (mut all, mut found) = (parent.children(), Vec::new());
    while let Some(child) = all.next().unwrap() {
        found.extend((child.entry().tag() == tag).then(|| read(child.entry())));
    }
    found
}

fn number(entry: &Entry<'_, '_>, name: gimli::DwAt) -> Option<usize> {
    Some(entry.attr(name).unwrap()?.udata_value()? as usize)
}

fn type_of<'a>(unit: &Unit<Reader<'a>>, entry: &Entry<'_, 'a>) -> Declared {
    match entry.attr_value(gimli::DW_AT_type).unwrap() {
        Some(gimli::AttributeValue::UnitRef(offset)) => type_at(unit, offset),
        _ => Declared::Unknown,
    }
}

fn type_at(unit: &Unit<Reader<'_>>, offset: UnitOffset) -> Declared {
    let (entry, mut tree) = (unit.entry(offset).unwrap(), unit.entries_tree(Some(offset)).unwrap());
    let (node, inner) = (tree.root().unwrap(), type_of(unit, &entry));
    let is_float = number(&entry, gimli::DW_AT_encoding) == Some(gimli::DW_ATE_float.0.into());
    match (entry.tag(), number(&entry, gimli::DW_AT_byte_size)) {
        (gimli::DW_TAG_base_type, Some(size)) if is_float => Declared::Float(size),
        (gimli::DW_TAG_base_type | gimli::DW_TAG_enumeration_type, Some(size)) => Declared::Integer(size),
        (gimli::DW_TAG_pointer_type, _) => Declared::Pointer(inner.into()),
        (gimli::DW_TAG_array_type, _) => {
            let length = |axis: &Entry| number(axis, gimli::DW_AT_upper_bound).map_or(0, |last| last + 1);
            Declared::Array(
                inner.into(),
                children(node, gimli::DW_TAG_subrange_type, length).iter().product(),
            )
        }
        (gimli::DW_TAG_structure_type | gimli::DW_TAG_union_type, Some(size)) => {
            let members = children(node, gimli::DW_TAG_member, |member| {
                (number(member, gimli::DW_AT_data_member_location).unwrap_or(0), type_of(unit, member))
            });
            Declared::Record { size, members }
        }
        (gimli::DW_TAG_subroutine_type, _) => Declared::Function {
            parameters: children(node, gimli::DW_TAG_formal_parameter, |parameter| type_of(unit, parameter)),
            returns: inner.into(),
        },
        // Aliases and qualifiers.
        _ => inner,
    }
}
