//! The names that people use for mangled symbols.

use std::fmt;

use cpp_demangle::{DemangleOptions, Symbol};

/// A longer name stays mangled. Each of a symbol's references to an earlier part can double its length.
const LONGEST_NAME: usize = 256 << 10;

/// The forms of one symbol's name. For a name that is not mangled they are all the same.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Name {
    /// With scopes, template arguments and parameters: `void image::blur<float>(float*, int)`.
    pub full: String,
    /// With scopes and template arguments: `image::blur<float>`.
    pub qualified: String,
    /// With none of them: `blur`.
    pub base: String,
}

impl Name {
    /// The types of a function's parameters, as C++ spells them. A name that is not mangled has none.
    pub fn parameter_types(&self) -> Vec<&str> {
        let Some(list) = self.full.strip_suffix(')') else { return Vec::new() };
        let (mut types, mut depth, mut end) = (Vec::new(), 0usize, list.len());
        for (at, character) in list.char_indices().rev() {
            match character {
                ',' | '(' if depth == 0 => {
                    types.push(list[at + 1..std::mem::replace(&mut end, at)].trim());
                    if character == '(' {
                        break;
                    }
                }
                '>' | ')' | '}' | ']' => depth += 1,
                '<' | '(' | '{' | '[' => depth = depth.saturating_sub(1),
                _ => {}
            }
        }
        types.into_iter().rev().filter(|name| !name.is_empty()).collect()
    }
}

pub fn demangle(symbol: &str) -> Name {
    let (full, qualified) = demangle_rust(symbol)
        .or_else(|| demangle_cpp(symbol))
        .unwrap_or_else(|| (symbol.to_owned(), symbol.to_owned()));
    let base = base_of(&qualified);
    Name { full, qualified, base }
}

/// How loosely a symbol answers to what a user typed, if it does: by its mangled, full, qualified or base name,
/// and then by one of those without its outer scopes.
pub fn name_distance(symbol: &str, typed: &str) -> Option<usize> {
    let squeezed = |name: &str| name.trim_start_matches("void ").replace(' ', "");
    let (typed, name) = (squeezed(typed), demangle(symbol));
    let forms = [symbol, &name.full, &name.qualified, &name.base].map(squeezed);
    let is_in_a_scope = || forms.iter().any(|form| form.ends_with(&format!("::{typed}")));
    forms.iter().position(|form| *form == typed).or_else(|| is_in_a_scope().then_some(forms.len()))
}

/// The types of a C++ function's parameters, without their qualifiers: `float*` for `const float* __restrict__`.
pub fn bare_parameter_types(symbol: &str) -> Option<Vec<String>> {
    demangle_cpp(symbol)?;
    let bare = |parameter: &str| {
        let spaced = parameter.replace('*', " *");
        let words =
            spaced.split_whitespace().filter(|word| !["const", "volatile", "restrict"].contains(word));
        words.collect::<Vec<_>>().join(" ").replace(" *", "*")
    };
    Some(demangle(symbol).parameter_types().into_iter().map(bare).collect())
}

fn demangle_rust(symbol: &str) -> Option<(String, String)> {
    let demangled = rustc_demangle::try_demangle(symbol).ok()?;
    let name = format!("{demangled:#}");
    // A C++ variable in a namespace also parses as a legacy Rust symbol, but has no hash to drop.
    (symbol.starts_with("_R") || name != demangled.to_string()).then(|| (name.clone(), name))
}

fn demangle_cpp(symbol: &str) -> Option<(String, String)> {
    // With -rdc, nvcc puts `__nv_static_N__FILE_` before the mangled name of a static function.
    let start = if symbol.starts_with("__nv_static_") { symbol.find("__Z")? + 1 } else { 0 };
    // Without this test a kernel named `f` would be read as the type `float`.
    let mangled = Some(&symbol[start..]).filter(|name| name.starts_with("_Z"))?;
    let parsed = Symbol::new(mangled).ok()?;
    let spell = |options: DemangleOptions| {
        let mut name = Bounded::default();
        parsed.structured_demangle(&mut name, &options).ok().map(|()| without_abi_tags(&name.0))
    };
    Some((spell(DemangleOptions::new())?, spell(DemangleOptions::new().no_params().no_return_type())?))
}

