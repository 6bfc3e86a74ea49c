//! Declarations of variables and parameters, and the heads of functions.

use super::cursor::{Cursor, Parsed};
use super::lexer::Kind;
use super::{Directives, Linkage, Name, ScalarType, Signature, StateSpace, Variable, initializer};

/// No state space is larger than the device's address range.
const MAX_VARIABLE_BYTES: u64 = 1 << 48;

impl Cursor<'_> {
    pub fn linkage(&mut self) -> Linkage {
        let linkage = match self.token.text {
            ".extern" => Linkage::Extern,
            ".visible" => Linkage::Visible,
            ".weak" => Linkage::Weak,
            ".common" => Linkage::Common,
            _ => return Linkage::Static,
        };
        self.advance();
        linkage
    }

    /// The state space that the current token names.
    pub fn state_space(&self) -> Option<StateSpace> {
        Some(match self.token.text {
            ".reg" => StateSpace::Reg,
            ".global" => StateSpace::Global,
            ".const" => StateSpace::Const,
            ".shared" => StateSpace::Shared,
            ".local" => StateSpace::Local,
            ".param" => StateSpace::Param,
            ".tex" => StateSpace::Tex,
            _ => return None,
        })
    }

    /// A declaration from its state space to its semicolon.
    pub fn variables(&mut self, linkage: Linkage) -> Parsed<Vec<Variable>> {
        let template = self.specifiers(linkage)?;
        let groups = self.separated(|cursor| cursor.group(template.clone()))?;
        self.expect(";")?;
        Ok(groups.into_iter().flatten().collect())
    }

    /// One variable, or those for which `v<3>` is short. Registers are so many that they stay one range.
    fn group(&mut self, template: Variable) -> Parsed<Vec<Variable>> {
        let (start, variable) = (self.token, self.declarator(template)?);
        let Some(count) = variable.range.filter(|_| variable.space != StateSpace::Reg) else {
            return Ok(vec![variable]);
        };
        if variable.initializer.is_some() || !variable.dimensions.is_empty() {
            return Err(
                self.error_at(start, "numbered variables cannot be arrays or be initialised".to_owned())
            );
        }
        self.expand(start, u64::from(count) * (size_of::<Variable>() + variable.name.len()) as u64)?;
        let name = |index| smol_str::format_smolstr!("{}{index}", variable.name);
        Ok((0..count).map(|index| Variable { name: name(index), range: None, ..variable.clone() }).collect())
    }

    /// `(results) name (parameters)`, where either list may be absent.
    pub fn signature(&mut self) -> Parsed<(Name, Signature)> {
        let returns = self.parameters()?;
        let name = self.name("the name of a function")?;
        Ok((name, Signature { returns, parameters: self.parameters()? }))
    }

    pub fn directives(&mut self) -> Parsed<Directives> {
        let mut directives = Directives::default();
        while self.token.kind == Kind::Dotted {
            let before = self.clone();
            match self.advance().text {
                ".maxntid" => directives.max_threads = Some(self.extents()?),
                ".reqntid" => directives.required_threads = Some(self.extents()?),
                ".reqnctapercluster" => directives.required_cluster = Some(self.extents()?),
                ".minnctapersm" | ".maxnctapersm" => directives.min_blocks_per_sm = Some(self.count()?),
                ".maxnreg" => directives.max_registers = Some(self.count()?),
                ".maxclusterrank" => directives.max_cluster_rank = Some(self.count()?),
                ".explicitcluster" => directives.explicit_cluster = true,
                ".blocksareclusters" => directives.blocks_are_clusters = true,
                ".noreturn" => directives.no_return = true,
                // These steer NVIDIA's assembler and have no effect on results.
                ".abi_preserve" | ".abi_preserve_control" => drop(self.count()?),
                ".pragma" => drop(self.list(";", Self::string)?),
                ".language" => drop(self.separated(|cursor| Ok(cursor.advance()))?),
                _ => return Err(before.expected("a function directive, `{` or `;`")),
            }
        }
        Ok(directives)
    }

    /// Reads `.attribute(...)` if it is next, and returns whether it says `.managed`.
    pub fn attributes(&mut self) -> Parsed<bool> {
        if !self.eat(".attribute") {
            return Ok(false);
        }
        self.expect("(")?;
        let managed = self.list(")", |cursor| {
            if cursor.eat(".unified") {
                cursor.expect("(")?;
                return cursor.list(")", Self::integer).map(|_| false);
            }
            cursor.expect(".managed").map(|()| true)
        })?;
        Ok(managed.contains(&true))
    }

    fn count(&mut self) -> Parsed<u32> {
        self.number("a count")
    }

    fn extents(&mut self) -> Parsed<[u32; 3]> {
        let mut extents = [self.count()?, 1, 1];
        for extent in &mut extents[1..] {
            if self.eat(",") {
                *extent = self.count()?;
            }
        }
        Ok(extents)
    }

    fn parameters(&mut self) -> Parsed<Vec<Variable>> {
        if !self.eat("(") {
            return Ok(Vec::new());
        }
        self.list(")", |cursor| {
            if !matches!(cursor.state_space(), Some(StateSpace::Param | StateSpace::Reg)) {
                return Err(cursor.expected("`.param` or `.reg`"));
            }
            let template = cursor.specifiers(Linkage::Static)?;
            cursor.declarator(template)
        })
    }

    /// Everything before the name.
    fn specifiers(&mut self, linkage: Linkage) -> Parsed<Variable> {
        let space = self.state_space().ok_or_else(|| self.expected("a declaration"))?;
        let line = self.advance().line;
        let (mut ty, mut vector, mut align, mut managed, mut pointer) = (None, 1, None, false, false);
        while self.token.kind == Kind::Dotted {
            match self.token.text {
                ".align" => align = Some(self.alignment()?),
                ".attribute" => managed |= self.attributes()?,
                ".v2" | ".v4" | ".v8" => vector = self.advance().text.as_bytes()[2] - b'0',
                ".ptr" => {
                    pointer = true;
                    self.pointee()?;
                }
                word => {
                    let named = ScalarType::from_name(&word[1..]).filter(|_| ty.is_none());
                    ty = Some(
                        named.ok_or_else(|| self.expected(if ty.is_none() { "a type" } else { "a name" }))?,
                    );
                    self.advance();
                }
            }
        }
        let ty = ty.ok_or_else(|| self.expected("a type"))?;
        let (name, dimensions, range, initializer) = (Name::default(), Vec::new(), None, None);
        Ok(Variable {
            name,
            linkage,
            space,
            ty,
            vector,
            align,
            dimensions,
            range,
            managed,
            pointer,
            initializer,
            line,
        })
    }

    /// `.ptr .global .align 4` describes what a parameter points to, not the parameter.
    fn pointee(&mut self) -> Parsed<()> {
        self.expect(".ptr")?;
        if self.state_space().is_some() {
            self.advance();
        }
        if self.at(".align") {
            self.alignment()?;
        }
        Ok(())
    }

    fn alignment(&mut self) -> Parsed<u32> {
        self.expect(".align")?;
        let before = self.clone();
        let alignment = self.number::<u32>("an alignment")?;
        if alignment.is_power_of_two() { Ok(alignment) } else { Err(before.expected("a power of two")) }
    }

    /// The name and everything after it.
    fn declarator(&mut self, mut variable: Variable) -> Parsed<Variable> {
        let name = self.token;
        variable.name = self.name("a name")?;
        if self.eat("<") {
            variable.range = Some(self.count()?);
            self.expect(">")?;
        }
        while self.eat("[") {
            let before = self.clone();
            let extent = if self.at("]") { 0 } else { self.integer()? };
            if extent < 0 || (extent == 0 && !variable.dimensions.is_empty()) {
                return Err(before.expected("a positive array extent"));
            }
            variable.dimensions.push(extent as u64);
            self.expect("]")?;
        }
        if self.eat("=") {
            self.initial_value(&mut variable)?;
        }
        let bound = variable
            .dimensions
            .iter()
            .fold(variable.element_size(), |size, &n| size.saturating_mul(n.max(1)));
        if bound > MAX_VARIABLE_BYTES {
            return Err(self.error_at(name, format!("`{}` is too large for any device", variable.name)));
        }
        Ok(variable)
    }

    fn initial_value(&mut self, variable: &mut Variable) -> Parsed<()> {
        if !matches!(variable.space, StateSpace::Global | StateSpace::Const) {
            let message = "only `.global` and `.const` variables can be initialised";
            return Err(self.error_at(self.token, message.to_owned()));
        }
        if variable.ty != ScalarType::Opaque {
            return initializer::parse(self, variable);
        }
        // A sampler's settings matter only to texture instructions.
        self.expect("{")?;
        let setting = |cursor: &mut Self| {
            cursor.name("the name of a setting")?;
            cursor.expect("=").map(|()| cursor.advance())
        };
        self.list("}", setting).map(drop)
    }
}
