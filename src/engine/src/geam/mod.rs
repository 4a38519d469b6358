//! C = alpha A + beta B, for sorted CSR or BSR matrices. C's pattern is the union of theirs.
//!
//! C may be the same arrays as an operand whose pattern contains the other's.

mod cpu;
mod gpu;
mod tuning;

use crate::{Array, Bsr, Context, Csr, Result, Scalar, index_type, primitives, same_type};

/// Fails unless the shapes and the index types fit together.
pub fn check(a: Csr, b: Csr, c: Csr) -> Result {
    check_pattern("A", a, (c.m, c.n), c).and(check_pattern("B", b, (c.m, c.n), c))
}

/// Stores C's offsets, and returns its number of entries. Blocks.
pub fn count(ctx: &Context, a: Csr, b: Csr, c: Csr) -> Result<usize> {
    check(a, b, c)?;
    offsets_from_counts(ctx, &[a, b], c, |counts| dispatch!(ctx, count(a, b, counts)))
}

/// Stores C's columns and values, given its offsets. A matrix whose scalar is zero adds only its
/// pattern.
pub fn add(ctx: &Context, alpha: Scalar, a: Bsr, beta: Scalar, b: Bsr, c: Bsr) -> Result {
    ensure!(a.shape == c.shape && b.shape == c.shape, NotSupported, "the blocks' layouts differ");
    let (area, a, b, c) = (c.shape.area(), a.blocks, b.blocks, c.blocks);
    check(a, b, c)?;
    same_type([alpha.ty(), a.values.ty(), beta.ty(), b.values.ty(), c.values.ty()])?;
    if c.nnz() == 0 || a.nnz() + b.nnz() == 0 {
        return Ok(());
    }
    dispatch!(ctx, add([alpha, beta], [a, b, c], area))
}

/// Fails unless an operand is m by n, and has the index types of the result.
pub(crate) fn check_pattern(name: &str, a: Csr, (m, n): (usize, usize), c: Csr) -> Result {
    ensure!((a.m, a.n) == (m, n), InvalidSize, "{name} is {} by {}, not {m} by {n}", a.m, a.n);
    let (offset, index) = (c.offsets.ty(), c.columns.ty());
    index_type(offset).and(index_type(index))?;
    ensure!(offset.size() >= index.size(), NotSupported, "offsets are narrower than indices");
    same_type([a.offsets.ty(), offset]).and(same_type([a.columns.ty(), index]))
}

/// Makes C's offsets from the row lengths that `count` stores, and returns their sum.
pub(crate) fn offsets_from_counts(
    ctx: &Context,
    operands: &[Csr],
    c: Csr,
    count: impl FnOnce(Array) -> Result,
) -> Result<usize> {
    let is_empty = c.m == 0 || c.n == 0;
    ensure!(is_empty || !c.offsets.is_empty(), InvalidPointer, "the offsets of C are null");
    if is_empty || operands.iter().all(|a| a.nnz() == 0) {
        return primitives::fill(ctx, c.offsets, c.base as i64).map(|()| 0);
    }
    let total = |counts| {
        count(counts)?;
        primitives::counts_to_offsets_and_total(ctx, counts, c.base)
    };
    let is_c = |a: &&Csr| a.nnz() > 0 && a.offsets.address() == c.offsets.address();
    let Some(operand) = operands.iter().find(is_c) else { return total(c.offsets) };

    // The offsets are being read, and are already right unless the pattern would grow.
    let counts = ctx.temporary(c.offsets.ty(), c.m + 1)?;
    let (nnz, room) = (total(counts.array())?, operand.nnz());
    ensure!(nnz == room, InvalidValue, "C is an operand with {room} entries, but needs {nnz}");
    Ok(nnz)
}
