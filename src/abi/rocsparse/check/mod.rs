//! Finding what is wrong with the arrays of a sparse matrix.

#[cfg(since = "6.4")]
mod generic;

use engine::check;
use engine::convert::reformat::check_ell;

use crate::prelude::*;

/// Stores the size of the buffer for `check_matrix_csr`.
#[entry(s, d, c, z, is_query = true, data_status = null_mut(), temp_buffer = null_mut())]
use check_csr as rocsparse_Xcheck_matrix_csr_buffer_size;

/// Looks for faults in a CSR matrix, and stores the gravest in `data_status`, on the host. Blocks.
///
/// From the gravest down: offsets that are negative or descend, an index out of range, an infinity,
/// a NaN, an entry outside the `uplo` triangle unless the type is general, disorder in sorted
/// storage, and a repeated entry. Offsets count from the first one. If they do not span `nnz`
/// entries, the call fails with `rocsparse_status_invalid_value`.
#[entry(s, d, c, z, is_query = false, buffer_size = null_mut())]
use check_csr as rocsparse_Xcheck_matrix_csr;

#[template]
fn check_csr<T: Field>(
    handle: rocsparse_handle,
    m: rocsparse_int,
    n: rocsparse_int,
    nnz: rocsparse_int,
    csr_val: *const T,
    csr_row_ptr: *const rocsparse_int,
    csr_col_ind: *const rocsparse_int,
    idx_base: Enum<rocsparse_index_base>,
    matrix_type: Enum<rocsparse_matrix_type>,
    uplo: Enum<rocsparse_fill_mode>,
    storage: Enum<rocsparse_storage_mode>,
    data_status: *mut rocsparse_data_status,
    temp_buffer: *mut c_void,
    buffer_size: *mut usize,
    is_query: bool,
) -> Result {
    let (ctx, descr) = (handle.get()?, describe(idx_base, matrix_type, uplo, storage)?);
    let a = compressed(descr, [m, n, nnz], None, csr_val, csr_row_ptr, csr_col_ind)?;
    run(ctx, a, descr.traits, is_query.value(), data_status, temp_buffer, buffer_size)
}

/// Stores the size of the buffer for `check_matrix_coo`.
#[entry(s, d, c, z, is_query = true, data_status = null_mut(), temp_buffer = null_mut())]
use check_coo as rocsparse_Xcheck_matrix_coo_buffer_size;

/// `check_matrix_csr` for a COO matrix. Its rows must ascend in either storage mode. Blocks.
#[entry(s, d, c, z, is_query = false, buffer_size = null_mut())]
use check_coo as rocsparse_Xcheck_matrix_coo;

#[template]
fn check_coo<T: Field>(
    handle: rocsparse_handle,
    m: rocsparse_int,
    n: rocsparse_int,
    nnz: rocsparse_int,
    coo_val: *const T,
    coo_row_ind: *const rocsparse_int,
    coo_col_ind: *const rocsparse_int,
    idx_base: Enum<rocsparse_index_base>,
    matrix_type: Enum<rocsparse_matrix_type>,
    uplo: Enum<rocsparse_fill_mode>,
    storage: Enum<rocsparse_storage_mode>,
    data_status: *mut rocsparse_data_status,
    temp_buffer: *mut c_void,
    buffer_size: *mut usize,
    is_query: bool,
) -> Result {
    let (ctx, descr) = (handle.get()?, describe(idx_base, matrix_type, uplo, storage)?);
    let a = coo(descr, [m, n, nnz], coo_val, coo_row_ind, coo_col_ind)?;
    run(ctx, a, descr.traits, is_query.value(), data_status, temp_buffer, buffer_size)
}

/// Stores the size of the buffer for `check_matrix_csc`.
#[entry(s, d, c, z, is_query = true, data_status = null_mut(), temp_buffer = null_mut())]
use check_csc as rocsparse_Xcheck_matrix_csc_buffer_size;

/// `check_matrix_csr` on the transpose of a CSC matrix, which is also what `uplo` describes. Blocks.
#[entry(s, d, c, z, is_query = false, buffer_size = null_mut())]
use check_csc as rocsparse_Xcheck_matrix_csc;

#[template]
fn check_csc<T: Field>(
    handle: rocsparse_handle,
    m: rocsparse_int,
    n: rocsparse_int,
    nnz: rocsparse_int,
    csc_val: *const T,
    csc_col_ptr: *const rocsparse_int,
    csc_row_ind: *const rocsparse_int,
    idx_base: Enum<rocsparse_index_base>,
    matrix_type: Enum<rocsparse_matrix_type>,
    uplo: Enum<rocsparse_fill_mode>,
    storage: Enum<rocsparse_storage_mode>,
    data_status: *mut rocsparse_data_status,
    temp_buffer: *mut c_void,
    buffer_size: *mut usize,
    is_query: bool,
) -> Result {
    let (ctx, descr) = (handle.get()?, describe(idx_base, matrix_type, uplo, storage)?);
    let a = compressed(descr, [n, m, nnz], None, csc_val, csc_col_ptr, csc_row_ind)?;
    run(ctx, a, descr.traits, is_query.value(), data_status, temp_buffer, buffer_size)
}

