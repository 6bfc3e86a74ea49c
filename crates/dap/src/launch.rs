//! The start and end of a session with an editor, and of its program.

use std::collections::BTreeMap;
use std::path::PathBuf;

use report::text::Sources;
use serde::Deserialize;
use serde_json::{Value, json};

use super::motion::Motion;
use super::{Adapter, Refusal, Result, Sequel, breakpoints, refuse};

/// The program starts once the editor has both named it and set its breakpoints, in either order.
#[derive(Default)]
pub struct Launch {
    first_motion: Option<Motion>,
    is_configured: bool,
    /// Whether the user asked to run without debugging.
    pub ignores_breakpoints: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Client {
    lines_start_at1: Option<bool>,
    columns_start_at1: Option<bool>,
    #[serde(default)]
    supports_invalidated_event: bool,
}

/// The arguments of a `launch` request.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Configuration {
    pub program: String,
    pub args: Vec<String>,
    pub cwd: Option<PathBuf>,
    pub env: BTreeMap<String, Option<String>>,
    stop_on_entry: bool,
    no_debug: bool,
    pub check: bool,
    /// As on the command line.
    pub options: Vec<String>,
}

/// What a [`Host`](crate::Host) has made of a configuration.
pub struct Launched {
    pub sources: Sources,
    /// The target, if that is a core file.
    pub core: Option<PathBuf>,
}

impl Adapter {
    pub(super) fn initialize(&mut self, client: Client) -> Value {
        self.desk.first_line.set(client.lines_start_at1.unwrap_or(true).into());
        self.desk.first_column.set(client.columns_start_at1.unwrap_or(true).into());
        self.takes_invalidations = client.supports_invalidated_event;
        self.sequels.push_back(Sequel::Event("initialized", json!({})));
        json!({
            "exceptionBreakpointFilters": breakpoints::exception_filters(),
            "supportsCompletionsRequest": true,
            "supportsConditionalBreakpoints": true,
            "supportsConfigurationDoneRequest": true,
            "supportsDataBreakpoints": true,
            "supportsDisassembleRequest": true,
            "supportsEvaluateForHovers": true,
            "supportsExceptionInfoRequest": true,
            "supportsFunctionBreakpoints": true,
            "supportsHitConditionalBreakpoints": true,
            "supportsInstructionBreakpoints": true,
            "supportsLogPoints": true,
            "supportsReadMemoryRequest": true,
            "supportsRestartRequest": true,
            "supportsSetExpression": true,
            "supportsSetVariable": true,
            "supportsStepBack": true,
            "supportsSteppingGranularity": true,
            "supportsTerminateRequest": true,
            "supportsValueFormattingOptions": true,
            "supportsWriteMemoryRequest": true,
        })
    }

    pub(super) fn launch(&mut self, configuration: Configuration) -> Result<Value> {
        if self.launch.first_motion.is_some() {
            return refuse("A program has been launched already.");
        }
        let Launched { sources, core } =
            self.desk.host.borrow_mut().launch(&configuration).map_err(Refusal)?;
        self.debugger.session.set_sources(sources);
        self.launch.ignores_breakpoints = configuration.no_debug;
        self.launch.first_motion = Some(match core {
            Some(path) => {
                // A damaged file fails the launch itself.
                self.debugger.session.open_core(&path)?;
                Motion::OpenCore(path)
            }
            None if configuration.stop_on_entry && !configuration.no_debug => Motion::Start,
            None => Motion::Run,
        });
        self.start_if_ready();
        Ok(Value::Null)
    }

    pub(super) fn finish_configuration(&mut self) -> Result<Value> {
        if !std::mem::replace(&mut self.launch.is_configured, true) {
            self.start_if_ready();
        }
        Ok(Value::Null)
    }

    pub(super) fn restart(&mut self) -> Result<Value> {
        if self.launch.first_motion.is_none() {
            return refuse("No program has been launched.");
        }
        self.start_if_ready();
        Ok(Value::Null)
    }

    fn start_if_ready(&mut self) {
        let motion = self.launch.first_motion.clone().filter(|_| self.launch.is_configured);
        self.sequels.extend(motion.map(Sequel::Motion));
    }

    pub(super) fn terminate(&mut self) -> Value {
        self.debugger.session.kill();
        self.is_running = false;
        self.sequels.push_back(Sequel::Event("terminated", json!({})));
        Value::Null
    }

    pub(super) fn disconnect(&mut self) -> Value {
        self.debugger.session.kill();
        self.sequels.push_back(Sequel::Disconnection);
        Value::Null
    }
}
