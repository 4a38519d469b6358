//! Solves L y = x, where L is the lower triangle of the matrix, with a dominant diagonal.

use std::ffi::c_int;

use anyhow::Result;

use super::race::{self, Answer, DEFAULT, PLAIN, Runner};
use super::{Operation, Outcome, Timing, operation, require_square};
use crate::bench::Bench;
use crate::device::{Buffer, Format, Sparse};
use crate::dylib::{Owned, Ptr, c_functions};
use crate::generate::VECTOR_SEED;
use crate::matrix::{Matrix, Part};
use crate::real::Real;

pub const OPERATIONS: &[Operation] = &[
    operation!("spsv-analysis", "SpSV, lower: the analysis", F64, run(Stage::Analysis)),
    operation!("spsv", "SpSV, lower: the solve", F64, run(Stage::Solve)),
];

#[derive(Clone, Copy)]
enum Stage {
    Analysis,
    Solve,
}

c_functions! {
    struct Calls {
        fn cusparseSpSV_bufferSize(
            handle: Ptr, op: c_int, alpha: Ptr, a: Ptr, x: Ptr, y: Ptr, compute_type: c_int,
            algorithm: c_int, plan: Ptr, bytes: *mut usize,
        );
        fn cusparseSpSV_analysis(
            handle: Ptr, op: c_int, alpha: Ptr, a: Ptr, x: Ptr, y: Ptr, compute_type: c_int,
            algorithm: c_int, plan: Ptr, workspace: Ptr,
        );
        fn cusparseSpSV_solve(
            handle: Ptr, op: c_int, alpha: Ptr, a: Ptr, x: Ptr, y: Ptr, compute_type: c_int,
            algorithm: c_int, plan: Ptr,
        );
    }
}

fn run<T: Real>(bench: &Bench, a: &Matrix, stage: Stage) -> Result<Outcome> {
    require_square(a)?;
    let (device, clock) = (&*bench.device, bench.clock());
    let l = Sparse::upload::<T>(device, &a.dominant(Part::Lower)?, Format::Csr)?;
    let x = Buffer::positive::<T>(device, a.rows(), VECTOR_SEED)?;
    let alpha = T::nearest(1.0);
    let one = race::scalar(&alpha);

    race::run::<T>(
        bench,
        l.bytes() + x.bytes(),
        a.solve_terms(),
        |&Runner { api, dylib, .. }| {
            let (calls, h, ty) = (Calls::load(dylib)?, api.handle(), api.data_type(T::PRECISION));
            let result = Buffer::junk::<T>(device, a.rows())?;
            let vectors = [api.vector(&x, T::PRECISION)?, api.vector(&result, T::PRECISION)?];
            let [x, y] = vectors.each_ref().map(Owned::ptr);
            // SAFETY: the descriptors and their arrays are live, and the workspace is as asked.
            let analyse = || unsafe {
                // New descriptors, so that no analysis survives from the last sample.
                let plan = api.object(["cusparseSpSV_createDescr", "cusparseSpSV_destroyDescr"])?;
                let owners = [plan, api.lower_triangle(&l)?];
                let [plan, l] = owners.each_ref().map(Owned::ptr);
                let work = race::workspace(device, |size| {
                    calls.cusparseSpSV_bufferSize(h, PLAIN, one, l, x, y, ty, DEFAULT, plan, size)
                })?;
                let seconds = clock.once(|| {
                    calls.cusparseSpSV_analysis(
                        h,
                        PLAIN,
                        one,
                        l,
                        x,
                        y,
                        ty,
                        DEFAULT,
                        plan,
                        work.ptr(),
                    )
                })?;
                anyhow::Ok((seconds, (owners, work)))
            };
            let (analysis, analysed) = match stage {
                Stage::Analysis => clock.median(analyse)?,
                Stage::Solve => analyse()?,
            };
            let [plan, l] = analysed.0.each_ref().map(Owned::ptr);
            // SAFETY: these are the arguments of the analysis, whose workspace is still live.
            let solve =
                || unsafe { calls.cusparseSpSV_solve(h, PLAIN, one, l, x, y, ty, DEFAULT, plan) };
            let call = match stage {
                Stage::Analysis => clock.once(solve).map(|_| analysis)?,
                Stage::Solve => clock.per_call(solve)?,
            };
            Ok(Answer::dense(Timing::new(call), result))
        },
    )
}
