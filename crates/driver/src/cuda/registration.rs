//! What a compiler's start-up code tells the runtime: its fat binaries, and the host's names for what is in them.
//!
//! Registration only takes notes. Nothing is read, and the GPU is not started, until the program needs it.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use machine::Allocation;
use parking_lot::{Mutex, RwLock};
use ptx::container::Container;
use report::Platform;

use crate::api::{Call, Effect, In, Out, Plain, Text, Type, entry_points, shown};
use crate::gpu::{AmdCode, Error, Function, Gpu, Handle, Image, Kernel, Library, Model, Result, Table};

static BINARIES: Table<Binary> = Table::new();
/// By the address of the host function that launches each.
static KERNELS: RwLock<BTreeMap<u64, Name>> = RwLock::new(BTreeMap::new());
/// By the address of the host variable that stands for each.
static VARIABLES: RwLock<BTreeMap<u64, Name>> = RwLock::new(BTreeMap::new());

pub struct Binary {
    handle: Handle<Binary>,
    /// The address of the compiler's wrapper around the fat binary.
    wrapper: usize,
    platform: Platform,
    library: OnceLock<Result<Arc<Library>>>,
    /// Each managed variable, and the pointer through which host code reaches it.
    managed: Mutex<Vec<(String, ManagedPointer)>>,
}

#[repr(transparent)]
#[derive(Clone, Copy)]
struct ManagedPointer(Out<u64>);

shown!(ManagedPointer = Type::Opaque);

// SAFETY: the pointer is to a static variable, which any thread may set until its binary is unregistered.
unsafe impl Send for ManagedPointer {}

#[derive(Clone)]
struct Name {
    binary: Arc<Binary>,
    symbol: Arc<str>,
}

impl Binary {
    fn image(&self) -> Result<Image> {
        if self.platform == Platform::Hip {
            let code = AmdCode::at(In::lent(self.wrapper as u64))?;
            return Ok(AmdCode { managed: crate::hip::managed::pointers_of(self.handle), ..code }.into());
        }
        // SAFETY: the wrapper is a constant of a loaded object, which unregisters it before it is unloaded,
        // and that unloads the library that holds the image.
        Ok(unsafe { Container::from_pointer(std::ptr::with_exposed_provenance(self.wrapper)) }?.into())
    }

    fn library(&self, gpu: &'static Gpu) -> Result<Arc<Library>> {
        self.library.get_or_init(|| Ok(gpu.add_library(self.image()?))).clone()
    }
}

fn note(names: &RwLock<BTreeMap<u64, Name>>, binary: Handle<Binary>, host: u64, symbol: &str) -> Result<()> {
    let name = Name { binary: BINARIES.get(binary)?, symbol: symbol.into() };
    // The linker keeps one host function of a template that several files instantiate; the first file's serves.
    names.write().entry(host).or_insert(name);
    Ok(())
}

/// The model that runs the most of the registered code. Python's packages have no say: they come with PTX for the
/// newest GPU alone, and the program's own kernels are yet to be compiled.
pub fn default_model(platform: Platform) -> &'static Model {
    let is_package =
        |file: &str| ["/site-packages/", "/dist-packages/"].iter().any(|part| file.contains(part));
    let mut packages = linux::memory::mappings().unwrap_or_default();
    packages.retain(|mapping| mapping.file.as_deref().is_some_and(is_package));
    let mut binaries = BINARIES.all();
    let is_packaged = |wrapper| packages.iter().any(|mapping| mapping.range.contains(&wrapper));
    binaries.retain(|binary| !(platform.is_cuda() && is_packaged(binary.wrapper as u64)));
    let images: Vec<_> = binaries.iter().filter_map(|binary| binary.image().ok()).collect();
    Model::best(platform, |model| images.iter().filter(|image| image.runs_on(model)).count())
}

pub fn start_gpu(platform: Platform) -> Result<&'static Gpu> {
    let is_hips_own = || !platform.is_cuda() && std::env::var_os("HIP_VISIBLE_DEVICES").is_some();
    let start = |_| {
        Gpu::start(
            || default_model(platform),
            Some(if is_hips_own() { "HIP_VISIBLE_DEVICES" } else { "CUDA_VISIBLE_DEVICES" }),
        )
    };
    Gpu::running().or_else(start)?.serving(platform)
}

/// The kernel that the host function at this address launches, if it launches one.
pub fn kernel(gpu: &'static Gpu, host_function: u64) -> Option<Result<Arc<Kernel>>> {
    let name = KERNELS.read().get(&host_function).cloned()?;
    Some(name.binary.library(gpu).and_then(|library| library.kernel(&name.symbol)))
}

