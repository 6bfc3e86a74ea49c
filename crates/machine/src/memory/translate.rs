//! Turning a device address into checked host memory, with a cache so that most accesses take no lock.

use std::ptr::NonNull;
use std::sync::Arc;

use super::{Address, Allocation, Kind, Opened, Rights, Shortcut, Shortcuts};
use crate::Context;
use crate::control::Probe;
use crate::fault::Space;
use crate::hang::Scratch;

const SITES: usize = 128;
/// Allocations that one worker keeps at hand.
const HELD: usize = 32;

/// The kind of access for which a window was opened.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Class {
    /// `None` for a generic address.
    pub space: Option<Space>,
    pub writes: bool,
}

impl Class {
    /// A number that is cheaper to compare.
    #[inline(always)]
    pub const fn code(self) -> u8 {
        2 * match self.space {
            Some(space) => space as u8,
            None => Space::Parameter as u8 + 1,
        } + self.writes as u8
    }
}

/// A range of addresses that may be accessed, and where its first byte is in host memory.
///
/// It is valid until the running warp pauses, opens another window or frees device memory.
#[derive(Clone, Copy, Debug)]
pub struct Window {
    pub base: u64,
    pub size: u64,
    pub host: *mut u8,
    /// What holds the bytes, unless they are shared memory or arguments.
    pub allocation: Option<NonNull<Allocation>>,
}

impl Window {
    /// The host address of `size` bytes at `address`, if they are all inside.
    #[inline(always)]
    pub fn at(&self, address: u64, size: u64) -> Option<*mut u8> {
        let offset = address.wrapping_sub(self.base);
        (offset < self.size && size <= self.size - offset).then(|| self.host.wrapping_add(offset as usize))
    }
}

#[derive(Clone, Copy)]
struct Entry {
    base: u64,
    size: u64,
    /// A wrapping offset from the running block's shared memory if `shared`, and a host address otherwise.
    host: usize,
    shared: bool,
    allocation: Option<NonNull<Allocation>>,
    class: u8,
}

const EMPTY: Entry = Entry { base: 0, size: 0, host: 0, shared: false, allocation: None, class: 0 };

/// The window that each instruction used last. It serves one worker for one turn at one launch.
pub struct Translations {
    entries: [Entry; SITES],
    shortcuts: Shortcuts,
    /// Keeps the bytes behind `entries` alive even if another thread frees them.
    held: Vec<Arc<Allocation>>,
    /// Whether the entries were opened by watched blocks.
    watched: bool,
    /// In a rehearsal, the copies into which every window leads.
    pub(crate) scratch: Option<Box<Scratch>>,
    /// Under a debugger, what sees to it that every write can be undone.
    pub(crate) probe: Option<Box<Probe>>,
}

impl Default for Translations {
    fn default() -> Translations {
        Translations {
            entries: [EMPTY; SITES],
            shortcuts: Shortcuts::default(),
            held: Vec::new(),
            watched: false,
            scratch: None,
            probe: None,
        }
    }
}

impl Translations {
    pub(crate) fn for_rehearsal() -> Translations {
        Translations { scratch: Some(Box::default()), ..Translations::default() }
    }

    pub fn clear(&mut self) {
        self.close_windows();
        self.held.clear();
    }

    pub(crate) fn close_windows(&mut self) {
        self.entries.fill(EMPTY);
        self.shortcuts.close_all();
    }

    /// The first of [`Shortcuts::COUNT`]. It stays in place until another is opened.
    #[inline(always)]
    pub fn shortcuts(&self) -> *const Shortcut {
        self.shortcuts.table()
    }

    /// Keeps an unwatched block from writing through a window that a watched one opened, which would go unnoticed.
    pub(crate) fn serve(&mut self, watched: bool) {
        if std::mem::replace(&mut self.watched, watched) != watched {
            self.clear();
        }
    }
}

