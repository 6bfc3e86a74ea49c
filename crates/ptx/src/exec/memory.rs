//! Decoding loads and stores. `transfer` moves the data.

use std::sync::atomic::{Ordering, fence};

use machine::fault::{Access, Space};
use machine::memory::Class;
use machine::observe::Strength;

use super::Opcode;
use super::address::{Reference, take_cache_hints, take_space};
use super::atomic::{take_order, take_scope};
use super::lane_by_lane::{self, Format};
use super::transfer::{Argument, Load, StackLoad, StackStore, Store};
use crate::code::Detail;
use crate::compiled::{Meaning, Table};
use crate::dataflow::Rule;
use crate::lower::{Decoded, Instruction, Mark, Pointer, Reject, Value, Width};
use crate::syntax::{Operand, ScalarType};
use crate::warp::Request;

pub const OPCODES: &[Opcode] = &[("ld", ld), ("ldu", ld), ("st", st)];

/// The type of one element of a move. 128 bits are two elements of 64.
#[derive(Clone, Copy)]
pub struct Element(ScalarType);

/// Evaluates `body` with `E` as the Rust type in which an element moves.
macro_rules! with_type {
    ($element:expr, $E:ident => $body:expr) => {
        match ($element.size(), $element.format().signed) {
            (1, true) => with_type!(@ i8, $E => $body),
            (2, true) => with_type!(@ i16, $E => $body),
            _ => with_type!(unsigned $element, $E => $body),
        }
    };
    (unsigned $element:expr, $E:ident => $body:expr) => {
        match $element.size() {
            1 => with_type!(@ u8, $E => $body),
            2 => with_type!(@ u16, $E => $body),
            4 => with_type!(@ u32, $E => $body),
            _ => with_type!(@ u64, $E => $body),
        }
    };
    (@ $type:ty, $E:ident => $body:expr) => {{
        type $E = $type;
        $body
    }};
}

impl Element {
    pub const BYTE: Element = Element(ScalarType::U8);
    pub const FLOAT: Element = Element(ScalarType::F32);
    pub const DOUBLE: Element = Element(ScalarType::F64);
    pub const WORD: Element = Element(ScalarType::B32);
    pub const DOUBLE_WORD: Element = Element(ScalarType::B64);

    pub fn of(ty: ScalarType) -> Result<Element, Reject> {
        match ty {
            ScalarType::Pred | ScalarType::Opaque => Err(Reject::Unsupported),
            ScalarType::B128 => Ok(Element::DOUBLE_WORD),
            _ => Ok(Element(ty)),
        }
    }

    pub fn size(self) -> u32 {
        self.0.size()
    }

    fn format(self) -> Format {
        Format {
            size: self.size(),
            signed: matches!(self.0, ScalarType::S8 | ScalarType::S16 | ScalarType::S32),
        }
    }

    pub fn temporary(self, i: &mut Instruction) -> Value {
        if self.size() == 8 { i.temporary::<u64>() } else { i.temporary::<u32>() }
    }

    pub fn read(self, i: &mut Instruction, operand: &Operand) -> Result<Value, Reject> {
        match self.0 {
            ScalarType::F32 => i.read_operand::<f32>(operand),
            ScalarType::F64 => i.read_operand::<f64>(operand),
            _ if self.size() == 8 => i.read_operand::<u64>(operand),
            _ => i.read_operand::<u32>(operand),
        }
    }

    pub fn write(self, i: &mut Instruction, operand: &Operand) -> Result<Value, Reject> {
        match self.format() {
            Format { size: 8, .. } => i.write_operand::<u64>(operand),
            Format { signed: true, .. } => i.write_operand::<i32>(operand),
            Format { signed: false, .. } => i.write_operand::<u32>(operand),
        }
    }

    pub fn read_all(self, i: &mut Instruction, vector: &Operand, count: usize) -> Result<Vec<Value>, Reject> {
        elements(i, vector, count)?.iter().map(|element| self.read(i, element)).collect()
    }

