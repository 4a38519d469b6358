//! The ways that a product can take, and the memory that they use.

use super::{Operands, Summation};
use crate::mixed::WideCopy;
use crate::operands::{Batched, DenseBatch, Format, Sparse};
use crate::primitives::Sorter;
use crate::runtime::settings;
use crate::{Array, Backend, Base, Context, Csr, Result, Workspace, primitives};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Route {
    /// Row by row of C.
    Gather,
    /// Entry by entry of A.
    Scatter,
    /// For COO on a GPU: one of the two, as its order turns out.
    Either,
    /// For the same bits on a GPU: row by row, from a sorted copy of A.
    Sort,
}

impl Route {
    pub fn of(ctx: &Context, Operands { a, summation, .. }: &Operands) -> Self {
        let scatters = a.transposed || (a.blocks.is_none() && *summation == Summation::Unordered);
        let on_gpu = ctx.backend() != Backend::Cpu;
        let in_doubt = on_gpu && matches!(a.format, Format::Coo(_));
        match (scatters, in_doubt) {
            (false, false) => Self::Gather,
            _ if on_gpu && settings::deterministic() => Self::Sort,
            (true, _) => Self::Scatter,
            (false, true) => Self::Either,
        }
    }
}

/// What a product cannot do without.
pub(super) struct Needs<'a> {
    /// For a narrow C that may be added to entry by entry.
    pub wide_c: Option<WideCopy<'a>>,
    pub sorted: Option<SortedCopy<'a>>,
}

impl<'a> Needs<'a> {
    pub fn plan(workspace: &mut Workspace<'a>, route: Route, operands: &Operands<'a>) -> Self {
        let (c, ty) = (operands.c, operands.c.first.values.ty());
        let widens = ty.is_narrow() && matches!(route, Route::Scatter | Route::Either);
        Self {
            wide_c: widens.then(|| WideCopy::plan(workspace, c, ty.wide())),
            sorted: (route == Route::Sort).then(|| SortedCopy::plan(workspace, operands)),
        }
    }
}

/// What makes a product on a GPU faster, if the caller gives a buffer.
#[derive(Clone, Copy, Default)]
pub(crate) struct Extras<'a> {
    /// For a row-major copy of a column-major B.
    pub b: Option<DenseBatch<'a>>,
    /// For the row offsets of each of COO's patterns.
    pub offsets: Option<Array<'a>>,
    /// For the sums of long rows' parts, so that there can be more of those than scratch holds.
    pub parts: Option<Array<'a>>,
}

impl<'a> Extras<'a> {
    pub(super) fn plan(
        workspace: &mut Workspace<'a>,
        ctx: &Context,
        route: Route,
        operands: &Operands,
    ) -> Self {
        let a = operands.a;
        if ctx.backend() == Backend::Cpu || route == Route::Scatter {
            return Self::default();
        }
        let offsets = match a.format {
            Format::Coo(coo) if route == Route::Either => {
                Some(workspace.take(coo.rows.ty(), (coo.m + 1).saturating_mul(a.patterns())))
            }
            _ => None,
        };
        let b = crate::spmm::gpu::plan_copy_of_b(workspace, operands);
        Self { b, offsets, parts: crate::spmm::gpu::plan_parts(workspace, operands) }
    }
}

/// One member of op(A), but for the conjugation, in CSR.
#[derive(Clone, Copy)]
pub(super) struct SortedCopy<'a> {
    a: Csr<'a>,
    /// Each entry's column, and the entries in order of their rows.
    columns: Array<'a>,
    order: Array<'a>,
    sorter: Sorter<'a>,
}

impl<'a> SortedCopy<'a> {
    fn plan(workspace: &mut Workspace<'a>, Operands { a, b, c, .. }: &Operands) -> Self {
        let ((_, i, j, ty), nnz) = (crate::operands::gpu::parameters(a), a.format.positions());
        let (m, n) = (c.first.m, b.first.m);
        let [offsets, order] = [m + 1, nnz].map(|len| workspace.take(i, len));
        let (columns, values) = (workspace.take(j, nnz), workspace.take(ty, nnz));
        Self {
            a: Csr { m, n, offsets, columns, values, base: Base::Zero },
            columns: workspace.take(j, nnz),
            order,
            sorter: Sorter::plan(workspace, nnz, j, i),
        }
    }

    /// The sort is stable, so a row's entries keep the order that they are stored in.
    pub fn of(&self, ctx: &Context, a: &Sparse, member: usize) -> Result<Sparse<'a>> {
        let (Self { columns, order, .. }, rows) = (*self, self.a.columns);
        let stream = ctx.start_work()?.expect("only a GPU sorts");
        crate::spmm::gpu::list_entries(&stream, a, member, self.a.m, [rows, columns, order])?;
        self.sorter.sort(ctx, rows, order, self.a.m)?;
        primitives::indices_to_offsets(ctx, rows, Base::Zero, self.a.offsets, Base::Zero)?;
        primitives::gather(ctx, columns, order, Base::Zero, self.a.columns)?;
        primitives::gather(ctx, a.member(member).values(), order, Base::Zero, self.a.values)?;
        Sparse::new(Batched::single(crate::Storage::Csr(self.a)))
    }
}
