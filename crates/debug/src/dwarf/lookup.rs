//! What a name means at one place: a variable, a register, an enumerator, a function or a type.

use std::sync::Arc;

use lanes::float::Format;
use report::text::printable;

use super::entry::{Entry, Tree};
use super::index::{Index, is_in_function};
use super::location::{Location, Site, Source, locate, static_symbol, static_variable};
use super::names::{Path, is_static_of, split_outside_brackets};
use super::{Program, Scope, Spot, Symbols, amd, local_name};
use crate::expression::names::BUILTINS;
use crate::target::code::{Home, RegisterKind, Variable};
use crate::target::{Code, Function, ModuleId};
use crate::value::builtin::TYPE_WORDS;
use crate::value::types::{Kind, Type};
use crate::value::{Error, Result, Scalar};

pub struct Lookup<'a> {
    symbols: &'a mut Symbols,
    code: &'a mut dyn Code,
    pub scope: Option<Scope>,
    /// The modules to search after the scope's own.
    others: Vec<ModuleId>,
    /// More variables that have only a symbol, besides those that the scope's function names.
    pub untyped: Vec<Variable>,
}

/// Something with a name, a type and a place.
pub struct Found {
    pub name: String,
    pub ty: Type,
    pub location: Location,
    /// Whether it belongs to the frame.
    pub is_local: bool,
}

