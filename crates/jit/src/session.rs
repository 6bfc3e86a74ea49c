//! Entering compiled code, the state that it shares with its caller, and completing the frame when it leaves.

use std::any::Any;
use std::mem::MaybeUninit;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use lanes::{Mask, row};
use machine::memory::Shortcut;
use smallvec::SmallVec;

use crate::graph::{Save, Words};
use crate::group::CANONICAL_NAN;
use crate::tool::Member;
use crate::{Batch, Entry};

pub const TABLES: usize = 6;
/// The guards whose pointers can be kept at once.
pub const POINTERS: usize = 16;
/// The vectors that can be set aside. The first 16 are for the processor's registers, at an exit.
pub const SCRATCH: usize = 224;

/// What compiled code needs of a warp.
#[repr(C)]
pub struct Session {
    pub frame: *mut u8,
    pub lanes: Mask,
    /// The op at or beyond which the lanes must wait for others.
    pub limit: u32,
    /// Once this many ops have run, the interpreter gets the next jump that goes backwards.
    pub budget: u64,
    pub tables: [*const u8; TABLES],
    pub shortcuts: *const Shortcut,
    pub shared: *mut u8,
}

/// The interpreter, as compiled code calls it.
pub trait Host {
    /// Runs an op's handler on the frame. Gives the new [budget](Session::budget), or `None` if the lanes cannot go on.
    fn step(&mut self, pc: u32) -> Option<u64>;

    /// Tells a tool of accesses. If this returns false, the interpreter gets the first of them.
    fn announce(&mut self, batch: Batch<'_>) -> bool;
}

/// Why compiled code gave control back.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub enum Leave {
    /// The lanes are at an op where more compiled code could start.
    At,
    /// The interpreter must run this op.
    Before,
    /// The same, because it is an access that was not as expected.
    Surprised,
    /// The op's handler has run, and the lanes cannot go on.
    Interrupted,
}

pub struct Stop {
    pub leave: Leave,
    pub pc: u32,
    /// In lockstep code, how far beyond `pc` is the access that surprised it.
    pub ahead: u8,
    /// The ops that ran before the one at `pc`.
    pub executed: u64,
}

#[repr(C, align(32))]
pub struct State {
    /// All ones for each lane that is not running: four vectors of narrow lanes, and then eight of wide ones. Lockstep
    /// code has four narrow ones for each row, and finds them itself.
    pub idle: MaybeUninit<[Words; 12]>,
    pub scratch: MaybeUninit<[Words; SCRATCH]>,
    pub pointers: MaybeUninit<[usize; POINTERS]>,
    /// For a tool, the address of lane 0 that each of those guards found.
    pub origins: MaybeUninit<[u64; POINTERS]>,
    pub session: Session,
    /// What an exit has left to be written to the frame.
    pub unsaved: *const Unsaved,
    pub step: unsafe extern "C" fn(*mut State, u32) -> bool,
    pub announce: unsafe extern "C" fn(*mut State, *const Member, usize, usize) -> bool,
    host: *mut (),
    panic: Option<Box<dyn Any + Send>>,
}

/// Where a vector is when an exit is taken.
pub enum Whereabouts {
    Scratch(usize),
    Frame(u32),
    Constant(Words),
}

pub struct Unsaved(pub Vec<(Save, Whereabouts)>);

/// The first bit of [`Stop::ahead`] in an outcome.
pub const AHEAD: u32 = 24;

/// What compiled code returns.
pub fn outcome(leave: Leave, pc: u32) -> u32 {
    pc << 2 | leave as u32
}

impl Session {
    /// Runs compiled code for the lanes.
    ///
    /// # Safety
    /// The session must be that of a warp in the entry's function and [variant](crate::Variant), whose frame and tables
    /// hold all that the function's instructions name, and whose shortcuts are current.
    #[inline(always)]
    pub unsafe fn enter<H: Host>(self, entry: Entry<'_>, host: &mut H) -> Stop {
        let mut state = State {
            idle: MaybeUninit::uninit(),
            scratch: MaybeUninit::uninit(),
            pointers: MaybeUninit::uninit(),
            origins: MaybeUninit::uninit(),
            session: self,
            unsaved: std::ptr::null(),
            step: step::<H>,
            announce: announce::<H>,
            host: std::ptr::from_mut(host).cast(),
            panic: None,
        };
        // SAFETY: an entry exists only where AVX2 does, and the caller vouches for the rest.
        let (outcome, bias) = unsafe {
            if entry.variant.is_partial && entry.variant.rows.is_none() {
                state.find_idle_lanes();
            }
            let returned = call(&mut state, entry);
            if let Some(unsaved) = state.unsaved.as_ref() {
                state.complete_frame(unsaved);
            }
            returned
        };
        if let Some(panic) = state.panic {
            resume_unwind(panic);
        }
        let leave = match outcome % 4 {
            0 => Leave::At,
            1 => Leave::Before,
            2 => Leave::Surprised,
            _ => Leave::Interrupted,
        };
        let pc = (outcome % (1 << AHEAD)) >> 2;
        Stop { leave, pc, ahead: (outcome >> AHEAD) as u8, executed: bias.wrapping_add(pc.into()) }
    }
}

