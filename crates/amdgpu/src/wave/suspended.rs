//! A wave as a debugger reads and writes it.

use std::any::Any;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use lanes::Mask;
use machine::control::code::Pc;
use machine::control::state::{FrameState, LocalState, Path, RegisterState, WarpState};
use machine::control::{Calls, Suspended};
use machine::memory::Poison;
use machine::{Waiting, Warp};

use super::calls::{Call, Here};
use super::{Line, Place, Registers, State, Status, Wave};
use crate::Program;
use crate::isa::FRAME_POINTER;
use crate::kernel::{Kernel, Plan};
use crate::lower::{FIRST_VECTOR, SCC, Slot};

/// The registers in which a function's results come back, and those that point to a result which has no room there.
const RESULT_REGISTERS: u16 = 16;
const POINTER_REGISTERS: u16 = 2;

/// The calls that have led to an instruction.
pub struct Chain<'a> {
    state: &'a State,
    here: Here<'a>,
    /// How many of the innermost calls are left out, since they were made without the lanes in question.
    skipped: u32,
}

impl<'a> Chain<'a> {
    pub fn new(plan: &'a Plan, state: &'a State, instruction: u32) -> Chain<'a> {
        Chain { state, here: state.here(plan, instruction), skipped: 0 }
    }

    pub fn pc(&self) -> Pc {
        self.here.plan.program.pc(self.here.place)
    }

    /// Where a call is, and its registers. A caller's are those that it had when it made its call.
    fn call(&self, depth: u32) -> Option<(Place, &'a Registers)> {
        let Some(inside) = depth.checked_add(self.skipped)?.checked_sub(1) else {
            return Some((self.here.place, &self.state.registers));
        };
        let call = self.here.calls.iter().rev().nth(inside as usize)?;
        Some((call.from, call.registers.as_deref()?))
    }

    /// What began a call, unless that is the kernel.
    fn entry(&self, depth: u32) -> Option<&'a Call> {
        self.here.calls.iter().rev().nth(depth as usize + self.skipped as usize)
    }

    /// The lanes that are in a call.
    fn lanes(&self, depth: u32) -> Mask {
        let entries = (depth..self.count()).filter_map(|depth| self.entry(depth)?.registers.as_ref());
        entries.fold(self.state.present, |lanes, registers| lanes & registers.exec())
    }

    /// Where a call's frame starts. That is the stack pointer at the call unless the function has set its frame pointer,
    /// which it has not yet in its prologue, no longer in its epilogue, and never in an optimised leaf.
    fn frame_start(&self, depth: u32, registers: &Registers) -> u32 {
        let pointer = |registers: &Registers| self.here.plan.stack_bytes(registers, FRAME_POINTER);
        match self.entry(depth) {
            None => 0,
            Some(call) if call.registers.as_deref().map(pointer) == Some(pointer(registers)) => call.stack,
            Some(_) => pointer(registers),
        }
    }

    fn slot(&self, depth: u32, register: u32) -> Option<(Slot, &'a Registers)> {
        let (place, registers) = self.call(depth)?;
        let program = &self.here.plan.program;
        let &(slot, _) = program.function(place.function).registers(program).get(register as usize)?;
        (slot.register() < registers.count()).then_some((slot, registers))
    }

    /// Where a generic address lies in scratch memory, if that many bytes from there could be a lane's.
    fn local(&self, address: u64, length: usize) -> Option<usize> {
        let start = usize::try_from(address.checked_sub(self.here.plan.program.windows().local)?).ok()?;
        (start.checked_add(length)? <= self.extent()).then_some(start)
    }

    /// The bytes of scratch memory that are shown, which takes in a frame that has not been touched yet.
    fn extent(&self) -> usize {
        let top = self.here.plan.stack_bytes(&self.state.registers, crate::isa::STACK_POINTER);
        let top = if self.here.calls.is_empty() { 0 } else { top };
        self.state
            .scratch_bytes()
            .max(top.max(self.here.plan.descriptor().private_bytes).min(1 << 19) as usize)
    }

    fn byte(&self, lane: usize, address: usize) -> u8 {
        let bytes: &[u8] = bytemuck::cast_slice(&self.state.scratch);
        bytes.get(self.state.scratch_index(lane, address)).copied().unwrap_or(0)
    }

    fn frame_state(&self, depth: u32) -> Option<FrameState> {
        let ((pc, local_base), width) = (self.frame(depth)?, self.state.registers.width());
        let register = |index: u32| {
            let values: Option<Vec<u64>> = (0..width).map(|lane| self.register(lane, depth, index)).collect();
            let written = if values.is_some() { Mask::first(width) } else { Mask::NONE };
            RegisterState { written, values: values.unwrap_or_default() }
        };
        let program = &self.here.plan.program;
        let count = program.function(self.call(depth)?.0.function).registers(program).len() as u32;
        let caller = self.frame(depth + 1).map(|(pc, _)| (self.count() - depth - 2, pc));
        // All of scratch memory counts as the kernel's.
        let bytes = |lane: usize| (0..self.extent()).map(|address| self.byte(lane, address)).collect();
        let all = || LocalState { address: program.windows().local, bytes: (0..width).map(bytes).collect() };
        let locals = caller.is_none().then(all).into_iter().collect();
        let (function, lanes, registers) =
            (pc.function(), self.lanes(depth), (0..count).map(register).collect());
        Some(FrameState { function, caller, lanes, local_base, registers, locals })
    }
}