impl<'a> Lookup<'a> {
    pub fn new(symbols: &'a mut Symbols, code: &'a mut dyn Code, spot: Option<Spot>) -> Result<Lookup<'a>> {
        let scope = spot.map(|spot| symbols.scope(code, spot)).transpose()?;
        Ok(Lookup { symbols, code, scope, others: Vec::new(), untyped: Vec::new() })
    }

    pub fn with_others(self, others: Vec<ModuleId>) -> Lookup<'a> {
        Lookup { others, ..self }
    }

    fn programs(&mut self) -> Vec<Arc<Program>> {
        let own = self.scope.as_ref().map(|scope| scope.program.clone());
        let others = self.others.iter().filter(|&&id| own.as_ref().is_none_or(|own| own.module.id != id));
        let others: Vec<_> = others.filter_map(|&id| self.symbols.program(self.code, id).ok()).collect();
        own.into_iter().chain(others).collect()
    }

    fn found_local(scope: &Scope, entry: &Entry) -> Option<Found> {
        let (name, ty) = (local_name(entry)?, entry.ty());
        Some(Found { name, location: scope.locate(entry, &ty), ty, is_local: static_symbol(entry).is_none() })
    }

    pub fn arguments(&self) -> Vec<Found> {
        match &self.scope {
            Some(scope) if scope.function().is_some() => {
                scope.arguments().iter().filter_map(|entry| Lookup::found_local(scope, entry)).collect()
            }
            Some(scope) if scope.level == 0 => parameters(scope),
            _ => Vec::new(),
        }
    }

    pub fn locals(&self) -> Vec<Found> {
        let Some(scope) = &self.scope else { return Vec::new() };
        let described = scope.locals().into_iter().filter_map(|entry| Lookup::found_local(scope, &entry));
        described.chain(undescribed(scope)).collect()
    }

    /// An argument, a local, or a constant parameter of a template.
    pub fn local(&self, name: &str) -> Option<Found> {
        let scope = self.scope.as_ref()?;
        let constant = || scope.template_parameter(gimli::DW_TAG_template_value_parameter, name);
        let described = || Lookup::found_local(scope, &scope.variable(name).or_else(constant)?);
        undescribed(scope).find(|found| found.name == name).or_else(described)
    }

    /// The variables outside functions, without those that the compiler has made.
    pub fn globals(&mut self) -> Vec<Found> {
        let is_global = |entry: &Entry| {
            // HIP's headers declare the built-in variables, and their members, as empty objects.
            let is_own = |symbol: String| {
                !symbol.starts_with("_ZT")
                    && !["_ZZ", "__HIP_", "__hip_"].iter().any(|it| symbol.contains(it))
            };
            let is_builtin = |name: String| BUILTINS.iter().any(|builtin| builtin.0 == name);
            !is_in_function(entry)
                && static_symbol(entry).is_some_and(is_own)
                && !entry.name().is_some_and(is_builtin)
        };
        let mut found: Vec<Found> = Vec::new();
        for program in self.programs() {
            let entries = program.trees.iter().flat_map(|tree| tree.entries(&[gimli::DW_TAG_variable]));
            for entry in entries.filter(is_global) {
                let global = self.found_global(&program, &entry);
                found.extend(found.iter().all(|other| other.name != global.name).then_some(global));
            }
        }
        found
    }

    /// The entries that fit a name best, in the first module where any does.
    fn search(
        &mut self,
        index: fn(&Arc<Tree>) -> &Index,
        name: &[String],
        is_rooted: bool,
    ) -> Option<(Arc<Program>, Vec<Entry>)> {
        let scope = self.scope.as_ref().filter(|_| !is_rooted);
        let context = scope.map(|scope| Path::of_symbol(&scope.symbol).key()).unwrap_or_default();
        let own = self.scope.as_ref().and_then(|scope| scope.program.function(scope.pc.function()));
        let is_elsewhere = |tree: &Arc<Tree>| own.as_ref().is_none_or(|own| !Arc::ptr_eq(&own.tree, tree));
        self.programs().into_iter().find_map(|program| {
            let mut fits = Vec::new();
            for tree in &program.trees {
                let found = index(tree).find(name, &context).into_iter();
                fits.extend(
                    found.map(|(distance, entry)| ((distance, is_elsewhere(tree)), tree.entry(entry))),
                );
            }
            let best = fits.iter().map(|fit| fit.0).min()?;
            let mut entries: Vec<_> = fits.into_iter().filter(|fit| fit.0 == best).map(|fit| fit.1).collect();
            entries.dedup();
            Some((program, entries))
        })
    }

    /// A variable outside the frame, or an enumerator.
    pub fn global(&mut self, name: &str) -> Result<Option<Found>> {
        let found = self.search(Tree::variables, &Path::parse(name).key(), name.starts_with("::"));
        let Some((program, mut entries)) = found else { return Ok(None) };
        // The scope has already been asked for the function's own statics, some of which it cannot see.
        let is_own =
            |symbol: String| self.scope.as_ref().is_some_and(|scope| is_static_of(&symbol, &scope.symbol));
        entries.retain(|entry| name.contains("::") || !static_symbol(entry).is_some_and(is_own));
        let mut paths: Vec<_> = entries.iter().filter_map(Path::of).map(|path| path.text()).collect();
        paths.dedup();
        if let [first, second, ..] = &paths[..] {
            return Err(Error::invalid(format!("\"{name}\" is ambiguous: it could be {first} or {second}.")));
        }
        Ok(entries.first().map(|entry| self.found_global(&program, entry)))
    }

    fn found_global(&mut self, program: &Program, entry: &Entry) -> Found {
        let ty = match entry.parent() {
            Some(parent) if entry.tag() == gimli::DW_TAG_enumerator => parent.as_type(),
            _ => entry.ty(),
        };
        let name = Path::of(entry).unwrap_or_default().text();
        if entry.tree.is_linked() {
            let own = self.scope.as_ref().filter(|scope| scope.program.module.id == program.module.id);
            let location = amd::locate_static(entry, &ty, own.and_then(|scope| scope.shared.as_deref()));
            return Found { name, ty, location, is_local: false };
        }
        // Only the function that declares a shared variable knows its address.
        let owner = static_variable(entry).filter(|variable| variable.home.is_none()).and_then(|variable| {
            let mut headings = program.module.functions.iter();
            let owner = headings.find(|heading| is_static_of(&variable.symbol, &heading.symbol))?;
            self.symbols.flow(self.code, owner.id).ok()
        });
        let flow = owner.or_else(|| self.scope.as_ref().map(|scope| scope.flow.clone()));
        let site = flow.as_deref().map(|flow| Site {
            flow,
            instruction: 0,
            scope: 0..u32::MAX,
            assignments: &Default::default,
        });
        let location = locate(entry, &ty, site.as_ref());
        Found { name, ty, location, is_local: false }
    }

    /// An `extern __shared__` array in machine code, which only the source declares. The nearest declaration counts.
    pub fn dynamic_shared(&mut self, name: &str) -> Option<Found> {
        let scope = self.scope.as_ref()?;
        let start = scope.shared.as_ref()?.dynamic?;
        let mut before = scope.source.iter().take(scope.position.line as usize).rev();
        let element = before.find_map(|line| amd::text::dynamic_element(line, name))?;
        let element = self.type_named(&element).ok().flatten().or_else(|| spelt_type(&element))?;
        let (ty, location) = (Kind::Array { element, count: None }.into(), Location::Memory(Home::At(start)));
        Some(Found { name: name.to_owned(), ty, location, is_local: false })
    }

    /// A parameter or variable of the instruction set's, by its symbol or by the name within that.
    pub fn symbol(&self, name: &str) -> Option<Found> {
        let function = self.scope.as_ref().map(|scope| &scope.flow.function);
        if let Some((scope, function)) = self.scope.as_ref().zip(function) {
            let mut parameters = parameters(scope).into_iter().zip(&function.parameters);
            if let Some((found, _)) = parameters.find(|(found, own)| found.name == name || own.symbol == name)
            {
                return Some(found);
            }
        }
        let all = || function.into_iter().flat_map(|function| &function.variables).chain(&self.untyped);
        let key = Path::parse(name).key();
        // Where there are scopes, a name that they do not have is out of scope.
        let has_scopes = self.scope.as_ref().is_some_and(|scope| scope.function().is_some());
        let fits = |variable: &&Variable| {
            !(has_scopes && variable.symbol.contains("_ZZ"))
                && Path::of_symbol(&variable.symbol).key().ends_with(&key)
        };
        let variable = all().find(|variable| variable.symbol == name).or_else(|| {
            let first = all().find(fits)?;
            all().filter(fits).all(|other| other.symbol == first.symbol).then_some(first)
        })?;
        let (home, ty) =
            (variable.home?, Kind::Untyped { symbol: name.to_owned(), size: variable.size }.into());
        let is_local = matches!(home, Home::Frame(_));
        Some(Found { name: name.to_owned(), ty, location: Location::Memory(home), is_local })
    }

    pub fn function(&mut self, name: &str) -> Option<Found> {
        self.programs().into_iter().find_map(|program| {
            let base = Path::parse(name).last().split('<').next()?.to_owned();
            let headings = program.module.functions.iter().filter(|heading| heading.symbol.contains(&base));
            let fits = headings
                .filter_map(|heading| Some((symbols::name_distance(&heading.symbol, name)?, heading)));
            let (_, heading) = fits.min_by_key(|fit| fit.0)?;
            let unknown = || {
                let result = Kind::Unknown("<unknown return type>".to_owned()).into();
                Kind::Function { result, parameters: Vec::new() }.into()
            };
            let ty = program.function(heading.id).map_or_else(unknown, |entry| entry.as_type());
            Some(Found {
                name: name.to_owned(),
                ty,
                location: Location::Memory(Home::At(heading.pointer)),
                is_local: false,
            })
        })
    }

    pub fn type_named(&mut self, name: &str) -> Result<Option<Type>> {
        let parameter = |scope: &Scope| scope.template_parameter(gimli::DW_TAG_template_type_parameter, name);
        if let Some(parameter) = self.scope.as_ref().and_then(parameter) {
            return Ok(Some(parameter.ty()));
        }
        // nvcc does not say which scope a struct is in, so outer ones are dropped until something fits.
        let key = Path::parse(name).key();
        let found = (0..key.len()).find_map(|start| {
            let (_, mut entries) = self.search(Tree::types, &key[start..], name.starts_with("::"))?;
            entries
                .retain(|entry| start == 0 || Path::of(entry).is_some_and(|path| path.key() == key[start..]));
            Some(entries).filter(|entries| !entries.is_empty())
        });
        let Some(entries) = found else { return Ok(Type::standard(name.trim_start_matches("std::"))) };
        let is_local = |entry: &Entry| self.scope.as_ref().is_some_and(|scope| scope.encloses(entry));
        let rank = |entry: &Entry| {
            (!is_local(entry), entry.has(gimli::DW_AT_declaration), entry.tag() == gimli::DW_TAG_typedef)
        };
        let best = entries.iter().map(rank).min();
        let types: Vec<_> =
            entries.iter().filter(|entry| Some(rank(entry)) == best).map(Entry::as_type).collect();
        if types.windows(2).any(|pair| pair[0].in_full() != pair[1].in_full()) {
            let advice = "Use decltype(EXPRESSION) for the one that you mean.";
            return Err(Error::invalid(format!("Several types are named \"{name}\". {advice}")));
        }
        Ok(types.into_iter().next())
    }

    /// One of the function's registers, with or without its `%`. Of a vector, it is all lanes or the thread's own.
    pub fn register(&self, name: &str, is_whole: bool) -> Option<Found> {
        let function = &self.scope.as_ref()?.flow.function;
        let named = function.registers.iter().zip(0..);
        let named: Vec<_> =
            named.filter(|(own, _)| own.name.strip_prefix('%').unwrap_or(&own.name) == name).collect();
        let Some(&(register, index)) = named.first() else { return half_of_mask(function, name) };
        if let Some(vector) = vector_register(function, index).filter(|_| is_whole) {
            return Some(vector);
        }
        let alike = named.iter().filter(|(other, _)| other.bytes == register.bytes);
        let ty = register_type(register.kind, register.bytes);
        let location =
            Location::among(ty.size(), alike.map(|&(_, index)| Source::in_register(function, index)));
        Some(Found { name: printable(&register.name), ty, location, is_local: true })
    }

    pub fn registers(&self) -> Vec<Found> {
        let Some(function) = self.scope.as_ref().map(|scope| &scope.flow.function) else { return Vec::new() };
        let found = function.registers.iter().zip(0..).map(|(register, index)| {
            let ty = register_type(register.kind, register.bytes);
            let location = Location::among(ty.size(), [Source::in_register(function, index)]);
            let plain = Found { name: printable(&register.name), ty, location, is_local: true };
            vector_register(function, index).unwrap_or(plain)
        });
        found.collect()
    }

    /// The names of all variables and enumerators that can be reached from here, without their scopes.
    pub fn names(&mut self) -> Vec<String> {
        let mut names: Vec<_> = self.arguments().into_iter().map(|found| found.name).collect();
        names.extend(self.scope.iter().flat_map(Scope::locals).filter_map(|entry| local_name(&entry)));
        for program in self.programs() {
            names.extend(program.trees.iter().flat_map(|tree| tree.variables().names()).map(str::to_owned));
        }
        names
    }
}