/// Text that refuses to grow beyond [`LONGEST_NAME`].
#[derive(Default)]
struct Bounded(String);

impl fmt::Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0 += text;
        if self.0.len() > LONGEST_NAME { Err(fmt::Error) } else { Ok(()) }
    }
}

/// No source spells them, and Numba's are a hundred characters of encoded options.
fn without_abi_tags(name: &str) -> String {
    let mut parts = name.split("[abi:");
    let first = parts.next().unwrap_or_default();
    parts.fold(first.to_owned(), |kept, part| kept + part.split_once(']').map_or(part, |(_, rest)| rest))
}

/// The last component of a qualified name, without its template arguments.
fn base_of(qualified: &str) -> String {
    let mut base = String::new();
    let mut depth = 0usize;
    for (at, character) in qualified.char_indices() {
        if depth == 0 && base == "operator" && !character.is_alphanumeric() && character != '_' {
            let rest = &qualified[at..];
            // A lambda inside an operator has further components.
            if !rest.contains("}::") {
                return base + rest.strip_prefix("()").map_or(rest, |_| "()");
            }
        }
        match character {
            '<' | '(' | '{' | '[' => depth += 1,
            '>' | ')' | '}' | ']' => depth = depth.saturating_sub(1),
            ':' if depth == 0 => base.clear(),
            _ if depth == 0 => base.push(character),
            _ => {}
        }
    }
    match base.trim() {
        "" => qualified.to_owned(),
        base => base.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parameters_are_split_only_at_the_outermost_commas() {
        let name = demangle("_Z1k4PairIifEPFviiEj");
        assert_eq!(name.parameter_types(), ["Pair<int, float>", "void (*)(int, int)", "unsigned int"]);
        assert!(demangle("_Z1kv").parameter_types().is_empty() && demangle("k").parameter_types().is_empty());
    }

    #[test]
    fn a_template_in_a_namespace_has_three_forms() {
        let name = demangle("_ZN5image4blurIfEEvPT_i");
        assert_eq!(name.full, "void image::blur<float>(float*, int)");
        assert_eq!(name.qualified, "image::blur<float>");
        assert_eq!(name.base, "blur");
    }

    #[test]
    fn abi_tags_are_left_out() {
        assert_eq!(demangle("_ZN8__main__5saxpyB2v1B4cw51Ef").full, "__main__::saxpy(float)");
    }

    #[test]
    fn bare_parameter_types_have_no_qualifiers() {
        assert_eq!(
            bare_parameter_types("_Z1kIfEvPKT_4PairIijEPPj").unwrap(),
            ["float*", "Pair<int, unsigned int>", "unsigned int**"]
        );
        assert_eq!([bare_parameter_types("_Z1kv"), bare_parameter_types("k")], [Some(Vec::new()), None]);
    }

    #[test]
    fn base_names_drop_scopes_and_keep_operators() {
        for (symbol, base) in [
            ("f", "f"),
            ("_ZN12_GLOBAL__N_14fillEPi", "fill"),
            ("_ZZ6reducePfE4tile", "tile"),
            ("_ZN4SpanixEi", "operator[]"),
            ("_ZN3VecltERKS_", "operator<"),
            ("_ZZ4mainENKUliE_clEi", "operator()"),
            ("_ZN7kernels3add17h0123456789abcdefE", "add"),
            ("__nv_static_26__85f2b1a0_5_a_cu_1f2e3d4c__Z4fillPi", "fill"),
        ] {
            assert_eq!(demangle(symbol).base, base, "{symbol}");
        }
    }
}
