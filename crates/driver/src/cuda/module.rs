//! Modules: code that is loaded into one context.

use std::sync::atomic::Ordering::Relaxed;

use super::constants::JIT_OPTION;
use super::jit::{self, Options};
use crate::api::{Call, Effect, In, Out, Text, entry_points};
use crate::gpu::{Error, Function, Handle, Image, Module, Result};

/// A module is loaded at once, so that its errors are this call's.
fn load(call: &Call, module: Out<Handle<Module>>, image: impl FnOnce() -> Result<Image>) -> Result<()> {
    let context = call.context()?;
    module.check()?;
    let library = context.gpu.add_library(image()?);
    library.is_module.store(true, Relaxed);
    let loaded = library.module(&context).and_then(|loaded| loaded.program.check_bodies().map(|()| loaded));
    module.set(loaded.inspect_err(|_| library.unload())?.handle)
}

/// Gives a variable's address and size, of which the caller may decline one.
pub fn describe_variable(module: &Module, name: Text, address: Out<u64>, size: Out<u64>) -> Result<()> {
    address.check().or(size.check())?;
    let variable = module.variable(name.get()?)?;
    address.offer(variable.base.0);
    size.offer(variable.size);
    Ok(())
}

entry_points!(
    const TOPIC: &str = "Modules";

    #[names(cuda(cuModuleLoad), hip(hipModuleLoad))]
    #[shown(effect(Effect::Load))]
    fn load_file(call: &Call, module: Out<Handle<Module>>, path: Text) -> Result<()> {
        load(call, module, || jit::image_in_file(path))
    }

    #[names(cuda(cuModuleLoadData, cuModuleLoadFatBinary), hip(hipModuleLoadData, hipModuleLoadFatBinary))]
    #[shown(effect(Effect::Load))]
    fn load_data(call: &Call, module: Out<Handle<Module>>, image: In<u8>) -> Result<()> {
        load(call, module, || jit::image_at(image))
    }

    #[names(cuda(cuModuleLoadDataEx), hip(hipModuleLoadDataEx))]
    #[shown(effect(Effect::Load))]
    fn load_data_with_options(
        call: &Call,
        module: Out<Handle<Module>>,
        image: In<u8>,
        count: u32,
        #[shown(of(&JIT_OPTION), count("count"))] options: In<u32>,
        #[shown(count("count"))] values: Out<u64>,
    ) -> Result<()> {
        Options::read(count, options, values)?.conclude(load_data(call, module, image))
    }

    #[names(cuda(cuModuleUnload), hip(hipModuleUnload))]
    #[shown(effect(Effect::Unload))]
    fn unload(call: &Call, module: Handle<Module>) -> Result<()> {
        let module = call.gpu()?.modules.get(module)?;
        if !module.library.is_module.load(Relaxed) {
            return Err(Error::NotPermitted
                .because("the module belongs to a library, and goes when that does".into()));
        }
        module.library.unload();
        module.context.synchronize()
    }

    #[names(cuda(cuModuleGetLoadingMode))]
    fn loading_mode(call: &Call, mode: Out<u32>) -> Result<()> {
        const LAZY: u32 = 2;
        call.gpu()?;
        mode.set(LAZY)
    }

    #[names(cuda(cuModuleGetFunction), hip(hipModuleGetFunction))]
    #[shown(effect(Effect::FindKernel))]
    fn get_function(
        call: &Call,
        function: Out<Handle<Function>>,
        module: Handle<Module>,
        name: Text,
    ) -> Result<()> {
        function.set(call.gpu()?.modules.get(module)?.function(name.get()?)?.handle)
    }

    #[names(cuda(cuModuleGetFunctionCount), hip(hipModuleGetFunctionCount))]
    fn count_functions(call: &Call, count: Out<u32>, module: Handle<Module>) -> Result<()> {
        count.set(call.gpu()?.modules.get(module)?.program.kernel_names().len() as u32)
    }

    #[names(cuda(cuModuleEnumerateFunctions))]
    fn list_functions(
        call: &Call,
        #[shown(count("capacity"))] functions: Out<Handle<Function>>,
        capacity: u32,
        module: Handle<Module>,
    ) -> Result<()> {
        let module = call.gpu()?.modules.get(module)?;
        let names = module.program.kernel_names();
        let handles = names.iter().take(capacity as usize).map(|name| Ok(module.function(name)?.handle));
        functions.set_all(&handles.collect::<Result<Vec<_>>>()?)
    }

    #[names(cuda(cuModuleGetGlobal_v2), hip(hipModuleGetGlobal))]
    #[shown(effect(Effect::FindVariable))]
    fn get_variable(
        call: &Call,
        address: Out<u64>,
        size: Out<u64>,
        module: Handle<Module>,
        name: Text,
    ) -> Result<()> {
        describe_variable(&*call.gpu()?.modules.get(module)?, name, address, size)
    }
);
