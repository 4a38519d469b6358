//! What can be timed. A family of operations is one file, and one entry in [`all`].

mod bsrmv;
mod coosort;
mod csr2csc;
mod csrgeam;
mod factor;
mod gtsv;
mod race;
mod sddmm;
mod spgemm;
mod spmm;
mod spmv;
mod spsm;
mod spsv;

use std::error::Error;
use std::fmt;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::bench::Bench;
use crate::generate::Recipe;
use crate::matrix::Matrix;
use crate::real::Precision;

pub fn all() -> impl Iterator<Item = &'static Operation> {
    [
        spmv::OPERATIONS,
        bsrmv::OPERATIONS,
        spmm::OPERATIONS,
        sddmm::OPERATIONS,
        csr2csc::OPERATIONS,
        coosort::OPERATIONS,
        csrgeam::OPERATIONS,
        spgemm::OPERATIONS,
        spsv::OPERATIONS,
        spsm::OPERATIONS,
        factor::OPERATIONS,
        gtsv::OPERATIONS,
    ]
    .into_iter()
    .flatten()
}

/// Times an operation in each library, and fails if a result is wrong.
type Run = fn(&Bench, &Matrix) -> Result<Outcome>;

pub struct Operation {
    /// Its name for `--op`.
    pub name: &'static str,
    pub about: &'static str,
    /// Its precisions when `--precision` is not given.
    pub usual: &'static [Precision],
    /// Its own matrix, if it cannot take those of the command line.
    pub matrix: Option<&'static Recipe>,
    f64: Run,
    f32: Run,
}

/// An [`Operation`] that calls `run::<T>(bench, matrix, arguments...)`.
macro_rules! operation {
    ($name:literal, $about:literal, $($usual:ident)|+, $run:ident($($argument:expr),*)) => {
        Operation {
            name: $name,
            about: $about,
            usual: &[$($crate::real::Precision::$usual),+],
            matrix: None,
            f64: |bench, a| $run::<f64>(bench, a, $($argument),*),
            f32: |bench, a| $run::<f32>(bench, a, $($argument),*),
        }
    };
}
use operation;

impl Operation {
    pub fn run(&self, bench: &Bench, a: &Matrix, precision: Precision) -> Verdict {
        let run = match precision {
            Precision::F64 => self.f64,
            Precision::F32 => self.f32,
        };
        match run(bench, a).map_err(anyhow::Error::downcast) {
            Ok(outcome) => Verdict::Measured(outcome),
            Err(Ok(Skip(reason))) => Verdict::Skipped(reason),
            Err(Err(error)) => Verdict::Failed(format!("{error:#}")),
        }
    }
}

/// What came of one operation on one matrix.
#[derive(Serialize, Deserialize)]
pub enum Verdict {
    Measured(Outcome),
    Skipped(String),
    Failed(String),
}

#[derive(Serialize, Deserialize)]
pub struct Outcome {
    /// The size of the operands and the result, each counted once.
    pub bytes: usize,
    pub ours: Timing,
    pub peer: Option<Timing>,
    pub note: Option<String>,
}

/// One library's times, in seconds.
#[derive(Serialize, Deserialize)]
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
        Self { call, preprocess: None, workspace: None, algorithm: None }
    }
}

/// Why an operation does not apply.
#[derive(Debug)]
struct Skip(String);

impl fmt::Display for Skip {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl Error for Skip {}

fn require(condition: bool, otherwise: &str) -> Result<(), Skip> {
    if condition { Ok(()) } else { Err(Skip(otherwise.into())) }
}

fn require_square(a: &Matrix) -> Result<(), Skip> {
    require(a.rows() == a.cols, "not square")
}
