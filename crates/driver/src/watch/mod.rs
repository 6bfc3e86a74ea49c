//! Watching what the program's host code does with device memory.

mod crash;
mod leak;
mod marks;
mod unmapped;

use machine::Address;
use machine::fault::{Object, Problem};
use report::{Finding, Site};

pub use crash::explain_crashes;
pub use leak::report_leaks;
pub use unmapped::{guard_registrations, is_unmapped, note_registration};

use crate::gpu::Gpu;
use crate::launcher::{self, HostStack};

/// Reports a finding at the calling thread's place in the program.
pub fn report_here(finding: Finding) {
    launcher::gpu_used();
    launcher::report(at_this_place(finding));
}

pub fn at_this_place(finding: Finding) -> Finding {
    finding.with_site(Site::host(HostStack::capture().frames()))
}

/// What an address that the host has misused points to. One in a live allocation counts as an overrun of it.
pub fn identify(gpu: &Gpu, address: u64) -> Problem {
    let memory = gpu.machine.memory();
    let (address, marks) = (Address(address), memory.marks());
    match memory.find_as_of(address, marks) {
        Some(allocation) => Problem::OutOfBounds(Some(Object::Allocation(allocation.region().clone()))),
        None => {
            memory.diagnose_between_blocks(address, marks).unwrap_or_else(|| memory.diagnose(address.0, []))
        }
    }
}
