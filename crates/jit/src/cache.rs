//! A function's compiled regions, and the choice of when to compile one, or to compile it again.

mod lockstep;

use std::marker::PhantomData;
use std::ops::RangeInclusive;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering};

use lanes::simd::Level;
use lanes::{Mask, Row, WIDTH};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::arena::Executable;
use crate::pattern::{Habit, Pattern};
use crate::plan::Plan;
use crate::translate::{Experience, translate};
use crate::x86;
pub use lockstep::Rows;

/// Compiling an op costs about as much as interpreting it this many times.
const HOT: u32 = 256;
/// Until then, the accesses of one run in this many are studied.
const STUDY_PERIOD: u32 = 32;
/// An access that has surprised compiled code this often gets it compiled again.
const PATIENCE: u32 = 32;
/// In place of a count of runs, marks an op at which no region starts.
const NEVER: u32 = u32::MAX;
/// An op's number must fit in an outcome, and a function's plan in memory.
const LONGEST_FUNCTION: usize = 1 << 19;

/// Which code is compiled.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Tier {
    None,
    #[default]
    Hot,
    /// Whatever runs, even once. This is slow, and meant for testing the compiler.
    All,
}

impl Tier {
    /// What can be had of this with a set of vector instructions.
    pub fn at(self, level: Level) -> Tier {
        if level == Level::BASELINE { Tier::None } else { self }
    }
}

/// A region is compiled separately for each of these in which it is hot.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Variant {
    /// Whether some of the warp's lanes are not running.
    pub is_partial: bool,
    /// Whether a tool must see every access, before it is made.
    pub for_tool: bool,
    /// Only in lockstep code.
    pub(crate) rows: Option<Rows>,
}

impl Variant {
    const COUNT: usize = 4;

    #[inline(always)]
    pub fn new(lanes: Mask, for_tool: bool) -> Variant {
        Variant { is_partial: lanes != Mask::first(WIDTH), for_tool, rows: None }
    }

    /// Where the region at `pc` is in a function's tables.
    #[inline(always)]
    pub(crate) fn index(self, pc: u32) -> usize {
        match self.rows {
            None => {
                pc as usize * Variant::COUNT + usize::from(self.is_partial) + 2 * usize::from(self.for_tool)
            }
            Some(rows) => pc as usize * Rows::VARIANTS + rows.place(self.is_partial),
        }
    }
}

/// The start of a compiled region.
#[derive(Clone, Copy)]
pub struct Entry<'c> {
    pub(crate) code: usize,
    pub(crate) table: *const AtomicUsize,
    pub(crate) pc: u32,
    pub(crate) variant: Variant,
    compiled: PhantomData<&'c Compiled>,
}

/// What to do at an op where no region is compiled.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Readiness {
    Interpret,
    /// Interpret, and [tell](Compiled::study) what the accesses do.
    Study,
    Compile,
}

pub struct Compiled {
    tier: Tier,
    /// By [`Variant::index`]: the address of each region or 0, and how often the interpreter has started there.
    table: Box<[AtomicUsize]>,
    runs: Box<[AtomicU32]>,
    plan: OnceLock<Plan>,
    workshop: Mutex<Workshop>,
}

#[derive(Default)]
struct Workshop {
    /// By op and whether lanes were idle.
    sites: FxHashMap<(u32, bool), Site>,
    current: Vec<(Variant, RangeInclusive<u32>)>,
    /// Another worker may still be running a region that has been replaced, so all are kept.
    kept: Vec<(Executable, x86::Referenced)>,
}

#[derive(Clone, Copy, Default)]
struct Site {
    habit: Habit,
    surprises: u32,
    /// Whether it has gone where no shortcut leads.
    strays: bool,
    /// Which of the instruction set's own shortcuts it takes, if any.
    own: Option<u8>,
}

struct Seen<'c> {
    compiled: &'c Compiled,
    workshop: &'c Workshop,
    variant: Variant,
}

impl Experience for Seen<'_> {
    fn has_run(&self, pc: u32) -> bool {
        let runs = self.compiled.runs[self.variant.index(pc)].load(Ordering::Relaxed);
        self.compiled.tier == Tier::All || runs > STUDY_PERIOD
    }

    fn pattern(&self, pc: u32, size: u32) -> Option<Pattern> {
        self.site(pc).filter(|site| !site.strays)?.habit.expected(size)
    }

    fn keeps_to_one_object(&self, pc: u32) -> bool {
        self.site(pc).is_some_and(|site| !site.strays)
    }

    fn own_shortcut(&self, pc: u32) -> Option<u8> {
        self.site(pc)?.own
    }
}

impl Seen<'_> {
    /// `None` if the access has surprised so often that only its handler is worth calling.
    fn site(&self, pc: u32) -> Option<Site> {
        let site = self.workshop.sites.get(&(pc, self.variant.is_partial)).copied().unwrap_or_default();
        (site.surprises < 3 * PATIENCE).then_some(site)
    }
}

