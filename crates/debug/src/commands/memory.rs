//! Raw memory, what an address points into, and registers.

use machine::fault::Space;
use report::numbers::{counted, thousands};

use super::table::{Command, Takes, command};
use super::{Context, arguments};
use crate::inspect::{Named, Style};
use crate::session::{Position, Region, Result, refuse};
use crate::target::{Object, ObjectKind};
use crate::value::Format;

pub(super) const COMMANDS: &[Command] = &[
    command(
        "x",
        "[/COUNT FORMAT SIZE] [ADDRESS]",
        examine,
        "Examine memory of any space.\n\
         FORMAT is x, z, d, u, o, t, c, f, a, s or i, and SIZE is b, h, w or g, as in `x/8fw \
         out`.\n\
         For HIP, ADDRESS may be local#OFFSET in LDS or private_lane#OFFSET in private memory.",
    )
    .takes(Takes::Expression)
    .goes_on(),
    command(
        "xinfo",
        "ADDRESS",
        xinfo,
        "Say what an address points into, and where that was allocated and freed.",
    )
    .takes(Takes::Expression),
    command(
        "info registers",
        "[NAME...]",
        |c, a| registers(c, a, false),
        "Show the registers that the selected frame has written, or the named ones.\n\
         For HIP, a NAME may be one of the groups scalar, vector, system and general.",
    )
    .or(&["r"]),
    command(
        "info all-registers",
        "",
        |c, a| registers(c, a, true),
        "Show every register of the selected frame.",
    ),
];

fn examine(context: &mut Context, text: &str) -> Result<()> {
    let mut lines = Vec::new();
    let outcome = context.session.inspector().examine(&mut context.state.examiner, text, &mut lines);
    lines.iter().for_each(|line| context.say(line));
    Ok(outcome?)
}

fn xinfo(context: &mut Context, text: &str) -> Result<()> {
    let address = context.session.address_of(arguments::required(text, "an address")?)?;
    match context.session.region_of(address)? {
        Region::Object(object) => describe_object(context, address, &object),
        Region::Local { address: start, size, function, .. } => {
            let space = if context.session.platform().is_cuda() { "local" } else { "private" };
            say_extent(
                context,
                address,
                start,
                size,
                &format!("the focused thread's {space} memory in {function}"),
            );
        }
        Region::Code(pc) => {
            let name = context.function_name(pc.function());
            let line =
                context.session.positions_at(pc)?.first().map(|at| format!(", at {}", context.place(at)));
            context.say(format!(
                "{address:#x} is instruction {} of {name}{}",
                pc.index(),
                line.unwrap_or_default()
            ));
        }
        Region::Nothing(_) if address == 0 => context.say("0x0 is a null pointer"),
        Region::Nothing(Space::Global) => {
            context.say(format!(
                "{address:#x} is not in or near any allocation; it may be ordinary host memory"
            ));
        }
        Region::Nothing(space) => {
            let space = format!("{space:?}").to_lowercase();
            context
                .say(format!("{address:#x} is a {space} address, but the focused thread has nothing there"));
        }
    }
    Ok(())
}

fn describe_object(context: &mut Context, address: u64, object: &Object) {
    let space = match object.kind {
        ObjectKind::Global => "global memory",
        ObjectKind::Constant => "constant memory",
        ObjectKind::Heap => "the device heap",
        ObjectKind::Managed => "managed memory",
        ObjectKind::Mapped => "mapped host memory",
        ObjectKind::Shared => "shared memory",
        ObjectKind::DynamicShared => "dynamic shared memory",
        ObjectKind::Parameter(_) => "parameter memory",
    };
    let what = match (&object.symbol, object.kind) {
        (_, ObjectKind::Parameter(index)) => format!("kernel parameter {}", u64::from(index) + 1),
        (Some(symbol), _) => format!("the variable `{}`", symbols::demangle(symbol).base),
        (None, _) if object.freed_by.is_some() => "a freed allocation".into(),
        (None, ObjectKind::Shared) => "the kernel's variables".into(),
        (None, _) => "an allocation".into(),
    };
    say_extent(context, address, object.address, object.size, &format!("{what} in {space}"));
    for (verb, call) in [("allocated", &object.made_by), ("freed", &object.freed_by)] {
        let Some((function, frames)) = call else { continue };
        let at = match report::user_frame(frames).and_then(|frame| frame.location()) {
            Some((file, line)) => format!(" at {}", context.place(&Position { file: file.to_owned(), line })),
            None => frames
                .first()
                .and_then(|frame| Some(format!(" in {}", frame.function.as_ref()?)))
                .unwrap_or_default(),
        };
        context.say(format!("  {verb} by {function}{at}"));
    }
}

