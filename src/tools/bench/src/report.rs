//! The results, as Markdown (`Display`) or as JSON (`Serialize`).

use std::fmt::{self, Display, Formatter};

use serde::Serialize;

use crate::case::Case;
use crate::outcome::{Outcome, Setup, Shape, Timing, Verdict};
use crate::overview::Overview;
use crate::value::Type;

/// Above this many entries a matrix fits no cache, and the cost of a launch is negligible.
pub const LARGE_ENTRIES: usize = 4_000_000;

#[derive(Serialize)]
pub struct Report {
    #[serde(flatten)]
    pub setup: Setup,
    /// Whether the run ended before its last step.
    pub cut_short: bool,
    pub tables: Vec<Table>,
}

/// One case, on every matrix.
#[derive(Serialize)]
pub struct Table {
    pub operation: String,
    about: String,
    precision: Type,
    /// The means to reach against cuSPARSE, on large matrices and on small.
    pub floors: Option<[f64; 2]>,
    #[serde(skip)]
    pub has_own_matrix: bool,
    pub matrices: Vec<Row>,
    /// What was skipped, failed or went unchecked, and why.
    notes: Vec<String>,
    pub summary: Option<Summary>,
    pub summary_of_large: Option<Summary>,
    pub summary_of_small: Option<Summary>,
}

#[derive(Serialize)]
pub struct Row {
    #[serde(flatten)]
    pub shape: Shape,
    pub ours: Speed,
    peer: Option<Speed>,
    pub variants: Vec<(String, Speed)>,
    /// The peer's time over ours.
    pub ratio: Option<f64>,
}

#[derive(Serialize)]
pub struct Speed {
    pub microseconds: f64,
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

impl Report {
    /// The names of the command line's matrices, in the order of their first results.
    pub fn shared_matrices(&self) -> Vec<&str> {
        let mut names = Vec::new();
        let shared = self.tables.iter().filter(|table| !table.has_own_matrix);
        for row in shared.flat_map(|table| &table.matrices) {
            if !names.contains(&&*row.shape.name) {
                names.push(&row.shape.name);
            }
        }
        names
    }
}

impl Table {
    pub fn row(&self, matrix: &str) -> Option<&Row> {
        self.matrices.iter().find(|row| row.shape.name == matrix)
    }

    pub fn new(case: &Case) -> Self {
        Self {
            operation: case.label.clone(),
            about: case.definition.clone(),
            precision: case.params.ty,
            floors: case.floors,
            has_own_matrix: case.operation.matrix.is_some(),
            matrices: Vec::new(),
            notes: Vec::new(),
            summary: None,
            summary_of_large: None,
            summary_of_small: None,
        }
    }

    /// Adds a result, and returns it as one line.
    pub fn push(&mut self, shape: Shape, verdict: Verdict) -> String {
        let name = shape.name.clone();
        let mut parts = Vec::new();
        let notes = match verdict {
            Verdict::Skipped(reason) => vec![format!("skipped: {reason}")],
            Verdict::Failed(reason) => vec![format!("FAILED: {reason}")],
            Verdict::Measured(Outcome { bytes, ours, peer, variants, mut notes, failures }) => {
                let ratio = peer.as_ref().map(|peer| peer.call / ours.call);
                let speed = |timing| Speed::new(timing, bytes);
                let variants = variants.into_iter().map(|(name, t)| (name, speed(t))).collect();
                let row = Row { shape, ours: speed(ours), peer: peer.map(speed), variants, ratio };
                parts = row.in_brief();
                self.add(row);
                notes.extend(failures.iter().map(|failure| format!("FAILED: {failure}")));
                notes
            }
        };
        self.notes.extend(notes.iter().map(|note| format!("{name}: {note}")));
        parts.extend(notes);
        format!("{} on {name}: {}", self.operation, parts.join("; "))
    }

    fn add(&mut self, row: Row) {
        self.matrices.push(row);
        self.summary = Summary::of(self.matrices.iter());
        self.summary_of_large = Summary::of(self.matrices.iter().filter(|row| row.is_large()));
        self.summary_of_small = Summary::of(self.matrices.iter().filter(|row| !row.is_large()));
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

impl Display for Speed {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{:.1}", self.microseconds)?;
        self.algorithm.iter().try_for_each(|name| write!(f, " [{name}]"))?;
        self.preprocess_calls.iter().try_for_each(|calls| write!(f, " [prep {calls:.1}]"))
    }
}

impl Summary {
    pub fn of<'a>(rows: impl Iterator<Item = &'a Row>) -> Option<Self> {
        let ratios: Vec<_> = rows.filter_map(|row| Some((row.ratio?, &row.shape.name))).collect();
        let &(minimum, name) = ratios.iter().min_by(|a, b| a.0.total_cmp(&b.0))?;
        let log_sum: f64 = ratios.iter().map(|(ratio, _)| ratio.ln()).sum();
        let geometric_mean = (log_sum / ratios.len() as f64).exp();
        Some(Self { count: ratios.len(), geometric_mean, minimum, minimum_on: name.clone() })
    }
}

impl Row {
    pub fn is_large(&self) -> bool {
        self.shape.entries > LARGE_ENTRIES
    }

    /// The peer's time, or else ours, over that of `variant`.
    pub fn ratio_of(&self, variant: &Speed) -> f64 {
        self.peer.as_ref().unwrap_or(&self.ours).microseconds / variant.microseconds
    }

