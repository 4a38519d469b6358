//! Sorting the indices of a matrix in place.

use abi::buffer_for;
use abi::sort::{coo, entries, permutation, sort_rows};
use engine::convert::sort;

use crate::prelude::*;

/// `$flip` turns (rows, columns) into the shape of what is stored.
macro_rules! compressed {
    ($size:ident, $sort:ident, $flip:expr, $summary:literal) => {
        #[doc = concat!(" Stores the size of the buffer for `", stringify!($sort), "`. No array is read.")]
        #[entry]
        fn $size(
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

        #[doc = $summary]
        ///
        /// `P` may be null. Its elements move with the indices, so that the identity becomes the
        /// order in which to gather the values.
        #[entry]
        fn $sort(
            handle: cusparseHandle_t,
            m: c_int,
            n: c_int,
            nnz: c_int,
            descrA: cusparseMatDescr_t,
            offsets: *const c_int,
            indices: *mut c_int,
            P: *mut c_int,
            pBuffer: *mut c_void,
        ) -> Result {
            let (ctx, nnz) = (initialized(handle)?.get()?, count([m, n, nnz])?);
            if nnz == 0 {
                return Ok(());
            }
            let (m, n) = $flip.shape(m.size()?, n.size()?);
            sort_rows(ctx, descrA.get()?.pattern((m, n, nnz), offsets, indices)?, P, pBuffer)
        }
    };
}

compressed!(
    cusparseXcsrsort_bufferSizeExt,
    cusparseXcsrsort,
    Op::NONE,
    " Sorts the columns within each row, and keeps duplicates in order."
);
compressed!(
    cusparseXcscsort_bufferSizeExt,
    cusparseXcscsort,
    Op::TRANSPOSE,
    " Sorts the rows within each column, and keeps duplicates in order."
);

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

macro_rules! coordinate {
    ($sort:ident, $orient:expr, $summary:literal) => {
        #[doc = $summary]
        /// The indices may have either base. `P` is as for `cusparseXcsrsort`.
        #[entry]
        fn $sort(
            handle: cusparseHandle_t,
            m: c_int,
            n: c_int,
            nnz: c_int,
            cooRows: *mut c_int,
            cooCols: *mut c_int,
            P: *mut c_int,
            pBuffer: *mut c_void,
        ) -> Result {
            let (ctx, a) = (initialized(handle)?.get()?, coo((m, n, nnz), cooRows, cooCols)?);
            sort::coo(ctx, $orient(a), permutation(P, a.nnz), buffer_for(a.nnz, pBuffer)?)
        }
    };
}

coordinate!(
    cusparseXcoosortByRow,
    std::convert::identity,
    " Sorts entries by row and then by column, and keeps duplicates in order."
);
coordinate!(
    cusparseXcoosortByColumn,
    Coo::transposed,
    " Sorts entries by column and then by row, and keeps duplicates in order."
);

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

macro_rules! with_values {
    ($name:ident, $operation:path, $summary:literal) => {
        #[doc = $summary]
        #[entry(S, D, C, Z)]
        fn $name<T: Field>(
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
        ) -> Result {
            let (ctx, nnz) = (initialized(handle)?.get()?, count([m, n, nnz])?);
            let (descr, info) = (descrA.get()?, info.get()?);
            if nnz == 0 {
                return Ok(());
            }
            let a = descr.csr((m.size()?, n.size()?, nnz), csrVal, csrRowPtr, csrColInd)?;
            $operation(ctx, a, info, buffer_for(nnz, pBuffer)?)
        }
    };
}

with_values!(
    cusparseXcsru2csr,
    sort::entries,
    " Sorts the columns and values within each row, and keeps their old order in `info`. May block."
);
with_values!(
    cusparseXcsr2csru,
    sort::restore_entries,
    " Puts the columns and values back in the order that `csru2csr` left in `info`."
);

fn count([m, n, nnz]: [Arg<c_int>; 3]) -> Result<usize> {
    Ok(entries(m.size()?, n.size()?, nnz.size()?))
}
