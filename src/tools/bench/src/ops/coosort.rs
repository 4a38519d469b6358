//! Sorts the entries of Aᵀ by row. They start in the order of A, which is by column.

use std::ffi::c_int;

use anyhow::Result;

use super::race::{self, Answer, Runner};
use super::{Operation, Outcome, Timing, operation};
use crate::bench::Bench;
use crate::device::Buffer;
use crate::dylib::{Ptr, c_functions};
use crate::matrix::Matrix;
use crate::real::Real;

pub const OPERATIONS: &[Operation] =
    &[operation!("coosort", "coosort, from column order to row order", F64, run())];

c_functions! {
    struct Calls {
        fn cusparseXcoosort_bufferSizeExt(
            handle: Ptr, m: c_int, n: c_int, nnz: c_int, rows: Ptr, columns: Ptr, bytes: *mut usize,
        );
        fn cusparseXcoosortByRow(
            handle: Ptr, m: c_int, n: c_int, nnz: c_int, rows: Ptr, columns: Ptr, permutation: Ptr,
            workspace: Ptr,
        );
    }
}

fn run<T: Real>(bench: &Bench, a: &Matrix) -> Result<Outcome> {
    let device = &*bench.device;
    let (m, n, nnz) = (a.cols.try_into()?, a.rows().try_into()?, a.nnz().try_into()?);
    let unsorted = [
        Buffer::upload(device, &a.columns)?,
        Buffer::upload(device, &a.row_indices())?,
        Buffer::upload(device, &a.map_entries(|_, k| k as i32))?,
    ];

    race::run::<T>(
        bench,
        unsorted.iter().map(Buffer::bytes).sum(),
        0,
        |&Runner { api, dylib, .. }| {
            let (calls, h) = (Calls::load(dylib)?, api.handle());
            let indices = unsorted.iter().map(Buffer::duplicate).collect::<Result<Vec<_>>>()?;
            let [rows, cols, permutation] = [0, 1, 2].map(|i| indices[i].ptr());
            let resets: Vec<_> = indices.iter().zip(&unsorted).collect();
            // SAFETY: the arrays have these sizes, and the workspace is as asked.
            let call = unsafe {
                let work = race::workspace(device, |size| {
                    calls.cusparseXcoosort_bufferSizeExt(h, m, n, nnz, rows, cols, size)
                })?;
                bench.clock().in_place(&resets, || {
                    calls.cusparseXcoosortByRow(h, m, n, nnz, rows, cols, permutation, work.ptr())
                })?
            };
            Ok(Answer { timing: Timing::new(call), indices, values: None })
        },
    )
}
