//! A ≈ L U and A ≈ L Lᵀ on the pattern of A, with a dominant diagonal.

use std::ffi::c_int;

use anyhow::{Result, ensure};

use super::race::{self, Answer, Runner};
use super::{Operation, Outcome, Timing, operation, require, require_square};
use crate::bench::Bench;
use crate::device::{Buffer, Format, Sparse};
use crate::dylib::{Dylib, Ptr, c_functions};
use crate::matrix::{Matrix, Part};
use crate::real::{Precision, Real};

pub const OPERATIONS: &[Operation] = &[
    operation!("ilu0", "ILU0, after its analysis", F64, ilu0()),
    operation!("ic0", "IC0 of the lower triangle, after its analysis", F64, ic0()),
];

/// `CUSPARSE_SOLVE_POLICY_USE_LEVEL`.
const USE_LEVEL: c_int = 1;

c_functions! {
    struct Calls {
        fn cusparseTfactor_bufferSize(
            handle: Ptr, m: c_int, nnz: c_int, descr: Ptr, values: Ptr, offsets: Ptr, columns: Ptr,
            info: Ptr, bytes: *mut c_int,
        );
        fn cusparseTfactor_analysis(
            handle: Ptr, m: c_int, nnz: c_int, descr: Ptr, values: Ptr, offsets: Ptr, columns: Ptr,
            info: Ptr, policy: c_int, workspace: Ptr,
        );
        fn cusparseTfactor(
            handle: Ptr, m: c_int, nnz: c_int, descr: Ptr, values: Ptr, offsets: Ptr, columns: Ptr,
            info: Ptr, policy: c_int, workspace: Ptr,
        );
    }
}

/// The two factorisations take the same arguments, under these names.
struct Names {
    routine: &'static str,
    info: [&'static str; 2],
}

fn ilu0<T: Real>(bench: &Bench, a: &Matrix) -> Result<Outcome> {
    require_square(a)?;
    let info = ["cusparseCreateCsrilu02Info", "cusparseDestroyCsrilu02Info"];
    run::<T>(bench, a, Part::Whole, &Names { routine: "csrilu02", info })
}

fn ic0<T: Real>(bench: &Bench, a: &Matrix) -> Result<Outcome> {
    require(a.has_symmetric_pattern(), "not symmetric")?;
    let info = ["cusparseCreateCsric02Info", "cusparseDestroyCsric02Info"];
    run::<T>(bench, a, Part::Lower, &Names { routine: "csric02", info })
}

fn run<T: Real>(bench: &Bench, a: &Matrix, part: Part, names: &Names) -> Result<Outcome> {
    let (device, clock, terms) = (&*bench.device, bench.clock(), a.solve_terms());
    let host = a.dominant(part)?;
    let a = Sparse::upload::<T>(device, &host, Format::Csr)?;
    let (m, nnz, [rows, cols, _]) = (a.rows, a.nnz, a.arrays());

    let measure = |runner: &Runner| {
        let spell = |name: &str| T::PRECISION.spell(name).replace("factor", names.routine);
        let (calls, h) = (Calls::load_as(runner.dylib, spell)?, runner.api.handle());
        let (general, result) = (race::general(runner)?, a.values().duplicate()?);
        let (d, values) = (general.ptr(), result.ptr());
        // SAFETY: the arrays have these sizes, and the workspace is as asked.
        let (analysis, analysed) = clock.median(|| unsafe {
            let owner = runner.api.object(names.info)?;
            let (info, mut bytes) = (owner.ptr(), 0);
            calls.cusparseTfactor_bufferSize(
                h,
                m,
                nnz,
                d,
                values,
                rows,
                cols,
                info,
                &raw mut bytes,
            )?;
            let workspace = Buffer::new(device, bytes.try_into()?)?;
            let work = workspace.ptr();
            let seconds = clock.once(|| {
                calls.cusparseTfactor_analysis(
                    h, m, nnz, d, values, rows, cols, info, USE_LEVEL, work,
                )
            })?;
            Ok((seconds, (owner, workspace)))
        })?;
        let (info, work) = (analysed.0.ptr(), analysed.1.ptr());
        // SAFETY: these are the arguments of the analysis.
        let call = clock.in_place(&[(&result, a.values())], || unsafe {
            calls.cusparseTfactor(h, m, nnz, d, values, rows, cols, info, USE_LEVEL, work)
        })?;
        Ok(Answer::dense(Timing { preprocess: Some(analysis), ..Timing::new(call) }, result))
    };
    race::run_with_mkl::<T>(bench, a.bytes(), terms, measure, |_, dylib| {
        ensure!(
            matches!(part, Part::Whole) && matches!(T::PRECISION, Precision::F64),
            "it has only dcsrilu0"
        );
        dcsrilu0(bench, dylib, &host)
    })
}

/// MKL's ILU0 has no analysis, takes one-based indices, and writes to an array of its own.
fn dcsrilu0<'a>(bench: &'a Bench, dylib: Dylib, a: &Matrix) -> Result<Answer<'a>> {
    type Ints = *const i32;
    type Ilu0 = unsafe extern "C" fn(Ints, *const f64, Ints, Ints, Ptr, Ints, *const f64, *mut i32);
    // SAFETY: this is the signature in mkl_rci.h.
    let factorise = unsafe { dylib.function::<Ilu0>("dcsrilu0")? };
    let [offsets, columns] =
        [&a.offsets, &a.columns].map(|indices| indices.iter().map(|k| k + 1).collect::<Vec<_>>());
    let (m, result) = (i32::try_from(a.rows())?, Buffer::junk::<f64>(&*bench.device, a.nnz())?);
    // Zeros ask for no messages, and for no pivot to be replaced.
    let (switches, limits) = ([0; 128], [0.0; 128]);
    let call = bench.clock().in_place(&[], || {
        let mut status = 0;
        // SAFETY: the arrays have these sizes, and the result is host memory on the CPU back end.
        unsafe {
            factorise(
                &raw const m,
                a.values.as_ptr(),
                offsets.as_ptr(),
                columns.as_ptr(),
                result.ptr(),
                switches.as_ptr(),
                limits.as_ptr(),
                &raw mut status,
            );
        }
        dylib.check("dcsrilu0", status)
    })?;
    Ok(Answer::dense(Timing::new(call), result))
}
