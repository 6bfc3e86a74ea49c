//! GPU code as the program hands it over, and the choice from it of what a device runs.

use std::sync::{Arc, OnceLock};

use ptx::container::{Code, Container, ContainerError};
use ptx::link::Linked;
use report::Platform;

use super::{AmdCode, Error, Model, Reason, Result};
use crate::launcher;

/// A linked image is text: each module's PTX after this line. It survives being copied or saved as a cubin does.
const LINKED_MODULE: &str = "// Warpglass linked module\n";

#[derive(Clone, Default)]
pub struct Image {
    /// Their PTX is to be linked together.
    containers: Vec<Container<'static>>,
    /// An image that has this has no containers.
    amd: Option<AmdCode>,
    /// The code for the first architecture that asked, since a library is checked, listed and loaded from it.
    first_choice: OnceLock<(u32, Choice)>,
}

impl From<ContainerError> for Error {
    fn from(error: ContainerError) -> Self {
        let reason = match error {
            ContainerError::Syntax(_) => Reason::Code,
            ContainerError::Unrecognised | ContainerError::HostCode => Reason::Image,
            _ if error.is_damage() => Reason::Image,
            _ => Reason::NoCode,
        };
        Error::unloadable(reason, &error, error.remedy())
    }
}

impl From<ptx::syntax::SyntaxError> for Error {
    fn from(error: ptx::syntax::SyntaxError) -> Self {
        malformed(error)
    }
}

impl From<Container<'static>> for Image {
    fn from(container: Container<'static>) -> Self {
        Self { containers: vec![container], ..Self::default() }
    }
}

impl From<AmdCode> for Image {
    fn from(code: AmdCode) -> Self {
        Self { amd: Some(code), ..Self::default() }
    }
}

