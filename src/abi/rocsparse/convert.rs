//! Conversions among COO, CSR and CSC, and from GEBSR to GEBSC.

use engine::check::inputs::Role;
use engine::{convert, primitives};

use crate::prelude::*;

/// Compresses `nnz` row indices into the m + 1 offsets of CSR. If they are unsorted, the offsets are
/// those of the sorted entries, and take longer to find.
#[entry]
fn rocsparse_coo2csr(
    handle: rocsparse_handle,
    coo_row_ind: *const rocsparse_int,
    nnz: rocsparse_int,
    m: rocsparse_int,
    csr_row_ptr: *mut rocsparse_int,
    idx_base: Enum<rocsparse_index_base>,
) -> Result {
    let (ctx, base, nnz, m) = (handle.get()?, idx_base.decode()?, nnz.size()?, m.size()?);
    let (rows, offsets) = (coo_row_ind.indices(nnz, m, base)?, row_offsets(m, csr_row_ptr)?);
    if nnz == 0 || m == 0 {
        return primitives::fill(ctx, offsets, base as i64);
    }
    primitives::indices_to_offsets(ctx, rows, base, offsets, base)
}

/// Expands the m + 1 offsets of CSR into a row index for each of the `nnz` entries.
#[entry]
fn rocsparse_csr2coo(
    handle: rocsparse_handle,
    csr_row_ptr: *const rocsparse_int,
    nnz: rocsparse_int,
    m: rocsparse_int,
    coo_row_ind: *mut rocsparse_int,
    idx_base: Enum<rocsparse_index_base>,
) -> Result {
    let (ctx, base, nnz, m) = (handle.get()?, idx_base.decode()?, nnz.size()?, m.size()?);
    let (offsets, rows) = (row_offsets(m, csr_row_ptr)?, coo_row_ind.array(nnz)?);
    if m == 0 {
        return Ok(());
    }
    csr_row_ptr.describe(offsets, base, Role::Offsets { nnz });
    primitives::offsets_to_indices(ctx, offsets, base, rows, base)
}

/// `p[k] = k`, for k from 0 to n - 1.
#[entry]
fn rocsparse_create_identity_permutation(
    handle: rocsparse_handle,
    n: rocsparse_int,
    p: *mut rocsparse_int,
) -> Result {
    primitives::sequence(handle.get()?, p.array(n.size()?)?, 0, 1)
}

/// The size of the buffer for `rocsparse_Xcsr2csc`. No array is read.
#[entry]
fn rocsparse_csr2csc_buffer_size(
    handle: rocsparse_handle,
    m: rocsparse_int,
    n: rocsparse_int,
    nnz: rocsparse_int,
    csr_row_ptr: *const rocsparse_int,
    csr_col_ind: *const rocsparse_int,
    copy_values: Enum<rocsparse_action>,
    buffer_size: *mut usize,
) -> Result {
    handle.get()?;
    copy_values.decode()?;
    let sizes = (m.size()?, n.size()?, nnz.size()?);
    let a = MatDescr::default().pattern(sizes, csr_row_ptr, csr_col_ind)?;
    report_transpose_size(buffer_size, if a.m == 0 || a.n == 0 { 0 } else { a.nnz() })
}

/// Converts CSR to CSC, which is to say that it transposes. The rows may be unsorted, and the
/// columns come out sorted. With `rocsparse_action_symbolic` the values may be null.
#[entry(s, d, c, z)]
fn rocsparse_Xcsr2csc<T: Field>(
    handle: rocsparse_handle,
    m: rocsparse_int,
    n: rocsparse_int,
    nnz: rocsparse_int,
    csr_val: *const T,
    csr_row_ptr: *const rocsparse_int,
    csr_col_ind: *const rocsparse_int,
    csc_val: *mut T,
    csc_row_ind: *mut rocsparse_int,
    csc_col_ptr: *mut rocsparse_int,
    copy_values: Enum<rocsparse_action>,
    idx_base: Enum<rocsparse_index_base>,
    temp_buffer: *mut c_void,
) -> Result {
    let (ctx, descr) = (handle.get()?, MatDescr::with_base(idx_base.decode()?));
    let numeric = is_numeric(copy_values)?;
    let (m, n, nnz) = (m.size()?, n.size()?, nnz.size()?);
    let values = if numeric { nnz } else { 0 };
    let a = descr.pattern((m, n, nnz), csr_row_ptr, csr_col_ind)?;
    let t = descr.pattern((n, m, nnz), csc_col_ptr, csc_row_ind)?;
    let a = Csr { values: csr_val.array(values)?, ..a };
    let t = Csr { values: csc_val.array(values)?, ..t };
    let workspace = buffer_for(nnz, temp_buffer)?;
    if m == 0 || n == 0 {
        return write_empty_offsets(ctx, csc_col_ptr, n, descr.base);
    }
    convert::transpose(ctx, a, t, workspace)
}