fn say_extent(context: &mut Context, address: u64, start: u64, size: u64, what: &str) {
    let relation = match address.checked_sub(start) {
        None => format!("{} before the start of", counted(start - address, "byte")),
        Some(offset) if offset < size => format!("at offset {} of", thousands(offset)),
        Some(offset) => format!("{} past the end of", counted(offset - size, "byte")),
    };
    context.say(format!("{address:#x} is {relation} {what}"));
    context.say(format!("  {} from {start:#x} to {:#x}", counted(size, "byte"), start.saturating_add(size)));
    if let Some(symbol) = context.session.inspector().symbol_at(address) {
        context.say(format!("  symbol <{symbol}>"));
    }
}

/// Whether one of AMD's registers is in a group. A mask of 32 lanes also goes by the name of its low half.
fn is_in(register: &Named, group: &str) -> bool {
    let is_numbered = register.name.ends_with(|last: char| last.is_ascii_digit()) && register.name != "m0";
    match group {
        "general" => true,
        "vector" => register.value.is_array(),
        "scalar" => is_numbered && !register.value.is_array(),
        "system" => !is_numbered,
        _ => !is_numbered && register.value.size() == 4 && group.strip_suffix("_lo") == Some(&register.name),
    }
}

fn registers(context: &mut Context, names: &str, shows_unwritten: bool) -> Result<()> {
    let frame = context.session.selected_frame().or_else(|_| refuse("The program has no registers now."))?;
    let (device, is_hip) = (frame.on_device()?, !context.session.platform().is_cuda());
    let mut inspector = context.session.inspector_in(Some(device));
    let registers = inspector.registers()?;
    let mut line = |register: &Named| match register.value.bytes() {
        Ok(bytes) if !register.value.is_array() => {
            let bits = bytes.iter().rev().fold(0u64, |bits, &byte| bits << 8 | u64::from(byte));
            let natural = inspector.show(&register.value, None, Style::Listed);
            format!("{:<14} {:<20}{natural}", register.name, format!("{bits:#x}"))
        }
        _ => format!(
            "{:<14} {}",
            register.name,
            inspector.show(&register.value, Some(Format::Hex), Style::Listed)
        ),
    };
    let (pc, function) = (device.frame.pc, symbols::demangle(&device.frame.code.symbol).qualified);
    let offset = pc.index() as u64 * crate::target::Pc::STRIDE;
    let pc_line = format!("{:<14} {:<20}{:#x} <{function}+{offset}>", "pc", format!("{:#x}", pc.0), pc.0);

    let mut lines = Vec::new();
    if names.is_empty() {
        lines.push(pc_line.clone());
        lines.extend(
            registers.iter().filter(|each| shows_unwritten || each.value.bytes().is_ok()).map(&mut line),
        );
    }
    for name in names.split_whitespace().map(|name| name.trim_start_matches(['$', '%'])) {
        let known = lines.len();
        lines.extend((name == "pc").then(|| pc_line.clone()));
        let is_named =
            |each: &&Named| each.name.trim_start_matches('%') == name || (is_hip && is_in(each, name));
        lines.extend(registers.iter().filter(is_named).map(&mut line));
        if lines.len() == known {
            return refuse(format!("Invalid register `{name}'"));
        }
    }
    lines.iter().for_each(|line| context.say(line));
    Ok(())
}
