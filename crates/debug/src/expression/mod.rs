//! C expressions, as gdb, cuda-gdb and ROCgdb read them.
//!
//! An expression is parsed into a typed tree for one place in the code, and then evaluated for any thread that is there.

mod arithmetic;
pub(crate) mod call;
mod declarators;
pub(crate) mod evaluate;
pub(crate) mod lexer;
pub(crate) mod names;
mod objects;
mod operators;
pub(crate) mod parser;
pub(crate) mod tree;

use evaluate::Evaluator;
use parser::Parser;
use tree::{Node, Op};

use crate::dwarf::Lookup;
use crate::target::{Code, ThreadView};
pub use crate::value::Error;
use crate::value::Result;
use crate::{Spot, Symbols};

/// An expression whose names and types have been resolved for one place in the code. It changes nothing.
pub struct Compiled(Node);

impl Compiled {
    pub fn new(symbols: &mut Symbols, code: &mut dyn Code, text: &str, spot: Spot) -> Result<Compiled> {
        let mut lookup = Lookup::new(symbols, code, Some(spot))?;
        let mut count = |count: &Node| match count.op {
            Op::Number(number) => Ok(number as i128),
            _ => Err(Error::invalid(
                "In a condition or a watched expression, an array's length must be a number.",
            )),
        };
        Parser::new(text, &mut lookup, None, &mut count).whole_expression()?.referent().map(Compiled)
    }

    /// Whether it is true for a thread whose real call `depth` calls out from the innermost is at that place.
    pub fn holds(&self, thread: &mut dyn ThreadView, depth: u32) -> Result<bool> {
        let number = Evaluator::new(thread, depth).number(&self.0)?;
        Ok(self.0.scalar.is_some_and(|scalar| scalar.is_true(number)))
    }

    /// The bytes of its value, which [`Value::with_bytes`](crate::value::Value::with_bytes) takes.
    pub fn bytes(&self, thread: &mut dyn ThreadView, depth: u32) -> Result<Vec<u8>> {
        Evaluator::new(thread, depth).bytes(&self.0)
    }
}
