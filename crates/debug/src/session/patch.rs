//! Changes the code of a stopped program.

use super::Session;
use super::error::{Result, refuse};
use super::places::answers_to;
use crate::target::{Change, Pc};

impl Session {
    /// Replaces an instruction with any number of others, at once.
    pub fn patch_instruction(&mut self, pc: Pc, text: &str) -> Result<()> {
        self.patch(Change::Instruction { pc, text: text.to_owned() })
    }

    /// Has later launches of a kernel, which is the focused one unless it is named, use its version in a file. Gives
    /// the kernel's full name.
    pub fn patch_kernel(&mut self, name: Option<&str>, file: Vec<u8>) -> Result<String> {
        let name = match name {
            Some(name) => name.to_owned(),
            None => {
                let kernel = self.launch(self.focus()?.warp.block.launch)?.kernel;
                self.target()?.function(kernel)?.symbol.clone()
            }
        };
        let mut found = Vec::new();
        for module in self.current_modules()? {
            let kernels =
                module.functions.iter().filter(|each| each.is_kernel && answers_to(&each.symbol, &name));
            found.extend(kernels.map(|kernel| (module.id, kernel.symbol.clone())));
        }
        let Some((module, symbol)) = found.pop() else {
            return refuse(format!("No kernel named \"{name}\" is in the code that has been launched."));
        };
        let full_name = symbols::demangle(&symbol).full;
        if let Some((_, other)) = found.iter().find(|(_, other)| *other != symbol) {
            let other = symbols::demangle(other).full;
            return refuse(format!("\"{name}\" names both {other} and {full_name}; give one in full."));
        }
        self.patch(Change::Kernel { module, symbol, file }).map(|()| full_name)
    }

    fn patch(&mut self, change: Change) -> Result<()> {
        self.change(change)?;
        self.files.forget();
        self.find_stop_pc();
        self.place_breakpoints()
    }
}
