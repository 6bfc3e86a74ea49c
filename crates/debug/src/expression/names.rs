//! Names in expressions: the program's, CUDA's built-in variables, registers, and those that start with `$`.

use std::sync::Arc;

use super::parser::Parser;
use super::tree::{Builtin, Node, Op};
use crate::dwarf::Found;
use crate::value::types::{Kind, Type};
use crate::value::{Error, Result, Scalar, Value};

/// Each by its name in CUDA, if it has one, and as a register.
pub const BUILTINS: [(&str, &str, Builtin); 9] = [
    ("threadIdx", "tid", Builtin::ThreadIndex),
    ("blockIdx", "ctaid", Builtin::BlockIndex),
    ("blockDim", "ntid", Builtin::BlockSize),
    ("gridDim", "nctaid", Builtin::GridSize),
    ("warpSize", "warpsize", Builtin::WarpSize),
    ("", "warpid", Builtin::Warp),
    ("", "laneid", Builtin::Lane),
    ("", "_lane", Builtin::Lane),
    ("", "_lane_count", Builtin::WarpSize),
];

/// The convenience variables that hold the number of the focused wave.
pub const THREAD_VARIABLES: [&str; 2] = ["_thread", "_gthread"];

/// What compilers call the member of a lambda that holds a captured `this`.
const CAPTURED_THIS: [&str; 2] = ["this", "__this"];

impl Parser<'_, '_> {
    pub fn name(&mut self) -> Result<Node> {
        let start = self.cursor;
        if self.cursor.eat("%") {
            let name = self.cursor.take_word().map_err(|_| start.unexpected())?;
            return self.register(name, false)?.ok_or_else(|| match self.lookup.scope {
                Some(_) => Error::invalid(format!("Invalid register `%{name}'")),
                None => Error::invalid("No registers."),
            });
        }
        let plain = self.cursor.take_name(false)?;
        if let Some(name) = plain.strip_prefix('$') {
            return self.register(name, true)?.map_or_else(|| self.session_value(name), Ok);
        }
        if let Some(node) = self.variable(&plain)? {
            return Ok(node);
        }
        self.cursor = start;
        let full = self.cursor.take_name(true).unwrap_or_default();
        if let Some(node) = if full == plain { None } else { self.variable(&full)? } {
            return Ok(node);
        }
        let found = self.lookup.function(&full).ok_or(Error::NoSymbol(plain))?;
        Ok(self.found(found))
    }

    /// Anything but a type or a function.
    pub fn variable(&mut self, name: &str) -> Result<Option<Node>> {
        if let Some(found) = self.lookup.local(name).filter(|_| name != "this") {
            return Ok(Some(self.found(found)));
        }
        if let Some(node) = self.through_this(name)? {
            return Ok(Some(node));
        }
        if let Some(&(_, _, builtin)) = BUILTINS.iter().find(|entry| entry.0 == name) {
            return self.builtin(builtin).map(Some);
        }
        if name == "true" || name == "false" {
            return Ok(Some(Node::number(Scalar::Bool, (name == "true").into())));
        }
        if name == "nullptr" || name == "NULL" {
            return Ok(Some(Node::leaf(Type::void().pointer(), Op::Number(0))));
        }
        let found = self.lookup.global(name)?.or_else(|| self.lookup.symbol(name));
        Ok(found.or_else(|| self.lookup.dynamic_shared(name)).map(|found| self.found(found)))
    }

    fn found(&mut self, found: Found) -> Node {
        self.uses_frame |= found.is_local;
        Node::leaf(found.ty, Op::Variable(found.location))
    }

