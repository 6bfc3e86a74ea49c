//! A device: its identity, which devices are visible, and its primary context.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use parking_lot::Mutex;

use super::{Context, Error, Gpu, Handle, Model, Result, lifetime, pool};

pub struct Device {
    /// Its place among the visible devices.
    pub ordinal: i32,
    /// Its place among all devices.
    slot: u32,
    pub model: &'static Model,
    /// The same for every life of the primary context.
    pub(super) primary_handle: Handle<Context>,
    primary: Mutex<Primary>,
    pub(super) pools: Mutex<BTreeMap<pool::Supply, pool::Choice>>,
    /// Bytes that the program has allocated and not yet asked to free.
    pub(super) used: AtomicU64,
}

#[derive(Default)]
struct Primary {
    context: Option<Arc<Context>>,
    retains: usize,
    /// Whether one of the retains is a runtime's, which it never gives back.
    implicit: bool,
    /// For the next life of the context.
    flags: u32,
}

pub struct PrimaryState {
    pub flags: u32,
    pub active: bool,
}

impl Device {
    /// The machine keeps peers as a 64-bit set.
    const MOST: u32 = 64;

    /// The devices, of `count`, that a list such as `CUDA_VISIBLE_DEVICES` names by index or by a prefix of
    /// their UUIDs. The list ends at its first invalid entry, and one that repeats a device names none.
    pub(super) fn visible(model: &'static Model, count: u32, list: Option<&str>) -> Vec<Device> {
        let all = 0..count.min(Self::MOST);
        let slot_of = |entry: &str| match entry.trim() {
            prefix if prefix.starts_with("GPU-") => {
                all.clone().find(|&slot| uuid_text(slot).starts_with(prefix))
            }
            index => index.parse().ok().filter(|slot| all.contains(slot)),
        };
        let mut slots: Vec<u32> = match list {
            Some(list) => list.split(',').map_while(slot_of).collect(),
            None => all.collect(),
        };
        if (0..slots.len()).any(|index| slots[..index].contains(&slots[index])) {
            slots.clear();
        }
        let device = |(ordinal, slot)| Device {
            ordinal,
            slot,
            model,
            primary_handle: Handle::fresh(),
            primary: Mutex::default(),
            pools: Mutex::default(),
            used: AtomicU64::new(0),
        };
        (0..).zip(slots).map(device).collect()
    }

    pub fn name(&self) -> String {
        format!("Warpglass Virtual GPU ({})", self.model.name())
    }

    pub fn uuid(&self) -> [u8; 16] {
        uuid(self.slot)
    }

    pub fn uuid_text(&self) -> String {
        uuid_text(self.slot)
    }

    pub fn pci_bus(&self) -> u32 {
        self.slot + 1
    }

    /// The number by which the machine knows it.
    pub(super) fn index(&self) -> u32 {
        self.ordinal as u32
    }

    pub fn retain_primary(&'static self, gpu: &'static Gpu) -> Arc<Context> {
        let mut primary = self.primary.lock();
        primary.retains += 1;
        self.activate(&mut primary, gpu)
    }

    /// The primary context, for a runtime, which retains it once however often it asks.
    pub fn implicit_primary(&'static self, gpu: &'static Gpu) -> Arc<Context> {
        let mut primary = self.primary.lock();
        primary.retains += usize::from(!std::mem::replace(&mut primary.implicit, true));
        self.activate(&mut primary, gpu)
    }

    /// A reset does not release the context, so those who hold it get a fresh one under the old handle.
    pub(super) fn primary_if_retained(&'static self, gpu: &'static Gpu) -> Option<Arc<Context>> {
        let mut primary = self.primary.lock();
        (primary.retains > 0).then(|| self.activate(&mut primary, gpu))
    }

    fn activate(&'static self, primary: &mut Primary, gpu: &'static Gpu) -> Arc<Context> {
        let (handle, flags) = (self.primary_handle, primary.flags);
        let create = || gpu.contexts.insert(handle, Context::new(gpu, self, handle, flags));
        Arc::clone(primary.context.get_or_insert_with(create))
    }

    pub fn release_primary(&self, gpu: &Gpu) -> Result<()> {
        self.end_primary_if(gpu, |primary| {
            primary.retains = primary.retains.checked_sub(1).ok_or(Error::InvalidContext)?;
            Ok(primary.retains == 0)
        })
    }

    pub fn reset_primary(&self, gpu: &Gpu) -> Result<()> {
        self.end_primary_if(gpu, |primary| {
            primary.retains -= usize::from(primary.implicit && primary.retains > 0);
            primary.flags = 0;
            Ok(true)
        })
    }

    fn end_primary_if(&self, gpu: &Gpu, decide: impl FnOnce(&mut Primary) -> Result<bool>) -> Result<()> {
        lifetime::forbid_in_host_function()?;
        let mut primary = self.primary.lock();
        if decide(&mut primary)? {
            primary.implicit = false;
            if let Some(context) = primary.context.take() {
                gpu.contexts.remove(context.handle)?;
                drop(primary);
                context.tear_down();
            }
        }
        Ok(())
    }

    pub fn set_primary_flags(&self, flags: u32) {
        let mut primary = self.primary.lock();
        primary.flags = flags;
        if let Some(context) = &primary.context {
            context.preferences.lock().flags = flags;
        }
    }

    pub fn primary_state(&self) -> PrimaryState {
        let primary = self.primary.lock();
        let flags =
            primary.context.as_ref().map_or(primary.flags, |context| context.preferences.lock().flags);
        PrimaryState { flags, active: primary.context.is_some() }
    }
}

/// The slot comes first, so that a short prefix tells devices apart.
fn uuid(slot: u32) -> [u8; 16] {
    let mut bytes = *b"?Warpglass vGPU.";
    bytes[0] = slot as u8;
    bytes
}

fn uuid_text(slot: u32) -> String {
    let digits = format!("{:032x}", u128::from_be_bytes(uuid(slot)));
    format!("GPU-{}", [0..8, 8..12, 12..16, 16..20, 20..32].map(|group| &digits[group]).join("-"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn slots(list: Option<&str>) -> Vec<u32> {
        Device::visible(&Model::all()[0], 3, list).iter().map(|device| device.slot).collect()
    }

    #[test]
    fn the_visible_list_reorders_and_stops_at_its_first_invalid_entry() {
        assert_eq!(slots(None), [0, 1, 2]);
        assert_eq!(slots(Some("2,0")), [2, 0]);
        assert_eq!(slots(Some("0,2,-1,1")), [0, 2]);
        assert_eq!(slots(Some("GPU-0157,0,3")), [1, 0]);
        assert!(slots(Some("")).is_empty());
        assert!(slots(Some("1,1")).is_empty());
    }
}