    pub fn write_all(
        self,
        i: &mut Instruction,
        vector: &Operand,
        count: usize,
    ) -> Result<Vec<Value>, Reject> {
        elements(i, vector, count)?.iter().map(|element| self.write(i, element)).collect()
    }
}

fn elements(i: &mut Instruction, vector: &Operand, count: usize) -> Result<Vec<Operand>, Reject> {
    let elements =
        if matches!(vector, Operand::Sink) { vec![Operand::Sink; count] } else { i.elements(vector) };
    let found = elements.len();
    if found == count {
        Ok(elements)
    } else if (count, found) == (1, 2) && matches!(vector, Operand::Name(_)) {
        Err(Reject::Needs("a 128-bit register as an operand of a narrower type".into()))
    } else {
        Err(Reject::Invalid(format!("it moves {count} values but names {found}")))
    }
}

/// The modifiers that loads and stores share.
struct Form {
    space: Option<Space>,
    element: Element,
    count: usize,
    /// Unless it is plain, other threads may be watching, so each lane's bytes must move at once.
    strength: Strength,
}

impl Form {
    fn take(i: &mut Instruction) -> Result<Form, Reject> {
        let space = take_space(i);
        let has_policy = take_cache_hints(i);
        i.expect_operands(2 + usize::from(has_policy))?;
        i.take("weak");
        i.take("mmio");
        let (is_volatile, order, scope) = (i.take("volatile"), take_order(i), take_scope(i));
        let strength = match order {
            _ if space == Some(Space::Local) => Strength::Plain,
            Some(order) => Strength::Atomic { order, scope },
            None if is_volatile => Strength::Volatile { polls: false },
            None => Strength::Plain,
        };
        let count = i.choose(&[("v2", 2), ("v4", 4)]);
        let ty = i.take_type()?;
        let count = if ty == ScalarType::B128 { 2 } else { count.unwrap_or(1) };
        Ok(Form { space, element: Element::of(ty)?, count, strength })
    }

    /// Where the access lies in the frame or among the arguments, if that is known and within its variable.
    fn fixed_place(&self, pointer: Pointer, space: Space) -> Option<u32> {
        let Pointer::Named(storage, offset) = pointer else { return None };
        let may_be_on_stack = matches!(self.space, None | Some(Space::Local | Space::Parameter));
        let size = self.element.size() * self.count as u32;
        storage.locate(offset, size).filter(|_| storage.space == space && may_be_on_stack)
    }

    fn request(&self, space: Option<Space>, access: Access) -> Request<'static> {
        Request {
            strength: self.strength,
            ..Request::new(space, access, self.element.size() * self.count as u32)
        }
    }

    fn mark(&self) -> Mark {
        if matches!(self.strength, Strength::Volatile { .. }) { Mark::Volatile } else { Mark::None }
    }
}

fn at(offset: u32, count: usize) -> Detail {
    Detail { offset: offset.into(), count: count as u8, ..Detail::default() }
}

pub fn load_from_stack(i: &mut Instruction, element: Element, destinations: &[Value], offset: u32) {
    with_type!(element, E => i.emit_simd::<StackLoad<E>>(destinations, &[], at(offset, destinations.len())));
    i.follow(Rule::FromStack(element.format()));
}

pub fn store_to_stack(i: &mut Instruction, element: Element, values: &[Value], offset: u32) {
    with_type!(unsigned element, E => i.emit_simd::<StackStore<E>>(&[], values, at(offset, values.len())));
    i.follow(Rule::ToStack(element.format()));
}

fn detail(reference: &Reference, writes: bool, count: usize) -> Detail {
    let class = Class { space: reference.space, writes };
    Detail { offset: reference.offset as u64, class, count: count as u8 }
}

/// Emits a plain load of up to four consecutive elements.
pub fn load(i: &mut Instruction, element: Element, destinations: &[Value], reference: &Reference) {
    let (reads, detail) = ([reference.base], detail(reference, false, destinations.len()));
    match reference.base.width() {
        Width::Narrow => with_type!(element, E => i.emit_simd::<Load<E, u32>>(destinations, &reads, detail)),
        Width::Wide => with_type!(element, E => i.emit_simd::<Load<E, u64>>(destinations, &reads, detail)),
    }
    i.follow(Rule::Memory);
    let size = element.size() * destinations.len() as u32;
    i.means(Meaning::Load(element.format()));
    i.touches(Request::new(reference.space, Access::Read, size), Some(0), None);
}

