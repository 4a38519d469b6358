//! The matrix-vector products that a GPU would sum atomically, under `ROCSPARSE_DETERMINISTIC`.
//!
//! Each makes a copy of op(A) in rows, and multiplies that.

use super::Operands;
use crate::primitives::Sorter;
use crate::{Array, Base, Context, Csr, Op, Result, Storage, Type, Workspace, primitives};

/// The stored entries of an m by n op(A), padding included. Slot k adds to the row
/// `targets[k * stride]`, and is in the column `sources[k * stride]`. Without those, it is in
/// column `g * height + k % height`, where g is its group by the offsets, or else zero.
#[derive(Clone, Copy)]
pub(crate) struct Slots<'a> {
    pub m: usize,
    pub n: usize,
    pub base: Base,
    pub stride: usize,
    pub height: usize,
    pub targets: Array<'a>,
    pub sources: Option<Array<'a>>,
    pub offsets: Option<Array<'a>>,
    pub values: Array<'a>,
    /// Whether the diagonal is left out.
    pub mirror: bool,
}

impl<'a> Slots<'a> {
    /// `None` if the product gathers.
    pub fn scattered(op: Op, a: Storage<'a>) -> Option<Self> {
        match a {
            Storage::Csr(a) if op.transpose => Some(Self::of_transposed(a)),
            Storage::Csc(a) if !op.transpose => Some(Self::of_transposed(a)),
            Storage::Coo(a) => {
                let a = if op.transpose { a.transposed() } else { a };
                let slots = Self::new((a.m, a.n), a.base, a.rows, a.values.first(a.nnz));
                Some(Self { stride: a.stride, sources: Some(a.columns), ..slots })
            }
            Storage::Ell(a) if op.transpose => {
                Some(Self { height: a.m, ..Self::new((a.n, a.m), a.base, a.columns, a.values) })
            }
            Storage::SlicedEll(a) if op.transpose => {
                let slots = Self::new((a.n, a.m), a.base, a.columns, a.values);
                Some(Self { height: a.height, offsets: Some(a.offsets), ..slots })
            }
            _ => None,
        }
    }

    pub fn of_transposed(a: Csr<'a>) -> Self {
        let slots = Self::new((a.n, a.m), a.base, a.columns, a.values.first(a.nnz()));
        Self { offsets: Some(a.offsets), ..slots }
    }

    fn new((m, n): (usize, usize), base: Base, targets: Array<'a>, values: Array<'a>) -> Self {
        let (sources, offsets) = (None, None);
        Self { m, n, base, stride: 1, height: 1, targets, sources, offsets, values, mirror: false }
    }

    /// Room for the copy, with offsets of type `i`.
    fn plan<'w>(
        &self,
        room: &mut Workspace<'w>,
        i: Type,
    ) -> ([Array<'w>; 5], Array<'w>, Sorter<'w>) {
        let (count, j) = (self.values.len(), self.targets.ty());
        let lists = [j, j, i, j, self.values.ty()].map(|ty| room.take(ty, count));
        (lists, room.take(i, self.m + 2), Sorter::plan(room, count, j, i))
    }

    /// y = alpha op(A) x + beta y
    pub fn multiply(self, ctx: &Context, conjugate: bool, v: Operands) -> Result {
        let i =
            if i32::try_from(self.values.len()).is_ok() { self.targets.ty() } else { Type::I64 };
        let memory = ctx.temporary_for(|room| self.plan(room, i))?;
        let ([targets, sources, order, columns, values], offsets, sorter) =
            self.plan(&mut memory.workspace(), i);

        let Some(stream) = ctx.start_work()? else { fail!(Internal, "the CPU needs no copy") };
        crate::spmv::gpu::list(&stream, self, targets, sources)?;
        primitives::sequence(ctx, order, 0, 1)?;
        sorter.sort(ctx, targets, order, self.m)?;
        primitives::indices_to_offsets(ctx, targets, Base::Zero, offsets, Base::Zero)?;
        primitives::gather(ctx, sources, order, Base::Zero, columns)?;
        primitives::gather(ctx, self.values, order, Base::Zero, values)?;

        let (Self { m, n, .. }, offsets) = (self, offsets.first(self.m + 1));
        let a = Csr { m, n, offsets, columns, values, base: Base::Zero };
        crate::spmv::gpu::gather(&stream, a, conjugate, v, None)
    }
}
