//! Where a variable is at one instruction.

use std::collections::BTreeMap;
use std::ops::Range;

use gimli::{AttributeValue, DwOp, RawLocListEntry, Reader};

use super::amd;
use super::assignments::Assignments;
use super::bindings::{Bindings, Claim, Claims};
use super::entry::{Entry, Slice, instructions_between, section};
use super::flow::Flow;
use super::names::static_in;
use super::operands::{Effect, frame_offset};
use crate::target::code::{Home, Variable};
use crate::target::{Function, Pc};
use crate::value::types::Type;
use crate::value::{Error, Scalar};

#[derive(Clone, Debug)]
pub enum Location {
    Memory(Home),
    /// A parameter that the code loads once, and from then on uses from this register.
    Loaded(Home, Source),
    Parts(Vec<Part>),
    Computed(amd::Expression),
    Unknown(Error),
}

/// Some bytes of a variable.
#[derive(Clone, Debug)]
pub struct Part {
    pub bytes: Range<u64>,
    /// The part has a value only if all those that are possible for a thread agree on it.
    pub cases: Vec<Case>,
}

/// One assignment that can have been the last.
#[derive(Clone, Debug, Default)]
pub struct Case {
    /// Each holds the value that it assigned. There are none if that is lost.
    pub sources: Vec<Source>,
    /// It has not happened unless the thread has written this register.
    pub needs: Option<u32>,
    /// It was not the last if the thread has written any of these.
    pub outdated_by: Vec<u32>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Source {
    Register {
        index: u32,
        bytes: u8,
    },
    /// The value is a register's plus a constant.
    Sum {
        register: u32,
        addend: i64,
    },
    /// The address is.
    Indirect {
        register: u32,
        addend: i64,
    },
    Memory(Home),
    Constant(Vec<u8>),
}

impl Source {
    pub fn in_register(function: &Function, index: u32) -> Source {
        Source::Register { index, bytes: function.registers[index as usize].bytes.clamp(1, 8) }
    }

    pub fn is_memory(&self) -> bool {
        matches!(self, Source::Indirect { .. } | Source::Memory(_))
    }

    /// The register that it depends on.
    pub fn register(&self) -> Option<u32> {
        match *self {
            Source::Register { index: register, .. }
            | Source::Sum { register, .. }
            | Source::Indirect { register, .. } => Some(register),
            Source::Memory(_) | Source::Constant(_) => None,
        }
    }
}

impl Location {
    /// A whole value in any one of these, if those that have been written agree.
    pub fn among(size: u64, sources: impl IntoIterator<Item = Source>) -> Location {
        let case =
            |source: Source| Case { needs: source.register(), sources: vec![source], ..Case::default() };
        Location::Parts(vec![Part { bytes: 0..size, cases: sources.into_iter().map(case).collect() }])
    }

    /// That of an object of this size, to which the variable here points.
    pub fn pointed_to(self, size: u64) -> Location {
        let Location::Parts(mut parts) = self else { return Location::Unknown(Error::Unavailable) };
        for part in &mut parts {
            part.bytes = 0..size;
            for case in &mut part.cases {
                let registers =
                    case.sources.iter().filter(|source| matches!(source, Source::Register { .. }));
                let registers = registers.filter_map(Source::register);
                case.sources = registers.map(|register| Source::Indirect { register, addend: 0 }).collect();
            }
        }
        Location::Parts(parts)
    }

    /// That of a parameter of the instruction set's, with a register in which the code keeps it if there is one.
    pub fn of_parameter(parameter: &Variable, flow: &Flow) -> Option<Location> {
        let is_load = |effect: &Effect| matches!(effect, Effect::Load(symbol) if *symbol == parameter.symbol);
        let mut loads = flow.operands.iter().filter(|operands| is_load(&operands.effect));
        let register = loads.next().filter(|_| loads.next().is_none()).map(|load| load.writes[0]);
        let is_whole = |&register: &u32| {
            u64::from(flow.function.registers[register as usize].bytes) >= parameter.size
                && flow.definition(register).is_some()
        };
        Some(match register.filter(is_whole) {
            Some(register) => {
                Location::Loaded(parameter.home?, Source::in_register(&flow.function, register))
            }
            None => Location::Memory(parameter.home?),
        })
    }
}

/// The variable of the instruction set's that an entry is always at the start of, unless that is in a frame.
pub fn static_variable(entry: &Entry) -> Option<&Variable> {
    let mut bytes = entry.attribute(gimli::DW_AT_location)?.exprloc_value()?.0;
    let address = (bytes.read_u8().ok()? == gimli::DW_OP_addr.0).then(|| bytes.read_u64().ok())??;
    let (variable, _) = entry.tree.dwarf().variable_at(address)?;
    // The classes are those of constant, global and shared memory.
    let is_static = matches!(entry.number(gimli::DW_AT_address_class), Some(4 | 5 | 8));
    (is_static || matches!(variable.home, Some(Home::At(_))) && !super::index::is_in_function(entry))
        .then_some(variable)
}

/// The symbol of a variable that has one place for the whole program, or for a whole block.
pub fn static_symbol(entry: &Entry) -> Option<String> {
    if !entry.tree.is_linked() {
        return static_variable(entry).map(|variable| variable.symbol.clone());
    }
    let own = amd::is_static(entry).then(|| entry.symbol())??;
    Some(match entry.function().filter(|_| !own.starts_with("_Z")) {
        Some(_) => static_in(&amd::owner(entry).and_then(|owner| owner.symbol()).unwrap_or_default(), &own),
        None => own,
    })
}

/// An instruction, with the scope there of the variable that is wanted.
pub struct Site<'a> {
    pub flow: &'a Flow,
    pub instruction: u32,
    pub scope: Range<u32>,
    pub assignments: &'a dyn Fn() -> Assignments,
}

