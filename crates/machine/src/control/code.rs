//! Loaded code as a debugger sees it, in terms that belong to no instruction set.
//!
//! Every address here is a generic one, in the unified address space.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use serde::{Deserialize, Serialize};

use crate::SourceFrame;

/// Code that was loaded and linked together. No two in a process have the same number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ModuleId(pub u32);

impl ModuleId {
    /// The number of a new module, and that of the first of its functions.
    pub fn reserve(functions: usize) -> (ModuleId, FunctionId) {
        static MODULES: AtomicU32 = AtomicU32::new(0);
        static FUNCTIONS: AtomicU32 = AtomicU32::new(0);
        (ModuleId(MODULES.fetch_add(1, Relaxed)), FunctionId(FUNCTIONS.fetch_add(functions as u32, Relaxed)))
    }
}

/// A function of one module. No two in a process have the same number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct FunctionId(pub u32);

/// The address that a debugger gives an instruction. Addresses rise through a function's text.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Pc(pub u64);

impl Pc {
    /// Nothing else in the unified address space lies here.
    const FIRST: u64 = 0xc000_0000_0000;
    const END: u64 = 0xe000_0000_0000;
    const FUNCTION_BITS: u32 = 26;
    /// The distance from one instruction to the next.
    pub const STRIDE: u64 = 16;

    #[inline]
    pub fn new(function: FunctionId, index: u32) -> Pc {
        Pc(Pc::FIRST + (u64::from(function.0) << Pc::FUNCTION_BITS) + u64::from(index) * Pc::STRIDE)
    }

    /// The instruction that an address would be, if its function has that many.
    pub fn at(address: u64) -> Option<Pc> {
        ((Pc::FIRST..Pc::END).contains(&address) && address.is_multiple_of(Pc::STRIDE)).then_some(Pc(address))
    }

    #[inline]
    pub fn function(self) -> FunctionId {
        FunctionId((self.0.wrapping_sub(Pc::FIRST) >> Pc::FUNCTION_BITS) as u32)
    }

    /// Its place among [`Function::instructions`].
    #[inline]
    pub fn index(self) -> usize {
        (self.0 % (1 << Pc::FUNCTION_BITS) / Pc::STRIDE) as usize
    }
}

impl fmt::Debug for Pc {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#x}", self.0)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Module {
    pub id: ModuleId,
    pub functions: Vec<Heading>,
    /// The source files that [`Heading::lines`] refers to.
    pub files: Vec<String>,
    /// One for each of the linked files that has debug sections.
    pub dwarf: Vec<Dwarf>,
    /// The code of each of the linked files, as it was loaded.
    #[serde(default)]
    pub texts: Vec<String>,
    /// The module that this one is a patched version of.
    pub replaces: Option<ModuleId>,
}

/// What is known of a function before it is asked for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Heading {
    pub id: FunctionId,
    pub symbol: String,
    pub is_kernel: bool,
    pub is_optimised: bool,
    /// The value of a pointer to it.
    pub pointer: u64,
    /// The lines that have code in it, inlined ones and their calls included: the file's index, and the line. Sorted.
    pub lines: Vec<(u32, u32)>,
    /// The symbols of the functions that are inlined into it.
    pub inlines: Vec<String>,
}

/// Debug sections, relocated unless they are [linked](Dwarf::linked).
///
/// The address of code is a [`Pc`], and the end of a function is the one after its last. The address of a variable
/// stands for one of `variables`; see [`Dwarf::variable_at`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Dwarf {
    /// By name, such as `.debug_info`. There is no `.debug_line`; a stand-in without rows takes its place.
    pub sections: BTreeMap<String, Vec<u8>>,
    /// The files that attributes such as `DW_AT_decl_file` refer to, by number.
    pub files: BTreeMap<u32, String>,
    pub variables: Vec<Variable>,
    /// For machine code, whose sections are as the linker left them.
    #[serde(default)]
    pub linked: Option<Linked>,
}

/// Where linked machine code has been loaded. Its DWARF gives code by [`Instruction::isa_line`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Linked {
    /// What is added to its addresses to give those of variables and each [`Heading::pointer`].
    pub base: u64,
    /// Where a block's shared memory starts.
    pub shared: u64,
    /// Those that have static shared memory.
    pub kernels: Vec<SharedUse>,
}

/// What is left in machine code of a kernel's shared variables.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SharedUse {
    pub kernel: FunctionId,
    /// What they take together. Dynamic shared memory follows.
    pub bytes: u32,
    /// The functions that it can call, which may have some of them.
    pub callees: Vec<FunctionId>,
}

impl Dwarf {
    const VARIABLES: u64 = 1 << 60;

    /// The address that stands for the variable with this index.
    pub fn address_of(index: usize) -> u64 {
        Dwarf::VARIABLES + ((index as u64) << 32)
    }

    /// The variable that an address stands for, and the offset in it.
    pub fn variable_at(&self, address: u64) -> Option<(&Variable, u32)> {
        Some((self.variables.get((address.checked_sub(Dwarf::VARIABLES)? >> 32) as usize)?, address as u32))
    }
}

/// A variable of the instruction set's, which may hold several of the source's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Variable {
    pub symbol: String,
    /// `None` for one that is declared in a function, whose [`Function::variables`] then has it under this symbol.
    pub home: Option<Home>,
    pub size: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Home {
    At(u64),
    /// This far above the `local_base` of a frame of its function.
    Frame(u64),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Function {
    pub id: FunctionId,
    pub module: ModuleId,
    pub symbol: String,
    /// In the order of the text.
    pub instructions: Vec<Instruction>,
    /// The index of the first instruction after the prologue, where the arguments are in their places.
    pub body: u32,
    /// Those that the code uses, in the order of their declarations. Inner scopes may repeat a name.
    pub registers: Vec<Register>,
    /// Its parameters in order, each with a home.
    pub parameters: Vec<Variable>,
    /// Every other variable that it declares or names, each with a home.
    pub variables: Vec<Variable>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Instruction {
    pub text: String,
    /// Its line in the module's text, or its address in linked machine code.
    pub isa_line: u32,
    /// The labels just before it to which code branches.
    pub labels: Vec<String>,
    /// Source positions, innermost inlined call first. Empty without line information.
    pub frames: Vec<SourceFrame>,
    /// False if the compiler gave it no line, so that `frames` are those of a neighbour.
    pub is_statement: bool,
    /// The indices of the instructions that can run next in the same call.
    pub successors: Vec<u32>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Register {
    /// As the code and its DWARF spell it, such as `%r1`. The parts of a vector end in `.x` and so on.
    pub name: String,
    pub kind: RegisterKind,
    /// At most 8.
    pub bytes: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum RegisterKind {
    /// Its value is 0 or 1.
    Predicate,
    Bits,
    Signed,
    Unsigned,
    Float,
    /// Bits, which the instruction set takes as one vector of this many lanes.
    Lanes(u8),
}
