//! A sparse matrix times a dense matrix.

use super::mixed::{self, WideCopy};
use super::operands::{Batched, DenseBatch, Format, Sparse, check_batches};
use super::same_type;
use crate::{Context, Dense, Op, Result, Scalar, Storage, Workspace};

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

/// A [`Product`] whose shapes fit, with the transposes moved into the views.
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

impl<'a> Product<'a> {
    /// Fails unless all the types are one of the four precisions, and a batch of blocked matrices
    /// shares its arrays. [`Self::run`] takes more.
    pub fn check_uniform(&self) -> Result {
        let ty = self.alpha.ty();
        let (a, b, c) = (self.a.first.values(), self.b.first.values, self.c.first.values);
        same_type([ty, self.beta.ty(), a.ty(), b.ty(), c.ty()])?;
        ensure!(ty.is_field(), NotSupported, "this operation does not take {ty}");
        ensure!(
            Sparse::new(self.a)?.blocks.is_none() || self.a.batch.stride == 0,
            NotSupported,
            "a batch of blocked matrices cannot have a stride"
        );
        Ok(())
    }

    /// Checks the product, and returns the bytes that [`Self::run_in`] wants. There are none, unless
    /// C is narrow and added to entry by entry.
    pub fn buffer_size(&self) -> Result<usize> {
        self.check_types()?;
        let wanted = self.operands()?.scatters_into_narrow();
        Ok(if wanted { WideCopy::size(self.c, self.alpha.ty().wide()) } else { 0 })
    }

    /// [`Self::run_in`] without a buffer.
    pub fn run(&self, ctx: &Context) -> Result {
        self.run_in(ctx, None)
    }

    /// Needs no preparation. If it wants a buffer and has none, it allocates.
    pub fn run_in(&self, ctx: &Context, buffer: Option<Workspace>) -> Result {
        self.check_types()?;
        mixed::with_wide_scalars(ctx, [self.alpha, self.beta], &|[alpha, beta]| {
            Product { alpha, beta, ..*self }.multiply(ctx, buffer)
        })
    }

    /// The scalars are wide. Other operands are replaced by wide copies where they have to be.
    fn multiply(&self, ctx: &Context, buffer: Option<Workspace>) -> Result {
        let (operands, Self { alpha, a, b, beta, c, .. }) = (self.operands()?, *self);
        let (sizes, ty) = ([c.first.m, c.first.n, operands.b.first.m], alpha.ty());
        if sizes.contains(&0) || a.first.values().is_empty() || alpha.is_known_zero() {
            return scale(ctx, beta, c);
        }
        let planned = operands.scatters_into_narrow();
        if planned || mixed::needs_copy(ctx, c.first.values.ty(), ty) {
            let wide = WideCopy::reserve(ctx, c, ty, buffer.filter(|_| planned))?;
            if !beta.is_known_zero() {
                wide.load(ctx)?;
            }
            Product { c: wide.dense(c.batch), ..*self }.multiply(ctx, None)?;
            wide.store(ctx)
        } else if mixed::needs_copy(ctx, b.first.values.ty(), ty) {
            let (wide_a, wide_b) = (WideCopy::of_values(ctx, a, ty)?, WideCopy::of(ctx, b, ty)?);
            Product { a: wide_a.sparse(a), b: wide_b.dense(b.batch), ..*self }.multiply(ctx, None)
        } else if operands.scatters() {
            scale(ctx, beta, c)?;
            dispatch!(ctx, spmm::scatter(&operands))
        } else {
            dispatch!(ctx, spmm::gather(&operands))
        }
    }

    fn check_types(&self) -> Result {
        let inputs = [self.a.first.values().ty(), self.b.first.values.ty()];
        same_type([self.alpha.ty(), self.beta.ty()])?;
        mixed::check_types(inputs, self.c.first.values.ty(), self.alpha.ty())
    }

    /// Fails unless the format, the batches and the shapes go together.
    fn operands(&self) -> Result<Operands<'a>> {
        let Self { alpha, op_a, op_b, beta, c, summation, .. } = *self;
        let (mut a, b) = (Sparse::new(self.a)?, self.b.oriented(op_b));
        a.transposed ^= op_a.transpose;
        if let Format::Ell(_) = a.format {
            // Only the code for blocks knows about padding.
            a.blocks = Some(a.shape());
        }
        ensure!(
            a.blocks.is_none() || !a.transposed,
            NotSupported,
            "this format cannot be transposed"
        );

        check_batches([a.batch, b.batch], c.batch)?;
        let (rows, columns) = self.a.first.shape();
        let ((m, k), n) = (op_a.shape(rows, columns), c.first.n);
        b.check("op(B)", (k, n))?;
        c.check("C", (m, n))?;
        let (conjugate_a, conjugate_b) = (op_a.conjugate, op_b.conjugate);
        Ok(Operands { alpha, a, conjugate_a, b, conjugate_b, beta, c, summation })
    }
}

impl Operands<'_> {
    fn scatters(&self) -> bool {
        self.a.transposed || (self.a.blocks.is_none() && self.summation == Summation::Unordered)
    }

    fn scatters_into_narrow(&self) -> bool {
        self.scatters() && self.c.first.values.ty().is_narrow()
    }
}

/// C = beta C, where C is not read if beta is zero.
pub fn scale(ctx: &Context, beta: Scalar, c: Batched<Dense>) -> Result {
    if c.first.m == 0 || c.first.n == 0 || beta.is_known_one() {
        return Ok(());
    }
    dispatch!(ctx, spmm::scale(beta, c))
}
