//! Conversions among dense, CSR and CSC matrices, without descriptors of arrays or buffers.

use abi::{Pointer, dense_sizes, write_empty_offsets};
use engine::convert::dense::Nonzeros;
use engine::convert::{dense, owned};

use super::{agreed, begin, counted};
use crate::convert::transpose;
use crate::prelude::*;

/// Converts a column-major A to CSR. It counts the nonzeros itself. Blocks.
#[entry(S, D, C, Z)]
fn cusparseXdense2csr<T: Field>(
    handle: cusparseHandle_t,
    m: c_int,
    n: c_int,
    descrA: cusparseMatDescr_t,
    A: *const T,
    lda: c_int,
    _nnzPerRow: *const c_int,
    csrValA: *mut T,
    csrRowPtrA: *mut c_int,
    csrColIndA: *mut c_int,
) -> Result {
    let ((ctx, descr), a) = (begin(handle, descrA)?, column_major([m, n, lda], A)?);
    compress(ctx, descr, a, (csrValA, csrRowPtrA, csrColIndA))
}

/// As `cusparseSdense2csr`, to CSC.
#[entry(S, D, C, Z)]
fn cusparseXdense2csc<T: Field>(
    handle: cusparseHandle_t,
    m: c_int,
    n: c_int,
    descrA: cusparseMatDescr_t,
    A: *const T,
    lda: c_int,
    _nnzPerCol: *const c_int,
    cscValA: *mut T,
    cscRowIndA: *mut c_int,
    cscColPtrA: *mut c_int,
) -> Result {
    let ((ctx, descr), a) = (begin(handle, descrA)?, column_major([m, n, lda], A)?);
    compress(ctx, descr, a.transposed(), (cscValA, cscColPtrA, cscRowIndA))
}

/// Converts CSR to a column-major A. What lies between its columns is left alone.
#[entry(S, D, C, Z)]
fn cusparseXcsr2dense<T: Field>(
    handle: cusparseHandle_t,
    m: c_int,
    n: c_int,
    descrA: cusparseMatDescr_t,
    csrValA: *const T,
    csrRowPtrA: *const c_int,
    csrColIndA: *const c_int,
    A: *mut T,
    lda: c_int,
) -> Result {
    let ((ctx, descr), a) = (begin(handle, descrA)?, column_major([m, n, lda], A)?);
    expand(ctx, descr, (csrValA, csrRowPtrA, csrColIndA), a)
}

/// As `cusparseScsr2dense`, from CSC.
#[entry(S, D, C, Z)]
fn cusparseXcsc2dense<T: Field>(
    handle: cusparseHandle_t,
    m: c_int,
    n: c_int,
    descrA: cusparseMatDescr_t,
    cscValA: *const T,
    cscRowIndA: *const c_int,
    cscColPtrA: *const c_int,
    A: *mut T,
    lda: c_int,
) -> Result {
    let ((ctx, descr), a) = (begin(handle, descrA)?, column_major([m, n, lda], A)?);
    expand(ctx, descr, (cscValA, cscColPtrA, cscRowIndA), a.transposed())
}

/// As `cusparseCsr2cscEx2`, but it allocates its own buffer, and takes the rows before the offsets.
#[entry(S, D, C, Z)]
fn cusparseXcsr2csc<T: Field>(
    handle: cusparseHandle_t,
    m: c_int,
    n: c_int,
    nnz: c_int,
    csrVal: *const T,
    csrRowPtr: *const c_int,
    csrColInd: *const c_int,
    cscVal: *mut T,
    cscRowInd: *mut c_int,
    cscColPtr: *mut c_int,
    copyValues: Enum<cusparseAction_t>,
    idxBase: Enum<cusparseIndexBase_t>,
) -> Result {
    let ctx = initialized(handle)?.get()?;
    let (from, to) = ((csrVal, csrRowPtr, csrColInd), (cscVal, cscColPtr, cscRowInd));
    transpose(ctx, [m, n, nnz], (T::TYPE, 1), from, to, (copyValues, idxBase), owned::transpose)
}

/// `cusparseScsr2csc` with the type as an argument, which is the same for both matrices.
#[entry]
fn cusparseCsr2cscEx(
    handle: cusparseHandle_t,
    m: c_int,
    n: c_int,
    nnz: c_int,
    csrVal: *const c_void,
    csrValtype: Enum<cudaDataType>,
    csrRowPtr: *const c_int,
    csrColInd: *const c_int,
    cscVal: *mut c_void,
    cscValtype: Enum<cudaDataType>,
    cscRowInd: *mut c_int,
    cscColPtr: *mut c_int,
    copyValues: Enum<cusparseAction_t>,
    idxBase: Enum<cusparseIndexBase_t>,
    executiontype: Enum<cudaDataType>,
) -> Result {
    let (ctx, ty) = (initialized(handle)?.get()?, agreed(csrValtype, cscValtype)?);
    executiontype.decode()?;
    let (from, to) = ((csrVal, csrRowPtr, csrColInd), (cscVal, cscColPtr, cscRowInd));
    transpose(ctx, [m, n, nnz], (ty, 1), from, to, (copyValues, idxBase), owned::transpose)
}

pub fn column_major<T: Field>(
    [m, n, ld]: [Arg<c_int>; 3],
    values: Arg<impl Pointer<Target = T>>,
) -> Result<Dense<'static>> {
    let (m, n, ld) = dense_sizes(m, n, ld)?;
    abi::dense(m, n, ld, values)
}

fn compress<T: Field>(
    ctx: &Context,
    descr: MatDescr,
    a: Dense,
    (values, offsets, columns): (Arg<*mut T>, Arg<*mut c_int>, Arg<*mut c_int>),
) -> Result {
    descr.require_general()?;
    if a.m == 0 || a.n == 0 {
        return write_empty_offsets(ctx, offsets, a.m, descr.base);
    }
    let with = |nnz| descr.csr((a.m, a.n, nnz), values, offsets, columns).map(Storage::Csr);
    let nonzeros = Nonzeros::find(ctx, a, with(0)?)?;
    nonzeros.store(ctx, with(nonzeros.count(ctx, with(0)?)?)?)
}

/// It reads nothing back, unless null arrays have to be justified.
fn expand<T: Field>(
    ctx: &Context,
    descr: MatDescr,
    (values, offsets, columns): (Arg<*const T>, Arg<*const c_int>, Arg<*const c_int>),
    b: Dense,
) -> Result {
    descr.require_general()?;
    if b.m == 0 || b.n == 0 {
        return Ok(());
    }
    let a = if values.is_null() || columns.is_null() {
        counted(ctx, &descr, (b.m, b.n), values, offsets, columns)?
    } else {
        descr.csr((b.m, b.n, c_int::MAX as usize), values, offsets, columns)?
    };
    dense::from_sparse(ctx, Storage::Csr(a), b)
}
