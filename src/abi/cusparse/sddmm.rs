//! A product of dense matrices, sampled where a sparse matrix has entries.

use engine::sddmm::Product;

use crate::prelude::*;
use crate::product::steps;

steps! {
    |alpha, (op_a, a), (op_b, b), beta, c| Product { alpha, op_a, a, op_b, b, beta, c },
    cusparseConstDnMatDescr_t, cusparseSpMatDescr_t, cusparseSDDMMAlg_t;

    /// Stores the size of the buffer that `cusparseSDDMM` needs, which is zero.
    fn cusparseSDDMM_bufferSize(.., bufferSize: *mut usize) => |_, product| {
        product.check()?;
        bufferSize.write(0)
    }

    /// Only checks its arguments: `cusparseSDDMM` needs no preparation.
    fn cusparseSDDMM_preprocess(.., _externalBuffer: *mut c_void) => |_, product| {
        product.check()
    }

    /// C = alpha * op(A) * op(B) + beta * C, where the sparse C has entries.
    ///
    /// C is CSR, CSC, COO or BSR. With beta = 0 its values are not read. If C is a batch, A and B
    /// each have as many members, or one of them has a single one. Every run gives the same bits.
    fn cusparseSDDMM(.., _externalBuffer: *mut c_void) => |ctx, product| {
        run(ctx, product)
    }
}

/// Stores the size of the buffer that `cusparseConstrainedGeMM` needs, which is zero.
#[entry(stage = Stage::BufferSize, _externalBuffer = null_mut())]
use constrained as cusparseConstrainedGeMM_bufferSize;

/// The same as `cusparseSDDMM`.
#[entry(stage = Stage::Compute, bufferSize = null_mut())]
use constrained as cusparseConstrainedGeMM;

/// SDDMM's forerunner, which takes no algorithm.
#[template]
fn constrained(
    handle: cusparseHandle_t,
    opA: Enum<cusparseOperation_t>,
    opB: Enum<cusparseOperation_t>,
    alpha: *const c_void,
    matA: cusparseConstDnMatDescr_t,
    matB: cusparseConstDnMatDescr_t,
    beta: *const c_void,
    matC: cusparseSpMatDescr_t,
    computeType: Enum<cudaDataType>,
    bufferSize: *mut usize,
    _externalBuffer: *mut c_void,
    stage: Stage,
) -> Result {
    let (ctx, ty) = (handle.get()?, computeType.decode()?);
    let (alpha, beta) = (alpha.scalar_of(ctx, ty)?, beta.scalar_of(ctx, ty)?);
    let (a, b, c) = (matA.get()?.into(), matB.get()?.into(), matC.get()?.into());
    let product = Product { alpha, op_a: opA.decode()?, a, op_b: opB.decode()?, b, beta, c };
    match stage.value() {
        Stage::BufferSize => product.check().and_then(|()| bufferSize.write(0)),
        _ => run(ctx, product),
    }
}

fn run(ctx: &Context, product: Product) -> Result {
    product.a.require_present("matA")?;
    product.b.require_present("matB")?;
    product.c.require_present("matC")?;
    product.check()?;
    product.run(ctx)
}
