//! A debugger that can start no program, on a core file that is read only once.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use debug::commands::Debugger;
use debug::core::Core;
use debug::session::FrontEnd;
use debug::target::{
    BlockId, BlockState, Change, Code, Device, Function, FunctionId, Launch, LaunchId, Module, ModuleId,
    Motion, Object, Result, Stop, Target, Traps, WarpId, WarpState,
};
use report::text::Sources;

struct NoProgram;

impl FrontEnd for NoProgram {
    fn start(&mut self, _: Option<&str>) -> std::result::Result<Box<dyn Target>, String> {
        Err("There is no program.".into())
    }

    fn kill(&mut self) {}

    fn is_interrupted(&mut self) -> bool {
        false
    }
}

pub fn empty() -> Debugger {
    Debugger::new(NoProgram, Sources::default(), Vec::new())
}

/// Core files of threads with variables of many types: from nvcc, from clang for AMD, and in AMD's extensions of DWARF.
pub const CORES: [&str; 3] = ["types.wgcore", "types-hip.wgcore", "extensions.wgcore"];

/// A debugger on the thread of one of [`CORES`], after `edit` has changed its module.
pub fn among_variables(name: &'static str, edit: impl FnOnce(&mut Arc<Module>)) -> Debugger {
    thread_local! {
        static OPEN: RefCell<HashMap<&'static str, Rc<RefCell<Core>>>> = RefCell::default();
    }
    let read = || Rc::new(Core::open(&crate::sample(name)).unwrap().into());
    let core = OPEN.with_borrow_mut(|open| open.entry(name).or_insert_with(read).clone());
    let (thread, id) = {
        let mut core = core.borrow_mut();
        (core.stop().thread.unwrap(), core.modules().unwrap()[0])
    };
    let mut module = core.borrow_mut().module(id).unwrap();
    edit(&mut module);
    let mut debugger = empty();
    debugger.session.attach(Box::new(Edited { core, module }));
    debugger.session.set_focus(thread).unwrap();
    debugger
}

/// Runs a command, which may fail but must write nothing that a terminal would obey.
pub fn run(Debugger { session, interpreter }: &mut Debugger, line: &str) {
    let mut answer = String::new();
    if let Err(error) = interpreter.execute(session, &mut answer, line) {
        answer += &error.to_string();
    }
    crate::assert_inert(line, &answer);
}

/// A core file with another module in place of its own. It takes changes, and forgets them.
struct Edited {
    core: Rc<RefCell<Core>>,
    module: Arc<Module>,
}

impl Code for Edited {
    fn module(&mut self, _: ModuleId) -> Result<Arc<Module>> {
        Ok(self.module.clone())
    }

    fn function(&mut self, id: FunctionId) -> Result<Arc<Function>> {
        self.core.borrow_mut().function(id)
    }
}

impl Target for Edited {
    fn device(&mut self) -> Result<Device> {
        self.core.borrow_mut().device()
    }

    fn modules(&mut self) -> Result<Vec<ModuleId>> {
        self.core.borrow_mut().modules()
    }

    fn launches(&mut self) -> Result<Vec<Launch>> {
        self.core.borrow_mut().launches()
    }

    fn blocks(&mut self, launch: LaunchId) -> Result<Vec<BlockState>> {
        self.core.borrow_mut().blocks(launch)
    }

    fn warp(&mut self, warp: WarpId) -> Result<Arc<WarpState>> {
        self.core.borrow_mut().warp(warp)
    }

    fn objects(&mut self, block: Option<BlockId>) -> Result<Vec<Object>> {
        self.core.borrow_mut().objects(block)
    }

    fn read(&mut self, block: Option<BlockId>, address: u64, length: usize) -> Result<Vec<u8>> {
        self.core.borrow_mut().read(block, address, length)
    }

    fn change(&mut self, _: Change) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    fn resume(&mut self, motion: Motion, traps: &Traps, stops: &mut dyn FnMut() -> bool) -> Result<Stop> {
        self.core.borrow_mut().resume(motion, traps, stops)
    }
}
