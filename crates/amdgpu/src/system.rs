//! What ROCm's runtime and the hardware give a launch besides its arguments.
//!
//! It all lies in the window of parameters: the arguments with the hidden ones after them, the dispatch packet and
//! its queue, and each wave's hostcall buffer.

use machine::fault::{Cause, Space};
use machine::memory::{Class, Shortcut, Window, Windows};
use machine::{Dim3, Running};

use crate::exec::hostcall::Mailbox;
use crate::object::{Descriptor, KernelMetadata};

const PACKET: u64 = 1 << 28;
const QUEUE: u64 = PACKET + 64;
const MAILBOX: u64 = 2 << 28;
/// Nothing is at these, so that code which uses them is told what it lacks.
const HEAP: u64 = 3 << 28;
const PRINT_BUFFER: u64 = 4 << 28;
const SPAN: u64 = 5 << 28;
const PACKET_AND_QUEUE_BYTES: usize = 64 + 256;
/// Compilers may widen a load of the last argument to this.
const ARGUMENT_UNIT: usize = 64;

/// In a cooperative launch's workspace: the fields of the device library's record of the grid, and a counter of ours.
const GRIDS_STATE: u64 = 64;
const GRID_COUNT: usize = 12;
const GRID_THREADS: usize = 24;
const GRID_BLOCKS: usize = 40;
pub const GRID_COUNTER: u64 = 128;

/// The bit of a buffer descriptor's last word that marks scratch memory, where each lane has bytes of its own.
pub const ADDS_LANE: u32 = 1 << 23;

/// What `SH_MEM_BASES` reads as. It has room for only the top 16 bits of the private and the shared aperture, which
/// are zero in the machine's windows, so code that asks it gets apertures of its own.
pub const LEGACY_APERTURES: u32 = (LEGACY_SHARED << 16 | LEGACY_PRIVATE) as u32;
const LEGACY_SHARED: u64 = 0x10;
const LEGACY_PRIVATE: u64 = 0x20;

/// A flat address as one in the machine's unified address space.
#[inline(always)]
pub fn generic(address: u64, windows: &Windows) -> u64 {
    match (address.wrapping_add(1 << 47) >> 48, (address << 16) as i64 >> 16) {
        (LEGACY_SHARED, offset) => windows.shared.wrapping_add_signed(offset),
        (LEGACY_PRIVATE, offset) => windows.local.wrapping_add_signed(offset),
        _ => address,
    }
}

/// Where each of those apertures starts, and the window that it stands for.
pub fn apertures(windows: &Windows) -> [(u64, u64); 2] {
    [(LEGACY_SHARED << 48, windows.shared), (LEGACY_PRIVATE << 48, windows.local)]
}

pub struct System {
    base: u64,
    arguments: Vec<u8>,
    packet: [u8; PACKET_AND_QUEUE_BYTES],
}

fn put(bytes: &mut [u8], offset: usize, size: usize, value: u64) {
    let size = size.min(8);
    bytes[offset..][..size].copy_from_slice(&value.to_le_bytes()[..size]);
}

impl System {
    pub fn new(running: &Running, kernel: &KernelMetadata, descriptor: &Descriptor) -> System {
        let (launch, windows) = (&running.launch, running.memory.windows());
        let (base, [blocks, threads]) =
            (windows.parameter, [launch.grid, launch.block].map(<[u32; 3]>::from));
        let dimensions =
            (1..3).rev().find(|&axis| blocks[axis] > 1 || threads[axis] > 1).unwrap_or(0) as u64 + 1;

        let ends = kernel.arguments.iter().map(|argument| argument.offset + argument.size);
        let size = (ends.fold(kernel.argument_bytes, u32::max) as usize).max(launch.arguments.len());
        let mut arguments = launch.arguments.clone();
        arguments.resize((size + 1).next_multiple_of(ARGUMENT_UNIT), 0);
        for argument in &kernel.arguments {
            let Some(kind) = argument.kind.strip_prefix("hidden_") else { continue };
            let axis = usize::from(kind.ends_with("_y")) + 2 * usize::from(kind.ends_with("_z"));
            let value = match kind {
                "block_count_x" | "block_count_y" | "block_count_z" => blocks[axis].into(),
                "group_size_x" | "group_size_y" | "group_size_z" => threads[axis].into(),
                "grid_dims" => dimensions,
                "hostcall_buffer" => base + MAILBOX,
                "heap_v1" => base + HEAP,
                "printf_buffer" => base + PRINT_BUFFER,
                "multigrid_sync_arg" => describe_grid(running),
                "dynamic_lds_size" => launch.dynamic_shared.into(),
                "private_base" => windows.local >> 32,
                "shared_base" => windows.shared >> 32,
                "queue_ptr" => base + QUEUE,
                // A grid has no offset and is made of whole blocks.
                _ => 0,
            };
            put(&mut arguments, argument.offset as usize, argument.size as usize, value);
        }

        let mut packet = [0; PACKET_AND_QUEUE_BYTES];
        put(&mut packet, 2, 2, dimensions);
        for axis in 0..3 {
            put(&mut packet, 4 + 2 * axis, 2, threads[axis].into());
            put(&mut packet, 12 + 4 * axis, 4, u64::from(blocks[axis]) * u64::from(threads[axis]));
        }
        put(&mut packet, 24, 4, descriptor.private_bytes.into());
        put(&mut packet, 28, 4, running.shared.storage().into());
        put(&mut packet, 40, 8, base);
        System { base, arguments, packet }
    }

