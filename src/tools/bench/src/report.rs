//! The results, as Markdown (`Display`) or as JSON (`Serialize`).

use std::fmt::{self, Display, Formatter};

use serde::{Deserialize, Serialize};

use crate::matrix::Shape;
use crate::ops::{Operation, Outcome, Timing, Verdict};
use crate::overview::Overview;
use crate::real::Precision;

/// Above this many entries a matrix fits no cache, and the cost of a launch is negligible.
pub const LARGE_ENTRIES: usize = 10_000_000;

#[derive(Serialize)]
pub struct Report {
    #[serde(flatten)]
    pub setup: Setup,
    /// Whether the run ended before its last step.
    pub cut_short: bool,
    pub tables: Vec<Table>,
}

#[derive(Serialize, Deserialize)]
pub struct Setup {
    pub backend: String,
    pub budget_seconds: f64,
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
    #[serde(skip)]
    pub has_own_matrix: bool,
    pub matrices: Vec<Row>,
    /// What was skipped, failed or went unchecked, and why.
    notes: Vec<String>,
    pub summary: Option<Summary>,
    pub summary_of_large: Option<Summary>,
}

#[derive(Serialize)]
pub struct Row {
    #[serde(flatten)]
    pub shape: Shape,
    pub ours: Speed,
    peer: Option<Speed>,
    /// The peer's time over ours.
    pub ratio: Option<f64>,
}

#[derive(Serialize)]
pub struct Speed {
    microseconds: f64,
    pub gb_per_s: f64,
    /// The time to preprocess, in calls of the same library.
    preprocess_calls: Option<f64>,
    workspace_mib: Option<f64>,
    algorithm: Option<String>,
}

/// The ratios of several matrices.
#[derive(Serialize)]
pub struct Summary {
    pub count: usize,
    pub geometric_mean: f64,
    pub minimum: f64,
    pub minimum_on: String,
}

impl Table {
    pub fn new(op: &Operation, precision: Precision) -> Self {
        Self {
            operation: op.name,
            about: op.about,
            precision,
            has_own_matrix: op.matrix.is_some(),
            matrices: Vec::new(),
            notes: Vec::new(),
            summary: None,
            summary_of_large: None,
        }
    }

    /// Its name in an overview.
    pub fn label(&self) -> String {
        let (name, precision) = (self.operation, self.precision);
        if name.ends_with("f16") { name.into() } else { format!("{name} {precision}") }
    }

    /// Adds a result, and returns it as one line.
    pub fn push(&mut self, shape: Shape, verdict: Verdict) -> String {
        let name = shape.name.clone();
        let mut parts = Vec::new();
        let note = match verdict {
            Verdict::Skipped(reason) => Some(format!("skipped: {reason}")),
            Verdict::Failed(reason) => Some(format!("FAILED: {reason}")),
            Verdict::Measured(Outcome { bytes, ours, peer, note }) => {
                let ratio = peer.as_ref().map(|peer| peer.call / ours.call);
                let (ours, peer) = (Speed::new(ours, bytes), peer.map(|t| Speed::new(t, bytes)));
                let row = Row { shape, ours, peer, ratio };
                parts.extend(row.cells()[2..].iter().map(|(name, cell)| format!("{name} {cell}")));
                self.add(row);
                note
            }
        };
        self.notes.extend(note.iter().map(|note| format!("{name}: {note}")));
        parts.extend(note);
        format!("{} {} on {name}: {}", self.operation, self.precision, parts.join(", "))
    }

    fn add(&mut self, row: Row) {
        self.matrices.push(row);
        self.summary = Summary::of(self.matrices.iter());
        self.summary_of_large =
            Summary::of(self.matrices.iter().filter(|row| row.shape.entries > LARGE_ENTRIES));
    }
}

impl Speed {
    fn new(Timing { call, preprocess, workspace, algorithm }: Timing, bytes: usize) -> Self {
        Self {
            microseconds: call * 1e6,
            gb_per_s: bytes as f64 / call / 1e9,
            preprocess_calls: preprocess.map(|seconds| seconds / call),
            workspace_mib: workspace.map(|bytes| bytes as f64 / f64::from(1 << 20)),
            algorithm,
        }
    }
}

