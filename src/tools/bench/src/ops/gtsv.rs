//! Solves tridiagonal systems with a dominant diagonal.

use std::ffi::c_int;

use anyhow::Result;
use rayon::prelude::*;

use super::race::{self, Answer, Runner};
use super::{Operation, Outcome, Timing, operation};
use crate::bench::Bench;
use crate::device::Buffer;
use crate::dylib::{Ptr, c_functions};
use crate::generate::{self, VECTOR_SEED};
use crate::matrix::{Matrix, Part};
use crate::real::Real;

pub const OPERATIONS: &[Operation] = &[
    Operation {
        matrix: Some(&generate::TRIDIAGONAL_BATCH),
        ..operation!("gtsv-batch", "gtsv2StridedBatch", F64, run(generate::BATCH_SYSTEMS))
    },
    Operation { matrix: Some(&generate::TRIDIAGONAL), ..operation!("gtsv", "gtsv2", F64, run(1)) },
];

/// Allows for the several rounds of elimination that a parallel solver makes.
const TERMS: usize = 256;

c_functions! {
    struct Calls {
        fn cusparseTgtsv2_bufferSizeExt(
            handle: Ptr, m: c_int, n: c_int, dl: Ptr, d: Ptr, du: Ptr, b: Ptr, ldb: c_int,
            bytes: *mut usize,
        );
        fn cusparseTgtsv2(
            handle: Ptr, m: c_int, n: c_int, dl: Ptr, d: Ptr, du: Ptr, b: Ptr, ldb: c_int,
            workspace: Ptr,
        );
        fn cusparseTgtsv2StridedBatch_bufferSizeExt(
            handle: Ptr, m: c_int, dl: Ptr, d: Ptr, du: Ptr, x: Ptr, count: c_int, stride: c_int,
            bytes: *mut usize,
        );
        fn cusparseTgtsv2StridedBatch(
            handle: Ptr, m: c_int, dl: Ptr, d: Ptr, du: Ptr, x: Ptr, count: c_int, stride: c_int,
            workspace: Ptr,
        );
    }
}

fn run<T: Real>(bench: &Bench, a: &Matrix, systems: c_int) -> Result<Outcome> {
    let (device, a) = (&*bench.device, a.dominant(Part::Whole)?);
    let diagonal = |offset: i32| {
        let value = |i| T::nearest(a.find(i, i as i32 + offset).map_or(0.0, |k| a.values[k]));
        Buffer::upload(device, &(0..a.rows()).into_par_iter().map(value).collect::<Vec<_>>())
    };
    let diagonals = [diagonal(-1)?, diagonal(0)?, diagonal(1)?];
    let [dl, d, du] = diagonals.each_ref().map(Buffer::ptr);
    let b = Buffer::positive::<T>(device, a.rows(), VECTOR_SEED)?;
    let m = c_int::try_from(a.rows())? / systems;

    race::run::<T>(bench, 4 * b.bytes(), TERMS, |&Runner { api, dylib, .. }| {
        let calls = Calls::load_as(dylib, |name| T::PRECISION.spell(name))?;
        let result = b.duplicate()?;
        let (h, x) = (api.handle(), result.ptr());
        // SAFETY: each array holds all the systems, and the workspace is as asked.
        let call = unsafe {
            let work = race::workspace(device, |size| match systems {
                1 => calls.cusparseTgtsv2_bufferSizeExt(h, m, 1, dl, d, du, x, m, size),
                n => calls.cusparseTgtsv2StridedBatch_bufferSizeExt(h, m, dl, d, du, x, n, m, size),
            })?;
            bench.clock().in_place(&[(&result, &b)], || match systems {
                1 => calls.cusparseTgtsv2(h, m, 1, dl, d, du, x, m, work.ptr()),
                n => calls.cusparseTgtsv2StridedBatch(h, m, dl, d, du, x, n, m, work.ptr()),
            })?
        };
        Ok(Answer::dense(Timing::new(call), result))
    })
}