/// Stores the size of the buffer for `check_matrix_gebsr`.
#[entry(s, d, c, z, is_query = true, data_status = null_mut(), temp_buffer = null_mut())]
use check_gebsr as rocsparse_Xcheck_matrix_gebsr_buffer_size;

/// `check_matrix_csr` for a GEBSR matrix, whose type must be general. Blocks.
#[entry(s, d, c, z, is_query = false, buffer_size = null_mut())]
use check_gebsr as rocsparse_Xcheck_matrix_gebsr;

#[template]
fn check_gebsr<T: Field>(
    handle: rocsparse_handle,
    dir: Enum<rocsparse_direction>,
    mb: rocsparse_int,
    nb: rocsparse_int,
    nnzb: rocsparse_int,
    row_block_dim: rocsparse_int,
    col_block_dim: rocsparse_int,
    bsr_val: *const T,
    bsr_row_ptr: *const rocsparse_int,
    bsr_col_ind: *const rocsparse_int,
    idx_base: Enum<rocsparse_index_base>,
    matrix_type: Enum<rocsparse_matrix_type>,
    uplo: Enum<rocsparse_fill_mode>,
    storage: Enum<rocsparse_storage_mode>,
    data_status: *mut rocsparse_data_status,
    temp_buffer: *mut c_void,
    buffer_size: *mut usize,
    is_query: bool,
) -> Result {
    let (ctx, descr) = (handle.get()?, describe(idx_base, matrix_type, uplo, storage)?);
    let area = block_area(dir, row_block_dim, col_block_dim)?;
    let a = compressed(descr, [mb, nb, nnzb], Some(area), bsr_val, bsr_row_ptr, bsr_col_ind)?;
    run(ctx, a, descr.traits, is_query.value(), data_status, temp_buffer, buffer_size)
}

/// Stores the size of the buffer for `check_matrix_gebsc`.
#[entry(s, d, c, z, is_query = true, data_status = null_mut(), temp_buffer = null_mut())]
use check_gebsc as rocsparse_Xcheck_matrix_gebsc_buffer_size;

/// `check_matrix_csr` for a GEBSC matrix, whose type must be general. Blocks.
#[entry(s, d, c, z, is_query = false, buffer_size = null_mut())]
use check_gebsc as rocsparse_Xcheck_matrix_gebsc;

#[template]
fn check_gebsc<T: Field>(
    handle: rocsparse_handle,
    dir: Enum<rocsparse_direction>,
    mb: rocsparse_int,
    nb: rocsparse_int,
    nnzb: rocsparse_int,
    row_block_dim: rocsparse_int,
    col_block_dim: rocsparse_int,
    bsc_val: *const T,
    bsc_col_ptr: *const rocsparse_int,
    bsc_row_ind: *const rocsparse_int,
    idx_base: Enum<rocsparse_index_base>,
    matrix_type: Enum<rocsparse_matrix_type>,
    uplo: Enum<rocsparse_fill_mode>,
    storage: Enum<rocsparse_storage_mode>,
    data_status: *mut rocsparse_data_status,
    temp_buffer: *mut c_void,
    buffer_size: *mut usize,
    is_query: bool,
) -> Result {
    let (ctx, descr) = (handle.get()?, describe(idx_base, matrix_type, uplo, storage)?);
    let area = block_area(dir, row_block_dim, col_block_dim)?;
    let a = compressed(descr, [nb, mb, nnzb], Some(area), bsc_val, bsc_col_ptr, bsc_row_ind)?;
    run(ctx, a, descr.traits, is_query.value(), data_status, temp_buffer, buffer_size)
}

/// Stores the size of the buffer for `check_matrix_ell`.
#[entry(s, d, c, z, is_query = true, data_status = null_mut(), temp_buffer = null_mut())]
use check_ell as rocsparse_Xcheck_matrix_ell_buffer_size;

/// `check_matrix_csr` for an ELL matrix, whose type must be general. A column of -1 marks padding,
/// which in sorted storage comes last. Blocks.
#[entry(s, d, c, z, is_query = false, buffer_size = null_mut())]
use check_ell as rocsparse_Xcheck_matrix_ell;

#[template]
fn check_ell<T: Field>(
    handle: rocsparse_handle,
    m: rocsparse_int,
    n: rocsparse_int,
    ell_width: rocsparse_int,
    ell_val: *const T,
    ell_col_ind: *const rocsparse_int,
    idx_base: Enum<rocsparse_index_base>,
    matrix_type: Enum<rocsparse_matrix_type>,
    uplo: Enum<rocsparse_fill_mode>,
    storage: Enum<rocsparse_storage_mode>,
    data_status: *mut rocsparse_data_status,
    temp_buffer: *mut c_void,
    buffer_size: *mut usize,
    is_query: bool,
) -> Result {
    let (ctx, descr) = (handle.get()?, describe(idx_base, matrix_type, uplo, storage)?);
    let a = ell(descr, [m, n, ell_width], ell_val, ell_col_ind)?;
    run(ctx, a, descr.traits, is_query.value(), data_status, temp_buffer, buffer_size)
}