/// Gives the outcome, and what to add to its op's number to get the count of those that have run.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
unsafe fn call(state: &mut State, entry: Entry<'_>) -> (u32, u64) {
    let outcome: u32;
    let mut bias = u64::from(entry.pc).wrapping_neg();
    // SAFETY: these are the registers that `x86` compiles for, and it keeps to the C convention for the others.
    unsafe {
        std::arch::asm!(
            "call rcx",
            "vzeroupper",
            in("rcx") entry.code,
            in("r13") state.session.frame,
            in("r12") state,
            inout("r14") bias,
            in("r15") entry.table,
            lateout("eax") outcome,
            clobber_abi("C"),
        );
    }
    (outcome, bias)
}

#[cfg(not(target_arch = "x86_64"))]
unsafe fn call(_: &mut State, _: Entry<'_>) -> (u32, u64) {
    unreachable!("nothing is compiled for this processor")
}

unsafe extern "C" fn step<H: Host>(state: *mut State, pc: u32) -> bool {
    // SAFETY: `enter` made the state, and lent it a host of this type.
    let (state, host) = unsafe { (&mut *state, &mut *(*state).host.cast::<H>()) };
    catching(&mut state.panic, || host.step(pc).inspect(|&budget| state.session.budget = budget).is_some())
}

/// The members name only the first `guards` origins.
unsafe extern "C" fn announce<H: Host>(
    state: *mut State,
    members: *const Member,
    count: usize,
    guards: usize,
) -> bool {
    // SAFETY: as in `step`. The members live as long as the code, which has set those origins.
    let (state, host, batch) = unsafe {
        let origins = std::slice::from_raw_parts((&raw const (*state).origins).cast(), guards);
        let batch = Batch { members: std::slice::from_raw_parts(members, count), origins };
        (&mut (*state).panic, &mut *(*state).host.cast::<H>(), batch)
    };
    catching(state, || host.announce(batch))
}

/// A panic cannot pass through compiled code, so it is carried round it.
#[inline(always)]
fn catching(caught: &mut Option<Box<dyn Any + Send>>, call: impl FnOnce() -> bool) -> bool {
    catch_unwind(AssertUnwindSafe(call)).unwrap_or_else(|panic| {
        *caught = Some(panic);
        false
    })
}

impl State {
    #[cfg_attr(target_arch = "x86_64", target_feature(enable = "avx2"))]
    unsafe fn find_idle_lanes(&mut self) {
        let idle = Mask::first(lanes::WIDTH) - self.session.lanes;
        let vectors = self.idle.as_mut_ptr().cast::<Words>();
        // SAFETY: the two rows are the twelve vectors.
        unsafe {
            vectors.cast::<lanes::Row<u32>>().write(row::expand(idle));
            vectors.add(4).cast::<lanes::Row<u64>>().write(row::expand(idle));
        }
    }

    /// # Safety
    /// Compiled code has just taken the exit that `unsaved` belongs to.
    #[cfg_attr(target_arch = "x86_64", target_feature(enable = "avx2"))]
    unsafe fn complete_frame(&self, unsaved: &Unsaved) {
        let in_frame = |offset: u32| self.session.frame.wrapping_add(offset as usize).cast::<Words>();
        // One register's new value may be another's old one, so all are read first.
        let mut values = SmallVec::<[Words; 64]>::new();
        for (_, whereabouts) in &unsaved.0 {
            values.push(match *whereabouts {
                // SAFETY: the code has put a vector there.
                Whereabouts::Scratch(index) => unsafe { *self.scratch.as_ptr().cast::<Words>().add(index) },
                // SAFETY: the offset is a register's.
                Whereabouts::Frame(offset) => unsafe { *in_frame(offset) },
                Whereabouts::Constant(words) => words,
            });
        }
        for ((save, _), value) in unsaved.0.iter().zip(&mut values) {
            if save.loose {
                *value = value.map(|word| if f32::from_bits(word).is_nan() { CANONICAL_NAN } else { word });
            }
            // SAFETY: the offset is a register's, and the idle lanes have been found.
            unsafe {
                let old = &mut *in_frame(save.offset);
                let idle =
                    save.idle.map_or([0; 8], |index| *self.idle.as_ptr().cast::<Words>().add(index.into()));
                *old = std::array::from_fn(|word| old[word] & idle[word] | value[word] & !idle[word]);
            }
        }
    }
}
