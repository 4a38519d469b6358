//! A product of dense matrices, sampled where a sparse matrix has entries.

use engine::ops::sddmm::Product;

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
            matA: cusparseConstDnMatDescr_t,
            matB: cusparseConstDnMatDescr_t,
            beta: *const c_void,
            matC: cusparseSpMatDescr_t,
            computeType: Enum<cudaDataType>,
            alg: Enum<cusparseSDDMMAlg_t>,
            $last: $Last,
        ) -> Result {
            let (ctx, a, b, c) = (handle.get()?, matA.get()?, matB.get()?, matC.get()?);
            let (op_a, op_b, ty) = (opA.decode()?, opB.decode()?, computeType.decode()?);
            let (alpha, beta) = (alpha.scalar_of(ctx, ty)?, beta.scalar_of(ctx, ty)?);
            alg.decode()?;
            let product = Product { alpha, op_a, a: a.into(), op_b, b: b.into(), beta, c: c.into() };
            product.check()?;
            let ($ctx, $product) = (ctx, product);
            $body
        }
    };
}

step! {
    /// Stores the size of the buffer that `cusparseSDDMM` needs, which is zero.
    fn cusparseSDDMM_bufferSize(.., bufferSize: *mut usize) => |_, _| bufferSize.write(0)
}

step! {
    /// Only checks its arguments: `cusparseSDDMM` needs no preparation.
    fn cusparseSDDMM_preprocess(.., _externalBuffer: *mut c_void) => |_, _| Ok(())
}

step! {
    /// C = alpha * op(A) * op(B) + beta * C, where the sparse C has entries.
    ///
    /// C is CSR, CSC, COO or BSR. With beta = 0 its values are not read. If C is a batch, A and B
    /// each have as many members, or one of them has a single one. Every run gives the same bits.
    fn cusparseSDDMM(.., _externalBuffer: *mut c_void) => |ctx, product| {
        product.a.require_present("matA")?;
        product.b.require_present("matB")?;
        product.c.require_present("matC")?;
        product.run(ctx)
    }
}