    /// `this`, or one of its members. In a lambda these are its captures, and then those of a captured `this`.
    fn through_this(&mut self, name: &str) -> Result<Option<Node>> {
        let Some(found) = self.lookup.local("this") else { return Ok(None) };
        let find = |pointer: &Type, is_wanted: &dyn Fn(&str) -> bool| {
            pointer.pointee().unwrap_or(pointer).find_member(&mut |member| is_wanted(&member.name))?.pop()
        };
        let has_name = |pointer: &Type| find(pointer, &|own| own == name).is_some();
        let captured = find(&found.ty, &|own| CAPTURED_THIS.contains(&own));
        Ok(Some(match captured {
            Some(captured) if name == "this" => self.found(found).member(&captured.name)?,
            None if name == "this" => self.found(found),
            _ if has_name(&found.ty) => self.found(found).member(name)?,
            Some(captured) if has_name(&captured.ty) => {
                self.found(found).member(&captured.name)?.member(name)?
            }
            _ => return Ok(None),
        }))
    }

    fn builtin(&mut self, builtin: Builtin) -> Result<Node> {
        let unsigned = Type::of(Scalar::Unsigned(4));
        let ty = match builtin {
            _ if self.lookup.scope.is_none() => return Err(Error::NoFrame),
            Builtin::ThreadIndex | Builtin::BlockIndex => Type::vector("uint3", &unsigned, &["x", "y", "z"]),
            Builtin::BlockSize | Builtin::GridSize => Type::vector("dim3", &unsigned, &["x", "y", "z"]),
            Builtin::WarpSize => Type::of(Scalar::INT),
            Builtin::Warp | Builtin::Lane => unsigned,
        };
        Ok(Node::leaf(ty, Op::Builtin(builtin)))
    }

    /// `is_whole` asks for all the lanes of a vector register.
    fn register(&mut self, name: &str, is_whole: bool) -> Result<Option<Node>> {
        if name == "pc" {
            let pc = self.lookup.scope.as_ref().ok_or(Error::invalid("No registers."))?.pc;
            let code = Type::from(Kind::Function { result: Type::void(), parameters: Vec::new() });
            self.uses_frame = true;
            return Ok(Some(Node::leaf(code.pointer(), Op::Number(pc.0.into()))));
        }
        // Each part of a vector is a register.
        let mut after = self.cursor;
        let part = after.eat(".").then(|| after.take_word().ok()).flatten();
        if let Some(found) = part.and_then(|part| self.lookup.register(&format!("{name}.{part}"), is_whole)) {
            self.cursor = after;
            return Ok(Some(self.found(found)));
        }
        match BUILTINS.iter().find(|entry| entry.1 == name) {
            Some(entry) => self.builtin(entry.2).map(Some),
            None => Ok(self.lookup.register(name, is_whole).map(|found| self.found(found))),
        }
    }

    /// What follows the first `$`.
    fn session_value(&mut self, name: &str) -> Result<Node> {
        let history = self.history.ok_or_else(|| {
            let advice = match THREAD_VARIABLES.contains(&name) {
                true => "`break LOCATION thread N` stops one wave.",
                false => "Give its value instead.",
            };
            Error::invalid(format!("${name} cannot be used in a condition or a watched expression. {advice}"))
        })?;
        let values = history.values();
        let back = match name {
            "" | "0" => Some(0),
            "$" => Some(1),
            _ => name.strip_prefix('$').and_then(|digits| digits.parse::<usize>().ok()),
        };
        let value = match (back, name.parse::<usize>()) {
            (Some(0), _) if values.is_empty() => Value::void(),
            (Some(back), _) => {
                let missing = || Error::invalid(format!("History does not go back to $${back}."));
                values.iter().nth_back(back).ok_or_else(missing)?.clone()
            }
            (_, Ok(number)) => {
                let missing = || Error::invalid(format!("History has not yet reached ${number}."));
                values.get(number.wrapping_sub(1)).ok_or_else(missing)?.clone()
            }
            _ => {
                let value = history.variables().get(name).cloned().unwrap_or_else(Value::void);
                let ty = self.assigned.get(name).unwrap_or(&value.ty).clone();
                let field = value.field.filter(|_| !self.assigned.contains_key(name));
                return Ok(
                    Node::leaf(ty, Op::Convenience(name.to_owned(), Arc::new(value))).with_field(field)
                );
            }
        };
        Ok(Node::constant(value))
    }
}
