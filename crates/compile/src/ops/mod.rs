//! The instructions: one table from opcodes to the functions that lower them, and a file for each family.

mod approximate;
mod atomic;
mod bits;
mod call;
mod collective;
mod compare;
mod control;
mod convert;
mod float;
mod integer;
mod library;
mod memory;
pub mod special;
mod video;

use crate::instruction::{Instruction, Outcome};

type Lower = fn(&mut Instruction<'_, '_>) -> Outcome;

pub fn lowering(opcode: &str) -> Option<Lower> {
    Some(match opcode {
        "add" | "sub" => |i| by_type(i, integer::add, float::arithmetic),
        "mul" | "mad" => |i| by_type(i, integer::multiply, float::arithmetic),
        "div" => |i| by_type(i, integer::divide, float::divide),
        "abs" | "neg" => |i| by_type(i, integer::sign, float::sign),
        "min" | "max" => |i| by_type(i, integer::extreme, float::extreme),

        "addc" | "subc" => integer::add,
        "madc" | "mul24" | "mad24" => integer::multiply,
        "rem" => integer::divide,
        "sad" => integer::sad,
        "dp4a" | "dp2a" => integer::dot_product,

        "fma" => float::arithmetic,
        "rcp" => float::divide,
        "sqrt" => float::square_root,
        "copysign" => float::copysign,
        "testp" => float::testp,
        "rsqrt" | "sin" | "cos" | "ex2" | "lg2" | "tanh" => approximate::function,

        "and" | "or" | "xor" | "not" | "cnot" => bits::logic,
        "lop3" => bits::lop3,
        "shl" | "shr" => bits::shift,
        "shf" => bits::funnel_shift,
        "popc" | "clz" | "brev" | "bfind" => bits::search,
        "fns" => bits::fns,
        "bfe" => bits::bfe,
        "bfi" => bits::bfi,
        "bmsk" | "szext" => bits::mask,
        "prmt" => bits::prmt,

        "set" => compare::set,
        "setp" => compare::setp,
        "selp" => compare::selp,
        "slct" => compare::slct,
        "cvt" => convert::cvt,

        "vadd" | "vsub" | "vabsdiff" | "vmin" | "vmax" | "vshl" | "vshr" | "vset" => video::scalar,
        "vadd2" | "vsub2" | "vavrg2" | "vabsdiff2" | "vmin2" | "vmax2" | "vset2" => |i| video::simd(i, 2),
        "vadd4" | "vsub4" | "vavrg4" | "vabsdiff4" | "vmin4" | "vmax4" | "vset4" => |i| video::simd(i, 4),
        "vmad" => video::vmad,

        "mov" => memory::mov,
        "ld" | "ldu" => memory::load,
        "st" => memory::store,
        "cvta" => memory::cvta,
        "isspacep" => memory::isspacep,
        "prefetch" | "prefetchu" | "applypriority" | "discard" | "createpolicy" => memory::hint,
        "atom" | "red" => atomic::atomic,
        "membar" | "fence" => atomic::fence,

        "bra" => control::bra,
        "brx" => control::brx,
        "ret" | "exit" => control::leave,
        "trap" | "brkpt" => control::trap,
        "nanosleep" => control::nanosleep,
        "pmevent" | "griddepcontrol" | "setmaxnreg" => control::hint,
        "call" => call::call,

        "bar" | "barrier" => collective::barrier,
        "shfl" => collective::shfl,
        "vote" => collective::vote,
        "match" => collective::match_values,
        "redux" => collective::redux,
        "elect" => collective::elect,
        "activemask" => collective::activemask,
        _ => return None,
    })
}

fn by_type(i: &mut Instruction<'_, '_>, of_integers: Lower, of_floats: Lower) -> Outcome {
    if i.has_float_type() { of_floats(i) } else { of_integers(i) }
}
