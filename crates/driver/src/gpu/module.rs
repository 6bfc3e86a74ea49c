//! Loaded code. A library and its kernels belong to no context; each context that uses them gets a module
//! and functions of its own, when it first does.

use std::collections::HashMap;
use std::ffi::CString;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use machine::Allocation;
use parking_lot::Mutex;

use super::program::{Existing, Program};
use super::{Context, Error, Function, Gpu, Handle, Image, Result};

pub struct Library {
    pub handle: Handle<Library>,
    gpu: &'static Gpu,
    image: Image,
    /// Whether the program loaded it as a module, and so may unload it as one.
    pub is_module: AtomicBool,
    kernel_names: OnceLock<Result<Vec<String>>>,
    kernels: Mutex<HashMap<String, Arc<Kernel>>>,
    loaded: Mutex<Loaded>,
}

#[derive(Default)]
struct Loaded {
    /// By the identifier of the context. A failure is kept, so that the code is not parsed again.
    modules: HashMap<u64, Result<Arc<Module>>>,
    /// The program whose managed variables all later ones share.
    first: Option<Program>,
}

pub struct Kernel {
    pub handle: Handle<Kernel>,
    pub library: Arc<Library>,
    pub name: CString,
}

pub struct Module {
    pub handle: Handle<Module>,
    pub context: Arc<Context>,
    pub library: Arc<Library>,
    pub program: Program,
    functions: Mutex<HashMap<String, Arc<Function>>>,
}

impl Gpu {
    pub fn add_library(&'static self, image: Image) -> Arc<Library> {
        self.libraries.add(|handle| Library {
            handle,
            gpu: self,
            image,
            is_module: AtomicBool::new(false),
            kernel_names: OnceLock::new(),
            kernels: Mutex::default(),
            loaded: Mutex::default(),
        })
    }

    fn forget_modules(&self, doomed: impl Fn(&Module) -> bool) {
        for module in self.modules.remove_where(doomed) {
            module.library.loaded.lock().modules.remove(&module.context.id);
            for (_, function) in module.functions.lock().drain() {
                _ = self.functions.remove(function.handle);
            }
        }
    }
}

impl Context {
    pub(super) fn unload_modules(&self) {
        self.gpu.forget_modules(|module| module.context.id == self.id);
    }
}

impl Library {
    /// The kernel of this name. Whether there is one is not known until the library is loaded.
    pub fn kernel(self: &Arc<Self>, name: &str) -> Result<Arc<Kernel>> {
        let symbol = CString::new(name).map_err(|_| Error::InvalidValue)?;
        let create =
            || self.gpu.kernels.add(|handle| Kernel { handle, library: Arc::clone(self), name: symbol });
        Ok(Arc::clone(self.kernels.lock().entry(name.to_owned()).or_insert_with(create)))
    }

    pub fn module(self: &Arc<Self>, context: &Arc<Context>) -> Result<Arc<Module>> {
        let Loaded { modules, first } = &mut *self.loaded.lock();
        let load = || {
            let program = match first {
                Some(first) => first.load_again(context)?,
                None => first.insert(Program::load(&self.image, context)?).clone(),
            };
            Ok(self.add_module(context, program))
        };
        modules.entry(context.id).or_insert_with(load).clone()
    }

    /// The module over the variables and function addresses that a capture has kept. `registers` is the
    /// assembler's count for one kernel.
    pub fn module_over(
        self: &Arc<Self>,
        context: &Arc<Context>,
        existing: &Existing,
        registers: Option<(String, u32)>,
    ) -> Result<Arc<Module>> {
        Ok(self.add_module(context, Program::load_over(&self.image, context, existing, registers)?))
    }

    fn add_module(self: &Arc<Self>, context: &Arc<Context>, program: Program) -> Arc<Module> {
        self.gpu.modules.add(|handle| Module {
            handle,
            context: Arc::clone(context),
            library: Arc::clone(self),
            program,
            functions: Mutex::default(),
        })
    }

    /// The devices are all of one model, so the answer is the same for each.
    pub fn kernel_names(&self) -> Result<&[String]> {
        let list = || self.image.kernel_names(self.gpu.device(0)?.model);
        self.kernel_names.get_or_init(list).as_deref().map_err(Error::clone)
    }

    /// Invalidates every handle. Launches that are in flight keep their code and its variables.
    pub fn unload(&self) {
        _ = self.gpu.libraries.remove(self.handle);
        self.gpu.forget_modules(|module| module.library.handle == self.handle);
        for (_, kernel) in self.kernels.lock().drain() {
            _ = self.gpu.kernels.remove(kernel.handle);
        }
        *self.loaded.lock() = Loaded::default();
    }
}

impl Kernel {
    pub fn function(&self, context: &Arc<Context>) -> Result<Arc<Function>> {
        let name = self.name.to_string_lossy();
        let function = self.library.module(context).and_then(|module| module.function(&name));
        function.map_err(|error| error.losing(|| vec![name.into_owned()]))
    }
}

impl Module {
    pub fn function(self: &Arc<Self>, name: &str) -> Result<Arc<Function>> {
        let mut functions = self.functions.lock();
        if let Some(function) = functions.get(name) {
            return Ok(Arc::clone(function));
        }
        let (program, kernel) = self.program.kernel_or_replacement(name, &self.context)?;
        let function = self.context.gpu.functions.add(|handle| Function::new(handle, self, program, kernel));
        functions.insert(name.to_owned(), Arc::clone(&function));
        Ok(function)
    }

    pub fn variable(&self, name: &str) -> Result<Arc<Allocation>> {
        self.program.variable(name)
    }
}
