//! The code of operations on vectors.

use iced_x86::Code::{VEX_Vmovd_xmm_rm32, VEX_Vmovdqa_ymm_ymmm256, VEX_Vpbroadcastd_ymm_xmmm32};
use iced_x86::Register::ECX;

use super::Emitter;
use super::assembler::{emit, xmm, ymm};
use crate::graph::{Form, Node, Operation};

/// [`emit`], where the operand after `|` is a vector's register, made by the function before it, or its address.
macro_rules! emit_either {
    ($to:expr, $code:expr, $($before:expr),+ ; $register:ident | $either:expr $(, $after:expr)?) => {
        match $either {
            Ok(number) => emit!($to, $code, $($before),+, $register(number) $(, $after)?),
            Err(address) => emit!($to, $code, $($before),+, address $(, $after)?),
        }
    };
}

impl Emitter<'_> {
    pub(super) fn compute(&mut self, node: Node, Operation { code, form, sources }: &Operation) {
        let (code, vectors) = (*code, &mut self.vectors);
        match (*form, &sources[..]) {
            (Form::Shift(byte) | Form::Extract(byte), &[a]) => {
                let a = vectors.fetch(a);
                vectors.release(sources);
                let to = if matches!(form, Form::Shift(_)) { ymm } else { xmm }(vectors.define(node));
                emit!(vectors.assembler, code, to, ymm(a), u32::from(byte));
            }
            (Form::Signs, &[a]) => {
                let a = vectors.fetch(a);
                vectors.release(sources);
                let to = vectors.define(node);
                emit!(vectors.assembler, code, ECX, ymm(a));
                emit!(vectors.assembler, VEX_Vmovd_xmm_rm32, xmm(to), ECX);
                emit!(vectors.assembler, VEX_Vpbroadcastd_ymm_xmmm32, ymm(to), xmm(to));
            }
            (_, &[a]) => {
                let a = vectors.fetch_or_address(a);
                vectors.release(sources);
                let to = vectors.define(node);
                match *form {
                    Form::FromHalf => emit_either!(vectors.assembler, code, ymm(to); xmm | a),
                    Form::ToHalf => emit_either!(vectors.assembler, code, xmm(to); ymm | a),
                    Form::Plain(Some(byte)) => {
                        emit_either!(vectors.assembler, code, ymm(to); ymm | a, u32::from(byte))
                    }
                    _ => emit_either!(vectors.assembler, code, ymm(to); ymm | a),
                }
            }
            (_, &[a, b]) => {
                let swaps = *form == Form::Commuting && vectors.register(a).is_none();
                let (a, b) = if swaps { (b, a) } else { (a, b) };
                let (a, b) = (ymm(vectors.fetch(a)), vectors.fetch_or_address(b));
                vectors.release(sources);
                let to = ymm(vectors.define(node));
                match *form {
                    Form::Concatenate => emit_either!(vectors.assembler, code, to, a; xmm | b, 1u32),
                    Form::Plain(Some(byte)) => {
                        emit_either!(vectors.assembler, code, to, a; ymm | b, u32::from(byte))
                    }
                    _ => emit_either!(vectors.assembler, code, to, a; ymm | b),
                }
            }
            (Form::Blend, &[a, b, choice]) => {
                let (a, choice, b) = (vectors.fetch(a), vectors.fetch(choice), vectors.fetch_or_address(b));
                vectors.release(sources);
                let to = ymm(vectors.define(node));
                emit_either!(vectors.assembler, code, to, ymm(a); ymm | b, ymm(choice));
            }
            (_, &[a, b, addend]) => {
                let (a, b) = (vectors.fetch(a), vectors.fetch_or_address(b));
                let to = if vectors.is_last_use(addend) {
                    let to = vectors.fetch(addend);
                    vectors.release(sources);
                    vectors.assign(node, to);
                    to
                } else {
                    let (from, to) = (vectors.fetch_or_address(addend), vectors.define(node));
                    emit_either!(vectors.assembler, VEX_Vmovdqa_ymm_ymmm256, ymm(to); ymm | from);
                    vectors.release(sources);
                    to
                };
                emit_either!(vectors.assembler, code, ymm(to), ymm(a); ymm | b);
            }
            _ => unreachable!("an operation has one to three sources"),
        }
    }
}
