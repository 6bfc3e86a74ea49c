//! The accesses to a line of granules as a [`Cell`] for each, which can hold anything.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use lanes::Mask;

use super::access::{Act, Nearness};
use super::bands::{Band, Bands, LINE};
use super::cell::{Cell, Clash, Visit};
use super::ordinary::{Role, Standing, Visitors};
use super::record::{Record, Stamps};

/// A write and two reads.
const USUAL_DEPTH: usize = 3;
const GREATEST_DEPTH: usize = 16;
/// The bytes that the whole process may still spend on cells deeper than usual.
static ALLOWANCE: AtomicUsize = AtomicUsize::new(32 << 20);

#[derive(Clone)]
pub struct Cells {
    /// The same number for each granule.
    slots: Box<[Record]>,
    loan: Loan,
}

impl Cells {
    fn new(depth: usize) -> Cells {
        Cells { slots: vec![Record::NONE; LINE * depth].into(), loan: Loan(0) }
    }

    pub fn of(bands: &Bands) -> Cells {
        let (mut cells, mut counts) = (Cells::new(USUAL_DEPTH), [0u8; LINE]);
        for band in bands.all() {
            for granule in Mask::from(band.granules) {
                cells.slots[granule * USUAL_DEPTH + usize::from(counts[granule])] = band.record_at(granule);
                counts[granule] += 1;
            }
        }
        cells
    }

    /// As [`Bands::refined`].
    pub fn refined(&self, finer: u8, first: usize, count: usize) -> Cells {
        let depth = self.depth();
        let mut cells = Cells::new(depth);
        for (granule, cell) in (first..first + count).zip(cells.slots.chunks_exact_mut(depth)) {
            cell.copy_from_slice(&self.slots[(granule >> finer) * depth..][..depth]);
        }
        cells
    }

    pub fn records(&self) -> impl Iterator<Item = Record> {
        self.slots.iter().copied().filter(|&record| record != Record::NONE)
    }

    pub fn slots_at(&self, granule: usize) -> &[Record] {
        &self.slots[granule * self.depth()..][..self.depth()]
    }

    pub fn records_mut(&mut self) -> impl Iterator<Item = &mut Record> {
        self.slots.iter_mut().filter(|record| **record != Record::NONE)
    }

    #[inline]
    pub fn slots(&mut self, granule: usize) -> &mut [Record] {
        let depth = self.depth();
        &mut self.slots[granule * depth..][..depth]
    }

    #[inline]
    fn depth(&self) -> usize {
        self.slots.len() / LINE
    }

    /// Remembers an access at the granules at which it is ordinary, and gives the others.
    #[inline]
    pub fn visit(&mut self, new: Band, visitors: &Visitors<'_>, stamps: &Stamps) -> u32 {
        if self.depth() > USUAL_DEPTH {
            return self.visit_deep(new, visitors, stamps);
        }
        let (cells, _) = self.slots.as_chunks_mut::<USUAL_DEPTH>();
        if new.granules.is_power_of_two() {
            let granule = new.granules.trailing_zeros() as usize;
            let (cell, record) = (&mut cells[granule], new.record_at(granule));
            let Some(kept) = survivors(cell, record, visitors, stamps) else { return new.granules };
            replace(cell, kept, record);
            return 0;
        }
        // Neighbours mostly differ only in which lanes they name, and then they have the same fate.
        let (mut last, mut fate) = ([Record::NONE; USUAL_DEPTH], Some(Mask::NONE));
        let unusual = Mask::from(new.granules).filter(|granule| {
            let (cell, record) = (&mut cells[granule], new.record_at(granule));
            let seen = cell.map(|earlier| earlier.as_seen_by(record));
            if (0..USUAL_DEPTH).any(|slot| seen[slot] != last[slot]) {
                (last, fate) = (seen, survivors(cell, record, visitors, stamps));
            }
            fate.inspect(|&kept| replace(cell, kept, record)).is_none()
        });
        unusual.0 as u32
    }

    /// Remembers a [common read](Visitors::are_common_readers) of a granule that is full of the like, as one is that
    /// many threads read. It takes the place of the nearest. Returns false if the cell is not of that sort.
    #[inline(always)]
    pub fn join_readers(&mut self, granule: usize, new: Record, visit: &Visit<'_>, stamps: &Stamps) -> bool {
        let [first, second, third] = self.slots(granule) else { return false };
        let kept = match [*second, *third].map(|record| record.shares_block_if_alike(new)) {
            [Some(false), Some(_)] => *second,
            [Some(true), Some(false)] => *third,
            _ => return false,
        };
        let joins = first.shares_block_if_alike(new) == Some(false)
            || stamps.role(*first) == Role::Firm
                && stamps.task_precedes(*first, &visit.act.epoch, &visit.past);
        if joins {
            (*second, *third) = (kept, new);
        }
        joins
    }

