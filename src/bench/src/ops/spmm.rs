//! C = A B, with B and C dense: our default algorithm against the peer's fastest.

use std::ffi::c_int;

use anyhow::{Context, Result};

use super::race::{self, Answer, DEFAULT, PLAIN, Runner};
use super::{Operation, Outcome, Timing, operation};
use crate::api::Order::{self, Column, Row};
use crate::bench::Bench;
use crate::device::{Buffer, Sparse};
use crate::dylib::{Owned, Ptr, c_functions};
use crate::generate::VECTOR_SEED;
use crate::matrix::Matrix;
use crate::real::Real;

pub const OPERATIONS: &[Operation] = &[
    operation!("spmm-32", "SpMM, preprocessed, 32 columns, row-major", F32, run(32, Row)),
    operation!("spmm-128", "SpMM, preprocessed, 128 columns, row-major", F32, run(128, Row)),
    operation!("spmm-32-col", "SpMM, preprocessed, 32 columns, column-major", F32, run(32, Column)),
    operation!(
        "spmm-128-col",
        "SpMM, preprocessed, 128 columns, column-major",
        F32,
        run(128, Column)
    ),
];

const PEER_ALGORITHMS: [(&str, c_int); 4] =
    [("default", DEFAULT), ("CSR_ALG1", 4), ("CSR_ALG2", 6), ("CSR_ALG3", 12)];

c_functions! {
    struct Calls {
        fn cusparseSpMM_bufferSize(
            handle: Ptr, op_a: c_int, op_b: c_int, alpha: Ptr, a: Ptr, b: Ptr, beta: Ptr, c: Ptr,
            compute_type: c_int, algorithm: c_int, bytes: *mut usize,
        );
        fn cusparseSpMM_preprocess(
            handle: Ptr, op_a: c_int, op_b: c_int, alpha: Ptr, a: Ptr, b: Ptr, beta: Ptr, c: Ptr,
            compute_type: c_int, algorithm: c_int, workspace: Ptr,
        );
        fn cusparseSpMM(
            handle: Ptr, op_a: c_int, op_b: c_int, alpha: Ptr, a: Ptr, b: Ptr, beta: Ptr, c: Ptr,
            compute_type: c_int, algorithm: c_int, workspace: Ptr,
        );
    }
}

fn run<T: Real>(bench: &Bench, a: &Matrix, n: usize, order: Order) -> Result<Outcome> {
    let device = &*bench.device;
    let (m, k, terms) = (a.rows(), a.cols, a.longest_row());
    let a = Sparse::positive::<T>(device, a)?;
    let b = Buffer::positive::<T>(device, k * n, VECTOR_SEED)?;
    let scalars = [1.0, 0.0].map(T::nearest);
    let [one, zero] = scalars.each_ref().map(race::scalar);

    let measure = |&Runner { api, dylib, .. }: &Runner, alg| {
        let (calls, h, ty) = (Calls::load(dylib)?, api.handle(), api.data_type(T::PRECISION));
        let result = Buffer::junk::<T>(device, m * n)?;
        let descriptors = [
            api.matrix(&a)?,
            api.dense::<T>(&b, [k, n], order)?,
            api.dense::<T>(&result, [m, n], order)?,
        ];
        let [a, b, c] = descriptors.each_ref().map(Owned::ptr);
        // SAFETY: the descriptors and their arrays are live, and the workspace is as asked.
        let call = unsafe {
            let workspace = race::workspace(device, |size| {
                calls.cusparseSpMM_bufferSize(h, PLAIN, PLAIN, one, a, b, zero, c, ty, alg, size)
            })?;
            let work = workspace.ptr();
            calls.cusparseSpMM_preprocess(h, PLAIN, PLAIN, one, a, b, zero, c, ty, alg, work)?;
            bench.clock().per_call(|| {
                calls.cusparseSpMM(h, PLAIN, PLAIN, one, a, b, zero, c, ty, alg, work)
            })?
        };
        anyhow::Ok(Answer::dense(Timing::new(call), result))
    };
    race::run::<T>(bench, a.bytes() + b.bytes(), terms, |runner| {
        if !runner.is_peer {
            return measure(runner, DEFAULT);
        }
        let answers = PEER_ALGORITHMS.iter().filter_map(|&(name, algorithm)| {
            let refused = |error: &_| eprintln!("the peer refused SpMM's {name}: {error:#}");
            let mut answer = measure(runner, algorithm).inspect_err(refused).ok()?;
            answer.timing.algorithm = Some(name.into());
            Some(answer)
        });
        answers.min_by(|x, y| x.timing.call.total_cmp(&y.timing.call)).context("every algorithm")
    })
}
