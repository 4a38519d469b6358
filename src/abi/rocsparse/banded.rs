//! Tridiagonal and pentadiagonal systems.

use abi::{Bands, Pointer};
use engine::banded;

use crate::prelude::*;

/// Stores the size of the buffer that `rocsparse_sgtsv` needs.
#[entry(s, d, c, z)]
fn rocsparse_Xgtsv_buffer_size<T: Field>(
    handle: rocsparse_handle,
    m: rocsparse_int,
    n: rocsparse_int,
    dl: *const T,
    d: *const T,
    du: *const T,
    B: *const T,
    ldb: rocsparse_int,
    buffer_size: *mut usize,
) -> Result {
    let ctx = handle.get()?;
    let bands = columns(m, n, ldb, true)?;
    size(ctx, bands, &[dl, d, du], B, buffer_size)
}

/// Solves A X = B with partial pivoting, for the `n` columns of B, which X replaces.
///
/// Row i of A is `dl[i]`, `d[i]`, `du[i]`; `dl[0]` and `du[m - 1]` are not read. m is at least 2.
/// A zero pivot gives Inf or NaN.
#[entry(s, d, c, z)]
fn rocsparse_Xgtsv<T: Field>(
    handle: rocsparse_handle,
    m: rocsparse_int,
    n: rocsparse_int,
    dl: *const T,
    d: *const T,
    du: *const T,
    B: *mut T,
    ldb: rocsparse_int,
    temp_buffer: *mut c_void,
) -> Result {
    let ctx = handle.get()?;
    let bands = columns(m, n, ldb, true)?;
    solve(ctx, bands, &[dl, d, du], B, temp_buffer)
}

/// Stores the size of the buffer that `rocsparse_sgtsv_no_pivot` needs.
#[entry(s, d, c, z)]
use rocsparse_Xgtsv_buffer_size as rocsparse_Xgtsv_no_pivot_buffer_size;

/// The same as `rocsparse_sgtsv`: it pivots too.
#[entry(s, d, c, z)]
use rocsparse_Xgtsv as rocsparse_Xgtsv_no_pivot;

/// Stores the size of the buffer that `rocsparse_sgtsv_no_pivot_strided_batch` needs.
#[entry(s, d, c, z)]
fn rocsparse_Xgtsv_no_pivot_strided_batch_buffer_size<T: Field>(
    handle: rocsparse_handle,
    m: rocsparse_int,
    dl: *const T,
    d: *const T,
    du: *const T,
    x: *const T,
    batch_count: rocsparse_int,
    batch_stride: rocsparse_int,
    buffer_size: *mut usize,
) -> Result {
    let ctx = handle.get()?;
    let bands = columns(m, batch_count, batch_stride, false)?;
    size(ctx, bands, &[dl, d, du], x, buffer_size)
}

/// Solves `batch_count` tridiagonal systems in place in `x`, with partial pivoting. Row i of
/// system k is at `k * batch_stride + i` in all four arrays.
#[entry(s, d, c, z)]
fn rocsparse_Xgtsv_no_pivot_strided_batch<T: Field>(
    handle: rocsparse_handle,
    m: rocsparse_int,
    dl: *const T,
    d: *const T,
    du: *const T,
    x: *mut T,
    batch_count: rocsparse_int,
    batch_stride: rocsparse_int,
    temp_buffer: *mut c_void,
) -> Result {
    let ctx = handle.get()?;
    let bands = columns(m, batch_count, batch_stride, false)?;
    solve(ctx, bands, &[dl, d, du], x, temp_buffer)
}

/// Stores the size of the buffer that `rocsparse_sgtsv_interleaved_batch` needs.
#[entry(s, d, c, z)]
fn rocsparse_Xgtsv_interleaved_batch_buffer_size<T: Field>(
    handle: rocsparse_handle,
    alg: Enum<rocsparse_gtsv_interleaved_alg>,
    m: rocsparse_int,
    dl: *const T,
    d: *const T,
    du: *const T,
    x: *const T,
    batch_count: rocsparse_int,
    batch_stride: rocsparse_int,
    buffer_size: *mut usize,
) -> Result {
    let ctx = handle.get()?;
    alg.decode()?;
    let bands = Bands::interleaved(m.at_least(2)?, batch_count, batch_stride)?;
    size(ctx, bands, &[dl, d, du], x, buffer_size)
}

