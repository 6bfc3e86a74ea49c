//! Puts a capture's memory back at its addresses.

use std::collections::HashSet;
use std::sync::Arc;

use capture::Capture;
use capture::launch::{self as stored, MemoryKind, State};
use machine::fault::Space;
use machine::memory::{self, Kind, Origin};
use machine::{Address, Allocation, HostStack, Memory};

use super::Refusal;
use crate::gpu::{Context, Error, Existing};
use crate::launcher;

pub struct Restored {
    pub memory: Arc<Memory>,
    /// Those whose contents were saved, each with its index in the capture.
    pub saved: Vec<(usize, Arc<Allocation>)>,
    pub existing: Existing,
    pub stacks: Vec<HostStack>,
    /// The names of the calls that allocated, which the machine keeps for good.
    functions: HashSet<&'static str>,
    /// Whether AMD code is to run in place of the capture's PTX.
    is_translated: bool,
}

impl Restored {
    pub fn new(capture: &Capture, context: &Context, is_translated: bool) -> Result<Self, Refusal> {
        let launch = &capture.launch;
        let frame = |frame: &stored::Frame| report::Frame {
            function: frame.function.clone(),
            file: frame.file.clone(),
            line: frame.line,
            ..report::Frame::default()
        };
        let stack = |frames: &Vec<_>| launcher::HostStack::recorded(frames.iter().map(frame)).0;
        let mut restored = Self {
            memory: Arc::clone(context.gpu.machine.memory()),
            saved: Vec::new(),
            existing: Existing { variables: Vec::new(), functions: launch.functions.clone() },
            stacks: launch.stacks.iter().map(stack).collect(),
            functions: HashSet::new(),
            is_translated,
        };
        let (gone, live): (Vec<_>, Vec<_>) = (launch.allocations.iter().enumerate())
            .partition(|(_, allocation)| matches!(allocation.state, State::Freed(_) | State::Omitted));
        for (index, allocation) in live {
            restored.add_live(capture, context, index, allocation)?;
        }
        gone.into_iter().for_each(|(_, allocation)| restored.add_gone(allocation));
        restored.copy_constants(capture)?;
        Ok(restored)
    }

    fn add_live(
        &mut self,
        capture: &Capture,
        context: &Context,
        index: usize,
        recorded: &stored::Allocation,
    ) -> Result<(), Refusal> {
        let allocation = self.place(recorded).map_err(|error| match error {
            memory::Error::Overlap => capture.malformed("two of its allocations overlap").into(),
            _ => Refusal::Gpu(Error::OutOfMemory),
        })?;
        if recorded.state != State::Saved {
            return Ok(());
        }
        fill(capture, index, &allocation)?;
        for &(start, end) in &recorded.unwritten {
            allocation.forget(start as usize, (end - start) as usize);
        }
        if allocation.kind == Kind::Heap {
            // A program may have lowered the limit since, or have filled the heap from another context.
            self.memory.charge_heap(&context.domain, &allocation);
        }
        self.saved.push((index, allocation));
        Ok(())
    }

    /// An omitted allocation is restored as a freed one, so that a use of it is noticed.
    fn add_gone(&mut self, recorded: &stored::Allocation) {
        let by = self.origin(if let State::Freed(by) = &recorded.state { by } else { &recorded.origin });
        // A driver may have handed its addresses out again.
        if let Ok(allocation) = self.place(recorded) {
            _ = self.memory.free(allocation.base, by);
        }
    }

    /// Lists the kernel's variables. A real GPU gives a constant a global address, to which pointers may have been
    /// taken, so the code gets a copy in the constant window.
    fn copy_constants(&mut self, capture: &Capture) -> Result<(), Refusal> {
        for (index, allocation) in &self.saved {
            let stored::Origin::Variable(name) = &capture.launch.allocations[*index].origin else { continue };
            let mut variable = Arc::clone(allocation);
            if variable.kind == Kind::Constant
                && self.memory.windows().space_of(variable.base.0).0 != Space::Constant
            {
                let copy = self.memory.allocate(Kind::Constant, variable.size, 0, variable.origin.clone());
                variable = copy.map_err(|_| Error::OutOfMemory)?;
                fill(capture, *index, &variable)?;
            }
            self.existing.variables.push((name.clone(), variable));
        }
        Ok(())
    }

    fn place(&mut self, recorded: &stored::Allocation) -> Result<Arc<Allocation>, memory::Error> {
        let kind = match recorded.kind {
            MemoryKind::Device => Kind::Device,
            MemoryKind::Constant => Kind::Constant,
            MemoryKind::Heap => Kind::Heap,
            MemoryKind::Managed => Kind::Managed,
            MemoryKind::Pinned => Kind::Pinned,
            MemoryKind::Registered => Kind::Registered { read_only: false },
            MemoryKind::RegisteredReadOnly => Kind::Registered { read_only: true },
        };
        let (device, origin) =
            (u32::from(recorded.state == State::OtherDevice), self.origin(&recorded.origin));
        // Its atomic operations on 16 bits swap the word around them, which a real allocation always has room for.
        let ends_in_half = matches!(origin, Origin::Call { .. }) && recorded.size % 4 == 2;
        let size = recorded.size.saturating_add(if self.is_translated && ends_in_half { 2 } else { 0 });
        self.memory.allocate_at(kind, Address(recorded.address), size, device, origin)
    }

    fn origin(&mut self, recorded: &stored::Origin) -> Origin {
        match recorded {
            stored::Origin::Variable(name) | stored::Origin::ForeignVariable(name) => {
                Origin::Variable(name.as_str().into())
            }
            stored::Origin::Call { function, stack } => {
                let function =
                    self.functions.get(function.as_str()).copied().unwrap_or_else(|| function.clone().leak());
                self.functions.insert(function);
                Origin::Call { function, stack: self.stacks[*stack].clone() }
            }
        }
    }
}

/// Zeros are passed over, so that their pages stay untouched.
fn fill(capture: &Capture, index: usize, allocation: &Allocation) -> Result<(), capture::Error> {
    let mut content = capture.before(index)?;
    while let Some(chunk) = content.next_chunk()? {
        if !chunk.is_zero {
            allocation.write(chunk.offset as usize, chunk.bytes);
        }
    }
    Ok(())
}
