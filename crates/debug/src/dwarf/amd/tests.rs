//! Expressions as DWARF 5 defines them, and arbitrary bytes.

use gimli::{DebugAddrIndex, Encoding, EndianSlice, Format, LittleEndian, UnitOffset};
use machine::Dim3;
use machine::memory::Windows;

use super::evaluate::evaluate;
use super::number::Base;
use super::operations::{Referents, decode};
use super::place::Register;
use super::text::{dynamic_element, may_change};
use crate::expression::call::Call;
use crate::target::{self, Device, Geometry, Pc, ThreadView};
use crate::value::{self, Result};

/// Lane 2 of a wave in which a lane's register holds 100 times its number and then the lane's, and each byte of memory
/// the low byte of its address. Registers from 16 on are vectors. A base type's offset is its size, and even if signed.
struct Wave(Device);

impl Wave {
    fn new() -> Wave {
        Wave(Device {
            name: String::new(),
            architecture: "gfx1100".into(),
            count: 1,
            multiprocessors: 1,
            warps_per_multiprocessor: 1,
            warp_size: 32,
            windows: Windows { shared: 1 << 40, local: 2 << 40, constant: 3 << 40, parameter: 4 << 40 },
            apertures: Vec::new(),
        })
    }
}

impl Referents for Wave {
    fn encoding(&self) -> Encoding {
        Encoding { address_size: 8, format: Format::Dwarf32, version: 5 }
    }

    fn indexed_address(&self, index: DebugAddrIndex) -> Option<u64> {
        Some(index.0 as u64)
    }

    fn base(&self) -> u64 {
        5 << 40
    }

    fn register(&self, number: u64) -> Option<Register> {
        (number < 32).then_some(Register {
            index: number as u32,
            bytes: 4,
            lanes: if number < 16 { 0 } else { 32 },
        })
    }

    fn base_type(&self, UnitOffset(size): UnitOffset) -> Option<Base> {
        (size <= 8).then_some(Base {
            bytes: size as u8,
            is_signed: size.is_multiple_of(2),
            is_float: size == 7,
        })
    }
}

impl ThreadView for Wave {
    fn device(&self) -> &Device {
        &self.0
    }

    fn geometry(&self) -> Geometry {
        let one = Dim3::new(1, 1, 1);
        Geometry { grid: one, block: one, block_position: one, thread_position: one, warp: 0, lane: 2 }
    }

    fn frame(&self, _: u32) -> Option<(Pc, u64)> {
        Some((Pc(0), self.0.windows.local + 0x40))
    }

    fn register(&self, lane: Option<u32>, _: u32, register: u32) -> Option<u64> {
        Some((100 * register + lane.unwrap_or(2)).into())
    }

    fn read(&mut self, address: u64, into: &mut [u8]) -> target::Result<()> {
        into.iter_mut().zip(0..).for_each(|(byte, index)| *byte = address.wrapping_add(index) as u8);
        Ok(())
    }
}

/// Writes the value back too, if that is possible.
fn value_of(expression: &[u8]) -> Result<i32> {
    let (mut wave, mut bytes) = (Wave::new(), [0; 4]);
    let ops = decode(EndianSlice::new(expression, LittleEndian), &wave)?.ops;
    let mut call = Call::new(&mut wave, 0);
    let place = evaluate(&ops, &mut call)?;
    place.read(&mut call, 0, &mut bytes)?;
    _ = place.write(&mut call, 0, &bytes);
    Ok(i32::from_le_bytes(bytes))
}

#[test]
fn standard_operations_compute_as_dwarf_defines_them() {
    use gimli::*;
    let cases: [(&[u8], i32); 10] = [
        (&[DW_OP_reg17.0], 1702),
        (&[DW_OP_breg17.0, 0x7e, DW_OP_stack_value.0], 1700),
        (&[DW_OP_fbreg.0, 4], 0x4746_4544),
        (&[DW_OP_addrx.0, 8], 0x0b0a_0908),
        (&[DW_OP_const1s.0, -7i8 as u8, DW_OP_lit2.0, DW_OP_div.0, DW_OP_stack_value.0], -3),
        (&[DW_OP_const2u.0, 0, 0x80, DW_OP_convert.0, 2, DW_OP_convert.0, 4, DW_OP_stack_value.0], -32768),
        (&[DW_OP_const1s.0, 0xff, DW_OP_convert.0, 4, DW_OP_lit28.0, DW_OP_shr.0, DW_OP_stack_value.0], 15),
        // The top becomes the third, so 1 2 3 becomes 3 1 2.
        (
            &[
                DW_OP_lit1.0,
                DW_OP_lit2.0,
                DW_OP_lit3.0,
                DW_OP_rot.0,
                DW_OP_minus.0,
                DW_OP_mul.0,
                DW_OP_stack_value.0,
            ],
            -3,
        ),
        (&[DW_OP_lit5.0, DW_OP_lit1.0, DW_OP_bra.0, 1, 0, DW_OP_neg.0, DW_OP_stack_value.0], 5),
        (
            &[
                DW_OP_lit3.0,
                DW_OP_stack_value.0,
                DW_OP_bit_piece.0,
                4,
                0,
                DW_OP_reg1.0,
                DW_OP_bit_piece.0,
                28,
                1,
            ],
            3 | 51 << 4,
        ),
    ];
    for (expression, expected) in cases {
        assert_eq!(value_of(expression), Ok(expected), "{expression:02x?}");
    }
    assert_eq!(value_of(&[DW_OP_piece.0, 2, DW_OP_reg1.0, DW_OP_piece.0, 2]), Err(value::Error::Unavailable));
}

#[test]
fn arbitrary_bytes_end_in_a_value_or_an_error() {
    let mut random = fastrand::Rng::with_seed(9);
    let mut values = 0;
    for _ in 0..100_000 {
        let mut expression = Vec::new();
        for _ in 0..random.usize(1..10) {
            match random.u8(..8) {
                0..3 => expression.push(random.u8(0x30..0x90)),
                3 => expression.extend([0xe9, random.u8(1..13)]),
                4 => expression.push(random.u8(0x90..0xaa)),
                5 => expression.extend([0xff; 9].into_iter().chain([1])),
                6 => expression.push(random.u8(..0x30)),
                _ => expression.push(random.u8(..)),
            }
        }
        values += usize::from(value_of(&expression).is_ok());
    }
    assert!(values > 1000, "only {values} were well formed");
}

#[test]
fn the_source_tells_of_changes_and_of_dynamic_shared_arrays() {
    for line in ["n -= 1;", "n.size++;", "f(&n);", "f(&n.size)"] {
        assert!(may_change(line, "n"), "{line}");
    }
    for line in ["if (i < n.size) return;", "n[i] = 1;", "f(&n[i]);", "*n = 1;", "a &&n", "// n = 1"] {
        assert!(!may_change(line, "n"), "{line}");
    }
    for line in
        ["extern __shared__ __align__(16) unsigned char s[];", "  HIP_DYNAMIC_SHARED(unsigned char, s)"]
    {
        assert_eq!(dynamic_element(line, "s").as_deref(), Some("unsigned char"), "{line}");
    }
    assert_eq!(dynamic_element("__shared__ int s[4];", "s"), None);
}
