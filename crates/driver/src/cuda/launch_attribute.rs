//! The attributes of launches, kernel nodes and streams, which share their numbers and their union of values.

use machine::Dim3;

use super::constants::LAUNCH_ATTRIBUTE;
use super::require;
use crate::api::{Type, shown};
use crate::gpu::graph::KernelCall;
use crate::gpu::{Error, Event, Handle, Hints, Portability, Result, Stream};

const ACCESS_POLICY_WINDOW: u32 = 1;
const COOPERATIVE: u32 = 2;
const SYNCHRONIZATION_POLICY: u32 = 3;
const CLUSTER_DIMENSIONS: u32 = 4;
const PROGRAMMATIC_SERIALIZATION: u32 = 6;
const PROGRAMMATIC_EVENT: u32 = 7;
const PRIORITY: u32 = 8;
const SYNC_DOMAIN_MAP: u32 = 9;
const SYNC_DOMAIN: u32 = 10;
const COMPLETION_EVENT: u32 = 12;
const DEVICE_UPDATABLE: u32 = 13;
const UNASSIGNED: u32 = 15;
const LINK_SCHEDULING: u32 = 16;
const CLUSTER_SIZE_MODE: u32 = 17;
const SHARED_MEMORY_MODE: u32 = 18;

const WAIT_AUTOMATICALLY: u32 = 1;

/// The device has no persisting cache, no links and one domain, so a stream only keeps these to be read back.
const KEPT_BY_STREAMS: [u32; 4] = [ACCESS_POLICY_WINDOW, SYNC_DOMAIN_MAP, SYNC_DOMAIN, LINK_SCHEDULING];

/// In the order of their numbers.
const PORTABILITIES: [Portability; 3] = [Portability::AsSet, Portability::Required, Portability::Waived];

/// `CUsharedMemoryMode`. Its last two values allow oversized shared memory too, which no model has.
pub fn shared_mode(number: u32) -> Result<Portability> {
    require(number <= 4).map(|()| PORTABILITIES[number.min(2) as usize])
}

/// `CUlaunchAttributeValue`.
#[repr(C, align(8))]
#[derive(Clone, Copy, Default)]
pub struct Value(pub [u32; 16]);

// No attribute has more than four words that say much.
shown!(Value = Type::Array(&Type::Unsigned(4), 4));

/// `CUlaunchAttribute`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Attribute {
    pub number: u32,
    pub value: Value,
}

shown!(Attribute { number: of(&LAUNCH_ATTRIBUTE), value });

/// What a launch's attributes ask for, beyond advice on scheduling and caching.
#[derive(Default)]
pub struct Effects {
    pub cooperative: bool,
    pub cluster: Option<Dim3>,
    pub starts_early: bool,
    pub shared_sizes: Portability,
    pub cluster_sizes: Portability,
    /// Events that may be recorded at any time up to the end of the launch.
    pub events: Vec<Handle<Event>>,
}

impl Effects {
    pub fn of(attributes: &[Attribute]) -> Result<Self> {
        let mut effects = Self::default();
        for &Attribute { number, value: Value([first, second, third, ..]) } in attributes {
            match number {
                COOPERATIVE => effects.cooperative = first != 0,
                PROGRAMMATIC_EVENT | COMPLETION_EVENT => {
                    effects.events.push(Handle::from_raw(u64::from(second) << 32 | u64::from(first)));
                }
                CLUSTER_DIMENSIONS => {
                    effects.cluster =
                        Some(Dim3::new(first, second, third)).filter(|&shape| shape != Dim3::default());
                }
                PROGRAMMATIC_SERIALIZATION => effects.starts_early = first != 0,
                DEVICE_UPDATABLE if first != 0 => {
                    return Err(Error::unsupported("nodes that a device updates"));
                }
                CLUSTER_SIZE_MODE => {
                    effects.cluster_sizes = *PORTABILITIES.get(first as usize).ok_or(Error::InvalidValue)?
                }
                SHARED_MEMORY_MODE => effects.shared_sizes = shared_mode(first)?,
                _ => require(number < CLUSTER_SIZE_MODE && number != UNASSIGNED)?,
            }
        }
        Ok(effects)
    }
}

fn kept_place(number: u32) -> Result<usize> {
    KEPT_BY_STREAMS.iter().position(|&kept| kept == number).ok_or(Error::InvalidValue)
}

pub fn stream_hint(hints: Hints, number: u32) -> Result<Value> {
    let mut value = Value::default();
    value.0[0] = match number {
        SYNCHRONIZATION_POLICY => hints.waiting.unwrap_or(WAIT_AUTOMATICALLY),
        PRIORITY => hints.priority as u32,
        _ => return Ok(Value(hints.others[kept_place(number)?])),
    };
    Ok(value)
}

pub fn set_stream_hint(hints: &mut Hints, number: u32, Value(words @ [first, ..]): Value) -> Result<()> {
    match number {
        SYNCHRONIZATION_POLICY if (1..=4).contains(&first) => hints.waiting = Some(first),
        PRIORITY => hints.priority = Stream::clamp_priority(first as i32),
        _ => hints.others[kept_place(number)?] = words,
    }
    Ok(())
}

/// Some attributes belong only to streams, or to launches into them.
fn check_for_node(number: u32) -> Result<()> {
    let elsewhere = [
        SYNCHRONIZATION_POLICY,
        PROGRAMMATIC_SERIALIZATION,
        PROGRAMMATIC_EVENT,
        COMPLETION_EVENT,
        UNASSIGNED,
    ];
    require((ACCESS_POLICY_WINDOW..=SHARED_MEMORY_MODE).contains(&number) && !elsewhere.contains(&number))
}

pub fn of_node(kernel: &KernelCall, number: u32) -> Result<Value> {
    check_for_node(number)?;
    let mut value = Value(kernel.hints.get(&number).copied().unwrap_or_default());
    match number {
        COOPERATIVE => value.0[0] = kernel.launch.cooperative.into(),
        CLUSTER_DIMENSIONS => {
            value.0[..3].copy_from_slice(&<[u32; 3]>::from(kernel.launch.cluster.unwrap_or_default()))
        }
        PRIORITY => value.0[0] = kernel.priority as u32,
        CLUSTER_SIZE_MODE => value.0[0] = kernel.cluster_sizes as u32,
        _ => {}
    }
    Ok(value)
}

pub fn set_on_node(kernel: &mut KernelCall, number: u32, value: Value) -> Result<()> {
    check_for_node(number)?;
    let Effects { cooperative, cluster, cluster_sizes, .. } = Effects::of(&[Attribute { number, value }])?;
    match number {
        COOPERATIVE => kernel.regroup(cooperative, kernel.launch.cluster)?,
        CLUSTER_DIMENSIONS => kernel.regroup(kernel.launch.cooperative, cluster)?,
        PRIORITY => kernel.priority = value.0[0] as i32,
        CLUSTER_SIZE_MODE => kernel.cluster_sizes = cluster_sizes,
        _ => _ = kernel.hints.insert(number, value.0),
    }
    Ok(())
}
