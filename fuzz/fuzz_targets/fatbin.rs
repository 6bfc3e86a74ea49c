//! Fat binaries, cubins, relocatable objects and static libraries, down to the PTX that they hold.

#![no_main]

use ptx::container::{Container, MachineCode};

warpglass_fuzz::target!(|input| {
    let members = Container::from_archive(input).unwrap_or_default();
    for container in Container::from_bytes(input).into_iter().chain(members) {
        container.runs_on(80);
        container.register_counts(80);
        _ = container.code(80);
        for bytes in container.entries().filter_map(|entry| entry.bytes().ok()) {
            _ = MachineCode::read(&bytes);
        }
    }
});