    /// Lets another lane repeat the ordinary read of a granule whose record is `last`, if that only takes its place.
    /// It does in a full cell in which nothing else is of their warp.
    #[inline]
    pub fn repeat(&mut self, granule: usize, last: Record, lane: usize, stamps: &Stamps) -> bool {
        let [first, second, third] = self.slots(granule) else { return false };
        let is_alone = *third == last && !first.may_share_warp(last) && !second.may_share_warp(last);
        let repeats = is_alone && stamps.role(*second) == Role::Read;
        if repeats {
            *third = last.with_lane(lane);
        }
        repeats
    }

    #[inline(never)]
    fn visit_deep(&mut self, new: Band, visitors: &Visitors<'_>, stamps: &Stamps) -> u32 {
        let unusual = Mask::from(new.granules).filter(|granule| {
            let (cell, record) = (self.slots(granule), new.record_at(granule));
            survivors(cell, record, visitors, stamps).inspect(|&kept| replace(cell, kept, record)).is_none()
        });
        unusual.0 as u32
    }

    /// Checks any access against the earlier ones at a granule, telling `clash` of each race, and remembers it.
    #[inline]
    pub fn examine(
        &mut self,
        granule: usize,
        visit: &Visit<'_>,
        stamps: &Stamps,
        clash: impl FnMut(&Act<'_>, Clash),
    ) {
        let mut count = Cell { slots: self.slots(granule), stamps }.meet(visit, clash);
        if count >= USUAL_DEPTH {
            count = self.make_room(granule, count, visit, stamps);
        }
        self.slots(granule)[count] = visit.record;
    }

    /// Frees the slot after the records that it leaves of `count`, and returns their number.
    fn make_room(&mut self, granule: usize, count: usize, visit: &Visit<'_>, stamps: &Stamps) -> usize {
        let victim = Cell { slots: self.slots(granule), stamps }.victim(count, &visit.act, &visit.past);
        let is_wanted = visit.is_thorough || victim.is_last_of_its_task;
        if is_wanted && (count < self.depth() || self.deepen_on_loan()) {
            return count;
        }
        Cell { slots: self.slots(granule), stamps }.evict(count, &victim)
    }

    fn deepen_on_loan(&mut self) -> bool {
        let depth = self.depth();
        let deeper = (2 * depth).min(GREATEST_DEPTH);
        let granted = deeper > depth && self.loan.extend(LINE * (deeper - depth) * size_of::<Record>());
        if granted {
            let old = std::mem::replace(&mut self.slots, vec![Record::NONE; LINE * deeper].into());
            for (cell, old) in self.slots.chunks_exact_mut(deeper).zip(old.chunks_exact(depth)) {
                cell[..depth].copy_from_slice(old);
            }
        }
        granted
    }
}

/// The slots that a cell keeps beside the record of a lane's access, if that is ordinary.
#[inline(always)]
fn survivors(cell: &[Record], new: Record, visitors: &Visitors<'_>, stamps: &Stamps) -> Option<Mask> {
    let (mut kept, mut count, mut firm) = (Mask::NONE, 0, 0);
    let (mut nearest, mut victim) = (Nearness::OtherTask, 0);
    for (slot, &record) in cell.iter().enumerate() {
        if record == Record::NONE {
            break;
        }
        let (role, standing) = visitors.judge(record, stamps);
        let is_before = standing == Standing::Before
            || standing == Standing::Beside(Nearness::OtherLane) && record.lane() == new.lane();
        match standing {
            _ if is_before && (role == Role::Read || visitors.writes) => continue,
            _ if is_before => firm += 1,
            Standing::Beside(near) if role == Role::Read && !visitors.writes => {
                if near >= nearest {
                    (nearest, victim) = (near, slot);
                }
            }
            _ => return None,
        }
        kept |= Mask::only(slot);
        count += 1;
    }
    if count < USUAL_DEPTH || visitors.is_thorough() && count < cell.len() {
        return Some(kept);
    }
    let may_deepen = nearest == Nearness::OtherTask || visitors.is_thorough() && cell.len() < GREATEST_DEPTH;
    (firm <= 1 && !may_deepen).then(|| kept - Mask::only(victim))
}

/// Leaves a cell with the `kept` slots and then `new`, for which there must be room.
#[inline(always)]
fn replace(cell: &mut [Record], kept: Mask, new: Record) {
    let mut count = 0;
    for slot in 0..cell.len() {
        let record = std::mem::take(&mut cell[slot]);
        if kept.contains(slot) {
            cell[count] = record;
            count += 1;
        }
    }
    cell[count] = new;
}

/// Bytes taken from the [`ALLOWANCE`].
struct Loan(usize);

impl Loan {
    fn extend(&mut self, bytes: usize) -> bool {
        let granted = ALLOWANCE.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(bytes)).is_ok();
        self.0 += if granted { bytes } else { 0 };
        granted
    }
}

impl Clone for Loan {
    fn clone(&self) -> Loan {
        Loan(0)
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        if self.0 > 0 {
            ALLOWANCE.fetch_add(self.0, Relaxed);
        }
    }
}
