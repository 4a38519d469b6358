//! Conversions among CSR, BSR and GEBSR.

use abi::reblock::{Conversion, block_shape};
use engine::convert::reblock;
use engine::primitives;

use crate::prelude::*;

/// The first step from CSR to BSR: writes the ceil(m / `blockDim`) + 1 offsets, and the number of
/// blocks, which follows the pointer mode. Blocks.
#[entry]
fn cusparseXcsr2bsrNnz(
    handle: cusparseHandle_t,
    dirA: Enum<cusparseDirection_t>,
    m: c_int,
    n: c_int,
    descrA: cusparseMatDescr_t,
    csrRowPtrA: *const c_int,
    csrColIndA: *const c_int,
    blockDim: c_int,
    descrC: cusparseMatDescr_t,
    bsrRowPtrC: *mut c_int,
    nnzTotalDevHostPtr: *mut c_int,
) -> Result {
    let job = begin(handle, dirA, [m, n], [descrA, descrC], [blockDim; 2])?;
    job.count_blocks([csrRowPtrA, csrColIndA], bsrRowPtrC, nnzTotalDevHostPtr)
}

/// Converts CSR to BSR, given the offsets from `cusparseXcsr2bsrNnz`. Zeros fill the blocks, and
/// pad the matrix to a whole number of them. Rows may be unsorted, and duplicates add. Blocks.
#[entry(S, D, C, Z)]
fn cusparseXcsr2bsr<T: Field>(
    handle: cusparseHandle_t,
    dirA: Enum<cusparseDirection_t>,
    m: c_int,
    n: c_int,
    descrA: cusparseMatDescr_t,
    csrValA: *const T,
    csrRowPtrA: *const c_int,
    csrColIndA: *const c_int,
    blockDim: c_int,
    descrC: cusparseMatDescr_t,
    bsrValC: *mut T,
    bsrRowPtrC: *mut c_int,
    bsrColIndC: *mut c_int,
) -> Result {
    let job = begin(handle, dirA, [m, n], [descrA, descrC], [blockDim; 2])?;
    job.make_blocks((csrValA, csrRowPtrA, csrColIndA), (bsrValC, bsrRowPtrC, bsrColIndC))
}

size_queries! {
    /// Stores the size of the buffer for `csr2gebsr` and its first step, which is zero.
    fn cusparseXcsr2gebsr_bufferSize, cusparseXcsr2gebsr_bufferSizeExt(
        handle: cusparseHandle_t,
        dirA: Enum<cusparseDirection_t>,
        m: c_int,
        n: c_int,
        _descrA: cusparseMatDescr_t,
        _csrValA: *const T,
        _csrRowPtrA: *const c_int,
        _csrColIndA: *const c_int,
        rowBlockDim: c_int,
        colBlockDim: c_int,
    ) {
        initialized(handle)?;
        m.size().and(n.size())?;
        block_shape(rowBlockDim, colBlockDim, 1, dirA.decode()?)?;
        0
    }
}

/// The first step from CSR to GEBSR: writes the ceil(m / `rowBlockDim`) + 1 offsets, and the number
/// of blocks, which follows the pointer mode. Blocks.
#[entry]
fn cusparseXcsr2gebsrNnz(
    handle: cusparseHandle_t,
    dirA: Enum<cusparseDirection_t>,
    m: c_int,
    n: c_int,
    descrA: cusparseMatDescr_t,
    csrRowPtrA: *const c_int,
    csrColIndA: *const c_int,
    descrC: cusparseMatDescr_t,
    bsrRowPtrC: *mut c_int,
    rowBlockDim: c_int,
    colBlockDim: c_int,
    nnzTotalDevHostPtr: *mut c_int,
    _pBuffer: *mut c_void,
) -> Result {
    let job = begin(handle, dirA, [m, n], [descrA, descrC], [rowBlockDim, colBlockDim])?;
    job.count_blocks([csrRowPtrA, csrColIndA], bsrRowPtrC, nnzTotalDevHostPtr)
}

