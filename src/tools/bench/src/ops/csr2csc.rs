//! CSR to CSC, with the values.

use std::ffi::c_int;

use anyhow::Result;

use super::race::{self, Answer, Runner};
use super::{Operation, Outcome, Timing, operation};
use crate::bench::Bench;
use crate::device::Sparse;
use crate::dylib::{Ptr, c_functions};
use crate::matrix::Matrix;
use crate::real::Real;

pub const OPERATIONS: &[Operation] = &[operation!("csr2csc", "CSR to CSC", F64, run())];

const NUMERIC: c_int = 1;
const BASE_ZERO: c_int = 0;
const ALG1: c_int = 1;

c_functions! {
    struct Calls {
        fn cusparseCsr2cscEx2_bufferSize(
            handle: Ptr, m: c_int, n: c_int, nnz: c_int, values: Ptr, offsets: Ptr, columns: Ptr,
            csc_values: Ptr, csc_offsets: Ptr, csc_rows: Ptr, value_type: c_int, action: c_int,
            base: c_int, algorithm: c_int, bytes: *mut usize,
        );
        fn cusparseCsr2cscEx2(
            handle: Ptr, m: c_int, n: c_int, nnz: c_int, values: Ptr, offsets: Ptr, columns: Ptr,
            csc_values: Ptr, csc_offsets: Ptr, csc_rows: Ptr, value_type: c_int, action: c_int,
            base: c_int, algorithm: c_int, workspace: Ptr,
        );
    }
}

fn run<T: Real>(bench: &Bench, a: &Matrix) -> Result<Outcome> {
    let device = &*bench.device;
    let a = Sparse::positive::<T>(device, a)?;
    let (m, n, nnz, [ap, aj, ax]) = (a.rows, a.cols, a.nnz, a.arrays());

    race::run::<T>(bench, a.bytes(), 0, |&Runner { api, dylib, .. }| {
        let (calls, h, ty) = (Calls::load(dylib)?, api.handle(), api.data_type(T::PRECISION));
        let mut result = Sparse::empty::<T>(device, n, m)?;
        result.allocate_entries::<T>(nnz)?;
        let [cp, ci, cx] = result.arrays();
        // SAFETY: the arrays have these sizes, and the workspace is as asked.
        let call = unsafe {
            let workspace = race::workspace(device, |size| {
                calls.cusparseCsr2cscEx2_bufferSize(
                    h, m, n, nnz, ax, ap, aj, cx, cp, ci, ty, NUMERIC, BASE_ZERO, ALG1, size,
                )
            })?;
            let work = workspace.ptr();
            bench.clock().per_call(|| {
                calls.cusparseCsr2cscEx2(
                    h, m, n, nnz, ax, ap, aj, cx, cp, ci, ty, NUMERIC, BASE_ZERO, ALG1, work,
                )
            })?
        };
        Ok(Answer::sparse(Timing::new(call), result))
    })
}
