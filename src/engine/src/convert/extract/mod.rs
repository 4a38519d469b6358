//! Copies one triangle of a CSR matrix. Rows keep their order, sorted or not.

pub(crate) mod cpu;
pub(crate) mod gpu;
mod plan;

pub use self::plan::Part;
use crate::primitives::holds;
use crate::primitives::overlap::with_staged;
use crate::{Array, Base, Context, Csr, Result, Workspace, index_type, primitives, same_type};

struct Plan<'a> {
    rows: Array<'a>,
    /// For each entry, and for the end: how many of those before it stay.
    ranks: Array<'a>,
}

impl<'a> Plan<'a> {
    fn new(workspace: &mut Workspace<'a>, a: Csr) -> Self {
        let rows = workspace.take(a.columns.ty(), a.nnz());
        Self { rows, ranks: workspace.take(a.offsets.ty(), a.nnz() + 1) }
    }

    /// Leaves a one in `ranks` for each entry that stays.
    fn mark(&self, ctx: &Context, a: Csr, part: Part) -> Result {
        primitives::offsets_to_indices(ctx, a.offsets, a.base, self.rows, a.base)?;
        dispatch!(ctx, mark(self.rows, a.columns, part, self.ranks))
    }
}

/// Fails unless C can hold a part of A.
pub fn check(a: Csr, c: Csr) -> Result {
    index_type(a.offsets.ty())?;
    index_type(a.columns.ty())?;
    same_type([a.offsets.ty(), c.offsets.ty()])?;
    same_type([a.columns.ty(), c.columns.ty()])?;
    same_type([a.values.ty(), c.values.ty()])?;
    ensure!((a.m, a.n) == (c.m, c.n), InvalidSize, "the two matrices differ in shape");
    holds(a.columns.ty(), a.m.saturating_sub(1))
}

/// The workspace of [`count`] and of [`copy`].
pub fn buffer_size(a: Csr) -> usize {
    Workspace::measure(|workspace| Plan::new(workspace, a))
}

/// How many entries the part has. Blocks.
pub fn count(ctx: &Context, a: Csr, part: Part, mut workspace: Workspace) -> Result<usize> {
    if a.nnz() == 0 {
        return Ok(0);
    }
    let plan = Plan::new(&mut workspace, a);
    plan.mark(ctx, a, part)?;
    primitives::counts_to_offsets_and_total(ctx, plan.ranks, Base::Zero)
}

/// C = the part of A. Entries for which C has no room are not stored.
pub fn copy(ctx: &Context, a: Csr, part: Part, c: Csr, mut workspace: Workspace) -> Result {
    check(a, c)?;
    if a.nnz() == 0 {
        return primitives::fill(ctx, c.offsets, c.base as i64);
    }
    let plan = Plan::new(&mut workspace, a);
    plan.mark(ctx, a, part)?;
    primitives::counts_to_offsets(ctx, plan.ranks, c.base)?;
    with_staged(ctx, a, &[c.offsets, c.columns, c.values], |a| {
        if !c.offsets.is_empty() {
            primitives::gather(ctx, plan.ranks, a.offsets, a.base, c.offsets)?;
        }
        dispatch!(ctx, place(a, plan.ranks, c))
    })
}
