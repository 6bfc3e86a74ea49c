//! One real call of one thread, as it would be after the writes that an expression has made so far.

use crate::dwarf::location::{Case, Location, Part, Source};
use crate::target::code::Home;
use crate::target::{Change, ThreadId, ThreadView};
use crate::value::scalar::from_bytes;
use crate::value::{Error, Result};

pub struct Call<'a> {
    pub thread: &'a mut dyn ThreadView,
    depth: u32,
    memory: Vec<(u64, Vec<u8>)>,
    /// Each with its lane, unless that is the thread's own.
    registers: Vec<(Option<u32>, u32, u64)>,
}

/// What a [`Source`] gives for one thread.
#[derive(Clone, Copy, PartialEq)]
enum Held<'l> {
    /// With how many of their bytes are known.
    Bits(u64, u64),
    Bytes(&'l [u8]),
    At(u64),
}

impl<'a> Call<'a> {
    pub fn new(thread: &'a mut dyn ThreadView, depth: u32) -> Call<'a> {
        Call { thread, depth, memory: Vec::new(), registers: Vec::new() }
    }

    pub fn into_changes(self, thread: Option<ThreadId>) -> Vec<Change> {
        let memory =
            self.memory.into_iter().map(|(address, bytes)| Change::Memory { thread, address, bytes });
        let register = |(lane, register, value): (Option<u32>, u32, u64)| {
            let thread = ThreadId { lane: lane.unwrap_or(thread?.lane), ..thread? };
            Some(Change::Register { thread, depth: self.depth, register, value })
        };
        memory.chain(self.registers.iter().copied().filter_map(register)).collect()
    }

    fn register(&self, index: u32) -> Option<u64> {
        self.lane_register(None, index)
    }

    fn other_lane(&self, lane: Option<u32>) -> Option<u32> {
        lane.filter(|&lane| lane != self.thread.geometry().lane)
    }

    /// A register of the thread's own, or of some lane of its warp.
    pub fn lane_register(&self, lane: Option<u32>, index: u32) -> Option<u64> {
        let lane = self.other_lane(lane);
        let written = self.registers.iter().rfind(|write| (write.0, write.1) == (lane, index));
        written.map(|write| write.2).or_else(|| self.thread.register(lane, self.depth, index))
    }

    pub fn set_lane_register(&mut self, lane: Option<u32>, index: u32, value: u64) {
        let lane = self.other_lane(lane);
        self.registers.retain(|write| (write.0, write.1) != (lane, index));
        self.registers.push((lane, index, value));
    }

    /// What the caller's first two registers pointed to as it made the call, which in machine code is a large result.
    pub fn result_address(&self) -> Option<u64> {
        let word = |index| self.thread.register(None, self.depth + 1, index);
        Some(word(0)? | word(1)? << 32)
    }

    pub fn address(&self, home: Home) -> Result<u64> {
        match home {
            Home::At(address) => Ok(address),
            Home::Frame(offset) => {
                Ok(self.thread.frame(self.depth).ok_or(Error::NoFrame)?.1.wrapping_add(offset))
            }
        }
    }

    pub fn read(&mut self, address: u64, into: &mut [u8]) -> Result<()> {
        if !into.is_empty() {
            self.thread.read(address, into)?;
        }
        for (start, bytes) in &self.memory {
            for (byte, index) in into.iter_mut().zip(0..) {
                let offset = address.wrapping_add(index).wrapping_sub(*start);
                *byte = bytes.get(offset as usize).copied().unwrap_or(*byte);
            }
        }
        Ok(())
    }

    pub fn write(&mut self, address: u64, bytes: &[u8]) -> Result<()> {
        // Finding a bad address now keeps the expression's other writes from being made.
        self.read(address, &mut vec![0; bytes.len()])?;
        self.memory.push((address, bytes.to_vec()));
        Ok(())
    }

    fn held<'l>(&self, source: &'l Source, size: u64) -> Option<Held<'l>> {
        let bits = |bits: u64, bytes: u64| Held::Bits(bits & u64::MAX >> (64 - 8 * bytes.clamp(1, 8)), bytes);
        Some(match source {
            Source::Register { index, bytes } => bits(self.register(*index)?, size.min((*bytes).into())),
            Source::Sum { register, addend } => {
                bits(self.register(*register)?.wrapping_add_signed(*addend), size.min(8))
            }
            Source::Indirect { register, addend } => {
                Held::At(self.register(*register)?.wrapping_add_signed(*addend))
            }
            Source::Memory(home) => Held::At(self.address(*home).ok()?),
            Source::Constant(bytes) if size <= 8 => {
                bits(from_bytes(bytes.get(..size as usize)?) as u64, size)
            }
            Source::Constant(bytes) => Held::Bytes(bytes),
        })
    }

    fn possible<'l>(&self, part: &'l Part) -> impl Iterator<Item = &'l Case> {
        let is_written = |&register: &u32| self.register(register).is_some();
        part.cases
            .iter()
            .filter(move |case| case.needs.iter().all(is_written) && !case.outdated_by.iter().any(is_written))
    }

    fn resolve<'l>(&self, part: &'l Part) -> Option<Held<'l>> {
        let size = part.bytes.end - part.bytes.start;
        let mut values =
            self.possible(part).map(|case| case.sources.iter().find_map(|source| self.held(source, size)));
        let first = values.next()??;
        values.all(|other| other == Some(first)).then_some(first)
    }

    /// The address of a variable, if the code uses it there and it is in one piece.
    pub fn memory_of(&mut self, location: &Location) -> Result<Option<u64>> {
        Ok(match location {
            Location::Memory(home) => Some(self.address(*home)?),
            Location::Parts(parts) => match &parts[..] {
                [part]
                    if part.bytes.start == 0
                        && part.cases.iter().flat_map(|case| &case.sources).any(Source::is_memory) =>
                {
                    if let Some(Held::At(address)) = self.resolve(part) {
                        Some(address)
                    } else {
                        None
                    }
                }
                _ => None,
            },
            Location::Computed(expression) => expression.place(self)?.address(),
            Location::Loaded(..) => None,
            Location::Unknown(error) => return Err(error.clone()),
        })
    }

    pub fn read_variable(&mut self, location: &Location, mut offset: u64, mut into: &mut [u8]) -> Result<()> {
        while !into.is_empty() {
            let (start, end, held) = match location {
                Location::Memory(home) => (0, u64::MAX, Held::At(self.address(*home)?)),
                Location::Loaded(home, source) => match self.held(source, 8) {
                    Some(held) => (0, u64::MAX, held),
                    None => (0, u64::MAX, Held::At(self.address(*home)?)),
                },
                Location::Parts(parts) => {
                    let mut covering = parts.iter().filter(|part| part.bytes.contains(&offset));
                    let known = covering
                        .find_map(|part| Some((part.bytes.start, part.bytes.end, self.resolve(part)?)));
                    known.ok_or(Error::Unavailable)?
                }
                Location::Computed(expression) => return expression.place(self)?.read(self, offset, into),
                Location::Unknown(error) => return Err(error.clone()),
            };
            let (piece, rest) = into.split_at_mut((end - offset).min(into.len() as u64) as usize);
            let range = (offset - start) as usize..((offset - start) as usize).saturating_add(piece.len());
            match held {
                Held::At(address) => self.read(address.wrapping_add(offset - start), piece)?,
                Held::Bytes(bytes) => piece.copy_from_slice(bytes.get(range).ok_or(Error::Unavailable)?),
                // A register that is too narrow does not say how it is to be extended.
                Held::Bits(bits, known) => {
                    let bytes = bits.to_le_bytes();
                    piece.copy_from_slice(bytes[..known as usize].get(range).ok_or(Error::Unavailable)?);
                }
            }
            (offset, into) = (offset + piece.len() as u64, rest);
        }
        Ok(())
    }

    /// Writes every register that holds the variable, since later code may use any of them. `above` is the byte that
    /// extends the new value in a wider one.
    pub fn write_variable(
        &mut self,
        location: &Location,
        offset: u64,
        bytes: &[u8],
        above: u8,
    ) -> Result<()> {
        let end = offset.saturating_add(bytes.len() as u64);
        self.read_variable(location, offset, &mut vec![0; bytes.len()])?;
        let holders: Vec<_> = match location {
            Location::Loaded(_, source) if self.held(source, 8).is_some() => vec![(0..end, source)],
            Location::Loaded(..) => {
                return Err(Error::invalid("The argument has not been loaded yet. Step once first."));
            }
            Location::Parts(parts) => {
                let touched = parts.iter().filter(|part| part.bytes.start < end && offset < part.bytes.end);
                let sources = |part| self.possible(part).flat_map(|case| &case.sources);
                touched.flat_map(|part| sources(part).map(|source| (part.bytes.clone(), source))).collect()
            }
            Location::Computed(expression) => return expression.place(self)?.write(self, offset, bytes),
            Location::Memory(_) | Location::Unknown(_) => Vec::new(),
        };
        for (range, source) in holders {
            let &Source::Register { index, bytes: width } = source else {
                return Err(Error::invalid("Left operand of assignment is not an lvalue."));
            };
            let mut contents = self.register(index).unwrap_or(0).to_le_bytes();
            for (byte, at) in contents.iter_mut().take(width.into()).zip(range.start..) {
                let new = at
                    .checked_sub(offset)
                    .filter(|_| at < range.end)
                    .and_then(|index| bytes.get(index as usize));
                *byte =
                    new.copied().unwrap_or(if at >= range.end && end == range.end { above } else { *byte });
            }
            self.set_lane_register(None, index, u64::from_le_bytes(contents));
        }
        Ok(())
    }
}
