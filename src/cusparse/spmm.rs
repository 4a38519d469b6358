//! The product of a sparse matrix and a dense matrix.

use engine::ops::spmm::{Product, Summation};

use crate::prelude::*;

/// The three calls take the same arguments but the last.
macro_rules! step {
    ($(#[$doc:meta])* fn $name:ident(.., $last:ident: $Last:ty) => |$ctx:pat_param, $product:pat_param| $body:expr) => {
        $(#[$doc])*
        #[entry]
        fn $name(
            handle: cusparseHandle_t,
            opA: Enum<cusparseOperation_t>,
            opB: Enum<cusparseOperation_t>,
            alpha: *const c_void,
            matA: cusparseConstSpMatDescr_t,
            matB: cusparseConstDnMatDescr_t,
            beta: *const c_void,
            matC: cusparseDnMatDescr_t,
            computeType: Enum<cudaDataType>,
            alg: Enum<cusparseSpMMAlg_t>,
            $last: $Last,
        ) -> Result {
            let (ctx, a, b, c) = (handle.get()?, matA.get()?, matB.get()?, matC.get()?);
            let (op_a, op_b, ty) = (opA.decode()?, opB.decode()?, computeType.decode()?);
            let (alpha, beta) = (alpha.scalar_of(ctx, ty)?, beta.scalar_of(ctx, ty)?);
            let summation = summation(alg.decode()?, a.storage);
            let product =
                Product { alpha, op_a, a: a.into(), op_b, b: b.into(), beta, c: c.into(), summation };
            let ($ctx, $product) = (ctx, product);
            $body
        }
    };
}

step! {
    /// Stores the size of the buffer that `cusparseSpMM` needs. It is zero, unless C has 16-bit
    /// floats and A is read across the way it is stored, or is COO in any order.
    fn cusparseSpMM_bufferSize(.., bufferSize: *mut usize) => |_, product| {
        bufferSize.write(product.buffer_size()?)
    }
}

step! {
    /// Only checks its arguments: `cusparseSpMM` needs no preparation.
    fn cusparseSpMM_preprocess(.., _externalBuffer: *mut c_void) => |_, product| {
        product.buffer_size().map(drop)
    }
}

step! {
    /// C = alpha * op(A) * op(B) + beta * C, for A in CSR, CSC, COO or, untransposed, BSR or
    /// blocked ELL. With beta = 0, C is not read.
    ///
    /// If C is a batch, A and B each have as many members, or one of them has a single one. Sums
    /// are kept in `computeType`, or in 32 bits if that has 16, and rounded once.
    fn cusparseSpMM(.., externalBuffer: *mut c_void) => |ctx, product| {
        product.a.require_present("matA")?;
        product.b.require_present("matB")?;
        product.c.require_present("matC")?;
        product.run_in(ctx, externalBuffer.optional().map(Arg::workspace))
    }
}

fn summation(alg: cusparseSpMMAlg_t, a: Storage) -> Summation {
    match (alg, a) {
        (
            CUSPARSE_SPMM_COO_ALG1 | CUSPARSE_SPMM_COO_ALG3 | CUSPARSE_SPMM_COO_ALG4,
            Storage::Coo(_),
        ) => Summation::Unordered,
        _ => Summation::Repeatable,
    }
}
