//! An image's code object on one device.

use std::sync::Arc;

use amdgpu::{Agent, CodeObject, Options};
use machine::{Allocation, Kernel};

use super::Existing;
use crate::gpu::{AmdCode, Context, Error, Result};
use crate::replace::{self, AmdSubstitute};

#[derive(Clone)]
pub struct Program {
    loaded: Arc<amdgpu::Program>,
    managed: Vec<(String, u64)>,
}

fn options() -> Options {
    let ptx::Options { tier, checked, nan, profiled, debugged, .. } = super::ptx::options();
    Options { tier, checked, nan, profiled, debugged, ..Options::default() }
}

fn agent(context: &Context) -> &Arc<Agent> {
    context.agent.get_or_init(|| Agent::new(context.gpu.machine.memory(), context.device.index()))
}

impl Program {
    pub fn load(code: &AmdCode, context: &Context) -> Result<Self> {
        Self::new(code.object(context.device.model)?, code.managed.clone(), context)
    }

    fn new(object: Arc<CodeObject>, managed: Vec<(String, u64)>, context: &Context) -> Result<Self> {
        let loaded = amdgpu::Program::load(object, agent(context), options())?;
        for (name, address) in &managed {
            let pointer = loaded.variable(name).filter(|pointer| pointer.size == size_of::<u64>() as u64);
            pointer.inspect(|pointer| pointer.write(0, &address.to_le_bytes()));
        }
        Ok(Self { loaded, managed })
    }

    pub fn load_over(code: &AmdCode, context: &Context, existing: &Existing) -> Result<Self> {
        let (object, memory) = (code.object(context.device.model)?, context.gpu.machine.memory());
        let over =
            |pieces: &[_]| amdgpu::Program::load_over(Arc::clone(&object), agent(context), pieces, options());
        // A real runtime gives only the variables that have names, which a new image then shares.
        let sharing = |_| {
            let named = Vec::from_iter(existing.variables.iter().map(|(name, variable)| (&**name, variable)));
            over(&object.pieces_sharing(&named, memory, context.device.index())?)
        };
        let whole = Vec::from_iter(existing.variables.iter().map(|(_, variable)| Arc::clone(variable)));
        let loaded = over(&whole).or_else(sharing)?;
        Ok(Self { loaded, managed: Vec::new() })
    }

    pub fn load_again(&self, context: &Context) -> Result<Self> {
        Self::new(Arc::clone(self.object()), self.managed.clone(), context)
    }

    pub fn object(&self) -> &Arc<CodeObject> {
        self.loaded.object()
    }

    pub fn kernel_or_replacement(&self, name: &str, context: &Context) -> Result<(Self, Arc<dyn Kernel>)> {
        let is_here = |_: &_| self.object().kernel_named(name).is_some();
        let Some(replacement) = replace::wanted_here(name).filter(is_here) else {
            return Ok((self.clone(), self.loaded.kernel(name).ok_or(Error::NotFound)?));
        };
        let substitute = AmdSubstitute::read(replacement, self.object(), name, context.device.model)?;
        let loaded = self.load_replacement(&substitute.object, context);
        let loaded = loaded.map_err(|error| replace::unloadable(replacement, &error))?;
        let kernel = loaded.kernel(&substitute.kernel).ok_or(Error::NotFound)?;
        replace::announce(replacement);
        Ok((Self { loaded, managed: Vec::new() }, kernel))
    }

    fn load_replacement(
        &self,
        edited: &Arc<CodeObject>,
        context: &Context,
    ) -> std::result::Result<Arc<amdgpu::Program>, amdgpu::Error> {
        let names = edited.variables_shared_with(self.object())?.into_iter().map(|variable| &*variable.name);
        let shared = Vec::from_iter(names.filter_map(|name| Some((name, self.loaded.variable(name)?))));
        let pieces = edited.pieces_sharing(&shared, context.gpu.machine.memory(), context.device.index())?;
        amdgpu::Program::load_over(Arc::clone(edited), agent(context), &pieces, options())
    }

    pub fn variables(&self) -> &[Arc<Allocation>] {
        self.loaded.variables()
    }

    pub fn variable(&self, name: &str) -> Result<Arc<Allocation>> {
        self.loaded.variable(name).cloned().ok_or(Error::NotFound)
    }
}
