//! All the tables of a report at a glance.

use std::fmt::{self, Display, Formatter};

use crate::report::{Report, Row, Table, write_grid};

pub struct Overview<'a>(pub &'a Report);

impl Display for Overview<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Report { setup, tables, .. } = self.0;
        let summaries: Vec<_> = tables.iter().filter_map(summary).collect();
        if !summaries.is_empty() {
            writeln!(f, "\n### Ratios\n")?;
            write_grid(f, &summaries)?;
            writeln!(f, "\n### Ratios by matrix\n")?;
            write_grid(f, &by_matrix(tables, |row| Some(format!("{:.2}", row.ratio?))))?;
        }
        writeln!(f, "\n### Our share of the measured bandwidth, in percent\n")?;
        let share = |row: &Row| format!("{:.0}", 100.0 * row.ours.gb_per_s / setup.copy_gb_per_s);
        write_grid(f, &by_matrix(tables, |row| Some(share(row))))
    }
}

fn summary(table: &Table) -> Option<Vec<(String, String)>> {
    let all = table.summary.as_ref()?;
    let large = table.summary_of_large.as_ref();
    let cells = [
        ("operation", table.label()),
        ("matrices", all.count.to_string()),
        ("geometric mean", format!("{:.2}", all.geometric_mean)),
        ("over 10 M", large.map(|s| format!("{:.2}", s.geometric_mean)).unwrap_or_default()),
        ("least", format!("{:.2}", all.minimum)),
        ("on", all.minimum_on.clone()),
    ];
    Some(cells.map(|(heading, cell)| (heading.into(), cell)).into())
}

/// A line for each operation that ran on the shared matrices, and a column for each of those.
fn by_matrix(
    tables: &[Table],
    cell: impl Fn(&Row) -> Option<String>,
) -> Vec<Vec<(String, String)>> {
    let tables = || tables.iter().filter(|table| !table.has_own_matrix);
    let mut names = Vec::new();
    for row in tables().flat_map(|table| &table.matrices) {
        if !names.contains(&&row.shape.name) {
            names.push(&row.shape.name);
        }
    }
    let line = |table: &Table| {
        let find = |name: &String| table.matrices.iter().find(|row| row.shape.name == *name);
        let cells = names
            .iter()
            .map(|&name| (name.clone(), find(name).and_then(&cell).unwrap_or_default()));
        [("operation".into(), table.label())].into_iter().chain(cells).collect()
    };
    tables().map(line).collect()
}
