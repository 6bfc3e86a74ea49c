//! The `--json` file of a profile. See docs/profile.md for its fields.

use std::collections::HashMap;
use std::fmt::Display;
use std::io::{self, Write};
use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::{Code, Counts, Graph, Kernel, Key, Launch, Measures, Profile, Section};
use crate::Results;

/// It is 1 for as long as every field keeps its meaning.
pub(super) const FORMAT_VERSION: u32 = 1;

impl Results {
    /// The findings' document, with the launches themselves in place of their number. Each has a line to itself.
    pub fn write_profile_json(&self, out: &mut dyn Write) -> io::Result<()> {
        let profile = &self.profile;
        let mut head = object(self.document());
        head.remove("launches");
        head.extend(object(json!({
            "version": FORMAT_VERSION,
            "complete": self.is_complete() && self.unprofiled_launches() == 0 && !profile.launches.iter().any(|launch| launch.partial),
            "section": profile.section,
        })));
        head.extend(self.changes.as_ref().map(|changes| ("baseline".into(), json!(changes))));

        write!(out, "{{{}", members(head))?;
        let mut bodies = HashMap::new();
        let launches = profile.launches.iter().map(|launch| {
            let body = || members(profile.details(profile.code_of(launch), &launch.counts));
            let body = bodies.entry(Arc::as_ptr(&launch.counts)).or_insert_with(body);
            format!("{{{},{body}}}", members(profile.heading(launch)))
        });
        write_list(out, "launches", launches)?;
        write_list(out, "kernels", profile.kernels().iter().map(|kernel| profile.kernel(kernel)))?;
        write_list(out, "graphs", profile.graphs().iter().map(|graph| profile.graph(graph)))?;
        write_list(out, "code", profile.code.iter().map(|code| json!(code)))?;
        writeln!(out, "}}")
    }
}

fn object(value: Value) -> Map<String, Value> {
    match value {
        Value::Object(members) => members,
        _ => Map::new(),
    }
}

/// An object's text without its braces.
fn members(object: Map<String, Value>) -> String {
    let text = Value::Object(object).to_string();
    text[1..text.len() - 1].into()
}

fn write_list(out: &mut dyn Write, name: &str, items: impl Iterator<Item = impl Display>) -> io::Result<()> {
    write!(out, ",\n\"{name}\":[")?;
    for (index, item) in items.enumerate() {
        write!(out, "{}\n{item}", if index == 0 { "" } else { "," })?;
    }
    write!(out, "]")
}

impl Profile {
    fn heading(&self, launch: &Launch) -> Map<String, Value> {
        let code = self.code_of(launch);
        let mut occupancy = json!(launch.occupancy);
        occupancy["theoretical"] = json!(launch.occupancy.theoretical());
        object(json!({
            "kernel": code.kernel,
            "full_name": code.full_name,
            "code": launch.code,
            "number": launch.number,
            "device": launch.device,
            "gpu": launch.gpu,
            "grid": launch.grid,
            "block": launch.block,
            "dynamic_shared": launch.dynamic_shared,
            "graph": launch.graph,
            "partial": launch.partial,
            "occupancy": occupancy,
        }))
    }

    /// Every number that was collected, zeros included, and then `more`.
    fn measures(&self, measures: &Measures, more: Value) -> Map<String, Value> {
        let counters = &measures.counters;
        let collected = counters.iter().filter(|(counter, _)| counter.section() <= self.section);
        let mut fields: Map<_, _> =
            collected.map(|(counter, value)| (counter.name().into(), json!(value))).collect();
        if self.section == Section::Stalls {
            let stalls = measures.modelled_stalls.iter().map(|(stall, cycles)| (stall.name(), cycles));
            fields.insert("modelled_stalls".into(), stalls.collect());
        }
        fields.extend(object(json!({
            "active_lanes": counters.active_lanes(),
            "branch_efficiency": counters.branch_efficiency(),
            "schedule_dependent": measures.schedule_dependent,
        })));
        fields.extend(object(more));
        fields
    }

    /// What launches and kernels both have.
    fn overview(&self, code: &Code, counts: &Counts) -> Map<String, Value> {
        let lines = counts.lines(code).into_iter().map(|line| {
            let mix = code.mix(line.instructions);
            self.measures(
                &line.measures,
                json!({"file": line.place.file, "line": line.place.line, "mix": mix}),
            )
        });
        let chains = counts.chains(code).into_iter();
        let chains = chains.map(|chain| self.measures(&chain.measures, json!({"frames": chain.frames})));
        object(json!({
            "totals": self.measures(&counts.totals, json!({"mix": code.mix(&counts.instructions)})),
            "modelled_cycles": (counts.modelled_cycles > 0).then_some(counts.modelled_cycles),
            "lines": lines.collect::<Vec<_>>(),
            "call_chains": chains.collect::<Vec<_>>(),
            "advice": counts.advice(code),
        }))
    }

    /// There are many instructions, so theirs leave out zeros.
    fn details(&self, code: &Code, counts: &Counts) -> Map<String, Value> {
        let instructions = counts.instructions.iter().map(|counts| {
            let mut fields = object(json!(counts.measures));
            let counters = fields.remove("counters").unwrap_or_default();
            fields.extend(object(counters));
            fields.insert("index".into(), json!(counts.index));
            fields.extend((!counts.samples.is_empty()).then(|| ("samples".into(), json!(counts.samples))));
            Value::Object(fields)
        });
        let mut fields = self.overview(code, counts);
        fields.insert("instructions".into(), instructions.collect());
        fields
    }

    fn kernel(&self, kernel: &Kernel<'_>) -> Value {
        let mut fields = self.overview(kernel.code, &kernel.counts);
        fields.extend(object(json!({
            "kernel": kernel.code.kernel,
            "full_name": kernel.code.full_name,
            "launches": kernel.launches.len(),
            "partial": kernel.is_partial(),
        })));
        Value::Object(fields)
    }

    fn graph(&self, graph: &Graph<'_>) -> Value {
        let nodes = graph.nodes.iter().map(|(node, kernel)| {
            let totals = self.measures(&kernel.counts.totals, Value::Null);
            json!({"node": node, "kernel": kernel.code.kernel, "launches": kernel.launches.len(), "totals": totals})
        });
        json!({
            "graph": graph.number,
            "runs": graph.runs,
            "totals": self.measures(&graph.totals(), Value::Null),
            "nodes": nodes.collect::<Vec<_>>(),
        })
    }
}
