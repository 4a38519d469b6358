//! C = A + B, where B is A with its rows moved up by one, so that the two patterns differ.

use std::ffi::c_int;
use std::ptr::null_mut;

use anyhow::Result;

use super::race::{self, Answer};
use super::{Operation, Outcome, Timing, operation};
use crate::bench::Bench;
use crate::device::Sparse;
use crate::dylib::{Ptr, c_functions};
use crate::matrix::Matrix;
use crate::real::Real;

pub const OPERATIONS: &[Operation] =
    &[operation!("csrgeam", "csrgeam2 of A and A moved by a row: count plus sum", F64, run())];

c_functions! {
    struct Calls {
        fn cusparseTcsrgeam2_bufferSizeExt(
            handle: Ptr, m: c_int, n: c_int,
            alpha: Ptr, a: Ptr, a_nnz: c_int, a_values: Ptr, a_offsets: Ptr, a_columns: Ptr,
            beta: Ptr, b: Ptr, b_nnz: c_int, b_values: Ptr, b_offsets: Ptr, b_columns: Ptr,
            c: Ptr, c_values: Ptr, c_offsets: Ptr, c_columns: Ptr, bytes: *mut usize,
        );
        fn cusparseXcsrgeam2Nnz(
            handle: Ptr, m: c_int, n: c_int,
            a: Ptr, a_nnz: c_int, a_offsets: Ptr, a_columns: Ptr,
            b: Ptr, b_nnz: c_int, b_offsets: Ptr, b_columns: Ptr,
            c: Ptr, c_offsets: Ptr, c_nnz: *mut c_int, workspace: Ptr,
        );
        fn cusparseTcsrgeam2(
            handle: Ptr, m: c_int, n: c_int,
            alpha: Ptr, a: Ptr, a_nnz: c_int, a_values: Ptr, a_offsets: Ptr, a_columns: Ptr,
            beta: Ptr, b: Ptr, b_nnz: c_int, b_values: Ptr, b_offsets: Ptr, b_columns: Ptr,
            c: Ptr, c_values: Ptr, c_offsets: Ptr, c_columns: Ptr, workspace: Ptr,
        );
    }
}

fn run<T: Real>(bench: &Bench, a: &Matrix) -> Result<Outcome> {
    let device = &*bench.device;
    let b = Sparse::positive::<T>(device, &a.rotated_pattern())?;
    let a = Sparse::positive::<T>(device, a)?;
    let (m, n, nnz, [ap, aj, ax], [bp, bj, bx]) = (a.rows, a.cols, a.nnz, a.arrays(), b.arrays());
    let alpha = T::nearest(1.0);
    let one = race::scalar(&alpha);

    race::run::<T>(bench, a.bytes() + b.bytes(), 2, |runner| {
        let calls = Calls::load_as(runner.dylib, |name| T::PRECISION.spell(name))?;
        let (general, mut result) = (race::general(runner)?, Sparse::empty::<T>(device, m, n)?);
        let (h, d, [cp, ..], none) =
            (runner.api.handle(), general.ptr(), result.arrays(), null_mut());
        // SAFETY: the arrays have these sizes, and the workspace is as asked.
        let call = unsafe {
            let workspace = race::workspace(device, |size| {
                calls.cusparseTcsrgeam2_bufferSizeExt(
                    h, m, n, one, d, nnz, ax, ap, aj, one, d, nnz, bx, bp, bj, d, none, cp, none,
                    size,
                )
            })?;
            let work = workspace.ptr();
            let count = || {
                let mut total = 0;
                let out = &raw mut total;
                calls.cusparseXcsrgeam2Nnz(
                    h, m, n, d, nnz, ap, aj, d, nnz, bp, bj, d, cp, out, work,
                )?;
                anyhow::Ok(total)
            };
            result.allocate_entries::<T>(count()?)?;
            let [_, cj, cx] = result.arrays();
            bench.clock().per_call(|| {
                count()?;
                calls.cusparseTcsrgeam2(
                    h, m, n, one, d, nnz, ax, ap, aj, one, d, nnz, bx, bp, bj, d, cx, cp, cj, work,
                )
            })?
        };
        Ok(Answer::sparse(Timing::new(call), result))
    })
}
