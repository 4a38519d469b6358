//! The product of a sparse matrix and a dense vector.

use engine::spmv;
use engine::spmv::{Fixed, Operands};

use crate::prelude::*;

/// The three calls take the same arguments but the last, and make the same checks.
macro_rules! step {
    ($(#[$doc:meta])* fn $name:ident(.., $last:ident: $Last:ty) => |$ctx:pat_param, $op:pat_param, $a:pat_param, $v:pat_param| $body:expr) => {
        $(#[$doc])*
        #[entry]
        fn $name(
            handle: cusparseHandle_t,
            opA: Enum<cusparseOperation_t>,
            alpha: *const c_void,
            matA: cusparseConstSpMatDescr_t,
            vecX: cusparseConstDnVecDescr_t,
            beta: *const c_void,
            vecY: cusparseDnVecDescr_t,
            computeType: Enum<cudaDataType>,
            alg: Enum<cusparseSpMVAlg_t>,
            $last: $Last,
        ) -> Result {
            let (ctx, a, x, y) = (handle.get()?, matA.get()?, *vecX.get()?, *vecY.get()?);
            let (op, ty) = (opA.decode()?, computeType.decode()?);
            alg.decode()?;
            let v = Operands { alpha: alpha.scalar_of(ctx, ty)?, x, beta: beta.scalar_of(ctx, ty)?, y };
            check(op, a, x, y, ty)?;
            let ($ctx, $op, $a, $v) = (ctx, op, a, v);
            $body
        }
    };
}

step! {
    /// Stores the size of the buffer that `cusparseSpMV` needs: zero, unless y has 16-bit floats.
    fn cusparseSpMV_bufferSize(.., bufferSize: *mut usize) => |_, _, _, v| {
        bufferSize.write(spmv::buffer_size(v.y))
    }
}

step! {
    /// Studies the pattern of A, and keeps in `matA` what speeds up later products. It is optional,
    /// and may block. The values may change afterwards; if the indices do, call it again.
    fn cusparseSpMV_preprocess(.., _externalBuffer: *mut c_void) => |ctx, op, a, _| {
        a.storage.require_present("matA")?;
        spmv::prepare(ctx, op, a.into(), Fixed::Pattern)
    }
}

step! {
    /// y = alpha * op(A) * x + beta * y, for A in CSR, CSC, COO, sliced ELL or, untransposed, BSR.
    /// With beta = 0, y is not read. Sums are kept in `computeType`, and rounded once.
    fn cusparseSpMV(.., externalBuffer: *mut c_void) => |ctx, op, a, v| {
        a.storage.require_present("matA")?;
        v.x.require_present("vecX")?;
        v.y.require_present("vecY")?;
        spmv::multiply_in(ctx, op, a.into(), v, externalBuffer.optional().map(Arg::workspace))
    }
}

/// Unlike rocSPARSE, cuSPARSE refuses a vector that is too long.
pub fn check(op: Op, a: &SparseMatrix, x: Array, y: Array, compute: Type) -> Result {
    let (m, n) = a.storage.shape();
    let (shape, lengths) = (op.shape(m, n), (y.len(), x.len()));
    ensure!(shape == lengths, InvalidSize, "op(A) is {shape:?}, but vecY and vecX are {lengths:?}");
    spmv::check(op, a.into(), x, y, compute)
}
