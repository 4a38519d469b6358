//! Conversions among COO, CSR and CSC, and from GEBSR to GEBSC.

use abi::reblock::block_shape;
use abi::sort::entries;
use abi::{buffer_for, row_offsets, write_empty_offsets};
use engine::{convert, primitives};

use crate::auxiliary::RELEASE;
use crate::prelude::*;

/// Compresses `nnz` row indices into the m + 1 offsets of CSR. If they are unsorted, the offsets are
/// those of the sorted entries, and take longer to find.
#[entry]
fn cusparseXcoo2csr(
    handle: cusparseHandle_t,
    cooRowInd: *const c_int,
    nnz: c_int,
    m: c_int,
    csrRowPtr: *mut c_int,
    idxBase: Enum<cusparseIndexBase_t>,
) -> Result {
    let (ctx, base) = (initialized(handle)?.get()?, idxBase.decode()?);
    let (m, nnz) = (m.size()?, nnz.size()?);
    let offsets = row_offsets(m, csrRowPtr)?;
    if m == 0 || nnz == 0 {
        return primitives::fill(ctx, offsets, base as i64);
    }
    primitives::indices_to_offsets(ctx, cooRowInd.indices(nnz, m, base)?, base, offsets, base)
}

/// Expands the m + 1 offsets of CSR into a row index for each of the `nnz` entries.
#[entry]
fn cusparseXcsr2coo(
    handle: cusparseHandle_t,
    csrRowPtr: *const c_int,
    nnz: c_int,
    m: c_int,
    cooRowInd: *mut c_int,
    idxBase: Enum<cusparseIndexBase_t>,
) -> Result {
    let (ctx, base) = (initialized(handle)?.get()?, idxBase.decode()?);
    let (m, nnz) = (m.size()?, nnz.size()?);
    if m == 0 || nnz == 0 {
        return Ok(());
    }
    primitives::offsets_to_indices(
        ctx,
        csrRowPtr.offsets(m, nnz, base)?,
        base,
        cooRowInd.array(nnz)?,
        base,
    )
}

/// `p[k] = k`, for k from 0 to n - 1.
#[entry]
fn cusparseCreateIdentityPermutation(handle: cusparseHandle_t, n: c_int, p: *mut c_int) -> Result {
    primitives::sequence(initialized(handle)?.get()?, p.array(n.size()?)?, 0, 1)
}

/// Stores the size of the buffer for `cusparseCsr2cscEx2`. No array is read.
#[entry]
fn cusparseCsr2cscEx2_bufferSize(
    handle: cusparseHandle_t,
    m: c_int,
    n: c_int,
    nnz: c_int,
    _csrVal: *const c_void,
    _csrRowPtr: *const c_int,
    _csrColInd: *const c_int,
    _cscVal: *mut c_void,
    _cscColPtr: *mut c_int,
    _cscRowInd: *mut c_int,
    valType: Enum<cudaDataType>,
    copyValues: Enum<cusparseAction_t>,
    idxBase: Enum<cusparseIndexBase_t>,
    alg: Enum<cusparseCsr2CscAlg_t>,
    bufferSize: *mut usize,
) -> Result {
    context(handle)?;
    valType.decode().and(copyValues.decode()).and(idxBase.decode()).and(alg.decode())?;
    bufferSize.write(buffer_size([m, n, nnz])?)
}

/// Converts CSR to CSC, which is to say that it transposes. The rows may be unsorted, and the
/// columns come out sorted. With `CUSPARSE_ACTION_SYMBOLIC` the values may be null.
#[entry]
fn cusparseCsr2cscEx2(
    handle: cusparseHandle_t,
    m: c_int,
    n: c_int,
    nnz: c_int,
    csrVal: *const c_void,
    csrRowPtr: *const c_int,
    csrColInd: *const c_int,
    cscVal: *mut c_void,
    cscColPtr: *mut c_int,
    cscRowInd: *mut c_int,
    valType: Enum<cudaDataType>,
    copyValues: Enum<cusparseAction_t>,
    idxBase: Enum<cusparseIndexBase_t>,
    alg: Enum<cusparseCsr2CscAlg_t>,
    buffer: *mut c_void,
) -> Result {
    let (ctx, ty) = (context(handle)?, valType.decode()?);
    alg.decode()?;
    let (from, to) = ((csrVal, csrRowPtr, csrColInd), (cscVal, cscColPtr, cscRowInd));
    transpose(ctx, [m, n, nnz], (ty, 1), from, to, (copyValues, idxBase), using(buffer))
}

