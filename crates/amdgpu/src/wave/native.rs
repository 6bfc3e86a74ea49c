//! Running a function's compiled regions, and interpreting the instructions between them so as to learn what to compile.

use jit::lockstep::{OWN_SHORTCUTS, SCALARS};
use jit::{Batch, Compiled, Entry, Host, Leave, Readiness, Session, Stop, Variant};
use lanes::{Mask, WIDTH};
use machine::Pause;
use machine::fault::Access;
use machine::memory::{Class, Opened};

use super::{Exec, Interrupt};
use crate::lower::{Lowered, Step};
use crate::native;

struct Handlers<'h, 'a> {
    exec: &'h mut Exec<'a>,
    code: &'h Lowered,
}

impl Host for Handlers<'_, '_> {
    fn step(&mut self, at: u32) -> Option<u64> {
        let goes_on = self.code.steps_of(at).iter().all(|step| self.exec.run_step(step));
        goes_on.then(|| self.exec.budget())
    }

    fn announce(&mut self, _: Batch<'_>) -> bool {
        unreachable!("a wave that a tool follows is interpreted")
    }
}

impl Exec<'_> {
    /// Runs until the wave leaves the function or pauses.
    #[inline(always)]
    pub(super) fn run_natively(&mut self, code: &Lowered, compiled: &Compiled) -> Option<Pause> {
        loop {
            let (at, variant) = (self.wave.place.instruction, self.variant());
            let last = match compiled.entry(at, variant) {
                Some(entry) => {
                    let Stop { leave, pc, ahead, executed } = self.enter(code, entry);
                    self.context.time.executed += executed;
                    self.wave.place.instruction = pc;
                    match leave {
                        Leave::At => continue,
                        Leave::Before => self.run_straight(code),
                        Leave::Surprised => self.run_surprised(code, compiled, pc + u32::from(ahead)),
                        Leave::Interrupted => pc,
                    }
                }
                None => match compiled.warm(at, variant) {
                    Readiness::Compile if self.compile(code, compiled) => continue,
                    Readiness::Study => self.run_studied(code, compiled, at, true),
                    _ => self.run_straight(code),
                },
            };
            if let Some(outcome) = self.end_straight(last) {
                return outcome;
            }
        }
    }

    #[inline(always)]
    fn variant(&self) -> Variant {
        Variant::of_mask(self.wave.registers.exec(), self.wave.registers.rows)
    }

    #[cold]
    fn compile(&self, code: &Lowered, compiled: &Compiled) -> bool {
        let (at, variant) = (self.wave.place.instruction, self.variant());
        compiled
            .compile(at, variant, || native::describe(&self.function.instructions, code, self.plan.dialect));
        compiled.entry(at, variant).is_some()
    }

    #[inline(always)]
    fn enter(&mut self, code: &Lowered, entry: Entry<'_>) -> Stop {
        let mut tables = [std::ptr::null(); jit::TABLES];
        tables[usize::from(SCALARS)] = self.wave.registers.scalars.as_mut_ptr().cast_const().cast();
        tables[usize::from(OWN_SHORTCUTS)] = self.wave.shortcuts.as_ptr().cast();
        let session = Session {
            frame: self.wave.registers.lines.as_mut_ptr().cast(),
            lanes: self.wave.registers.exec(),
            limit: u32::MAX,
            budget: self.budget(),
            tables,
            shortcuts: self.context.translations.shortcuts(),
            shared: self.context.shared.as_mut_ptr(),
        };
        // SAFETY: the entry is for the wave's mask, its registers have been reserved for this code, and its own
        // shortcuts lead into the system that it holds.
        unsafe { session.enter(entry, &mut Handlers { exec: self, code }) }
    }

    /// The instructions that may run before the wave has to give way at the end of a loop.
    #[inline(always)]
    fn budget(&self) -> u64 {
        let left = self.context.deadline.saturating_sub(self.context.time.executed);
        if self.wave.polls.is_spinning() { 0 } else { left }
    }

    /// Runs up to an access that compiled code could not make, and on from it. Most often its shortcut was only closed.
    #[cold]
    fn run_surprised(&mut self, code: &Lowered, compiled: &Compiled, at: u32) -> u32 {
        let mut before =
            code.steps_from(self.wave.place.instruction).iter().take_while(|it| it.instruction < at);
        if let Some(last) = before.find(|step| !self.run_step(step)) {
            return last.instruction;
        }
        let opened = code.steps_of(at).iter().find_map(|step| self.study(compiled, step, false));
        let is_news = opened != Some(Opened::Afresh);
        if is_news {
            compiled.surprised(at, self.variant());
        }
        self.run_studied(code, compiled, at, is_news)
    }

    /// Runs straight on from `at`, opens the shortcuts of the accesses, and perhaps tells the compiler their addresses.
    #[inline(never)]
    fn run_studied(&mut self, code: &Lowered, compiled: &Compiled, at: u32, tells: bool) -> u32 {
        let last = code.steps_from(at).iter().find(|step| {
            self.study(compiled, step, tells);
            !self.run_step(step)
        });
        last.expect("a function's last step interrupts").instruction
    }

    /// Opens the shortcut of a step, if that is an access which compiled code can make and some lane makes it.
    fn study(&mut self, compiled: &Compiled, step: &Step, tells: bool) -> Option<Opened> {
        let request = self.request(step, native::access(step).and(step.transfer())?);
        let (at, address) = (step.instruction, request.addresses[request.lanes.lowest()?]);
        let class = Class { space: request.space, writes: request.access != Access::Read };
        let serves = |it: &machine::memory::Shortcut| {
            it.class == class.code() && address.wrapping_sub(it.base) < it.size
        };
        let own = self.wave.shortcuts.iter().position(serves);
        let opened = match own {
            Some(_) => Opened::Again,
            None if self.wave.system.holds(address) => Opened::Refused,
            None => self.context.open_shortcut(compiled.shortcut(at), at as usize, class, address),
        };
        for (row, addresses) in request.addresses.as_chunks::<WIDTH>().0.iter().enumerate() {
            let lanes = Mask::from((request.lanes.0 >> (WIDTH * row)) as u32);
            if tells && !lanes.is_empty() {
                let own = own.map(|index| index as u8);
                compiled.study_row((at, self.variant()), (lanes, addresses), opened != Opened::Refused, own);
            }
        }
        Some(opened)
    }

    /// Says whether the next step follows.
    #[inline(always)]
    pub(super) fn run_step(&mut self, step: &Step) -> bool {
        step.handler.call(self, step);
        matches!(self.interrupt, Interrupt::None)
    }
}
