//! Gives the PTX inside a cubin its `.loc` and `.file` directives back.
//!
//! The assembler blanks them, but leaves two tables over the machine code: one to PTX lines and
//! one to source lines. Joined on address, they give the source of each PTX line that produced code.

use rustc_hash::FxHashMap;

use object::{Object, ObjectSection};

use super::cubin::Cubin;
use super::line_table::{LineTable, Row};
use crate::syntax::MAX_INLINING;

/// The section that a row means when it names none.
const DEFAULT_PTX_SECTION: &str = ".nv_debug_ptx_txt";
/// Stands for the start of the cubin's `.debug_str`.
const NAMES_LABEL: &str = "$L__cubin_debug_str";

#[derive(Default)]
pub struct SourceLines {
    /// The directives for a line of a PTX section.
    directives: FxHashMap<String, FxHashMap<u64, String>>,
    files: Vec<String>,
    names: Vec<u8>,
}

impl SourceLines {
    pub fn read(cubin: &Cubin<'_>) -> Option<Self> {
        let to_ptx = LineTable::read(cubin, ".nv_debug_line_sass")?;
        let to_source = LineTable::read(cubin, ".debug_line")?;
        let source_rows: FxHashMap<_, _> =
            to_source.sequences.iter().map(|sequence| (sequence.symbol, &sequence.rows)).collect();
        let mut directives = FxHashMap::<String, FxHashMap<u64, String>>::default();
        for sequence in &to_ptx.sequences {
            let Some(sources) = source_rows.get(&sequence.symbol) else { continue };
            for row in &sequence.rows {
                let section = row.file.and_then(|file| to_ptx.files.get(file));
                let section = section.map_or(DEFAULT_PTX_SECTION, String::as_str);
                let covering = sources.partition_point(|source| source.address <= row.address).checked_sub(1);
                if let Some(source) = covering {
                    let lines = directives.entry(section.to_owned()).or_default();
                    lines.entry(row.line).or_insert_with(|| loc_chain(sources, source));
                }
            }
        }
        let names = cubin.section_by_name(".debug_str").and_then(|section| section.data().ok());
        Some(Self { directives, files: to_source.files, names: names.unwrap_or_default().to_vec() })
    }

    /// Joins the lines of a PTX section into a module. Directives share the line of their
    /// instruction, so that PTX line numbers stay those of the original.
    pub fn annotate<'a>(&self, section: &str, lines: impl Iterator<Item = &'a [u8]>) -> Vec<u8> {
        let directives = self.directives.get(section);
        let mut text = Vec::new();
        let mut between_statements = false;
        for (line, number) in lines.zip(1..) {
            let code = without_comment(line).trim_ascii();
            let starts_instruction =
                code.first().is_some_and(|&first| first.is_ascii_lowercase() || first == b'@');
            if let Some(directives) = directives.and_then(|lines| lines.get(&number))
                && between_statements
                && starts_instruction
            {
                text.extend_from_slice(directives.as_bytes());
            }
            if let Some(last) = code.last() {
                between_statements = b";:{}".contains(last);
            }
            text.extend_from_slice(line);
            text.push(b'\n');
        }
        if directives.is_some() {
            text.extend_from_slice(self.tables().as_bytes());
        }
        text
    }

    fn tables(&self) -> String {
        let files = self.files.iter().zip(1..).map(|(path, index)| {
            format!(
                ".file {index} \"{}\"\n",
                path.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\012")
            )
        });
        let names: String = self.names.iter().map(|byte| format!("{byte},")).collect();
        files.chain([format!(".section .debug_str {{ {NAMES_LABEL}: .b8 {names}0 }}\n")]).collect()
    }
}

fn without_comment(line: &[u8]) -> &[u8] {
    &line[..memchr::memmem::find(line, b"//").unwrap_or(line.len())]
}

/// The `.loc` of a row, after those of the calls through which it was inlined.
fn loc_chain(rows: &[Row], index: usize) -> String {
    let position = |row: &Row| {
        let clamp = |number| u32::try_from(number).unwrap_or(0);
        format!("{} {} {}", row.file.map_or(0, |file| file + 1), clamp(row.line), clamp(row.column))
    };
    let chain =
        std::iter::successors(Some(&rows[index]), |row| row.inlined.map(|call| &rows[call.call_site]));
    let directive = |row: &Row| match row.inlined {
        Some(call) => format!(
            ".loc {}, function_name {NAMES_LABEL}+{}, inlined_at {} ",
            position(row),
            call.name_offset,
            position(&rows[call.call_site])
        ),
        None => format!(".loc {} ", position(row)),
    };
    chain.take(MAX_INLINING).map(directive).collect::<Vec<_>>().into_iter().rev().collect()
}
