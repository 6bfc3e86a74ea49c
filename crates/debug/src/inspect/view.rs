//! One thread of any target as an expression sees it, and the names of addresses.

use std::cell::{OnceCell, RefCell};
use std::sync::Arc;

use machine::Dim3;
use machine::fault::Space;
use machine::memory::Windows;
use report::text::printable;

use crate::dwarf::names::Path;
use crate::target::code::{Home, Variable};
use crate::target::{
    Code, Device, Error, Function, FunctionId, Geometry, Module, ModuleId, Pc, Result, Target, ThreadId,
    ThreadView, WarpState,
};
use crate::value::print::Surroundings;
use crate::value::spelling::AMD_SPACES;
use crate::value::types::{Kind, Type};

/// A target that is asked for code while an expression is parsed, and for values at the same time.
#[derive(Clone, Copy)]
pub struct Shared<'s, 't>(pub &'s RefCell<&'t mut dyn Target>);

impl Code for Shared<'_, '_> {
    fn module(&mut self, id: ModuleId) -> Result<Arc<Module>> {
        self.0.borrow_mut().module(id)
    }

    fn function(&mut self, id: FunctionId) -> Result<Arc<Function>> {
        self.0.borrow_mut().function(id)
    }
}

struct Thread {
    id: ThreadId,
    warp: Arc<WarpState>,
    geometry: Geometry,
}

/// What gives addresses their names: the modules, and the functions that the thread is in.
type NamedCode = (Vec<Arc<Module>>, Vec<Arc<Function>>);

pub struct View<'s, 't> {
    target: Shared<'s, 't>,
    device: Device,
    /// Without one, only global and constant memory can be read.
    thread: Option<Thread>,
    named: OnceCell<NamedCode>,
}

impl<'s, 't> View<'s, 't> {
    pub fn new(shared: Shared<'s, 't>, id: Option<ThreadId>) -> Result<View<'s, 't>> {
        let mut target = shared.0.borrow_mut();
        let device = match target.device() {
            Err(_) if id.is_none() => no_device(),
            device => device?,
        };
        let thread = |id: ThreadId| {
            let launch = target.launches()?.into_iter().find(|launch| launch.id == id.warp.block.launch);
            let (grid, block) = launch.map(|launch| (launch.grid, launch.block)).ok_or(Error::Exited)?;
            let index = u64::from(id.warp.index) * u64::from(device.warp_size) + u64::from(id.lane);
            let (block_position, thread_position) =
                (grid.position(id.warp.block.index), block.position(index));
            let geometry =
                Geometry { grid, block, block_position, thread_position, warp: id.warp.index, lane: id.lane };
            Ok(Thread { id, warp: target.warp(id.warp)?, geometry })
        };
        let thread = id.map(thread).transpose()?;
        Ok(View { target: shared, device, thread, named: OnceCell::new() })
    }

    fn load_named(&self) -> NamedCode {
        let mut target = self.target.0.borrow_mut();
        let ids = target.modules().unwrap_or_default();
        let modules = ids.into_iter().rev().filter_map(|id| target.module(id).ok()).collect();
        let calls = self.thread.iter().flat_map(|thread| thread.warp.stack(thread.id.lane as usize));
        (modules, calls.filter_map(|(call, _)| target.function(call.function).ok()).collect())
    }

    /// As gdb labels code: `scale(float*)+32`.
    fn code_at(&self, address: u64, modules: &[Arc<Module>]) -> Option<(String, u64)> {
        let mut headings = modules.iter().flat_map(|module| &module.functions);
        let (heading, offset) = match Pc::at(address) {
            Some(pc) => {
                (headings.find(|heading| heading.id == pc.function())?, pc.index() as u64 * Pc::STRIDE)
            }
            None => (headings.find(|heading| heading.pointer == address)?, 0),
        };
        Some((printable(symbols::demangle(&heading.symbol).full.trim_start_matches("void ")), offset))
    }
}

/// Stands in before a program has a GPU, when there is nothing to read.
fn no_device() -> Device {
    Device {
        name: String::new(),
        architecture: String::new(),
        count: 0,
        multiprocessors: 0,
        warps_per_multiprocessor: 0,
        warp_size: 0,
        windows: Windows { shared: 0, local: 0, constant: 0, parameter: 0 },
        apertures: Vec::new(),
    }
}

