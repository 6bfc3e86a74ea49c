//! Several plain loads of a warp at once: one look at its past, and one lock for those that stay in a page.

use machine::fault::Access;
use machine::observe::{At, Loads, Shape, Target};

use super::BlockRaces;
use crate::race::Wanted;
use crate::race::access::{Act, Class, Kind};
use crate::race::cell::Visit;
use crate::race::clock::Seat;
use crate::race::instruction::Instruction;
use crate::race::lists::Checked;
use crate::race::ordinary::Visitors;
use crate::race::record::Record;
use crate::race::run::first_page;
use crate::race::shadow::{Locked, Shadow};

impl BlockRaces {
    /// Returns false, having recorded none of them, if they must come one at a time.
    pub fn load(&mut self, at: &At<'_>, all: &Loads<'_>) -> bool {
        let (launch, seat) = (&*self.launch, Seat::new(at.warp as usize, 0));
        self.barriers.resume(&mut self.order, seat.warp(), at.lanes);
        if launch.wanted == Wanted::Lifetimes || !self.order.is_uniform(seat.warp()) {
            return false;
        }
        self.order.note_access(seat.warp(), at.lanes);
        let list = self.lists.find(all, launch, &mut self.sites);
        let (order, ledger, loads) = (&self.order, &mut self.ledger, self.lists.checked(list));
        let Target::Allocation(allocation) = all.target else {
            let journal = self.journal.as_mut().filter(|_| ledger.scraps.is_empty());
            return journal
                .is_some_and(|journal| journal.take_loads(at, order, (list, loads.len()), all.origins));
        };
        let (shadow, past, epoch) = (Shadow::of(allocation), order.past(seat), order.epoch(seat));
        if shadow.lifetime.misuse(launch.id, &past).is_some() {
            return false;
        }
        let Some(first) = loads.first() else { return true };
        let act = Act { site: &first.site, kind: Kind::new(Access::Read, Class::Plain), epoch };
        let mut visit = Visit { act, record: Record::NONE, past, is_thorough: launch.is_small() };
        let is_common = Visitors::new(&visit, true).are_common_readers();
        let mut locked: Option<(usize, Locked<'_>)> = None;
        for Checked { load, site, pieces, hint } in loads {
            visit.act.site = site;
            for piece in pieces {
                let (offsets, mut rest) = (piece.shape(all.origins[load.origin]), at.lanes & piece.lanes);
                while !rest.is_empty() {
                    let (base, lanes) = first_page(offsets, rest);
                    rest -= lanes;
                    // No two pages are ever locked at once.
                    locked.take_if(|(held, _)| *held != base);
                    let (_, page) = locked.get_or_insert_with(|| (base, shadow.page(base)));
                    visit.record = page.pack_near(&visit.act, hint);
                    if let Shape::Strided { first, stride: 0 } = offsets
                        && is_common
                        && page.join_readers(first as usize - base, load.size as usize, lanes, &visit)
                    {
                        continue;
                    }
                    page.sweep(offsets, lanes, load.size, &visit, true, |page, lane| {
                        all.alone(at, load, |at, access| {
                            let instruction = Instruction { launch, at, access, site, shadow };
                            instruction.examine(page, lanes, &visit.by(lane, past), order, ledger)
                        })
                    });
                }
            }
        }
        true
    }
}
