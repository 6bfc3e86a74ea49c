//! The long way to shared and global memory: object by object, through the observer, and with faults explained.

use lanes::Mask;
use machine::Address;
use machine::fault::{Access, BadAccess, Cause, Problem, Space};
use machine::memory::{Class, Definedness, Window};
use machine::observe::{MemoryAccess, Order, Shape, Stored, Strength, Target};

use super::address::Request;
use super::parcel::WIDEST;
use crate::lower::Step;
use crate::wave::Exec;

/// Some bytes of each lane's access, which lie in one object.
pub struct Piece<'a> {
    memory: *mut u8,
    pub offsets: &'a [u64; 64],
    /// Which of the lane's bytes these are.
    pub start: usize,
    pub size: usize,
    pub definedness: Option<&'a Definedness>,
    pub is_global: bool,
}

impl Piece<'_> {
    pub fn shape(&self) -> Shape<'_> {
        Shape::Scattered(self.offsets)
    }

    /// Where a lane's bytes are, which may be read, and written if the access is one that writes.
    pub fn host(&self, lane: usize) -> *mut u8 {
        self.memory.wrapping_add(self.offsets[lane] as usize)
    }
}

/// Makes the accesses of some lanes to a piece, and gives the lanes that wrote.
pub type Visit<'v> = &'v mut dyn FnMut(&Piece<'_>, Mask) -> Mask;

/// A request, with the bytes of its lanes if it is a store.
pub struct Errand<'e> {
    pub step: &'e Step,
    pub request: &'e Request,
    pub stored: &'e [u8],
}

