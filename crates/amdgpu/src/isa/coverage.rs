//! The table's opcodes, grouped for the coverage page.

use std::collections::BTreeMap;

use super::{Family, table};
use crate::Target;

/// Headings, each with its names: the opcodes that run on each set of targets, and then those that are only decoded.
pub fn coverage() -> Vec<(String, Vec<&'static str>)> {
    let mut targets: BTreeMap<(bool, &str), Vec<&str>> = BTreeMap::new();
    for target in Target::ALL {
        for opcode in table::opcodes(target).iter().filter(|opcode| opcode.family != Family::Dual) {
            targets.entry((opcode.is_supported(), &opcode.name)).or_default().push(target.name());
        }
    }
    let mut groups: BTreeMap<_, Vec<&str>> = BTreeMap::new();
    for ((is_supported, name), targets) in targets {
        let (order, heading) = match is_supported {
            true => (Target::ALL.len() - targets.len(), format!("On {}", targets.join(", "))),
            false => (Target::ALL.len(), "Not implemented".into()),
        };
        groups.entry((order, heading)).or_default().push(name);
    }
    groups.into_iter().map(|((_, heading), names)| (heading, names)).collect()
}
