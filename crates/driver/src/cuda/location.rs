//! `CUmemLocation`, which is `cudaMemLocation` too.

use super::caller::Ordinal;
use super::constants::LOCATION;
use crate::api::{Call, shown};
use crate::gpu::{Device, Error, Place, Result};

const NOWHERE: u32 = 0;
const DEVICE: u32 = 1;
const HOST: u32 = 2;
const NUMA_NODE: u32 = 3;
const CURRENT_NUMA_NODE: u32 = 4;
const LOCALITY_DOMAIN: u32 = 6;

/// The ordinals that the older calls use for the host, and for no place.
pub const HOST_ORDINAL: Ordinal = -1;
pub const NO_ORDINAL: Ordinal = -2;

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Location {
    pub kind: u32,
    pub id: i32,
}

shown!(Location { kind: of(&LOCATION), id });

impl From<Option<Place>> for Location {
    fn from(place: Option<Place>) -> Self {
        let (kind, id) = match place {
            Some(Place::Device(ordinal)) => (DEVICE, ordinal),
            Some(Place::Host) => (HOST, HOST_ORDINAL),
            Some(Place::HostNode(node)) => (NUMA_NODE, node),
            None => (NOWHERE, NO_ORDINAL),
        };
        Self { kind, id }
    }
}

impl Location {
    pub fn from_ordinal(ordinal: Ordinal) -> Self {
        Self { kind: if ordinal == HOST_ORDINAL { HOST } else { DEVICE }, id: ordinal }
    }

    pub fn to_bytes(self) -> impl Iterator<Item = u8> {
        self.kind.to_ne_bytes().into_iter().chain(self.id.to_ne_bytes())
    }

    /// Every thread counts as running on the first node.
    pub fn place(self, call: &Call) -> Result<Place> {
        match self.kind {
            DEVICE => Ok(Place::Device(call.device(self.id)?.ordinal)),
            HOST => Ok(Place::Host),
            NUMA_NODE if self.id >= 0 => Ok(Place::HostNode(self.id)),
            CURRENT_NUMA_NODE => Ok(Place::HostNode(0)),
            LOCALITY_DOMAIN => Err(Error::unsupported("a locality domain")),
            _ => Err(Error::InvalidValue),
        }
    }

    /// The place of a pool, if it has one. It cannot depend on the thread that asks.
    pub fn home(self, call: &Call) -> Result<Option<Place>> {
        match self.kind {
            NOWHERE => Ok(None),
            CURRENT_NUMA_NODE => Err(Error::InvalidValue),
            _ => self.place(call).map(Some),
        }
    }

    /// The device, unless the place is the host.
    pub fn device(self, call: &Call) -> Result<Option<&'static Device>> {
        match self.place(call)? {
            Place::Device(ordinal) => call.device(ordinal).map(Some),
            Place::Host | Place::HostNode(_) => Ok(None),
        }
    }
}
