//! `warpglass inspect`: lists, extracts and prints the GPU code in a file.

mod amd;
mod extract;
mod interleave;
mod list;
mod ptx;
mod sass;
mod saved;

use std::path::Path;

use report::Failure;
use report::protocol::Focus;
use report::text::Sources;
use serde::Serialize;

pub use self::list::architectures;
use self::saved::{Saved, SavedLaunch};
use crate::answer::{self, Answer};
use crate::engine::Engine;
use crate::exit::Fatal;
use crate::gpu_code::{self, Format, Role, Search, Surveyed};
use crate::options::InspectOptions;

#[derive(Serialize)]
struct Inventory<'a> {
    file: String,
    format: Format,
    /// What a capture or core file holds the code for.
    launches: Vec<SavedLaunch>,
    modules: Vec<Surveyed<'a>>,
    #[serde(skip)]
    sources: Sources,
}

pub fn inspect(options: &InspectOptions, answer: &mut Answer) -> Result<u8, Fatal> {
    let path = &options.file;
    answer::protect_input(options.json.as_deref(), path)?;
    let bytes = gpu_code::map(path).map_err(|error| {
        Failure::new(
            format!("cannot read {}: {error}", path.display()),
            "give the path of a file that you can read",
        )
    })?;
    let engine = Engine::load()?;
    let focus = Focus { gpu: options.gpu.clone(), kernels: options.kernels.clone() };
    let inventory = Inventory::take(&engine, path, &bytes, &focus)?;
    answer::write_json(options.json.as_deref(), &inventory)?;

    if !options.ptx && !options.sass && options.extract.is_none() {
        list::print(&inventory, answer);
    } else if inventory.modules.is_empty() {
        return Err(Failure::new(format!("{} holds no GPU code", path.display()), list::WHERE_ELSE).into());
    }
    if let Some(folder) = &options.extract {
        extract::write(&engine, &inventory.modules, folder, answer)?;
    }
    if options.ptx {
        ptx::print(&engine, &inventory.modules, &focus, &inventory.sources, answer)?;
    }
    if options.sass {
        let is_hip = inventory.modules.iter().all(|surveyed| surveyed.piece.role == Role::Hip);
        let print = if is_hip { amd::print } else { sass::print };
        print(&engine, &inventory.modules, &focus, &inventory.sources, answer)?;
    }
    inventory.damage().map_or(Ok(0), |failure| Err(failure.into()))
}

fn no_machine_code(modules: &[Surveyed<'_>], focus: &Focus, remedy: &str) -> Failure {
    let held = architectures(modules.iter().flat_map(|surveyed| &surveyed.module.images));
    let wanted = focus.gpu.as_ref().map(|gpu| format!(" for {gpu}")).unwrap_or_default();
    Failure::new(format!("there is no machine code{wanted}; the file has {held}"), remedy)
}

impl<'a> Inventory<'a> {
    fn take(engine: &Engine, path: &Path, bytes: &'a [u8], focus: &Focus) -> Result<Self, Failure> {
        let file = path.display().to_string();
        let (format, saved, found) = match capture::Kind::of(bytes) {
            Some(kind @ capture::Kind::Capture) => (Format::Capture, saved::open(path, kind)?, Vec::new()),
            Some(kind @ capture::Kind::Core) => (Format::Core, saved::open(path, kind)?, Vec::new()),
            None => gpu_code::pieces(bytes, Search::Everywhere)
                .map(|(format, pieces)| (format, Saved::default(), pieces))
                .map_err(|why| Failure::new(format!("{file} {}", why.cause), why.remedy))?,
        };
        let mut modules = gpu_code::survey(engine, found, focus)?;
        for pieces in saved.programs {
            let earlier = modules.len();
            let surveyed = gpu_code::survey(engine, pieces, focus)?.into_iter();
            modules.extend(surveyed.map(|module| Surveyed { number: earlier + module.number, ..module }));
        }
        if !focus.kernels.is_empty() {
            modules.retain(|surveyed| !surveyed.module.kernels.is_empty() || surveyed.module.damaged);
        }
        let sources =
            Sources { saved: saved.sources.into(), built: Some(path.into()), ..Sources::beside(path) };
        let inventory = Self { file, format, launches: saved.launches, modules, sources };
        let is_found = |name: &&String| {
            gpu_code::kernels(&inventory.modules)
                .any(|kernel| symbols::name_distance(&kernel.symbol, name).is_some())
        };
        match focus.kernels.iter().find(|name| !is_found(name)) {
            Some(name) if inventory.damage().is_none() => Err(Failure::new(
                format!("{} has no kernel named `{name}`", inventory.file),
                "leave out --kernel to list them all",
            )),
            _ => Ok(inventory),
        }
    }

    /// What is wrong with the first module that cannot be read.
    fn damage(&self) -> Option<Failure> {
        let damaged = self.modules.iter().find(|surveyed| surveyed.module.damaged)?;
        let Failure { cause, remedy } = damaged.module.problem.as_ref()?;
        Some(Failure::new(format!("cannot read module {} of {}: {cause}", damaged.number, self.file), remedy))
    }
}