impl Image {
    /// What a linked image starts with.
    pub const LINKED_PREFIX: &[u8] = LINKED_MODULE.as_bytes();

    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        if AmdCode::is_in(bytes) {
            return AmdCode::from_bytes(bytes).map(Self::from);
        }
        let read = |bytes: &[u8]| Ok(Container::from_bytes(bytes)?.into_owned());
        let Some(modules) = bytes.strip_prefix(Self::LINKED_PREFIX) else {
            return read(bytes).map(Self::from);
        };
        let modules = String::from_utf8_lossy(modules);
        let containers = modules.split(LINKED_MODULE).map(|text| read(text.as_bytes()));
        Ok(Self { containers: containers.collect::<Result<_>>()?, ..Self::default() })
    }

    /// The members of a static library that hold device code.
    pub fn from_archive(bytes: &[u8]) -> Result<Vec<Self>> {
        Ok(Container::from_archive(bytes)?.into_iter().map(|member| member.into_owned().into()).collect())
    }

    /// The image with those `members` of static libraries that define what it lacks, or what they lack in turn.
    /// A member without PTX for the device defines nothing.
    pub fn with_needed(&self, members: &[Image], model: &Model) -> Result<Self> {
        let mut spare: Vec<_> =
            members.iter().filter_map(|member| Some((member, member.link(model).ok()?.linked))).collect();
        let mut image = self.clone();
        loop {
            let linked = image.link(model)?.linked;
            match spare.iter().position(|(_, member)| linked.needs(member)) {
                Some(needed) => image.extend(spare.remove(needed).0.clone()),
                None => return Ok(image),
            }
        }
    }

    pub fn containers(&self) -> &[Container<'static>] {
        &self.containers
    }

    pub fn extend(&mut self, other: Image) {
        self.first_choice.take();
        self.containers.extend(other.containers);
        self.amd = self.amd.take().or(other.amd);
    }

    pub fn amd(&self) -> Option<&AmdCode> {
        self.amd.as_ref()
    }

    pub fn platform(&self) -> Platform {
        if self.amd.is_some() { Platform::Hip } else { Platform::Cuda }
    }

    /// The model that the image runs on by default.
    pub fn best_model(&self) -> &'static Model {
        Model::best(self.platform(), |model| self.runs_on(model).into())
    }

    pub fn kernel_names(&self, model: &Model) -> Result<Vec<String>> {
        match &self.amd {
            Some(code) => {
                Ok(code.object(model)?.kernels().iter().map(|kernel| kernel.name.clone()).collect())
            }
            None => Ok(self.link(model)?.kernel_names()),
        }
    }

    /// Finds what would keep the code from loading or from running, without loading it.
    pub fn check(&self, model: &Model) -> Result<()> {
        match &self.amd {
            Some(code) => code.object(model).map(drop),
            None => self.link(model)?.check_bodies(),
        }
    }

    pub fn runs_on(&self, model: &Model) -> bool {
        let suits = |container: &Container| container.runs_on(model.architecture);
        match &self.amd {
            Some(code) => code.runs_on(model),
            None => model.target.is_none() && self.containers.iter().all(suits),
        }
    }

    /// The image as one NUL-terminated text, which [`Self::from_bytes`] reads.
    pub fn to_linked_bytes(&self, model: &Model) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        for text in self.code(model)?.modules {
            bytes.extend(Self::LINKED_PREFIX);
            bytes.extend(text.iter().take_while(|&&byte| byte != 0));
            bytes.push(b'\n');
        }
        bytes.push(0);
        Ok(bytes)
    }

    pub fn link(&self, model: &Model) -> Result<Choice> {
        model.accept(self.platform())?;
        if let Some((_, choice)) = self.first_choice.get().filter(|(known, _)| *known == model.architecture) {
            return Ok(choice.clone());
        }
        let Code { modules, left_out } = self.code(model)?;
        let parse = |text| ptx::syntax::Module::parse(text).map(Arc::new).map_err(malformed);
        let linked =
            Linked::new(modules.into_iter().map(parse).collect::<Result<_>>()?).map_err(|error| {
                Error::unloadable(
                    Reason::Code,
                    error,
                    "link modules whose declarations agree, each of them once",
                )
            })?;
        let choice = Choice { linked: Arc::new(linked), left_out: left_out.map(Error::from) };
        _ = self.first_choice.set((model.architecture, choice.clone()));
        Ok(choice)
    }

    /// How many registers the vendor's assembler gave each function, where the image says.
    pub fn register_counts(&self, model: &Model) -> impl Iterator<Item = (String, u32)> {
        self.containers.iter().flat_map(|container| container.register_counts(model.architecture))
    }

    fn code(&self, model: &Model) -> Result<Code> {
        model.accept(self.platform())?;
        let mut all = Code::default();
        for container in &self.containers {
            let code = container.code(architecture_for(container, model));
            let code = code.map_err(|error| Error::from(error).losing(|| container.machine_kernels()))?;
            all.modules.extend(code.modules);
            all.left_out = all.left_out.or(code.left_out);
        }
        Ok(all)
    }
}

/// The code for one device.
#[derive(Clone)]
pub struct Choice {
    pub linked: Arc<Linked>,
    /// Why a source file gave no code although others did.
    pub left_out: Option<Error>,
}

impl Choice {
    pub fn kernel_names(&self) -> Vec<String> {
        self.linked.kernels().map(|id| self.linked.function(id).name.to_string()).collect()
    }

    /// Finds the syntax errors and undeclared names that would otherwise wait until they are reached.
    /// Those of a library do wait, since reading all of it would take seconds.
    pub fn check_bodies(&self) -> Result<()> {
        self.linked
            .function_ids()
            .filter(|&id| !self.linked.module(self.linked.module_of(id)).is_library())
            .try_for_each(|id| ptx::declared::check(&self.linked, id).map_err(malformed))
    }
}

/// A device that the user has not named is meant to run the program's code, even code that arrives after
/// the device was chosen.
fn architecture_for(container: &Container<'_>, model: &Model) -> u32 {
    if launcher::settings().gpu.is_some() || container.runs_on(model.architecture) {
        return model.architecture;
    }
    Model::best(Platform::Cuda, |other| container.runs_on(other.architecture).into()).architecture
}

fn malformed(error: ptx::syntax::SyntaxError) -> Error {
    Error::unloadable(Reason::Code, error, "correct the PTX; `ptxas` says whether it is valid")
}
