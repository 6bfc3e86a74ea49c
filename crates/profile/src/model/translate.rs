//! Turns what a warp ran into what a multiprocessor would issue, doing the last compiler's work in outline: copies
//! vanish, long operations become several, and independent work moves up into the shadow of a wait. Machine
//! code keeps its order.

use machine::fault::{Access, Space};
use machine::meter::{Class, Instruction, Listing, Precision};
use report::profile::Stall;

use super::Cycle;
use super::parameters::{Parameters, Pipe};
use super::step::{Effect, Program, Step, Unit};
use crate::sample::{self, Stream};

/// How many steps are reordered together. It stands for the registers that a compiler can spend on doing so.
const WINDOW: usize = 96;

/// What a step asks of the multiprocessor.
#[derive(Clone, Copy)]
struct Demand {
    unit: Unit,
    busy: Cycle,
    effect: Effect,
}

/// The times before which the next access to one kind of memory must not be placed, since it might overlap another.
#[derive(Clone, Copy, Default)]
struct Overlap {
    last_write: Cycle,
    last_access: Cycle,
}

/// The steps since the last point across which nothing moves. Its times are those of a warp that never queues.
#[derive(Default)]
struct Window {
    start: usize,
    /// When the condition of the latest branch is known.
    floor: Cycle,
    latest: Cycle,
    overlaps: [Overlap; Unit::QUEUES],
}

pub(super) struct Translator<'a> {
    parameters: &'a Parameters,
    listing: &'a Listing,
    /// For each register, the step that last wrote it.
    writers: Vec<Option<u32>>,
    /// For each step, when it can issue and when its result comes, from the start of its window.
    times: Vec<(Cycle, Cycle)>,
    window: Window,
    program: Program,
}

impl<'a> Translator<'a> {
    pub fn new(parameters: &'a Parameters, listing: &'a Listing) -> Self {
        let (times, window, program) = Default::default();
        Self { parameters, listing, writers: vec![None; listing.registers as usize], times, window, program }
    }

    pub fn translate(&mut self, stream: &Stream) -> Program {
        self.writers.fill(None);
        self.times.clear();
        self.window = Window::default();
        self.program.sectors.clone_from(&stream.sectors);
        self.program.steps.reserve(stream.steps.len());
        for step in &stream.steps {
            self.add_instruction(step, stream.sectors_of(step));
        }
        self.close_window();
        std::mem::take(&mut self.program)
    }

    fn add_instruction(&mut self, ran: &sample::Step, sectors: &[u64]) {
        let instruction = &self.listing.instructions[ran.instruction as usize];
        let mut first_operand = self.program.operands.len();
        let writers = instruction.reads.iter().filter_map(|register| self.writers[register.0 as usize]);
        let mut result = None;
        if instruction.machine_instructions == 0 {
            result = writers.max();
        } else {
            self.program.operands.extend(writers);
        }
        for part in 0..instruction.machine_instructions {
            self.program.operands.extend(result);
            let Demand { unit, busy, effect } = match part {
                0 => self.demand(instruction, ran, sectors),
                _ => self.demand_of_later_parts(instruction.class),
            };
            let number = self.program.steps.len() as u32;
            self.place(Step {
                instruction: ran.instruction,
                counts: part == 0,
                unit,
                busy,
                effect,
                result: number,
                operands: first_operand as u32..self.program.operands.len() as u32,
                sectors: if part == 0 { ran.sectors.clone() } else { 0..0 },
            });
            (result, first_operand) = (Some(number), self.program.operands.len());
        }
        instruction.writes.iter().for_each(|register| self.writers[register.0 as usize] = result);
    }

    /// Gives a step the earliest time that its operands and the steps before it allow.
    fn place(&mut self, step: Step) {
        let class = self.listing.instructions[step.instruction as usize].class;
        let window = &mut self.window;
        let operands =
            self.program.operands_of(&step).iter().filter(|&&result| result as usize >= window.start);
        let mut time = operands.map(|&result| self.times[result as usize].1).fold(window.floor, Cycle::max);
        let ends_window = matches!(
            class,
            Class::Barrier { .. } | Class::Fence | Class::AwaitCopies | Class::Call | Class::Sleep
        );
        match class {
            _ if ends_window => time = time.max(window.latest),
            // Compilers predicate and unroll, so what follows a branch waits only for its condition.
            Class::Branch => window.floor = time,
            Class::Memory { access, .. } if step.unit.is_queue() => {
                let (overlap, writes) = (&mut window.overlaps[step.unit as usize], access != Access::Read);
                time = time.max(if writes { overlap.last_access } else { overlap.last_write });
                overlap.last_access = overlap.last_access.max(time);
                overlap.last_write = if writes { time } else { overlap.last_write };
            }
            _ => {}
        }
        window.latest = window.latest.max(time);
        let latency = match step.effect {
            Effect::Result { latency, .. } => latency,
            _ => self.parameters.l2_latency,
        };
        self.times.push((time, time + latency));
        self.program.steps.push(step);
        if ends_window || self.program.steps.len() - window.start == WINDOW {
            self.close_window();
        }
    }

