//! One lane's checked access to any state space: the path that every fast one falls back to.

use std::marker::PhantomData;
use std::sync::atomic::{AtomicU16, AtomicU32, AtomicU64, Ordering::Relaxed, Ordering::SeqCst};

use lanes::{Mask, Row, WIDTH, row};
use machine::Shuffle;
use machine::fault::{Access, BadAccess, Cause, Problem, Space};
use machine::memory::{Class, Window};
use machine::observe::{MemoryAccess, Strength};

use super::Exec;
use super::watch::Cell;
use crate::code::{LINE_BYTES, Op};

/// Room for what one lane moves.
pub type Bytes = [u8; MemoryAccess::WIDEST];

/// An access, but for its addresses.
#[derive(Clone, Copy)]
pub struct Request<'s> {
    /// `None` for a generic address.
    pub space: Option<Space>,
    pub access: Access,
    pub strength: Strength,
    pub size: u32,
    pub alignment: u32,
    /// Those of the running lanes that take part.
    pub lanes: Mask,
    /// Whether it is of a word through which a narrower atomic may be made. See [`Exec::in_last_word`].
    pub may_overhang: bool,
    /// What a store writes.
    pub stored: Option<&'s Row<Bytes>>,
}

impl Request<'_> {
    /// A plain access by every running lane, aligned to its size.
    pub fn new(space: Option<Space>, access: Access, size: u32) -> Request<'static> {
        Request {
            space,
            access,
            strength: Strength::Plain,
            size,
            alignment: size,
            lanes: Mask::first(WIDTH),
            may_overhang: false,
            stored: None,
        }
    }
}

/// Bytes that have passed every check.
pub struct Place<'e> {
    pub(super) start: *mut u8,
    size: usize,
    /// In local memory, each word is a line after the last.
    pub space: Space,
    pub(super) cell: Cell,
    borrow: PhantomData<&'e mut ()>,
}

#[cfg(target_arch = "x86_64")]
type Sixteen = std::arch::x86_64::__m128i;
#[cfg(target_arch = "aarch64")]
type Sixteen = std::arch::aarch64::uint8x16_t;
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
type Sixteen = u128;

/// Moves `size` bytes. Up to 16 that are aligned in device memory move at once, which lock-free code relies on.
///
/// # Safety
/// Both ranges must be accessible.
#[inline(always)]
unsafe fn transfer(from: *const u8, to: *mut u8, size: usize, device: *const u8) {
    unsafe fn whole<T>(from: *const u8, to: *mut u8, device: *const u8) {
        // SAFETY: the caller vouches for both ranges, and has checked the alignment of the volatile one.
        unsafe {
            if from == device {
                to.cast::<T>().write_unaligned(from.cast::<T>().read_volatile());
            } else {
                to.cast::<T>().write_volatile(from.cast::<T>().read_unaligned());
            }
        }
    }
    // SAFETY: the caller vouches for both ranges.
    unsafe {
        match size {
            1 => whole::<u8>(from, to, device),
            _ if device.addr() & size.wrapping_sub(1) != 0 => std::ptr::copy(from, to, size),
            2 => whole::<u16>(from, to, device),
            4 => whole::<u32>(from, to, device),
            8 => whole::<u64>(from, to, device),
            16 => whole::<Sixteen>(from, to, device),
            _ => std::ptr::copy(from, to, size),
        }
    }
}

