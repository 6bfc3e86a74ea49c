//! Types as C++ spells them, for `whatis` and `ptype`.

use std::fmt;

use machine::fault::Space;

use super::types::{Enum, Kind, Member, Position, Record, Type};

/// ROCgdb's names for the address spaces, which stand before a `#`. Global addresses are generic ones.
pub const AMD_SPACES: [(&str, Option<Space>); 4] = [
    ("local", Some(Space::Shared)),
    ("private_lane", Some(Space::Local)),
    ("global", None),
    ("generic", None),
];

/// cuda-gdb's names for the state spaces, which follow an `@`.
pub const SPACES: [(&str, Space); 5] = [
    ("global", Space::Global),
    ("shared", Space::Shared),
    ("local", Space::Local),
    ("constant", Space::Constant),
    ("parameter", Space::Parameter),
];

const INDENT: &str = "    ";
/// How deeply anonymous records are listed inside others.
const MAX_LEVEL: usize = 3;

#[derive(Clone, Copy, PartialEq)]
enum Detail {
    Name,
    /// That of a member this many levels in, whose type is listed only if it has no name.
    Member(usize),
    Full,
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&declare(self, &[], "", Detail::Name))
    }
}

impl Type {
    /// With typedefs resolved, and members or enumerators listed.
    pub fn in_full(&self) -> String {
        declare(self, &[], "", Detail::Full)
    }
}

fn spaced<'a>(words: impl IntoIterator<Item = &'a str>) -> String {
    words.into_iter().filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

/// Wraps a type around a declarator, from the inside out as C does.
fn declare(ty: &Type, qualifiers: &[&str], declarator: &str, detail: Detail) -> String {
    let indirect = |mark: &str, target: &Type, inherited: &[&str]| {
        let inner = match qualifiers {
            [] => format!("{mark}{declarator}"),
            _ => spaced([mark, &qualifiers.join(" "), declarator]),
        };
        let binds_tighter = matches!(shown(target, detail), Kind::Array { .. } | Kind::Function { .. });
        declare(target, inherited, &if binds_tighter { format!("({inner})") } else { inner }, detail)
    };
    let name = match ty.declared() {
        Kind::Alias { target, .. } if detail == Detail::Full => {
            return declare(target, qualifiers, declarator, detail);
        }
        Kind::Qualified { qualifier, target } => {
            let mut all = [qualifiers, &[qualifier]].concat();
            all.sort_by_key(|&word| {
                ["const", "volatile", "__restrict__"].iter().position(|&known| known == word)
            });
            all.dedup();
            return declare(target, &all, declarator, detail);
        }
        Kind::Pointer { target, space, .. } => {
            let name =
                SPACES.iter().find(|entry| Some(entry.1) == *space).map(|entry| format!("@{}", entry.0));
            return indirect("*", target, name.as_deref().as_slice());
        }
        Kind::Reference { target, is_rvalue } => {
            return indirect(if *is_rvalue { "&&" } else { "&" }, target, &[]);
        }
        Kind::Array { element, count } => {
            let count = count.map(|count| count.to_string()).unwrap_or_default();
            return declare(element, qualifiers, &format!("{declarator}[{count}]"), detail);
        }
        Kind::Function { result, parameters } => {
            let list: Vec<_> = parameters.iter().map(Type::to_string).collect();
            let list = if list.is_empty() { "void".to_owned() } else { list.join(", ") };
            return declare(result, &[], &format!("{declarator}({list})"), detail);
        }
        Kind::Void => "void".to_owned(),
        Kind::Base { name, .. } | Kind::Alias { name, .. } | Kind::Unknown(name) => name.clone(),
        Kind::Untyped { .. } => "<data variable, no debug info>".to_owned(),
        Kind::Record(record) => match (&record.name, detail) {
            (_, Detail::Full) => list_record(record, 0),
            (Some(name), _) => name.clone(),
            (None, Detail::Member(level)) if level <= MAX_LEVEL => list_record(record, level),
            (None, _) => format!("{} {{...}}", record.keyword),
        },
        Kind::Enum(enumeration) => match (&enumeration.name, detail) {
            (Some(name), Detail::Name | Detail::Member(_)) => name.clone(),
            (None, Detail::Name) => "enum {...}".to_owned(),
            _ => list_enum(enumeration),
        },
    };
    spaced([&qualifiers.join(" "), &name, declarator])
}

/// The part of a type that its spelling will show.
fn shown(ty: &Type, detail: Detail) -> &Kind {
    match ty.declared() {
        Kind::Qualified { target, .. } => shown(target, detail),
        Kind::Alias { target, .. } if detail == Detail::Full => shown(target, detail),
        kind => kind,
    }
}

fn list_record(record: &Record, level: usize) -> String {
    let (bases, fields): (Vec<&Member>, Vec<&Member>) =
        record.members.iter().partition(|member| member.is_base);
    let base = |member: &&Member| {
        let is_virtual = matches!(member.position, Position::Virtual(_));
        spaced([member.access, if is_virtual { "virtual" } else { "" }, &member.ty.to_string()])
    };
    let bases = bases.iter().map(base).collect::<Vec<_>>().join(", ");
    let colon = if bases.is_empty() { "" } else { ":" };
    let mut text = spaced([record.keyword, record.name.as_deref().unwrap_or(""), colon, &bases, "{\n"]);
    let margin = INDENT.repeat(level);
    if fields.is_empty() && bases.is_empty() {
        let note = if record.size.is_some() { "no data fields" } else { "incomplete type" };
        text += &format!("{margin}{INDENT}<{note}>\n");
    }
    let usual = if record.keyword == "class" { "private" } else { "public" };
    let has_sections = fields.iter().any(|field| field.access != usual);
    let mut section = "";
    for field in fields {
        if has_sections && section != field.access {
            section = field.access;
            text += &format!("{margin}  {section}:\n");
        }
        let declaration = declare(&field.ty, &[], &field.name, Detail::Member(level + 1));
        text += &match field.position {
            Position::Static(_) => format!("{margin}{INDENT}static {declaration};\n"),
            Position::Bits(_, bits) => format!("{margin}{INDENT}{declaration} : {};\n", bits.width),
            _ => format!("{margin}{INDENT}{declaration};\n"),
        };
    }
    text + &margin + "}"
}

fn list_enum(enumeration: &Enum) -> String {
    let mut next = 0;
    let item = |(name, value): &(String, i128)| match std::mem::replace(&mut next, value.wrapping_add(1)) {
        expected if expected == *value => name.clone(),
        _ => format!("{name} = {value}"),
    };
    let items = enumeration.enumerators.iter().map(item).collect::<Vec<_>>().join(", ");
    let keyword = if enumeration.is_scoped { "enum class" } else { "enum" };
    let underlying = enumeration.underlying.as_ref().map(|ty| format!(": {ty}")).unwrap_or_default();
    spaced([keyword, enumeration.name.as_deref().unwrap_or(""), &underlying, &format!("{{{items}}}")])
}
