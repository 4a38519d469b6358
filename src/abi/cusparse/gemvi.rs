//! A dense matrix times a sparse vector.

use abi::dense_operand;
use engine::spmv;

use crate::prelude::*;

/// Stores the size of the buffer that `cusparseSgemvi` needs, which is zero.
#[entry(S, D, C, Z)]
fn cusparseXgemvi_bufferSize<T: Field>(
    handle: cusparseHandle_t,
    transA: Enum<cusparseOperation_t>,
    m: c_int,
    n: c_int,
    nnz: c_int,
    pBufferSize: *mut c_int,
) -> Result {
    initialized(handle)?;
    let _ = (T::TYPE, transA.decode()?, m.size()?, n.size()?, nnz.size()?);
    pBufferSize.write(0)
}

/// y = alpha * op(A) * x + beta * y, for a column-major m by n matrix A and a sparse vector x. With
/// beta = 0, y is not read. A complex matrix cannot be conjugated.
#[entry(S, D, C, Z)]
fn cusparseXgemvi<T: Field>(
    handle: cusparseHandle_t,
    transA: Enum<cusparseOperation_t>,
    m: c_int,
    n: c_int,
    alpha: *const T,
    A: *const T,
    lda: c_int,
    nnz: c_int,
    xVal: *const T,
    xInd: *const c_int,
    beta: *const T,
    y: *mut T,
    idxBase: Enum<cusparseIndexBase_t>,
    _pBuffer: *mut c_void,
) -> Result {
    let ctx = initialized(handle)?.get()?;
    let (op, base, nnz) = (transA.decode()?, idxBase.decode()?, nnz.size()?);
    let complex = matches!(T::TYPE, Type::C32 | Type::C64);
    ensure!(!(op.conjugate && complex), InvalidValue, "A cannot be conjugated");
    let a = dense_operand(op, op.shape(m.size()?, n.size()?), A, lda)?;
    if a.m == 0 {
        return Ok(());
    }
    ensure!(nnz <= a.n, InvalidSize, "nnz is {nnz}, more than the {} columns of op(A)", a.n);
    let x = SparseVector { indices: xInd.indices(nnz, a.n, base)?, values: xVal.array(nnz)?, base };
    spmv::gemvi(ctx, alpha.scalar(ctx)?, a, x, beta.scalar(ctx)?, y.array(a.m)?)
}
