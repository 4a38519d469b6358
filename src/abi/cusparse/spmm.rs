//! The product of a sparse matrix and a dense matrix.

use engine::spmm::{Product, Summation};

use crate::prelude::*;
use crate::product::steps;

steps! {
    |alpha, (op_a, a), (op_b, b), beta, c| {
        Product { alpha, op_a, a, op_b, b, beta, c, summation: Summation::Repeatable }
    },
    cusparseConstSpMatDescr_t, cusparseDnMatDescr_t, cusparseSpMMAlg_t;

    /// Stores the size of the buffer that `cusparseSpMM` wants. It may be zero. A column-major
    /// B is copied there, and so is A's transpose for a large transposed product.
    fn cusparseSpMM_bufferSize(.., bufferSize: *mut usize) => |ctx, product, a| {
        bufferSize.write(product.buffer_size(ctx, &a.analyses)?)
    }

    /// Optional. On a GPU it waits for the stream, and keeps in `matA` an order for the rows of CSR,
    /// which speeds up products of as many columns. They stay right if the pattern changes.
    fn cusparseSpMM_preprocess(.., _externalBuffer: *mut c_void) => |ctx, product, a| {
        product.prepare(ctx, &a.analyses)
    }

    /// C = alpha * op(A) * op(B) + beta * C, for A in any format. With beta = 0, C is not read.
    /// A real A may multiply complex matrices. One triangle of a symmetric or Hermitian A needs CSR.
    ///
    /// COO may be in any order. If C is a batch, A and B each have as many members, or one of them
    /// has a single one. Sums are kept in `computeType`, or in 32 bits if that has 16, and rounded
    /// once.
    fn cusparseSpMM(.., externalBuffer: *mut c_void) => |ctx, product, a| {
        product.a.require_present("matA")?;
        product.b.require_present("matB")?;
        product.c.require_present("matC")?;
        if let (kind @ (MatrixKind::Symmetric | MatrixKind::Hermitian), Some(triangle)) = a.symmetry {
            let Product { alpha, op_a, op_b, b, beta, c, .. } = product;
            product.check()?;
            let (Storage::Csr(a), 1) = (a.storage, c.count()) else {
                fail!(NotSupported, "one triangle is multiplied only in CSR, and not in a batch")
            };
            let b = if op_b.transpose { b.member(0).transposed() } else { b.member(0) };
            let a = (op_a, a, Traits { kind, triangle, ..Traits::default() });
            return triangle::multiply(ctx, [alpha, beta], a, (op_b.conjugate, b), c.member(0));
        }
        product.run_in(ctx, externalBuffer.optional().map(Arg::workspace), &a.analyses)
    }
}
