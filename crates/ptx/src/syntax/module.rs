//! The top level of a module. Function bodies and sections are only skimmed here.

use std::collections::hash_map::Entry;
use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use super::cursor::{Cursor, Parsed};
use super::lexer::{Kind, Token};
use super::{Alias, Function, Linkage, Module, Name, Section, Target, Variable, Version, body};

/// A GPU takes 32,764.
const MAX_PARAMETER_BYTES: u64 = 1 << 20;

pub fn parse(text: String) -> Parsed<Module> {
    let mut cursor = Cursor::new(&text);
    let version = version(&mut cursor)?;
    let target = target(&mut cursor)?;
    let module = Module {
        version,
        target,
        address_size: 32,
        variables: Vec::new(),
        functions: Vec::new(),
        aliases: Vec::new(),
        files: FxHashMap::default(),
        sections: Vec::new(),
        text: String::new(),
        bodies: Vec::new(),
        line_starts: OnceLock::new(),
    };
    let mut parser = ModuleParser { cursor, module, names: FxHashMap::default() };
    while parser.cursor.token.kind != Kind::End {
        parser.item()?;
    }
    let module = parser.module;
    Ok(Module { bodies: vec![OnceLock::new(); module.functions.len()], text, ..module })
}

fn version(cursor: &mut Cursor<'_>) -> Parsed<Version> {
    if !cursor.eat(".version") {
        return Err(cursor.expected("`.version`, with which every PTX module starts"));
    }
    let parts = cursor.token.text.split_once('.');
    let version = parts
        .and_then(|(major, minor)| Some(Version { major: major.parse().ok()?, minor: minor.parse().ok()? }));
    let version = version.ok_or_else(|| cursor.expected("a version such as `8.0`"))?;
    cursor.advance();
    Ok(version)
}

fn target(cursor: &mut Cursor<'_>) -> Parsed<Target> {
    if !cursor.eat(".target") {
        return Err(cursor.expected("`.target`"));
    }
    let before = cursor.clone();
    let words = cursor.separated(|cursor| cursor.name("an architecture such as `sm_80`"))?;
    let debug = words.iter().any(|word| word == "debug");
    let target = words.into_iter().find_map(|name| {
        let number = name.strip_prefix("sm_").or_else(|| name.strip_prefix("compute_"))?;
        let sm = number.trim_end_matches(char::is_alphabetic).parse().ok()?;
        Some(Target { name, sm, debug })
    });
    target.ok_or_else(|| before.expected("an architecture such as `sm_80`"))
}

/// Reads only the `.version` and `.target` with which a module starts.
pub fn parse_target(text: &str) -> Parsed<Target> {
    let mut cursor = Cursor::new(text);
    version(&mut cursor)?;
    target(&mut cursor)
}

#[derive(Clone, Copy)]
enum Declared {
    Variable(usize),
    Function(usize),
}

struct ModuleParser<'a> {
    cursor: Cursor<'a>,
    module: Module,
    names: FxHashMap<Name, Declared>,
}

impl<'a> ModuleParser<'a> {
    fn item(&mut self) -> Parsed<()> {
        match self.cursor.token.text {
            ".target" => target(&mut self.cursor).map(drop),
            ".address_size" => self.address_size(),
            ".file" => self.file(),
            ".section" => self.section(),
            ".alias" => self.alias(),
            ".pragma" => {
                self.cursor.advance();
                self.cursor.list(";", Cursor::string).map(drop)
            }
            ";" => self.cursor.expect(";"),
            _ => self.declaration(),
        }
    }

    fn address_size(&mut self) -> Parsed<()> {
        self.cursor.advance();
        if !self.cursor.at("32") && !self.cursor.at("64") {
            return Err(self.cursor.expected("`32` or `64`"));
        }
        self.module.address_size = self.cursor.number("an address size")?;
        Ok(())
    }

    fn file(&mut self) -> Parsed<()> {
        self.cursor.advance();
        let index = self.cursor.number("a file index")?;
        let mut path = self.cursor.string()?;
        // LLVM may give the directory and the name apart.
        if self.cursor.token.kind == Kind::String {
            path = std::path::Path::new(&path).join(self.cursor.string()?).to_string_lossy().into_owned();
        }
        while self.cursor.eat(",") {
            self.cursor.number::<u64>("a time stamp or a file size")?;
        }
        self.module.files.insert(index, path);
        Ok(())
    }