/// The address of the host function that launches this function, if one does.
pub fn host_function(function: &Function) -> Option<u64> {
    let is_its_library = |library: &Arc<Library>| library.handle == function.module.library.handle;
    let launches_it = |name: &Name| {
        *name.symbol == *function.kernel.name()
            && name.binary.library.get().is_some_and(|library| library.as_ref().is_ok_and(is_its_library))
    };
    KERNELS.read().iter().find(|(_, name)| launches_it(name)).map(|(&address, _)| address)
}

/// The current context's copy of the variable for which the host variable at this address stands.
pub fn variable(call: &Call, host_variable: u64) -> Result<Arc<Allocation>> {
    let context = call.context()?;
    if let Some(managed) = crate::hip::managed::variable(context.gpu, host_variable) {
        return Ok(managed);
    }
    let name = VARIABLES.read().get(&host_variable).cloned().ok_or(Error::InvalidSymbol)?;
    let variable = name.binary.library(context.gpu)?.module(&context)?.variable(&name.symbol);
    variable.map_err(|error| if matches!(error, Error::NotFound) { Error::InvalidSymbol } else { error })
}

entry_points!(
    const TOPIC: &str = "Registration";

    #[names(cudart(__cudaRegisterFatBinary), hip(__hipRegisterFatBinary))]
    #[shown(effect(Effect::Load))]
    fn register_binary(call: &Call, wrapper: In<u8>) -> Result<Plain<Handle<Binary>>> {
        let wrapper = wrapper.as_ptr().expose_provenance();
        let platform = call.library.platform();
        let binary = |handle| Binary {
            handle,
            wrapper,
            platform,
            library: OnceLock::new(),
            managed: Mutex::default(),
        };
        Ok(Plain(BINARIES.add(binary).handle))
    }

    #[names(cudart(__cudaRegisterFatBinaryEnd))]
    #[shown(void())]
    fn end_registration(_: &Call, binary: Handle<Binary>) -> Result<()> {
        BINARIES.get(binary).map(drop)
    }

    #[names(cudart(__cudaUnregisterFatBinary), hip(__hipUnregisterFatBinary))]
    #[shown(void(), effect(Effect::Unload))]
    fn unregister_binary(_: &Call, binary: Handle<Binary>) -> Result<()> {
        let binary = BINARIES.remove(binary)?;
        for names in [&KERNELS, &VARIABLES] {
            names.write().retain(|_, name| name.binary.handle != binary.handle);
        }
        crate::hip::managed::forget(binary.handle);
        // At exit, later destructors may still use the managed variables; after a fork, nothing here is ours.
        if let (Some(Ok(library)), true) = (binary.library.get(), Gpu::is_in_service()) {
            library.unload();
        }
        Ok(())
    }

    /// The arguments that follow these are not needed, here and below.
    #[names(cudart(__cudaRegisterFunction), hip(__hipRegisterFunction))]
    #[shown(void(), effect(Effect::RegisterKernel))]
    fn register_kernel(_: &Call, binary: Handle<Binary>, host: u64, _device: Text, name: Text) -> Result<()> {
        note(&KERNELS, binary, host, name.get()?)
    }

    #[names(cudart(__cudaRegisterVar), hip(__hipRegisterVar))]
    #[shown(void(), effect(Effect::RegisterVariable))]
    fn register_variable(
        _: &Call,
        binary: Handle<Binary>,
        host: u64,
        _device: Text,
        name: Text,
    ) -> Result<()> {
        note(&VARIABLES, binary, host, name.get()?)
    }

    #[names(cudart(__cudaRegisterManagedVar))]
    #[shown(void())]
    fn register_managed(
        _: &Call,
        binary: Handle<Binary>,
        host: ManagedPointer,
        _device: Text,
        name: Text,
    ) -> Result<()> {
        BINARIES.get(binary)?.managed.lock().push((name.get()?.to_owned(), host));
        Ok(())
    }

    /// Host code calls this before it first touches a managed variable.
    #[names(cudart(__cudaInitModule))]
    fn bind_managed_variables(call: &Call, binary: Handle<Binary>) -> Result<Plain<bool>> {
        let (binary, context) = (BINARIES.get(binary)?, call.any_context()?);
        let module = binary.library(context.gpu)?.module(&context)?;
        for (symbol, ManagedPointer(pointer)) in binary.managed.lock().iter() {
            let address = module.variable(symbol)?.base.0;
            pointer.set(address)?;
            note(&VARIABLES, binary.handle, address, symbol)?;
        }
        Ok(Plain(true))
    }

    #[names(cudart(cudaGetSymbolAddress), hip(hipGetSymbolAddress))]
    fn symbol_address(call: &Call, address: Out<u64>, symbol: u64) -> Result<()> {
        address.set(variable(call, symbol)?.base.0)
    }

    #[names(cudart(cudaGetSymbolSize), hip(hipGetSymbolSize))]
    fn symbol_size(call: &Call, size: Out<u64>, symbol: u64) -> Result<()> {
        size.set(variable(call, symbol)?.size)
    }
);
