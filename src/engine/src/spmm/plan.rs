//! The ways that a product can take, and the memory that they use.

use super::tuning::{
    COPIES, COPYING_BYTES_PER_PROCESSOR, LONE_ADDITION_BYTES, MOST_PARTS_BYTES, SORTING_BYTES_EACH,
    TRANSPOSING_BYTES_EACH, TRANSPOSING_BYTES_PER_PROCESSOR,
};
use crate::matcopy::row_major;
use crate::mixed::WideCopy;
use crate::operands::gpu::{PACK_BYTES, parameters};
use crate::operands::tuning::most_probes;
use crate::operands::work_list::WorkList;
use crate::operands::{DenseBatch, Format, Sparse};
use crate::primitives::Sorter;
use crate::runtime::gpu::{SCRATCH_BYTES, Stream};
use crate::runtime::settings;
use crate::{Array, Backend, Base, Context, Csr, Dense, Order, Scalar, Type, Workspace, convert};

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
    /// On a GPU: row by row, from a copy of op(A) in CSR.
    Reorder,
}

impl Route {
    pub fn of(ctx: &Context, operands: &Operands) -> Self {
        let Operands { a, summation, .. } = operands;
        let scatters = a.transposed || (a.blocks.is_none() && *summation == Summation::Unordered);
        if ctx.backend() == Backend::Cpu {
            return if scatters { Self::Scatter } else { Self::Gather };
        }
        match a.format {
            Format::Csr(_) | Format::Ell(_) | Format::EllRows(_) if !scatters => Self::Gather,
            _ if settings::deterministic() => Self::Reorder,
            Format::Coo(coo) if !scatters && coo.stride == 1 => Self::Either,
            Format::Csr(_) | Format::Coo(_) if transposing_pays(ctx, operands) => Self::Reorder,
            _ => Self::Scatter,
        }
    }
}

/// The time of a scattering product by each method, in bytes of a row-major C that could be added to.
pub(super) struct Costs {
    pub in_place: f64,
    /// Adding to a row-major copy of C.
    pub by_copies: f64,
    transposing: f64,
}

impl Costs {
    pub fn of(stream: &Stream, Operands { alpha, a, b, c, .. }: &Operands) -> Self {
        let [size, entries, n] =
            [alpha.ty().wide().size(), a.format.positions(), c.first.n].map(|count| count as f64);
        let (processors, rows) =
            (stream.device.processors as f64, b.first.m as f64 + c.first.m as f64);
        let (lone, copies) = match c.first.order {
            Order::RowMajor => (0.0, 0.0),
            Order::ColumnMajor => (LONE_ADDITION_BYTES, COPIES * size * rows * n),
        };
        let reordering = match a.format {
            Format::Csr(_) => TRANSPOSING_BYTES_EACH,
            _ if a.transposed => SORTING_BYTES_EACH,
            _ => f64::INFINITY,
        };
        let launches = COPYING_BYTES_PER_PROCESSOR * processors / c.batch.count as f64;
        Self {
            in_place: (size + lone) * entries * n,
            by_copies: size * entries * n + copies + launches,
            transposing: reordering * entries
                + copies
                + TRANSPOSING_BYTES_PER_PROCESSOR * processors,
        }
    }
}

fn transposing_pays(ctx: &Context, operands: &Operands) -> bool {
    let Ok(Some(stream)) = ctx.gpu() else { return false };
    let Costs { in_place, by_copies, transposing } = Costs::of(&stream, operands);
    transposing < in_place.min(by_copies)
}

/// What a product cannot do without.
pub(super) struct Needs<'a> {
    /// For a narrow C that may be added to entry by entry.
    pub wide_c: Option<WideCopy<'a>>,
    /// For the row offsets of each of COO's patterns.
    pub offsets: Option<Array<'a>>,
    pub reordering: Option<Reordering<'a>>,
}

