//! A sorted copy of a CSR, CSC or COO matrix, or of a batch of them. Duplicates keep their order.

use super::sort;
use crate::operands::{Batched, DenseBatch};
use crate::{Array, Base, Context, Coo, Csr, Order, Result, Storage, Type, Workspace, primitives};

/// `None` if it is not one that can be sorted.
fn format(a: Storage) -> Option<&'static str> {
    match a {
        Storage::Csr(_) => Some("CSR"),
        Storage::Csc(_) => Some("CSC"),
        Storage::Coo(Coo { stride: 1, .. }) => Some("COO"),
        _ => None,
    }
}

/// A copy of A's two arrays of indices, their permutation, and room to sort them or for the values.
fn plan<'a>(workspace: &mut Workspace<'a>, a: Storage) -> [Array<'a>; 4] {
    let [major, minor, values] = a.arrays();
    let (nnz, i, j) = (minor.len(), major.ty(), minor.ty());
    let bytes =
        if let Storage::Coo(_) = a { sort::coo_size(nnz, j) } else { sort::rows_size(nnz, i, j) };
    [(i, major.len()), (j, nnz), (i, nnz), (Type::U8, bytes.max(values.bytes()))]
        .map(|(ty, len)| workspace.take(ty, len))
}

/// Fails unless B can take A. Returns the workspace of [`copy`].
pub fn buffer_size(a: Batched<Storage>, b: Batched<Storage>) -> Result<usize> {
    ensure!(format(a.first).is_some(), NotSupported["source"], "a sort takes CSR, CSC or COO");
    let kind = |x: Storage| (format(x), x.base(), x.arrays().map(Array::ty));
    ensure!(
        kind(a.first) == kind(b.first),
        InvalidValue["target"],
        "the two differ in format, base or types"
    );
    let sizes = |x: Storage| (x.shape(), x.values().len());
    ensure!(sizes(a.first) == sizes(b.first), InvalidSize["target"], "the two differ in size");
    let counts = [a.count(), b.count()];
    ensure!(
        counts[0] == 1 || counts[0] == counts[1],
        InvalidValue["target"],
        "the batches have {counts:?} members"
    );
    let (from, to, has_offsets) = (a.arrays(), b.arrays(), !matches!(a.first, Storage::Coo(_)));
    if !has_offsets {
        primitives::holds(from[0].ty(), from[0].first.n)?;
    }
    for (k, x) in from.iter().enumerate().chain(to.iter().enumerate()) {
        let (stride, len) = (x.batch.stride, x.first.n);
        let is_apart = x.count() == 1 || stride >= len || (k == 0 && has_offsets && stride == 0);
        ensure!(is_apart, InvalidSize, "members of {len} elements overlap at a stride of {stride}");
    }
    Ok(Workspace::measure(|workspace| plan(workspace, a.first)))
}

/// B = A, sorted within its rows or columns; COO in this order. A single A serves all members of B.
/// Arrays may overlap, but in a batch only by being the same.
pub fn copy(
    ctx: &Context,
    [a, b]: [Batched<Storage>; 2],
    by: Order,
    mut workspace: Workspace,
) -> Result {
    buffer_size(a, b)?;
    a.require_present("source").and(b.require_present("target"))?;
    let (from, to) = (a.arrays(), b.arrays());
    let place = |x: DenseBatch| (x.first.values.address(), x.batch.stride);
    for (k, y) in to.iter().enumerate() {
        ensure!(
            !to[..k].iter().any(|x| x.may_overlap(y)),
            InvalidValue["target"],
            "the target's arrays overlap"
        );
        let harms = |l: usize| from[l].may_overlap(y) && (l, place(from[l])) != (k, place(*y));
        ensure!(
            b.count() == 1 || !(0..3).any(harms),
            InvalidValue["target"],
            "the target overlaps the source"
        );
    }
    let [major, minor, order, room] = plan(&mut workspace, a.first);
    for k in 0..b.count() {
        let (source, target) = (a.member(k).arrays(), b.member(k).arrays());
        if minor.is_empty() {
            primitives::fill(ctx, target[0], b.first.base() as i64)?;
            continue;
        }
        if k < a.count() {
            primitives::copy(ctx, source[0], major)?;
            primitives::copy(ctx, source[1], minor)?;
            primitives::sequence(ctx, order, 0, 1)?;
            sort_indices(ctx, a.first, by, [major, minor, order], Workspace::new(room))?;
        }
        let values = room.cast(source[2].ty()).first(minor.len());
        primitives::gather(ctx, source[2], order, Base::Zero, values)?;
        [major, minor, values]
            .into_iter()
            .zip(target)
            .try_for_each(|(x, y)| primitives::copy(ctx, x, y))?;
    }
    Ok(())
}

/// Sorts arrays that stand in for A's.
fn sort_indices(
    ctx: &Context,
    a: Storage,
    by: Order,
    [major, columns, order]: [Array; 3],
    workspace: Workspace,
) -> Result {
    match a {
        Storage::Coo(a) => {
            let a = Coo { rows: major, columns, ..a };
            sort::coo(
                ctx,
                if by == Order::RowMajor { a } else { a.transposed() },
                Some(order),
                workspace,
            )
        }
        Storage::Csr(a) | Storage::Csc(a) => {
            sort::rows(ctx, Csr { offsets: major, columns, ..a }, Some(order), workspace)
        }
        _ => unreachable!("`buffer_size` refuses it"),
    }
}