    fn section(&mut self) -> Parsed<()> {
        self.cursor.advance();
        let name = self.cursor.section_symbol()?;
        if !self.cursor.at("{") {
            return Err(self.cursor.expected("`{`"));
        }
        let span = self.cursor.skip_block().ok_or_else(|| self.never_closed())?;
        self.module.sections.push(Section { name, span });
        Ok(())
    }

    fn alias(&mut self) -> Parsed<()> {
        let line = self.cursor.advance().line;
        let name = self.cursor.name("the name of a function")?;
        self.cursor.expect(",")?;
        let target = self.cursor.name("the name of a function")?;
        self.module.aliases.push(Alias { name, target, line });
        self.cursor.expect(";")
    }

    fn declaration(&mut self) -> Parsed<()> {
        let start = self.cursor.token;
        let linkage = self.cursor.linkage();
        if self.cursor.at(".entry") || self.cursor.at(".func") {
            let function = self.function(linkage)?;
            return self.add_function(function, start);
        }
        self.cursor
            .variables(linkage)?
            .into_iter()
            .try_for_each(|variable| self.add_variable(variable, start))
    }

    fn function(&mut self, linkage: Linkage) -> Parsed<Function> {
        let keyword = self.cursor.advance();
        self.cursor.attributes()?;
        let (name, signature) = self.cursor.signature()?;
        let is_kernel = keyword.text == ".entry";
        let room = |parameter: &Variable| parameter.size().max(parameter.alignment());
        if is_kernel
            && signature.parameters.iter().map(room).fold(0, u64::saturating_add) > MAX_PARAMETER_BYTES
        {
            let message = format!("the parameters of `{name}` take more than the limit of 1 MiB");
            return Err(self.cursor.error_at(keyword, message));
        }
        let directives = self.cursor.directives()?;
        let body = if self.cursor.eat(";") {
            None
        } else if self.cursor.at("{") {
            // Parsing an unbalanced body finds a more exact place to blame than its first line.
            let span = self.cursor.skip_block();
            Some(
                span.ok_or_else(|| body::parse_at(self.cursor.clone()).err().unwrap_or(self.never_closed()))?,
            )
        } else {
            return Err(self.cursor.expected("`{` or `;`"));
        };
        Ok(Function { name, linkage, is_kernel, signature, directives, line: keyword.line, body })
    }

    fn add_function(&mut self, function: Function, start: Token<'a>) -> Parsed<()> {
        let functions = &mut self.module.functions;
        match earlier(&mut self.names, &function.name, Declared::Function(functions.len())) {
            None => functions.push(function),
            Some(Declared::Function(_)) if !function.is_defined() => {}
            Some(Declared::Function(index)) if !functions[index].is_defined() => functions[index] = function,
            Some(_) => return Err(self.defined_twice(&function.name, start)),
        }
        Ok(())
    }

    fn add_variable(&mut self, variable: Variable, start: Token<'a>) -> Parsed<()> {
        let variables = &mut self.module.variables;
        match earlier(&mut self.names, &variable.name, Declared::Variable(variables.len())) {
            None => variables.push(variable),
            Some(Declared::Variable(_)) if variable.linkage == Linkage::Extern => {}
            Some(Declared::Variable(index)) if variables[index].linkage == Linkage::Extern => {
                variables[index] = variable;
            }
            Some(_) => return Err(self.defined_twice(&variable.name, start)),
        }
        Ok(())
    }

    fn defined_twice(&self, name: &str, start: Token<'a>) -> super::SyntaxError {
        self.cursor.error_at(start, format!("`{name}` is defined twice"))
    }

    fn never_closed(&self) -> super::SyntaxError {
        self.cursor.error_at(self.cursor.token, "this `{` is never closed".to_owned())
    }
}

/// What a name already stands for; if nothing, it now stands for `new`.
fn earlier(names: &mut FxHashMap<Name, Declared>, name: &Name, new: Declared) -> Option<Declared> {
    match names.entry(name.clone()) {
        Entry::Occupied(entry) => Some(*entry.get()),
        Entry::Vacant(entry) => {
            entry.insert(new);
            None
        }
    }
}
