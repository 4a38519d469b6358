//! C = A A. The time is that of all the library's calls, without the caller's allocations. MKL
//! allocates its own result, so on the CPU ours is also first touched within the time.

use std::ffi::c_int;
use std::{ptr, slice};

use anyhow::{Result, ensure};
use rayon::prelude::*;

use super::race::{self, Answer, DEFAULT, PLAIN, Runner};
use super::{Operation, Outcome, Timing, operation, require, require_square};
use crate::api::{Mkl, mkl};
use crate::bench::Bench;
use crate::cli::Backend;
use crate::device::{Buffer, Sparse};
use crate::dylib::{Dylib, Owned, Ptr, c_functions};
use crate::matrix::Matrix;
use crate::peak;
use crate::real::{Precision, Real};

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

c_functions! {
    struct MklCalls {
        fn mkl_sparse_spmm(op: c_int, a: Ptr, b: Ptr, c: *mut Ptr);
        fn mkl_sparse_order(c: Ptr);
        fn mkl_sparse_T_export_csr(
            c: Ptr, base: *mut c_int, m: *mut i32, n: *mut i32, starts: *mut *const i32,
            ends: *mut *const i32, columns: *mut *const i32, values: *mut Ptr,
        );
    }
}

/// One of the library's calls.
type Call<'a> = &'a mut dyn FnMut() -> Result<()>;

fn run<T: Real>(bench: &Bench, a: &Matrix) -> Result<Outcome> {
    require_square(a)?;
    let products: usize = a.columns.par_iter().map(|&k| a.row(k as usize).len()).sum();
    let fits = i32::try_from(products).is_ok();
    require(fits, &format!("its {products} products do not fit in 32 bits"))?;
    let terms = a.longest_row();
    let a = Sparse::positive::<T>(&*bench.device, a)?;
    let measure = |runner: &Runner| {
        let (call, (c, mut workspace)) = bench.clock().median(|| {
            let mut seconds = 0.0;
            let mut time = |call: Call| bench.clock().once(call).map(|taken| seconds += taken);
            let made = square::<T>(bench, runner, &a, &mut time)?;
            Ok((seconds, made))
        })?;
        if runner.dylib.file_of("cusparseCreate")? == bench.ours.file {
            workspace += allocated::<T>(bench, runner, &a)?;
            // The slack is for the alignment of a tiny matrix's buffers.
            let most = 2 * a.bytes() + c.bytes() + 4096;
            ensure!(workspace <= most, "{workspace} bytes of workspace outweigh A, B and C");
        }
        Ok(Answer::sparse(Timing { workspace: Some(workspace), ..Timing::new(call) }, c))
    };
    let in_mkl = |api: &Mkl, dylib| square_in_mkl::<T>(bench, api, dylib, &a);
    race::run_with_mkl::<T>(bench, a.bytes(), terms, measure, in_mkl)
}

/// The most bytes that the library allocates in any phase.
fn allocated<T: Real>(bench: &Bench, runner: &Runner, a: &Sparse) -> Result<usize> {
    let mut most = 0;
    let mut watch = |call: Call| {
        peak::during(&*bench.device, call).map(|bytes| most = most.max(bytes.unwrap_or(0)))
    };
    square::<T>(bench, runner, a, &mut watch)?;
    Ok(most)
}