/// Converts CSR to GEBSR, given the offsets from `cusparseXcsr2gebsrNnz`. Zeros fill the blocks,
/// and pad the matrix to a whole number of them. Rows may be unsorted, and duplicates add. Blocks.
#[entry(S, D, C, Z)]
fn cusparseXcsr2gebsr<T: Field>(
    handle: cusparseHandle_t,
    dirA: Enum<cusparseDirection_t>,
    m: c_int,
    n: c_int,
    descrA: cusparseMatDescr_t,
    csrValA: *const T,
    csrRowPtrA: *const c_int,
    csrColIndA: *const c_int,
    descrC: cusparseMatDescr_t,
    bsrValC: *mut T,
    bsrRowPtrC: *mut c_int,
    bsrColIndC: *mut c_int,
    rowBlockDim: c_int,
    colBlockDim: c_int,
    _pBuffer: *mut c_void,
) -> Result {
    let job = begin(handle, dirA, [m, n], [descrA, descrC], [rowBlockDim, colBlockDim])?;
    job.make_blocks((csrValA, csrRowPtrA, csrColIndA), (bsrValC, bsrRowPtrC, bsrColIndC))
}

/// Converts BSR to CSR. Every element of a block becomes an entry, even a zero. A result too
/// large for 32-bit offsets is refused, and it blocks if the sizes allow one. In a graph such a
/// result gets -1 for every offset.
#[entry(S, D, C, Z)]
fn cusparseXbsr2csr<T: Field>(
    handle: cusparseHandle_t,
    dirA: Enum<cusparseDirection_t>,
    mb: c_int,
    nb: c_int,
    descrA: cusparseMatDescr_t,
    bsrValA: *const T,
    bsrRowPtrA: *const c_int,
    bsrColIndA: *const c_int,
    blockDim: c_int,
    descrC: cusparseMatDescr_t,
    csrValC: *mut T,
    csrRowPtrC: *mut c_int,
    csrColIndC: *mut c_int,
) -> Result {
    let job = begin(handle, dirA, [mb, nb], [descrA, descrC], [blockDim; 2])?;
    job.expand_blocks((bsrValA, bsrRowPtrA, bsrColIndA), (csrValC, csrRowPtrC, csrColIndC))
}

/// Converts GEBSR to CSR. Every element of a block becomes an entry, even a zero. A result too
/// large for 32-bit offsets is refused, and it blocks if the sizes allow one. In a graph such a
/// result gets -1 for every offset.
#[entry(S, D, C, Z)]
fn cusparseXgebsr2csr<T: Field>(
    handle: cusparseHandle_t,
    dirA: Enum<cusparseDirection_t>,
    mb: c_int,
    nb: c_int,
    descrA: cusparseMatDescr_t,
    bsrValA: *const T,
    bsrRowPtrA: *const c_int,
    bsrColIndA: *const c_int,
    rowBlockDim: c_int,
    colBlockDim: c_int,
    descrC: cusparseMatDescr_t,
    csrValC: *mut T,
    csrRowPtrC: *mut c_int,
    csrColIndC: *mut c_int,
) -> Result {
    let job = begin(handle, dirA, [mb, nb], [descrA, descrC], [rowBlockDim, colBlockDim])?;
    job.expand_blocks((bsrValA, bsrRowPtrA, bsrColIndA), (csrValC, csrRowPtrC, csrColIndC))
}

// A module of its own, since the declaration of the four precisions has the same name.
mod pattern {
    use super::*;

    /// The pattern alone of `cusparseSgebsr2csr`. Blocks.
    #[entry]
    fn cusparseXgebsr2csr(
        handle: cusparseHandle_t,
        dirA: Enum<cusparseDirection_t>,
        mb: c_int,
        nb: c_int,
        descrA: cusparseMatDescr_t,
        bsrRowPtrA: *const c_int,
        bsrColIndA: *const c_int,
        rowBlockDim: c_int,
        colBlockDim: c_int,
        descrC: cusparseMatDescr_t,
        csrRowPtrC: *mut c_int,
        csrColIndC: *mut c_int,
    ) -> Result {
        let Conversion { ctx, from, to, m: mb, n: nb, shape } =
            begin(handle, dirA, [mb, nb], [descrA, descrC], [rowBlockDim, colBlockDim])?;
        let nnzb = primitives::stored_entries(ctx, abi::row_offsets(mb, bsrRowPtrA)?, from.base)?;
        let a = Bsr { blocks: from.pattern((mb, nb, nnzb), bsrRowPtrA, bsrColIndA)?, shape };
        let sizes = (mb * shape.height, nb * shape.width, nnzb.saturating_mul(shape.area()));
        reblock::to_csr(ctx, a, to.pattern(sizes, csrRowPtrC, csrColIndC)?)
    }
}

