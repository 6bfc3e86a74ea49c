//! Tables whose columns are as wide as their widest cell.

use super::Context;

/// Rows under headings. A heading that starts with `<` is of a column that is aligned left.
pub(super) struct Columns {
    headings: Vec<String>,
    rows: Vec<Row>,
}

enum Row {
    /// With whether it holds the focus.
    Cells(bool, Vec<String>),
    /// A line that stands apart from the columns.
    Title(String),
}

impl Columns {
    pub fn new(headings: &[&str]) -> Self {
        Self { headings: headings.iter().map(|&heading| heading.to_owned()).collect(), rows: Vec::new() }
    }

    pub fn row(&mut self, has_focus: bool, cells: impl Into<Vec<String>>) {
        self.rows.push(Row::Cells(has_focus, cells.into()));
    }

    pub fn title(&mut self, line: String) {
        self.rows.push(Row::Title(line));
    }

    /// Shows the table, or says that there are no such things as it lists.
    pub fn show_of(&self, context: &mut Context, things: &str) {
        let platform = context.session.words().platform;
        self.show(context, &format!("No {platform} {things}."));
    }

    /// Shows the table, or says `otherwise` if it has no rows.
    pub fn show(&self, context: &mut Context, otherwise: &str) {
        if !self.rows.iter().any(|row| matches!(row, Row::Cells(..))) {
            return context.say(otherwise);
        }
        let names: Vec<String> = self.headings.iter().map(|name| name.replacen('<', "", 1)).collect();
        let width = |column: usize| {
            let cells = self.rows.iter().filter_map(|row| match row {
                Row::Cells(_, cells) => cells.get(column),
                Row::Title(_) => None,
            });
            cells.chain([&names[column]]).map(|cell| cell.chars().count()).max().unwrap_or(0)
        };
        let widths: Vec<usize> = (0..names.len()).map(width).collect();
        let line = |has_focus: bool, cells: &[String]| {
            let mut line = String::from(if has_focus { "*" } else { " " });
            for ((cell, &width), heading) in cells.iter().zip(&widths).zip(&self.headings) {
                let padding = " ".repeat(width - cell.chars().count());
                line.extend(if heading.starts_with('<') {
                    [" ", cell, &padding]
                } else {
                    [" ", &padding, cell]
                });
            }
            line.trim_end().to_owned()
        };
        context.say(line(false, &names));
        for row in &self.rows {
            match row {
                Row::Cells(has_focus, cells) => context.say(line(*has_focus, cells)),
                Row::Title(title) => context.say(title),
            }
        }
    }
}

/// Numbers in rising order, as `0-3,7`.
pub(super) fn ranges(numbers: impl IntoIterator<Item = usize>) -> String {
    let runs = report::numbers::runs(numbers);
    if runs.is_empty() { "none".into() } else { runs.join(",") }
}
