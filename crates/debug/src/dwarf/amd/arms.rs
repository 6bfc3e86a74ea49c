//! Registers that hold a variable only for the lanes on the other side of an `if`.
//!
//! A wave runs both arms in turn. Upstream clang takes that for one path, so in the second arm it still places a variable
//! where the first has put it, in a register that the second's lanes have not written.

use crate::target::code::Instruction;

/// How far back the instruction that wrote a register is sought.
const MAX_DISTANCE: usize = 4096;

/// Whether the last of some instructions to write a vector register is in the first arm of an `if`, and they end in
/// its second.
pub fn is_of_other_arm(before: &[Instruction], register: &str) -> bool {
    written_in_first_arm(before.iter().rev().take(MAX_DISTANCE).map(|it| it.text.as_str()), register)
}

fn written_in_first_arm<'t>(latest_first: impl Iterator<Item = &'t str>, register: &str) -> bool {
    // An `if` is known by the scalar register that holds the lanes which it has left out.
    let (mut ended, mut in_first_arm) = (Vec::new(), None);
    for text in latest_first.flat_map(|text| text.split(" :: ")) {
        let (opcode, operands) = text.split_once(' ').unwrap_or((text, ""));
        let operands = Vec::from_iter(operands.split(", "));
        match (opcode.rsplit_once("_b").map_or(opcode, |(name, _)| name), &operands[..]) {
            ("s_or", ["exec" | "exec_lo", _, saved]) => ended.push(*saved),
            ("s_andn2_saveexec" | "s_and_not1_saveexec" | "s_or_saveexec", [saved, waiting])
                if *waiting != "-1" =>
            {
                match ended.iter().rposition(|other| other == saved) {
                    Some(index) => ended.truncate(index),
                    None => in_first_arm = in_first_arm.or(Some(*waiting)),
                }
            }
            ("s_xor", [waiting, "exec" | "exec_lo", _]) if in_first_arm == Some(*waiting) => {
                in_first_arm = None
            }
            (_, [first, ..]) if has_destination(opcode) && includes(first, register) => {
                return in_first_arm.is_some();
            }
            _ => {}
        }
    }
    false
}

fn has_destination(opcode: &str) -> bool {
    !["_store", "ds_write", "v_cmp"].iter().any(|part| opcode.contains(part))
}

/// Whether an operand, such as `v3` or `v[2:3]`, takes in a register.
fn includes(operand: &str, register: &str) -> bool {
    let in_range = || {
        let (file, range) = operand.strip_suffix(']')?.split_once('[')?;
        let ((first, last), number) = (range.split_once(':')?, register.strip_prefix(file)?);
        Some((first.parse::<u32>().ok()?..=last.parse().ok()?).contains(&number.parse().ok()?))
    };
    operand == register || in_range() == Some(true)
}

#[cfg(test)]
mod tests {
    use super::written_in_first_arm;

    #[test]
    fn only_the_second_arm_lacks_what_the_first_has_written() {
        let code = [
            "global_load_dwordx2 v[0:1], v[4:5], off",
            "s_and_saveexec_b64 s[2:3], vcc",
            "s_xor_b64 s[2:3], exec, s[2:3]",
            "v_add_f32_e32 v0, -1.0, v12",
            "global_store_dword v1, v0, s[0:1]",
            "s_andn2_saveexec_b64 s[4:5], s[2:3]",
            "v_cmpx_eq_u32_e32 v0, v2",
            "v_dual_mov_b32 v2, 0 :: v_dual_mov_b32 v0, s9",
            "s_or_b64 exec, exec, s[4:5]",
        ];
        let lacking = |register| {
            let lacks = |&count: &usize| written_in_first_arm(code[..count].iter().rev().copied(), register);
            Vec::from_iter((0..=code.len()).filter(lacks))
        };
        assert_eq!((lacking("v0"), lacking("v1")), (vec![6, 7], vec![]));
    }
}