impl Calls for Chain<'_> {
    fn frame(&self, depth: u32) -> Option<(Pc, u64)> {
        let ((place, registers), plan) = (self.call(depth)?, self.here.plan);
        let base = self.frame_start(depth, registers);
        Some((plan.program.pc(place), plan.program.windows().local + u64::from(base)))
    }

    fn count(&self) -> u32 {
        self.here.calls.len() as u32 + 1 - self.skipped
    }

    fn register(&self, lane: usize, depth: u32, register: u32) -> Option<u64> {
        let (slot, registers) = self.slot(depth, register)?;
        (lane < registers.width()).then(|| registers.get(slot, lane))
    }

    fn read_local(&self, lane: usize, address: u64, into: &mut [u8]) -> bool {
        let Some(start) = self.local(address, into.len()) else { return false };
        (start..).zip(into).for_each(|(address, byte)| *byte = self.byte(lane, address));
        true
    }

    /// The result registers, and then those that pointed to the result when the call was made.
    fn results(&self, lane: usize) -> Vec<u8> {
        let words = |depth: u32, count: u16| {
            let registers = self.call(depth).map(|(_, registers)| registers);
            (FIRST_VECTOR..FIRST_VECTOR + count).map(move |register| {
                let registers = registers.filter(|registers| usize::from(register) < registers.count());
                registers
                    .map_or(0, |registers| registers.get(Slot::Vector { register, words: 1 }, lane) as u32)
            })
        };
        words(0, RESULT_REGISTERS).chain(words(1, POINTER_REGISTERS)).flat_map(u32::to_le_bytes).collect()
    }
}

impl State {
    /// The lanes that are at the instruction as the source sees it. Around a spill, EXEC is that of the whole wave.
    pub(super) fn own_lanes(&self, plan: &Plan) -> Mask {
        let saved =
            plan.program.function(self.place.function).flow(&plan.program).saved_exec(self.place.instruction);
        saved.map_or(self.registers.exec(), |saved| Mask(self.registers.scalar(saved))) & self.present
    }
}

impl Wave {
    fn chain(&self) -> Chain<'_> {
        Chain::new(&self.plan, &self.state, self.state.place.instruction)
    }

    /// The calls that a lane has made.
    fn chain_of(&self, lane: usize) -> Option<Chain<'_>> {
        let (chain, is_running) = (self.chain(), self.state.own_lanes(&self.plan).contains(lane));
        let skipped = (0..chain.count()).find(|&depth| is_running || chain.lanes(depth).contains(lane))?;
        Some(Chain { skipped, ..chain })
    }

    fn is_live(&self, lane: usize) -> bool {
        self.state.status != Status::Exited && lane < 64 && self.state.present.contains(lane)
    }
}

impl Suspended for Wave {
    fn duplicate(&self) -> Box<dyn Warp> {
        Box::new(self.clone())
    }

