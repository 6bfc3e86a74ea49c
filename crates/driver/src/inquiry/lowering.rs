//! The ends of `warpglass compile` that need to read GPU code: PTX going in, and a code object coming out.

use std::sync::Arc;

use amdgpu::object::{self, KernelMetadata};
use ptx::link::Linked;
use ptx::syntax::Module;
use report::Failure;
use report::protocol::{Footprint, Lowered, Lowering};

use super::failure;

const CORRECT_IT: &str = "correct the PTX; `ptxas` says whether it is valid";

pub fn lower(texts: &[&[u8]], request: &Lowering) -> Result<(Lowered, String), Failure> {
    let parse = |(text, file): (&&[u8], &String)| {
        Module::parse(*text)
            .map(Arc::new)
            .map_err(|error| Failure::new(format!("{file}: {error}"), CORRECT_IT))
    };
    let modules = texts.iter().zip(&request.files).map(parse).collect::<Result<_, _>>()?;
    let linked = Linked::new(modules).map_err(|error| Failure::new(error.to_string(), CORRECT_IT))?;
    let is_known = |name: &&String| {
        linked.kernels().any(|id| symbols::name_distance(&linked.function(id).name, name).is_some())
    };
    match request.kernels.iter().find(|name| !is_known(name)) {
        Some(name) => Err(Failure::new(
            format!("the module has no kernel named `{name}`"),
            "`warpglass inspect` lists its kernels",
        )),
        None => Ok(compile::lower(&linked, request)),
    }
}

pub fn footprints(code_object: &[u8]) -> Result<Vec<Footprint>, Failure> {
    let footprint = |kernel: KernelMetadata| Footprint {
        symbol: kernel.name,
        vgprs: kernel.vgprs,
        sgprs: kernel.sgprs,
        lds_bytes: kernel.shared_bytes,
        scratch_bytes: kernel.private_bytes,
        dynamic_stack: kernel.uses_dynamic_stack,
    };
    Ok(object::metadata(code_object).map_err(failure)?.kernels.into_iter().map(footprint).collect())
}
