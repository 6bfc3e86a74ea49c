//! Libraries: code that is loaded into each context when that first needs it.

use std::sync::Arc;

use super::constants::{JIT_OPTION, LIBRARY_OPTION};
use super::jit::{self, Options};
use super::module::describe_variable;
use super::require;
use crate::api::{Call, Effect, In, Out, Text, entry_points};
use crate::gpu::{Error, Function, Handle, Image, Kernel, Kind, Library, Module, Result};

/// The other option promises that the image outlives the library, which a copy does not need.
const HOST_FUNCTION_TABLE: u32 = 0;

fn load(
    call: &Call,
    library: Out<Handle<Library>>,
    options: &[u32],
    image: impl FnOnce() -> Result<Image>,
) -> Result<()> {
    let gpu = call.gpu()?;
    require(options.iter().all(|&option| option <= 1))?;
    if options.contains(&HOST_FUNCTION_TABLE) {
        return Err(Error::unsupported("a table of host functions and data"));
    }
    library.check()?;
    let image = image()?;
    image.check(gpu.device(0)?.model)?;
    library.set(gpu.add_library(image).handle)
}

fn current_module(call: &Call, library: Handle<Library>) -> Result<Arc<Module>> {
    call.gpu()?.libraries.get(library)?.module(&call.context()?)
}

entry_points!(
    const TOPIC: &str = "Libraries";

    #[names(cuda(cuLibraryLoadData), cudart(cudaLibraryLoadData), hip(hipLibraryLoadData))]
    #[shown(effect(Effect::Load))]
    fn load_data(
        call: &Call,
        library: Out<Handle<Library>>,
        image: In<u8>,
        #[shown(of(&JIT_OPTION), count("jit_count"))] jit_options: In<u32>,
        #[shown(count("jit_count"))] jit_values: Out<u64>,
        jit_count: u32,
        #[shown(of(&LIBRARY_OPTION), count("count"))] options: In<u32>,
        #[shown(count("count"))] _values: In<u64>,
        count: u32,
    ) -> Result<()> {
        let jit = Options::read(jit_count, jit_options, jit_values)?;
        jit.conclude(load(call, library, &options.to_vec(count as usize)?, || jit::image_at(image)))
    }

    #[names(cuda(cuLibraryLoadFromFile), cudart(cudaLibraryLoadFromFile), hip(hipLibraryLoadFromFile))]
    #[shown(effect(Effect::Load))]
    fn load_file(
        call: &Call,
        library: Out<Handle<Library>>,
        path: Text,
        #[shown(of(&JIT_OPTION), count("jit_count"))] jit_options: In<u32>,
        #[shown(count("jit_count"))] jit_values: Out<u64>,
        jit_count: u32,
        #[shown(of(&LIBRARY_OPTION), count("count"))] options: In<u32>,
        #[shown(count("count"))] _values: In<u64>,
        count: u32,
    ) -> Result<()> {
        let jit = Options::read(jit_count, jit_options, jit_values)?;
        jit.conclude(load(call, library, &options.to_vec(count as usize)?, || jit::image_in_file(path)))
    }

    #[names(cuda(cuLibraryUnload), cudart(cudaLibraryUnload), hip(hipLibraryUnload))]
    #[shown(effect(Effect::Unload))]
    fn unload(call: &Call, library: Handle<Library>) -> Result<()> {
        call.gpu()?.libraries.get(library)?.unload();
        Ok(())
    }

    #[names(cuda(cuLibraryGetKernel), cudart(cudaLibraryGetKernel), hip(hipLibraryGetKernel))]
    #[shown(effect(Effect::FindKernel))]
    fn get_kernel(
        call: &Call,
        kernel: Out<Handle<Kernel>>,
        library: Handle<Library>,
        name: Text,
    ) -> Result<()> {
        let (library, name) = (call.gpu()?.libraries.get(library)?, name.get()?);
        if !library.kernel_names()?.iter().any(|known| known == name) {
            return Err(Error::NotFound);
        }
        kernel.set(library.kernel(name)?.handle)
    }

    #[names(cuda(cuLibraryGetKernelCount), cudart(cudaLibraryGetKernelCount), hip(hipLibraryGetKernelCount))]
    fn count_kernels(call: &Call, count: Out<u32>, library: Handle<Library>) -> Result<()> {
        count.set(call.gpu()?.libraries.get(library)?.kernel_names()?.len() as u32)
    }

    #[names(
        cuda(cuLibraryEnumerateKernels),
        cudart(cudaLibraryEnumerateKernels),
        hip(hipLibraryEnumerateKernels)
    )]
    fn list_kernels(
        call: &Call,
        #[shown(count("capacity"))] kernels: Out<Handle<Kernel>>,
        capacity: u32,
        library: Handle<Library>,
    ) -> Result<()> {
        let library = call.gpu()?.libraries.get(library)?;
        let names = library.kernel_names()?;
        let handles = names.iter().take(capacity as usize).map(|name| Ok(library.kernel(name)?.handle));
        kernels.set_all(&handles.collect::<Result<Vec<_>>>()?)
    }

    #[names(cuda(cuLibraryGetModule), hip(hipLibraryGetModule))]
    #[shown(effect(Effect::Alias))]
    fn get_module(call: &Call, module: Out<Handle<Module>>, library: Handle<Library>) -> Result<()> {
        module.set(current_module(call, library)?.handle)
    }

    #[names(cuda(cuLibraryGetGlobal), cudart(cudaLibraryGetGlobal), hip(hipLibraryGetGlobal))]
    #[shown(effect(Effect::FindVariable))]
    fn get_variable(
        call: &Call,
        address: Out<u64>,
        size: Out<u64>,
        library: Handle<Library>,
        name: Text,
    ) -> Result<()> {
        describe_variable(&*current_module(call, library)?, name, address, size)
    }

    #[names(cuda(cuLibraryGetManaged), cudart(cudaLibraryGetManaged), hip(hipLibraryGetManaged))]
    #[shown(effect(Effect::FindVariable))]
    fn get_managed(
        call: &Call,
        address: Out<u64>,
        size: Out<u64>,
        library: Handle<Library>,
        name: Text,
    ) -> Result<()> {
        let module = current_module(call, library)?;
        if module.variable(name.get()?)?.kind != Kind::Managed {
            return Err(Error::NotFound);
        }
        describe_variable(&module, name, address, size)
    }

    #[names(cuda(cuKernelGetFunction), hip(hipKernelGetFunction))]
    #[shown(effect(Effect::Alias))]
    fn get_function(call: &Call, function: Out<Handle<Function>>, kernel: Handle<Kernel>) -> Result<()> {
        function.set(call.gpu()?.kernels.get(kernel)?.function(&call.context()?)?.handle)
    }

    #[names(cuda(cuKernelGetLibrary), hip(hipKernelGetLibrary))]
    fn get_library(call: &Call, library: Out<Handle<Library>>, kernel: Handle<Kernel>) -> Result<()> {
        library.set(call.gpu()?.kernels.get(kernel)?.library.handle)
    }
);