impl Exec<'_> {
    /// The window around an address, which may be one into what the wave's runtime has given it.
    #[inline(always)]
    pub fn window(
        &mut self,
        step: &Step,
        space: Option<Space>,
        writes: bool,
        address: u64,
    ) -> Option<Window> {
        if self.wave.system.holds(address) {
            return self.wave.system.window(address, writes, &mut self.wave.mailbox);
        }
        self.context.window(step.instruction as usize, Class { space, writes }, address)
    }

    /// Visits the `size` bytes from `start` of each lane's access. Gives the lanes that were refused, and reports them.
    pub fn visit(
        &mut self,
        errand: &Errand<'_>,
        lanes: Mask,
        (start, size): (u32, u32),
        visit: Visit<'_>,
    ) -> Mask {
        let request = errand.request;
        let address = |lane: usize| request.addresses[lane].wrapping_add(start.into());
        let alignment = if request.access == Access::Atomic { size } else { 1 };
        let (mut rest, mut refused) = (lanes & self.wave.present, Mask::NONE);
        while let Some(leader) = rest.lowest() {
            let window =
                self.window(errand.step, request.space, request.access != Access::Read, address(leader));
            let fits = |window: &Window, lane: usize| {
                window.at(address(lane), size.into()).is_some()
                    && address(lane) & u64::from(alignment - 1) == 0
            };
            let mut served = Mask::only(leader);
            match window {
                Some(window) if fits(&window, leader) => {
                    served = rest.filter(|lane| fits(&window, lane));
                    self.visit_window(errand, &window, served, (start, size), visit);
                }
                Some(_)
                    if alignment == 1
                        && size > 1
                        && self.spans_windows(request.space, address(leader), size) =>
                {
                    for byte in start..start + size {
                        self.visit(errand, served, (byte, 1), visit);
                    }
                }
                _ => refused |= served,
            }
            rest -= served;
        }
        if let Some(lane) = refused.lowest() {
            let cause = self.explain(request, address(lane), size, alignment);
            self.fault(errand.step, refused, cause);
        }
        refused
    }

    /// Whether an access that leaves its window is within bounds, since it only crosses from static to dynamic LDS, or
    /// because a tool has narrowed the window.
    fn spans_windows(&self, space: Option<Space>, address: u64, size: u32) -> bool {
        let running = self.context.running;
        match self.context.resolve(space, address) {
            (Space::Shared, origin) => address - origin + u64::from(size) <= running.shared.storage().into(),
            _ => self.bytes_left(address) >= size.into(),
        }
    }

    /// The bytes from an address to the end of its allocation.
    pub fn bytes_left(&self, address: u64) -> u64 {
        let running = self.context.running;
        let allocation = running.memory.find_as_of(Address(address), running.launch.marks);
        allocation.map_or(0, |allocation| allocation.base.0 + allocation.size - address)
    }

    fn explain(&self, request: &Request, address: u64, size: u32, alignment: u32) -> Cause {
        let (system, access) = (&self.wave.system, request.access);
        if !system.holds(address) {
            return Cause::Access(self.context.diagnose(request.space, access, address, size, alignment));
        }
        system
            .lacks(address)
            .unwrap_or_else(|| Cause::Access(self.context.diagnose(None, access, address, size, 1)))
    }

    /// Hardware drops the low bits of a scalar load's address, and so silently reads other bytes than were meant.
    #[cold]
    pub fn report_misaligned_scalar(&mut self, step: &Step, address: u64) {
        if self.bytes_left(address) > 0 {
            let bad = self.context.diagnose(Some(Space::Global), Access::Read, address, 4, 4);
            self.fault(step, self.lanes(), Cause::Access(bad));
        }
    }

    /// Refuses atomic operations on scratch memory.
    pub fn refuse_private_atomics(&mut self, step: &Step, request: &Request, lanes: Mask) {
        let (address, problem) =
            (request.addresses[lanes.lowest().unwrap_or(0)], Problem::WrongSpace(Space::Local));
        let bad =
            BadAccess { access: request.access, space: Space::Local, address, size: request.size, problem };
        self.fault(step, lanes, Cause::Access(bad));
    }

    fn visit_window(
        &mut self,
        errand: &Errand<'_>,
        window: &Window,
        lanes: Mask,
        (start, size): (u32, u32),
        visit: Visit<'_>,
    ) {
        let Errand { step, request, stored } = *errand;
        // SAFETY: the allocation is held for as long as the window is valid.
        let allocation = window.allocation.map(|allocation| unsafe { allocation.as_ref() });
        let is_watched = self.context.observer.is_some() && !self.wave.system.holds(window.base);
        let (target, memory, definedness) = match allocation {
            _ if !is_watched => (Target::Shared, window.host, None),
            Some(allocation) => (Target::Allocation(allocation), allocation.host(), allocation.definedness()),
            None => (Target::Shared, self.context.shared.as_mut_ptr(), self.context.shared_definedness),
        };
        let is_global = allocation.is_some();
        let shift = (window.host.addr().wrapping_sub(memory.addr()) as u64).wrapping_sub(window.base);
        let mut offsets =
            request.addresses.map(|address| address.wrapping_add(shift).wrapping_add(start.into()));
        let (start, size) = (start as usize, size as usize);
        let Some(strength) = is_watched.then(|| self.before_access(step, request, target, lanes)).flatten()
        else {
            visit(&Piece { memory, offsets: &offsets, start, size, definedness, is_global }, lanes);
            return;
        };
        let only_acquires = matches!(strength, Strength::Atomic { order: Order::Acquire, .. });
        // The hardware needs no alignment, but an observer hears only of aligned accesses.
        let bits = lanes.into_iter().fold(size as u64, |bits, lane| bits | offsets[lane]);
        let unit = if request.access == Access::Atomic { size } else { 1 << bits.trailing_zeros() };
        for start in (start..start + size).step_by(unit) {
            let piece = Piece { memory, offsets: &offsets, start, size: unit, definedness, is_global };
            let event = MemoryAccess {
                access: if only_acquires { Access::Read } else { request.access },
                strength,
                target,
                offsets: Shape::Scattered(&offsets[..self.wave.registers.width()]),
                size: unit as u32,
                memory,
                stored: stored.get(start..).map_or(Stored::NONE, |bytes| Stored::packed(bytes, WIDEST)),
                is_dead: false,
            };
            self.observe(step, self.witnesses(step, lanes), |observer, at| {
                observer.access(at, &event, &mut |some| visit(&piece, some & lanes))
            });
            offsets.iter_mut().for_each(|offset| *offset = offset.wrapping_add(unit as u64));
        }
        self.after_access(step, request, strength);
    }
}
