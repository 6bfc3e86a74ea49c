//! Saves any target as a core file, a piece of memory at a time.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use capture::Kind;
use capture::container::Writer;
use report::text::Sources;
use report::{Finding, Frame};

use super::{PIECE, SOURCES, SUMMARY, SavedBlock, SavedLaunch, Summary};
use crate::host_frames::Symboliser;
use crate::target::{self, BlockId, FunctionId, Launch, Object, ObjectKind, Reason, Stop, Target, WarpId};

/// Of a module with more functions than this, only those that some thread is in are saved.
const MOST_FUNCTIONS: usize = 256;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    File(#[from] capture::Error),
    #[error(transparent)]
    Target(#[from] target::Error),
}

impl From<Error> for Finding {
    /// The staged file's name means nothing to the user, so it is left out.
    fn from(error: Error) -> Self {
        let cause = match &error {
            Error::File(capture::Error { problem: capture::Problem::Unwritable(cause), .. }) => {
                cause.to_string()
            }
            _ => error.to_string(),
        };
        Finding::unsupported(
            format!("the core file could not be written: {cause}"),
            "give --core a file on a disk with room",
        )
    }
}

/// Writes a core file from inside the program, unless another of its processes has.
pub fn write(target: &mut dyn Target, stop: &Stop, path: &Path) -> Result<(), Error> {
    if path.exists() {
        return Ok(());
    }
    let program = std::env::current_exe().unwrap_or_default();
    let sources = Sources::beside(&program);
    write_with(target, stop, path, &mut Symboliser::new(own_folder().into_iter().collect()), &sources)
}

/// The folder of the library that this code is in, which holds its facades too.
fn own_folder() -> Option<PathBuf> {
    let library = linux::memory::file_mapped_at(own_folder as *const () as u64)?;
    Some(Path::new(&library).parent()?.to_owned())
}

/// Writes a core file, with host lines from `symboliser` and the text of files from `sources`.
pub fn write_with(
    target: &mut dyn Target,
    stop: &Stop,
    path: &Path,
    symboliser: &mut Symboliser,
    sources: &Sources,
) -> Result<(), Error> {
    let file = Writer::create(path, Kind::Core)?;
    let mut saver = Saver { target, file, symboliser, functions: BTreeSet::new(), files: BTreeSet::new() };
    let mut stop = stop.clone();
    if let Reason::Fault(finding) | Reason::Finding(finding) | Reason::ApiFailure(finding) = &mut stop.reason
    {
        finding.stacks_mut().for_each(|frames| saver.resolve(frames));
    }
    let launches = saver.target.launches()?.into_iter().map(|launch| saver.launch(launch));
    let summary = Summary {
        launches: launches.collect::<Result<_, _>>()?,
        objects: saver.objects(None)?,
        modules: saver.code()?,
        device: saver.target.device()?,
        stop,
    };
    let Saver { mut file, files, .. } = saver;
    let texts: BTreeMap<_, _> = files.iter().filter_map(|name| Some((name, sources.read(name)?))).collect();
    file.json(SOURCES, &texts)?;
    file.json(SUMMARY, &summary)?;
    Ok(file.finish()?)
}

struct Saver<'a> {
    target: &'a mut dyn Target,
    file: Writer,
    symboliser: &'a mut Symboliser,
    /// The functions that threads are in.
    functions: BTreeSet<FunctionId>,
    /// The source files that anything saved refers to.
    files: BTreeSet<String>,
}

impl Saver<'_> {
    /// Gives host frames their lines, since the files that their addresses are in will be gone.
    fn resolve(&mut self, frames: &mut Vec<Frame>) {
        self.symboliser.resolve(frames);
        for frame in frames {
            frame.address = None;
            self.files.extend(frame.file.clone());
        }
    }

    fn launch(&mut self, mut launch: Launch) -> Result<SavedLaunch, Error> {
        self.resolve(&mut launch.origin);
        self.functions.insert(launch.kernel);
        let mut blocks = Vec::new();
        for state in self.target.blocks(launch.id)? {
            let block = BlockId { launch: launch.id, index: state.index };
            for (index, _) in (0..).zip(&state.warps).filter(|(_, paths)| !paths.is_empty()) {
                let id = WarpId { block, index };
                let warp = self.target.warp(id)?;
                self.functions.extend(warp.frames.iter().map(|frame| frame.function));
                self.file.json(&super::warp_section(id), &*warp)?;
            }
            blocks.push(SavedBlock { state, objects: self.objects(Some(block))? });
        }
        Ok(SavedLaunch { launch, blocks })
    }

    /// Saves the objects that are a block's own, or those that are no block's.
    fn objects(&mut self, owner: Option<BlockId>) -> Result<Vec<Object>, Error> {
        let mut objects = self.target.objects(owner)?;
        objects.retain(|object| is_a_blocks(object) == owner.is_some());
        // Arrays of dynamic shared memory all start at one address.
        let mut saved = BTreeSet::new();
        for object in &mut objects {
            for (_, frames) in object.made_by.iter_mut().chain(&mut object.freed_by) {
                self.resolve(frames);
            }
            if object.freed_by.is_none() && saved.insert(object.address) {
                self.memory(owner, object)?;
            }
        }
        Ok(objects)
    }

    fn memory(&mut self, owner: Option<BlockId>, object: &Object) -> Result<(), Error> {
        for offset in (0..object.size).step_by(PIECE as usize) {
            let address = object.address + offset;
            match self.target.read(owner, address, (object.size - offset).min(PIECE) as usize) {
                Ok(bytes) => self.file.bytes(&super::memory_section(owner, address), &bytes)?,
                // What cannot be read now cannot be read from the file either.
                Err(target::Error::Memory(_)) => {}
                Err(error) => return Err(error.into()),
            }
        }
        Ok(())
    }

    fn code(&mut self) -> Result<Vec<target::ModuleId>, Error> {
        let ids = self.target.modules()?;
        for &id in &ids {
            let module = self.target.module(id)?;
            self.file.json(&super::module_section(id), &*module)?;
            for heading in &module.functions {
                let is_in_use = self.functions.contains(&heading.id);
                if !is_in_use && module.functions.len() > MOST_FUNCTIONS {
                    continue;
                }
                let function = match self.target.function(heading.id) {
                    Err(target::Error::Refused(_)) if !is_in_use => continue,
                    function => function?,
                };
                self.file.json(&super::function_section(heading.id), &*function)?;
                let files = heading.lines.iter().filter_map(|&(file, _)| module.files.get(file as usize));
                // The toolkit's headers are large, and matter only where a thread is in them.
                for file in files.collect::<BTreeSet<_>>() {
                    if is_in_use || !report::is_toolkit(file) {
                        self.files.insert(file.clone());
                    }
                }
            }
        }
        Ok(ids)
    }
}

fn is_a_blocks(object: &Object) -> bool {
    matches!(object.kind, ObjectKind::Shared | ObjectKind::DynamicShared | ObjectKind::Parameter(_))
}
