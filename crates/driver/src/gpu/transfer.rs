//! Copies and fills: what their addresses mean, and when the host waits for them.

use std::sync::Arc;

use check::host::Role;
use machine::Address;
use machine::observe::Effect;
use machine::transfer::{self, End, Extent, Pattern, Pitch};

use super::{Context, Error, Gpu, Kind, Model, Result};

/// A pageable source up to this size is always staged, so that its call never waits.
const ALWAYS_STAGED: usize = 64 << 10;
/// Nothing is ever mapped in the host's first page, so this catches null with a small offset too.
const FIRST_HOST_ADDRESS: u64 = 4096;

/// Whether the call is one of the synchronous ones.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Blocking {
    Yes,
    No,
}

/// Whether a call waits for its transfer.
#[derive(Clone, Copy)]
pub(super) enum Wait {
    No,
    Promised,
    /// It does, but a GPU's would not, so the program may conclude nothing from that.
    ForConvenience,
}

/// What the caller says of an address. Addresses are unified, so only a false claim of device memory matters.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Claim {
    Device,
    Anywhere,
}

/// One end of a transfer, as the caller gave it.
#[derive(Clone, Copy)]
pub struct Side {
    pub address: u64,
    pub pitch: Pitch,
    pub claim: Claim,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Residence {
    Device,
    /// Device memory for which the program has asked that every synchronous call wait.
    Watched,
    Managed,
    Pinned,
    Pageable,
}

impl Side {
    pub fn linear(address: u64, claim: Claim) -> Self {
        Self { address, pitch: Pitch::default(), claim }
    }

    /// A side of `rows` rows to a slice, of which the transfer covers `extent` from `[bytes, row, slice]` on.
    pub fn pitched(
        address: u64,
        claim: Claim,
        [pitch, rows]: [usize; 2],
        start: [usize; 3],
        extent: Extent,
    ) -> Result<Self> {
        let [x, y, z] = start;
        let fits = |start: usize, length, room| start.checked_add(length).is_some_and(|end| end <= room);
        let is_usable = fits(x, extent.width, pitch) && pitch <= Model::MAX_PITCH as usize;
        if (extent.height > 1 || extent.depth > 1) && !is_usable {
            return Err(Error::InvalidPitch);
        }
        if extent.depth > 1 && !fits(y, extent.height, rows) {
            return Err(Error::InvalidValue);
        }
        let slice = pitch.saturating_mul(rows);
        let offset = slice.saturating_mul(z).saturating_add(pitch.saturating_mul(y)).saturating_add(x);
        let address = address.checked_add(offset as u64).ok_or(Error::InvalidValue)?;
        Ok(Self { address, pitch: Pitch { row: pitch, slice }, claim })
    }

    fn device(self, gpu: &Gpu) -> Option<u32> {
        let (allocation, _) = gpu.locate(self.address)?;
        (!allocation.kind.is_host_visible()).then_some(allocation.device)
    }

    fn resolve(self, gpu: &Gpu, role: Role, extent: Extent) -> Result<(End, Residence)> {
        let (memory, span) =
            (gpu.machine.memory(), self.pitch.span(extent).map_or(u64::MAX, |span| span as u64));
        let refuse = || {
            Error::misuse(check::host::bad_range(
                role,
                self.address,
                span,
                &crate::watch::identify(gpu, self.address),
            ))
        };
        let written = !matches!(role, Role::Source);
        if let Some((whole, _)) = gpu.locate(self.address) {
            // An allocator may clear or copy the whole of what it cuts its blocks from.
            let is_whole = (self.address, span) == (whole.base.0, whole.size);
            let allocation = if is_whole {
                whole
            } else {
                memory.find_as_of(Address(self.address), memory.marks()).ok_or_else(refuse)?
            };
            let offset = self.address - allocation.base.0;
            if allocation.mapping.is_some() {
                let mappings = memory.mappings_over(Address(self.address), span).ok_or_else(refuse)?;
                if !mappings.iter().flat_map(|mapped| &mapped.mapping).all(|mapping| mapping.is_open(written))
                {
                    let reason = "no device has been given this access to the mapping; see cuMemSetAccess";
                    return Err(Error::InvalidValue.because(reason.into()));
                }
                return Ok((End::across(mappings, Address(self.address), self.pitch), Residence::Device));
            } else if span > allocation.size - offset {
                return Err(refuse());
            }

            let residence = match allocation.kind {
                Kind::Device if gpu.is_always_synchronous(&allocation) => Residence::Watched,
                Kind::Device | Kind::Constant => Residence::Device,
                Kind::Managed => Residence::Managed,
                Kind::Registered { read_only: true } if written => return Err(Error::InvalidValue),
                Kind::Pinned | Kind::Registered { .. } => Residence::Pinned,
                // What a kernel has allocated is out of the API's reach.
                Kind::Heap => {
                    return Err(Error::InvalidValue
                        .because("memory from malloc in a kernel cannot be copied or set".into()));
                }
            };
            return Ok((End::allocation(allocation, offset as usize, self.pitch), residence));
        }
        let stray = memory.is_device_address(Address(self.address));
        if self.claim == Claim::Device || stray || self.address < FIRST_HOST_ADDRESS {
            return Err(refuse());
        }
        let pointer = std::ptr::with_exposed_provenance_mut(self.address as usize);
        // SAFETY: the API obliges the program to pass host memory that covers the transfer, and `prepare`
        // sees that a call is done with such memory before it returns. For a graph it must last through each launch.
        Ok((unsafe { End::host(pointer, self.pitch) }, Residence::Pageable))
    }
}

fn effect(gpu: &Gpu) -> Effect {
    gpu.stack_if_observed().map_or(Effect::None, Effect::Transfer)
}

/// A copy that is known to be in bounds.
#[derive(Clone)]
pub struct Transfer {
    pub to: Side,
    pub from: Side,
    pub extent: Extent,
    pub(super) copy: transfer::Copy,
    pub(super) effect: Effect,
    route: (Residence, Residence),
    devices: [Option<u32>; 2],
}

impl Transfer {
    pub fn new(gpu: &Gpu, to: Side, from: Side, extent: Extent) -> Result<Self> {
        let ((target, destination), (origin, source)) =
            (to.resolve(gpu, Role::Destination, extent)?, from.resolve(gpu, Role::Source, extent)?);
        let copy = transfer::Copy::new(target, origin, extent).map_err(|_| Error::InvalidValue)?;
        Ok(Self {
            to,
            from,
            extent,
            copy,
            effect: effect(gpu),
            route: (source, destination),
            devices: [to.device(gpu), from.device(gpu)],
        })
    }

