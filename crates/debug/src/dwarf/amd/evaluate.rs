//! Evaluating a location expression for one thread. Its stack holds places as well as numbers.

use machine::fault::Space;

use super::malformed;
use super::number::Number;
use super::operations::Op;
use super::place::{Place, Storage};
use crate::expression::call::Call;
use crate::target::code::Home;
use crate::value::{Error, Result};

/// The most operations that are carried out and parts that they make, together. Only a damaged expression needs more.
const MAX_WORK: u64 = 1 << 14;

/// The numbers of AMD's address spaces. Each lane's private memory has one too, from `FIRST_LANE` on.
pub mod space {
    pub const GLOBAL: u64 = 0;
    pub const GENERIC: u64 = 1;
    pub const LOCAL: u64 = 3;
    pub const PRIVATE_LANE: u64 = 5;
    pub const PRIVATE_WAVE: u64 = 6;
    pub const FIRST_LANE: u64 = 0x20;
}

#[derive(Clone)]
enum Item {
    Number(Number),
    Place(Place),
    /// A composite to which more pieces may be added.
    Pieces(Place),
}

struct Machine<'m, 'a> {
    call: &'m mut Call<'a>,
    stack: Vec<Item>,
    work: u64,
}

pub fn evaluate(ops: &[Op], call: &mut Call<'_>) -> Result<Place> {
    let (mut machine, mut next) = (Machine { call, stack: Vec::new(), work: 0 }, 0);
    while let Some(op) = ops.get(next) {
        machine.charge(1)?;
        next = match *op {
            Op::Skip(target) => target,
            Op::Branch(target) if machine.integer()?.bits != 0 => target,
            Op::Branch(_) => next + 1,
            _ => machine.apply(op).map(|()| next + 1)?,
        };
    }
    match machine.stack.pop_if(|item| matches!(item, Item::Pieces(_))) {
        Some(Item::Pieces(place)) => Ok(place),
        _ if machine.stack.is_empty() => Err(Error::Unavailable),
        _ => machine.place(),
    }
}

impl Machine<'_, '_> {
    fn charge(&mut self, work: u64) -> Result<()> {
        self.work = self.work.saturating_add(work);
        if self.work > MAX_WORK { Err(malformed()) } else { Ok(()) }
    }

    fn pop(&mut self) -> Result<Item> {
        self.stack.pop().ok_or_else(malformed)
    }

    /// A place in memory counts as its address.
    fn number(&mut self) -> Result<Number> {
        match self.pop()? {
            Item::Number(number) => Ok(number),
            Item::Place(place) => place.address().map(Number::generic).ok_or(Error::Unavailable),
            Item::Pieces(_) => Err(malformed()),
        }
    }

    fn integer(&mut self) -> Result<Number> {
        Some(self.number()?).filter(|number| !number.is_float()).ok_or(Error::Unavailable)
    }

    /// A number counts as an address.
    fn place(&mut self) -> Result<Place> {
        match self.pop()? {
            Item::Number(number) => Ok(self.in_space(space::GLOBAL, number.bits).into()),
            Item::Place(place) => self.charge(place.parts() as u64).map(|()| place),
            Item::Pieces(_) => Err(malformed()),
        }
    }

    /// What a thread cannot reach, such as the private memory of other lanes, is undefined.
    fn in_space(&self, number: u64, address: u64) -> Storage {
        let (device, own) = (self.call.thread.device(), u64::from(self.call.thread.geometry().lane));
        let at = |space, address| Storage::Memory(device.generic(space, address));
        match number {
            // Nothing global lies so low. It is an offset in a space that the compiler has not named.
            space::GLOBAL | space::GENERIC if address <= u32::MAX.into() => Storage::Undefined,
            space::GLOBAL | space::GENERIC => at(None, address),
            space::LOCAL => at(Some(Space::Shared), address),
            space::PRIVATE_LANE => at(Some(Space::Local), address),
            // A wave's memory has a word of each lane in turn.
            space::PRIVATE_WAVE => {
                let (word, lanes) = (address / 4, u64::from(device.warp_size.max(1)));
                let is_own = word % lanes == own;
                if is_own {
                    at(Some(Space::Local), word / lanes * 4 + address % 4)
                } else {
                    Storage::Undefined
                }
            }
            _ if number == space::FIRST_LANE + own => at(Some(Space::Local), address),
            _ => Storage::Undefined,
        }
    }

