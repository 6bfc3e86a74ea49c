//! The shadow of one page of memory: its granules' records in lines, and what has been released through its words.
//!
//! A page starts as a single granule, and its granules shrink to the alignment of the accesses that it sees.

use std::ops::Range;

use lanes::Mask;
use machine::observe::Shape;
use rustc_hash::{FxHashMap, FxHashSet};

use super::access::{Act, Class, Past};
use super::bands::{Band, LINE, first_granules};
use super::cell::{Cell, Clash, Visit};
use super::line::Line;
use super::ordinary::Visitors;
use super::record::{Record, Stamps};
use super::release::Sequence;
use super::run::Run;

pub const PAGE: usize = 4096;
pub const WORD: usize = 4;

#[derive(Clone)]
pub struct Page {
    /// None until the first access.
    lines: Box<[Line]>,
    stamps: Stamps,
    length: u16,
    /// The logarithm of a granule's size.
    shift: u8,
    pub flags: Option<Box<Flags>>,
}

/// The words of a page through which threads synchronise, by their numbers in it.
#[derive(Clone, Default)]
pub struct Flags {
    pub polled: FxHashSet<u16>,
    pub sequences: FxHashMap<u16, Sequence>,
}

/// The numbers of the words that `bytes` touches.
pub fn words(bytes: &Range<usize>) -> Range<u16> {
    (bytes.start / WORD) as u16..bytes.end.div_ceil(WORD) as u16
}

impl Page {
    pub fn new(length: usize) -> Page {
        let (lines, stamps, shift) = (Box::default(), Stamps::default(), PAGE.ilog2() as u8);
        Page { lines, stamps, length: length as u16, shift, flags: None }
    }

    /// Forgets every access, but keeps the granules.
    pub fn clear(&mut self) {
        self.lines.fill_with(Line::default);
        self.flags = None;
    }

    #[inline(always)]
    pub fn pack(&mut self, act: &Act<'_>) -> Record {
        self.stamps.pack(act, &mut self.lines)
    }

    /// The same for an instruction that keeps a hint of its own.
    #[inline(always)]
    pub fn pack_near(&mut self, act: &Act<'_>, hint: &std::cell::Cell<usize>) -> Record {
        self.stamps.hint = hint.get();
        let record = self.stamps.pack(act, &mut self.lines);
        hint.set(self.stamps.hint);
        record
    }

    pub fn is_polled(&self, byte: usize) -> bool {
        is_polled(&self.flags, byte)
    }

