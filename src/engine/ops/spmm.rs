//! A sparse matrix times a dense matrix.

use super::operands::{Batched, DenseBatch, Format, Sparse, check_batches};
use super::same_type;
use crate::{Context, Dense, Op, Result, Scalar, Storage};

/// The order in which the terms of an element of C are added.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Summation {
    /// The same on every run, unless A is read across its storage. COO must be sorted by row.
    Repeatable,
    /// As `Repeatable`, and one term after another, however long a row is.
    Sequential,
    /// Any. COO may be unsorted.
    Unordered,
}

/// C = alpha op(A) op(B) + beta C, for each member of a batch. With beta = 0, C is not read.
#[derive(Clone, Copy, Debug)]
pub struct Product<'a> {
    pub alpha: Scalar<'a>,
    pub op_a: Op,
    pub a: Batched<Storage<'a>>,
    pub op_b: Op,
    pub b: Batched<Dense<'a>>,
    pub beta: Scalar<'a>,
    pub c: Batched<Dense<'a>>,
    pub summation: Summation,
}

/// A [`Product`] whose shapes fit and are not empty, with the transposes moved into the views.
#[derive(Clone, Copy)]
pub(crate) struct Operands<'a> {
    pub alpha: Scalar<'a>,
    pub a: Sparse<'a>,
    pub conjugate_a: bool,
    pub b: DenseBatch<'a>,
    pub conjugate_b: bool,
    pub beta: Scalar<'a>,
    pub c: DenseBatch<'a>,
    pub summation: Summation,
}

impl Product<'_> {
    /// Fails unless the types go together. The scalars have the type that the product computes in.
    pub fn check_types(&self) -> Result {
        let ty = self.alpha.ty();
        let (a, b, c) = (self.a.first.values(), self.b.first.values, self.c.first.values);
        same_type([ty, self.beta.ty(), a.ty(), b.ty(), c.ty()])?;
        ensure!(ty.is_field(), NotSupported, "this operation does not take {ty}");
        Sparse::new(self.a).map(drop)
    }

    /// Needs no workspace and no preparation.
    pub fn run(&self, ctx: &Context) -> Result {
        self.check_types()?;
        let Self { alpha, op_a, op_b, beta, c, summation, .. } = *self;
        let (mut a, b) = (Sparse::new(self.a)?, self.b.oriented(op_b));
        a.transposed ^= op_a.transpose;
        if let Format::Ell(_) = a.format {
            // Only the code for blocks knows about padding.
            a.blocks = Some(a.shape());
        }
        let blocked = a.blocks.is_some();
        ensure!(!(blocked && a.transposed), NotSupported, "this format cannot be transposed");

        check_batches([a.batch, b.batch], c.batch)?;
        let (rows, columns) = self.a.first.shape();
        let ((m, k), n) = (op_a.shape(rows, columns), c.first.n);
        b.check("op(B)", (k, n))?;
        c.check("C", (m, n))?;
        if m == 0 || n == 0 || k == 0 || a.format.values().is_empty() || alpha.is_known_zero() {
            return scale(ctx, beta, c);
        }

        let (conjugate_a, conjugate_b) = (op_a.conjugate, op_b.conjugate);
        let operands = Operands { alpha, a, conjugate_a, b, conjugate_b, beta, c, summation };
        if a.transposed || (!blocked && summation == Summation::Unordered) {
            scale(ctx, beta, c)?;
            dispatch!(ctx, spmm::scatter(&operands))
        } else {
            dispatch!(ctx, spmm::gather(&operands))
        }
    }
}

/// C = beta C, where C is not read if beta is zero.
pub fn scale(ctx: &Context, beta: Scalar, c: Batched<Dense>) -> Result {
    if c.first.m == 0 || c.first.n == 0 || beta.is_known_one() {
        return Ok(());
    }
    dispatch!(ctx, spmm::scale(beta, c))
}
