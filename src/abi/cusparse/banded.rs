//! Tridiagonal and pentadiagonal systems. A size query looks only at the sizes of the systems.

use abi::Bands;
use engine::banded;
use engine::banded::{Shape, Systems};

use crate::prelude::*;

/// Stores the size of the buffer that `cusparseSgtsv2` needs.
#[entry(S, D, C, Z)]
fn cusparseXgtsv2_bufferSizeExt<T: Field>(
    handle: cusparseHandle_t,
    m: c_int,
    n: c_int,
    _dl: *const T,
    _d: *const T,
    _du: *const T,
    _B: *const T,
    _ldb: c_int,
    bufferSizeInBytes: *mut usize,
) -> Result {
    let ctx = initialized(handle)?.get()?;
    report_size(ctx, Shape { shared: true, ..tridiagonal(T::TYPE, m, n)? }, bufferSizeInBytes)
}

/// Solves A X = B with partial pivoting, for the `n` columns of B, which X replaces.
///
/// Row i of A is `dl[i]`, `d[i]`, `du[i]`; `dl[0]` and `du[m - 1]` are not read.
#[entry(S, D, C, Z)]
fn cusparseXgtsv2<T: Field>(
    handle: cusparseHandle_t,
    m: c_int,
    n: c_int,
    dl: *const T,
    d: *const T,
    du: *const T,
    B: *mut T,
    ldb: c_int,
    pBuffer: *mut c_void,
) -> Result {
    let ctx = initialized(handle)?.get()?;
    let bands = Bands::columns(m.size()?, n, ldb, true)?;
    banded::solve(ctx, bands.systems(&[dl, d, du], B)?, pBuffer.workspace())
}

/// Stores the size of the buffer that `cusparseSgtsv2_nopivot` needs.
#[entry(S, D, C, Z)]
use cusparseXgtsv2_bufferSizeExt as cusparseXgtsv2_nopivot_bufferSizeExt;

/// The same as `cusparseSgtsv2`: it pivots too.
#[entry(S, D, C, Z)]
use cusparseXgtsv2 as cusparseXgtsv2_nopivot;

/// Stores the size of the buffer that `cusparseSgtsv2StridedBatch` needs.
#[entry(S, D, C, Z)]
fn cusparseXgtsv2StridedBatch_bufferSizeExt<T: Field>(
    handle: cusparseHandle_t,
    m: c_int,
    _dl: *const T,
    _d: *const T,
    _du: *const T,
    _x: *const T,
    batchCount: c_int,
    _batchStride: c_int,
    bufferSizeInBytes: *mut usize,
) -> Result {
    let ctx = initialized(handle)?.get()?;
    report_size(ctx, tridiagonal(T::TYPE, m, batchCount)?, bufferSizeInBytes)
}

/// Solves `batchCount` tridiagonal systems in place in `x`, with partial pivoting. Row i of system k
/// is at `k * batchStride + i` in all four arrays.
#[entry(S, D, C, Z)]
fn cusparseXgtsv2StridedBatch<T: Field>(
    handle: cusparseHandle_t,
    m: c_int,
    dl: *const T,
    d: *const T,
    du: *const T,
    x: *mut T,
    batchCount: c_int,
    batchStride: c_int,
    pBuffer: *mut c_void,
) -> Result {
    let ctx = initialized(handle)?.get()?;
    let bands = Bands::columns(m.size()?, batchCount, batchStride, false)?;
    banded::solve(ctx, bands.systems(&[dl, d, du], x)?, pBuffer.workspace())
}

/// Stores the size of the buffer that `cusparseSgtsvInterleavedBatch` needs.
#[entry(S, D, C, Z)]
fn cusparseXgtsvInterleavedBatch_bufferSizeExt<T: Field>(
    handle: cusparseHandle_t,
    algo: c_int,
    m: c_int,
    _dl: *const T,
    _d: *const T,
    _du: *const T,
    _x: *const T,
    batchCount: c_int,
    bufferSizeInBytes: *mut usize,
) -> Result {
    let ctx = initialized(handle)?.get()?;
    check_algorithm(algo)?;
    let shape = Shape { interleaved: true, ..tridiagonal(T::TYPE, m, batchCount)? };
    report_size(ctx, shape, bufferSizeInBytes)
}