/// Solves `batch_count` tridiagonal systems in place in `x`. Row i of system k is at
/// `i * batch_stride + k` in all four arrays. Every `alg` pivots, and leaves the diagonals unchanged.
#[entry(s, d, c, z)]
fn rocsparse_Xgtsv_interleaved_batch<T: Field>(
    handle: rocsparse_handle,
    alg: Enum<rocsparse_gtsv_interleaved_alg>,
    m: rocsparse_int,
    dl: *mut T,
    d: *mut T,
    du: *mut T,
    x: *mut T,
    batch_count: rocsparse_int,
    batch_stride: rocsparse_int,
    temp_buffer: *mut c_void,
) -> Result {
    let ctx = handle.get()?;
    alg.decode()?;
    let bands = Bands::interleaved(m.at_least(2)?, batch_count, batch_stride)?;
    solve(ctx, bands, &[dl, d, du], x, temp_buffer)
}

/// Stores the size of the buffer that `rocsparse_sgpsv_interleaved_batch` needs.
#[entry(s, d, c, z)]
fn rocsparse_Xgpsv_interleaved_batch_buffer_size<T: Field>(
    handle: rocsparse_handle,
    alg: Enum<rocsparse_gpsv_interleaved_alg>,
    m: rocsparse_int,
    ds: *const T,
    dl: *const T,
    d: *const T,
    du: *const T,
    dw: *const T,
    x: *const T,
    batch_count: rocsparse_int,
    batch_stride: rocsparse_int,
    buffer_size: *mut usize,
) -> Result {
    let ctx = handle.get()?;
    alg.decode()?;
    let bands = Bands::interleaved(
        m.at_least(release::LEAST_PENTADIAGONAL_ROWS)?,
        batch_count,
        batch_stride,
    )?;
    size(ctx, bands, &[ds, dl, d, du, dw], x, buffer_size)
}

/// As `rocsparse_sgtsv_interleaved_batch` for pentadiagonal systems, whose row i is `ds[i]`,
/// `dl[i]`, `d[i]`, `du[i]`, `dw[i]`.
/// (until 6.4) m is at least 5.
/// (since 6.4) m is at least 3.
#[entry(s, d, c, z)]
fn rocsparse_Xgpsv_interleaved_batch<T: Field>(
    handle: rocsparse_handle,
    alg: Enum<rocsparse_gpsv_interleaved_alg>,
    m: rocsparse_int,
    ds: *mut T,
    dl: *mut T,
    d: *mut T,
    du: *mut T,
    dw: *mut T,
    x: *mut T,
    batch_count: rocsparse_int,
    batch_stride: rocsparse_int,
    temp_buffer: *mut c_void,
) -> Result {
    let ctx = handle.get()?;
    alg.decode()?;
    let bands = Bands::interleaved(
        m.at_least(release::LEAST_PENTADIAGONAL_ROWS)?,
        batch_count,
        batch_stride,
    )?;
    solve(ctx, bands, &[ds, dl, d, du, dw], x, temp_buffer)
}

fn columns(m: Arg<i32>, count: Arg<i32>, ld: Arg<i32>, shared: bool) -> Result<Bands> {
    Bands::columns(m.at_least(2)?, count, ld, shared)
}

fn size<T: Field>(
    ctx: &Context,
    bands: Bands,
    diagonals: &[Arg<*const T>],
    x: Arg<*const T>,
    buffer_size: Arg<*mut usize>,
) -> Result {
    report_size(buffer_size, banded::workspace_size(ctx, bands.systems(diagonals, x)?.shape()))
}

fn solve<T: Field>(
    ctx: &Context,
    bands: Bands,
    diagonals: &[Arg<impl Pointer<Target = T>>],
    x: Arg<*mut T>,
    buffer: Arg<*mut c_void>,
) -> Result {
    if bands.count == 0 {
        return Ok(());
    }
    banded::solve(ctx, bands.systems(diagonals, x)?, buffer.required()?.workspace())
}
