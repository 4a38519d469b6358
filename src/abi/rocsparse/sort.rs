//! Sorting the indices of a matrix in place.

use abi::sort::{coo, entries, permutation, sort_rows};
use engine::convert::sort;

use crate::prelude::*;

/// The size of the buffer for `rocsparse_csrsort`. No array is read.
#[entry]
fn rocsparse_csrsort_buffer_size(
    handle: rocsparse_handle,
    m: rocsparse_int,
    n: rocsparse_int,
    nnz: rocsparse_int,
    csr_row_ptr: *const rocsparse_int,
    csr_col_ind: *const rocsparse_int,
    buffer_size: *mut usize,
) -> Result {
    handle.get()?;
    let (m, n, nnz) = (m.size()?, n.size()?, nnz.size()?);
    let a = MatDescr::default().pattern((m, n, nnz), csr_row_ptr, csr_col_ind)?;
    report_rows_size(buffer_size, a)
}

/// Sorts the columns within each row, and keeps duplicates in order.
///
/// `perm` may be null. Its elements move with the indices, so that the identity becomes the order
/// in which to gather the values.
#[entry]
fn rocsparse_csrsort(
    handle: rocsparse_handle,
    m: rocsparse_int,
    n: rocsparse_int,
    nnz: rocsparse_int,
    descr: rocsparse_mat_descr,
    csr_row_ptr: *const rocsparse_int,
    csr_col_ind: *mut rocsparse_int,
    perm: *mut rocsparse_int,
    temp_buffer: *mut c_void,
) -> Result {
    let (ctx, descr) = (handle.get()?, descr.get()?);
    let (m, n, nnz) = (m.size()?, n.size()?, nnz.size()?);
    sort_rows(ctx, descr.pattern((m, n, nnz), csr_row_ptr, csr_col_ind)?, perm, temp_buffer)
}

/// The size of the buffer for `rocsparse_cscsort`. No array is read.
#[entry]
fn rocsparse_cscsort_buffer_size(
    handle: rocsparse_handle,
    m: rocsparse_int,
    n: rocsparse_int,
    nnz: rocsparse_int,
    csc_col_ptr: *const rocsparse_int,
    csc_row_ind: *const rocsparse_int,
    buffer_size: *mut usize,
) -> Result {
    handle.get()?;
    let (m, n, nnz) = (m.size()?, n.size()?, nnz.size()?);
    let a = MatDescr::default().pattern((n, m, nnz), csc_col_ptr, csc_row_ind)?;
    report_rows_size(buffer_size, a)
}

/// Sorts the rows within each column, and keeps duplicates in order.
///
/// `perm` may be null. Its elements move with the indices, so that the identity becomes the order
/// in which to gather the values.
#[entry]
fn rocsparse_cscsort(
    handle: rocsparse_handle,
    m: rocsparse_int,
    n: rocsparse_int,
    nnz: rocsparse_int,
    descr: rocsparse_mat_descr,
    csc_col_ptr: *const rocsparse_int,
    csc_row_ind: *mut rocsparse_int,
    perm: *mut rocsparse_int,
    temp_buffer: *mut c_void,
) -> Result {
    let (ctx, descr) = (handle.get()?, descr.get()?);
    let (m, n, nnz) = (m.size()?, n.size()?, nnz.size()?);
    sort_rows(ctx, descr.pattern((n, m, nnz), csc_col_ptr, csc_row_ind)?, perm, temp_buffer)
}

/// The size of the buffer for `rocsparse_coosort_by_row` and `rocsparse_coosort_by_column`. No
/// array is read.
#[entry]
fn rocsparse_coosort_buffer_size(
    handle: rocsparse_handle,
    m: rocsparse_int,
    n: rocsparse_int,
    nnz: rocsparse_int,
    coo_row_ind: *const rocsparse_int,
    coo_col_ind: *const rocsparse_int,
    buffer_size: *mut usize,
) -> Result {
    handle.get()?;
    let a = coo((m, n, nnz), coo_row_ind, coo_col_ind)?;
    report_size(buffer_size, sort::coo_size(a.nnz, Type::I32))
}

/// Sorts entries by row and then by column, and keeps duplicates in order. The indices may
/// have either base. `perm` is as for `rocsparse_csrsort`.
#[entry(by = Order::RowMajor)]
use sort_coo as rocsparse_coosort_by_row;

/// Sorts entries by column and then by row, and keeps duplicates in order. The indices may
/// have either base. `perm` is as for `rocsparse_csrsort`.
#[entry(by = Order::ColumnMajor)]
use sort_coo as rocsparse_coosort_by_column;

#[template]
fn sort_coo(
    handle: rocsparse_handle,
    m: rocsparse_int,
    n: rocsparse_int,
    nnz: rocsparse_int,
    coo_row_ind: *mut rocsparse_int,
    coo_col_ind: *mut rocsparse_int,
    perm: *mut rocsparse_int,
    temp_buffer: *mut c_void,
    by: Order,
) -> Result {
    let (ctx, a) = (handle.get()?, coo((m, n, nnz), coo_row_ind, coo_col_ind)?);
    let a = if by.value() == Order::RowMajor { a } else { a.transposed() };
    sort::coo(ctx, a, permutation(perm, a.nnz), buffer_for(a.nnz, temp_buffer)?)
}

fn report_rows_size(buffer_size: Arg<*mut usize>, a: Csr) -> Result {
    report_size(buffer_size, sort::rows_size(entries(a.m, a.n, a.nnz()), Type::I32, Type::I32))
}
