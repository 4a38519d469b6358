//! A product of dense matrices, sampled where a sparse matrix has entries.
//!
//! On a GPU, CSR goes row by row, in SpMM's tiers, and keeps a row's factor in registers. Tensor cores
//! sum the products of 16-bit floats. Other formats take equal shares of the entries. Unless the product
//! is small, an operand whose dot products are not contiguous is first copied.

pub(crate) mod cpu;
pub(crate) mod gpu;
mod plan;
mod tuning;

use self::plan::Operands;
use crate::mixed::WideCopy;
use crate::operands::{Batched, DenseBatch, Sparse, check_batches};
use crate::{Context, Dense, Op, Result, Scalar, Storage, mixed, same_type};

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

impl Product<'_> {
    /// Fails unless the types, C's format, the batches and the shapes go together.
    pub fn check(&self) -> Result {
        self.check_types()?;
        let (a, b, c) = (self.a.oriented(self.op_a), self.b.oriented(self.op_b), self.c);
        check_batches([a.batch, b.batch], c.batch)?;
        ensure!(
            c.batch.count == 1 || c.batch.stride >= Sparse::new(c)?.numbers(),
            InvalidValue,
            "the members of C overlap"
        );
        let (m, n) = c.first.shape();
        a.check("op(A)", (m, a.first.n))?;
        b.check("op(B)", (a.first.n, n))
    }

    /// The part of [`Self::check`] that does not look at shapes.
    pub fn check_types(&self) -> Result {
        let (ty, inputs) = (self.alpha.ty(), [self.a, self.b].map(|x| x.first.values.ty()));
        same_type([ty, self.beta.ty()])?;
        mixed::check_types(inputs, self.c.first.values().ty(), ty)?;
        ensure!(ty.wide().is_sum(), NotSupported, "this operation does not take {ty}");
        ensure!(
            !matches!(self.c.first, Storage::BlockedEll(_) | Storage::SlicedEll(_)),
            NotSupported,
            "C is in blocked or sliced ELL"
        );
        Ok(())
    }

    /// Needs no workspace and no preparation, and gives the same bits on every run.
    pub fn run(&self, ctx: &Context) -> Result {
        self.check_types()?;
        let (m, n) = self.c.first.shape();
        if Sparse::new(self.c)?.numbers() == 0 || m == 0 || n == 0 {
            return Ok(());
        }
        self.check()?;
        let [major, minor, values] = self.c.arrays();
        let is_apart = !values.may_overlap(&major) && !values.may_overlap(&minor);
        ensure!(is_apart, InvalidValue, "the values of C overlap its indices");
        mixed::with_wide_scalars(ctx, [self.alpha, self.beta], &|[alpha, beta]| {
            let (product, ty) = (Product { alpha, beta, ..*self }, alpha.ty());
            let Product { a, b, c, .. } = product;
            if mixed::needs_copy(ctx, c.first.values().ty(), ty) {
                let wide = WideCopy::of_values(ctx, c, ty)?;
                Product { c: wide.sparse(c), ..product }.run(ctx)?;
                wide.store(ctx)
            } else if mixed::needs_copy(ctx, a.first.values.ty(), ty) {
                let (wide_a, wide_b) = (WideCopy::of(ctx, a, ty)?, WideCopy::of(ctx, b, ty)?);
                Product { a: wide_a.dense(a.batch), b: wide_b.dense(b.batch), ..product }.run(ctx)
            } else {
                product.sample(ctx)
            }
        })
    }

    fn sample(&self, ctx: &Context) -> Result {
        let Self { alpha, op_a, op_b, beta, .. } = *self;
        let (a, b, c) = (self.a.oriented(op_a), self.b.oriented(op_b), Sparse::new(self.c)?);
        let (rows, columns) = ((a, op_a.conjugate), (b.transposed(), op_b.conjugate));
        let ((x, conjugate_x), (y, conjugate_sum)) =
            if c.transposed { (columns, rows) } else { (rows, columns) };
        let conjugate_x = conjugate_x != conjugate_sum;
        mixed::apart_from(
            ctx,
            DenseBatch::of_arrays(c.format.values(), c.batch),
            [x, y],
            &|[x, y]| {
                dispatch!(
                    ctx,
                    sample(&Operands { alpha, x, y, conjugate_x, conjugate_sum, beta, c })
                )
            },
        )
    }
}
