//! Sorting the indices of a matrix in place.

use abi::buffer_for;
use abi::sort::{coo, entries, permutation, sort_rows};
use engine::convert::sort;

use crate::prelude::*;

/// Stores the size of the buffer for `cusparseXcsrsort`. No array is read.
#[entry]
fn cusparseXcsrsort_bufferSizeExt(
    handle: cusparseHandle_t,
    m: c_int,
    n: c_int,
    nnz: c_int,
    _offsets: *const c_int,
    _indices: *const c_int,
    pBufferSizeInBytes: *mut usize,
) -> Result {
    initialized(handle)?;
    pBufferSizeInBytes.write(sort::rows_size(count([m, n, nnz])?, Type::I32, Type::I32))
}

/// Sorts the columns within each row, and keeps duplicates in order.
///
/// `P` may be null. Its elements move with the indices, so that the identity becomes the
/// order in which to gather the values.
#[entry(flip = Op::NONE)]
use sort_compressed as cusparseXcsrsort;

/// Stores the size of the buffer for `cusparseXcscsort`. No array is read.
#[entry]
use cusparseXcsrsort_bufferSizeExt as cusparseXcscsort_bufferSizeExt;

/// Sorts the rows within each column, and keeps duplicates in order.
///
/// `P` may be null. Its elements move with the indices, so that the identity becomes the
/// order in which to gather the values.
#[entry(flip = Op::TRANSPOSE)]
use sort_compressed as cusparseXcscsort;

/// `flip` turns (rows, columns) into the shape of what is stored.
#[template]
fn sort_compressed(
    handle: cusparseHandle_t,
    m: c_int,
    n: c_int,
    nnz: c_int,
    descrA: cusparseMatDescr_t,
    offsets: *const c_int,
    indices: *mut c_int,
    P: *mut c_int,
    pBuffer: *mut c_void,
    flip: Op,
) -> Result {
    let (ctx, nnz) = (initialized(handle)?.get()?, count([m, n, nnz])?);
    if nnz == 0 {
        return Ok(());
    }
    let (m, n) = flip.value().shape(m.size()?, n.size()?);
    sort_rows(ctx, descrA.get()?.pattern((m, n, nnz), offsets, indices)?, P, pBuffer)
}

/// Stores the size of the buffer for either sort of COO. No array is read.
#[entry]
fn cusparseXcoosort_bufferSizeExt(
    handle: cusparseHandle_t,
    m: c_int,
    n: c_int,
    nnz: c_int,
    _cooRows: *const c_int,
    _cooCols: *const c_int,
    pBufferSizeInBytes: *mut usize,
) -> Result {
    initialized(handle)?;
    pBufferSizeInBytes.write(sort::coo_size(count([m, n, nnz])?, Type::I32))
}

/// Sorts entries by row and then by column, and keeps duplicates in order.
/// The indices may have either base. `P` is as for `cusparseXcsrsort`.
#[entry(by = Order::RowMajor)]
use sort_coo as cusparseXcoosortByRow;

/// Sorts entries by column and then by row, and keeps duplicates in order.
/// The indices may have either base. `P` is as for `cusparseXcsrsort`.
#[entry(by = Order::ColumnMajor)]
use sort_coo as cusparseXcoosortByColumn;

#[template]
fn sort_coo(
    handle: cusparseHandle_t,
    m: c_int,
    n: c_int,
    nnz: c_int,
    cooRows: *mut c_int,
    cooCols: *mut c_int,
    P: *mut c_int,
    pBuffer: *mut c_void,
    by: Order,
) -> Result {
    let (ctx, a) = (initialized(handle)?.get()?, coo((m, n, nnz), cooRows, cooCols)?);
    let a = if by.value() == Order::RowMajor { a } else { a.transposed() };
    sort::coo(ctx, a, permutation(P, a.nnz), buffer_for(a.nnz, pBuffer)?)
}

/// Stores the size of the buffer for `csru2csr` and `csr2csru`. No array is read.
#[entry(S, D, C, Z)]
fn cusparseXcsru2csr_bufferSizeExt<T: Field>(
    handle: cusparseHandle_t,
    m: c_int,
    n: c_int,
    nnz: c_int,
    _csrVal: *mut T,
    _csrRowPtr: *const c_int,
    _csrColInd: *mut c_int,
    _info: csru2csrInfo_t,
    pBufferSizeInBytes: *mut usize,
) -> Result {
    initialized(handle)?;
    pBufferSizeInBytes.write(sort::entries_size(count([m, n, nnz])?, Type::I32, Type::I32, T::TYPE))
}

/// Sorts the columns and values within each row, and keeps their old order in `info`. May block.
#[entry(S, D, C, Z, operation = sort::entries)]
use reorder as cusparseXcsru2csr;

/// Puts the columns and values back in the order that `csru2csr` left in `info`.
#[entry(S, D, C, Z, operation = sort::restore_entries)]
use reorder as cusparseXcsr2csru;

#[template]
fn reorder<T: Field>(
    handle: cusparseHandle_t,
    m: c_int,
    n: c_int,
    nnz: c_int,
    descrA: cusparseMatDescr_t,
    csrVal: *mut T,
    csrRowPtr: *const c_int,
    csrColInd: *mut c_int,
    info: csru2csrInfo_t,
    pBuffer: *mut c_void,
    operation: fn(&Context, Csr, &Analyses, Workspace) -> Result,
) -> Result {
    let (ctx, nnz) = (initialized(handle)?.get()?, count([m, n, nnz])?);
    let (descr, info) = (descrA.get()?, info.get()?);
    if nnz == 0 {
        return Ok(());
    }
    let a = descr.csr((m.size()?, n.size()?, nnz), csrVal, csrRowPtr, csrColInd)?;
    operation.value()(ctx, a, info, buffer_for(nnz, pBuffer)?)
}

fn count([m, n, nnz]: [Arg<c_int>; 3]) -> Result<usize> {
    Ok(entries(m.size()?, n.size()?, nnz.size()?))
}