    #[inline(always)]
    pub fn holds(&self, address: u64) -> bool {
        address.wrapping_sub(self.base) < SPAN
    }

    /// The window around an address that it [holds](System::holds).
    pub fn window(&self, address: u64, writes: bool, mailbox: &mut Option<Box<Mailbox>>) -> Option<Window> {
        let (start, host, size) = match address - self.base {
            ..PACKET if !writes => (0, self.arguments.as_ptr().cast_mut(), self.arguments.len()),
            PACKET..MAILBOX if !writes => (PACKET, self.packet.as_ptr().cast_mut(), self.packet.len()),
            MAILBOX..HEAP => {
                let words = &mut mailbox.get_or_insert_with(|| Mailbox::at(self.base + MAILBOX)).words;
                (MAILBOX, words.as_mut_ptr().cast(), size_of_val(words))
            }
            _ => return None,
        };
        let window = Window { base: self.base + start, size: size as u64, host, allocation: None };
        window.at(address, 1).map(|_| window)
    }

    /// The ways for compiled code to read the arguments and the packet, for as long as this stays where it is.
    pub fn shortcuts(&self) -> [Shortcut; 2] {
        [(0, &self.arguments[..]), (PACKET, &self.packet[..])].map(|(start, bytes)| Shortcut {
            base: self.base + start,
            size: bytes.len() as u64,
            host: bytes.as_ptr().expose_provenance(),
            shared: 0,
            class: Class { space: Some(Space::Global), writes: false }.code(),
        })
    }

    /// What code that accesses this address needs, if that is something that is not there.
    pub fn lacks(&self, address: u64) -> Option<Cause> {
        let what = match address - self.base {
            HEAP..PRINT_BUFFER => {
                "a copy of the device library's malloc that has been inlined or has lost its symbol"
            }
            PRINT_BUFFER.. => "a printf that was built with -mprintf-kind=buffered",
            _ => return None,
        };
        Some(Cause::Unsupported(what.into()))
    }

    /// The scalar registers that every wave starts with, which come before those that tell blocks apart.
    pub fn user_registers(&self, running: &Running, descriptor: &Descriptor) -> Vec<u32> {
        let pair = |value: u64| vec![value as u32, (value >> 32) as u32];
        let scratch = running.memory.windows().local;
        let optional = [
            [pair(scratch), vec![u32::MAX, ADDS_LANE]].concat(),
            pair(self.base + PACKET),
            pair(self.base + QUEUE),
            pair(self.base),
            pair(running.number),
            pair(0),
            vec![descriptor.private_bytes],
        ];
        let wanted =
            optional.into_iter().enumerate().filter(|(bit, _)| descriptor.properties >> bit & 1 != 0);
        let (first, count) = descriptor.preloaded_arguments();
        let preloaded =
            self.arguments.as_chunks().0.iter().skip(first).take(count).copied().map(u32::from_le_bytes);
        let mut registers: Vec<u32> = wanted.flat_map(|(_, words)| words).chain(preloaded).collect();
        registers.resize(descriptor.user_registers(), 0);
        registers
    }
}

/// Fills in the record through which the blocks of a cooperative launch synchronise, and gives its address.
fn describe_grid(running: &Running) -> u64 {
    let Some(workspace) = &running.workspace else { return 0 };
    let [blocks, threads] = [running.launch.grid, running.launch.block].map(Dim3::volume);
    workspace.write(0, &(workspace.base.0 + GRIDS_STATE).to_le_bytes());
    workspace.write(GRID_COUNT, &1u32.to_le_bytes());
    workspace.write(GRID_THREADS, &(blocks * threads).to_le_bytes());
    workspace.write(GRID_BLOCKS, &(blocks as u32).to_le_bytes());
    workspace.base.0
}
