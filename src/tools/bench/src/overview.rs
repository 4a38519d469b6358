//! All the tables of a report at a glance.

use std::fmt::{self, Display, Formatter};

use crate::report::{Report, Row, Summary, Table, write_grid};

/// No cell should be slower than this, beside cuSPARSE.
const LEAST_RATIO: f64 = 0.9;
const WORST_SHOWN: usize = 20;

pub struct Overview<'a>(pub &'a Report);

impl Display for Overview<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Report { setup, tables, .. } = self.0;
        writeln!(f, "\n### Our share of the measured bandwidth, in percent\n")?;
        let share = |row: &Row| format!("{:.0}", 100.0 * row.ours.gb_per_s / setup.copy_gb_per_s);
        write_grid(f, &by_matrix(self.0, |row| Some(share(row))))?;
        let Some(overall) = Summary::of(tables.iter().flat_map(|table| &table.matrices)) else {
            return Ok(());
        };
        writeln!(f, "\n### Ratios by matrix\n")?;
        write_grid(f, &by_matrix(self.0, |row| Some(format!("{:.2}", row.ratio?))))?;
        writeln!(f, "\n### Ratios\n")?;
        let has_floors = setup.backend == "cuda";
        write_grid(f, &tables.iter().filter_map(|t| summary(t, has_floors)).collect::<Vec<_>>())?;
        write_worst(f, tables, &overall)
    }
}

fn write_worst(f: &mut Formatter<'_>, tables: &[Table], overall: &Summary) -> fmt::Result {
    let cells = tables.iter().flat_map(|table| {
        table
            .matrices
            .iter()
            .filter_map(|row| Some((row.ratio?, &table.operation, &row.shape.name)))
    });
    let mut cells: Vec<_> = cells.collect();
    cells.sort_by(|a, b| a.0.total_cmp(&b.0));
    let line = |&(ratio, operation, matrix): &(f64, &String, &String)| {
        let cells = [
            ("operation", operation.clone()),
            ("matrix", matrix.clone()),
            ("ratio", format!("{ratio:.2}")),
        ];
        cells.map(|(heading, cell)| (heading.into(), cell)).into()
    };
    writeln!(f, "\n### The worst cells\n")?;
    write_grid(f, &cells.iter().take(WORST_SHOWN).map(line).collect::<Vec<_>>())?;
    let slow = cells.partition_point(|cell| cell.0 < LEAST_RATIO);
    let Summary { count, geometric_mean: mean, .. } = overall;
    writeln!(
        f,
        "\nOver all {count} cells the geometric mean is {mean:.2}, and {slow} are under {LEAST_RATIO}."
    )
}

/// The geometric means of one operation. A floor that is missed has a mark.
fn summary(table: &Table, has_floors: bool) -> Option<Vec<(String, String)>> {
    let all = table.summary.as_ref()?;
    let mut cells = vec![
        ("operation".into(), table.operation.clone()),
        ("matrices".into(), all.count.to_string()),
        ("mean".into(), format!("{:.2}", all.geometric_mean)),
    ];
    let parts = [("large", &table.summary_of_large), ("small", &table.summary_of_small)];
    for (k, (size, summary)) in parts.into_iter().enumerate() {
        let mean = summary.as_ref().map(|summary| summary.geometric_mean);
        cells.push((size.into(), mean.map(|mean| format!("{mean:.2}")).unwrap_or_default()));
        if has_floors {
            let floor = table.floors.zip(mean).map(|(floors, mean)| {
                format!("{}{:.2}", if mean < floors[k] { "missed " } else { "" }, floors[k])
            });
            cells.push((format!("{size} floor"), floor.unwrap_or_default()));
        }
    }
    cells.push(("least".into(), format!("{:.2}", all.minimum)));
    cells.push(("on".into(), all.minimum_on.clone()));
    Some(cells)
}

/// A line for each operation that ran on the shared matrices, and a column for each of those.
fn by_matrix(report: &Report, cell: impl Fn(&Row) -> Option<String>) -> Vec<Vec<(String, String)>> {
    let names = report.shared_matrices();
    let line = |table: &Table| {
        let find = |name: &str| (name.into(), table.row(name).and_then(&cell).unwrap_or_default());
        let first = ("operation".into(), table.operation.clone());
        [first].into_iter().chain(names.iter().copied().map(find)).collect()
    };
    report.tables.iter().filter(|table| !table.has_own_matrix).map(line).collect()
}
