//! `warpglass doctor`: what is installed, what would load, and what is wrong.

mod child;
mod devices;
mod libraries;
mod loader;
mod probe;
mod problems;
mod program;
mod text;
mod tools;

use std::path::{Path, PathBuf};

use report::Failure;
use serde::{Serialize, Serializer};

use self::libraries::{Copy, Family, Library, Scene};
use self::loader::{Loader, Object, Requester};
pub use self::probe::probe_here;
use self::problems::{Level, Problem};
use self::program::Program;
pub use self::tools::version as tool_version;
use crate::answer::{self, Answer};
use crate::exit::{self, Fatal};
use crate::options::DoctorOptions;

/// Everything that was found, before it is judged.
#[derive(Serialize)]
struct Examination {
    libraries: Vec<Library>,
    tools: Vec<tools::Tool>,
    device_nodes: Vec<devices::Node>,
    nvidia_kernel_module: Option<String>,
    program: Option<Program>,
}

#[derive(Serialize)]
struct Diagnosis {
    #[serde(flatten)]
    found: Examination,
    problems: Vec<Problem>,
}

pub fn doctor(options: &DoctorOptions, answer: &mut Answer) -> Result<u8, Fatal> {
    if !options.root.is_dir() {
        let cause = format!("{} is not a folder", options.root.display());
        return Err(Failure::new(cause, "give --root the folder that stands for /").into());
    }
    let program = options.program.as_deref().map(program::locate).transpose()?;
    program.iter().try_for_each(|program| answer::protect_input(options.json.as_deref(), program))?;
    let found = Examination::make(&options.root, program.as_deref())?;
    let diagnosis = Diagnosis { problems: problems::of(&found), found };
    text::print(&diagnosis, answer);
    answer::write_json(options.json.as_deref(), &diagnosis)?;
    let has_error = diagnosis.problems.iter().any(|problem| problem.severity == Level::Error);
    Ok(if has_error { exit::ERROR_FOUND } else { 0 })
}

impl Examination {
    fn make(root: &Path, program: Option<&Path>) -> Result<Self, Failure> {
        let loader = &Loader::new(root, program.and_then(Path::parent).unwrap_or(Path::new(".")));
        let object = program.and_then(Object::read);
        let dependencies = &object.as_ref().map(|object| loader.dependencies(object)).unwrap_or_default();
        let requester =
            &object.as_ref().map(|object| Requester::of(object, &Requester::default())).unwrap_or_default();
        Ok(Self {
            program: program.map(|path| Program::examine(path, object.as_ref(), dependencies)).transpose()?,
            libraries: Scene { root, loader, requester, dependencies }.libraries(),
            tools: tools::find(root),
            device_nodes: devices::nodes(root),
            nvidia_kernel_module: devices::nvidia_kernel_module(root),
        })
    }

    fn of_family(&self, family: Family) -> impl Iterator<Item = &Library> {
        self.libraries.iter().filter(move |library| library.family == family)
    }

    /// The driver that CUDA programs get, unless it is a stub.
    fn driver(&self) -> Option<&Copy> {
        self.of_family(Family::Driver)
            .find_map(|library| library.loaded.as_ref())
            .filter(|driver| !driver.stub)
    }

    fn has_node(&self, name: &str) -> bool {
        self.device_nodes.iter().any(|node| node.path.ends_with(name))
    }
}

/// JSON cannot hold a path that is not UTF-8.
fn lossy<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    path.to_string_lossy().serialize(serializer)
}

fn lossy_option<S: Serializer>(path: &Option<PathBuf>, serializer: S) -> Result<S::Ok, S::Error> {
    path.as_deref().map(Path::to_string_lossy).serialize(serializer)
}