impl<'a> Needs<'a> {
    pub fn plan(workspace: &mut Workspace<'a>, route: Route, operands: &Operands<'a>) -> Self {
        let Operands { a, c, .. } = *operands;
        let widens = c.ty().is_narrow() && matches!(route, Route::Scatter | Route::Either);
        let offsets = (c.first.m + 1).saturating_mul(a.patterns());
        Self {
            wide_c: widens.then(|| WideCopy::plan(workspace, c, c.ty().wide())),
            offsets: (route == Route::Either).then(|| workspace.take(parameters(&a).1, offsets)),
            reordering: (route == Route::Reorder).then(|| Reordering::plan(workspace, operands)),
        }
    }
}

/// The memory of a product on a GPU that goes row by row.
#[derive(Clone, Copy, Default)]
pub(crate) struct Extras<'a> {
    /// For a row-major copy of a column-major B.
    pub b: Option<DenseBatch<'a>>,
    /// From [`Needs`].
    pub offsets: Option<Array<'a>>,
    /// For the sums of long rows' parts, so that there can be more of those than scratch holds.
    pub parts: Option<Array<'a>>,
    /// From preprocessing.
    pub list: Option<&'a WorkList>,
}

impl<'a> Extras<'a> {
    /// What only makes the product faster.
    pub(super) fn plan(
        workspace: &mut Workspace<'a>,
        ctx: &Context,
        route: Route,
        operands: &Operands,
    ) -> Self {
        if ctx.backend() == Backend::Cpu || route == Route::Scatter {
            return Self::default();
        }
        let b = plan_copy_of_b(workspace, operands);
        let ty = operands.alpha.ty().wide();
        let parts = parts_bytes(operands).map(|bytes| workspace.take(ty, bytes / ty.size()));
        Self { b, parts, ..Self::default() }
    }
}

/// Memory for B in rows of whole packs, if it is column-major, and has rows that are wider than a pack
/// and are read twice.
fn plan_copy_of_b<'a>(
    workspace: &mut Workspace<'a>,
    Operands { a, b, c, .. }: &Operands,
) -> Option<DenseBatch<'a>> {
    let Dense { m, n, order, .. } = b.first;
    let reads = (a.format.positions() * a.shape().width).saturating_mul(c.batch.count);
    (order == Order::ColumnMajor
        && n > 1
        && n * b.ty().size() > PACK_BYTES
        && reads >= m.saturating_mul(b.distinct_members()))
    .then(|| row_major::plan(workspace, *b))
}

/// A row of sums to each part of A, if that is much more than the scratch holds.
pub(super) fn parts_bytes(Operands { alpha, a, c, .. }: &Operands) -> Option<usize> {
    let each_column =
        most_probes(a.format.positions()) * a.shape().height * alpha.ty().wide().size();
    let bytes = each_column.saturating_mul(c.first.n).saturating_mul(c.batch.count);
    (bytes > 2 * SCRATCH_BYTES).then(|| bytes.min(MOST_PARTS_BYTES))
}

/// The memory for copying one member of op(A), but for the conjugation, into CSR.
#[derive(Clone, Copy)]
pub(crate) enum Reordering<'a> {
    /// `t` is the transpose of `padded`: A with a further row and column, which get the positions
    /// that hold no entry.
    Transpose {
        padded: Csr<'a>,
        t: Csr<'a>,
        memory: Array<'a>,
    },
    Sort(SortedCopy<'a>),
}

impl<'a> Reordering<'a> {
    fn plan(workspace: &mut Workspace<'a>, operands: &Operands<'a>) -> Self {
        let a = match operands.a.format {
            Format::Csr(a) if a.m.max(a.n) < i32::MAX as usize - 1 => a,
            _ => return Self::Sort(SortedCopy::plan(workspace, operands)),
        };
        let (i, j, nnz) = (a.offsets.ty(), a.columns.ty(), a.nnz());
        let [padded, t] = [(a.m + 1, a.n + 1), (a.n + 1, a.m + 1)].map(|(m, n)| Csr {
            m,
            n,
            offsets: workspace.take(i, m + 1),
            columns: workspace.take(j, nnz),
            ..a
        });
        let t = Csr { values: workspace.take(a.values.ty(), nnz), ..t };
        Self::Transpose {
            padded,
            t,
            memory: workspace.take(Type::U8, convert::transpose_size(nnz, i, j)),
        }
    }
}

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
        let ((_, i, j, ty), nnz) = (parameters(a), a.format.positions());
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
