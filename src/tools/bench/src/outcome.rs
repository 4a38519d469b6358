//! What the measuring process finds.

use serde::{Deserialize, Serialize};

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

/// What a report says of a matrix.
#[derive(Clone, Serialize, Deserialize)]
pub struct Shape {
    pub name: String,
    pub rows: usize,
    pub cols: usize,
    pub entries: usize,
}

/// What came of one operation on one matrix.
#[derive(Serialize, Deserialize)]
pub enum Verdict {
    Measured(Outcome),
    Skipped(String),
    Failed(String),
}

#[derive(Default, Serialize, Deserialize)]
pub struct Outcome {
    /// The size of the operands and the result, each counted once.
    pub bytes: usize,
    pub ours: Timing,
    pub peer: Option<Timing>,
    /// The time of each variant that gave a right result, after its name.
    pub variants: Vec<(String, Timing)>,
    pub notes: Vec<String>,
    /// What went wrong in variants.
    pub failures: Vec<String>,
}

/// One library's times, in seconds.
#[derive(Default, Serialize, Deserialize)]
pub struct Timing {
    pub call: f64,
    pub preprocess: Option<f64>,
    /// The bytes that the caller was asked for, and in our library the most that it allocated.
    pub workspace: Option<usize>,
    /// The fastest algorithm, where several were tried.
    pub algorithm: Option<String>,
}

impl Timing {
    pub fn new(call: f64) -> Self {
        Self { call, ..Self::default() }
    }
}
