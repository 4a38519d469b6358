//! The results, as Markdown (`Display`) or as JSON (`Serialize`).

use std::fmt::{self, Display, Formatter};

use serde::Serialize;

use crate::matrix::Matrix;
use crate::ops::{Operation, Outcome, Timing};
use crate::real::Precision;

/// Above this many entries a matrix fits no cache, and the cost of a launch is negligible.
const LARGE_ENTRIES: usize = 10_000_000;

#[derive(Serialize)]
pub struct Report {
    #[serde(flatten)]
    pub setup: Setup,
    pub tables: Vec<Table>,
}

#[derive(Serialize)]
pub struct Setup {
    pub backend: &'static str,
    pub device: String,
    pub threads: Option<usize>,
    pub copy_gb_per_s: f64,
    pub ours: String,
    pub peer: Option<String>,
}

/// One operation in one precision, on every matrix.
#[derive(Serialize)]
pub struct Table {
    operation: &'static str,
    about: &'static str,
    precision: Precision,
    matrices: Vec<Row>,
    summary: Option<Summary>,
    summary_of_large: Option<Summary>,
}

#[derive(Serialize)]
struct Row {
    name: String,
    rows: usize,
    cols: usize,
    entries: usize,
    ours: Speed,
    peer: Option<Speed>,
    /// The peer's time over ours.
    ratio: Option<f64>,
}

#[derive(Serialize)]
struct Speed {
    microseconds: f64,
    gb_per_s: f64,
    /// The time to preprocess, in calls of the same library.
    preprocess_calls: Option<f64>,
}

/// The ratios of several matrices.
#[derive(Serialize)]
struct Summary {
    count: usize,
    geometric_mean: f64,
    minimum: f64,
    minimum_on: String,
}

impl Table {
    pub fn new(op: &Operation, precision: Precision) -> Self {
        Self {
            operation: op.name,
            about: op.about,
            precision,
            matrices: Vec::new(),
            summary: None,
            summary_of_large: None,
        }
    }

    pub fn push(&mut self, a: &Matrix, Outcome { bytes, ours, peer }: Outcome) {
        self.matrices.push(Row {
            name: a.name.clone(),
            rows: a.rows(),
            cols: a.cols,
            entries: a.nnz(),
            ours: Speed::new(ours, bytes),
            peer: peer.map(|peer| Speed::new(peer, bytes)),
            ratio: peer.map(|peer| peer.call / ours.call),
        });
        self.summary = Summary::of(self.matrices.iter());
        self.summary_of_large =
            Summary::of(self.matrices.iter().filter(|row| row.entries > LARGE_ENTRIES));
    }
}

impl Speed {
    fn new(Timing { call, preprocess }: Timing, bytes: usize) -> Self {
        Self {
            microseconds: call * 1e6,
            gb_per_s: bytes as f64 / call / 1e9,
            preprocess_calls: preprocess.map(|seconds| seconds / call),
        }
    }
}

impl Summary {
    fn of<'a>(rows: impl Iterator<Item = &'a Row>) -> Option<Self> {
        let ratios: Vec<_> = rows.filter_map(|row| Some((row.ratio?, &row.name))).collect();
        let &(minimum, name) = ratios.iter().min_by(|a, b| a.0.total_cmp(&b.0))?;
        let log_sum: f64 = ratios.iter().map(|(ratio, _)| ratio.ln()).sum();
        let geometric_mean = (log_sum / ratios.len() as f64).exp();
        Some(Self { count: ratios.len(), geometric_mean, minimum, minimum_on: name.clone() })
    }
}

impl Row {
    /// Each cell, after its column's heading.
    fn cells(&self) -> Vec<(String, String)> {
        let mut cells = vec![
            ("matrix".into(), self.name.replace('|', "\\|")),
            ("entries".into(), self.entries.to_string()),
        ];
        for (who, speed) in [("ours", Some(&self.ours)), ("peer", self.peer.as_ref())] {
            let Some(speed) = speed else { continue };
            cells.push((format!("{who} µs"), format!("{:.1}", speed.microseconds)));
            cells.push((format!("{who} GB/s"), format!("{:.1}", speed.gb_per_s)));
            let preprocess = speed.preprocess_calls;
            cells.extend(preprocess.map(|calls| (format!("{who} prep"), format!("{calls:.1}"))));
        }
        cells.extend(self.ratio.map(|ratio| ("ratio".into(), format!("{ratio:.2}"))));
        cells
    }
}

