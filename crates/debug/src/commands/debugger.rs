//! What every front end holds: a session and its interpreter, which outlive a panic in a command.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;

use report::text::Sources;

use super::{Completions, Interpreter};
use crate::session::{FrontEnd, Session};

pub struct Debugger {
    pub session: Session,
    pub interpreter: Interpreter,
}

impl Debugger {
    /// The arguments are those of [`Session::new`].
    pub fn new(front_end: impl FrontEnd + 'static, sources: Sources, own_code: Vec<PathBuf>) -> Self {
        let session = Session::new(Box::new(front_end), sources, own_code);
        Self { session, interpreter: Interpreter::default() }
    }

    pub fn complete(&mut self, line: &str) -> Completions {
        catch_unwind(AssertUnwindSafe(|| self.interpreter.complete(&mut self.session, line)))
            .unwrap_or_default()
    }
}

/// Does a command's work, so that a panic in it is only that command's error.
pub fn guarded<T, E: ToString>(work: impl FnOnce() -> Result<T, E>) -> Result<T, String> {
    match catch_unwind(AssertUnwindSafe(work)) {
        Ok(result) => result.map_err(|error| error.to_string()),
        Err(_) => Err("The command failed, which is a fault in Warpglass. The session goes on.".into()),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_panic_is_only_its_commands_error() {
        let error = super::guarded(|| -> Result<(), String> { panic!("a fault in a command") }).unwrap_err();
        assert!(error.contains("fault in Warpglass"));
    }
}