impl Summary {
    fn of<'a>(rows: impl Iterator<Item = &'a Row>) -> Option<Self> {
        let ratios: Vec<_> = rows.filter_map(|row| Some((row.ratio?, &row.shape.name))).collect();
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
            ("matrix".into(), self.shape.name.replace('|', "\\|")),
            ("entries".into(), self.shape.entries.to_string()),
        ];
        for (who, speed) in [("ours", Some(&self.ours)), ("peer", self.peer.as_ref())] {
            let Some(speed) = speed else { continue };
            cells.push((format!("{who} µs"), format!("{:.1}", speed.microseconds)));
            cells.push((format!("{who} GB/s"), format!("{:.1}", speed.gb_per_s)));
            let preprocess = speed.preprocess_calls;
            cells.extend(preprocess.map(|calls| (format!("{who} prep"), format!("{calls:.1}"))));
            let workspace = speed.workspace_mib;
            cells.extend(workspace.map(|mib| (format!("{who} MiB"), format!("{mib:.1}"))));
            cells.extend(speed.algorithm.clone().map(|name| (format!("{who} best"), name)));
        }
        cells.extend(self.ratio.map(|ratio| ("ratio".into(), format!("{ratio:.2}"))));
        cells
    }
}

impl Display for Report {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Setup { backend, budget_seconds, device, threads, copy_gb_per_s, ours, peer } =
            &self.setup;
        let threads = threads.map(|n| format!("; threads: {n}")).unwrap_or_default();
        writeln!(f, "- Device: {device}; back end: {backend}{threads}")?;
        writeln!(f, "- Bandwidth: {copy_gb_per_s:.0} GB/s, read plus written, in a large copy")?;
        writeln!(f, "- Ours: {ours}")?;
        writeln!(f, "- Peer: {}", peer.as_deref().unwrap_or("none"))?;
        writeln!(f, "- Times are medians of up to five drained batches, in {budget_seconds} s.")?;
        writeln!(f, "- Every result was checked, unless a note says otherwise.")?;
        writeln!(f, "- MiB is the workspace: as asked for, and in ours also what it allocates.")?;
        writeln!(f, "- GB/s counts each operand once; prep is the time to preprocess, in calls.")?;
        if peer.is_some() {
            writeln!(f, "- A ratio is the peer's time over ours.")?;
        }
        if self.cut_short {
            writeln!(f, "- The run was cut short: the tables are incomplete.")?;
        }
        self.tables.iter().try_for_each(|table| write!(f, "\n{table}"))?;
        if self.tables.len() > 1 { Overview(self).fmt(f) } else { Ok(()) }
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
        self.notes.iter().try_for_each(|note| writeln!(f, "- {note}"))
    }
}

impl Display for Summary {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self { count, geometric_mean: mean, minimum, minimum_on } = self;
        write!(f, "({count}): geometric mean {mean:.2}, minimum {minimum:.2} on {minimum_on}")
    }
}

/// Writes a Markdown table that is aligned as plain text too: names left, numbers right.
pub fn write_grid(f: &mut Formatter<'_>, rows: &[Vec<(String, String)>]) -> fmt::Result {
    // A row that lacks the peer lacks only the last cells.
    let Some(widest) = rows.iter().max_by_key(|row| row.len()) else { return Ok(()) };
    let mut lines = vec![String::from("|"); rows.len() + 2];
    for (column, (heading, _)) in widest.iter().enumerate() {
        let cells = rows.iter().map(|row| row.get(column).map_or("", |cell| &cell.1));
        let width =
            cells.clone().chain([&**heading]).fold(0, |w, cell| w.max(cell.chars().count()));
        let rule = "-".repeat(width - 1) + if column == 0 { "-" } else { ":" };
        for (line, cell) in lines.iter_mut().zip([&**heading, &rule].into_iter().chain(cells)) {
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
        let spmv = crate::ops::all().find(|op| op.name == "spmv").unwrap();
        let mut table = Table::new(spmv, Precision::F32);
        let shape = |name: &str, entries| Shape { name: name.into(), rows: 1, cols: 1, entries };
        let large = LARGE_ENTRIES + 1;
        for (name, entries, peer) in
            [("alone", 7, None), ("small", 5, Some(1e-6)), ("large", large, Some(16e-6))]
        {
            let (ours, peer) = (Timing::new(2e-6), peer.map(Timing::new));
            let outcome = Outcome { bytes: 32_000, ours, peer, note: None };
            table.push(shape(name, entries), Verdict::Measured(outcome));
        }
        table.push(shape("wide", 9), Verdict::Skipped("not square".into()));
        let expected = "\
### CSR SpMV, one-shot: never preprocessed (f32)

| matrix |  entries | ours µs | ours GB/s | peer µs | peer GB/s | ratio |
| ------ | -------: | ------: | --------: | ------: | --------: | ----: |
| alone  |        7 |     2.0 |      16.0 |         |           |       |
| small  |        5 |     2.0 |      16.0 |     1.0 |      32.0 |  0.50 |
| large  | 10000001 |     2.0 |      16.0 |    16.0 |       2.0 |  8.00 |

- All matrices (2): geometric mean 2.00, minimum 0.50 on small
- Those of over 10 M entries (1): geometric mean 8.00, minimum 8.00 on large
- wide: skipped: not square
";
        assert_eq!(table.to_string(), expected);
    }
}
