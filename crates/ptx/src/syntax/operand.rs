//! Instruction operands.

use super::cursor::{Cursor, Parsed};
use super::expression::{Constant, WARP_SIZE_NAME};
use super::lexer::{Kind, Token};
use super::{Address, Operand};

fn is_name(token: Token<'_>) -> bool {
    token.kind == Kind::Word && token.text != WARP_SIZE_NAME
}

impl Cursor<'_> {
    pub fn operand(&mut self) -> Parsed<Operand> {
        let first = self.nested(Self::single_operand)?;
        if !self.eat("|") {
            return Ok(first);
        }
        Ok(Operand::Pair(Box::new(first), Box::new(self.single_operand()?)))
    }

    /// In a `call`, and only there, parentheses hold a list rather than an expression.
    pub fn call_operand(&mut self) -> Parsed<Operand> {
        if self.eat("(") { self.list(")", Self::operand).map(Operand::List) } else { self.operand() }
    }

    fn single_operand(&mut self) -> Parsed<Operand> {
        if is_name(self.token) {
            return self.named_operand();
        }
        match self.token.text {
            "{" => {
                self.advance();
                self.list("}", Self::operand).map(Operand::Vector)
            }
            "[" => self.bracketed_operand(),
            "!" | "-" if is_name(self.peek()) => {
                let wrap = if self.advance().text == "!" { Operand::Not } else { Operand::Negate };
                Ok(wrap(Box::new(self.named_operand()?)))
            }
            "!" | "-" | "+" | "~" | "(" | WARP_SIZE_NAME => self.constant_operand(),
            _ if self.token.kind == Kind::Number => self.constant_operand(),
            _ => Err(self.expected("an operand")),
        }
    }

    fn constant_operand(&mut self) -> Parsed<Operand> {
        Ok(match self.constant()? {
            Constant::Integer { value, .. } => Operand::Integer(value),
            Constant::Single(bits) => Operand::Float32(bits),
            Constant::Double(value) => Operand::Float64(value.to_bits()),
        })
    }

    fn named_operand(&mut self) -> Parsed<Operand> {
        let line = self.token.line;
        let name = self.name("a name")?;
        // A directive on the next line follows a missing semicolon; it is no suffix.
        if self.token.line == line
            && let Some(suffix) = self.modifier()
        {
            return Ok(Operand::Component { name, suffix });
        }
        if self.eat("[") {
            let index = self.address()?;
            self.expect("]")?;
            return Ok(Operand::Element { array: name, index });
        }
        Ok(match self.displacement()? {
            0 if name == "_" => Operand::Sink,
            0 => Operand::Name(name),
            offset => Operand::Offset { name, offset },
        })
    }

    fn bracketed_operand(&mut self) -> Parsed<Operand> {
        self.expect("[")?;
        if self.peek().text == "," {
            return self.list("]", Self::operand).map(Operand::AddressList);
        }
        let address = self.address()?;
        self.expect("]")?;
        // It says only that the variable has the same address on the host.
        self.eat(".unified");
        Ok(Operand::Address(address))
    }

    fn address(&mut self) -> Parsed<Address> {
        if is_name(self.token) {
            Ok(Address { base: Some(self.name("a name")?), offset: self.displacement()? })
        } else {
            Ok(Address { base: None, offset: self.integer()? })
        }
    }
}
