//! A sparse vector x against a dense vector y.

use super::{index_type, primitives, same_type};
use crate::{Array, Context, Result, Scalar, SparseVector, Type};

/// y = y + alpha x
pub fn axpyi(ctx: &Context, alpha: Scalar, x: SparseVector, y: Array) -> Result {
    axpby(ctx, alpha, x, Scalar::one(field(x, y)?), y)
}

/// y = alpha x + beta y
pub fn axpby(ctx: &Context, alpha: Scalar, x: SparseVector, beta: Scalar, y: Array) -> Result {
    field(x, y)?;
    primitives::scale(ctx, beta, y)?;
    if x.nnz() == 0 || alpha.is_known_zero() {
        return Ok(());
    }
    dispatch!(ctx, level1::axpyi(alpha, x, y))
}

/// result = Σ xᵢ yᵢ, or Σ conj(xᵢ) yᵢ. Blocks if the result is on the host.
pub fn dot(ctx: &Context, x: SparseVector, conjugate: bool, y: Array, result: Scalar) -> Result {
    check_dot(x, y, result.ty())?;
    dispatch!(ctx, level1::dot(x, conjugate, y, result))
}

/// Fails unless [`dot`] can sum these vectors in this type.
pub fn check_dot(x: SparseVector, y: Array, sum: Type) -> Result {
    same_type([field(x, y)?, sum])
}

/// x = y, where x has entries.
pub fn gather(ctx: &Context, y: Array, x: SparseVector) -> Result {
    common_type(x, y)?;
    primitives::gather(ctx, y, x.indices, x.base, x.values)
}

/// x = y, and then y = 0, where x has entries.
pub fn gather_and_zero(ctx: &Context, y: Array, x: SparseVector) -> Result {
    field(x, y)?;
    dispatch!(ctx, level1::gather_and_zero(y, x))
}

/// y = x, where x has entries.
pub fn scatter(ctx: &Context, x: SparseVector, y: Array) -> Result {
    common_type(x, y)?;
    primitives::scatter(ctx, x.values, x.indices, x.base, y)
}

/// (x, y) = (c x + s y, c y - s x), where x has entries.
pub fn rotate(ctx: &Context, c: Scalar, s: Scalar, x: SparseVector, y: Array) -> Result {
    field(x, y)?;
    if x.nnz() == 0 {
        return Ok(());
    }
    dispatch!(ctx, level1::rotate(c, s, x, y))
}

fn common_type(x: SparseVector, y: Array) -> Result<Type> {
    index_type(x.indices.ty())?;
    same_type([x.values.ty(), y.ty()]).map(|()| y.ty())
}

fn field(x: SparseVector, y: Array) -> Result<Type> {
    let ty = common_type(x, y)?;
    ensure!(ty.is_field(), NotSupported, "this operation does not take {ty}");
    Ok(ty)
}