/// Emits a plain store of up to four consecutive elements.
pub fn store(i: &mut Instruction, element: Element, values: &[Value], reference: &Reference) {
    let (reads, detail) = ([values, &[reference.base]].concat(), detail(reference, true, values.len()));
    match reference.base.width() {
        Width::Narrow => with_type!(unsigned element, E => i.emit_simd::<Store<E, u32>>(&[], &reads, detail)),
        Width::Wide => with_type!(unsigned element, E => i.emit_simd::<Store<E, u64>>(&[], &reads, detail)),
    }
    i.follow(Rule::Memory);
    let size = element.size() * values.len() as u32;
    i.means(Meaning::Store(element.format()));
    i.touches(Request::new(reference.space, Access::Write, size), Some(values.len()), None);
}

fn ld(i: &mut Instruction) -> Decoded {
    let form = Form::take(i)?;
    let (element, pointer) = (form.element, i.pointer(1)?);
    let destinations = element.write_all(i, i.operand(0)?, form.count)?;
    if let Some(offset) = form.fixed_place(pointer, Space::Local) {
        load_from_stack(i, element, &destinations, offset);
        i.touches(form.request(Some(Space::Local), Access::Read), None, None);
    } else if let Some(offset) = form.fixed_place(pointer, Space::Parameter) {
        with_type!(element, E => i.emit_simd::<Argument<E>>(&destinations, &[], at(offset, form.count)));
        if element.size() >= 4 {
            i.means(Meaning::Input(Table::Arguments, offset));
        }
    } else if form.strength != Strength::Plain {
        let (address, space) = Reference::whole(i, 1, form.space)?;
        let is_atomic_word =
            matches!(form.strength, Strength::Atomic { .. }) && (element.size(), form.count) == (4, 1);
        let request = Request { may_overhang: is_atomic_word, ..form.request(space, Access::Read) };
        i.emit_closure(&destinations, &[address], move |exec, op| {
            let addresses = *exec.row(op.slots[form.count]);
            lane_by_lane::load(exec, op, request, element.format(), &op.slots[..form.count], &addresses);
            fence(Ordering::Acquire);
            lane_by_lane::observe_load(exec, op, element.format(), &op.slots[..form.count], &addresses);
        });
        i.follow(Rule::Memory);
        i.touches(request, Some(0), None);
        i.mark(form.mark());
    } else {
        let reference = Reference::new(i, pointer, form.space)?;
        load(i, element, &destinations, &reference);
    }
    Ok(())
}

fn st(i: &mut Instruction) -> Decoded {
    if i.take("async") {
        return super::bulk::store_or_reduce(i);
    }
    let form = Form::take(i)?;
    let (element, pointer) = (form.element, i.pointer(0)?);
    let mut reads = element.read_all(i, i.operand(1)?, form.count)?;
    if let Some(offset) = form.fixed_place(pointer, Space::Local) {
        store_to_stack(i, element, &reads, offset);
        i.touches(form.request(Some(Space::Local), Access::Write), None, None);
        return Ok(());
    }
    if form.strength != Strength::Plain {
        let (address, space) = Reference::whole(i, 0, form.space)?;
        let request = form.request(space, Access::Write);
        reads.push(address);
        i.emit_closure(&[], &reads, move |exec, op| {
            let addresses = *exec.row(op.slots[form.count]);
            fence(Ordering::Release);
            lane_by_lane::store(exec, op, request, element.size(), &op.slots[..form.count], &addresses);
        });
        i.touches(request, Some(form.count), None);
        i.mark(form.mark());
        i.follow(Rule::Memory);
    } else {
        let reference = Reference::new(i, pointer, form.space)?;
        store(i, element, &reads, &reference);
    }
    Ok(())
}
