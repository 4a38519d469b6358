//! A product of dense matrices, sampled where a sparse matrix has entries.

use super::operands::{Batched, DenseBatch, Sparse, check_batches};
use super::same_type;
use crate::{Context, Dense, Op, Result, Scalar, Storage};

/// C = alpha op(A) op(B) + beta C where C has entries, for each member of a batch.
/// With beta = 0, C's values are not read.
#[derive(Clone, Copy, Debug)]
pub struct Product<'a> {
    pub alpha: Scalar<'a>,
    pub op_a: Op,
    pub a: Batched<Dense<'a>>,
    pub op_b: Op,
    pub b: Batched<Dense<'a>>,
    pub beta: Scalar<'a>,
    pub c: Batched<Storage<'a>>,
}

/// A [`Product`] as dot products: the entry stored at (i, j) takes row i of X and row j of Y.
#[derive(Clone, Copy)]
pub(crate) struct Operands<'a> {
    pub alpha: Scalar<'a>,
    pub x: DenseBatch<'a>,
    pub y: DenseBatch<'a>,
    /// x conj(y) is taken as conj(conj(x) y), so Y is never conjugated.
    pub conjugate_x: bool,
    pub conjugate_sum: bool,
    pub beta: Scalar<'a>,
    pub c: Sparse<'a>,
}

impl Product<'_> {
    /// Fails unless the types and C's format go together. The scalars have the type that the
    /// product computes in.
    pub fn check_types(&self) -> Result {
        let ty = self.alpha.ty();
        let (a, b, c) = (self.a.first.values, self.b.first.values, self.c.first.values());
        same_type([ty, self.beta.ty(), a.ty(), b.ty(), c.ty()])?;
        ensure!(ty.is_field(), NotSupported, "this operation does not take {ty}");
        ensure!(Sparse::new(self.c)?.blocks.is_none(), NotSupported, "C is in a blocked format");
        Ok(())
    }

    /// Needs no workspace and no preparation, and gives the same bits on every run.
    pub fn run(&self, ctx: &Context) -> Result {
        self.check_types()?;
        let Self { alpha, op_a, op_b, beta, .. } = *self;
        let (a, b, c) = (self.a.oriented(op_a), self.b.oriented(op_b), Sparse::new(self.c)?);
        let ((m, n), positions) = (self.c.first.shape(), c.format.positions());
        if m == 0 || n == 0 || positions == 0 {
            return Ok(());
        }
        check_batches([a.batch, b.batch], c.batch)?;
        ensure!(
            c.batch.count == 1 || c.batch.stride >= positions,
            InvalidValue,
            "the members of C overlap"
        );
        a.check("op(A)", (m, a.first.n))?;
        b.check("op(B)", (a.first.n, n))?;

        let (rows, columns) = ((a, op_a.conjugate), (b.transposed(), op_b.conjugate));
        let ((x, conjugate_x), (y, conjugate_sum)) =
            if c.transposed { (columns, rows) } else { (rows, columns) };
        let conjugate_x = conjugate_x != conjugate_sum;
        dispatch!(
            ctx,
            sddmm::sample(&Operands { alpha, x, y, conjugate_x, conjugate_sum, beta, c })
        )
    }
}
