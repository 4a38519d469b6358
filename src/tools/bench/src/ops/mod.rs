//! What can be timed. A family of operations is one file.

mod contest;
mod convert;
mod factor;
mod gtsv;
mod product;
mod recurrence;
mod rocm7;
mod sddmm;
mod solve;
mod spgemm;
mod spmm;
mod spmv;

use std::rc::Rc;

use anyhow::Result;

use crate::bench::Bench;
use crate::operand::Input;
use crate::outcome::{Outcome, Verdict};
use crate::params::Params;
use crate::skip::Skip;

/// Times an operation in each library, and compares the results.
type Run = fn(&Bench, &Rc<Input>, &Params) -> Result<Outcome>;

pub struct Operation {
    pub name: &'static str,
    pub about: &'static str,
    /// The keys of [`Params`] that it heeds.
    pub parameters: &'static str,
    /// Its own matrix, if it does not take those of the command line.
    pub matrix: Option<&'static str>,
    run: Run,
}

const fn operation(
    name: &'static str,
    about: &'static str,
    parameters: &'static str,
    run: Run,
) -> Operation {
    Operation { name, about, parameters, matrix: None, run }
}

pub static ALL: &[Operation] = &[
    Operation {
        matrix: Some("5pt"),
        ..operation("first-call", "Loading, a handle, and the first SpMV", "type", spmv::first)
    },
    operation("spmv", "SpMV", "type index format block n transpose prepare alg values", spmv::run),
    operation(
        "spmv-generic",
        "cuSPARSE's SpMVGeneric",
        "type index transpose prepare",
        spmv::generic,
    ),
    operation("spmv-extra", "ROCm 7's SpMV that adds a vector", "type prepare", spmv::extra),
    operation("bsrmv", "The legacy BSR SpMV", "type block", spmv::bsrmv),
    operation(
        "spmm",
        "SpMM",
        "type index format block n layout transpose prepare alg values",
        spmm::run,
    ),
    operation("sddmm", "SDDMM", "type index n layout prepare", sddmm::run),
    operation(
        "spgemm",
        "SpGEMM: every phase, or if prepared the values. The peer gets A plain",
        "type product prepare format transpose",
        spgemm::run,
    ),
    operation(
        "spsv",
        "SpSV on a triangle of the matrix",
        "type index triangle transpose stage",
        solve::spsv,
    ),
    operation(
        "sptrsv-batch",
        "ROCm 7's SpSV on a batch of n vectors",
        "type n stage",
        solve::batch,
    ),
    operation("sptrsv-ell", "ROCm 7's SpSV in ELL", "type triangle stage", solve::ell),
    operation(
        "sptrsv-diagonal",
        "The same with CSR's diagonal alone",
        "type stage",
        solve::diagonal,
    ),
    operation(
        "spsm",
        "SpSM, likewise",
        "type index n layout triangle transpose stage",
        solve::spsm,
    ),
    operation(
        "bsrsv",
        "The legacy BSR triangular solve",
        "type block triangle transpose stage",
        solve::bsrsv,
    ),
    operation("ilu0", "ILU0, after its analysis", "type format block", factor::ilu0),
    operation(
        "ic0",
        "IC0 of the lower triangle, after its analysis",
        "type format block",
        factor::ic0,
    ),
    operation("csr2csc", "CSR to CSC", "type", convert::csr2csc),
    operation("coosort", "coosort, from column order to row order", "type", convert::coosort),
    operation(
        "csrgeam",
        "The count and the sum of A and A moved by a row",
        "type",
        convert::csrgeam,
    ),
    Operation {
        matrix: Some("5pt:size=1048576"),
        ..operation("gtsv", "One tridiagonal system of 2^20 rows, or n of 128", "type n", gtsv::run)
    },
];

impl Operation {
    pub fn run(&self, bench: &Bench, a: &Rc<Input>, params: &Params) -> Verdict {
        match (self.run)(bench, a, params).map_err(anyhow::Error::downcast) {
            Ok(outcome) => Verdict::Measured(outcome),
            Err(Ok(Skip(reason))) => Verdict::Skipped(reason),
            Err(Err(error)) => Verdict::Failed(format!("{error:#}")),
        }
    }
}