    fn apply(&mut self, op: &Op) -> Result<()> {
        let stored = |storage: Storage| Item::Place(storage.into());
        let item = match *op {
            Op::Number(number) => Item::Number(number),
            Op::Address(address) => Item::Number(Number::generic(address)),
            Op::Lane => Item::Number(Number::generic(self.call.thread.geometry().lane.into())),
            Op::Register(register) => stored(register.map_or(Storage::Undefined, Storage::Register)),
            Op::Frame => stored(Storage::Memory(self.call.address(Home::Frame(0))?)),
            Op::Result => {
                Item::Number(Number::generic(self.call.result_address().ok_or(Error::Unavailable)?))
            }
            Op::Implicit(ref bytes) => stored(Storage::Implicit(bytes.clone())),
            Op::Undefined => stored(Storage::Undefined),
            Op::Pick(index) => {
                let item = self.stack.iter().nth_back(index.into()).ok_or_else(malformed)?.clone();
                if let Item::Place(place) | Item::Pieces(place) = &item {
                    self.charge(place.parts() as u64)?;
                }
                item
            }
            Op::Drop => return self.pop().map(drop),
            Op::Swap => return self.rotate(2),
            Op::Rotate => return self.rotate(3),
            Op::Skip(_) | Op::Branch(_) => return Ok(()),
            Op::Compute(arithmetic) => {
                let (top, second) = (self.integer()?, self.integer()?);
                Item::Number(arithmetic(second, top).ok_or(Error::DivisionByZero)?)
            }
            Op::Absolute => {
                let number = self.integer()?;
                Item::Number(Number::new(number.signed().unsigned_abs() as u64, number.base))
            }
            Op::Convert(Some(base)) if base.is_float => return Err(Error::Unavailable),
            Op::Convert(base) => Item::Number(Number::new(self.integer()?.bits, base)),
            Op::Reinterpret(base) => Item::Number(Number::new(self.number()?.bits, base)),
            Op::Load(size, base) => {
                let mut bytes = [0; size_of::<u64>()];
                let wanted = bytes.get_mut(..size.into()).ok_or(Error::Unavailable)?;
                self.place()?.read(self.call, 0, wanted)?;
                Item::Number(Number::from_bytes(&bytes, base))
            }
            Op::InSpace => {
                let (space, address) = (self.integer()?, self.integer()?);
                stored(self.in_space(space.bits, address.bits))
            }
            Op::StackValue => match self.number() {
                Ok(number) => stored(Storage::Implicit(number.bits.to_le_bytes()[..number.size()].into())),
                // The other pieces may still be known.
                Err(Error::Unavailable) => stored(Storage::Undefined),
                Err(error) => return Err(error),
            },
            Op::Offset(unit) => {
                let bits = self.integer()?.signed() * i128::from(unit);
                Item::Place(self.place()?.moved(bits).ok_or_else(malformed)?)
            }
            Op::Piece { bits, start } => Item::Pieces(self.add_piece(start, bits)?),
            Op::PieceEnd => match self.pop()? {
                Item::Pieces(place) => Item::Place(place),
                _ => return Err(malformed()),
            },
            Op::Extend { bits, count } => {
                let piece = self.place()?.slice(0, bits);
                Item::Place(self.composite(count, |_| piece.clone())?)
            }
            Op::Select { bits, count } => {
                let (mask, if_set, if_clear) = (self.integer()?.bits, self.place()?, self.place()?);
                self.charge(count.saturating_mul((if_set.parts() + if_clear.parts()) as u64))?;
                let chosen =
                    |index: u64| if mask.unbounded_shr(index as u32) & 1 == 1 { &if_set } else { &if_clear };
                Item::Place(
                    self.composite(count, |index| chosen(index).slice(index.saturating_mul(bits), bits))?,
                )
            }
        };
        self.stack.push(item);
        Ok(())
    }

    /// Puts the top item beneath the others of the top `count`.
    fn rotate(&mut self, count: usize) -> Result<()> {
        let first = self.stack.len().checked_sub(count).ok_or_else(malformed)?;
        self.stack[first..].rotate_right(1);
        Ok(())
    }

    /// A piece without a place of its own is undefined.
    fn add_piece(&mut self, start: u64, bits: u64) -> Result<Place> {
        let place = match self.stack.last() {
            None | Some(Item::Pieces(_)) => Storage::Undefined.into(),
            Some(_) => self.place()?,
        };
        let mut pieces = match self.stack.pop_if(|item| matches!(item, Item::Pieces(_))) {
            Some(Item::Pieces(pieces)) => pieces,
            _ => Place::default(),
        };
        pieces.append(place.slice(start, bits));
        Ok(pieces)
    }

    fn composite(&mut self, count: u64, piece: impl Fn(u64) -> Place) -> Result<Place> {
        let mut whole = Place::default();
        for index in 0..count {
            let piece = piece(index);
            self.charge(1 + piece.parts() as u64)?;
            whole.append(piece);
        }
        Ok(whole)
    }
}
