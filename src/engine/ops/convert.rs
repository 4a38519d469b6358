//! Transposition, which is also the conversion between CSR and CSC, and between GEBSR and GEBSC.

use super::primitives::{self, Sorter};
use super::{index_type, same_type};
use crate::{Array, Backend, Base, Context, Csr, Result, Type, Workspace, cpu};

/// Room to transpose a pattern.
#[derive(Clone, Copy)]
pub struct Transposer<'a> {
    sorter: Sorter<'a>,
    /// Takes the sorter's place when that is done.
    rows: Array<'a>,
}

impl<'a> Transposer<'a> {
    /// For up to `nnz` entries, with offsets and columns of these types.
    pub fn plan(workspace: &mut Workspace<'a>, nnz: usize, offsets: Type, columns: Type) -> Self {
        let rows = { *workspace }.take(columns, nnz);
        Self { rows, sorter: Sorter::plan(workspace, nnz, columns, offsets) }
    }

    /// Writes the pattern of T = Aᵀ, whose entry k is entry `permutation[k]` of A. The permutation
    /// is zero-based and has the type of the offsets. A's rows may be unsorted; T's are sorted.
    pub fn pattern(&self, ctx: &Context, a: Csr, t: Csr, permutation: Array) -> Result {
        index_type(a.offsets.ty())?;
        index_type(a.columns.ty())?;
        same_type([a.offsets.ty(), t.offsets.ty(), permutation.ty()])?;
        same_type([a.columns.ty(), t.columns.ty()])?;
        ensure!(
            (t.m, t.n, t.nnz()) == (a.n, a.m, a.nnz()),
            InvalidSize,
            "the result has not the sizes of the transpose"
        );
        if a.nnz() == 0 {
            return primitives::fill(ctx, t.offsets, t.base as i64);
        }
        let (permutation, rows) = (permutation.first(a.nnz()), self.rows.first(a.nnz()));
        if ctx.backend() == Backend::Cpu {
            return cpu::convert::transpose_pattern(a, t, permutation);
        }
        primitives::convert_indices(ctx, a.columns, a.base, t.columns, Base::Zero)?;
        primitives::sequence(ctx, permutation, 0, 1)?;
        self.sorter.sort(ctx, t.columns, permutation, a.n.saturating_sub(1))?;
        primitives::indices_to_offsets(ctx, t.columns, Base::Zero, t.offsets, t.base)?;
        primitives::offsets_to_indices(ctx, a.offsets, a.base, rows, t.base)?;
        primitives::gather(ctx, rows, permutation, Base::Zero, t.columns)
    }
}

fn plan<'a>(
    workspace: &mut Workspace<'a>,
    nnz: usize,
    offsets: Type,
    columns: Type,
) -> (Array<'a>, Transposer<'a>) {
    (workspace.take(offsets, nnz), Transposer::plan(workspace, nnz, offsets, columns))
}

/// The bytes of workspace that [`transpose`] needs.
pub fn transpose_size(nnz: usize, offsets: Type, columns: Type) -> usize {
    Workspace::measure(|workspace| plan(workspace, nnz, offsets, columns))
}

/// T = Aᵀ. Each entry has an equal share of T's values: none, one, or a block that moves as it is.
pub fn transpose(ctx: &Context, a: Csr, t: Csr, mut workspace: Workspace) -> Result {
    if !t.values.is_empty() {
        same_type([a.values.ty(), t.values.ty()])?;
    }
    let (permutation, transposer) = plan(&mut workspace, a.nnz(), a.offsets.ty(), a.columns.ty());
    transposer.pattern(ctx, a, t, permutation)?;
    match t.values.len().checked_div(a.nnz()) {
        None | Some(0) => Ok(()),
        Some(1) => primitives::gather(ctx, a.values, permutation, Base::Zero, t.values),
        Some(area) => gather_blocks(ctx, a.values, permutation, area, t.values),
    }
}

/// Block k of `to` = block `permutation[k]` of `from`, where a block is `area` elements.
pub fn gather_blocks(
    ctx: &Context,
    from: Array,
    permutation: Array,
    area: usize,
    to: Array,
) -> Result {
    dispatch!(ctx, convert::gather_blocks(from, permutation, area, to))
}