/// Some bytes of a variable, and where an expression puts them.
type Piece = (Range<u64>, Option<Source>);

pub fn locate(entry: &Entry, ty: &Type, site: Option<&Site<'_>>) -> Location {
    let size = ty.size();
    let reader = ExpressionReader { entry, flow: site.map(|site| site.flow), size };
    let claims = match entry.attribute(gimli::DW_AT_location) {
        Some(AttributeValue::Exprloc(expression)) => match reader.pieces(expression.0) {
            Ok(pieces) => match &pieces[..] {
                [(bytes, Some(Source::Memory(home)))] if *bytes == (0..size) => {
                    return in_memory(*home, ty, site);
                }
                _ => pieces
                    .into_iter()
                    .filter_map(|(bytes, source)| Some((bytes, Claims::Always(source?))))
                    .collect(),
            },
            Err(error) => return Location::Unknown(error),
        },
        Some(AttributeValue::LocationListsRef(offset)) => reader.list(offset).unwrap_or_default(),
        _ => match entry.constant(size) {
            Some(bytes) => return Location::among(size, [Source::Constant(bytes)]),
            None => Vec::new(),
        },
    };
    let Some(site) = site else { return Location::Unknown(Error::Unavailable) };
    let is_bool = ty.scalar() == Some(Scalar::Bool);
    let part = |(bytes, claims)| {
        let cases = Bindings::new(site, &claims, is_bool).cases(site.instruction);
        Part { bytes, cases }
    };
    Location::Parts(claims.into_iter().map(part).collect())
}

fn in_memory(home: Home, ty: &Type, site: Option<&Site<'_>>) -> Location {
    let Some(site) = site else { return Location::Memory(home) };
    let function = &site.flow.function;
    match function.parameters.iter().find(|parameter| parameter.home == Some(home)) {
        Some(parameter) if ty.scalar().is_some() => {
            Location::of_parameter(parameter, site.flow).unwrap_or(Location::Memory(home))
        }
        // The prologue has yet to store the arguments.
        None if matches!(home, Home::Frame(_)) && site.instruction < function.body => {
            Location::Unknown(Error::Unavailable)
        }
        _ => Location::Memory(moved_part(function, home).unwrap_or(home)),
    }
}

/// A checked function gives parts of a variable addresses of their own, and lists each as `SYMBOL+OFFSET`.
fn moved_part(function: &Function, home: Home) -> Option<Home> {
    function.variables.iter().find_map(|part| {
        let (symbol, offset) = part.symbol.split_once('+')?;
        let whole = function.variables.iter().find(|whole| whole.symbol == symbol)?;
        part.home.filter(|_| {
            whole.home.zip(offset.parse().ok()).map(|(start, offset)| moved(start, offset)) == Some(home)
        })
    })
}

/// Whether a variable has a place in the frame that no instruction uses.
pub fn is_untouched(entry: &Entry, size: u64, function: &Function) -> bool {
    let offset = || {
        let mut bytes = entry.attribute(gimli::DW_AT_location)?.exprloc_value()?.0;
        bytes.skip(1 + size_of::<u64>()).ok()?;
        (bytes.read_u8().ok()? == gimli::DW_OP_plus_uconst.0).then(|| bytes.read_uleb128().ok())?
    };
    offset().is_some_and(|start| {
        let mut used = function.instructions.iter().filter_map(|instruction| frame_offset(&instruction.text));
        !used.any(|offset| (start..start.saturating_add(size)).contains(&offset))
    })
}

/// That of a `bool` which only the source declares.
pub fn locate_undescribed(site: &Site<'_>) -> Location {
    let cases = Bindings::new(site, &Claims::List(Vec::new()), true).cases(site.instruction);
    Location::Parts(vec![Part { bytes: 0..1, cases }])
}

/// Reads expressions by hand, since CUDA's register numbers are their names in ASCII and too large for gimli.
struct ExpressionReader<'a> {
    entry: &'a Entry,
    flow: Option<&'a Flow>,
    size: u64,
}

