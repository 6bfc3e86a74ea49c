//! Scopes and the trees of variables in them.

use debug::inspect::{Named, Style};
use debug::session::Wanted;
use debug::value::{Format, Storage};
use serde::Deserialize;
use serde_json::{Value, json};

use super::threads::Frame;
use super::{Adapter, Handles, Result, refuse};

/// The most children that are listed at once. An editor asks for a longer array in pages.
const MOST_CHILDREN: u64 = 10_000;
/// The variable of the scope `Thread` that chooses the warp's lane.
const LANE: &str = "lane";

/// Everything that the editor can open at this stop.
#[derive(Default)]
pub struct Containers {
    handles: Handles<(Frame, Container)>,
    /// How many of them were made before the latest change, and so hold old values.
    stale: usize,
}

#[derive(Clone)]
enum Container {
    Locals,
    Thread,
    Globals,
    Registers,
    Value(Box<Named>),
}

impl Containers {
    pub fn note_change(&mut self) {
        self.stale = self.handles.0.len();
    }
}

#[derive(Clone, Copy, Default, Deserialize)]
pub struct ValueFormat {
    #[serde(default)]
    hex: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct InFrame {
    frame_id: usize,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Page {
    variables_reference: usize,
    filter: Option<String>,
    #[serde(default)]
    start: u64,
    /// Zero means all.
    #[serde(default)]
    count: u64,
    #[serde(default)]
    format: ValueFormat,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct VariableAssignment {
    variables_reference: usize,
    name: String,
    value: String,
    #[serde(default)]
    format: ValueFormat,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ExpressionAssignment {
    frame_id: Option<usize>,
    expression: String,
    value: String,
    #[serde(default)]
    format: ValueFormat,
}

impl Adapter {
    pub(super) fn scopes(&mut self, wanted: InFrame) -> Result<Value> {
        let frame = self.warps.frame(wanted.frame_id)?;
        self.enter(frame)?;
        if self.debugger.session.selected_frame()?.device.is_none() {
            return Ok(json!({"scopes": []}));
        }
        let scopes = [
            ("Locals", Some("locals"), Container::Locals),
            ("Thread", None, Container::Thread),
            ("Globals", None, Container::Globals),
            ("Registers", Some("registers"), Container::Registers),
        ];
        let scopes = scopes.map(|(name, hint, container)| {
            let reference = self.containers.handles.add((frame, container));
            json!({"name": name, "presentationHint": hint, "variablesReference": reference, "expensive": false})
        });
        Ok(json!({"scopes": scopes}))
    }

    /// Looks at a container's frame, and gives the container as it is now.
    fn open(&mut self, reference: usize) -> Result<Container> {
        let (frame, mut container) = self.containers.handles.get(reference)?;
        self.enter(frame)?;
        if let Container::Value(named) = &mut container
            && reference <= self.containers.stale
        {
            named.value = self.debugger.session.inspector().evaluate(&named.expression)?.value;
        }
        Ok(container)
    }

    fn members(&mut self, container: &Container, start: u64, count: u64) -> Result<Vec<Named>> {
        let lane = self.debugger.session.focus().map_or(0, |thread| thread.lane);
        let mut inspector = self.debugger.session.inspector();
        let all = match container {
            Container::Value(parent) => {
                let end = start.saturating_add(count).min(parent.value.child_count());
                return Ok(inspector.children(parent, start.min(end)..end));
            }
            // With only line information there are none, but the scope is no error.
            Container::Locals if !inspector.has_debug_information() => {
                inspector.arguments().unwrap_or_default()
            }
            Container::Locals => [inspector.arguments()?, inspector.locals()?].concat(),
            Container::Globals => inspector.globals()?,
            Container::Registers => inspector.registers()?,
            Container::Thread => {
                let builtins =
                    ["threadIdx", "blockIdx", "blockDim", "gridDim"].map(|name| (name, name.to_owned()));
                let named =
                    [(LANE, lane.to_string())].into_iter().chain(builtins).map(|(name, expression)| {
                        Ok(Named {
                            name: name.into(),
                            value: inspector.evaluate(&expression)?.value,
                            expression,
                        })
                    });
                named.collect::<Result<_>>()?
            }
        };
        Ok(all.into_iter().skip(start as usize).take(count as usize).collect())
    }

    /// Looks at a container's frame, and gives the member with this name.
    pub(super) fn member(&mut self, reference: usize, name: &str) -> Result<Named> {
        let container = self.open(reference)?;
        let index = name.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')?.parse().ok());
        let members = self.members(&container, index.unwrap_or(0), index.map_or(MOST_CHILDREN, |_| 1))?;
        members
            .into_iter()
            .find(|member| member.name == name)
            .map_or_else(|| refuse(format!("There is no `{name}` here.")), Ok)
    }

    pub(super) fn variables(&mut self, page: Page) -> Result<Value> {
        let container = self.open(page.variables_reference)?;
        let is_array = matches!(&container, Container::Value(parent) if parent.value.is_array());
        let count = match (page.filter.as_deref(), is_array) {
            (Some("named"), true) | (Some("indexed"), false) => 0,
            _ if page.count == 0 => MOST_CHILDREN,
            _ => page.count.min(MOST_CHILDREN),
        };
        let members = self.members(&container, page.start, count)?;
        let variables: Vec<_> =
            members.into_iter().map(|member| self.describe(member, page.format)).collect();
        Ok(json!({"variables": variables}))
    }

    /// A value of the frame that the session is looking at, as the protocol's `Variable`.
    pub(super) fn describe(&mut self, named: Named, format: ValueFormat) -> Value {
        let (value, frame) = (&named.value, self.current_frame());
        let mut inspector = self.debugger.session.inspector();
        let type_name = value.type_name();
        // For a pointer, the memory of interest is what it points to.
        let address = match value.storage() {
            _ if !value.is_array() && type_name.contains('*') => inspector.address(value).ok(),
            Storage::Memory(address) => Some(address),
            _ => None,
        };
        let mut variable = json!({
            "name": named.name,
            "value": inspector.show(value, format.hex.then_some(Format::Hex), Style::Listed),
            "type": type_name,
            "evaluateName": named.expression,
            "indexedVariables": value.is_array().then(|| value.child_count()),
            "memoryReference": address.map(|address| format!("{address:#x}")),
            "variablesReference": 0,
        });
        if value.child_count() > 0 {
            variable["variablesReference"] =
                self.containers.handles.add((frame, Container::Value(named.into()))).into();
        }
        variable
    }

    pub(super) fn set_variable(&mut self, assignment: VariableAssignment) -> Result<Value> {
        let VariableAssignment { variables_reference: reference, name, value, format } = assignment;
        if name == LANE && matches!(self.open(reference)?, Container::Thread) {
            return self.set_lane(&value);
        }
        let member = self.member(reference, &name)?;
        self.assign(member.expression, &value, format)
    }

    pub(super) fn set_expression(&mut self, assignment: ExpressionAssignment) -> Result<Value> {
        self.enter_handle(assignment.frame_id)?;
        self.assign(assignment.expression, &assignment.value, assignment.format)
    }

    fn assign(&mut self, expression: String, value: &str, format: ValueFormat) -> Result<Value> {
        let value = self.debugger.session.evaluate(&format!("({expression}) = ({value})"))?.value;
        self.invalidate();
        Ok(self.describe(Named { name: expression.clone(), expression, value }, format))
    }

    fn set_lane(&mut self, text: &str) -> Result<Value> {
        let session = &mut self.debugger.session;
        let lane = u32::try_from(session.evaluate(text)?.value.to_integer()?).unwrap_or(u32::MAX);
        session.switch_focus(Wanted { lane: Some(lane), ..Wanted::default() })?;
        self.focused_thread();
        self.invalidate();
        Ok(json!({"value": lane.to_string()}))
    }
}
