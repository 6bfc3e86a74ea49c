//! Watching the plain loads that compiled code announces together, which it has found to be aligned and within bounds.
//!
//! All that does not depend on where they go is worked out once for each batch and chain of calls.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use jit::{Announced, Batch};
use machine::fault::Space;
use machine::memory::Class;
use machine::observe::{Load, Loads, Shape, Spacing};
use smallvec::SmallVec;

use super::ordinary::SMALL_OBJECT;
use super::path_key;
use crate::code::Function;
use crate::compiled::Meaning;
use crate::fate::Fate;
use crate::warp::Exec;

/// The batches that are prepared for one op. Any more, as recursion makes, are watched a load at a time.
const MOST_PREPARED: usize = 16;

/// A function's prepared batches, by their first ops.
#[derive(Default)]
pub struct Batches(OnceLock<Box<[Link]>>);

type Link = OnceLock<Box<Prepared>>;

struct Prepared {
    identity: usize,
    /// The key of the frame.
    chain: u64,
    parts: Vec<Part>,
    next: Link,
}

/// Consecutive loads that are sure to have one target.
struct Part {
    members: Range<usize>,
    /// One for each origin of the loads.
    objects: SmallVec<[Object; 2]>,
    loads: Arc<[Load]>,
}

struct Object {
    /// The batch's first access to it, whose lane 0 is the origin.
    member: usize,
    class: Class,
    /// The bytes from there that any lane might read.
    reach: Range<i64>,
}

impl Exec<'_> {
    /// The running lanes' registers must be [defined](Self::registers_are_defined). Gives the first load that is not
    /// ordinary, if there is one. The observer has then heard of only those before it.
    #[inline]
    pub(in crate::warp) fn watch_batch(&mut self, function: &Function, batch: Batch<'_>) -> Option<u32> {
        let Some(prepared) = self.prepared(function, batch) else {
            return self.watch_each(function, batch, 0..usize::MAX);
        };
        prepared.parts.iter().find_map(|part| match self.watch_part(function, batch, part) {
            Some(()) => None,
            None => self.watch_each(function, batch, part.members.clone()),
        })
    }

    #[inline(never)]
    fn watch_each(&mut self, function: &Function, batch: Batch<'_>, members: Range<usize>) -> Option<u32> {
        let mut is_ordinary = |announced: &Announced<'_>| {
            let Meaning::Load(format) = function.meanings[announced.pc as usize] else { return false };
            let (op, first) = (&function.ops[announced.pc as usize], announced.first);
            match announced.stride.and_then(|stride| stride.try_into().ok()) {
                Some(stride) => self.watch_load(op, self.mask, format.size, Shape::Strided { first, stride }),
                None => self.watch_load(op, self.mask, format.size, Shape::Scattered(&announced.addresses())),
            }
        };
        let mut loads = batch.accesses().take(members.end).skip(members.start);
        loads.find(|load| !is_ordinary(load)).map(|load| load.pc)
    }

    /// Does nothing and gives `None` unless the loads read only defined bits of global or shared memory.
    #[inline(always)]
    fn watch_part(&mut self, function: &Function, batch: Batch<'_>, part: &Part) -> Option<()> {
        let (mut origins, mut last, mut is_vouched) = (SmallVec::<[u64; 4]>::new(), None, true);
        for &Object { member, class, ref reach } in &part.objects {
            let Announced { pc, first, .. } = batch.access(member);
            matches!(self.context.resolve(class.space, first), (Space::Global | Space::Shared, _))
                .then_some(())?;
            let window = last.insert(self.context.window(pc as usize, class, first)?);
            let origin = first.wrapping_add(self.shift_to_offsets(window));
            let [start, end] = [reach.start, reach.end].map(|edge| origin.wrapping_add_signed(edge) as usize);
            is_vouched &= self.target(window).2.is_none_or(|definedness| {
                // SAFETY: it lasts as long as the window does.
                (end - start) as u64 <= SMALL_OBJECT
                    && unsafe { definedness.as_ref() }.vouches_for(start..end)
            });
            origins.push(origin);
        }
        let (target, memory, definedness) = self.target(last.as_ref()?);
        if !is_vouched {
            // SAFETY: as above.
            let (definedness, lanes) = (unsafe { definedness?.as_ref() }, self.mask);
            let is_defined = |load: &Load| {
                load.with_offsets(&origins, |offsets| definedness.are_defined(offsets, lanes, load.size))
            };
            part.loads.iter().all(is_defined).then_some(())?;
        }
        let op = &function.ops[part.loads[0].step as usize];
        self.observe_stacks(op, self.mask, |observer, at, stack| {
            observer.load(at, &Loads { target, memory, loads: &part.loads, origins: &origins, stack })
        })
    }

    #[inline(always)]
    fn prepared<'f>(&self, function: &'f Function, batch: Batch<'_>) -> Option<&'f Prepared> {
        let links = function.batches.0.get_or_init(|| function.ops.iter().map(|_| Link::new()).collect());
        let (mut link, chain) = (&links[batch.access(0).pc as usize], self.warp.frames[self.frame].key);
        for _ in 0..MOST_PREPARED {
            let prepared = link.get_or_init(|| self.prepare(function, batch, chain));
            if (prepared.identity, prepared.chain) == (batch.identity(), chain) {
                return Some(prepared);
            }
            link = &prepared.next;
        }
        None
    }

    #[cold]
    fn prepare(&self, function: &Function, batch: Batch<'_>, chain: u64) -> Box<Prepared> {
        let is_shared =
            |load: &Announced<'_>| function.ops[load.pc as usize].detail.class.space == Some(Space::Shared);
        let (accesses, mut start) = (Vec::from_iter(batch.accesses()), 0);
        let together = accesses.chunk_by(|a, b| a.origin == b.origin || is_shared(a) && is_shared(b));
        let parts = together.map(|loads| {
            start += loads.len();
            self.prepare_part(function, batch, start - loads.len()..start, chain)
        });
        Box::new(Prepared { identity: batch.identity(), chain, parts: parts.collect(), next: Link::new() })
    }

    fn prepare_part(&self, function: &Function, batch: Batch<'_>, members: Range<usize>, chain: u64) -> Part {
        let mut objects = SmallVec::<[Object; 2]>::new();
        let load = |member: usize| {
            let Announced { pc, origin, first, offsets, stride } = batch.access(member);
            let Meaning::Load(format) = function.meanings[pc as usize] else {
                unreachable!("only handlers store for an observer")
            };
            let size = format.size * u32::from(function.ops[pc as usize].detail.count);
            let origin =
                objects.iter().position(|it| batch.access(it.member).origin == origin).unwrap_or_else(|| {
                    objects.push(Object {
                        member,
                        class: function.ops[pc as usize].detail.class,
                        reach: 0..0,
                    });
                    objects.len() - 1
                });
            let Object { member, reach, .. } = &mut objects[origin];
            let offset = first.wrapping_sub(batch.access(*member).first);
            for start in offsets.map(|distance| offset as i64 + i64::from(distance)) {
                *reach = reach.start.min(start)..reach.end.max(start + i64::from(size));
            }
            let stride = stride.and_then(|stride| stride.try_into().ok());
            Load {
                step: pc,
                key: path_key(chain, pc),
                origin,
                offset,
                spacing: stride.map_or_else(|| Spacing::Listed(Box::new(*offsets)), Spacing::Stride),
                size,
                is_dead: !self.fate(function, pc).includes(Fate::USED),
            }
        };
        let loads = members.clone().map(load).collect();
        Part { members, objects, loads }
    }
}
