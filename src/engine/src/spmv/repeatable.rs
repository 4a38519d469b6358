//! The matrix-vector products that a GPU would sum atomically, under `ROCSPARSE_DETERMINISTIC`.
//!
//! Each makes a copy of op(A) in rows, and multiplies that.

use super::gpu;
use super::plan::{Operands, Slots};
use crate::primitives::Sorter;
use crate::{Array, Base, Context, Csr, Result, Type, Workspace, primitives};

impl Slots<'_> {
    /// The arrays of the copy, with offsets of type `i`.
    fn plan<'w>(
        &self,
        workspace: &mut Workspace<'w>,
        i: Type,
    ) -> ([Array<'w>; 5], Array<'w>, Sorter<'w>) {
        let (count, j) = (self.values.len(), self.targets.ty());
        let lists = [j, j, i, j, self.values.ty()].map(|ty| workspace.take(ty, count));
        (lists, workspace.take(i, self.m + 2), Sorter::plan(workspace, count, j, i))
    }

    /// y = alpha op(A) x + beta y
    pub fn multiply(self, ctx: &Context, conjugate: bool, v: Operands) -> Result {
        let i =
            if i32::try_from(self.values.len()).is_ok() { self.targets.ty() } else { Type::I64 };
        let memory = ctx.temporary_for(|workspace| self.plan(workspace, i))?;
        let ([targets, sources, order, columns, values], offsets, sorter) =
            self.plan(&mut memory.workspace(), i);

        let Some(stream) = ctx.start_work()? else { fail!(Internal, "the CPU needs no copy") };
        gpu::list(&stream, self, targets, sources)?;
        primitives::sequence(ctx, order, 0, 1)?;
        sorter.sort(ctx, targets, order, self.m)?;
        primitives::indices_to_offsets(ctx, targets, Base::Zero, offsets, Base::Zero)?;
        primitives::gather(ctx, sources, order, Base::Zero, columns)?;
        primitives::gather(ctx, self.values, order, Base::Zero, values)?;

        let (Self { m, n, .. }, offsets) = (self, offsets.first(self.m + 1));
        let a = Csr { m, n, offsets, columns, values, base: Base::Zero };
        gpu::gather(&stream, a, conjugate, v, None)
    }
}
