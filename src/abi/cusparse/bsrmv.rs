//! A matrix of dense blocks times a dense vector or matrix.

use abi::dense_operand;
use engine::operands::Batched;
use engine::spmm::{Product, Summation};
use engine::spmv;
use engine::spmv::{Matrix, Operands};

use crate::prelude::*;

/// y = alpha * A * x + beta * y, for a general BSR matrix A of mb by nb blocks. With beta = 0, y is
/// not read. `transA` must be `CUSPARSE_OPERATION_NON_TRANSPOSE`.
#[entry(S, D, C, Z)]
fn cusparseXbsrmv<T: Field>(
    handle: cusparseHandle_t,
    dirA: Enum<cusparseDirection_t>,
    transA: Enum<cusparseOperation_t>,
    mb: c_int,
    nb: c_int,
    nnzb: c_int,
    alpha: *const T,
    descrA: cusparseMatDescr_t,
    bsrVal: *const T,
    bsrRowPtr: *const c_int,
    bsrColInd: *const c_int,
    blockDim: c_int,
    x: *const T,
    beta: *const T,
    y: *mut T,
) -> Result {
    let ctx = initialized(handle)?.get()?;
    let (descr, shape) = layout(descrA, dirA, transA, blockDim)?;
    let sizes = (mb.size()?, nb.size()?, nnzb.size()?);
    let a = descr.bsr(sizes, shape, bsrVal, bsrRowPtr, bsrColInd)?;
    let v = operands(ctx, a, [alpha, x, beta], y)?;
    spmv::multiply(ctx, Op::NONE, Matrix::general(Storage::Bsr(a)), v)
}

/// `cusparseSbsrmv` on the distinct block rows in `bsrMaskPtr`; the rest of y is left as it is. Block
/// row i has the blocks from `bsrRowPtr[i]` up to `bsrEndPtr[i]`.
#[entry(S, D, C, Z)]
fn cusparseXbsrxmv<T: Field>(
    handle: cusparseHandle_t,
    dirA: Enum<cusparseDirection_t>,
    transA: Enum<cusparseOperation_t>,
    sizeOfMask: c_int,
    mb: c_int,
    nb: c_int,
    nnzb: c_int,
    alpha: *const T,
    descrA: cusparseMatDescr_t,
    bsrVal: *const T,
    bsrMaskPtr: *const c_int,
    bsrRowPtr: *const c_int,
    bsrEndPtr: *const c_int,
    bsrColInd: *const c_int,
    blockDim: c_int,
    x: *const T,
    beta: *const T,
    y: *mut T,
) -> Result {
    let ctx = initialized(handle)?.get()?;
    let (descr, shape) = layout(descrA, dirA, transA, blockDim)?;
    let sizes = (mb.size()?, nb.size()?, nnzb.size()?);
    let mut a = descr.bsr(sizes, shape, bsrVal, bsrRowPtr, bsrColInd)?;
    let mask = (sizeOfMask.size()?, bsrMaskPtr);
    let chosen = abi::selection(&mut a.blocks, mask, [bsrRowPtr, bsrEndPtr, bsrColInd])?;
    if a.blocks.m == 0 {
        return Ok(());
    }
    spmv::multiply_selected(ctx, a, chosen, operands(ctx, a, [alpha, x, beta], y)?)
}

/// C = alpha * A * op(B) + beta * C, for a general BSR matrix A of mb by kb blocks, and column-major B
/// and C. With beta = 0, C is not read. `transA` must be `CUSPARSE_OPERATION_NON_TRANSPOSE`.
#[entry(S, D, C, Z)]
fn cusparseXbsrmm<T: Field>(
    handle: cusparseHandle_t,
    dirA: Enum<cusparseDirection_t>,
    transA: Enum<cusparseOperation_t>,
    transB: Enum<cusparseOperation_t>,
    mb: c_int,
    n: c_int,
    kb: c_int,
    nnzb: c_int,
    alpha: *const T,
    descrA: cusparseMatDescr_t,
    bsrVal: *const T,
    bsrRowPtr: *const c_int,
    bsrColInd: *const c_int,
    blockDim: c_int,
    B: *const T,
    ldb: c_int,
    beta: *const T,
    C: *mut T,
    ldc: c_int,
) -> Result {
    let ctx = initialized(handle)?.get()?;
    let (descr, shape) = layout(descrA, dirA, transA, blockDim)?;
    let sizes = (mb.size()?, kb.size()?, nnzb.size()?);
    let a = descr.bsr(sizes, shape, bsrVal, bsrRowPtr, bsrColInd)?;
    let (op_b, (m, k), n) = (transB.decode()?, Storage::Bsr(a).shape(), n.size()?);
    let product = Product {
        alpha: alpha.scalar(ctx)?,
        op_a: Op::NONE,
        a: Batched::single(Storage::Bsr(a)),
        op_b: Op { transpose: false, ..op_b },
        b: Batched::single(dense_operand(op_b, (k, n), B, ldb)?),
        beta: beta.scalar(ctx)?,
        c: Batched::single(dense_operand(Op::NONE, (m, n), C, ldc)?),
        summation: Summation::Repeatable,
    };
    product.run(ctx)
}

fn layout(
    descr: Arg<cusparseMatDescr_t>,
    dir: Arg<Enum<cusparseDirection_t>>,
    trans: Arg<Enum<cusparseOperation_t>>,
    block_dim: Arg<c_int>,
) -> Result<(MatDescr, BlockShape)> {
    let descr = *descr.get()?;
    descr.require_general()?;
    ensure!(!trans.decode()?.transpose, InvalidValue, "A cannot be transposed");
    Ok((descr, BlockShape::square(block_dim.at_least(1)?, dir.decode()?)))
}

fn operands<T: Field>(
    ctx: &Context,
    a: Bsr,
    [alpha, x, beta]: [Arg<*const T>; 3],
    y: Arg<*mut T>,
) -> Result<Operands<'static>> {
    let (m, n) = Storage::Bsr(a).shape();
    Ok(Operands {
        alpha: alpha.scalar(ctx)?,
        x: x.array(n)?,
        beta: beta.scalar(ctx)?,
        y: y.array(m)?,
    })
}
