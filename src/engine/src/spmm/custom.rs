//! C(i, j) = epilogue(⊕ₖ A(i, k) ⊗ op(B)(k, j), C(i, j)), with the caller's operators. For CUDA only.

use super::gpu::custom as gpu;
use crate::operands::{Batched, DenseBatch};
use crate::primitives::overlap::Staged;
use crate::runtime::gpu::{Function, Stream};
use crate::{Backend, Batch, Context, Csr, Dense, Op, Result, Storage, Type, index_type, mixed};

#[derive(Clone, Copy, Debug)]
pub struct Product<'a> {
    pub op_a: Op,
    pub a: Batched<Storage<'a>>,
    pub op_b: Op,
    pub b: Batched<Dense<'a>>,
    pub c: Batched<Dense<'a>>,
    pub compute: Type,
}

/// The kernel for one product's types and operators.
#[derive(Clone, Copy, Debug)]
pub struct Linked(Function);

impl<'a> Product<'a> {
    /// Compiles the kernel, and links it with the LTO-IR of `add_op`, `mul_op` and `epilogue`.
    pub fn link(&self, ctx: &Context, operators: [&[u8]; 3]) -> Result<Linked> {
        let (a, _) = self.operands()?;
        gpu::link(&cuda(ctx)?, a, self.c.first, self.compute, &operators).map(Linked)
    }

    /// `kernel` must come from a product of the same types.
    pub fn run(&self, ctx: &Context, kernel: Linked) -> Result {
        let (a, b) = self.operands()?;
        let stage = |indices| Staged::new(ctx, indices, &[self.c.first.values]);
        let (offsets, columns) = (stage(a.offsets)?, stage(a.columns)?);
        let a = Csr { offsets: offsets.array(), columns: columns.array(), ..a };
        let inputs = [DenseBatch::of_arrays(a.values, Batch::SINGLE), b];
        mixed::apart_from(ctx, self.c, inputs, &|[values, b]| {
            let a = Csr { values: values.first.values, ..a };
            gpu::multiply(&cuda(ctx)?, kernel.0, a, (b.first, self.op_b.conjugate), self.c.first)
        })
    }

    fn operands(&self) -> Result<(Csr<'a>, DenseBatch<'a>)> {
        let (Storage::Csr(a), Op::NONE) = (self.a.first, self.op_a) else {
            fail!(NotSupported, "custom operators need an untransposed CSR matrix")
        };
        let (b, c) = (self.b.oriented(self.op_b), self.c);
        let batches = [self.a.batch, b.batch, c.batch];
        ensure!(
            batches.iter().all(|batch| batch.count == 1),
            NotSupported,
            "custom operators take no batches"
        );
        ensure!(
            !self.compute.is_narrow(),
            NotSupported,
            "no operator computes in {}",
            self.compute
        );
        mixed::check_types(
            [a.values.ty(), b.first.values.ty()],
            c.first.values.ty(),
            self.compute,
        )?;
        index_type(a.offsets.ty())?;
        index_type(a.columns.ty())?;
        b.check("op(B)", (a.n, c.first.n))?;
        c.check("C", (a.m, c.first.n))?;
        Ok((a, b))
    }
}

fn cuda(ctx: &Context) -> Result<Stream<'_>> {
    let stream = ctx.start_work()?.filter(|_| ctx.backend() == Backend::Cuda);
    stream
        .ok_or_else(|| error!(NotSupported, "only the CUDA back end can link a caller's operators"))
}
