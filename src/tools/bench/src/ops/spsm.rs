//! Solves L C = B, where L is the lower triangle of the matrix, with a dominant diagonal.

use std::ffi::c_int;

use anyhow::Result;

use super::race::{self, Answer, DEFAULT, PLAIN, Runner};
use super::{Operation, Outcome, Timing, operation, require_square};
use crate::api::Order;
use crate::bench::Bench;
use crate::device::{Buffer, Format, Sparse};
use crate::dylib::{Owned, Ptr, c_functions};
use crate::generate::VECTOR_SEED;
use crate::matrix::{Matrix, Part};
use crate::real::Real;

pub const OPERATIONS: &[Operation] = &[operation!(
    "spsm",
    "SpSM, lower, 16 column-major right-hand sides: analysis plus solve",
    F64,
    run(16)
)];

c_functions! {
    struct Calls {
        fn cusparseSpSM_bufferSize(
            handle: Ptr, op_a: c_int, op_b: c_int, alpha: Ptr, a: Ptr, b: Ptr, c: Ptr,
            compute_type: c_int, algorithm: c_int, plan: Ptr, bytes: *mut usize,
        );
        fn cusparseSpSM_analysis(
            handle: Ptr, op_a: c_int, op_b: c_int, alpha: Ptr, a: Ptr, b: Ptr, c: Ptr,
            compute_type: c_int, algorithm: c_int, plan: Ptr, workspace: Ptr,
        );
        fn cusparseSpSM_solve(
            handle: Ptr, op_a: c_int, op_b: c_int, alpha: Ptr, a: Ptr, b: Ptr, c: Ptr,
            compute_type: c_int, algorithm: c_int, plan: Ptr,
        );
    }
}

fn run<T: Real>(bench: &Bench, a: &Matrix, n: usize) -> Result<Outcome> {
    require_square(a)?;
    let (device, clock, m) = (&*bench.device, bench.clock(), a.rows());
    let l = Sparse::upload::<T>(device, &a.dominant(Part::Lower)?, Format::Csr)?;
    let b = Buffer::positive::<T>(device, m * n, VECTOR_SEED)?;
    let alpha = T::nearest(1.0);
    let one = race::scalar(&alpha);

    race::run::<T>(
        bench,
        l.bytes() + b.bytes(),
        a.solve_terms(),
        |&Runner { api, dylib, .. }| {
            let (calls, h, ty) = (Calls::load(dylib)?, api.handle(), api.data_type(T::PRECISION));
            let result = Buffer::junk::<T>(device, m * n)?;
            // SAFETY: the descriptors and their arrays are live, and the workspace is as asked.
            let (call, ()) = clock.median(|| unsafe {
                let owners = [
                    api.object(["cusparseSpSM_createDescr", "cusparseSpSM_destroyDescr"])?,
                    api.lower_triangle(&l)?,
                    api.dense::<T>(&b, [m, n], Order::Column)?,
                    api.dense::<T>(&result, [m, n], Order::Column)?,
                ];
                let ([plan, l, b, c], alg) = (owners.each_ref().map(Owned::ptr), DEFAULT);
                let workspace = race::workspace(device, |size| {
                    calls
                        .cusparseSpSM_bufferSize(h, PLAIN, PLAIN, one, l, b, c, ty, alg, plan, size)
                })?;
                let work = workspace.ptr();
                let seconds = clock.once(|| {
                    calls.cusparseSpSM_analysis(
                        h, PLAIN, PLAIN, one, l, b, c, ty, alg, plan, work,
                    )?;
                    calls.cusparseSpSM_solve(h, PLAIN, PLAIN, one, l, b, c, ty, alg, plan)
                })?;
                Ok((seconds, ()))
            })?;
            Ok(Answer::dense(Timing::new(call), result))
        },
    )
}