/// Stores the size of the buffer, or else the gravest fault.
fn run(
    ctx: &Context,
    a: Storage,
    traits: Traits,
    is_query: bool,
    data_status: Arg<*mut rocsparse_data_status>,
    temp_buffer: Arg<*mut c_void>,
    buffer_size: Arg<*mut usize>,
) -> Result {
    if !is_query {
        require!(data_status, temp_buffer);
    }
    let fault = match a {
        Storage::Csr(a) | Storage::Csc(a) | Storage::Bsr(Bsr { blocks: a, .. }) => {
            if is_query {
                return report_size(buffer_size, check::csr_workspace(a, traits));
            }
            check::csr(ctx, a, traits, temp_buffer.workspace())
        }
        Storage::Coo(a @ Coo { stride: 1, .. }) => {
            if is_query {
                return report_size(buffer_size, check::coo_workspace(a, traits));
            }
            check::coo(ctx, a, traits, temp_buffer.workspace())
        }
        Storage::Ell(_) if is_query => return report_size(buffer_size, 0),
        Storage::Ell(a) => check_ell(ctx, a, traits),
        _ => fail!(NotSupported["mat"], "mat is interleaved COO or blocked ELL"),
    };
    data_status.write(CEnum::encode(fault?)?)
}

/// The four enums that every check takes.
pub fn describe(
    idx_base: Arg<Enum<rocsparse_index_base>>,
    matrix_type: Arg<Enum<rocsparse_matrix_type>>,
    uplo: Arg<Enum<rocsparse_fill_mode>>,
    storage: Arg<Enum<rocsparse_storage_mode>>,
) -> Result<MatDescr> {
    let (base, kind) = (idx_base.decode()?, matrix_type.decode()?);
    let (triangle, sorting) = (uplo.decode()?, storage.decode()?);
    Ok(MatDescr { base, traits: Traits { kind, triangle, sorting, ..Traits::default() } })
}

/// Any type but general needs a square matrix, in a format that `has_types`.
fn sizes(
    descr: MatDescr,
    [m, n, count]: [Arg<rocsparse_int>; 3],
    has_types: bool,
) -> Result<(usize, usize, usize)> {
    let (m, n, count, kind) = (m.size()?, n.size()?, count.size()?, descr.traits.kind);
    if kind != MatrixKind::General {
        ensure!(
            has_types,
            InvalidValue["matrix_type"],
            "matrix_type is {kind:?}, and must be general"
        );
        ensure!(m == n, InvalidSize, "a {kind:?} matrix must be square");
    }
    Ok((m, n, count))
}

fn block_area(
    dir: Arg<Enum<rocsparse_direction>>,
    height: Arg<rocsparse_int>,
    width: Arg<rocsparse_int>,
) -> Result<usize> {
    dir.decode()?;
    Ok(height.at_least(1)? * width.at_least(1)?)
}

/// CSR, of blocks if they have an `area`.
fn compressed<T: Field>(
    descr: MatDescr,
    counts: [Arg<rocsparse_int>; 3],
    area: Option<usize>,
    values: Arg<*const T>,
    offsets: Arg<*const rocsparse_int>,
    indices: Arg<*const rocsparse_int>,
) -> Result<Storage<'static>> {
    let sizes = sizes(descr, counts, area.is_none())?;
    if release::CHECKS_EMPTY_ARRAYS {
        both_or_neither(values, indices).and(offsets.required())?;
    }
    let values = values.array(sizes.2.saturating_mul(area.unwrap_or(1)))?;
    Ok(Storage::Csr(Csr { values, ..descr.pattern(sizes, offsets, indices)? }))
}

fn coo<T: Field>(
    descr: MatDescr,
    counts: [Arg<rocsparse_int>; 3],
    values: Arg<*const T>,
    rows: Arg<*const rocsparse_int>,
    columns: Arg<*const rocsparse_int>,
) -> Result<Storage<'static>> {
    let (m, n, nnz) = sizes(descr, counts, true)?;
    if release::CHECKS_EMPTY_ARRAYS {
        both_or_neither(values, rows).and(both_or_neither(values, columns))?;
    }
    let (rows, columns) = (rows.array(nnz)?, columns.array(nnz)?);
    Ok(Storage::Coo(Coo::new(m, n, rows, columns, values.array(nnz)?, descr.base)))
}

fn ell<T: Field>(
    descr: MatDescr,
    counts: [Arg<rocsparse_int>; 3],
    values: Arg<*const T>,
    columns: Arg<*const rocsparse_int>,
) -> Result<Storage<'static>> {
    let (m, n, width) = sizes(descr, counts, false)?;
    if release::CHECKS_EMPTY_ARRAYS {
        both_or_neither(values, columns)?;
    }
    let (columns, values) = (columns.array(m * width)?, values.array(m * width)?);
    Ok(Storage::Ell(Ell { m, n, width, columns, values, base: descr.base }))
}
