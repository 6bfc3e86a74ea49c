//! The registers that a wave starts with.

use jit::lockstep::Cell;
use lanes::{Mask, WIDTH};
use machine::{Context, Running};

use super::{Line, Registers, State, Status};
use crate::isa::EXEC;
use crate::kernel::Plan;
use crate::lower::{FIRST_VECTOR, Slot};
use crate::object::Descriptor;
use crate::system::System;

/// The bits of each of a thread's coordinates in its first register.
const COORDINATE_BITS: usize = 10;
/// A descriptor cannot ask for more.
const USER_REGISTERS: usize = 32;

/// What is the same in every block that the wave serves.
#[derive(Clone)]
pub struct Beginning {
    /// Its first scalar registers, and the rows of its first vector register.
    scalars: [u32; USER_REGISTERS],
    threads: [Line; 2],
    present: Mask,
}

impl Beginning {
    /// For the wave whose lanes have the threads from `first` on.
    pub fn new(
        running: &Running,
        system: &System,
        descriptor: &Descriptor,
        (first, present): (u64, Mask),
    ) -> Self {
        let (mut scalars, mut threads) = ([0; USER_REGISTERS], [Line::ZERO; 2]);
        scalars.iter_mut().zip(system.user_registers(running, descriptor)).for_each(|(to, word)| *to = word);
        for lane in present {
            let coordinates = <[u32; 3]>::from(running.launch.block.position(first + lane as u64));
            let used = coordinates.into_iter().take(descriptor.thread_axes()).enumerate();
            threads[lane / WIDTH].0[lane % WIDTH] =
                used.map(|(axis, at)| at << (COORDINATE_BITS * axis)).sum();
        }
        Beginning { scalars, threads, present }
    }

    /// Every other register is zero, as far as the kernel can tell.
    #[inline(always)]
    pub fn fill(&self, registers: &mut Registers, plan: &Plan, is_watched: bool) {
        let (first, rows) = (usize::from(FIRST_VECTOR), registers.rows);
        match plan.first_reads().filter(|_| !is_watched && !registers.lines.is_empty()) {
            Some(cells) => cells.iter().for_each(|&cell| registers.clear(cell)),
            None => registers.reset(first + plan.metadata().vgprs.clamp(1, 256) as usize),
        }
        registers.scalars[..USER_REGISTERS].copy_from_slice(&self.scalars);
        registers.set_scalar(Slot::Scalar { index: EXEC, words: 2 }, self.present.0);
        registers.lines[first * rows] = self.threads[0];
        if rows == 2 {
            registers.lines[first * rows + 1] = self.threads[1];
        }
    }
}

impl Registers {
    fn clear(&mut self, cell: Cell) {
        match cell {
            Cell::Scalar(index) => self.scalars[usize::from(index)] = 0,
            Cell::Vector(register) => {
                self.lines
                    .iter_mut()
                    .skip(usize::from(register) * self.rows)
                    .take(self.rows)
                    .for_each(|line| *line = Line::ZERO);
            }
        }
    }
}

impl Plan {
    /// The registers that the kernel may read before it writes them, apart from those that a wave is given. `None` if
    /// that could be any, or until the compiler has looked.
    #[inline(always)]
    fn first_reads(&self) -> Option<&[Cell]> {
        self.first_reads.get().or_else(|| self.find_first_reads())?.as_deref()
    }

    #[inline(never)]
    fn find_first_reads(&self) -> Option<&Option<Box<[Cell]>>> {
        let code =
            self.program.function(self.entry.function).lowered(&self.program, self.descriptor().mode() as u8);
        let is_given = |cell: &Cell| match *cell {
            Cell::Scalar(index) => usize::from(index) < USER_REGISTERS || index / 2 == u16::from(EXEC / 2),
            Cell::Vector(register) => register == FIRST_VECTOR,
        };
        let live = code.compiled.as_ref()?.live_cells(self.entry.instruction)?;
        let cells: Box<[Cell]> = live.filter(|cell| !is_given(cell)).collect();
        let is_any = cells.contains(&Cell::Vector(Cell::VECTORS - 1));
        Some(self.first_reads.get_or_init(|| (!is_any).then_some(cells)))
    }
}

impl State {
    /// Fills in the scalar registers that say which block the wave is in.
    #[inline(always)]
    pub(super) fn join_block(&mut self, plan: &Plan, context: &Context<'_>) {
        let ([x, y, z], [has_x, has_y, has_z, has_place]) =
            (context.block.into(), plan.descriptor().block_registers());
        let mut next = plan.descriptor().user_registers();
        let mut give = |value: u32| {
            self.registers.scalars[next] = value;
            next += 1;
        };
        for (value, is_wanted) in [(x, has_x), (y, has_y), (z, has_z)] {
            if is_wanted {
                give(value);
            }
        }
        if has_place {
            let waves = context.running.launch.block.volume().div_ceil(plan.dialect.wave_size.into()) as u32;
            give(u32::from(self.index == 0) << 31 | self.index << 20 | waves);
        }
        self.status = Status::Running;
    }
}
