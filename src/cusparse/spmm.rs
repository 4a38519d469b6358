//! The product of a sparse matrix and a dense matrix.

use engine::ops::spmm::{Product, Summation};

use crate::prelude::*;
use crate::product::{Arguments, steps};

steps! {
    product(cusparseConstSpMatDescr_t, cusparseDnMatDescr_t, cusparseSpMMAlg_t);

    /// Stores the size of the buffer that `cusparseSpMM` needs. It is zero, unless C has 16-bit
    /// floats and A is read across the way it is stored, or is COO in any order.
    fn cusparseSpMM_bufferSize(.., bufferSize: *mut usize) => |_, product| {
        bufferSize.write(product.buffer_size()?)
    }

    /// Only checks its arguments: `cusparseSpMM` needs no preparation.
    fn cusparseSpMM_preprocess(.., _externalBuffer: *mut c_void) => |_, product| {
        product.buffer_size().map(drop)
    }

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

fn product(
    call: Arguments<Storage<'static>, Dense<'static>, cusparseSpMMAlg_t>,
) -> Product<'static> {
    let Arguments { alpha, op_a, a, op_b, b, beta, c, alg } = call;
    let any_order = [CUSPARSE_SPMM_COO_ALG1, CUSPARSE_SPMM_COO_ALG3, CUSPARSE_SPMM_COO_ALG4];
    let unordered = a.is_coo() && any_order.contains(&alg);
    let summation = if unordered { Summation::Unordered } else { Summation::Repeatable };
    Product { alpha, op_a, a, op_b, b, beta, c, summation }
}