impl Compiled {
    /// For a function with this many ops. `None` if none of it is to be compiled.
    pub fn new(tier: Tier, ops: usize) -> Option<Compiled> {
        Compiled::with_variants(tier, ops, Variant::COUNT)
    }

    fn with_variants(tier: Tier, ops: usize, variants: usize) -> Option<Compiled> {
        (tier != Tier::None && ops <= LONGEST_FUNCTION).then(|| Compiled {
            tier,
            table: (0..ops * variants).map(|_| AtomicUsize::new(0)).collect(),
            runs: (0..ops * variants).map(|_| AtomicU32::new(0)).collect(),
            plan: OnceLock::new(),
            workshop: Mutex::default(),
        })
    }

    #[inline(always)]
    pub fn entry(&self, pc: u32, variant: Variant) -> Option<Entry<'_>> {
        let code = self.table[variant.index(pc)].load(Ordering::Acquire);
        (code != 0).then_some(Entry { code, table: self.table.as_ptr(), pc, variant, compiled: PhantomData })
    }

    /// Counts a start of the interpreter. Workers may lose each other's counts, which only delays compiling.
    #[inline(always)]
    pub fn warm(&self, pc: u32, variant: Variant) -> Readiness {
        let counter = &self.runs[variant.index(pc)];
        let runs = counter.load(Ordering::Relaxed);
        if runs == NEVER {
            return Readiness::Interpret;
        } else if runs >= HOT || self.tier == Tier::All {
            return Readiness::Compile;
        }
        counter.store(runs + 1, Ordering::Relaxed);
        if (runs + 1).is_multiple_of(STUDY_PERIOD) { Readiness::Study } else { Readiness::Interpret }
    }

    /// Notes the addresses of an access. `has_window` says whether a shortcut can lead to them.
    pub fn study(&self, pc: u32, lanes: Mask, addresses: &Row<u64>, has_window: bool) {
        let mut workshop = self.workshop.lock();
        let site = workshop.sites.entry((pc, lanes != Mask::first(WIDTH))).or_default();
        site.strays |= !has_window;
        site.habit.note(addresses, lanes);
    }

    /// The shortcut through which compiled code makes the access at `pc`.
    pub fn shortcut(&self, pc: u32) -> Option<usize> {
        self.plan.get().map(|plan| plan.shortcuts[pc as usize].into())
    }

    /// Counts a surprise that a new shortcut will not cure. Enough of them drop the regions that hold the access, twice
    /// as many its pattern, and three times as many the hope of compiling it.
    pub fn surprised(&self, pc: u32, variant: Variant) {
        let mut workshop = self.workshop.lock();
        let site = workshop.sites.entry((pc, variant.is_partial)).or_default();
        site.surprises += 1;
        if site.surprises >= 2 * PATIENCE {
            site.habit.give_up();
        }
        if site.surprises.is_multiple_of(PATIENCE) {
            self.drop_regions(&mut workshop, pc, |of| of == variant);
        }
    }

    /// Has the regions of some variants that hold an op compiled again.
    fn drop_regions(&self, workshop: &mut Workshop, pc: u32, is_chosen: impl Fn(Variant) -> bool) {
        for (variant, ops) in workshop.current.extract_if(.., |(of, ops)| is_chosen(*of) && ops.contains(&pc))
        {
            self.table[variant.index(*ops.start())].store(0, Ordering::Relaxed);
        }
    }

    /// Compiles the region at `pc`, unless another worker is compiling.
    #[cold]
    pub fn compile<D: Into<Plan>>(&self, pc: u32, variant: Variant, describe: impl FnOnce() -> D) {
        let Some(mut workshop) = self.workshop.try_lock().filter(|_| self.entry(pc, variant).is_none())
        else {
            return;
        };
        let plan = self.plan.get_or_init(|| describe().into());
        if self.install(&mut workshop, plan, pc, variant).is_none() {
            self.runs[variant.index(pc)].store(NEVER, Ordering::Relaxed);
        }
    }

    fn install(&self, workshop: &mut Workshop, plan: &Plan, pc: u32, variant: Variant) -> Option<()> {
        if plan.is_interpreted(pc) {
            return None;
        }
        let (code, last) = if let Some(program) = &plan.lockstep {
            self.lockstep_region(workshop, (plan, program), pc, variant)?
        } else {
            let region = translate(plan, &Seen { compiled: self, workshop, variant }, variant, pc);
            (x86::compile(region.graph, variant, pc..=region.last)?, region.last)
        };
        let executable = Executable::new(&code.bytes)?;
        self.table[variant.index(pc)].store(executable.address + code.entry, Ordering::Release);
        workshop.current.push((variant, pc..=last));
        workshop.kept.push((executable, code.referenced));
        Some(())
    }
}
