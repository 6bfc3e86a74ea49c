//! Rows of text in aligned columns.

use std::fmt;

/// A column that has nothing under its heading is left out.
pub struct Columns {
    /// For each column, `<` or `>`.
    alignments: &'static str,
    has_headings: bool,
    rows: Vec<Vec<String>>,
}

impl Columns {
    pub fn new<'h>(alignments: &'static str, headings: impl IntoIterator<Item = &'h str>) -> Columns {
        let headings: Vec<String> = headings.into_iter().map(String::from).collect();
        let has_headings = !headings.is_empty();
        Columns { alignments, has_headings, rows: has_headings.then_some(headings).into_iter().collect() }
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item = String>) {
        self.rows.push(cells.into_iter().collect());
    }
}

impl fmt::Display for Columns {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let width = |column: usize| {
            let widths = self.rows.iter().map(|row| row.get(column).map_or(0, |cell| cell.chars().count()));
            let is_used = widths.clone().skip(self.has_headings.into()).any(|width| width > 0);
            widths.max().filter(|_| is_used)
        };
        let widths: Vec<_> = (0..self.alignments.len()).map(width).collect();
        for row in &self.rows {
            let mut line = String::new();
            for ((cell, alignment), width) in row.iter().zip(self.alignments.chars()).zip(&widths) {
                // The standard library's own padding panics beyond 65,535 columns.
                let Some(padding) = width.map(|width| " ".repeat(width - cell.chars().count())) else {
                    continue;
                };
                line.extend(if alignment == '<' { ["  ", cell, &padding] } else { ["  ", &padding, cell] });
            }
            writeln!(f, "{}", line.trim_end())?;
        }
        Ok(())
    }
}