size_queries! {
    /// Stores the size of the buffer for `gebsr2gebsc`. No array is read.
    fn cusparseXgebsr2gebsc_bufferSize, cusparseXgebsr2gebsc_bufferSizeExt(
        handle: cusparseHandle_t,
        mb: c_int,
        nb: c_int,
        nnzb: c_int,
        _bsrVal: *const T,
        _bsrRowPtr: *const c_int,
        _bsrColInd: *const c_int,
        rowBlockDim: c_int,
        colBlockDim: c_int,
    ) {
        initialized(handle)?;
        block_shape(rowBlockDim, colBlockDim, 1, Order::RowMajor)?;
        buffer_size([mb, nb, nnzb])?
    } else InvalidSize
}

/// Converts GEBSR to GEBSC. The blocks change their order, and each keeps its own layout. With
/// `CUSPARSE_ACTION_SYMBOLIC` the values may be null.
#[entry(S, D, C, Z)]
fn cusparseXgebsr2gebsc<T: Field>(
    handle: cusparseHandle_t,
    mb: c_int,
    nb: c_int,
    nnzb: c_int,
    bsrVal: *const T,
    bsrRowPtr: *const c_int,
    bsrColInd: *const c_int,
    rowBlockDim: c_int,
    colBlockDim: c_int,
    bscVal: *mut T,
    bscRowInd: *mut c_int,
    bscColPtr: *mut c_int,
    copyValues: Enum<cusparseAction_t>,
    idxBase: Enum<cusparseIndexBase_t>,
    pBuffer: *mut c_void,
) -> Result {
    let ctx = initialized(handle)?.get()?;
    let area = block_shape(rowBlockDim, colBlockDim, 1, Order::RowMajor)?.area();
    let (from, to) = ((bsrVal, bsrRowPtr, bsrColInd), (bscVal, bscColPtr, bscRowInd));
    transpose(ctx, [mb, nb, nnzb], (T::TYPE, area), from, to, (copyValues, idxBase), using(pBuffer))
}

fn buffer_size([m, n, nnz]: [Arg<c_int>; 3]) -> Result<usize> {
    Ok(convert::transpose_size(entries(m.size()?, n.size()?, nnz.size()?), Type::I32, Type::I32))
}

/// CUDA 12 stopped checking the handle of `cusparseCsr2cscEx2` as a legacy routine's.
fn context<'a>(handle: Arg<'a, cusparseHandle_t>) -> Result<&'a Context> {
    if RELEASE[0] < 12 { initialized(handle)? } else { handle }.get()
}

fn using(buffer: Arg<*mut c_void>) -> impl FnOnce(&Context, Csr, Csr) -> Result {
    move |ctx, a, t| convert::transpose(ctx, a, t, buffer_for(a.nnz(), buffer)?)
}

/// Each entry has `area` values of type `ty`. `run` transposes the views.
pub fn transpose<V>(
    ctx: &Context,
    [m, n, nnz]: [Arg<c_int>; 3],
    (ty, area): (Type, usize),
    (values, offsets, columns): (Arg<*const V>, Arg<*const c_int>, Arg<*const c_int>),
    (to_values, to_offsets, to_rows): (Arg<*mut V>, Arg<*mut c_int>, Arg<*mut c_int>),
    (action, base): (Arg<Enum<cusparseAction_t>>, Arg<Enum<cusparseIndexBase_t>>),
    run: impl FnOnce(&Context, Csr, Csr) -> Result,
) -> Result {
    let (action, base) = (action.decode()?, base.decode()?);
    let (m, n, nnz) = (m.size()?, n.size()?, nnz.size()?);
    if entries(m, n, nnz) == 0 {
        return write_empty_offsets(ctx, to_offsets, n, base);
    }
    let len = if action == CUSPARSE_ACTION_NUMERIC { nnz.saturating_mul(area) } else { 0 };
    let descr = MatDescr { base, ..MatDescr::default() };
    let a = descr.pattern((m, n, nnz), offsets, columns)?;
    let t = descr.pattern((n, m, nnz), to_offsets, to_rows)?;
    let a = Csr { values: values.array_of(ty, len)?, ..a };
    let t = Csr { values: to_values.array_of(ty, len)?, ..t };
    run(ctx, a, t)
}
