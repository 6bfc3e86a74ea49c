//! The statements of a function body.

use rustc_hash::FxHashMap;

use super::cursor::{Cursor, Parsed};
use super::lexer::Kind;
use super::{
    Body, BodySpan, Guard, Inlined, Instruction, Loc, LocId, MAX_INLINING, Name, Position, Statement,
};

/// How deeply scopes may nest. Name lookup walks them all.
const MAX_SCOPES: usize = 1024;

pub fn parse(text: &str, span: &BodySpan) -> Parsed<Body> {
    parse_at(Cursor::at_block(text, span))
}

/// Parses the body whose opening brace is the cursor's token.
pub fn parse_at(cursor: Cursor<'_>) -> Parsed<Body> {
    let mut parser =
        BodyParser { cursor, body: Body::default(), latest_at: FxHashMap::default(), depths: Vec::new() };
    parser.block()?;
    Ok(parser.body)
}

struct BodyParser<'a> {
    cursor: Cursor<'a>,
    body: Body,
    /// The most recent `.loc` at each position. One call site can be reached through several
    /// chains of inlining, and `inlined_at` means the latest.
    latest_at: FxHashMap<Position, LocId>,
    /// How many inlined calls lie around each `.loc`.
    depths: Vec<usize>,
}

impl BodyParser<'_> {
    fn block(&mut self) -> Parsed<()> {
        self.cursor.expect("{")?;
        let mut depth = 0;
        loop {
            let token = self.cursor.token;
            let statement = match (token.kind, token.text) {
                (_, "}") if depth == 0 => return Ok(()),
                (_, "{") if depth == MAX_SCOPES => {
                    return Err(self.cursor.error_at(token, format!("more than {MAX_SCOPES} nested scopes")));
                }
                (_, "{") => {
                    depth += 1;
                    self.cursor.advance();
                    Statement::OpenScope
                }
                (_, "}") => {
                    depth -= 1;
                    self.cursor.advance();
                    Statement::CloseScope
                }
                (_, ";") => {
                    self.cursor.advance();
                    continue;
                }
                (Kind::Dotted, _) => {
                    self.directive()?;
                    continue;
                }
                (Kind::Word, _) if self.cursor.peek().text == ":" => self.labelled()?,
                (Kind::Word, _) | (_, "@") => Statement::Instruction(self.instruction()?),
                _ => return Err(self.cursor.expected("an instruction or `}`")),
            };
            self.body.statements.push(statement);
        }
    }

    fn directive(&mut self) -> Parsed<()> {
        if self.cursor.eat(".loc") {
            return self.loc();
        }
        if self.cursor.eat(".pragma") {
            self.body.statements.push(Statement::Pragma(self.cursor.list(";", Cursor::string)?));
            return Ok(());
        }
        let linkage = self.cursor.linkage();
        if self.cursor.state_space().is_none() {
            return Err(self.cursor.expected("an instruction, a declaration or `}`"));
        }
        let variables = self.cursor.variables(linkage)?;
        self.body.statements.extend(variables.into_iter().map(Box::new).map(Statement::Declaration));
        Ok(())
    }

    fn loc(&mut self) -> Parsed<()> {
        let (start, position) = (self.cursor.token, self.position()?);
        let inlined = if self.cursor.eat(",") { Some(self.inlined()?) } else { None };
        let around = |call: &Inlined| 1 + call.caller.map_or(0, |caller| self.depths[caller.0 as usize]);
        let depth = inlined.as_ref().map_or(0, around);
        if depth > MAX_INLINING {
            return Err(self.cursor.error_at(start, format!("inlined more than {MAX_INLINING} calls deep")));
        }
        self.depths.push(depth);
        self.latest_at.insert(position, LocId(self.body.locs.len() as u32));
        self.body.locs.push(Loc { position, inlined });
        Ok(())
    }

    fn inlined(&mut self) -> Parsed<Inlined> {
        self.cursor.expect("function_name")?;
        let label = self.cursor.section_symbol()?;
        let offset = if self.cursor.eat("+") { self.cursor.number("an offset")? } else { 0 };
        self.cursor.expect(",")?;
        self.cursor.expect("inlined_at")?;
        let call_site = self.position()?;
        Ok(Inlined { function: (label, offset), call_site, caller: self.latest_at.get(&call_site).copied() })
    }

    fn position(&mut self) -> Parsed<Position> {
        Ok(Position {
            file: self.cursor.number("a file index")?,
            line: self.cursor.number("a line number")?,
            column: self.cursor.number("a column number")?,
        })
    }

    fn labelled(&mut self) -> Parsed<Statement> {
        let cursor = &mut self.cursor;
        let line = cursor.token.line;
        let name = cursor.name("a label")?;
        cursor.expect(":")?;
        if cursor.eat(".callprototype") {
            let (_, signature) = cursor.signature()?;
            cursor.directives()?;
            cursor.expect(";")?;
            Ok(Statement::CallPrototype { name, signature })
        } else if cursor.eat(".calltargets") {
            Ok(Statement::CallTargets {
                name,
                targets: cursor.list(";", |cursor| cursor.name("a function"))?,
            })
        } else if cursor.eat(".branchtargets") {
            Ok(Statement::BranchTargets { name, targets: branch_targets(cursor)? })
        } else {
            Ok(Statement::Label { name, line })
        }
    }

    fn instruction(&mut self) -> Parsed<Instruction> {
        let cursor = &mut self.cursor;
        let (line, start) = (cursor.token.line, cursor.token.start);
        let guard = if cursor.eat("@") {
            Some(Guard { negated: cursor.eat("!"), predicate: cursor.name("a predicate")? })
        } else {
            None
        };
        let opcode = cursor.name("an instruction")?;
        let modifiers = std::iter::from_fn(|| cursor.modifier()).collect();
        let operands =
            cursor.list(";", if opcode == "call" { Cursor::call_operand } else { Cursor::operand })?;
        let loc = self.body.locs.len().checked_sub(1).map(|last| LocId(last as u32));
        Ok(Instruction {
            guard,
            opcode,
            modifiers,
            operands,
            line,
            loc,
            span: (start as u32, cursor.end_of_previous() as u32),
        })
    }
}

/// The labels of a `.branchtargets`, where `L<3>` is short for `L0, L1, L2`.
fn branch_targets(cursor: &mut Cursor<'_>) -> Parsed<Vec<Name>> {
    let groups = cursor.list(";", |cursor| {
        let start = cursor.token;
        let name = cursor.name("a label")?;
        if !cursor.eat("<") {
            return Ok(vec![name]);
        }
        let count: u16 = cursor.number("a count of labels")?;
        cursor.expect(">")?;
        cursor.expand(start, u64::from(count) * (size_of::<Name>() + name.len()) as u64)?;
        Ok((0..count).map(|index| smol_str::format_smolstr!("{name}{index}")).collect())
    })?;
    Ok(groups.concat())
}