/// Solves `batchCount` tridiagonal systems in place in `x`. Row i of system k is at
/// `i * batchCount + k` in all four arrays. `algo` is 0, 1 or 2; each pivots, and leaves the diagonals
/// unchanged.
#[entry(S, D, C, Z)]
fn cusparseXgtsvInterleavedBatch<T: Field>(
    handle: cusparseHandle_t,
    algo: c_int,
    m: c_int,
    dl: *mut T,
    d: *mut T,
    du: *mut T,
    x: *mut T,
    batchCount: c_int,
    pBuffer: *mut c_void,
) -> Result {
    let ctx = initialized(handle)?.get()?;
    check_algorithm(algo)?;
    let bands = Bands::interleaved(m.size()?, batchCount, batchCount)?;
    banded::solve(ctx, bands.systems(&[dl, d, du], x)?, pBuffer.workspace())
}

/// Stores the size of the buffer that `cusparseSgpsvInterleavedBatch` needs.
#[entry(S, D, C, Z)]
fn cusparseXgpsvInterleavedBatch_bufferSizeExt<T: Field>(
    handle: cusparseHandle_t,
    _algo: c_int,
    m: c_int,
    _ds: *const T,
    _dl: *const T,
    _d: *const T,
    _du: *const T,
    _dw: *const T,
    _x: *const T,
    batchCount: c_int,
    bufferSizeInBytes: *mut usize,
) -> Result {
    let ctx = initialized(handle)?.get()?;
    let shape = Shape { reach: 2, interleaved: true, ..tridiagonal(T::TYPE, m, batchCount)? };
    report_size(ctx, shape, bufferSizeInBytes)
}

/// As `cusparseSgtsvInterleavedBatch` for pentadiagonal systems, whose row i is `ds[i]`, `dl[i]`,
/// `d[i]`, `du[i]`, `dw[i]`. There is one algorithm.
#[entry(S, D, C, Z)]
fn cusparseXgpsvInterleavedBatch<T: Field>(
    handle: cusparseHandle_t,
    _algo: c_int,
    m: c_int,
    ds: *mut T,
    dl: *mut T,
    d: *mut T,
    du: *mut T,
    dw: *mut T,
    x: *mut T,
    batchCount: c_int,
    pBuffer: *mut c_void,
) -> Result {
    let ctx = initialized(handle)?.get()?;
    let bands = Bands::interleaved(m.size()?, batchCount, batchCount)?;
    banded::solve(ctx, bands.systems(&[ds, dl, d, du, dw], x)?, pBuffer.workspace())
}

/// As `cusparseSgtsv2`, but it allocates its own buffer.
#[entry(S, D, C, Z)]
fn cusparseXgtsv<T: Field>(
    handle: cusparseHandle_t,
    m: c_int,
    n: c_int,
    dl: *const T,
    d: *const T,
    du: *const T,
    B: *mut T,
    ldb: c_int,
) -> Result {
    let ctx = initialized(handle)?.get()?;
    let bands = Bands::columns(m.size()?, n, ldb, true)?;
    solve_unbuffered(ctx, bands.systems(&[dl, d, du], B)?)
}

/// As `cusparseSgtsv2_nopivot`, but it allocates its own buffer.
#[entry(S, D, C, Z)]
use cusparseXgtsv as cusparseXgtsv_nopivot;

/// As `cusparseSgtsv2StridedBatch`, but it allocates its own buffer.
#[entry(S, D, C, Z)]
fn cusparseXgtsvStridedBatch<T: Field>(
    handle: cusparseHandle_t,
    m: c_int,
    dl: *const T,
    d: *const T,
    du: *const T,
    x: *mut T,
    batchCount: c_int,
    batchStride: c_int,
) -> Result {
    let ctx = initialized(handle)?.get()?;
    let bands = Bands::columns(m.size()?, batchCount, batchStride, false)?;
    solve_unbuffered(ctx, bands.systems(&[dl, d, du], x)?)
}

fn solve_unbuffered(ctx: &Context, systems: Systems) -> Result {
    let memory = ctx.temporary(Type::U8, buffer_size(ctx, systems.shape()))?;
    // SAFETY: only this call gets it, on the same back end.
    let workspace = engine::Workspace::new(unsafe { memory.contents() });
    banded::solve(ctx, systems, workspace)
}

fn check_algorithm(algo: Arg<c_int>) -> Result {
    ensure!((0..=2).contains(&algo.value()), InvalidValue, "algo is {}", algo.value());
    Ok(())
}

fn tridiagonal(ty: Type, m: Arg<c_int>, count: Arg<c_int>) -> Result<Shape> {
    Ok(Shape {
        reach: 1,
        m: m.size()?,
        count: count.size()?,
        interleaved: false,
        shared: false,
        ty,
    })
}

fn buffer_size(ctx: &Context, shape: Shape) -> usize {
    if shape.m == 0 || shape.count == 0 { 0 } else { banded::workspace_size(ctx, shape) }
}

fn report_size(ctx: &Context, shape: Shape, size: Arg<*mut usize>) -> Result {
    size.write(buffer_size(ctx, shape))
}
