//! C = A B on the pattern of C, with A and B dense and contiguous along their common dimension.

use std::ffi::c_int;

use anyhow::Result;

use super::race::{self, Answer, DEFAULT, PLAIN, Runner};
use super::{Operation, Outcome, Timing, operation};
use crate::api::Order;
use crate::bench::Bench;
use crate::device::{Buffer, Sparse};
use crate::dylib::{Owned, Ptr, c_functions};
use crate::generate::{MATRIX_SEED, VECTOR_SEED};
use crate::matrix::Matrix;
use crate::real::Real;

pub const OPERATIONS: &[Operation] =
    &[operation!("sddmm", "SDDMM, preprocessed, k = 64", F32, run(64))];

c_functions! {
    struct Calls {
        fn cusparseSDDMM_bufferSize(
            handle: Ptr, op_a: c_int, op_b: c_int, alpha: Ptr, a: Ptr, b: Ptr, beta: Ptr, c: Ptr,
            compute_type: c_int, algorithm: c_int, bytes: *mut usize,
        );
        fn cusparseSDDMM_preprocess(
            handle: Ptr, op_a: c_int, op_b: c_int, alpha: Ptr, a: Ptr, b: Ptr, beta: Ptr, c: Ptr,
            compute_type: c_int, algorithm: c_int, workspace: Ptr,
        );
        fn cusparseSDDMM(
            handle: Ptr, op_a: c_int, op_b: c_int, alpha: Ptr, a: Ptr, b: Ptr, beta: Ptr, c: Ptr,
            compute_type: c_int, algorithm: c_int, workspace: Ptr,
        );
    }
}

fn run<T: Real>(bench: &Bench, pattern: &Matrix, k: usize) -> Result<Outcome> {
    let device = &*bench.device;
    let (m, n) = (pattern.rows(), pattern.cols);
    let a = Buffer::positive::<T>(device, m * k, MATRIX_SEED)?;
    let b = Buffer::positive::<T>(device, k * n, VECTOR_SEED)?;
    let scalars = [1.0, 0.0].map(T::nearest);
    let [one, zero] = scalars.each_ref().map(race::scalar);

    race::run::<T>(bench, a.bytes() + b.bytes(), k, |&Runner { api, dylib, .. }| {
        let (calls, h, ty) = (Calls::load(dylib)?, api.handle(), api.data_type(T::PRECISION));
        let result = Sparse::pattern::<T>(device, pattern)?;
        let descriptors = [
            api.dense::<T>(&a, [m, k], Order::Row)?,
            api.dense::<T>(&b, [k, n], Order::Column)?,
            api.matrix(&result)?,
        ];
        let ([a, b, c], alg) = (descriptors.each_ref().map(Owned::ptr), DEFAULT);
        // SAFETY: the descriptors and their arrays are live, and the workspace is as asked.
        let call = unsafe {
            let workspace = race::workspace(device, |size| {
                calls.cusparseSDDMM_bufferSize(h, PLAIN, PLAIN, one, a, b, zero, c, ty, alg, size)
            })?;
            let work = workspace.ptr();
            calls.cusparseSDDMM_preprocess(h, PLAIN, PLAIN, one, a, b, zero, c, ty, alg, work)?;
            bench.clock().per_call(|| {
                calls.cusparseSDDMM(h, PLAIN, PLAIN, one, a, b, zero, c, ty, alg, work)
            })?
        };
        Ok(Answer::sparse(Timing::new(call), result))
    })
}
