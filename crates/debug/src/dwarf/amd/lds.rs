//! Where a kernel's `__shared__` variables lie, when the compiler has not said.
//!
//! Upstream clang gives each of them the address zero. It packs them by fixed rules, however, which are followed
//! here. The result is used only if it comes to the size that the kernel asks for.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use gimli::Reader;
use rustc_hash::FxHashMap;

use super::text::mentions;
use crate::dwarf::entry::{Entry, Tree};
use crate::dwarf::location::static_symbol;
use crate::target::code::{Heading, Linked, SharedUse};
use crate::target::{FunctionId, Module};
use crate::value::types::{Kind, Type};

/// The last release that puts every variable which a device function uses into all kernels, and in the order of their
/// declarations. Later ones order them by name.
const LAST_WITH_ONE_GROUP: u32 = 15;
/// Variables are aligned to their sizes, up to this.
const WIDEST_ACCESS: u64 = 16;
/// The most threads that a block may have: by default, and then the usual values of `__launch_bounds__`.
const BLOCK_LIMITS: [u64; 5] = [1024, 512, 256, 128, 64];
/// No variable fits into LDS that is larger, and no type nests deeper.
const LARGEST: u64 = 1 << 20;
const MAX_NESTING: u32 = 16;

/// The generic addresses of one kernel's shared memory.
#[derive(Default)]
pub struct SharedLayout {
    /// By the indices of the variables' entries.
    pub variables: FxHashMap<u32, u64>,
    pub dynamic: Option<u64>,
}

/// Gives the lines of a source file, or none if it cannot be read.
pub type Reading<'a> = &'a mut dyn FnMut(&str) -> Arc<[String]>;

/// Indices of variables, in the order in which the compiler takes them.
type Group = BTreeSet<usize>;

struct Variable {
    entry: Entry,
    name: String,
    /// The symbol of the function that declares it, if one does.
    owner: Option<String>,
    /// Whether one does, and it is not known which. Its place among those of its size is then not known either.
    is_stray: bool,
    size: u64,
    alignment: u64,
    /// That of its type.
    natural_alignment: u64,
}

/// If an entry is of a shared variable without an address, its place among the compiler's variables.
pub fn unplaced(entry: &Entry) -> Option<u64> {
    let mut bytes = entry.attribute(gimli::DW_AT_location)?.exprloc_value()?.0;
    let order = match gimli::DwOp(bytes.read_u8().ok()?) {
        gimli::DW_OP_addrx => bytes.read_uleb128().ok()?,
        gimli::DW_OP_addr => bytes.read_u64().ok()?,
        _ => return None,
    };
    let in_class = |class: gimli::DwOp| *bytes == [class.0, gimli::DW_OP_swap.0, gimli::DW_OP_xderef.0];
    [gimli::DW_OP_lit2, gimli::DW_OP_lit3].into_iter().any(in_class).then_some(order)
}

impl SharedLayout {
    pub fn of(module: &Module, tree: &Arc<Tree>, kernel: FunctionId, read: Reading<'_>) -> SharedLayout {
        let Some(linked) = &tree.dwarf().linked else { return SharedLayout::default() };
        let address = |offset: u64| linked.shared.wrapping_add(offset);
        let Some(kernel) = linked.kernels.iter().find(|each| each.kernel == kernel) else {
            return SharedLayout { dynamic: Some(linked.shared), ..SharedLayout::default() };
        };
        let variables = variables(tree);
        let bytes = u64::from(kernel.bytes);
        let pack_kernel = |totals: &BTreeSet<u64>, read: Reading<'_>| {
            // A variable that is declared and never used takes no room.
            [false, true].into_iter().find_map(|only_mentioned| {
                let uses = uses(module, &variables, only_mentioned, read);
                let packer = Packer { variables: &variables, uses, module, linked };
                packer.groupings(kernel).iter().find_map(|groups| packer.pack(groups, totals))
            })
        };
        let offsets = pack_kernel(&[bytes].into(), read);
        let offsets = offsets.or_else(|| {
            let totals = private_sizes(module, tree, kernel, read)?.into_iter();
            let totals = totals.filter_map(|private| bytes.checked_sub(private)).collect();
            pack_kernel(&totals, read)
        });
        let offsets = offsets.unwrap_or_default();
        let strays = offsets.iter().map(|&(index, _)| &variables[index]).filter(|it| it.is_stray);
        let doubtful: BTreeSet<u64> = strays.map(|stray| stray.size).collect();
        let placed = offsets.iter().map(|&(index, at)| (&variables[index], at));
        let placed = placed.filter(|(it, _)| !doubtful.contains(&it.size));
        let placed = placed.map(|(variable, at)| (variable.entry.index, address(at)));
        SharedLayout { variables: placed.collect(), dynamic: Some(address(bytes)) }
    }
}