impl ExpressionReader<'_> {
    /// What a list says of each piece that any of its entries has.
    fn list(&self, offset: gimli::LocationListsOffset) -> Option<Vec<(Range<u64>, Claims)>> {
        let dwarf = self.entry.tree.dwarf();
        let (old, new) = (section(dwarf, ".debug_loc"), section(dwarf, ".debug_loclists"));
        let lists = gimli::LocationLists::new(old.into(), new.into());
        let mut entries = lists.raw_locations(offset, self.entry.header()?.encoding()).ok()?;
        let mut tracks: BTreeMap<(u64, u64), Vec<Claim>> = BTreeMap::new();
        while let Some(entry) = entries.next().ok()? {
            let RawLocListEntry::AddressOrOffsetPair { begin, end, data } = entry else { return None };
            let range = instructions_between(Pc::at(begin)?, Pc::at(end));
            for (bytes, source) in self.pieces(data.0).unwrap_or(vec![(0..self.size, None)]) {
                let track = tracks.entry((bytes.start, bytes.end)).or_default();
                match track.last_mut() {
                    Some(last) if last.0.end == range.start && last.1 == source => last.0.end = range.end,
                    _ => track.push((range.clone(), source)),
                }
            }
        }
        Some(tracks.into_iter().map(|((start, end), track)| (start..end, Claims::List(track))).collect())
    }

    fn pieces(&self, mut bytes: Slice<'_>) -> Result<Vec<Piece>, Error> {
        let (mut pieces, mut start, mut top) = (Vec::new(), 0u64, None);
        while let Ok(code) = bytes.read_u8() {
            let unhandled = || Error::invalid(format!("Unhandled DWARF expression opcode {}", DwOp(code)));
            if DwOp(code) == gimli::DW_OP_piece {
                let end = start.saturating_add(bytes.read_uleb128().map_err(|_| unhandled())?);
                pieces.push((std::mem::replace(&mut start, end)..end, top.take()));
            } else {
                top = self.apply(DwOp(code), top, &mut bytes).ok_or_else(unhandled)?;
            }
        }
        Ok(if pieces.is_empty() { vec![(0..self.size, top)] } else { pieces })
    }

    /// Gives `None` for what is not understood, and `Some(None)` for a place that the code does not have.
    fn apply(&self, op: DwOp, top: Option<Source>, bytes: &mut Slice<'_>) -> Option<Option<Source>> {
        let constant = |number: i128| Some(Source::Constant(number.to_le_bytes().into()));
        Some(match (op, top) {
            (gimli::DW_OP_addr, None) => self.home(bytes.read_u64().ok()?).map(Source::Memory),
            (gimli::DW_OP_regx, None) => {
                let register = self.register(bytes.read_uleb128().ok()?);
                register.zip(self.flow).map(|(index, flow)| Source::in_register(&flow.function, index))
            }
            (gimli::DW_OP_bregx, None) => {
                let (register, addend) =
                    (self.register(bytes.read_uleb128().ok()?), bytes.read_sleb128().ok()?);
                register.map(|register| Source::Indirect { register, addend })
            }
            (gimli::DW_OP_plus_uconst, top) => {
                let more = bytes.read_uleb128().ok()?;
                match top {
                    Some(Source::Memory(home)) => Some(Source::Memory(moved(home, more))),
                    Some(Source::Indirect { register, addend }) => {
                        Some(Source::Indirect { register, addend: addend.wrapping_add_unsigned(more) })
                    }
                    None => None,
                    _ => return None,
                }
            }
            (gimli::DW_OP_deref, Some(Source::Register { index, .. })) => {
                Some(Source::Indirect { register: index, addend: 0 })
            }
            (gimli::DW_OP_constu, None) => constant(bytes.read_uleb128().ok()?.into()),
            (gimli::DW_OP_consts, None) => constant(bytes.read_sleb128().ok()?.into()),
            (_, None) if (gimli::DW_OP_lit0.0..=gimli::DW_OP_lit31.0).contains(&op.0) => {
                constant((op.0 - gimli::DW_OP_lit0.0).into())
            }
            (gimli::DW_OP_implicit_value, None) => {
                let length = bytes.read_uleb128().ok()?;
                Some(Source::Constant(bytes.split(length as usize).ok()?.to_vec()))
            }
            (gimli::DW_OP_stack_value, Some(Source::Indirect { register, addend })) => {
                Some(Source::Sum { register, addend })
            }
            (
                gimli::DW_OP_stack_value,
                top @ (None | Some(Source::Constant(_) | Source::Register { .. })),
            ) => top,
            _ => return None,
        })
    }

    fn register(&self, number: u64) -> Option<u32> {
        let spelling = number.to_be_bytes();
        self.flow?.register(std::str::from_utf8(&spelling).ok()?.trim_start_matches('\0'))
    }

    fn home(&self, address: u64) -> Option<Home> {
        let (variable, offset) = self.entry.tree.dwarf().variable_at(address)?;
        let declared = || {
            let function = &self.flow?.function;
            function
                .variables
                .iter()
                .chain(&function.parameters)
                .find(|own| own.symbol == variable.symbol)?
                .home
        };
        Some(moved(variable.home.or_else(declared)?, offset.into()))
    }
}

fn moved(home: Home, offset: u64) -> Home {
    match home {
        Home::At(address) => Home::At(address.wrapping_add(offset)),
        Home::Frame(address) => Home::Frame(address.wrapping_add(offset)),
    }
}
