//! ELL products, and conversions between ELL and CSR.

use engine::convert::ell;
use engine::spmv::Matrix;
use engine::{primitives, spmv};

use crate::prelude::*;
use crate::spmv::operands;

/// y = alpha * op(A) * x + beta * y, for a general m by n ELL matrix A. With beta = 0, y is not
/// read. A slot whose column lies outside the matrix is padding, wherever in its row it stands.
#[entry(s, d, c, z)]
fn rocsparse_Xellmv<T: Field>(
    handle: rocsparse_handle,
    trans: Enum<rocsparse_operation>,
    m: rocsparse_int,
    n: rocsparse_int,
    alpha: *const T,
    descr: rocsparse_mat_descr,
    ell_val: *const T,
    ell_col_ind: *const rocsparse_int,
    ell_width: rocsparse_int,
    x: *const T,
    beta: *const T,
    y: *mut T,
) -> Result {
    let (ctx, descr, op) = (handle.get()?, descr.get()?, trans.decode()?);
    descr.require_general_and_sorted()?;
    let sizes @ (m, n, width) = (m.size()?, n.size()?, ell_width.size()?);
    ensure!(
        width == 0 || m > 0 && n > 0,
        InvalidSize["ell_width"],
        "ell_width is {width} for an empty matrix"
    );
    let Some(v) = operands(ctx, op, sizes, alpha, x, beta, y)? else { return Ok(()) };
    let a = view(descr, sizes, ell_val, ell_col_ind)?;
    spmv::multiply(ctx, op, Matrix::general(Storage::Ell(a)), v)
}

/// The length of the longest row of a CSR matrix. Blocks in host pointer mode.
#[entry]
fn rocsparse_csr2ell_width(
    handle: rocsparse_handle,
    m: rocsparse_int,
    csr_descr: rocsparse_mat_descr,
    csr_row_ptr: *const rocsparse_int,
    ell_descr: rocsparse_mat_descr,
    ell_width: *mut rocsparse_int,
) -> Result {
    let ctx = handle.get()?;
    let (csr_descr, ell_descr) = (csr_descr.get()?, ell_descr.get()?);
    csr_descr.require_general_and_sorted().and(ell_descr.require_general_and_sorted())?;
    let (m, width) = (m.size()?, ell_width.scalar(ctx)?);
    let base = csr_descr.base;
    let offsets =
        if m == 0 { csr_row_ptr.array(0) } else { csr_row_ptr.offsets(m, usize::MAX, base) };
    ell::longest_row(ctx, offsets?, width)
}

/// Converts CSR to ELL, with `ell_width` from `csr2ell_width`; a longer row is cut short. Padding
/// gets the column -1 and the value 0.
#[entry(s, d, c, z)]
fn rocsparse_Xcsr2ell<T: Field>(
    handle: rocsparse_handle,
    m: rocsparse_int,
    csr_descr: rocsparse_mat_descr,
    csr_val: *const T,
    csr_row_ptr: *const rocsparse_int,
    csr_col_ind: *const rocsparse_int,
    ell_descr: rocsparse_mat_descr,
    ell_width: rocsparse_int,
    ell_val: *mut T,
    ell_col_ind: *mut rocsparse_int,
) -> Result {
    if release::returns_early(handle, [m, ell_width]) {
        return Ok(());
    }
    let (ctx, csr_descr, ell_descr) = (handle.get()?, csr_descr.get()?, ell_descr.get()?);
    csr_descr.require_general_and_sorted().and(ell_descr.require_general_and_sorted())?;
    let (m, width) = (m.size()?, ell_width.size()?);
    if m == 0 || width == 0 {
        return Ok(());
    }
    let to = view(ell_descr, (m, UNSTATED, width), ell_val, ell_col_ind)?;
    let from = uncounted(ctx, csr_descr, (m, UNSTATED), csr_val, csr_row_ptr, csr_col_ind)?;
    ell::from_csr(ctx, from, to)
}