/// The size of the buffer for `rocsparse_Xgebsr2gebsc`. No array is read.
#[entry(s, d, c, z)]
fn rocsparse_Xgebsr2gebsc_buffer_size<T: Field>(
    handle: rocsparse_handle,
    mb: rocsparse_int,
    nb: rocsparse_int,
    nnzb: rocsparse_int,
    bsr_val: *const T,
    bsr_row_ptr: *const rocsparse_int,
    bsr_col_ind: *const rocsparse_int,
    row_block_dim: rocsparse_int,
    col_block_dim: rocsparse_int,
    p_buffer_size: *mut usize,
) -> Result {
    handle.get()?;
    let (mb, nb, nnzb) = (mb.size()?, nb.size()?, nnzb.size()?);
    let area = block_area(row_block_dim, col_block_dim)?;
    if mb == 0 || nb == 0 || area == 0 {
        return report_size(p_buffer_size, 0);
    }
    MatDescr::default().csr((mb, nb, nnzb), bsr_val, bsr_row_ptr, bsr_col_ind)?;
    report_transpose_size(p_buffer_size, nnzb)
}

/// Converts GEBSR to GEBSC. The blocks change their order, and each keeps its own layout. With
/// `rocsparse_action_symbolic` the values may be null.
#[entry(s, d, c, z)]
fn rocsparse_Xgebsr2gebsc<T: Field>(
    handle: rocsparse_handle,
    mb: rocsparse_int,
    nb: rocsparse_int,
    nnzb: rocsparse_int,
    bsr_val: *const T,
    bsr_row_ptr: *const rocsparse_int,
    bsr_col_ind: *const rocsparse_int,
    row_block_dim: rocsparse_int,
    col_block_dim: rocsparse_int,
    bsc_val: *mut T,
    bsc_row_ind: *mut rocsparse_int,
    bsc_col_ptr: *mut rocsparse_int,
    copy_values: Enum<rocsparse_action>,
    idx_base: Enum<rocsparse_index_base>,
    temp_buffer: *mut c_void,
) -> Result {
    let (ctx, descr) = (handle.get()?, MatDescr::with_base(idx_base.decode()?));
    let numeric = is_numeric(copy_values)?;
    let (mb, nb, nnzb) = (mb.size()?, nb.size()?, nnzb.size()?);
    let area = block_area(row_block_dim, col_block_dim)?;
    if area == 0 {
        return Ok(());
    }
    if mb == 0 || nb == 0 {
        return write_empty_offsets(ctx, bsc_col_ptr, nb, descr.base);
    }
    let values = if numeric { nnzb.saturating_mul(area) } else { 0 };
    let a = descr.pattern((mb, nb, nnzb), bsr_row_ptr, bsr_col_ind)?;
    let t = descr.pattern((nb, mb, nnzb), bsc_col_ptr, bsc_row_ind)?;
    let a = Csr { values: bsr_val.array(values)?, ..a };
    let t = Csr { values: bsc_val.array(values)?, ..t };
    convert::transpose(ctx, a, t, buffer_for(nnzb, temp_buffer)?)
}

/// `p[k] = k`, for k from 0 to n - 1, where p has indices of 32 or 64 bits.
#[cfg(since = "6.4")]
#[entry]
fn rocsparse_set_identity_permutation(
    handle: rocsparse_handle,
    n: i64,
    p: *mut c_void,
    indextype: Enum<rocsparse_indextype>,
) -> Result {
    let (ctx, n, ty) = (handle.get()?, n.size()?, indextype.decode()?);
    let p = p.array_of(ty, n)?;
    ensure!(ty.is_index(), NotSupported["indextype"], "indextype has 16 bits");
    ensure!(ty == Type::I64 || n <= 1 << 31, InvalidSize["n"], "n is too large for 32-bit indices");
    primitives::sequence(ctx, p, 0, 1)
}

/// `q[p[k]] = k`, where all of these count from `base`. p and q may be one array.
#[cfg(since = "6.4")]
#[entry]
fn rocsparse_inverse_permutation(
    handle: rocsparse_handle,
    n: rocsparse_int,
    p: *const rocsparse_int,
    q: *mut rocsparse_int,
    base: Enum<rocsparse_index_base>,
) -> Result {
    let (ctx, n, base) = (handle.get()?, n.size()?, base.decode()?);
    engine::convert::reformat::invert(ctx, p.indices(n, n, base)?, q.array(n)?, base)
}

fn block_area(height: Arg<rocsparse_int>, width: Arg<rocsparse_int>) -> Result<usize> {
    let least = release::least_block_dim();
    Ok(height.at_least(least)? * width.at_least(least)?)
}

fn is_numeric(action: Arg<Enum<rocsparse_action>>) -> Result<bool> {
    Ok(action.decode()? == rocsparse_action::rocsparse_action_numeric)
}

fn report_transpose_size(buffer_size: Arg<*mut usize>, nnz: usize) -> Result {
    report_size(buffer_size, convert::transpose_size(nnz, Type::I32, Type::I32))
}