fn undescribed(scope: &Scope) -> impl Iterator<Item = Found> + use<> {
    let found = |(name, location)| Found { name, ty: Type::of(Scalar::Bool), location, is_local: true };
    scope.undescribed().into_iter().map(found)
}

/// A register that is shown with all of its lanes, as ROCgdb shows it.
fn vector_register(function: &Function, index: u32) -> Option<Found> {
    let register = &function.registers[index as usize];
    let RegisterKind::Lanes(count) = register.kind else { return None };
    let ty = register_type(register.kind, register.bytes).array(count.into());
    Some(Found {
        name: printable(&register.name),
        ty,
        location: amd::in_register(function, index, 0),
        is_local: true,
    })
}

/// Such as `exec_lo`, which is how instructions name them.
fn half_of_mask(function: &Function, name: &str) -> Option<Found> {
    let (whole, start) = match name.split_once('_')? {
        (whole @ ("exec" | "vcc"), "lo") => (whole, 0),
        (whole @ ("exec" | "vcc"), "hi") => (whole, 4),
        _ => return None,
    };
    let index = function.registers.iter().position(|it| it.name == whole && it.bytes > start)?;
    let location = amd::in_register(function, index as u32, start.into());
    Some(Found { name: name.to_owned(), ty: Type::of(Scalar::Unsigned(4)), location, is_local: true })
}

