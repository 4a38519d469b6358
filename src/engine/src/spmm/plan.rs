//! The ways that a product can take, and the memory that they use.

use crate::mixed::WideCopy;
use crate::operands::chunks::LEAST_PIECE;
use crate::operands::gpu::PACK_BYTES;
use crate::operands::{Batched, DenseBatch, Format, Sparse};
use crate::primitives::Sorter;
use crate::runtime::gpu::SCRATCH_BYTES;
use crate::runtime::settings;
use crate::{Array, Backend, Base, Context, Csr, Dense, Order, Scalar, Workspace};

/// The order in which the terms of an element of C are added.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Summation {
    /// The same on every run, unless A is read across its storage, or is COO out of row order.
    Repeatable,
    /// As `Repeatable`, and one term after another, however long a row is.
    Sequential,
    /// Any: for COO that is not expected to be sorted.
    Unordered,
}

/// A product whose shapes fit, with the transposes moved into the views.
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
        let b = plan_copy_of_b(workspace, operands);
        Self { b, offsets, parts: plan_parts(workspace, operands) }
    }
}

/// Room for B in rows of whole packs, if it is column-major and has rows that are read twice.
fn plan_copy_of_b<'a>(
    workspace: &mut Workspace<'a>,
    Operands { a, b, c, .. }: &Operands,
) -> Option<DenseBatch<'a>> {
    let (Dense { m, n, order, values, .. }, mut batch) = (b.first, b.batch);
    let members = if batch.stride == 0 { 1 } else { batch.count };
    let reads = (a.format.positions() * a.shape().width).saturating_mul(c.batch.count);
    (order == Order::ColumnMajor && n > 1 && reads >= m.saturating_mul(members)).then(|| {
        let n = n.next_multiple_of(n.next_power_of_two().min(PACK_BYTES / values.ty().size()));
        let len = m.saturating_mul(n);
        let values = workspace.take(values.ty(), len.saturating_mul(members));
        batch.stride = if members > 1 { len } else { 0 };
        Batched { first: Dense { m, n, ld: n, order: Order::RowMajor, values }, batch }
    })
}

/// With this much for their sums, the parts of long rows no longer outlast the rest of a launch.
const MOST_PARTS_BYTES: usize = 1 << 20;

/// Room for a row of sums to each piece of A, if that is much more than the scratch holds.
fn plan_parts<'a>(workspace: &mut Workspace<'a>, operands: &Operands) -> Option<Array<'a>> {
    let Operands { alpha, a, c, .. } = operands;
    let (ty, pieces) = (alpha.ty().wide(), a.format.positions() / LEAST_PIECE);
    let sums = pieces.saturating_mul(c.first.n).saturating_mul(c.batch.count);
    let splits = matches!((a.format, a.blocks), (Format::Csr(_) | Format::Coo(_), None));
    (splits && sums > 2 * SCRATCH_BYTES / ty.size())
        .then(|| workspace.take(ty, MOST_PARTS_BYTES / ty.size()))
}

/// One member of op(A), but for the conjugation, in CSR.
#[derive(Clone, Copy)]
pub(crate) struct SortedCopy<'a> {
    pub a: Csr<'a>,
    /// Each entry's column, and the entries in order of their rows.
    pub columns: Array<'a>,
    pub order: Array<'a>,
    pub sorter: Sorter<'a>,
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
}