    /// Checks one thread's access against the earlier ones, telling `clash` of each race and its bytes, and remembers it.
    #[inline]
    pub fn visit(
        &mut self,
        bytes: Range<usize>,
        visit: &Visit<'_>,
        mut clash: impl FnMut(Range<usize>, &Act<'_>, Clash),
    ) {
        for (index, mut granules) in lines(self.granules(&bytes)) {
            if visit.act.kind.class == Class::Plain {
                let band = Band { record: visit.record, granules, spread: Band::ONE_LANE };
                granules = self.visit_line(index, band, &Visitors::new(visit, true));
            } else if granules.is_power_of_two() {
                let slots = self.lines[index].cells().slots(granules.ilog2() as usize);
                if (Cell { slots, stamps: &self.stamps }).count_on(visit) {
                    continue;
                }
            }
            for granule in Mask::from(granules) {
                self.examine(index * LINE + granule, bytes.end, visit, &mut clash);
            }
        }
    }

    /// Remembers a plain access by `lanes` of the warp of `visit`, which lie in this page, lowest first.
    /// `share_clocks` says that they all have its clocks.
    ///
    /// A lane whose access is not [ordinary](super::ordinary) goes to `alone`, which must [visit](Page::visit) for it
    /// and say whether it raced.
    #[inline]
    pub fn sweep(
        &mut self,
        offsets: Shape<'_>,
        mut lanes: Mask,
        size: u32,
        visit: &Visit<'_>,
        share_clocks: bool,
        mut alone: impl FnMut(&mut Page, usize) -> bool,
    ) {
        let visitors = Visitors::new(visit, share_clocks);
        while !lanes.is_empty() {
            let run = Run::first(offsets, lanes, size);
            lanes -= run.lanes;
            let is_aligned =
                run.size.is_power_of_two() && run.start & (run.size - 1) == 0 && run.size <= LINE;
            if is_aligned {
                self.refine((run.start | run.size).trailing_zeros());
            }
            if run.stride > 0 {
                let unusual = if is_aligned { self.visit_run(run, &visitors) } else { run.lanes };
                unusual.into_iter().for_each(|lane| _ = alone(self, lane));
                continue;
            }
            let [lowest, highest] =
                [run.lanes.0.trailing_zeros(), run.lanes.0.ilog2()].map(|lane| lane as usize);
            if visitors.are_common_readers() && self.join_readers(run.start, run.size, run.lanes, visit) {
                continue;
            }
            let has_visited = is_aligned && self.visit_lane(run, lowest, &visitors);
            let skips = visitors.may_skip_repeats();
            if has_visited
                && (lowest == highest || skips && self.repeat(run, visitors.record(lowest), highest))
            {
                continue;
            }
            let mut raced = !has_visited && alone(self, lowest);
            let others = run.lanes - Mask::only(lowest);
            let needed = if skips { others & Mask::only(highest) } else { others };
            for lane in needed {
                if !(is_aligned && self.visit_lane(run, lane, &visitors)) {
                    raced |= alone(self, lane);
                }
            }
            // A report counts every thread that races.
            if raced {
                (others - needed).into_iter().for_each(|lane| _ = alone(self, lane));
            }
        }
    }

    /// Returns whether the access of a lane at the start of an aligned run was ordinary.
    #[inline]
    fn visit_lane(&mut self, run: Run, lane: usize, visitors: &Visitors<'_>) -> bool {
        let granule = run.start >> self.shift;
        let granules = first_granules(run.size >> self.shift) << (granule % LINE);
        let band = Band { record: visitors.record(lane), granules, spread: Band::ONE_LANE };
        self.visit_line(granule / LINE, band, visitors) == 0
    }

    /// For `lanes` that all read the same bytes. See [`Cells::join_readers`](super::cells::Cells::join_readers).
    #[inline(always)]
    pub fn join_readers(&mut self, start: usize, size: usize, lanes: Mask, visit: &Visit<'_>) -> bool {
        let granule = start >> self.shift;
        let Some(Line::Cells(cells)) = self.lines.get_mut(granule / LINE) else { return false };
        let record = visit.record.with_lane(lanes.highest().unwrap_or(0));
        (granule << self.shift, 1 << self.shift) == (start, size)
            && cells.join_readers(granule % LINE, record, visit, &self.stamps)
    }

    /// See [`Cells::repeat`](super::cells::Cells::repeat).
    #[inline]
    fn repeat(&mut self, run: Run, last: Record, lane: usize) -> bool {
        let granule = run.start >> self.shift;
        let Line::Cells(cells) = &mut self.lines[granule / LINE] else { return false };
        run.size == 1 << self.shift && cells.repeat(granule % LINE, last, lane, &self.stamps)
    }

    /// Gives the lanes of an aligned run with a stride whose accesses were not ordinary.
    #[inline]
    fn visit_run(&mut self, run: Run, visitors: &Visitors<'_>) -> Mask {
        let (spread, own) = (run.stride.ilog2() as u8 - self.shift, first_granules(run.size >> self.shift));
        let (mut lane, mut granule) = (run.lanes.0.trailing_zeros() as usize, run.start >> self.shift);
        let (mut rest, mut unusual) = (run.lanes.0 >> lane, Mask::NONE);
        while rest != 0 {
            let (passed, place) = ((granule % LINE) >> spread, granule % LINE);
            let room = (LINE >> spread) - passed;
            let here = Mask(rest) & Mask::first(room);
            if !here.is_empty() {
                let granules = match spread {
                    0 => here.0 as u32,
                    _ => here.into_iter().fold(0, |all, lane| all | own << (lane << spread)),
                };
                let record = visitors.record((64 + lane - passed) % 64);
                let band = Band { record, granules: granules << place, spread };
                // The next warp usually wants the next line.
                self.lines.get(granule / LINE + 1).inspect(|line| line.prefetch());
                for granule in Mask::from(self.visit_line(granule / LINE, band, visitors)) {
                    unusual |= Mask::only(band.lane(granule));
                }
            }
            (rest, lane, granule) = (rest >> room, lane + room, granule + (room << spread));
        }
        unusual
    }

    #[inline(never)]
    fn visit_line(&mut self, index: usize, band: Band, visitors: &Visitors<'_>) -> u32 {
        self.lines[index].visit(band, visitors, &self.stamps)
    }

    /// Visits one granule of an access that ends at the byte `end`, by the whole rule.
    #[inline(never)]
    fn examine(
        &mut self,
        granule: usize,
        end: usize,
        visit: &Visit<'_>,
        clash: &mut dyn FnMut(Range<usize>, &Act<'_>, Clash),
    ) {
        let bytes = granule << self.shift..end.min((granule + 1) << self.shift);
        self.lines[granule / LINE].cells().examine(granule % LINE, visit, &self.stamps, |earlier, how| {
            if how == Clash::Certain || !is_polled(&self.flags, bytes.start) {
                clash(bytes.clone(), earlier, how);
            }
        });
    }

    /// Turns the records of `bytes` for which `is_old` holds into `new`.
    pub fn replace(&mut self, bytes: Range<usize>, is_old: impl Fn(&Act<'_>) -> bool, new: &Act<'_>) {
        let new = self.pack(new);
        for granule in self.granules(&bytes) {
            let slots = self.lines[granule / LINE].cells().slots(granule % LINE);
            let records = slots.iter_mut().take_while(|record| **record != Record::NONE);
            records.filter(|record| is_old(&self.stamps.unpack(**record))).for_each(|record| *record = new);
        }
    }

    /// The remembered accesses that touch `bytes`, each with the first byte of them that it touches.
    pub fn accesses_in(&self, bytes: &Range<usize>) -> impl Iterator<Item = (usize, Act<'_>)> {
        let (start, granules) = (bytes.start, bytes.start >> self.shift..bytes.end.div_ceil(1 << self.shift));
        granules.flat_map(move |granule| {
            let records = self
                .lines
                .get(granule / LINE)
                .into_iter()
                .flat_map(move |line| line.records_at(granule % LINE));
            records.map(move |record| (start.max(granule << self.shift), self.stamps.unpack(record)))
        })
    }

    /// Every remembered access, unless all are of tasks in `past`.
    pub fn accesses_beside(&self, past: &Past<'_>) -> impl Iterator<Item = Act<'_>> {
        let lines = if self.stamps.all_precede(past) { &[] } else { &self.lines[..] };
        lines.iter().flat_map(Line::records).map(|record| self.stamps.unpack(record))
    }

    /// Starts afresh if a plain write of `bytes` with this past stands for everything, so that the page shrinks again.
    pub fn prepare_overwrite(&mut self, bytes: &Range<usize>, past: &Past<'_>) {
        if bytes.len() == usize::from(self.length) && self.stamps.all_precede(past) {
            *self = Page::new(bytes.len());
        }
    }

    /// Ends the release sequences of the words in `bytes`, as a plain write does.
    #[inline]
    pub fn end_sequences(&mut self, bytes: &Range<usize>) {
        if let Some(flags) = &mut self.flags {
            words(bytes).for_each(|word| _ = flags.sequences.remove(&word));
        }
    }

    /// The granules that make up exactly `bytes`, which are split if they were too coarse for that.
    #[inline]
    fn granules(&mut self, bytes: &Range<usize>) -> Range<usize> {
        let edges = bytes.start | if bytes.end == usize::from(self.length) { 0 } else { bytes.end };
        let alignment = edges.trailing_zeros();
        // Granules wider than an access would only be split again by the next one.
        self.refine(if alignment < self.shift.into() {
            alignment.min(bytes.len().ilog2())
        } else {
            alignment
        });
        bytes.start >> self.shift..((bytes.end - 1) >> self.shift) + 1
    }

    /// Sees to it that there are lines, and that a granule has no more than `1 << shift` bytes.
    #[inline]
    fn refine(&mut self, shift: u32) {
        if shift < self.shift.into() || self.lines.is_empty() {
            self.split(shift.min(self.shift.into()) as u8);
        }
    }

    #[cold]
    fn split(&mut self, shift: u8) {
        let (finer, count) = (self.shift - shift, usize::from(self.length).div_ceil(1 << shift));
        let line = |first: usize| {
            let old = self.lines.get((first >> finer) / LINE);
            old.map(|old| old.refined(finer, first % (LINE << finer), LINE.min(count - first)))
                .unwrap_or_default()
        };
        (self.lines, self.shift) = ((0..count).step_by(LINE).map(line).collect(), shift);
    }
}

fn is_polled(flags: &Option<Box<Flags>>, byte: usize) -> bool {
    flags.as_ref().is_some_and(|flags| flags.polled.contains(&((byte / WORD) as u16)))
}

/// The lines that hold some of `granules`, with a bit for each of those.
#[inline]
fn lines(granules: Range<usize>) -> impl Iterator<Item = (usize, u32)> {
    (granules.start / LINE..granules.end.div_ceil(LINE)).map(move |line| {
        let [before, end] = [granules.start, granules.end].map(|edge| edge.saturating_sub(line * LINE));
        (line, first_granules(end) & !first_granules(before))
    })
}

#[cfg(test)]
mod tests;
