//! The product of a sparse matrix and a dense vector.

use engine::matvec::Product;
use engine::spmv::{Fixed, Operands};

use crate::prelude::*;

/// Stores the size of the buffer that `cusparseSpMV` needs: zero, unless y has 16-bit floats.
#[entry(stage = Stage::BufferSize, externalBuffer = null_mut())]
use multiply as cusparseSpMV_bufferSize;

/// Studies the pattern of A, and keeps in `matA` what speeds up later products. It is optional,
/// and may block. The values may change afterwards; if the indices do, call it again.
#[entry(stage = Stage::Preprocess, bufferSize = null_mut())]
use multiply as cusparseSpMV_preprocess;

/// y = alpha * op(A) * x + beta * y, for A in any format. With beta = 0, y is not read. Sums are
/// kept in `computeType`, and rounded once.
///
/// If A's attributes say that it stores one triangle of a symmetric or Hermitian matrix, each entry
/// off the diagonal counts on both sides. That needs CSR or CSC.
///
/// If A is a batch, y holds each member's vector after the last. So does x, or else it serves all.
#[entry(stage = Stage::Compute, bufferSize = null_mut())]
use multiply as cusparseSpMV;

#[template]
fn multiply(
    handle: cusparseHandle_t,
    opA: Enum<cusparseOperation_t>,
    alpha: *const c_void,
    matA: cusparseConstSpMatDescr_t,
    vecX: cusparseConstDnVecDescr_t,
    beta: *const c_void,
    vecY: cusparseDnVecDescr_t,
    computeType: Enum<cudaDataType>,
    alg: Enum<cusparseSpMVAlg_t>,
    bufferSize: *mut usize,
    externalBuffer: *mut c_void,
    stage: Stage,
) -> Result {
    let (ctx, a, x, y) = (handle.get()?, matA.get()?, *vecX.get()?, *vecY.get()?);
    let (op, ty, _) = (opA.decode()?, computeType.decode()?, alg.decode()?);
    let v = Operands { alpha: alpha.scalar_of(ctx, ty)?, x, beta: beta.scalar_of(ctx, ty)?, y };
    let product = product(op, a, v)?;
    if stage.value() == Stage::BufferSize {
        return bufferSize.write(product.buffer_size());
    }
    a.storage.require_present("matA")?;
    if stage.value() == Stage::Preprocess {
        return product.prepare(ctx, Fixed::Pattern);
    }
    product.x.member(0).require_present("vecX")?;
    product.y.member(0).require_present("vecY")?;
    product.run(ctx, externalBuffer.optional().map(Arg::workspace))
}

/// The product, checked. Unlike rocSPARSE, cuSPARSE refuses a vector that is too long.
pub fn product<'a>(op: Op, a: &'a SparseMatrix, v: Operands<'a>) -> Result<Product<'a>> {
    let ((m, n), product) = (a.storage.shape(), Product::stacked(op, a, v));
    let ((m, n), given) = (op.shape(m, n), (v.y.len(), v.x.len()));
    let wanted = (m * product.y.count(), n * product.x.count());
    ensure!(given == wanted, InvalidSize, "op(A) is {m} by {n}, but vecY and vecX are {given:?}");
    product.check().map(|()| product)
}
