//! C = A A. The time is that of all the library's calls, without the caller's allocations.

use std::ffi::c_int;
use std::ptr;

use anyhow::Result;
use rayon::prelude::*;

use super::race::{self, Answer, DEFAULT, PLAIN, Runner};
use super::{Operation, Outcome, Timing, operation, require, require_square};
use crate::bench::Bench;
use crate::device::Sparse;
use crate::dylib::{Owned, Ptr, c_functions};
use crate::matrix::Matrix;
use crate::real::Real;

pub const OPERATIONS: &[Operation] = &[operation!("spgemm", "SpGEMM A·A, all phases", F64, run())];

c_functions! {
    struct Calls {
        fn cusparseSpGEMM_workEstimation(
            handle: Ptr, op_a: c_int, op_b: c_int, alpha: Ptr, a: Ptr, b: Ptr, beta: Ptr, c: Ptr,
            compute_type: c_int, algorithm: c_int, plan: Ptr, bytes: *mut usize, workspace: Ptr,
        );
        fn cusparseSpGEMM_compute(
            handle: Ptr, op_a: c_int, op_b: c_int, alpha: Ptr, a: Ptr, b: Ptr, beta: Ptr, c: Ptr,
            compute_type: c_int, algorithm: c_int, plan: Ptr, bytes: *mut usize, workspace: Ptr,
        );
        fn cusparseSpGEMM_copy(
            handle: Ptr, op_a: c_int, op_b: c_int, alpha: Ptr, a: Ptr, b: Ptr, beta: Ptr, c: Ptr,
            compute_type: c_int, algorithm: c_int, plan: Ptr,
        );
        fn cusparseSpMatGetSize(matrix: Ptr, rows: *mut i64, cols: *mut i64, nnz: *mut i64);
        fn cusparseCsrSetPointers(matrix: Ptr, offsets: Ptr, columns: Ptr, values: Ptr);
    }
}

fn run<T: Real>(bench: &Bench, a: &Matrix) -> Result<Outcome> {
    require_square(a)?;
    let products: usize = a.columns.par_iter().map(|&k| a.row(k as usize).len()).sum();
    let fits = i32::try_from(products).is_ok();
    require(fits, &format!("its {products} products do not fit in 32 bits"))?;
    let terms = a.longest_row();
    let a = Sparse::positive::<T>(&*bench.device, a)?;
    race::run::<T>(bench, a.bytes(), terms, |runner| {
        let (call, (c, workspace)) = bench.clock().median(|| square::<T>(bench, runner, &a))?;
        Ok(Answer::sparse(Timing { workspace: Some(workspace), ..Timing::new(call) }, c))
    })
}

/// The seconds taken, then the product and the bytes of workspace asked for.
fn square<'a, T: Real>(
    bench: &'a Bench,
    &Runner { api, dylib, .. }: &Runner,
    a: &Sparse,
) -> Result<(f64, (Sparse<'a>, usize))> {
    let (device, clock) = (&*bench.device, bench.clock());
    let (calls, h, ty) = (Calls::load(dylib)?, api.handle(), api.data_type(T::PRECISION));
    let scalars = [1.0, 0.0].map(T::nearest);
    let [one, zero] = scalars.each_ref().map(race::scalar);
    let mut result = Sparse::empty::<T>(device, a.rows, a.cols)?;
    let descriptors = [api.matrix(a)?, api.matrix(a)?, api.matrix(&result)?];
    let ([a, b, c], alg) = (descriptors.each_ref().map(Owned::ptr), DEFAULT);

    let (mut seconds, mut workspaces) = (0.0, Vec::new());
    // SAFETY: the descriptors and their arrays are live, and each workspace is as asked and lasts
    // until the copy is done.
    unsafe {
        let owner = api.object(["cusparseSpGEMM_createDescr", "cusparseSpGEMM_destroyDescr"])?;
        let plan = owner.ptr();
        for phase in [Calls::cusparseSpGEMM_workEstimation, Calls::cusparseSpGEMM_compute] {
            let mut timed = |size, work| {
                seconds += clock.once(|| {
                    phase(&calls, h, PLAIN, PLAIN, one, a, b, zero, c, ty, alg, plan, size, work)
                })?;
                Ok(())
            };
            let workspace = race::workspace(device, |size| timed(size, ptr::null_mut()))?;
            let mut bytes = workspace.bytes();
            timed(&raw mut bytes, workspace.ptr())?;
            workspaces.push(workspace);
        }
        let (mut rows, mut cols, mut nnz) = (0, 0, 0);
        calls.cusparseSpMatGetSize(c, &raw mut rows, &raw mut cols, &raw mut nnz)?;
        result.allocate_entries::<T>(nnz.try_into()?)?;
        let [offsets, columns, values] = result.arrays();
        calls.cusparseCsrSetPointers(c, offsets, columns, values)?;
        seconds += clock.once(|| {
            calls.cusparseSpGEMM_copy(h, PLAIN, PLAIN, one, a, b, zero, c, ty, alg, plan)
        })?;
    }
    Ok((seconds, (result, workspaces.iter().map(|workspace| workspace.bytes()).sum())))
}
