//! The metadata from which LLVM makes DWARF line tables, inlined calls included.

use std::collections::HashMap;
use std::fmt::Write;

use ptx::source::Place;

use crate::ir::quoted;

/// Nodes are named by their index. The first is the compile unit.
pub struct Lines {
    nodes: Vec<String>,
    known: HashMap<String, usize>,
    subprograms: HashMap<String, usize>,
}

impl Lines {
    pub fn new(file: &str) -> Self {
        let unit = "distinct !DICompileUnit(language: DW_LANG_C_plus_plus_14, file: !1, \
                    producer: \"warpglass compile\", emissionKind: FullDebug)";
        let mut lines = Self { nodes: vec![unit.into()], known: HashMap::new(), subprograms: HashMap::new() };
        lines.file(file);
        lines
    }

    fn node(&mut self, text: String) -> usize {
        *self.known.entry(text).or_insert_with_key(|text| {
            self.nodes.push(text.clone());
            self.nodes.len() - 1
        })
    }

    fn file(&mut self, path: &str) -> usize {
        self.node(format!("!DIFile(filename: {}, directory: \"\")", quoted(path)))
    }

    /// The function with this symbol, which is taken to start where it is first seen.
    pub fn subprogram(&mut self, symbol: &str, place: &Place) -> usize {
        if let Some(&known) = self.subprograms.get(symbol) {
            return known;
        }
        let (file, ty) = (self.file(&place.file), self.node("!DISubroutineType(types: !{})".into()));
        let (name, linkage, line) = (quoted(symbols::demangle(symbol).base), quoted(symbol), place.line);
        let node = self.node(format!(
            "distinct !DISubprogram(name: {name}, linkageName: {linkage}, file: !{file}, line: {line}, \
             scopeLine: {line}, type: !{ty}, spFlags: DISPFlagDefinition, unit: !0)"
        ));
        self.subprograms.insert(symbol.into(), node);
        node
    }

    /// A place in a function, which may have been inlined at another location.
    pub fn location(&mut self, symbol: &str, place: &Place, call: Option<usize>) -> usize {
        let (function, file) = (self.subprogram(symbol, place), self.file(&place.file));
        let scope =
            self.node(format!("!DILexicalBlockFile(scope: !{function}, file: !{file}, discriminator: 0)"));
        let column = u16::try_from(place.column).unwrap_or(0);
        let call = call.map(|call| format!(", inlinedAt: !{call}")).unwrap_or_default();
        self.node(format!("!DILocation(line: {}, column: {column}, scope: !{scope}{call})", place.line))
    }

    pub fn text(&self) -> String {
        let mut text = String::from("!llvm.dbg.cu = !{!0}\n");
        for (index, node) in self.nodes.iter().enumerate() {
            _ = writeln!(text, "!{index} = {node}");
        }
        text
    }

    /// The first number that no node has.
    pub fn end(&self) -> usize {
        self.nodes.len()
    }
}
