//! Looking at a stopped thread: its frames, variables, memory and any expression.

mod children;
mod examine;
mod frames;
mod view;

use std::cell::RefCell;
use std::ops::Range;
use std::sync::Arc;

pub use examine::Examiner;
pub use frames::Frame;
use view::{Shared, View};

use crate::dwarf::{Found, Lookup, amd};
use crate::expression::Compiled;
use crate::expression::evaluate::Evaluator;
use crate::expression::lexer::is_word_character;
use crate::expression::names::BUILTINS;
use crate::expression::parser::Parser;
use crate::expression::tree::{Node, Op};
use crate::target::code::{Home, Variable};
use crate::target::{Change, Pc, Target, ThreadId};
pub use crate::value::print::Style;
use crate::value::print::{Surroundings, show};
use crate::value::types::{Kind, Type};
use crate::value::{Contents, Error, Format, History, Options, Result, Scalar, Storage, Value};
use crate::{Spot, Symbols};

/// Everything that a look at a target needs. It is cheap, and made anew for each command or thread.
pub struct Inspector<'a> {
    pub symbols: &'a mut Symbols,
    pub target: &'a mut dyn Target,
    pub history: &'a mut History,
    pub options: Options,
    /// The thread, and one of its [`Frame::stack`]. Without one there are only globals.
    pub focus: Option<(ThreadId, Frame)>,
}

/// The result of an expression.
#[derive(Clone, Debug)]
pub struct Evaluated {
    pub value: Value,
    /// What its assignments do to the program, which the caller passes to [`Target::change`] in order.
    pub changes: Vec<Change>,
    /// Whether it names anything that belongs to the frame, so that it means nothing once the frame has gone.
    pub uses_frame: bool,
    /// Whether its value is one fixed object, such as `total`, `tile[3]` or `*(int *) 0x100`, and not one that
    /// depends on other values, such as `out[i]`.
    pub is_fixed: bool,
}

/// A variable, or a part of one. If it cannot be read, its value's text says why.
#[derive(Clone, Debug)]
pub struct Named {
    pub name: String,
    /// An expression for it, which can also be assigned to.
    pub expression: String,
    pub value: Value,
}

