//! The names that the source uses, from those that compilers record.

use report::text::printable;

use super::entry::Entry;

const ANONYMOUS: &str = "(anonymous namespace)";

/// The parts of a text between separators that stand outside all brackets.
pub fn split_outside_brackets<'a>(text: &'a str, separator: &str) -> Vec<&'a str> {
    let (mut parts, mut start, mut depth) = (Vec::new(), 0, 0usize);
    for (at, character) in text.char_indices() {
        match character {
            '<' | '(' | '{' | '[' => depth += 1,
            '>' | ')' | '}' | ']' => depth = depth.saturating_sub(1),
            _ if depth == 0 && at >= start && text[at..].starts_with(separator) => {
                parts.push(&text[start..at]);
                start = at + separator.len();
            }
            _ => {}
        }
    }
    parts.push(&text[start..]);
    parts
}

/// A qualified name, outermost scope first.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Path(pub Vec<String>);

impl Path {
    /// Without the parameters of functions, and without the scopes that nvcc invents.
    pub fn parse(name: &str) -> Path {
        let part = |part: &str| match part.trim() {
            "" => None,
            part if part.starts_with("_INTERNAL_") => None,
            part if part.starts_with("_GLOBAL__N_") || part == ANONYMOUS => Some(ANONYMOUS.to_owned()),
            part if part.starts_with('{') => Some(part.to_owned()),
            part => part.split('(').next().map(str::to_owned),
        };
        Path(split_outside_brackets(name, "::").into_iter().filter_map(part).collect())
    }

    pub fn of_symbol(symbol: &str) -> Path {
        Path::parse(&printable(&symbols::demangle(symbol).qualified))
    }

    /// nvcc records no namespaces, but gives some entries mangled names. Other compilers nest the entries.
    pub fn of(entry: &Entry) -> Option<Path> {
        let name = entry.name()?;
        let is_variable = entry.tag() == gimli::DW_TAG_variable;
        let symbol = if is_variable { entry.symbol()? } else { name.clone() };
        if symbol.starts_with("_Z") {
            return Some(Path::of_symbol(&symbol));
        }
        let is_stray = is_variable && entry.function().is_some_and(|function| function.symbol().is_none());
        let mut path = match is_stray.then(|| super::amd::owner(entry)?.symbol()).flatten() {
            Some(owner) => Path::of_symbol(&owner),
            None => Path::around(&entry.descriptions().last()?, is_variable),
        };
        path.0.push(name);
        Some(path)
    }

    /// The scopes that hold an entry, with or without its function and those around that.
    pub fn around(entry: &Entry, with_functions: bool) -> Path {
        let scopes =
            entry.ancestors().take_while(|scope| with_functions || scope.tag() != gimli::DW_TAG_subprogram);
        let name = |scope: Entry| match scope.tag() {
            gimli::DW_TAG_compile_unit => None,
            gimli::DW_TAG_enumeration_type if !scope.has(gimli::DW_AT_enum_class) => None,
            gimli::DW_TAG_namespace => scope.name().or(Some(ANONYMOUS.to_owned())),
            _ => scope.name(),
        };
        let mut names: Vec<_> = scopes.filter_map(name).collect();
        names.reverse();
        Path(names)
    }

    pub fn last(&self) -> &str {
        self.0.last().map_or("", String::as_str)
    }

    pub fn text(&self) -> String {
        self.0.join("::")
    }

    /// What is compared when a name is looked up: no spaces, and no scopes that cannot be typed.
    pub fn key(&self) -> Vec<String> {
        self.0.iter().filter(|part| *part != ANONYMOUS).map(|part| part.replace(' ', "")).collect()
    }
}

/// The symbol of a static variable inside the function with another.
pub fn static_in(function: &str, name: &str) -> String {
    let scope =
        function.strip_prefix("_Z").map_or_else(|| format!("{}{function}", function.len()), str::to_owned);
    format!("_ZZ{scope}E{}{name}", name.len())
}

/// Whether a symbol is that of a static variable inside the function with another.
pub fn is_static_of(variable: &str, function: &str) -> bool {
    let mangled = |symbol: &str| symbol.find("_Z").map(|start| symbol[start + 2..].to_owned());
    let function = mangled(function).unwrap_or_else(|| format!("{}{function}", function.len()));
    mangled(variable).is_some_and(|variable| variable.starts_with(&format!("Z{function}E")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mangled_name_gives_the_scopes_of_the_source() {
        for (symbol, path) in [
            ("_ZN3geo3Dir4DownE", "geo::Dir::Down"),
            ("_ZZN2ns1fEiE3cnt", "ns::f::cnt"),
            ("_ZN13_INTERNAL_abc3geo14_GLOBAL__N__ab3hidE", "geo::(anonymous namespace)::hid"),
            ("tab", "tab"),
        ] {
            assert_eq!(Path::of_symbol(symbol).text(), path);
        }
    }

    #[test]
    fn a_static_belongs_only_to_its_own_function() {
        assert!(is_static_of("_ZZN2ns1fEiE3cnt", "_ZN2ns1fEi"));
        assert!(is_static_of("_ZZ4scanE4tile", "scan"));
        assert!(!is_static_of("_ZZ1fiiE3cnt", "_Z1fi"));
    }
}
