//! The variants and the regions of [lockstep](crate::lockstep) code.

use std::sync::atomic::Ordering;

use lanes::{Mask, Row, WIDTH};

use super::{Compiled, HOT, Seen, Tier, Variant, Workshop};
use crate::lockstep::{Cell, Program};
use crate::plan::Plan;
use crate::translate::lockstep::translate;
use crate::x86;

/// The most instructions in a region. Where that holds too many values at once, the next length is tried.
const LENGTHS: [u8; 4] = [192, 48, 12, 3];

/// What follows a hot region has been interpreted along with it, and so is compiled after only this many runs.
const SEQUEL: u32 = 16;

/// A lockstep warp's rows of 32 lanes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Rows {
    pub count: u8,
    /// A bit for each in which some lane runs.
    running: u8,
}

impl Rows {
    pub const FULL: usize = 4;
    pub const VARIANTS: usize = Rows::FULL + 1;

    /// Which of an instruction's variants this is.
    #[inline(always)]
    pub(super) fn place(self, is_partial: bool) -> usize {
        if is_partial { self.running.into() } else { Rows::FULL }
    }
}

impl Variant {
    /// That of a lockstep warp with one row or two. No tool can follow such code.
    #[inline(always)]
    pub fn of_mask(mask: Mask, rows: usize) -> Variant {
        let running = u8::from(mask.0 as u32 != 0) | u8::from(mask.0 >> WIDTH != 0) << 1;
        let is_partial = mask.0 != u64::MAX >> (64 - rows * WIDTH);
        Variant { is_partial, for_tool: false, rows: Some(Rows { count: rows as u8, running }) }
    }

    pub(crate) fn runs(self, row: u8) -> bool {
        self.rows.is_some_and(|rows| rows.running >> row & 1 != 0)
    }
}

impl Compiled {
    /// For a function of this many lockstep instructions. `None` if none of it is to be compiled.
    pub fn in_lockstep(tier: Tier, instructions: usize) -> Option<Compiled> {
        Compiled::with_variants(tier, instructions, Rows::VARIANTS)
    }

    /// The registers whose values at `pc` can matter, once something has been compiled.
    pub fn live_cells(&self, pc: u32) -> Option<impl Iterator<Item = Cell>> {
        Some(self.plan.get()?.lockstep.as_ref()?.live_in_any_lane(pc).iter())
    }

    /// Notes the addresses of some lanes of one row. `has_window` says whether a shortcut can lead to them, and `own`
    /// whether that is one of the [instruction set's](crate::lockstep::OWN_SHORTCUTS).
    pub fn study_row(
        &self,
        (pc, variant): (u32, Variant),
        (lanes, addresses): (Mask, &Row<u64>),
        has_window: bool,
        own: Option<u8>,
    ) {
        let workshop = &mut *self.workshop.lock();
        let site = workshop.sites.entry((pc, variant.is_partial)).or_default();
        site.habit.note(addresses, lanes);
        let is_news = (!has_window && !site.strays) || site.own != own;
        (site.strays, site.own) = (site.strays || !has_window, own);
        if is_news {
            self.drop_regions(workshop, pc, |_| true);
        }
    }

    /// The code of the region at `pc`, and its last instruction.
    pub(super) fn lockstep_region(
        &self,
        workshop: &Workshop,
        plan: (&Plan, &Program),
        pc: u32,
        variant: Variant,
    ) -> Option<(x86::Code, u32)> {
        let (code, last) = LENGTHS.into_iter().find_map(|length| {
            let region = translate(plan, &Seen { compiled: self, workshop, variant }, variant, (pc, length));
            Some((x86::compile(region.graph, variant, pc..=region.last)?, region.last))
        })?;
        if let Some(runs) = self.runs.get(variant.index(last + 1)) {
            runs.fetch_max(HOT - SEQUEL, Ordering::Relaxed);
        }
        Some((code, last))
    }
}
