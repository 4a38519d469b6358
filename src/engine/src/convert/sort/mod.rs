//! Sorts the indices of a matrix in place. Duplicates keep their order.
//!
//! The elements of a `permutation`, whatever they are, move with the indices. Values move only in
//! [`entries`].

pub(crate) mod cpu;
pub(crate) mod gpu;
mod plan;

use self::plan::Pairs;
use crate::primitives::{Records, Sorter};
use crate::{
    Analyses, Analysis, Array, Base, Buffer, Context, Coo, Csr, Result, Type, Workspace,
    index_type, primitives, same_type,
};

fn plan_rows<'a>(
    workspace: &mut Workspace<'a>,
    nnz: usize,
    offsets: Type,
    columns: Type,
) -> (Array<'a>, Pairs<'a>) {
    (workspace.take(columns, nnz), Pairs::plan(workspace, nnz, columns, offsets))
}

/// The bytes of workspace that [`rows`] needs.
pub fn rows_size(nnz: usize, offsets: Type, columns: Type) -> usize {
    Workspace::measure(|workspace| plan_rows(workspace, nnz, offsets, columns))
}

/// Sorts each row by column. The permutation has the type of the offsets.
pub fn rows(ctx: &Context, a: Csr, permutation: Option<Array>, mut workspace: Workspace) -> Result {
    index_type(a.offsets.ty())?;
    index_type(a.columns.ty())?;
    same_type([a.offsets.ty(), permutation.unwrap_or(a.offsets).ty()])?;
    let (rows, spare) = plan_rows(&mut workspace, a.nnz(), a.offsets.ty(), a.columns.ty());
    primitives::offsets_to_indices(ctx, a.offsets, a.base, rows, Base::Zero)?;
    dispatch!(ctx, within_rows(rows, Pairs { keys: a.columns, values: permutation }, spare))
}

/// Lends `work` a temporary copy of A with sorted rows, and with values if A has them.
pub fn with_sorted<R>(ctx: &Context, a: Csr, work: impl FnOnce(Csr) -> Result<R>) -> Result<R> {
    let (nnz, i, j) = (a.nnz(), a.offsets.ty(), a.columns.ty());
    let (columns, values) = (ctx.temporary(j, nnz)?, ctx.temporary(a.values.ty(), a.values.len())?);
    let (copy, order) =
        (Csr { columns: columns.array(), values: values.array(), ..a }, ctx.temporary(i, nnz)?);
    primitives::copy(ctx, a.columns, copy.columns)?;
    primitives::sequence(ctx, order.array(), 0, 1)?;
    rows(
        ctx,
        copy,
        Some(order.array()),
        ctx.temporary(Type::U8, rows_size(nnz, i, j))?.workspace(),
    )?;
    if !a.values.is_empty() {
        primitives::gather(ctx, a.values, order.array(), Base::Zero, copy.values)?;
    }
    work(copy)
}

/// For each entry of a sorted matrix, where it stood before.
#[derive(Debug)]
struct Origins(Buffer);

impl Analysis for Origins {}

/// The bytes of workspace that [`entries`] and [`restore_entries`] need.
pub fn entries_size(nnz: usize, offsets: Type, columns: Type, values: Type) -> usize {
    rows_size(nnz, offsets, columns)
        .max(Workspace::measure(|workspace| workspace.take(values, nnz)))
}

/// [`rows`] that moves the values too, and notes the old order in `info`. It allocates unless
/// `info` has such a note of the same size. Then it blocks, to find whether that order still sorts.
pub fn entries(ctx: &Context, a: Csr, info: &Analyses, mut workspace: Workspace) -> Result {
    let (ty, nnz) = (a.offsets.ty(), a.nnz());
    let fits = |order: Array| (order.ty(), order.len()) == (ty, nnz);
    let (origins, is_old) = match info.get::<Origins>() {
        Some(origins) if fits(origins.0.array()) => (origins, true),
        _ => (info.set(Origins(ctx.allocate(ty, nnz)?)), false),
    };
    let order = origins.0.array();
    if !(is_old && sort_as_before(ctx, a, order, workspace)?) {
        primitives::sequence(ctx, order, 0, 1)?;
        rows(ctx, a, Some(order), workspace)?;
    }
    let spare = workspace.take(a.values.ty(), nnz);
    primitives::gather(ctx, a.values, order, Base::Zero, spare)?;
    primitives::copy(ctx, spare, a.values)
}

/// Puts the columns in this order if a sort would, and says whether it did.
fn sort_as_before(ctx: &Context, a: Csr, order: Array, mut workspace: Workspace) -> Result<bool> {
    let (rows, spare) = plan_rows(&mut workspace, a.nnz(), a.offsets.ty(), a.columns.ty());
    primitives::offsets_to_indices(ctx, a.offsets, a.base, rows, Base::Zero)?;
    let sorts = dispatch!(ctx, try_order(rows, a.columns, order, spare.keys))?;
    if sorts {
        primitives::copy(ctx, spare.keys, a.columns)?;
    }
    Ok(sorts)
}

/// Puts the columns and values back in the order that they had before [`entries`].
pub fn restore_entries(ctx: &Context, a: Csr, info: &Analyses, workspace: Workspace) -> Result {
    let nnz = a.nnz();
    let Some(origins) = info.get::<Origins>().filter(|origins| origins.0.array().len() == nnz)
    else {
        fail!(InvalidValue, "info has not sorted a matrix of {nnz} entries")
    };
    for array in [a.columns, a.values] {
        let spare = { workspace }.take(array.ty(), nnz);
        primitives::scatter(ctx, array, origins.0.array(), Base::Zero, spare)?;
        primitives::copy(ctx, spare, array)?;
    }
    Ok(())
}

/// The spare pairs take the sorter's place when that is done.
fn plan_coo<'a>(workspace: &mut Workspace<'a>, nnz: usize, ty: Type) -> (Pairs<'a>, Sorter<'a>) {
    let spare = Pairs::plan(&mut { *workspace }, nnz, ty, ty);
    (spare, Sorter::plan(workspace, nnz, ty, ty).with_extras(workspace.take(ty, nnz)))
}

/// The bytes of workspace that [`coo`] needs.
pub fn coo_size(nnz: usize, ty: Type) -> usize {
    Workspace::measure(|workspace| plan_coo(workspace, nnz, ty))
}

/// Sorts by row and then by column. The indices may have either base, whatever the view says.
pub fn coo(ctx: &Context, a: Coo, permutation: Option<Array>, mut workspace: Workspace) -> Result {
    index_type(a.rows.ty())?;
    same_type([a.rows.ty(), a.columns.ty(), permutation.unwrap_or(a.rows).ty()])?;
    ensure!(a.stride == 1, NotSupported, "interleaved indices cannot be sorted");
    let (spare, sorter) = plan_coo(&mut workspace, a.nnz, a.rows.ty());
    let records = Records { keys: a.rows, values: a.columns, extras: permutation };
    sorter.sort_records(ctx, records, a.m)?;
    dispatch!(ctx, within_rows(a.rows, Pairs { keys: a.columns, values: permutation }, spare))
}