impl Inspector<'_> {
    fn thread(&self) -> Option<ThreadId> {
        self.focus.as_ref().map(|(thread, _)| *thread)
    }

    fn depth(&self) -> u32 {
        self.focus.as_ref().map_or(0, |(_, frame)| frame.depth)
    }

    fn with_view<T>(&mut self, look: impl FnOnce(&mut View<'_, '_>) -> Result<T>) -> Result<T> {
        let thread = self.thread();
        let target = RefCell::new(&mut *self.target as &mut dyn Target);
        look(&mut View::new(Shared(&target), thread)?)
    }

    fn lookup(&mut self) -> Result<Lookup<'_>> {
        let others = self.target.modules().unwrap_or_default().into_iter().rev().collect();
        let spot = self.focus.as_ref().map(|(_, frame)| frame.spot());
        Ok(Lookup::new(self.symbols, self.target, spot)?.with_others(others))
    }

    /// A name that the debug information lacks may still be the symbol of something in memory.
    fn parse<T>(&mut self, text: &str, read: impl Fn(&mut Parser<'_, '_>) -> Result<T>) -> Result<T> {
        self.parse_among(text, Vec::new(), &read).or_else(|error| {
            let Error::NoSymbol(_) = error else { return Err(error) };
            let objects =
                self.target.objects(self.thread().map(|thread| thread.warp.block)).unwrap_or_default();
            let variables = objects.into_iter().filter_map(|object| {
                Some(Variable {
                    symbol: object.symbol?,
                    home: Some(Home::At(object.address)),
                    size: object.size,
                })
            });
            self.parse_among(text, variables.collect(), &read)
        })
    }

    fn parse_among<T>(
        &mut self,
        text: &str,
        untyped: Vec<Variable>,
        read: &impl Fn(&mut Parser<'_, '_>) -> Result<T>,
    ) -> Result<T> {
        let (thread, depth) = (self.thread(), self.depth());
        let spot = self.focus.as_ref().map(|(_, frame)| frame.spot());
        let others = self.target.modules().unwrap_or_default().into_iter().rev().collect();
        let target = RefCell::new(&mut *self.target as &mut dyn Target);
        let mut code = Shared(&target);
        let mut lookup = Lookup::new(self.symbols, &mut code, spot)?.with_others(others);
        lookup.untyped = untyped;
        let mut count = |count: &Node| {
            Ok(Evaluator::new(&mut View::new(Shared(&target), thread)?, depth).number(count)? as i128)
        };
        let text = if text.trim().is_empty() { "$" } else { text };
        read(&mut Parser::new(text, &mut lookup, Some(self.history), &mut count))
    }

    /// An empty text is `$`. Assignments to convenience variables are made at once.
    pub fn evaluate(&mut self, text: &str) -> Result<Evaluated> {
        let (node, uses_frame) =
            self.parse(text, |parser| Ok((parser.whole_expression()?, parser.uses_frame)))?;
        let (thread, depth) = (self.thread(), self.depth());
        let (value, assigned, changes) = self.with_view(|view| {
            let mut evaluator = Evaluator::new(view, depth);
            let value = evaluator.value(&node)?;
            let (assigned, changes) = (evaluator.assigned, evaluator.call.into_changes(thread));
            Ok((value.settled(view), assigned, changes))
        })?;
        for (name, value) in assigned {
            self.history.set(&name, Arc::unwrap_or_clone(value));
        }
        Ok(Evaluated { value, changes, uses_frame, is_fixed: node.is_fixed() })
    }

    /// Checks that an expression would make sense at a place, as a breakpoint's condition must.
    pub fn check(&mut self, text: &str, pc: Pc, inlined: u32) -> Result<()> {
        Compiled::new(self.symbols, self.target, text, Spot::unreached(pc, inlined)).map(drop)
    }

    /// A value as gdb prints it. It holds no control characters but the line ends of [`Options::is_pretty`].
    pub fn show(&mut self, value: &Value, format: Option<Format>, style: Style) -> String {
        let options = self.options;
        let shown = self.with_view(|view| Ok(show(view, value, format, style, options)));
        shown.unwrap_or_else(|error| format!("<error: {error}>"))
    }

    fn values(&mut self, found: Vec<Found>) -> Result<Vec<Named>> {
        let depth = self.depth();
        self.with_view(|view| {
            let named = found.into_iter().map(|Found { name, ty, location, .. }| {
                let node = Node::leaf(ty, Op::Variable(location));
                let value = Evaluator::new(view, depth).value(&node);
                let value = value.unwrap_or_else(|error| Value::new(node.ty, Contents::Failed(error)));
                Named {
                    expression: name.replace("(anonymous namespace)::", ""),
                    name,
                    value: value.settled(view),
                }
            });
            Ok(named.collect())
        })
    }

    fn in_frame(&mut self, list: fn(&Lookup<'_>) -> Vec<Found>) -> Result<Vec<Named>> {
        self.focus.as_ref().ok_or(Error::NoFrame)?;
        let found = list(&self.lookup()?);
        self.values(found)
    }

    /// The frame's arguments. Without debug information, those of a real call are `param_0` and so on.
    pub fn arguments(&mut self) -> Result<Vec<Named>> {
        self.in_frame(|lookup| lookup.arguments())
    }

    /// The frame's locals, from the innermost scope outwards.
    pub fn locals(&mut self) -> Result<Vec<Named>> {
        self.in_frame(|lookup| lookup.locals())
    }

    /// The variables outside any function, those of the frame's module first.
    pub fn globals(&mut self) -> Result<Vec<Named>> {
        let found = self.lookup()?.globals();
        self.values(found)
    }

    /// Whether the frame's function has types and variables, as with `-G`.
    pub fn has_debug_information(&mut self) -> bool {
        self.lookup().is_ok_and(|lookup| lookup.scope.is_some_and(|scope| scope.function().is_some()))
    }

    /// The registers of the frame's real call, with names such as `%r1` and `v0`.
    pub fn registers(&mut self) -> Result<Vec<Named>> {
        let mut registers = self.in_frame(|lookup| lookup.registers())?;
        registers
            .iter_mut()
            .filter(|each| !each.name.starts_with('%'))
            .for_each(|each| each.expression.insert(0, '$'));
        Ok(registers)
    }

    /// Those of a value's [`Value::child_count`] children that lie in a range.
    pub fn children(&mut self, parent: &Named, range: Range<u64>) -> Vec<Named> {
        self.with_view(|view| Ok(children::children(view, parent, range))).unwrap_or_default()
    }

    /// The names that could end the last word of an expression, such as the members after `p->`.
    pub fn complete(&mut self, text: &str) -> Vec<String> {
        let (before, word) = text.split_at(text.trim_end_matches(is_word_character).len());
        let mut names = Vec::new();
        if let Some(object) = before.strip_suffix('.').or(before.strip_suffix("->")) {
            let starts = object
                .char_indices()
                .map(|(start, _)| start)
                .filter(|&start| !object[..start].ends_with(|c| is_word_character(c) || ".>:".contains(c)));
            // The shortest operand that ends there is the one that the member belongs to.
            let ty = starts.rev().find_map(|start| self.type_of(&object[start..]).ok());
            if let Some((ty, _)) = ty {
                let ty = if let Kind::Reference { target, .. } = ty.kind() { target } else { &ty };
                ty.pointee().unwrap_or(ty).find_member(&mut |member| {
                    names.push(member.name.clone());
                    false
                });
            }
        } else {
            names = self.lookup().map(|mut lookup| lookup.names()).unwrap_or_default();
            names.extend(BUILTINS.iter().map(|entry| entry.0.to_owned()));
            names.extend(self.history.variables().keys().map(|name| format!("${name}")));
        }
        names.retain(|name| !name.is_empty() && name.starts_with(word));
        names.sort();
        names.dedup();
        names
    }

    /// The type of an expression or the one that is named, and whether it was named.
    fn type_of(&mut self, text: &str) -> Result<(Type, bool)> {
        self.parse(text, |parser| {
            let start = parser.cursor;
            if let Some(ty) = parser.type_name()?.filter(|_| parser.end().is_ok()) {
                return Ok((ty, true));
            }
            parser.cursor = start;
            Ok((parser.whole_expression()?.ty, false))
        })
    }

    /// The type of an expression, or what a type's name stands for, as it follows `type = `.
    pub fn whatis(&mut self, text: &str) -> Result<String> {
        let (ty, is_named) = self.type_of(text)?;
        Ok(match ty.declared() {
            Kind::Alias { target, .. } if is_named => target.to_string(),
            _ => ty.to_string(),
        })
    }

    /// The same with typedefs resolved and members listed.
    pub fn ptype(&mut self, text: &str) -> Result<String> {
        Ok(self.type_of(text)?.0.in_full())
    }

    /// What the function that holds `callee` returned in these bytes, unless that is nothing or of an unknown type.
    pub fn returned(&mut self, callee: Pc, bytes: &[u8]) -> Option<Value> {
        let scope = self.symbols.scope(self.target, Spot::unreached(callee, 0)).ok()?;
        let (function, device) = (scope.program.function(callee.function())?, self.target.device().ok()?);
        let value = match function.tree.is_linked() {
            true => amd::results::returned(&function, bytes, |address| device.generic(None, address))?,
            false => Value::new(function.ty(), Contents::Unread).with_bytes(bytes),
        };
        self.with_view(|view| Ok(value.settled(view))).ok().filter(|value| !value.is_void())
    }

    /// The generic address that a value means to `x` or `xinfo`: a pointer's or integer's value, or an array's start.
    pub fn address(&mut self, value: &Value) -> Result<u64> {
        match (value.ty.kind(), value.storage) {
            (Kind::Array { .. } | Kind::Function { .. } | Kind::Untyped { .. }, Storage::Memory(address)) => {
                Ok(address)
            }
            _ if value.ty.scalar().is_some_and(Scalar::is_float) => {
                Err(Error::invalid("A float is not an address."))
            }
            _ => self.with_view(|view| Ok(view.generic(&value.ty, value.to_integer()? as u64))),
        }
    }

    /// The variable or function that an address lies in, as in `tile+8`.
    pub fn symbol_at(&mut self, address: u64) -> Option<String> {
        self.with_view(|view| Ok(view.symbol_at(address))).ok()?
    }

    /// Reads memory of any space, as the focused thread sees it.
    pub fn read(&mut self, address: u64, length: usize) -> Result<Vec<u8>> {
        let mut bytes = vec![0; length];
        self.with_view(|view| view.read(address, &mut bytes)).map(|()| bytes)
    }
}
