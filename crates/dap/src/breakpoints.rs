//! Breakpoints of every kind, which an editor sets a whole group at a time.

use std::collections::HashMap;

use debug::inspect::{Named, Style};
use debug::session::{Breakpoint, Cause, Event, Location, Trigger};
use debug::target::{Pc, WatchKind};
use debug::value::Storage;
use serde::Deserialize;
use serde_json::{Value, json};

use super::threads::Frame;
use super::{Adapter, Desk, Handles, Refusal, Result, memory, refuse};

const ON_LAUNCH: &str = "launch";
const ON_API_FAILURE: &str = "api-failure";

/// The request that sets a group, and its source file.
type GroupName = (String, Option<String>);

#[derive(Default)]
pub struct Table {
    /// Each breakpoint is beside its number in the session.
    groups: HashMap<GroupName, Vec<(Wanted, u32)>>,
    /// What each `dataId` stands for: an expression in a frame.
    data: Handles<(Frame, String)>,
}

#[derive(Deserialize)]
pub struct Group {
    source: Option<Source>,
    #[serde(default)]
    breakpoints: Vec<Wanted>,
}

#[derive(Deserialize)]
struct Source {
    path: Option<String>,
    name: Option<String>,
}

/// The fields of all four kinds.
#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Wanted {
    line: Option<u32>,
    name: Option<String>,
    instruction_reference: Option<String>,
    offset: i64,
    data_id: Option<String>,
    access_type: Option<String>,
    condition: Option<String>,
    hit_condition: Option<String>,
    log_message: Option<String>,
}

#[derive(Deserialize)]
pub struct Filters {
    filters: Vec<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Data {
    name: String,
    variables_reference: Option<usize>,
    frame_id: Option<usize>,
}

pub fn exception_filters() -> Value {
    json!([
        {"filter": ON_LAUNCH, "label": "Kernel launches", "description": "Stop at the start of every kernel"},
        {"filter": ON_API_FAILURE, "label": "Failed API calls", "description": "Stop in a CUDA call that fails"},
    ])
}

/// A breakpoint as the protocol has it, verified if it has a place in the loaded code.
pub(super) fn placed(breakpoint: &Breakpoint, desk: &Desk) -> Value {
    let place = breakpoint.places().first();
    let is_pending = place.is_none() && matches!(breakpoint.trigger, Trigger::Code(_));
    json!({
        "id": breakpoint.number,
        "verified": !is_pending,
        "reason": is_pending.then_some("pending"),
        "message": is_pending.then_some("No device code that has been launched is here yet."),
        "line": place.and_then(|place| place.position.as_ref()).map(|position| desk.line(position.line)),
        "instructionReference": place.map(|place| format!("{:?}", place.pc)),
    })
}

impl Table {
    fn wanted(&self, number: u32) -> Option<&Wanted> {
        self.groups.values().flatten().find(|(_, each)| *each == number).map(|(wanted, _)| wanted)
    }

    /// The protocol's name for a stop at these.
    pub fn reason(&self, hits: &[u32]) -> &'static str {
        match hits.first().and_then(|&number| self.wanted(number)) {
            Some(Wanted { name: Some(_), .. }) => "function breakpoint",
            Some(Wanted { instruction_reference: Some(_), .. }) => "instruction breakpoint",
            _ => "breakpoint",
        }
    }
}

impl Adapter {
    pub(super) fn set_breakpoints(&mut self, request: &str, group: Group) -> Result<Value> {
        let key = (request.to_owned(), group.source.and_then(|source| source.path.or(source.name)));
        let mut old = self.breakpoints.groups.remove(&key).unwrap_or_default();
        old.retain(|&(_, number)| self.debugger.session.breakpoint_mut(number).is_ok());
        let (mut kept, mut described) = (Vec::new(), Vec::new());
        for wanted in group.breakpoints {
            // One that has not changed keeps its number and its count of hits.
            let same = old.iter().position(|(each, _)| *each == wanted).map(|index| old.swap_remove(index).1);
            match same.map_or_else(|| self.add_breakpoint(key.1.as_deref(), &wanted), Ok) {
                Ok(number) => {
                    described.push(self.describe_breakpoint(number, key.1.as_deref(), &wanted)?);
                    kept.push((wanted, number));
                }
                Err(Refusal(why)) => {
                    described.push(
                        json!({"verified": false, "reason": "failed", "message": why, "line": wanted.line}),
                    );
                }
            }
        }
        old.into_iter().try_for_each(|(_, number)| self.debugger.session.delete_breakpoint(number))?;
        self.breakpoints.groups.insert(key, kept);
        Ok(json!({"breakpoints": described}))
    }

    fn add_breakpoint(&mut self, file: Option<&str>, wanted: &Wanted) -> Result<u32> {
        let given = |text: &Option<String>| {
            text.as_deref().map(str::trim).filter(|text| !text.is_empty()).map(str::to_owned)
        };
        let (condition, passes) =
            (given(&wanted.condition), given(&wanted.hit_condition).map_or(Ok(0), |text| passes(&text))?);
        let breakpoint = match &wanted.data_id {
            Some(id) => self.add_watchpoint(id, wanted.access_type.as_deref(), condition.as_deref())?,
            None => {
                let location = self.location(file, wanted)?;
                self.debugger.session.add_breakpoint(location, condition.as_deref())?
            }
        };
        breakpoint.ignore_count = passes;
        Ok(breakpoint.number)
    }