size_queries! {
    /// Stores the size of the buffer for `gebsr2gebsr` and its first step, which is zero.
    fn cusparseXgebsr2gebsr_bufferSize, cusparseXgebsr2gebsr_bufferSizeExt(
        handle: cusparseHandle_t,
        dirA: Enum<cusparseDirection_t>,
        mb: c_int,
        nb: c_int,
        _nnzb: c_int,
        descrA: cusparseMatDescr_t,
        _bsrValA: *const T,
        _bsrRowPtrA: *const c_int,
        _bsrColIndA: *const c_int,
        rowBlockDimA: c_int,
        colBlockDimA: c_int,
        rowBlockDimC: c_int,
        colBlockDimC: c_int,
    ) {
        initialized(handle)?;
        descrA.get().and(mb.size()).and(nb.size())?;
        block_shape(rowBlockDimA, colBlockDimA, 0, dirA.decode()?)?;
        block_shape(rowBlockDimC, colBlockDimC, 1, dirA.decode()?)?;
        0
    }
}

/// The first step to another block size: writes C's offsets, and its number of blocks, which
/// follows the pointer mode. Blocks.
#[entry]
fn cusparseXgebsr2gebsrNnz(
    handle: cusparseHandle_t,
    dirA: Enum<cusparseDirection_t>,
    mb: c_int,
    nb: c_int,
    nnzb: c_int,
    descrA: cusparseMatDescr_t,
    bsrRowPtrA: *const c_int,
    bsrColIndA: *const c_int,
    rowBlockDimA: c_int,
    colBlockDimA: c_int,
    descrC: cusparseMatDescr_t,
    bsrRowPtrC: *mut c_int,
    rowBlockDimC: c_int,
    colBlockDimC: c_int,
    nnzTotalDevHostPtr: *mut c_int,
    _pBuffer: *mut c_void,
) -> Result {
    let job = begin(handle, dirA, [mb, nb], [descrA, descrC], [rowBlockDimA, colBlockDimA])?;
    let (nnzb, shape) =
        (nnzb.size()?, block_shape(rowBlockDimC, colBlockDimC, 1, job.shape.order)?);
    let a = (nnzb, bsrRowPtrA, bsrColIndA);
    job.count_reblocked(a, (shape, bsrRowPtrC), nnzTotalDevHostPtr, Ok(()))
}

/// Converts GEBSR to another block size, given the offsets from `cusparseXgebsr2gebsrNnz`. C has a
/// block wherever it overlaps one of A's, and `dirA` holds for both. Blocks.
#[entry(S, D, C, Z)]
fn cusparseXgebsr2gebsr<T: Field>(
    handle: cusparseHandle_t,
    dirA: Enum<cusparseDirection_t>,
    mb: c_int,
    nb: c_int,
    nnzb: c_int,
    descrA: cusparseMatDescr_t,
    bsrValA: *const T,
    bsrRowPtrA: *const c_int,
    bsrColIndA: *const c_int,
    rowBlockDimA: c_int,
    colBlockDimA: c_int,
    descrC: cusparseMatDescr_t,
    bsrValC: *mut T,
    bsrRowPtrC: *mut c_int,
    bsrColIndC: *mut c_int,
    rowBlockDimC: c_int,
    colBlockDimC: c_int,
    _pBuffer: *mut c_void,
) -> Result {
    let job = begin(handle, dirA, [mb, nb], [descrA, descrC], [rowBlockDimA, colBlockDimA])?;
    let (nnzb, shape) =
        (nnzb.size()?, block_shape(rowBlockDimC, colBlockDimC, 1, job.shape.order)?);
    if nnzb == 0 {
        return Ok(());
    }
    let (a, c) = ((bsrValA, bsrRowPtrA, bsrColIndA), (bsrValC, bsrRowPtrC, bsrColIndC));
    job.reblock((nnzb, a), (shape, c), Ok(()))
}

/// The checks with which every conversion begins.
fn begin<'a>(
    handle: Arg<'a, cusparseHandle_t>,
    dir: Arg<'a, Enum<cusparseDirection_t>>,
    [m, n]: [Arg<'a, c_int>; 2],
    [from, to]: [Arg<'a, cusparseMatDescr_t>; 2],
    [height, width]: [Arg<'a, c_int>; 2],
) -> Result<Conversion<'a, MatDescr>> {
    let (ctx, from, to) = (initialized(handle)?.get()?, from.get()?, to.get()?);
    from.require_general().and(to.require_general())?;
    let shape = block_shape(height, width, 1, dir.decode()?)?;
    Ok(Conversion { ctx, from, to, m: m.size()?, n: n.size()?, shape })
}