    /// The devices that hold the destination and the source, where the host does not.
    pub fn devices(&self) -> [Option<u32>; 2] {
        self.devices
    }

    /// The same copy with its source read now, if the source is the host's to change.
    pub fn staged(self) -> Self {
        match self.route {
            (Residence::Pageable | Residence::Pinned | Residence::Managed, destination) => {
                Self { copy: self.copy.staged(), route: (Residence::Pinned, destination), ..self }
            }
            (Residence::Device | Residence::Watched, _) => self,
        }
    }

    /// The contexts besides this one to which the device memory at either end belongs.
    pub(super) fn other_owners(&self, context: &Context) -> Vec<Arc<Context>> {
        let buffers =
            [self.to, self.from].into_iter().filter_map(|side| context.gpu.buffer_around(side.address));
        let on_devices = buffers.filter(|buffer| buffer.allocation.kind == Kind::Device);
        on_devices
            .filter_map(|buffer| buffer.context().filter(|owner| owner.id != context.id).cloned())
            .collect()
    }

    /// The copy to submit, and whether its call waits for it, as "API synchronization behavior" lays down.
    pub(super) fn prepare(self, blocking: Blocking, stream_is_idle: impl FnOnce() -> bool) -> (Self, Wait) {
        use Residence::{Device, Pageable, Pinned};
        let Extent { width, height, depth } = self.extent;
        let wait = match self.route {
            (Device, Device) => Wait::No,
            _ if blocking == Blocking::Yes => Wait::Promised,
            (_, Pageable) | (Pageable, Pinned) => Wait::Promised,
            // Waiting for an idle stream costs no more than staging, and takes no memory.
            (Pageable, _) if width.saturating_mul(height * depth) > ALWAYS_STAGED && stream_is_idle() => {
                Wait::ForConvenience
            }
            (Pageable, _) => return (self.staged(), Wait::No),
            _ => Wait::No,
        };
        (self, wait)
    }
}

/// A fill that is known to be in bounds.
#[derive(Clone)]
pub struct Fill {
    pub to: Side,
    pub pattern: Pattern,
    /// The width is in bytes.
    pub extent: Extent,
    pub(super) fill: transfer::Fill,
    pub(super) effect: Effect,
    residence: Residence,
    device: Option<u32>,
}

impl Fill {
    pub fn new(gpu: &Gpu, to: Side, pattern: Pattern, extent: Extent) -> Result<Self> {
        let unit = Self::unit(pattern);
        if !(to.address as usize).is_multiple_of(unit)
            || (extent.height > 1 && !to.pitch.row.is_multiple_of(unit))
        {
            return Err(Error::InvalidValue);
        }
        let (target, residence) = Side { claim: Claim::Device, ..to }.resolve(gpu, Role::Filled, extent)?;
        let fill = transfer::Fill::new(target, pattern, extent).map_err(|_| Error::InvalidValue)?;
        Ok(Self { to, pattern, extent, fill, effect: effect(gpu), residence, device: to.device(gpu) })
    }

    /// The device that holds the destination, if the host does not.
    pub fn device(&self) -> Option<u32> {
        self.device
    }

    /// The size of one repeat of the pattern.
    pub fn unit(pattern: Pattern) -> usize {
        match pattern {
            Pattern::U8(_) => 1,
            Pattern::U16(_) => 2,
            Pattern::U32(_) => 4,
            Pattern::U64(_) => 8,
        }
    }

    /// Even a synchronous call waits only if the host could see the result.
    pub(super) fn is_awaited(&self, blocking: Blocking) -> bool {
        blocking == Blocking::Yes && self.residence != Residence::Device
    }
}