/// The row offsets of an ELL matrix as CSR, and its number of entries. Blocks in host pointer mode.
#[entry]
fn rocsparse_ell2csr_nnz(
    handle: rocsparse_handle,
    m: rocsparse_int,
    n: rocsparse_int,
    ell_descr: rocsparse_mat_descr,
    ell_width: rocsparse_int,
    ell_col_ind: *const rocsparse_int,
    csr_descr: rocsparse_mat_descr,
    csr_row_ptr: *mut rocsparse_int,
    csr_nnz: *mut rocsparse_int,
) -> Result {
    let (ctx, ell_descr, csr_descr) = (handle.get()?, ell_descr.get()?, csr_descr.get()?);
    ell_descr.require_general_and_sorted().and(csr_descr.require_general_and_sorted())?;
    let (m, n, width, nnz) = (m.size()?, n.size()?, ell_width.size()?, csr_nnz.scalar(ctx)?);
    if m == 0 || n == 0 || width == 0 {
        primitives::fill(ctx, csr_row_ptr.array_or_empty(Type::I32, m + 1), csr_descr.base as i64)?;
        return primitives::deliver_integer(ctx, 0, nnz);
    }
    let (columns, values) =
        (ell_col_ind.padded_indices(m * width, n, ell_descr.base)?, Array::empty(Type::U8));
    let a = Ell { m, n, width, columns, values, base: ell_descr.base };
    ell::csr_offsets(ctx, a, csr_row_ptr.array(m + 1)?, csr_descr.base, nnz)
}

/// Converts ELL to CSR, with `csr_row_ptr` from `ell2csr_nnz`.
#[entry(s, d, c, z)]
fn rocsparse_Xell2csr<T: Field>(
    handle: rocsparse_handle,
    m: rocsparse_int,
    n: rocsparse_int,
    ell_descr: rocsparse_mat_descr,
    ell_width: rocsparse_int,
    ell_val: *const T,
    ell_col_ind: *const rocsparse_int,
    csr_descr: rocsparse_mat_descr,
    csr_val: *mut T,
    csr_row_ptr: *const rocsparse_int,
    csr_col_ind: *mut rocsparse_int,
) -> Result {
    let (ctx, ell_descr, csr_descr) = (handle.get()?, ell_descr.get()?, csr_descr.get()?);
    ell_descr.require_general_and_sorted().and(csr_descr.require_general_and_sorted())?;
    let (m, n, width) = (m.size()?, n.size()?, ell_width.size()?);
    if m == 0 || n == 0 || width == 0 {
        return Ok(());
    }
    let from = view(ell_descr, (m, n, width), ell_val, ell_col_ind)?;
    let to = uncounted(ctx, csr_descr, (m, n), csr_val, csr_row_ptr, csr_col_ind)?;
    if to.columns.is_empty() { Ok(()) } else { ell::to_csr(ctx, from, to) }
}

/// Stands in for a size that a call does not state.
const UNSTATED: usize = rocsparse_int::MAX as usize;

/// A CSR matrix whose number of entries the call does not state. Only if both values and columns
/// are null does it block, to see that there are none.
pub fn uncounted<T: Element>(
    ctx: &Context,
    descr: &MatDescr,
    (m, n): (usize, usize),
    values: Arg<impl Pointer<Target = T>>,
    offsets: Arg<impl Pointer<Target = rocsparse_int>>,
    columns: Arg<impl Pointer<Target = rocsparse_int>>,
) -> Result<Csr<'static>> {
    let empty = values.is_null()
        && columns.is_null()
        && ctx.read_index(offsets.array(m + 1)?, m)? == descr.base as i64;
    descr.csr((m, n, if empty { 0 } else { UNSTATED }), values, offsets, columns)
}

fn view<T: Element>(
    descr: &MatDescr,
    (m, n, width): (usize, usize, usize),
    values: Arg<impl Pointer<Target = T>>,
    columns: Arg<impl Pointer<Target = rocsparse_int>>,
) -> Result<Ell<'static>> {
    let (values, columns) =
        (values.array(m * width)?, columns.padded_indices(m * width, n, descr.base)?);
    Ok(Ell { m, n, width, columns, values, base: descr.base })
}
