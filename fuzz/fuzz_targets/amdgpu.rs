//! AMD's machine code: decoded, printed and lowered. The first byte chooses the target, and the rest is a kernel.

#![no_main]

use std::ops::Range;
use std::sync::LazyLock;

use amdgpu::{CodeObject, Target};

/// A code object for each target, and where in it the code of `fuzz/blank.cl` has room.
static BLANKS: LazyLock<[(Vec<u8>, Range<usize>); Target::ALL.len()]> = LazyLock::new(|| {
    const ROOM: [u8; 64] = [0xee; 64];
    Target::ALL.map(|target| {
        let bytes = std::fs::read(warpglass_fuzz::sample(&format!("{target}.hsaco"))).unwrap();
        let start = bytes.windows(ROOM.len()).position(|window| window == ROOM).unwrap();
        (bytes, start..start + ROOM.len())
    })
});

warpglass_fuzz::target!(|input| {
    const S_NOP: [u8; 4] = 0xbf80_0000_u32.to_le_bytes();
    let Some((&target, code)) = input.split_first() else { return };
    let (mut bytes, room) = BLANKS[usize::from(target) % BLANKS.len()].clone();
    let code = code.as_chunks().0.iter().chain(std::iter::repeat(&S_NOP)).flatten();
    bytes[room].iter_mut().zip(code).for_each(|(byte, new)| *byte = *new);
    warpglass_fuzz::amd::prepare(CodeObject::parse(&bytes).unwrap());
});
