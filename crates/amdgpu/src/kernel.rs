//! An AMDGPU kernel as the machine sees it.

use std::sync::{Arc, OnceLock};

use jit::lockstep::Cell;
use machine::control::Code;
use machine::control::code::FunctionId;
use machine::memory::{Layout, Role};
use machine::meter::Listing;
use machine::{CodeAddress, Context, Dim3, Location, Pace, Pause, Resources, Running};

use rustc_hash::FxHashMap;

use crate::Program;
use crate::flow::Habits;
use crate::isa::Dialect;
use crate::object::{Descriptor, KernelMetadata};
use crate::wave::{self, Place, Wave};

/// The bytes at the start of a kernel that are skipped when its first arguments are put in registers.
const PRELOAD_HEADER: u64 = 256;

/// What the waves of a kernel share.
pub struct Plan {
    pub program: Arc<Program>,
    /// The kernel's among the code object's.
    index: usize,
    descriptor: Descriptor,
    pub dialect: Dialect,
    pub entry: Place,
    /// Those of all the code that it can reach, if it is checked.
    pub habits: Habits,
    /// Where each function starts in the listing, if it is profiled.
    pub listed: FxHashMap<u32, u32>,
    /// The registers whose first values can matter, once the compiler has found that out, if they are few.
    pub first_reads: OnceLock<Option<Box<[Cell]>>>,
}

impl Plan {
    pub fn metadata(&self) -> &KernelMetadata {
        &self.program.object().kernels()[self.index]
    }

    pub fn descriptor(&self) -> &Descriptor {
        &self.descriptor
    }
}

/// A kernel's function, and then in order those that it can call. A call through a pointer can reach any.
fn reachable(program: &Program, entry: u32) -> Vec<u32> {
    let (object, mut found, mut next) = (program.object(), vec![entry], 0);
    while let Some(&function) = found.get(next) {
        let flow = program.function(function).flow(program);
        let callees =
            flow.references.iter().map(|&address| object.function_at(address).map(|index| index as u32));
        if flow.calls_unknown {
            let kernels: Vec<_> =
                (0..object.kernels().len()).map(|index| object.function_at(object.entry(index))).collect();
            let others = (0..object.functions().len()).filter(|&index| !kernels.contains(&Some(index)));
            return std::iter::once(entry).chain(others.map(|index| index as u32)).collect();
        }
        for callee in callees.flatten() {
            if !found.contains(&callee) {
                found.push(callee);
            }
        }
        next += 1;
    }
    found[1..].sort_unstable();
    found
}

pub struct Kernel {
    pub plan: Arc<Plan>,
    resources: Resources,
    parameters: Layout,
    listing: Listing,
}

impl Kernel {
    pub fn new(program: Arc<Program>, index: usize) -> Kernel {
        let object = program.object();
        let (metadata, descriptor) = (&object.kernels()[index], object.descriptor(index));
        let resources = Resources {
            registers: metadata.vgprs,
            static_shared: descriptor.shared_bytes,
            local: descriptor.private_bytes,
            stack: (!descriptor.uses_dynamic_stack()).then_some(descriptor.private_bytes),
            max_threads: Some(metadata.max_threads).filter(|&threads| threads > 0),
            required_block: metadata.required_block.map(|[x, y, z]| Dim3::new(x, y, z)),
            architecture: object.target().version(),
            ..Resources::default()
        };
        let mut parameters = Layout::default();
        for (number, argument) in (0..).zip(metadata.parameters()) {
            // The only multiple of the offset that can follow the earlier arguments is the offset itself.
            parameters.push(Role::Parameter(number), argument.offset.into(), argument.size, argument.offset);
        }
        let skipped = if descriptor.preloaded_arguments().1 > 0 { PRELOAD_HEADER } else { 0 };
        let function =
            object.function_at(object.entry(index)).expect("parsing found the kernel's function") as u32;
        let entry =
            program.place_of(object.entry(index) + skipped).unwrap_or(Place { function, instruction: 0 });
        let options = program.options();
        let functions =
            if options.checked || options.profiled { reachable(&program, function) } else { Vec::new() };
        let habits = functions
            .iter()
            .map(|&it| program.function(it).flow(&program).habits)
            .fold(Habits::default(), Habits::or);
        let listing = crate::listing::of(&program, if options.profiled { &functions } else { &[] });
        let listed = functions
            .iter()
            .zip(&listing.functions)
            .map(|(&it, listed)| (it, listed.instructions.start))
            .collect();
        let (descriptor, dialect) = (*descriptor, object.dialect());
        Kernel {
            plan: Arc::new(Plan {
                program,
                index,
                descriptor,
                dialect,
                entry,
                habits,
                listed,
                first_reads: OnceLock::new(),
            }),
            resources,
            parameters,
            listing,
        }
    }
}

impl machine::Kernel for Kernel {
    fn name(&self) -> &str {
        &self.plan.metadata().name
    }

    fn resources(&self) -> &Resources {
        &self.resources
    }

    fn parameters(&self) -> &Layout {
        &self.parameters
    }

    fn shared_layout(&self, dynamic: u32) -> Layout {
        let mut layout = Layout::default();
        let fixed = self.resources.static_shared;
        if fixed > 0 {
            layout.push(Role::StaticShared, 0, fixed, 1);
        }
        if dynamic > 0 || fixed == 0 {
            layout.push(Role::DynamicShared, fixed.into(), dynamic, 1);
        }
        layout
    }

    fn warp_size(&self) -> u32 {
        self.plan.dialect.wave_size
    }

    fn warp(&self, running: &Running, index: u32) -> Box<dyn machine::Warp> {
        Box::new(Wave::new(self.plan.clone(), running, index))
    }

    fn run_in_step<'a>(
        &'a self,
        warps: &'a mut [Box<dyn machine::Warp>],
        context: Context<'a>,
        pace: Pace,
        pauses: &mut Vec<Pause>,
    ) -> bool {
        let is_plain = !wave::is_observed(&context);
        if is_plain {
            wave::run_in_step(&self.plan, warps, context, pace, pauses);
        }
        is_plain
    }

    /// An instruction's address in its code object stands in for its line in a text.
    fn locate(&self, CodeAddress(address): CodeAddress) -> Location {
        let program = &self.plan.program;
        let located = program.place_of(address).and_then(|Place { function, instruction }| {
            let line = program.lines(function).get(instruction as usize)?;
            let function = program.object().functions()[function as usize].name.clone();
            Some(Location {
                function,
                frames: line.frames.clone(),
                isa_line: address as u32,
                isa_text: line.text.clone(),
            })
        });
        located.unwrap_or_else(|| Location { function: self.name().into(), ..Location::default() })
    }

    fn code(&self) -> Option<(Arc<dyn Code>, FunctionId)> {
        let program = &self.plan.program;
        program.options().debugged.then(|| (program.clone() as _, program.debug_id(self.plan.entry.function)))
    }

    fn listing(&self) -> &Listing {
        &self.listing
    }
}
