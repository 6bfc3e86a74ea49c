//! One allocation: what it is, where it came from, and its bytes.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use parking_lot::Mutex;

use super::backing::Backing;
use super::{Definedness, Mapping, Rights};
use crate::fault::Thread;
use crate::observe::Notes;
use crate::{Domain, HostStack, Kernel};

/// An address in the unified address space.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(transparent)]
pub struct Address(pub u64);

impl fmt::Debug for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#x}", self.0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Global memory, which faults if the host dereferences it.
    Device,
    /// A variable that kernels may only read. It lies in the [constant window](super::Windows::constant).
    Constant,
    /// From device-side `malloc`.
    Heap,
    Managed,
    Pinned,
    Registered {
        read_only: bool,
    },
}

impl Kind {
    /// Whether the host can dereference the address.
    pub fn is_host_visible(self) -> bool {
        matches!(self, Kind::Managed | Kind::Pinned | Kind::Registered { .. })
    }

    pub fn is_read_only(self) -> bool {
        matches!(self, Kind::Constant | Kind::Registered { read_only: true })
    }
}

/// What made or freed an allocation.
#[derive(Clone, Debug)]
pub enum Origin {
    /// An API call, by name.
    Call { function: &'static str, stack: HostStack },
    /// The loading or unloading of a module, for the variable with this symbol.
    Variable(Arc<str>),
    /// A thread of a kernel.
    Device { kernel: Arc<dyn Kernel>, thread: Box<Thread> },
}

/// The description of an allocation, which can outlive it.
#[derive(Clone, Debug)]
pub struct Region {
    /// Never reused in this process.
    pub id: u64,
    pub kind: Kind,
    pub base: Address,
    pub size: u64,
    pub device: u32,
    pub origin: Origin,
}

impl Region {
    pub fn contains(&self, address: Address) -> bool {
        address.0.wrapping_sub(self.base.0) < self.size
    }

    pub(super) fn end(&self) -> u64 {
        self.base.0 + self.size
    }
}

/// A region and the bytes behind it.
pub struct Allocation {
    region: Region,
    backing: Backing,
    definedness: Option<Definedness>,
    pub notes: Notes,
    /// If the program has mapped it over storage that it made apart.
    pub mapping: Option<Mapping>,
    /// What has freed it, while it keeps its address for a later life.
    retired_by: Mutex<Option<Origin>>,
}

impl Deref for Allocation {
    type Target = Region;
    fn deref(&self) -> &Region {
        &self.region
    }
}

impl Allocation {
    pub(super) fn new(region: Region, backing: Backing, definedness: Option<Definedness>) -> Allocation {
        Allocation {
            region,
            backing,
            definedness,
            notes: Notes::default(),
            mapping: None,
            retired_by: Mutex::default(),
        }
    }

    /// A private copy of the bytes at an address in a region, each aligned as its address is.
    pub(crate) fn copy_of(region: &Region, address: u64, bytes: &[u8]) -> Allocation {
        let skew = address % 64;
        let (base, size) = (Address(address - skew), skew + bytes.len() as u64);
        let backing = Backing::private(size).expect("there is no memory left for the debugger's history");
        let copy = Allocation::new(Region { base, size, ..region.clone() }, backing, None);
        copy.write(skew as usize, bytes);
        copy
    }

    /// `None` if every byte always counts as defined.
    #[inline]
    pub fn definedness(&self) -> Option<&Definedness> {
        self.storage().definedness.as_ref()
    }

    /// What holds its bytes at the same offsets, and is the same for all of its aliases.
    #[inline]
    pub fn storage(&self) -> &Allocation {
        self.mapping.as_ref().map_or(self, |mapping| &mapping.storage)
    }

    /// What the kernels of a domain may do to it.
    pub fn rights(&self, domain: &Domain) -> Rights {
        match &self.mapping {
            Some(mapping) => mapping.rights(domain.device()),
            None if !self.kind.is_host_visible() && !domain.reaches(self.device) => Rights::None,
            None if self.kind.is_read_only() => Rights::Read,
            None => Rights::ReadWrite,
        }
    }

    /// Puts it out of the reach of kernels, as a free does, until it is [revived](Self::revive).
    pub fn retire(&self, by: Origin) {
        *self.retired_by.lock() = Some(by);
    }

    pub fn revive(&self) {
        *self.retired_by.lock() = None;
    }

    pub(super) fn retired_by(&self) -> Option<Origin> {
        self.retired_by.lock().clone()
    }

    /// Makes a range count as never written, as when an allocator hands it out again.
    pub fn forget(&self, offset: usize, length: usize) {
        self.definedness().iter().for_each(|memory| memory.forget(offset, length));
    }

    pub fn region(&self) -> &Region {
        &self.region
    }

    /// Where the bytes really are. They are aligned at least as well as the address, up to 16 bytes.
    #[inline]
    pub fn host(&self) -> *mut u8 {
        self.backing.start()
    }

    /// # Panics
    /// If the range leaves the allocation.
    pub fn read(&self, offset: usize, into: &mut [u8]) {
        // SAFETY: `checked` holds the range inside the backing.
        unsafe { std::ptr::copy(self.checked(offset, into.len()), into.as_mut_ptr(), into.len()) }
    }

    /// # Panics
    /// If the range leaves the allocation.
    pub fn write(&self, offset: usize, bytes: &[u8]) {
        // SAFETY: `checked` holds the range inside the backing.
        unsafe { std::ptr::copy(bytes.as_ptr(), self.checked(offset, bytes.len()), bytes.len()) };
        self.definedness().iter().for_each(|memory| memory.define(offset, bytes.len()));
    }

    pub(crate) fn zero(&self, offset: usize, length: usize) {
        // SAFETY: `checked` holds the range inside the backing.
        unsafe { self.backing.zero(self.checked(offset, length), length) }
    }

    /// A hint that the whole range is about to be written.
    pub(crate) fn expect_writes(&self, offset: usize, length: usize) {
        self.backing.expect_writes(self.host().wrapping_add(offset), length);
    }

    fn checked(&self, offset: usize, length: usize) -> *mut u8 {
        assert!(
            offset.checked_add(length).is_some_and(|end| end as u64 <= self.size),
            "range outside its allocation"
        );
        self.host().wrapping_add(offset)
    }
}
