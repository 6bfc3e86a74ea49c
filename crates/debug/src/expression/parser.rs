//! The grammar of expressions. Each part is given its type as soon as it has been read.

use std::collections::BTreeMap;

use super::arithmetic::Operator;
use super::lexer::Cursor;
use super::tree::{Node, Op, Reads, too_deep};
use crate::dwarf::Lookup;
use crate::value::spelling::AMD_SPACES;
use crate::value::types::Type;
use crate::value::{Error, History, Result, Scalar};

/// How deeply brackets and prefix operators may nest.
const MAX_NESTING: u32 = 64;
/// How many nested parts may be read for each byte of text. What was not a type is read again as an expression, so
/// the work can double with each level.
const STEPS_PER_BYTE: usize = 64;

/// The binary operators, from those that bind most loosely. gdb's `@` lies between shifts and sums.
const PRECEDENCE: [&[&str]; 11] = [
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!="],
    &["<", ">", "<=", ">="],
    &["<<", ">>"],
    &["@"],
    &["+", "-"],
    &["*", "/", "%"],
];

/// Gives the value of a part of the expression that decides a type, as the count after an `@` does.
pub type Counter<'p> = &'p mut dyn FnMut(&Node) -> Result<i128>;

type Prefix = fn(Node) -> Result<Node>;

pub struct Parser<'p, 'a> {
    pub cursor: Cursor<'p>,
    pub lookup: &'p mut Lookup<'a>,
    /// Without one, the expression is for a GPU to evaluate, and may neither assign nor use the session's values.
    pub history: Option<&'p History>,
    pub count: Counter<'p>,
    pub uses_frame: bool,
    /// The types that earlier parts of the expression give to convenience variables.
    pub assigned: BTreeMap<String, Type>,
    nesting: u32,
    steps_left: usize,
}

impl<'p, 'a> Parser<'p, 'a> {
    pub fn new(
        text: &'p str,
        lookup: &'p mut Lookup<'a>,
        history: Option<&'p History>,
        count: Counter<'p>,
    ) -> Self {
        let (cursor, assigned, steps_left) =
            (Cursor::new(text), BTreeMap::new(), STEPS_PER_BYTE * (text.len() + 1));
        Parser { cursor, lookup, history, count, uses_frame: false, assigned, nesting: 0, steps_left }
    }

    pub fn whole_expression(&mut self) -> Result<Node> {
        let node = self.expression()?;
        self.end().map(|()| node)
    }

    pub fn end(&self) -> Result<()> {
        match self.cursor.rest() {
            "" => Ok(()),
            rest if rest.starts_with(')') => Err(Error::invalid("Junk after end of expression.")),
            _ => Err(self.cursor.unexpected()),
        }
    }

