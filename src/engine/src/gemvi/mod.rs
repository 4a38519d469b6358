//! A dense matrix times a sparse vector.

pub(crate) mod cpu;
pub(crate) mod gpu;

use crate::spmv::Operands;
use crate::{
    Array, Context, Dense, Result, Scalar, SparseVector, index_type, primitives, same_type,
};

/// y = alpha A x + beta y. It needs no workspace, and a graph may capture it.
pub fn multiply(
    ctx: &Context,
    alpha: Scalar,
    a: Dense,
    x: SparseVector,
    beta: Scalar,
    y: Array,
) -> Result {
    index_type(x.indices.ty())?;
    same_type([alpha.ty(), a.values.ty(), x.values.ty(), beta.ty(), y.ty()])?;
    ensure!(y.ty().is_field(), NotSupported, "this operation does not take {}", y.ty());
    let y = y.first(a.m);
    if x.nnz() == 0 || alpha.is_known_zero() {
        return primitives::scale(ctx, beta, y);
    }
    let v = Operands { alpha, x: x.values, beta, y };
    v.unaliased(ctx, a.values, &|v| dispatch!(ctx, multiply(a, x.indices, x.base, v)))
}