impl Context<'_> {
    /// The window around `address`, if this class of access may touch it. `site` tells instructions apart.
    ///
    /// Local memory belongs to the warp, so it has no window.
    #[inline(always)]
    pub fn window(&mut self, site: usize, class: Class, address: u64) -> Option<Window> {
        let site = site % SITES;
        let entry = &self.translations.entries[site];
        if entry.class != class.code() || address.wrapping_sub(entry.base) >= entry.size {
            self.translations.entries[site] = self.open(class, address)?;
        }
        let entry = &self.translations.entries[site];
        let origin = if entry.shared { self.shared.as_mut_ptr().expose_provenance() } else { 0 };
        let host = std::ptr::with_exposed_provenance_mut(origin.wrapping_add(entry.host));
        Some(Window { base: entry.base, size: entry.size, host, allocation: entry.allocation })
    }

    /// Makes the [window](Self::window) around `address` the shortcut with this index, if it has one yet.
    pub fn open_shortcut(&mut self, index: Option<usize>, site: usize, class: Class, address: u64) -> Opened {
        if self.window(site, class, address).is_none() {
            return Opened::Refused;
        }
        let Entry { base, size, host, shared, class, .. } = self.translations.entries[site % SITES];
        let shortcut = Shortcut { base, size, host, shared: -i8::from(shared), class };
        index.map_or(Opened::Afresh, |index| self.translations.shortcuts.open(index, shortcut))
    }

    /// The space that an access reaches, and what to subtract from its address to get one in that space's own terms.
    /// Global and constant memory are known by their unified addresses.
    #[inline]
    pub fn resolve(&self, space: Option<Space>, address: u64) -> (Space, u64) {
        let windows = self.running.memory.windows();
        match space {
            Some(Space::Constant) => (Space::Constant, windows.constant.wrapping_neg()),
            Some(space) => (space, 0),
            None => match windows.space_of(address) {
                (Space::Constant, _) => (Space::Constant, 0),
                found => found,
            },
        }
    }

    #[inline(never)]
    fn open(&mut self, class: Class, address: u64) -> Option<Entry> {
        let (space, origin) = self.resolve(class.space, address);
        let address = address.wrapping_sub(origin);
        let launch = &self.running.launch;
        let mut holder = None;
        let (base, size, host) = match space {
            Space::Local => return None,
            Space::Shared => self.shared_variable(address)?,
            Space::Parameter => {
                let segment = launch.kernel.parameters().find(address).filter(|_| !class.writes)?;
                let bytes = launch.arguments.get(segment.offset as usize..)?.get(..segment.size as usize)?;
                (segment.address, segment.size.into(), bytes.as_ptr().expose_provenance())
            }
            Space::Global | Space::Constant => {
                let domain = &self.running.domain;
                let writes_unseen =
                    class.writes && self.observer.is_none() && self.translations.scratch.is_none();
                let allocation = self.hold(Address(address))?;
                // Hardware keeps constant banks in global memory, where a pointer to one may be read.
                let allowed = (space == Space::Global || allocation.kind == Kind::Constant)
                    && allocation.rights(domain) > if class.writes { Rights::Read } else { Rights::None };
                if writes_unseen {
                    allocation.definedness().inspect(|memory| memory.abandon());
                }
                holder = Some(NonNull::from(allocation));
                allowed
                    .then(|| (allocation.base.0, allocation.size, allocation.host().expose_provenance()))?
            }
        };
        if let Some(scratch) = self.translations.scratch.as_mut().filter(|_| space != Space::Parameter) {
            let start = if space == Space::Shared { self.shared.as_mut_ptr().expose_provenance() } else { 0 };
            let host = std::ptr::with_exposed_provenance_mut(start.wrapping_add(host));
            let copy = scratch.narrow(space, Window { base, size, host, allocation: None }, address);
            let host = copy.host.expose_provenance();
            return Some(Entry {
                base: copy.base.wrapping_add(origin),
                size: copy.size,
                host,
                class: class.code(),
                ..EMPTY
            });
        }
        let mut window =
            Window { base, size, host: std::ptr::with_exposed_provenance_mut(host), allocation: holder };
        if holder.is_some() && self.translations.probe.is_some() {
            window = self.paged(window, address, class.writes);
        }
        Some(Entry {
            base: window.base.wrapping_add(origin),
            size: window.size,
            host: window.host.expose_provenance(),
            shared: space == Space::Shared,
            allocation: window.allocation,
            class: class.code(),
        })
    }

    fn hold(&mut self, address: Address) -> Option<&Allocation> {
        let translations = &mut *self.translations;
        if let Some(index) = translations.held.iter().position(|allocation| allocation.contains(address)) {
            return Some(&translations.held[index]);
        }
        let mut allocation = self.running.memory.find_as_of(address, self.running.launch.marks);
        allocation.take_if(|allocation| allocation.retired_by().is_some());
        if let Some(overlay) = translations.probe.as_ref().and_then(|probe| probe.overlay()) {
            allocation = overlay.find(address, allocation);
        }
        let allocation = allocation.filter(|allocation| allocation.size > 0)?;
        if translations.held.len() == HELD {
            translations.clear();
        }
        translations.held.push(allocation);
        translations.held.last().map(|allocation| &**allocation)
    }
}
