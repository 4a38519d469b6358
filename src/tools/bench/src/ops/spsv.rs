//! Solves L y = x, where L is the lower triangle of the matrix, with a dominant diagonal.

use std::ffi::c_int;

use anyhow::{Result, ensure};

use super::race::{self, Answer, DEFAULT, PLAIN, Runner};
use super::{Operation, Outcome, Timing, operation, require_square};
use crate::api::{Mkl, mkl};
use crate::bench::Bench;
use crate::device::{Buffer, Format, Sparse};
use crate::dylib::{Dylib, Owned, Ptr, c_functions};
use crate::generate::VECTOR_SEED;
use crate::matrix::{Matrix, Part};
use crate::real::{Precision, Real};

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

c_functions! {
    struct MklCalls {
        fn mkl_sparse_set_sv_hint(a: Ptr, op: c_int, descr: mkl::Descr, expected_calls: i32);
        fn mkl_sparse_optimize(a: Ptr);
        fn mkl_sparse_d_trsv(op: c_int, alpha: f64, a: Ptr, descr: mkl::Descr, x: Ptr, y: Ptr);
    }
}

/// MKL's analysis is `mkl_sparse_optimize`, without which its solve uses one thread.
fn in_mkl<'a, T: Real>(
    bench: &'a Bench,
    (api, dylib): (&Mkl, Dylib),
    l: &Sparse,
    x: &Buffer,
    stage: Stage,
) -> Result<Answer<'a>> {
    /// Enough for MKL to think any analysis worth its cost.
    const EXPECTED_CALLS: i32 = 100_000;
    ensure!(matches!(T::PRECISION, Precision::F64), "it is called only in f64");
    let (calls, clock, op) = (MklCalls::load(dylib)?, bench.clock(), mkl::operation(false));
    let result = Buffer::junk::<T>(&*bench.device, l.rows.try_into()?)?;
    let analyse = || {
        let l = api.matrix(l)?;
        // SAFETY: the matrix is live.
        let seconds = clock.once(|| unsafe {
            calls.mkl_sparse_set_sv_hint(l.ptr(), op, mkl::LOWER, EXPECTED_CALLS)?;
            calls.mkl_sparse_optimize(l.ptr())
        })?;
        anyhow::Ok((seconds, l))
    };
    let (analysis, l) = match stage {
        Stage::Analysis => clock.median(analyse)?,
        Stage::Solve => analyse()?,
    };
    // SAFETY: the vectors have the matrix's precision and size.
    let solve =
        || unsafe { calls.mkl_sparse_d_trsv(op, 1.0, l.ptr(), mkl::LOWER, x.ptr(), result.ptr()) };
    let call = match stage {
        Stage::Analysis => clock.once(solve).map(|_| analysis)?,
        Stage::Solve => clock.per_call(solve)?,
    };
    Ok(Answer::dense(Timing::new(call), result))
}

fn run<T: Real>(bench: &Bench, a: &Matrix, stage: Stage) -> Result<Outcome> {
    require_square(a)?;
    let (device, clock) = (&*bench.device, bench.clock());
    let l = Sparse::upload::<T>(device, &a.dominant(Part::Lower)?, Format::Csr)?;
    let x = Buffer::positive::<T>(device, a.rows(), VECTOR_SEED)?;
    let alpha = T::nearest(1.0);
    let one = race::scalar(&alpha);

    race::run_with_mkl::<T>(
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
        |api, dylib| in_mkl::<T>(bench, (api, dylib), &l, &x, stage),
    )
}