    fn footprint(&self) -> usize {
        size_of::<Wave>() + size_of::<Line>() * (self.state.registers.lines.len() + self.state.scratch.len())
    }

    fn digest(&self, mut hasher: &mut dyn Hasher) {
        let State { status, mode, registers, scratch, .. } = &self.state;
        (status, mode, &registers.scalars[..=SCC.into()]).hash(&mut hasher);
        self.chain().here.places().for_each(|place| place.hash(&mut hasher));
        hasher.write(bytemuck::cast_slice(&registers.lines[usize::from(FIRST_VECTOR) * registers.rows..]));
        hasher.write(bytemuck::cast_slice(scratch));
    }

    /// Lanes that EXEC leaves out wait for the others: at the same instruction, or at the call that they did not make.
    fn paths(&self) -> Vec<Path> {
        if self.state.status == Status::Exited {
            return Vec::new();
        }
        let (chain, active) = (self.chain(), self.state.own_lanes(&self.plan));
        let innermost = chain.count() - 1;
        let mut paths =
            vec![Path { lanes: active, pc: chain.pc(), frame: innermost, waiting: self.state.waiting() }];
        let mut placed = active;
        for (depth, place) in (0..).zip(chain.here.places()) {
            let (lanes, pc) = (chain.lanes(depth) - placed, self.plan.program.pc(place));
            paths.push(Path { lanes, pc, frame: innermost - depth, waiting: Waiting::Lanes(active) });
            placed |= lanes;
        }
        paths.retain(|path| !path.lanes.is_empty());
        paths
    }

    fn state(&self) -> WarpState {
        let (chain, paths) = (self.chain(), self.paths());
        let depths = (0..if paths.is_empty() { 0 } else { chain.count() }).rev();
        WarpState { frames: depths.filter_map(|depth| chain.frame_state(depth)).collect(), paths }
    }

    fn calls(&self, lane: usize) -> Option<Box<dyn Calls + '_>> {
        self.is_live(lane).then(|| Some(Box::new(self.chain_of(lane)?) as _))?
    }

    /// A caller's registers are wherever its callees have put them, so only the innermost call's can be set.
    fn set_register(&mut self, lane: usize, depth: u32, register: u32, value: u64) -> bool {
        let chain = (depth == 0 && self.is_live(lane)).then(|| self.chain_of(lane)).flatten();
        let Some((slot, _)) =
            chain.filter(|chain| chain.skipped == 0).and_then(|chain| chain.slot(0, register))
        else {
            return false;
        };
        self.state.registers.set(slot, Mask::only(lane), value);
        self.state.watch.iter_mut().for_each(|watch| watch.taint.clear(slot, Mask::only(lane)));
        true
    }

    fn write_local(&mut self, lane: usize, address: u64, bytes: &[u8]) -> bool {
        let Some(start) = self.chain().local(address, bytes.len()).filter(|_| self.is_live(lane)) else {
            return false;
        };
        let state = &mut self.state;
        state.grow_scratch(start + bytes.len());
        for (address, &byte) in (start..).zip(bytes) {
            let index = state.scratch_index(lane, address);
            bytemuck::cast_slice_mut(&mut state.scratch)[index] = byte;
            state.watch.iter_mut().for_each(|watch| watch.taint.write_stack(address, 1, lane, Poison::NONE));
        }
        true
    }

    /// A patch leaves every instruction at its address, though not at its index.
    fn moved_to(&self, kernel: &dyn machine::Kernel) -> Result<Box<dyn Warp>, String> {
        let moved = || {
            let code: Arc<dyn Any + Send + Sync> = kernel.code()?.0;
            let (old, new) = (&self.plan.program, code.downcast::<Program>().ok()?);
            let (mut wave, index) = (self.clone(), new.object().kernel_named(kernel.name())?);
            let callers = wave.state.calls.iter_mut().map(|call| &mut call.from);
            for place in callers.chain([&mut wave.state.place]) {
                let address = old.instruction(*place).address;
                place.instruction = new.function(place.function).index_of(address)?;
            }
            (wave.plan, wave.state.watch) = (Kernel::new(new, index).plan, None);
            Some(Box::new(wave) as _)
        };
        moved().ok_or_else(|| "A wave is at an instruction that the patched code does not have.".into())
    }
}
