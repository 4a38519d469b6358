//! A sparse vector x against a dense vector y.
//!
//! Repeated indices add wherever x is a term of a sum, and `scatter` keeps the last. A routine that
//! only reads one of the two vectors may work in place, and then allocates.
//!
//! The legacy calls do not state y's length, so it may reach any array that lies above its start.
//! The CPU looks at the indices. A GPU's host cannot without waiting, and asks the runtime whether
//! the two are parts of one allocation.

pub(crate) mod cpu;
pub(crate) mod gpu;

use crate::primitives::overlap::{Staged, is_unbounded};
use crate::runtime::gpu::SCRATCH_BYTES;
use crate::{
    Array, Context, Result, Scalar, SparseVector, Type, Workspace, index_type, mixed, primitives,
    same_type,
};

/// y = y + alpha x
pub fn axpyi(ctx: &Context, alpha: Scalar, x: SparseVector, y: Array) -> Result {
    axpby(ctx, alpha, x, Scalar::one(field(x, y)?), y)
}

/// y = alpha x + beta y. The scalars have the vectors' [`Type::wide`] type.
pub fn axpby(ctx: &Context, alpha: Scalar, x: SparseVector, beta: Scalar, y: Array) -> Result {
    let is_narrow = if y.ty().is_sum() { common_type(x, y) } else { rounded(x, y) }?.is_narrow();
    with_staged(ctx, x, y, |x| {
        if is_narrow {
            return narrow_axpby(ctx, alpha, x, beta, y);
        }
        primitives::scale(ctx, beta, y)?;
        if x.nnz() == 0 || alpha.is_known_zero() {
            return Ok(());
        }
        dispatch!(ctx, axpyi(alpha, x, y))
    })
}

/// Sums the elements where x has entries in a wide array, so that each is rounded once. It allocates
/// if that does not fit in the handle's scratch.
fn narrow_axpby(ctx: &Context, alpha: Scalar, x: SparseVector, beta: Scalar, y: Array) -> Result {
    let work = |mut workspace: Workspace| {
        let sums = workspace.take(alpha.ty(), y.len());
        dispatch!(ctx, start_sums(x, beta, y, sums))?;
        dispatch!(ctx, axpyi(alpha, x, sums))?;
        dispatch!(ctx, scale_narrow(beta, y))?;
        dispatch!(ctx, round_sums(x, sums, y))
    };
    let size = Workspace::measure(|workspace| workspace.take(alpha.ty(), y.len()));
    if size <= SCRATCH_BYTES {
        ctx.with_scratch(work)
    } else {
        work(ctx.temporary(Type::U8, size)?.workspace())
    }
}

/// Whether an element of y that x names may lie in one of these arrays. It does not block.
fn may_name(ctx: &Context, x: SparseVector, y: Array, arrays: [Array; 2]) -> Result<bool> {
    if !arrays.iter().any(|array| array.overlaps(y)) {
        return Ok(false);
    }
    if is_unbounded(y) { dispatch!(ctx, may_name(x, y, arrays)) } else { Ok(true) }
}

/// Lends `work` an x that writing to y cannot change.
fn with_staged(
    ctx: &Context,
    x: SparseVector,
    y: Array,
    work: impl FnOnce(SparseVector) -> Result,
) -> Result {
    if !may_name(ctx, x, y, [x.indices, x.values])? {
        return work(x);
    }
    let (indices, values) = (Staged::new(ctx, x.indices, &[y])?, Staged::new(ctx, x.values, &[y])?);
    work(SparseVector { indices: indices.array(), values: values.array(), ..x })
}

/// For `work` that writes both vectors. It blocks if only the indices on a GPU can tell whether they
/// overlap. A graph cannot, and makes those entries of x NaN.
fn with_separate(
    ctx: &Context,
    x: SparseVector,
    y: Array,
    work: impl FnOnce(SparseVector) -> Result,
) -> Result {
    ensure!(!x.values.overlaps(x.indices), InvalidValue, "the values of x overlap its indices");
    let shared = may_name(ctx, x, y, [x.indices, x.values])?
        && match ctx.gpu()?.filter(|_| is_unbounded(y)) {
            Some(stream) if stream.is_capturing()? => {
                let indices = Staged::new(ctx, x.indices, &[y])?;
                work(SparseVector { indices: indices.array(), ..x })?;
                return gpu::spoil_itself(&stream, x, indices.array(), y);
            }
            Some(stream) => gpu::names_itself(&stream, x, y)?,
            None => true,
        };
    ensure!(!shared, InvalidValue, "y overlaps an array of x");
    work(x)
}

/// result = Σ xᵢ yᵢ, or Σ conj(xᵢ) yᵢ. Blocks if the result is on the host.
pub fn dot(ctx: &Context, x: SparseVector, conjugate: bool, y: Array, result: Scalar) -> Result {
    check_dot(x, y, result.ty())?;
    dispatch!(ctx, dot(x, conjugate, y, result))
}

/// Fails unless [`dot`] can sum these vectors in this type.
pub fn check_dot(x: SparseVector, y: Array, sum: Type) -> Result {
    let ty = common_type(x, y)?;
    ensure!(
        mixed::goes_together(ty, sum, sum),
        NotSupported,
        "products of {ty} cannot be summed in {sum}"
    );
    Ok(())
}

/// x = y, where x has entries.
pub fn gather(ctx: &Context, y: Array, x: SparseVector) -> Result {
    common_type(x, y)?;
    if !x.values.overlaps(x.indices) && !may_name(ctx, x, y, [x.values, Array::empty(y.ty())])? {
        return primitives::gather(ctx, y, x.indices, x.base, x.values);
    }
    let gathered = ctx.temporary(y.ty(), x.nnz())?;
    primitives::gather(ctx, y, x.indices, x.base, gathered.array())?;
    primitives::copy(ctx, gathered.array(), x.values)
}

/// x = y, and then y = 0, where x has entries.
pub fn gather_and_zero(ctx: &Context, y: Array, x: SparseVector) -> Result {
    field(x, y)?;
    with_separate(ctx, x, y, |x| {
        primitives::gather(ctx, y, x.indices, x.base, x.values)?;
        dispatch!(ctx, clear(x, y))
    })
}

/// y = x, where x has entries.
pub fn scatter(ctx: &Context, x: SparseVector, y: Array) -> Result {
    common_type(x, y)?;
    with_staged(ctx, x, y, |x| dispatch!(ctx, scatter(x, y)))
}

/// (x, y) = (c x + s y, c y - s x), where x has entries. c and s have the [`Type::wide`] type.
/// The first entry with an index gets the term s y.
pub fn rotate(ctx: &Context, c: Scalar, s: Scalar, x: SparseVector, y: Array) -> Result {
    rounded(x, y)?;
    if x.nnz() == 0 {
        return Ok(());
    }
    with_separate(ctx, x, y, |x| dispatch!(ctx, rotate(c, s, x, y)))
}

/// [`rotate`] of real numbers, where both products are rounded before they are added.
pub fn rotate_unfused(ctx: &Context, c: Scalar, s: Scalar, x: SparseVector, y: Array) -> Result {
    field(x, y)?;
    with_separate(ctx, x, y, |x| dispatch!(ctx, rotate_unfused(c, s, x, y)))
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

/// One of the four precisions, or a type that is computed in one.
fn rounded(x: SparseVector, y: Array) -> Result<Type> {
    if y.ty().is_narrow() { common_type(x, y) } else { field(x, y) }
}