fn variable_at<'v>(address: u64, mut variables: impl Iterator<Item = &'v Variable>) -> Option<(String, u64)> {
    variables.find_map(|variable| {
        let Some(Home::At(start)) = variable.home else { return None };
        let offset = address.checked_sub(start).filter(|&offset| offset < variable.size.max(1))?;
        let path = Path::of_symbol(&variable.symbol);
        match variable.symbol.as_str() {
            // These are string literals, which gdb does not label either.
            symbol if symbol.starts_with('$') || symbol.starts_with("_$") => None,
            symbol if symbol.starts_with("_ZT") => Some((printable(&symbols::demangle(symbol).full), offset)),
            symbol if symbol.contains("_ZZ") => Some((path.last().to_owned(), offset)),
            _ => Some((path.text(), offset)),
        }
    })
}

impl ThreadView for View<'_, '_> {
    fn device(&self) -> &Device {
        &self.device
    }

    fn geometry(&self) -> Geometry {
        let zero = Dim3::default();
        let none = Geometry {
            grid: zero,
            block: zero,
            block_position: zero,
            thread_position: zero,
            warp: 0,
            lane: 0,
        };
        self.thread.as_ref().map_or(none, |thread| thread.geometry)
    }

    fn frame(&self, depth: u32) -> Option<(Pc, u64)> {
        let thread = self.thread.as_ref()?;
        thread.warp.stack(thread.id.lane as usize).nth(depth as usize).map(|(call, pc)| (pc, call.local_base))
    }

    fn register(&self, lane: Option<u32>, depth: u32, register: u32) -> Option<u64> {
        let Thread { id, warp, .. } = self.thread.as_ref()?;
        let (frame, _) = warp.stack(id.lane as usize).nth(depth as usize)?;
        frame.registers.get(register as usize)?.get(lane.unwrap_or(id.lane) as usize)
    }

    fn read(&mut self, address: u64, into: &mut [u8]) -> Result<()> {
        let mut target = self.target.0.borrow_mut();
        let remote;
        let bytes = match &self.thread {
            Some(thread) if self.device.windows.space_of(address).0 == Space::Local => {
                thread.warp.local(thread.id.lane as usize, address).unwrap_or(&[])
            }
            thread => {
                remote =
                    target.read(thread.as_ref().map(|thread| thread.id.warp.block), address, into.len())?;
                &remote
            }
        };
        let missing = Error::Memory(address.wrapping_add(bytes.len() as u64));
        into.copy_from_slice(bytes.get(..into.len()).ok_or(missing)?);
        Ok(())
    }
}

impl Surroundings for View<'_, '_> {
    fn read(&mut self, address: u64, into: &mut [u8]) -> crate::value::Result<()> {
        if into.is_empty() { Ok(()) } else { Ok(ThreadView::read(self, address, into)?) }
    }

    fn generic(&mut self, pointer: &Type, address: u64) -> u64 {
        let space = if let Kind::Pointer { space, .. } = pointer.kind() { *space } else { None };
        self.device.generic(space, address)
    }

    /// On an AMD GPU, it has its space as ROCgdb writes that.
    fn label(&mut self, address: u64) -> String {
        let (space, start) = self.device.windows.space_of(address);
        let named =
            AMD_SPACES.iter().find(|entry| entry.1 == Some(space) && !self.device.platform().is_cuda());
        let place = match named.zip(address.checked_sub(start)) {
            Some(((name, _), offset)) => format!("{name}#{offset:#x}"),
            None => format!("{address:#x}"),
        };
        self.symbol_at(address).map_or_else(|| place.clone(), |symbol| format!("{place} <{symbol}>"))
    }

    fn symbol_at(&mut self, address: u64) -> Option<String> {
        if address == 0 {
            return None;
        }
        let (modules, functions) = self.named.get_or_init(|| self.load_named());
        let own = functions.iter().flat_map(|function| &function.variables);
        let described = modules.iter().flat_map(|module| &module.dwarf).flat_map(|dwarf| &dwarf.variables);
        let is_parameter =
            self.thread.is_some() && self.device.windows.space_of(address).0 == Space::Parameter;
        let variable = variable_at(address, own.chain(described)).filter(|_| !is_parameter);
        let (name, offset) = variable.or_else(|| self.code_at(address, modules))?;
        Some(if offset == 0 { name } else { format!("{name}+{offset}") })
    }
}