    fn in_brief(&self) -> Vec<String> {
        let peer = self.ratio.zip(self.peer.as_ref());
        let peer = peer.map(|(ratio, peer)| format!("{ratio:.2} = peer {peer} / "));
        let ours = format!(
            "{}ours {} µs, {:.0} GB/s",
            peer.unwrap_or_default(),
            self.ours,
            self.ours.gb_per_s
        );
        let variants =
            self.variants.iter().map(|(name, v)| format!("{name} {v} ({:.2})", self.ratio_of(v)));
        [ours].into_iter().chain(variants).collect()
    }

    /// Each cell, after its column's heading.
    fn cells(&self) -> Vec<(String, String)> {
        let mut cells = vec![
            ("matrix".into(), self.shape.name.clone()),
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
        for (name, variant) in &self.variants {
            cells.push((format!("{name} µs"), format!("{:.1}", variant.microseconds)));
            cells.push((format!("{name} ratio"), format!("{:.2}", self.ratio_of(variant))));
        }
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
        writeln!(f, "- Ours: {}", escaped(ours))?;
        writeln!(f, "- Peer: {}", escaped(peer.as_deref().unwrap_or("none")))?;
        writeln!(f, "- Times are medians of up to five drained batches, in {budget_seconds} s.")?;
        writeln!(
            f,
            "- Every result was checked, a large one in part, unless a note says otherwise."
        )?;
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
        writeln!(f, "### {} (`{}`)\n", self.operation, self.about)?;
        write_grid(f, &self.matrices.iter().map(Row::cells).collect::<Vec<_>>())?;
        if let Some(summary) = &self.summary {
            writeln!(f, "\n- All matrices {summary}")?;
        }
        if let Some(summary) = &self.summary_of_large {
            writeln!(f, "- Those of over {} M entries {summary}", LARGE_ENTRIES / 1_000_000)?;
        }
        self.notes.iter().try_for_each(|note| writeln!(f, "- {}", escaped(note)))
    }
}

impl Display for Summary {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self { count, geometric_mean: mean, minimum, minimum_on } = self;
        write!(
            f,
            "({count}): geometric mean {mean:.2}, minimum {minimum:.2} on {}",
            escaped(minimum_on)
        )
    }
}

/// `text`, with nothing that Markdown would take for markup. An underscore within a word is not.
pub fn escaped(text: &str) -> String {
    let (mut escaped, chars) = (String::new(), text.chars().collect::<Vec<_>>());
    let is_word = |k: usize| chars.get(k).is_some_and(|c| c.is_alphanumeric());
    for (k, &c) in chars.iter().enumerate() {
        if "\\`*[]<>|&~$#".contains(c)
            || c == '_' && !(is_word(k.wrapping_sub(1)) && is_word(k + 1))
        {
            escaped.push('\\');
        }
        escaped.push(if c.is_control() { ' ' } else { c });
    }
    escaped
}

/// Writes a Markdown table that is aligned as plain text too: names left, numbers right.
pub fn write_grid(f: &mut Formatter<'_>, rows: &[Vec<(String, String)>]) -> fmt::Result {
    let Some(widest) = rows.iter().max_by_key(|row| row.len()) else { return Ok(()) };
    let mut lines = vec![String::from("|"); rows.len() + 2];
    for (column, (key, _)) in widest.iter().enumerate() {
        let find = |row: &Vec<(String, String)>| {
            let cell = row.get(column).into_iter().chain(row).find(|cell| cell.0 == *key);
            cell.map_or_else(String::new, |cell| escaped(&cell.1))
        };
        let (heading, cells) = (escaped(key), rows.iter().map(find).collect::<Vec<_>>());
        let width = cells.iter().chain([&heading]).fold(2, |w, cell| w.max(cell.chars().count()));
        let rule = "-".repeat(width - 1) + if column == 0 { "-" } else { ":" };
        for (line, cell) in lines.iter_mut().zip([heading, rule].into_iter().chain(cells)) {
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
    fn markup_in_a_name_is_escaped() {
        assert_eq!(escaped("<b>a|b_c _d_ [e]*\n&"), r"\<b\>a\|b_c \_d\_ \[e\]\* \&");
    }

    #[test]
    fn a_table_shows_ratios_and_summarises_the_large_matrices_apart() {
        let mut table = Table::new(&crate::case::parse(&["spmv32".into()], &[]).unwrap()[0]);
        let shape = |name: &str, entries| Shape { name: name.into(), rows: 1, cols: 1, entries };
        let large = 10_000_001;
        for (name, entries, peer) in
            [("alone", 7, None), ("small", 5, Some(1e-6)), ("large", large, Some(16e-6))]
        {
            let (ours, peer) = (Timing::new(2e-6), peer.map(Timing::new));
            let outcome = Outcome { bytes: 32_000, ours, peer, ..Outcome::default() };
            table.push(shape(name, entries), Verdict::Measured(outcome));
        }
        table.push(shape("wide", 9), Verdict::Skipped("not square".into()));
        let expected = "\
### spmv32 (`spmv:type=f32:prepare=yes`)

| matrix |  entries | ours µs | ours GB/s | peer µs | peer GB/s | ratio |
| ------ | -------: | ------: | --------: | ------: | --------: | ----: |
| alone  |        7 |     2.0 |      16.0 |         |           |       |
| small  |        5 |     2.0 |      16.0 |     1.0 |      32.0 |  0.50 |
| large  | 10000001 |     2.0 |      16.0 |    16.0 |       2.0 |  8.00 |

- All matrices (2): geometric mean 2.00, minimum 0.50 on small
- Those of over 4 M entries (1): geometric mean 8.00, minimum 8.00 on large
- wide: skipped: not square
";
        assert_eq!(table.to_string(), expected);
    }
}
