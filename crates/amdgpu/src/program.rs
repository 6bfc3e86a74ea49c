//! A code object, loaded on a device, from which kernels are taken.

use std::sync::{Arc, OnceLock};

use lanes::simd::Level;
use machine::control::code::{FunctionId, ModuleId};
use machine::memory::Windows;
use machine::{Allocation, Memory};

use crate::function::Function;
use crate::image::Image;
use crate::isa::Instruction;
use crate::kernel::Kernel;
use crate::source::Line;
use crate::wave::Place;
use crate::{CodeObject, Error};

/// How a program's code is prepared.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub level: Level,
    /// Which code is compiled for the host.
    pub tier: jit::Tier,
    /// Whether to prepare what a checker needs to know of the code.
    pub checked: bool,
    /// Whether watched blocks look for the instructions that make NaNs and infinities.
    pub nan: bool,
    /// Whether to prepare what a profiler needs to know of the code.
    pub profiled: bool,
    /// Whether to prepare what a debugger needs.
    pub debugged: bool,
}

impl Default for Options {
    fn default() -> Options {
        Options {
            level: Level::best(),
            tier: jit::Tier::default(),
            checked: false,
            nan: false,
            profiled: false,
            debugged: false,
        }
    }
}

/// What the programs of one context share: their device, and its memory.
pub struct Agent {
    memory: Arc<Memory>,
    device: u32,
}

impl Agent {
    pub fn new(memory: &Arc<Memory>, device: u32) -> Arc<Agent> {
        Arc::new(Agent { memory: memory.clone(), device })
    }
}

/// Its variables are freed once it and all of its kernels have been dropped.
pub struct Program {
    object: Arc<CodeObject>,
    /// A patch of an instruction shares it.
    image: Arc<Image>,
    options: Options,
    windows: Windows,
    /// Each is decoded when it is first reached, and described when it is first asked about.
    functions: Vec<OnceLock<Box<Function>>>,
    lines: Vec<OnceLock<Vec<Line>>>,
    /// The numbers by which a debugger knows it and its first function.
    identity: OnceLock<(ModuleId, FunctionId)>,
    /// The program that a debugger has made this one from.
    pub(crate) replaces: Option<ModuleId>,
}

impl Program {
    pub fn load(
        object: Arc<CodeObject>,
        agent: &Arc<Agent>,
        options: Options,
    ) -> Result<Arc<Program>, Error> {
        let image = Image::load(&object, &agent.memory, agent.device)?;
        Ok(Program::of(object, image, agent, options))
    }

    /// The program over the [variables](Program::variables) that it had in another process, all of which it takes over.
    pub fn load_over(
        object: Arc<CodeObject>,
        agent: &Arc<Agent>,
        existing: &[Arc<Allocation>],
        options: Options,
    ) -> Result<Arc<Program>, Error> {
        let image = Image::adopt(&object, &agent.memory, existing)?;
        Ok(Program::of(object, image, agent, options))
    }

    fn of(object: Arc<CodeObject>, image: Image, agent: &Agent, options: Options) -> Arc<Program> {
        Arc::new(Program::new(object, image.into(), *agent.memory.windows(), options))
    }

    /// Other code that is to run in this program's place.
    pub(crate) fn patched(&self, object: CodeObject, image: Arc<Image>) -> Arc<Program> {
        let replaces = Some(self.identity().0);
        Arc::new(Program { replaces, ..Program::new(object.into(), image, self.windows, self.options) })
    }

    fn new(object: Arc<CodeObject>, image: Arc<Image>, windows: Windows, options: Options) -> Program {
        Program {
            functions: object.functions().iter().map(|_| OnceLock::new()).collect(),
            lines: object.functions().iter().map(|_| OnceLock::new()).collect(),
            windows,
            replaces: None,
            identity: OnceLock::new(),
            object,
            image,
            options,
        }
    }

    pub fn object(&self) -> &Arc<CodeObject> {
        &self.object
    }

    /// The kernel with this mangled name. Keep the result, since each call prepares it anew.
    pub fn kernel(self: &Arc<Self>, name: &str) -> Option<Arc<dyn machine::Kernel>> {
        Some(Arc::new(Kernel::new(self.clone(), self.object.kernel_named(name)?)))
    }

    /// The memory of the global or constant variable with this mangled name.
    pub fn variable(&self, name: &str) -> Option<&Arc<Allocation>> {
        let symbol = self.object.variables().iter().find(|symbol| symbol.name == name)?;
        self.image.piece_at(symbol.addresses.start)
    }

    /// All of its memory in address order: its variables, and the constants that have no name.
    pub fn variables(&self) -> &[Arc<Allocation>] {
        &self.image.pieces
    }

    /// What is added to the code object's addresses, those of its functions included.
    pub fn base(&self) -> u64 {
        self.image.base
    }

    pub(crate) fn image(&self) -> &Arc<Image> {
        &self.image
    }

    pub(crate) fn options(&self) -> Options {
        self.options
    }

    pub(crate) fn windows(&self) -> Windows {
        self.windows
    }

    pub(crate) fn identity(&self) -> (ModuleId, FunctionId) {
        *self.identity.get_or_init(|| ModuleId::reserve(self.functions.len()))
    }

    #[inline]
    pub(crate) fn function(&self, index: u32) -> &Function {
        self.functions[index as usize].get_or_init(|| Function::new(&self.object, index).into())
    }

    pub(crate) fn instruction(&self, place: Place) -> &Instruction {
        &self.function(place.function).instructions[place.instruction as usize]
    }

    /// The instruction that starts at one of the code object's addresses.
    pub(crate) fn place_of(&self, address: u64) -> Option<Place> {
        let function = self.object.function_at(address)? as u32;
        Some(Place { function, instruction: self.function(function).index_of(address)? })
    }

    pub(crate) fn lines(&self, function: u32) -> &[Line] {
        self.lines_by(function, || self.object.disassembler().function(function as usize))
    }

    pub(crate) fn lines_by(&self, function: u32, disassemble: impl FnOnce() -> Vec<Line>) -> &[Line] {
        self.lines[function as usize].get_or_init(disassemble)
    }
}