impl Place<'_> {
    pub(super) fn new(start: *mut u8, size: u32, space: Space, cell: Cell) -> Self {
        Place { start, size: size as usize, space, cell, borrow: PhantomData }
    }

    #[inline]
    pub fn size(&self) -> u32 {
        self.size as u32
    }

    /// Where each piece of the place starts, and its range in the place.
    #[inline(always)]
    fn for_each_piece(&self, mut piece: impl FnMut(*mut u8, std::ops::Range<usize>)) {
        if self.space != Space::Local {
            return piece(self.start, 0..self.size);
        }
        for word in 0..self.size.div_ceil(4) {
            piece(self.start.wrapping_add(word * LINE_BYTES as usize), 4 * word..self.size.min(4 * word + 4));
        }
    }

    /// Fills the start of `bytes`.
    #[inline(always)]
    pub fn read(&self, bytes: &mut [u8]) {
        // SAFETY: the pieces are the bytes that were checked.
        self.for_each_piece(|start, range| unsafe {
            transfer(start, bytes[range.clone()].as_mut_ptr(), range.len(), start)
        });
    }

    /// Stores the start of `bytes`.
    #[inline(always)]
    pub fn write(&self, bytes: &[u8]) {
        // SAFETY: the pieces are the bytes that were checked.
        self.for_each_piece(|start, range| unsafe {
            transfer(bytes[range.clone()].as_ptr(), start, range.len(), start)
        });
    }

    /// The value in a place of at most 8 bytes.
    #[inline]
    pub fn get(&self) -> u64 {
        let mut bytes = [0; 8];
        self.read(&mut bytes);
        u64::from_le_bytes(bytes)
    }

    /// Atomically adds to a place of 4 bytes in global or shared memory, and gives the old value.
    #[inline(always)]
    pub fn add_word(&self, addend: u32) -> u32 {
        // SAFETY: as in `update`.
        let cell = unsafe { AtomicU32::from_ptr(self.start.cast()) };
        if self.space == Space::Global {
            return cell.fetch_add(addend, SeqCst);
        }
        let old = cell.load(Relaxed);
        cell.store(old.wrapping_add(addend), Relaxed);
        old
    }

    /// Atomically replaces the value in a place of up to 8 bytes, and gives the old one.
    #[inline(always)]
    pub fn update(&self, new: impl Fn(u64) -> u64) -> u64 {
        macro_rules! swap_loop {
            ($atomic:ty) => {{
                // SAFETY: the place is aligned, accessible, and in memory that is only ever reached through pointers.
                let cell = unsafe { <$atomic>::from_ptr(self.start.cast()) };
                let changed = |old| Some(new(u64::from(old)) as _).filter(|&new| new != old);
                let (Ok(old) | Err(old)) = cell.fetch_update(SeqCst, SeqCst, changed);
                old.into()
            }};
        }
        match (self.space, self.size) {
            (Space::Global, 2) => swap_loop!(AtomicU16),
            (Space::Global, 4) => swap_loop!(AtomicU32),
            (Space::Global, 8) => swap_loop!(AtomicU64),
            (Space::Global, _) => self.update_part_of_word(&new),
            // Only the worker that runs a block can reach its shared memory.
            _ => {
                let old = self.get();
                self.write(&new(old).to_le_bytes());
                old
            }
        }
    }
}

/// The places of all running lanes, which have passed every check together.
pub struct Places<'e> {
    window: Window,
    pub space: Space,
    size: u32,
    lanes: Mask,
    addresses: &'e Row<u64>,
}

impl Places<'_> {
    #[inline(always)]
    pub fn for_each(&self, mut access: impl FnMut(usize, Place<'_>)) {
        for lane in self.lanes {
            let start =
                self.window.host.wrapping_add((self.addresses[lane % WIDTH] - self.window.base) as usize);
            access(lane % WIDTH, Place::new(start, self.size, self.space, Cell::Defined));
        }
    }
}

