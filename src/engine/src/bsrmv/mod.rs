//! y = alpha A x + beta y, for a matrix of dense blocks.
//!
//! [`spmv::multiply`] is the way in for a whole matrix. A graph may capture these products.

pub(crate) mod cpu;
pub(crate) mod gpu;

use crate::spmv::{Matrix, Operands};
use crate::{Array, Bsr, Context, Op, Result, Storage, same_type, spmv};

/// A block's columns are dealt among this many sums, which are then added in pairs.
/// rocSPARSE's tests expect that order, in rows whose terms nearly cancel.
pub(crate) const COLUMN_SUMS: usize = 8;

/// Some block rows of a matrix, and where they end.
#[derive(Clone, Copy, Debug)]
pub struct Selection<'a> {
    /// Distinct block rows, in the matrix's base; `None` for all.
    pub mask: Option<Array<'a>>,
    /// Block row r has the blocks from `offsets[r]` to `ends[r]`.
    pub ends: Array<'a>,
}

impl Selection<'_> {
    pub(crate) fn count(&self) -> usize {
        self.mask.unwrap_or(self.ends).len()
    }
}

/// Fails unless blocks can be multiplied under this operation.
pub fn check_op(op: Op) -> Result {
    ensure!(!op.transpose, NotSupported, "a matrix of blocks cannot be multiplied transposed");
    Ok(())
}

/// The step of [`spmv::multiply`], which has checked the operands.
pub(crate) fn product(ctx: &Context, op: Op, a: Bsr, v: Operands) -> Result {
    check_op(op)?;
    let all = Selection { mask: None, ends: a.blocks.offsets.slice(1..a.blocks.m + 1) };
    dispatch!(ctx, multiply(a, all, op.conjugate, v))
}

/// Updates the chosen block rows of y, and leaves the others. A needs only `m` offsets.
pub fn multiply_selected(ctx: &Context, a: Bsr, chosen: Selection, v: Operands) -> Result {
    spmv::check(Op::NONE, Matrix::general(Storage::Bsr(a)), v.x, v.y, v.alpha.ty())?;
    same_type([a.blocks.offsets.ty(), chosen.ends.ty()])?;
    same_type([a.blocks.columns.ty(), chosen.mask.unwrap_or(a.blocks.columns).ty()])?;
    if chosen.count() == 0 || a.shape.area() == 0 {
        return Ok(());
    }
    v.unaliased(ctx, a.blocks.values, &|v| dispatch!(ctx, multiply(a, chosen, false, v)))
}