impl Display for Report {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Setup { backend, device, threads, copy_gb_per_s, ours, peer } = &self.setup;
        let threads = threads.map(|n| format!("; threads: {n}")).unwrap_or_default();
        writeln!(f, "- Device: {device}; back end: {backend}{threads}")?;
        writeln!(f, "- Bandwidth: {copy_gb_per_s:.0} GB/s, read plus written, in a large copy")?;
        writeln!(f, "- Ours: {ours}")?;
        writeln!(f, "- Peer: {}", peer.as_deref().unwrap_or("none"))?;
        writeln!(f, "- Times are the median of five drained batches. Every result was checked.")?;
        writeln!(f, "- GB/s counts each operand once; prep is the time to preprocess, in calls.")?;
        if peer.is_some() {
            writeln!(f, "- A ratio is the peer's time over ours.")?;
        }
        self.tables.iter().try_for_each(|table| write!(f, "\n{table}"))
    }
}

impl Display for Table {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "### {} ({})\n", self.about, self.precision)?;
        write_grid(f, &self.matrices.iter().map(Row::cells).collect::<Vec<_>>())?;
        if let Some(summary) = &self.summary {
            writeln!(f, "\n- All matrices {summary}")?;
        }
        if let Some(summary) = &self.summary_of_large {
            writeln!(f, "- Those of over {} M entries {summary}", LARGE_ENTRIES / 1_000_000)?;
        }
        Ok(())
    }
}

impl Display for Summary {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self { count, geometric_mean: mean, minimum, minimum_on } = self;
        write!(f, "({count}): geometric mean {mean:.2}, minimum {minimum:.2} on {minimum_on}")
    }
}

/// Writes a Markdown table that is aligned as plain text too: names left, numbers right.
fn write_grid(f: &mut Formatter<'_>, rows: &[Vec<(String, String)>]) -> fmt::Result {
    let Some(first) = rows.first() else { return Ok(()) };
    let mut lines = vec![String::from("|"); rows.len() + 2];
    for (column, (heading, _)) in first.iter().enumerate() {
        let cells = rows.iter().map(|row| &row[column].1);
        let width = cells.clone().chain([heading]).fold(0, |w, cell| w.max(cell.chars().count()));
        let rule = "-".repeat(width - 1) + if column == 0 { "-" } else { ":" };
        for (line, cell) in lines.iter_mut().zip([heading, &rule].into_iter().chain(cells)) {
            *line += &match column {
                0 => format!(" {cell:<width$} |"),
                _ => format!(" {cell:>width$} |"),
            };
        }
    }
    lines.iter().try_for_each(|line| writeln!(f, "{line}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_table_shows_ratios_and_summarises_the_large_matrices_apart() {
        let mut table = Table::new(crate::ops::all().next().unwrap(), Precision::F32);
        let timing = |call| Timing { call, preprocess: None };
        for (name, entries, peer) in [("small", 5, 1e-6), ("large", LARGE_ENTRIES + 1, 16e-6)] {
            let (offsets, columns) = (vec![0, entries as i32], vec![0; entries]);
            let a = Matrix { name: name.into(), cols: 1, offsets, columns, values: Vec::new() };
            table.push(&a, Outcome { bytes: 32_000, ours: timing(2e-6), peer: Some(timing(peer)) });
        }
        let expected = "\
### CSR SpMV, one-shot: never preprocessed (f32)

| matrix |  entries | ours µs | ours GB/s | peer µs | peer GB/s | ratio |
| ------ | -------: | ------: | --------: | ------: | --------: | ----: |
| small  |        5 |     2.0 |      16.0 |     1.0 |      32.0 |  0.50 |
| large  | 10000001 |     2.0 |      16.0 |    16.0 |       2.0 |  8.00 |

- All matrices (2): geometric mean 2.00, minimum 0.50 on small
- Those of over 10 M entries (1): geometric mean 8.00, minimum 8.00 on large
";
        assert_eq!(table.to_string(), expected);
    }
}