    pub fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.steps_left = self.steps_left.checked_sub(1).ok_or_else(too_deep)?;
        self.nesting += 1;
        let parsed = if self.nesting > MAX_NESTING { Err(too_deep()) } else { parse(self) };
        self.nesting -= 1;
        parsed
    }

    pub fn expression(&mut self) -> Result<Node> {
        let mut node = self.assignment()?;
        while self.cursor.eat(",") {
            let last = self.assignment()?;
            let field = last.field;
            node = Node::new(last.ty.clone(), Op::Sequence(node.into(), last.into()))?.with_field(field);
        }
        Ok(node)
    }

    fn assignment(&mut self) -> Result<Node> {
        let left = self.binary(0)?;
        if self.cursor.eat("?") {
            let if_true = self.nested(Self::expression)?;
            self.cursor.expect(":")?;
            return left.choose(if_true, self.nested(Self::assignment)?);
        }
        let Some(operator) = self.cursor.mark().and_then(|mark| mark.strip_suffix('=')) else {
            return Ok(left);
        };
        self.cursor.take(operator.len() + 1);
        let right = self.nested(Self::assignment)?;
        self.assign(left, Operator::spelt(operator), right, Reads::ToCompute)
    }

    fn assign(
        &mut self,
        target: Node,
        operator: Option<Operator>,
        value: Node,
        reads: Reads,
    ) -> Result<Node> {
        if self.history.is_none() {
            return Err(Error::invalid(
                "A condition or a watched expression cannot assign. To compare, use `=='.",
            ));
        }
        let node = match operator {
            Some(operator) => target.update(operator, value, reads)?,
            None => target.assign(value)?,
        };
        if let Op::Assign { target, .. } = &node.op
            && let Op::Convenience(name, _) = &target.op
        {
            self.assigned.insert(name.clone(), node.ty.clone());
        }
        Ok(node)
    }

    /// The operator of a `++` or `--` that comes next.
    fn step(&mut self) -> Option<Operator> {
        let steps = [("++", Operator::Add), ("--", Operator::Subtract)];
        steps.into_iter().find(|step| self.cursor.eat(step.0)).map(|step| step.1)
    }

    fn binary(&mut self, loosest: usize) -> Result<Node> {
        let mut left = self.unary()?;
        while let Some(mark) = self.cursor.mark()
            && let Some(level) = PRECEDENCE.iter().position(|marks| marks.contains(&mark))
            && level >= loosest
        {
            self.cursor.take(mark.len());
            let right = self.nested(|parser| parser.binary(level + 1))?;
            left = match (Operator::spelt(mark), mark) {
                (Some(operator), _) => left.binary(operator, right)?,
                (_, "&&") => left.choose(right.truth()?, Node::number(Scalar::Bool, 0))?,
                (_, "||") => left.choose(Node::number(Scalar::Bool, 1), right.truth()?)?,
                _ => left.repeat((self.count)(&right.index()?)?)?,
            };
        }
        Ok(left)
    }

    fn operand(&mut self) -> Result<Node> {
        self.nested(Self::unary)
    }

    fn unary(&mut self) -> Result<Node> {
        if let Some(operator) = self.step() {
            let target = self.operand()?;
            return self.assign(target, Some(operator), Node::number(Scalar::INT, 1), Reads::ToCompute);
        }
        let prefixes: [(&str, Prefix); 6] = [
            ("-", Node::negate),
            ("+", Node::promote),
            ("~", Node::complement),
            ("!", Node::not),
            ("*", Node::dereference),
            ("&", Node::address),
        ];
        if let Some((_, apply)) = prefixes.into_iter().find(|prefix| self.cursor.eat(prefix.0)) {
            return apply(self.operand()?);
        }
        if let Some(space) = self.cursor.take_space() {
            return self.in_space(space);
        }
        if self.cursor.eat("sizeof") {
            let ty = match self.bracketed_type("(", ")")? {
                Some(ty) => ty,
                None => self.operand()?.ty,
            };
            return Ok(Node::size_of(&ty));
        }
        if let Some(ty) = self.bracketed_type("(", ")")? {
            return self.operand()?.cast(ty);
        }
        if let Some(ty) = self.bracketed_type("{", "}")? {
            return self.operand()?.cast(ty.pointer())?.dereference();
        }
        self.postfix()
    }

    /// ROCgdb's `SPACE#ADDRESS`, as a generic pointer.
    fn in_space(&mut self, name: &str) -> Result<Node> {
        let Some(&(_, space)) = AMD_SPACES.iter().find(|entry| entry.0 == name) else {
            let known = AMD_SPACES.map(|entry| entry.0).join(", ");
            return Err(Error::invalid(format!(
                "The address space \"{name}\" is not supported. Use one of {known}."
            )));
        };
        let address = self.operand()?.cast(Type::of(Scalar::ADDRESS))?;
        Node::new(Type::char(), Op::Target(address.into(), space))?.address()?.convert(Type::void().pointer())
    }

    fn postfix(&mut self) -> Result<Node> {
        let mut node = self.primary()?;
        loop {
            node = if self.cursor.eat("[") {
                node.subscript(self.until("]")?)?
            } else if self.cursor.eat(".") || self.cursor.eat("->") {
                node.member(&self.cursor.take_name(false)?)?
            } else if let Some(operator) = self.step() {
                self.assign(node, Some(operator), Node::number(Scalar::INT, 1), Reads::ToGive)?
            } else if self.cursor.mark() == Some("(") {
                return Err(Error::invalid("Functions cannot be called from an expression in device code."));
            } else {
                return Ok(node);
            };
        }
    }

    /// An expression, and the bracket that closes it.
    pub fn until(&mut self, close: &str) -> Result<Node> {
        let node = self.nested(Self::expression)?;
        self.cursor.expect(close).map(|()| node)
    }

    fn primary(&mut self) -> Result<Node> {
        if let Some(literal) = self.cursor.take_literal()? {
            return Ok(literal);
        }
        if self.cursor.eat("(") {
            return self.until(")");
        }
        if self.cursor.eat("{") {
            let mut items = vec![self.nested(Self::assignment)?];
            while self.cursor.eat(",") {
                items.push(self.nested(Self::assignment)?);
            }
            self.cursor.expect("}")?;
            return Node::list(items);
        }
        let casts = ["static_cast", "reinterpret_cast", "const_cast"];
        let ty = match casts.into_iter().any(|cast| self.cursor.eat(cast)) {
            true => Some(self.bracketed_type("<", ">")?.ok_or_else(|| self.cursor.unexpected())?),
            false => self.nested(Self::simple_type)?,
        };
        match ty {
            Some(ty) if self.cursor.eat("(") => self.until(")")?.cast(ty),
            Some(_) => Err(Error::invalid("Attempt to use a type name as an expression")),
            None => self.name(),
        }
    }
}