fn variables(tree: &Arc<Tree>) -> Vec<Variable> {
    let describe = |entry: Entry| {
        let (order, ty) = (unplaced(&entry)?, entry.ty());
        let size = Some(ty.size()).filter(|size| (1..=LARGEST).contains(size))?;
        let types = std::iter::successors(Some(entry.clone()), |entry| {
            entry.link(gimli::DW_AT_type).filter(|_| entry.tag() != gimli::DW_TAG_pointer_type)
        });
        let declared =
            types.take(MAX_NESTING as usize).filter_map(|entry| entry.number(gimli::DW_AT_alignment));
        let alignment = declared.fold(size.next_power_of_two().min(WIDEST_ACCESS), u64::max).min(LARGEST);
        let key = if has_one_group(&entry) { (order, None) } else { (0, static_symbol(&entry)) };
        let (name, owner) = (entry.name()?, super::owner(&entry).and_then(|function| function.symbol()));
        let is_stray = owner.is_none() && entry.function().is_some();
        let natural_alignment = natural_alignment(&ty, &mut 1000);
        Some((key, Variable { entry, name, owner, is_stray, size, alignment, natural_alignment }))
    };
    let mut variables: Vec<_> = tree.entries(&[gimli::DW_TAG_variable]).filter_map(describe).collect();
    variables.sort_by(|a, b| a.0.cmp(&b.0));
    variables.into_iter().map(|(_, variable)| variable).collect()
}

/// The sizes that could follow a kernel's shared variables. An optimiser moves some local arrays and structs there,
/// with a copy for each thread that a block may have.
fn private_sizes(
    module: &Module,
    tree: &Arc<Tree>,
    kernel: &SharedUse,
    read: Reading<'_>,
) -> Option<Vec<u64>> {
    let heading = module.functions.iter().find(|it| it.id == kernel.kernel)?;
    // Only optimised functions have that attribute. Older releases may put the copies first.
    let function = tree
        .function(kernel.kernel)
        .filter(|it| it.has(gimli::DW_AT_call_all_calls) && !has_one_group(it))?;
    let is_its_own = |local: &Entry| {
        let owner = local.function().and_then(|owner| owner.symbol());
        owner.is_some_and(|owner| owner == heading.symbol || heading.inlines.contains(&owner))
    };
    let most = u64::from(kernel.bytes).min(LARGEST) / BLOCK_LIMITS[BLOCK_LIMITS.len() - 1];
    let mut sums = BTreeSet::from([0u64]);
    for local in tree.entries(&[gimli::DW_TAG_variable]).filter(|it| unplaced(it).is_none() && is_its_own(it))
    {
        let ty = local.ty();
        if ty.scalar().is_none() {
            let more = sums.iter().map(|sum| sum.saturating_add(ty.size())).filter(|&sum| sum <= most);
            sums.extend(Vec::from_iter(more));
        }
    }
    let line = function.line() as usize;
    let is_bounded = module.files.iter().filter(|file| !report::is_toolkit(file)).any(|file| {
        let text = read(file);
        text.iter().take(line).skip(line.saturating_sub(2)).any(|text| mentions(text, "__launch_bounds__"))
    });
    let limits = if is_bounded { &BLOCK_LIMITS[..] } else { &BLOCK_LIMITS[..1] };
    Some(limits.iter().flat_map(|threads| sums.iter().map(move |sum| threads * sum)).collect())
}

fn has_one_group(entry: &Entry) -> bool {
    entry.clang_release().is_some_and(|release| release <= LAST_WITH_ONE_GROUP)
}

/// `fuel` is for types that contain themselves.
fn natural_alignment(ty: &Type, fuel: &mut u32) -> u64 {
    *fuel = fuel.saturating_sub(1);
    match ty.kind() {
        _ if *fuel == 0 => 1,
        Kind::Array { element, .. } => natural_alignment(element, fuel),
        Kind::Record(record) => {
            record.members.iter().map(|member| natural_alignment(&member.ty, fuel)).fold(1, u64::max)
        }
        _ => ty.size().clamp(1, WIDEST_ACCESS),
    }
}

