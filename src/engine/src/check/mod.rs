//! Finds the gravest fault in the arrays of a matrix, whatever they hold. Every check blocks.
//!
//! They have to be given broken matrices, so each first takes its inputs from `ROCSPARSE_CHECK`.

pub(crate) mod cpu;
pub(crate) mod gpu;
pub mod inputs;
mod plan;

pub use self::plan::Fault;
use self::plan::Rules;
use crate::primitives::Sorter;
use crate::{
    Array, Base, Context, Coo, Csr, Ell, Result, Sorting, Traits, Type, Workspace, index_type,
    primitives,
};

/// Room to bring repeated entries together, which sorted storage does not need.
struct Transposer<'a> {
    rows: Array<'a>,
    columns: Array<'a>,
    sorter: Sorter<'a>,
}

impl<'a> Transposer<'a> {
    fn plan(workspace: &mut Workspace<'a>, index: Type, nnz: usize, traits: Traits) -> Self {
        let len = if traits.sorting == Sorting::Sorted { 0 } else { nnz };
        let (rows, columns) = (workspace.take(index, len), workspace.take(index, len));
        Self { rows, columns, sorter: Sorter::plan(workspace, len, index, index) }
    }

    /// Aᵀ's pattern. A's rows ascend and the sort is stable, so this is fully sorted.
    fn transpose(&self, ctx: &Context, a: Coo) -> Result<Coo<'a>> {
        primitives::convert_indices(ctx, a.columns, a.base, self.rows, Base::Zero)?;
        primitives::convert_indices(ctx, a.rows, a.base, self.columns, Base::Zero)?;
        self.sorter.sort(ctx, self.rows, self.columns, a.n - 1)?;
        Ok(Coo::new(a.n, a.m, self.rows, self.columns, Array::empty(Type::U8), Base::Zero))
    }
}

/// The bytes that [`coo`] takes.
pub fn coo_workspace(a: Coo, traits: Traits) -> usize {
    Workspace::measure(|workspace| Transposer::plan(workspace, a.columns.ty(), a.nnz, traits))
}

/// Rows must ascend, even in unsorted storage.
pub fn coo(
    ctx: &Context,
    a: Coo,
    traits: Traits,
    mut workspace: Workspace,
) -> Result<Option<Fault>> {
    inputs::take();
    index_type(a.columns.ty())?;
    ensure!(a.stride == 1, NotSupported, "interleaved indices cannot be checked");
    let rules = Rules::from(traits);
    let fault = dispatch!(ctx, entries(a, rules))?.max(dispatch!(ctx, values(a.values))?);
    if fault.is_some() || rules.sorted || a.nnz < 2 {
        return Ok(fault);
    }
    let transposer = Transposer::plan(&mut workspace, a.columns.ty(), a.nnz, traits);
    let sorted = transposer.transpose(ctx, a)?;
    dispatch!(ctx, entries(sorted, Rules { sorted: true, triangle: None }))
}

/// Whether the entries are sorted by row and then by column. An index out of range is an error.
pub(crate) fn is_sorted(ctx: &Context, a: Coo) -> Result<bool> {
    let fault = dispatch!(ctx, entries(a, Rules { sorted: true, triangle: None }))?;
    ensure!(fault != Some(Fault::Index), InvalidValue, "an entry lies outside the matrix");
    Ok(fault != Some(Fault::Disorder))
}

/// Offsets that start at zero, and each entry's row.
fn plan_rows<'a>(workspace: &mut Workspace<'a>, a: Csr) -> (Array<'a>, Array<'a>) {
    (workspace.take(a.offsets.ty(), a.offsets.len()), workspace.take(a.columns.ty(), a.nnz()))
}

/// The bytes that [`csr`] takes.
pub fn csr_workspace(a: Csr, traits: Traits) -> usize {
    Workspace::measure(|workspace| {
        (plan_rows(workspace, a), Transposer::plan(workspace, a.columns.ty(), a.nnz(), traits))
    })
}

/// A's entries may be blocks. Its offsets count from the first, and it is an error if they do not
/// span its entries.
pub fn csr(
    ctx: &Context,
    a: Csr,
    traits: Traits,
    mut workspace: Workspace,
) -> Result<Option<Fault>> {
    inputs::take();
    index_type(a.offsets.ty()).and(index_type(a.columns.ty()))?;
    let (offsets, rows) = plan_rows(&mut workspace, a);
    let fault = dispatch!(ctx, offsets(a.offsets, offsets))?;
    let (span, nnz) = (if offsets.is_empty() { 0 } else { ctx.read_index(offsets, a.m)? }, a.nnz());
    ensure!(span == nnz as i64, InvalidValue, "the offsets span {span} entries, not {nnz}");
    if fault.is_some() || nnz == 0 {
        return Ok(fault);
    }
    primitives::offsets_to_indices(ctx, offsets, Base::Zero, rows, a.base)?;
    coo(ctx, Coo::new(a.m, a.n, rows, a.columns, a.values, a.base), traits, workspace)
}

/// [`csr`] in temporary memory.
pub(crate) fn csr_without_workspace(
    ctx: &Context,
    a: Csr,
    traits: Traits,
) -> Result<Option<Fault>> {
    csr(ctx, a, traits, ctx.temporary(Type::U8, csr_workspace(a, traits))?.workspace())
}

/// A column of -1 is padding, whose value is not looked at. It compares only neighbouring
/// slots, which finds all duplicates only in sorted storage.
pub(crate) fn ell(ctx: &Context, a: Ell, traits: Traits) -> Result<Option<Fault>> {
    inputs::take();
    index_type(a.columns.ty())?;
    dispatch!(ctx, slots(a, traits.into()))
}