impl Exec<'_> {
    /// The places of the running lanes, if they lie in one object, and neither an observer nor a seed has a say.
    #[inline(always)]
    pub fn in_one_object<'e>(
        &'e mut self,
        op: &Op,
        request: Request<'_>,
        addresses: &'e Row<u64>,
    ) -> Option<Places<'e>> {
        if self.is_watched() || self.context.shuffle.is_some() || request.alignment != request.size {
            return None;
        }
        let (space, window) = self.window(op, request, addresses[self.leader()])?;
        let (size, lanes) = (request.size, self.mask);
        are_inside(&window, size.into(), lanes, addresses).then_some(Places {
            window,
            space,
            size,
            lanes,
            addresses,
        })
    }

    /// The window outside local memory that holds the bytes at `address`, if they are aligned, and its space.
    #[inline]
    pub(super) fn window(&mut self, op: &Op, request: Request<'_>, address: u64) -> Option<(Space, Window)> {
        let class = Class { space: request.space, writes: request.access != Access::Read };
        let window = self.context.window(op.pc as usize, class, address)?;
        window
            .at(address, request.size.into())
            .filter(|_| address & u64::from(request.alignment - 1) == 0)?;
        Some((self.context.resolve(request.space, address).0, window))
    }

    /// The bytes that `lane` asks for at `address`, if it may have them. No observer hears of it.
    #[inline]
    pub fn place(&mut self, op: &Op, request: Request<'_>, lane: usize, address: u64) -> Option<Place<'_>> {
        let (space, origin) = self.context.resolve(request.space, address);
        let (start, cell) = if space != Space::Local {
            (self.window(op, request, address)?.1.at(address, request.size.into())?, Cell::Defined)
        } else if request.access == Access::Atomic || address & u64::from(request.alignment - 1) != 0 {
            return None;
        } else {
            self.local_place(lane, address.wrapping_sub(origin), request.size)?
        };
        Some(Place::new(start, request.size, space, cell))
    }

    /// Why [`Exec::place`] gave nothing.
    #[cold]
    pub fn refusal(&self, request: Request, lane: usize, address: u64) -> Cause {
        let Request { space, access, size, alignment, .. } = request;
        Cause::Access(match self.context.resolve(space, address) {
            (space @ Space::Local, origin) => {
                let address = address.wrapping_sub(origin);
                let atomic = access == Access::Atomic;
                let problem = if atomic {
                    Problem::WrongSpace(space)
                } else {
                    self.diagnose_local(lane, address, alignment)
                };
                BadAccess { access, space, address, size, problem }
            }
            _ => self.context.diagnose(space, access, address, size, alignment),
        })
    }

    /// Gives `access` the place of each lane in turn, and `access` says whether it wrote. Lanes that have no place
    /// fault, and are returned.
    #[inline]
    pub fn for_each_place(
        &mut self,
        op: &Op,
        request: Request<'_>,
        addresses: &Row<u64>,
        mut access: impl FnMut(usize, Place<'_>) -> bool,
    ) -> Mask {
        let is_shuffled = request.access == Access::Atomic && self.context.shuffle.is_some();
        let (mut rest, mut refused) = (self.mask & request.lanes, Mask::NONE);
        while !rest.is_empty() {
            // A seed chooses the order in which the lanes of an atomic operation take effect.
            let lanes = match is_shuffled {
                true => Shuffle::next_of(self.context.shuffle.as_deref_mut(), &mut rest)
                    .map_or(Mask::NONE, Mask::only),
                false => std::mem::take(&mut rest),
            };
            refused |= if self.is_watched() {
                self.watch_places(op, Request { lanes, ..request }, addresses, &mut access)
            } else {
                lanes.filter(|lane| {
                    self.place(op, request, lane, addresses[lane]).map(|place| access(lane, place)).is_none()
                })
            };
        }
        if request.may_overhang && !refused.is_empty() {
            refused -= self.in_last_word(op, request, refused, addresses, &mut access);
        }
        let guilty = refused - self.excused;
        if let Some(lane) = guilty.lowest() {
            self.stop(op, guilty, self.refusal(request, lane, addresses[lane]));
        }
        refused
    }

    /// Runs `body` for each running lane, and stops the warp with the faults of any for which it fails.
    pub fn try_each_lane(
        &mut self,
        op: &Op,
        mut body: impl FnMut(&mut Self, usize) -> Result<(), Box<Cause>>,
    ) {
        let (mut failed, mut first) = (Mask::NONE, None);
        for lane in self.mask {
            if let Err(cause) = body(self, lane) {
                failed |= Mask::only(lane);
                first.get_or_insert(cause);
            }
        }
        if let Some(cause) = first {
            self.stop(op, failed, *cause);
        }
    }

    /// Runs `access` on the place that `lane` asks for, or gives the fault.
    pub fn access<T>(
        &mut self,
        op: &Op,
        request: Request,
        lane: usize,
        address: u64,
        access: impl FnOnce(Place<'_>) -> T,
    ) -> Result<T, Box<Cause>> {
        let done = self.place(op, request, lane, address).map(access);
        done.ok_or_else(|| Box::new(self.refusal(request, lane, address)))
    }
}

/// An offset is out of range if it or the room after it is negative, since no object fills half of its space.
#[inline(always)]
pub(super) fn are_inside(window: &Window, size: u64, lanes: Mask, addresses: &Row<u64>) -> bool {
    let (highest, sign) = (window.size - size, 1 << 63);
    // No offset is greater than all their bits together, which often settles it with less work.
    let bits = row::or_over(lanes, |lane| addresses[lane].wrapping_sub(window.base));
    if bits <= highest && (bits | window.base) & (size - 1) == 0 {
        return true;
    }
    let flaws = |lane: usize| {
        let offset = addresses[lane].wrapping_sub(window.base);
        (offset | highest.wrapping_sub(offset)) & sign | addresses[lane] & (size - 1)
    };
    row::or_over(lanes, flaws) == 0
}