/// The product, and the bytes of workspace asked for. Every phase is made through `observe`.
fn square<'a, T: Real>(
    bench: &'a Bench,
    &Runner { api, dylib, .. }: &Runner,
    a: &Sparse,
    observe: &mut dyn FnMut(Call) -> Result<()>,
) -> Result<(Sparse<'a>, usize)> {
    let device = &*bench.device;
    let (calls, h, ty) = (Calls::load(dylib)?, api.handle(), api.data_type(T::PRECISION));
    let scalars = [1.0, 0.0].map(T::nearest);
    let [one, zero] = scalars.each_ref().map(race::scalar);
    let mut result = Sparse::empty::<T>(device, a.rows, a.cols)?;
    let descriptors = [api.matrix(a)?, api.matrix(a)?, api.matrix(&result)?];
    let ([a, b, c], alg) = (descriptors.each_ref().map(Owned::ptr), DEFAULT);

    let mut workspaces = Vec::new();
    // SAFETY: the descriptors and their arrays are live, and each workspace is as asked and lasts
    // until the copy is done.
    unsafe {
        let owner = api.object(["cusparseSpGEMM_createDescr", "cusparseSpGEMM_destroyDescr"])?;
        let plan = owner.ptr();
        for phase in [Calls::cusparseSpGEMM_workEstimation, Calls::cusparseSpGEMM_compute] {
            let mut timed = |size, work| {
                observe(&mut || {
                    phase(&calls, h, PLAIN, PLAIN, one, a, b, zero, c, ty, alg, plan, size, work)
                })
            };
            let workspace = race::workspace(device, |size| timed(size, ptr::null_mut()))?;
            let mut bytes = workspace.bytes();
            timed(&raw mut bytes, workspace.ptr())?;
            workspaces.push(workspace);
        }
        let (mut rows, mut cols, mut nnz) = (0, 0, 0);
        calls.cusparseSpMatGetSize(c, &raw mut rows, &raw mut cols, &raw mut nnz)?;
        match device.backend() {
            Backend::Cpu => result.reserve_entries::<T>(nnz.try_into()?)?,
            _ => result.allocate_entries::<T>(nnz.try_into()?)?,
        }
        let [offsets, columns, values] = result.arrays();
        calls.cusparseCsrSetPointers(c, offsets, columns, values)?;
        observe(&mut || {
            calls.cusparseSpGEMM_copy(h, PLAIN, PLAIN, one, a, b, zero, c, ty, alg, plan)
        })?;
    }
    Ok((result, workspaces.iter().map(|workspace| workspace.bytes()).sum()))
}

/// With `mkl_sparse_order`, since our rows come out sorted.
fn square_in_mkl<'a, T: Real>(
    bench: &'a Bench,
    api: &Mkl,
    dylib: Dylib,
    a: &Sparse,
) -> Result<Answer<'a>> {
    let letter = if matches!(T::PRECISION, Precision::F64) { "_d_" } else { "_s_" };
    let (calls, a) =
        (MklCalls::load_as(dylib, |name| name.replace("_T_", letter))?, api.matrix(a)?);
    let (call, c) = bench.clock().median(|| {
        let mut seconds = 0.0;
        // SAFETY: A is live, and the product is ordered once it exists.
        let c = unsafe {
            Owned::new(dylib, "mkl_sparse_destroy", |c| {
                seconds = bench.clock().once(|| {
                    calls.mkl_sparse_spmm(mkl::operation(false), a.ptr(), a.ptr(), c)?;
                    calls.mkl_sparse_order(*c)
                })?;
                Ok(())
            })?
        };
        Ok((seconds, c))
    })?;

    let ([mut base, mut m, mut n], mut values) = ([0; 3], ptr::null_mut());
    let [mut starts, mut ends, mut columns] = [ptr::null(); 3];
    // SAFETY: the outputs are valid, and point to arrays of these lengths while C lives.
    let (offsets, columns, values) = unsafe {
        calls.mkl_sparse_T_export_csr(
            c.ptr(),
            &raw mut base,
            &raw mut m,
            &raw mut n,
            &raw mut starts,
            &raw mut ends,
            &raw mut columns,
            &raw mut values,
        )?;
        let offsets = [&[*starts], slice::from_raw_parts(ends, m.try_into()?)].concat();
        let nnz = offsets[offsets.len() - 1].try_into()?;
        (
            offsets,
            slice::from_raw_parts(columns, nnz),
            slice::from_raw_parts(values.cast::<T>(), nnz),
        )
    };
    let device = &*bench.device;
    let indices = vec![Buffer::upload(device, &offsets)?, Buffer::upload(device, columns)?];
    Ok(Answer { timing: Timing::new(call), indices, values: Some(Buffer::upload(device, values)?) })
}