    fn close_window(&mut self) {
        if !self.parameters.runs_code_as_it_is {
            self.program.steps[self.window.start..].sort_by_key(|step| self.times[step.result as usize].0);
        }
        self.window = Window { start: self.program.steps.len(), ..Window::default() };
    }

    fn demand(&self, instruction: &Instruction, ran: &sample::Step, sectors: &[u64]) -> Demand {
        let parameters = self.parameters;
        let control = |effect| Demand { unit: Unit::Control, busy: 1, effect };
        let result = |latency, stall| control(Effect::Result { latency, stall });
        match instruction.class {
            // Such as a wait for accesses, which it has as its operands.
            Class::Other if parameters.runs_code_as_it_is => result(1, Stall::Wait),
            Class::Integer | Class::Move | Class::Other => self.arithmetic(Unit::Integer, parameters.integer),
            Class::Float(Precision::Half) | Class::Matrix => self.arithmetic(Unit::Half, parameters.half),
            Class::Float(Precision::Single) => self.arithmetic(Unit::Single, parameters.single),
            Class::Float(Precision::Double) => self.arithmetic(Unit::Double, parameters.double),
            Class::Transcendental | Class::Conversion => self.arithmetic(Unit::Special, parameters.special),
            Class::Exchange => self.shared(1),
            Class::Copy => self.global(sectors, Effect::Copy),
            Class::Memory { access, .. } if !sectors.is_empty() => {
                let effect = match access {
                    // Local memory is private, so it stays in L1.
                    _ if sectors[0] >= Stream::LOCAL => {
                        Effect::Result { latency: parameters.l1_latency, stall: Stall::LongScoreboard }
                    }
                    Access::Read if instruction.is_timing_dependent => Effect::LoadFromL2,
                    Access::Read => Effect::Load,
                    Access::Write => Effect::Store,
                    Access::Atomic => Effect::Atomic { turns: ran.contenders.into() },
                };
                self.global(sectors, effect)
            }
            Class::Memory { access: Access::Atomic, .. } if ran.wavefronts > 0 => {
                // Each turn reads and then writes.
                self.shared(2 * ran.wavefronts.max(ran.contenders.into()))
            }
            Class::Memory { .. } if ran.wavefronts > 0 => self.shared(ran.wavefronts),
            // A constant is usually an operand of the instruction that uses it, and so takes no queue.
            Class::Memory { space, .. } => match parameters.constant_latency {
                Some(latency) if space == Some(Space::Constant) => result(latency, Stall::ShortScoreboard),
                _ => self.arithmetic(Unit::Integer, parameters.integer),
            },
            Class::Texture => {
                let fetch = self.global(sectors, Effect::Load);
                Demand {
                    unit: Unit::TextureQueue,
                    busy: fetch.busy.max(parameters.texture_interval),
                    ..fetch
                }
            }
            Class::AwaitCopies => control(Effect::AwaitCopies),
            Class::Barrier { waits: true } => control(Effect::Barrier),
            Class::Barrier { waits: false } => result(1, Stall::Wait),
            Class::Fence => control(Effect::Fence),
            Class::Branch | Class::Call => {
                control(Effect::Pause { cycles: parameters.branch_latency, stall: Stall::BranchResolving })
            }
            Class::Sleep => control(Effect::Pause { cycles: parameters.l2_latency, stall: Stall::Wait }),
        }
    }

    /// A long operation begins on its own unit, and goes on with ordinary arithmetic.
    fn demand_of_later_parts(&self, class: Class) -> Demand {
        match class {
            Class::Float(Precision::Double) => self.arithmetic(Unit::Double, self.parameters.double),
            Class::Float(_) | Class::Transcendental => self.arithmetic(Unit::Single, self.parameters.single),
            _ => self.arithmetic(Unit::Integer, self.parameters.integer),
        }
    }

    fn arithmetic(&self, unit: Unit, pipe: Pipe) -> Demand {
        let unit = if self.parameters.has_one_pipe { Unit::Single } else { unit };
        let stall = if unit == Unit::Special { Stall::ShortScoreboard } else { Stall::Wait };
        Demand {
            unit,
            busy: self.parameters.interval(pipe),
            effect: Effect::Result { latency: pipe.latency, stall },
        }
    }

    fn shared(&self, wavefronts: u16) -> Demand {
        let latency = self.parameters.shared_latency;
        let busy = self.parameters.memory_interval.max(wavefronts.into());
        Demand {
            unit: Unit::SharedQueue,
            busy,
            effect: Effect::Result { latency, stall: Stall::ShortScoreboard },
        }
    }

    fn global(&self, sectors: &[u64], effect: Effect) -> Demand {
        let Parameters { sectors_per_line, lines_per_cycle, memory_interval, .. } = *self.parameters;
        let lines = sectors.chunk_by(|a, b| a / sectors_per_line == b / sectors_per_line).count() as u64;
        Demand { unit: Unit::GlobalQueue, busy: lines.div_ceil(lines_per_cycle).max(memory_interval), effect }
    }
}