fn register_type(kind: RegisterKind, bytes: u8) -> Type {
    let bytes = bytes.clamp(1, 8);
    Type::of(match (kind, bytes) {
        (RegisterKind::Predicate, _) => Scalar::Bool,
        (RegisterKind::Float, 2) => Scalar::Float(Format::F16),
        (RegisterKind::Float, 4) => Scalar::Float(Format::F32),
        (RegisterKind::Float, 8) => Scalar::Float(Format::F64),
        (RegisterKind::Unsigned, _) => Scalar::Unsigned(bytes),
        _ => Scalar::Signed(bytes),
    })
}

/// The parameters of the instruction set's, such as `param_0`. A kernel's have the types that its symbol spells out.
fn parameters(scope: &Scope) -> Vec<Found> {
    let function = &scope.flow.function;
    let is_kernel =
        scope.program.module.functions.iter().any(|heading| heading.id == function.id && heading.is_kernel);
    let name = symbols::demangle(&function.symbol);
    let list =
        name.full.split_once(&format!("{}(", name.qualified)).and_then(|(_, rest)| rest.strip_suffix(')'));
    let spelt = list.map(|list| split_outside_brackets(list, ",")).unwrap_or_default();
    let spelt = if is_kernel && spelt.len() == function.parameters.len() { spelt } else { Vec::new() };
    let found = |(index, parameter): (usize, &Variable)| {
        let short = parameter.symbol.strip_prefix(&function.symbol).and_then(|rest| rest.strip_prefix('_'));
        let name = printable(short.unwrap_or(&parameter.symbol));
        let ty = spelt.get(index).and_then(|text| spelt_type(text)).filter(|ty| ty.size() == parameter.size);
        let ty = ty.unwrap_or_else(|| Kind::Untyped { symbol: name.clone(), size: parameter.size }.into());
        let location =
            Location::of_parameter(parameter, &scope.flow).unwrap_or(Location::Unknown(Error::Unavailable));
        Found { name, ty, location, is_local: true }
    };
    function.parameters.iter().enumerate().map(found).collect()
}

/// A type as a demangled name has it, such as `float const*`. A pointer to an unknown one is `void *`.
fn spelt_type(text: &str) -> Option<Type> {
    let target = text.trim_end_matches(['*', ' ']);
    let stars = text[target.len()..].matches('*').count();
    let words: Vec<_> =
        target.split_whitespace().filter(|&word| word != "const" && word != "volatile").collect();
    let known = match words[..] {
        _ if words.iter().all(|word| TYPE_WORDS.contains(word)) => Type::fundamental(&words),
        [name] => Type::standard(name),
        _ => None,
    };
    match known {
        Some(known) => Some((0..stars.min(8)).fold(known, |ty, _| ty.pointer())),
        None => (stars > 0).then(|| Type::void().pointer()),
    }
}