    fn location(&mut self, file: Option<&str>, wanted: &Wanted) -> Result<Location> {
        let session = &mut self.debugger.session;
        match (file, wanted) {
            (Some(file), &Wanted { line: Some(line), .. }) => {
                let line = line.saturating_add(1 - self.desk.first_line.get());
                if line == 0 || session.source(file).is_some_and(|lines| line as usize > lines.len()) {
                    return refuse("The file has no such line.");
                }
                Ok(Location::Line { file: Some(file.to_owned()), line })
            }
            (_, Wanted { name: Some(name), .. }) => Ok(session.location(name)?),
            (_, Wanted { instruction_reference: Some(reference), offset, .. }) => {
                let pc = Pc::at(memory::address(reference, *offset)?);
                pc.map_or_else(
                    || refuse("No instruction is at that address."),
                    |pc| Ok(Location::Address(pc)),
                )
            }
            _ => refuse("The breakpoint has no place."),
        }
    }

    fn add_watchpoint(
        &mut self,
        id: &str,
        access: Option<&str>,
        condition: Option<&str>,
    ) -> Result<&mut Breakpoint> {
        let (frame, expression) = self.breakpoints.data.get(id.parse().unwrap_or(0))?;
        self.enter(frame)?;
        let kind = match access {
            Some("read") => WatchKind::Read,
            Some("readWrite") => WatchKind::Access,
            _ => WatchKind::Write,
        };
        Ok(self.debugger.session.add_watchpoint(kind, &expression, true, condition)?)
    }

    /// Device code is known only once it is launched. Until a file's is, any line that it has counts as verified.
    fn describe_breakpoint(&mut self, number: u32, file: Option<&str>, wanted: &Wanted) -> Result<Value> {
        let session = &mut self.debugger.session;
        let mut described = placed(session.breakpoint_mut(number)?, &self.desk);
        if let Some(file) = file {
            let recorded = session.file_named(file);
            if described["verified"] == false
                && !session.source_files().contains(&recorded)
                && session.source(file).is_some()
            {
                described = json!({"id": number, "verified": true});
            }
            described["line"] = described["line"].as_u64().or(wanted.line.map(u64::from)).into();
            described["source"] = self.describe_source(file);
        }
        Ok(described)
    }

    pub(super) fn set_exception_filters(&mut self, Filters { filters }: Filters) -> Result<Value> {
        let (options, is_on) =
            (&mut self.debugger.session.options, |name| filters.iter().any(|each| each == name));
        (options.breaks_on_launch, options.stops_on_api_failure) = (is_on(ON_LAUNCH), is_on(ON_API_FAILURE));
        let known =
            filters.iter().map(|name| json!({"verified": name == ON_LAUNCH || name == ON_API_FAILURE}));
        Ok(json!({"breakpoints": known.collect::<Vec<_>>()}))
    }

    pub(super) fn data_breakpoint_info(&mut self, data: Data) -> Result<Value> {
        let found = match data.variables_reference.filter(|&reference| reference > 0) {
            Some(reference) => self.member(reference, &data.name),
            None => self.enter_handle(data.frame_id).and_then(|()| {
                let value = self.debugger.session.inspector().evaluate(&data.name)?.value;
                Ok(Named { name: data.name.clone(), expression: data.name, value })
            }),
        };
        let (expression, accesses) = match found.map(|named| (named.expression, named.value.storage())) {
            Ok((expression, Storage::Memory(_))) => (expression, &["write", "read", "readWrite"][..]),
            Ok((expression, Storage::Registers)) => (expression, &["write"][..]),
            Ok((expression, Storage::Nowhere)) => {
                return Ok(
                    json!({"dataId": null, "description": format!("`{expression}` is not stored anywhere.")}),
                );
            }
            Err(Refusal(why)) => return Ok(json!({"dataId": null, "description": why})),
        };
        let id = self.breakpoints.data.add((self.current_frame(), expression.clone()));
        Ok(json!({"dataId": id.to_string(), "description": expression, "accessTypes": accesses}))
    }

    /// Prints the messages of a stop's log points. Says whether there is nothing else to stop for.
    pub(super) fn passes_by(&mut self, event: &Event) -> bool {
        if self.launch.ignores_breakpoints {
            return !matches!(
                event.cause,
                Cause::Exited { .. } | Cause::Fault(_) | Cause::Finding(_) | Cause::Interrupted
            ) && self.debugger.session.is_running();
        }
        let hits = event.hits();
        let messages = hits.iter().filter_map(|hit| self.breakpoints.wanted(hit.number)?.log_message.clone());
        let messages: Vec<_> = messages.filter(|message| !message.is_empty()).collect();
        for message in &messages {
            let text = self.interpolated(message);
            self.desk.editor.say(&format!("{text}\n"));
        }
        !hits.is_empty() && messages.len() == hits.len()
    }

    /// A message with each `{EXPRESSION}` replaced by its value.
    fn interpolated(&mut self, mut message: &str) -> String {
        let (mut inspector, mut text) = (self.debugger.session.inspector(), String::new());
        while let Some((before, (expression, after))) =
            message.split_once('{').and_then(|(before, rest)| Some((before, rest.split_once('}')?)))
        {
            text += before;
            text += &match inspector.evaluate(expression) {
                Ok(evaluated) => inspector.show(&evaluated.value, None, Style::Listed),
                Err(error) => format!("<{error}>"),
            };
            message = after;
        }
        text + message
    }
}

/// How many hits a hit condition lets pass.
fn passes(text: &str) -> Result<u64> {
    let number = |digits: &str| digits.trim().parse::<u64>().ok();
    let from = number(text.strip_prefix(">=").unwrap_or(text)).map(|first| first.saturating_sub(1));
    from.or_else(|| number(text.strip_prefix('>')?))
        .map_or_else(|| refuse("A hit count is N, >= N or > N."), Ok)
}