/// The variables that each function's own code uses. Only the source tells that of those outside functions.
fn uses(
    module: &Module,
    variables: &[Variable],
    only_mentioned: bool,
    read: Reading<'_>,
) -> BTreeMap<FunctionId, Group> {
    let mut by_owner: BTreeMap<Option<&str>, Group> = BTreeMap::new();
    for (index, variable) in variables.iter().enumerate() {
        by_owner.entry(variable.owner.as_deref()).or_default().insert(index);
    }
    let used_by = |heading: &Heading| {
        let owners = heading.inlines.iter().chain([&heading.symbol]).map(|symbol| Some(symbol.as_str()));
        let visible = owners.chain([None]).filter_map(|owner| by_owner.get(&owner)).flatten().copied();
        let mut is_mentioned = |name: &str| {
            heading.lines.iter().any(|&(file, line)| {
                let text = module
                    .files
                    .get(file as usize)
                    .filter(|file| !report::is_toolkit(file))
                    .map(|file| read(file));
                text.is_some_and(|text| {
                    text.get((line as usize).wrapping_sub(1)).is_some_and(|line| mentions(line, name))
                })
            })
        };
        let is_used = |&index: &usize| {
            (variables[index].owner.is_some() && !only_mentioned) || is_mentioned(&variables[index].name)
        };
        (heading.id, visible.filter(is_used).collect())
    };
    module.functions.iter().map(used_by).collect()
}

struct Packer<'a> {
    variables: &'a [Variable],
    uses: BTreeMap<FunctionId, Group>,
    module: &'a Module,
    linked: &'a Linked,
}

impl Packer<'_> {
    fn used_by<'f>(&self, functions: impl IntoIterator<Item = &'f FunctionId>) -> Group {
        functions.into_iter().filter_map(|function| self.uses.get(function)).flatten().copied().collect()
    }

    /// What a kernel's memory may be made of: first the variables that have one address in all kernels, then its own.
    fn groupings(&self, kernel: &SharedUse) -> Vec<[Group; 2]> {
        let (direct, indirect) = (self.used_by([&kernel.kernel]), self.used_by(&kernel.callees));
        let all = &direct | &indirect;
        let after = |common: Group| [common.clone(), &all - &common];
        if self.variables.first().is_some_and(|first| has_one_group(&first.entry)) {
            let functions = self.module.functions.iter().filter(|heading| !heading.is_kernel);
            return vec![after(self.used_by(functions.map(|heading| &heading.id))), after(Group::new())];
        }
        vec![after(Some(self.common()).filter(|common| !common.is_disjoint(&indirect)).unwrap_or_default())]
    }

    /// The variable that most kernels reach through calls, and those that several of the same kernels and no other do.
    fn common(&self) -> Group {
        let mut users: BTreeMap<usize, BTreeSet<FunctionId>> = BTreeMap::new();
        for kernel in &self.linked.kernels {
            for variable in self.used_by(&kernel.callees) {
                users.entry(variable).or_default().insert(kernel.kernel);
            }
        }
        users.retain(|_, kernels| kernels.len() > 1);
        let root = users
            .iter()
            .max_by_key(|&(&index, kernels)| (kernels.len(), Reverse(self.variables[index].size)));
        let Some((_, widest)) = root else { return Group::new() };
        users.iter().filter(|(_, kernels)| kernels.is_subset(widest)).map(|(&index, _)| index).collect()
    }

    /// The offset of each variable, if they come to one of these totals once their end is aligned.
    fn pack(&self, groups: &[Group], totals: &BTreeSet<u64>) -> Option<Vec<(usize, u64)>> {
        let (mut placed, mut start) = (Vec::new(), 0u64);
        for group in groups {
            let widest =
                |of: fn(&Variable) -> u64| group.iter().map(|&it| of(&self.variables[it])).fold(1, u64::max);
            start = start.next_multiple_of(widest(|variable| variable.alignment));
            let (mut left, mut end) = (group.clone(), 0u64);
            // The next is the one that needs the least padding, and of those the most aligned and then the largest.
            let rank = |index: usize, end: u64| {
                let Variable { alignment, size, .. } = self.variables[index];
                (end.next_multiple_of(alignment), Reverse((alignment, size)), index)
            };
            while let Some((offset, _, index)) = left.iter().map(|&index| rank(index, end)).min() {
                left.remove(&index);
                placed.push((index, start + offset));
                end = offset + self.variables[index].size;
            }
            start += end.next_multiple_of(widest(|variable| variable.natural_alignment));
        }
        (0..=WIDEST_ACCESS.ilog2())
            .any(|power| totals.contains(&start.next_multiple_of(1 << power)))
            .then_some(placed)
    }
}
