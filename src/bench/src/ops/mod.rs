//! What can be timed. A family of operations is one file, and one entry in [`all`].

mod spmv;

use anyhow::Result;

use crate::bench::Bench;
use crate::matrix::Matrix;
use crate::real::Precision;

pub fn all() -> impl Iterator<Item = &'static Operation> {
    [spmv::OPERATIONS].into_iter().flatten()
}

/// Times an operation in each library, and fails if a result is wrong.
type Run = fn(&Bench, &Matrix) -> Result<Outcome>;

pub struct Operation {
    /// Its name for `--op`.
    pub name: &'static str,
    pub about: &'static str,
    f64: Run,
    f32: Run,
}

impl Operation {
    pub fn run(&self, bench: &Bench, a: &Matrix, precision: Precision) -> Result<Outcome> {
        match precision {
            Precision::F64 => (self.f64)(bench, a),
            Precision::F32 => (self.f32)(bench, a),
        }
    }
}

/// One operation on one matrix.
pub struct Outcome {
    /// The size of the operands and the result, each counted once.
    pub bytes: usize,
    pub ours: Timing,
    pub peer: Option<Timing>,
}

/// One library's times, in seconds.
#[derive(Clone, Copy)]
pub struct Timing {
    pub call: f64,
    pub preprocess: Option<f64>,
}
