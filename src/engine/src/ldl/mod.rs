//! A = L D Lᴴ on the pattern of the lower triangle, with a unit L and a real D.
//!
//! ILU0 of the Hermitian matrix that the triangle stands for gives that L, and U = D Lᴴ. So the
//! analysis mirrors the pattern, and a factorisation works on a mirrored copy of the values.

mod cpu;
mod gpu;

use crate::convert::sort;
use crate::kernels::ldl::KINDS;
use crate::schedule::{Split, Triangular, User};
use crate::{
    Analyses, Analysis, Array, Base, Buffer, Context, Coo, Csr, Result, Storage, Type, Workspace,
    factor, primitives, schedule,
};

#[derive(Debug)]
struct Mirror {
    /// The rows and the entries of the matrix that was analysed.
    sizes: [usize; 2],
    /// For each entry of the mirrored pattern, as `kernels/ldl/ldl.hip` says.
    sources: Buffer,
}

impl Analysis for Mirror {}

/// The mirrored values, and the workspace of their factorisation.
fn plan<'a>(workspace: &mut Workspace<'a>, a: Csr) -> [Array<'a>; 2] {
    let (ty, most) = (a.values.ty(), a.nnz().saturating_mul(2));
    let signals = schedule::buffer_size(a.m.saturating_add(most), ty);
    [workspace.take(ty, most), workspace.take(Type::U8, signals)]
}

fn square(a: Storage) -> Result<Csr> {
    ensure!(matches!(a, Storage::Csr(_)), NotSupported, "this factorisation takes only CSR");
    Triangular::lower(a).as_csr()
}

/// The workspace of [`factorise`].
pub fn buffer_size(a: Storage) -> Result<usize> {
    square(a).map(|a| Workspace::measure(|workspace| plan(workspace, a)))
}

/// How many entries the rows hold, if the pattern is sound. Blocks.
fn entries(ctx: &Context, a: Csr) -> Result<usize> {
    if a.nnz() == 0 {
        return Ok(0);
    }
    let memory = ctx.temporary(a.offsets.ty(), 2 * a.m)?;
    let [edges, diagonals] = [0, a.m].map(|start| memory.array().slice(start..start + a.m));
    let found = schedule::inspect(ctx, a, Split { upper: false, edges, diagonals })?;
    ensure!(!found.broken, InvalidValue, "an offset or an index is out of range");
    Ok(found.entries)
}

/// Leaves the analysis of [`User::Ilu0`] in `info`. A has rows, whose entries may be in any order. Blocks.
pub fn analyse(ctx: &Context, info: &Analyses, a: Storage) -> Result {
    let a = square(a)?;
    let (m, nnz, base) = (a.m, entries(ctx, a)?, Base::Zero);
    let ty = if (KINDS * nnz).max(m + 2) < i32::MAX as usize { Type::I32 } else { Type::I64 };
    let (lists, offsets) = (ctx.temporary(ty, 6 * nnz)?, ctx.temporary(ty, m + 2)?);
    let [rows, columns, sources] = [0, 2, 4].map(|k| lists.array().slice(k * nnz..(k + 2) * nnz));
    let values = a.values.first(0);
    if nnz > 0 {
        primitives::offsets_to_indices(ctx, a.offsets, a.base, rows.first(nnz), base)?;
        let stored = Csr { columns: a.columns.first(nnz), ..a };
        dispatch!(ctx, list(stored, rows, columns, sources))?;
        let memory = ctx.temporary(Type::U8, sort::coo_size(2 * nnz, ty))?;
        let listed = Coo::new(m + 1, m, rows, columns, values, base);
        sort::coo(ctx, listed, Some(sources), memory.workspace())?;
    }
    primitives::indices_to_offsets(ctx, rows, base, offsets.array(), base)?;
    let len = ctx.read_index(offsets.array(), m)? as usize;
    let (offsets, columns) = (offsets.array().first(m + 1), columns.first(len));
    let mirror = Mirror { sizes: [m, a.nnz()], sources: ctx.allocate(ty, len)? };
    primitives::copy(ctx, sources.first(len), mirror.sources.array())?;
    let whole = Storage::Csr(Csr { m, n: m, offsets, columns, values, base });
    factor::analyse(ctx, info, User::Ilu0, whole, false)?;
    info.set(mirror);
    Ok(())
}

/// Replaces the lower triangle by L + D - I, and copies D to `diagonal`, which is apart from A. Returns
/// values, in the workspace, that have D where the analysis has its diagonal.
pub fn factorise<'a>(
    ctx: &Context,
    info: &Analyses,
    a: Storage,
    diagonal: Option<Array>,
    mut workspace: Workspace<'a>,
) -> Result<Array<'a>> {
    let a = square(a)?;
    let mirror = info.get::<Mirror>().filter(|mirror| mirror.sizes == [a.m, a.nnz()]);
    let (Some(mirror), Some(sweep)) = (mirror, schedule::latest(ctx, info, User::Ilu0)?) else {
        fail!(InvalidPointer, "there is no analysis of this matrix")
    };
    let ([values, signals], sources) = (plan(&mut workspace, a), mirror.sources.array());
    let lu = sweep.schedule.with_values(values.first(sources.len()));
    dispatch!(ctx, mirror(a.values, sources, lu.values))?;
    factor::ilu0(ctx, info, User::Ilu0, Storage::Csr(lu), Workspace::new(signals))?;
    if let Some(diagonal) = diagonal.filter(|_| sweep.schedule.statistics.first_missing.is_some()) {
        primitives::zero(ctx, diagonal)?;
    }
    // Rounding may have left a complex pivot an imaginary part alone, so this looks for zeros again.
    dispatch!(ctx, store(lu, sources, a.values, diagonal, sweep.pivot()))?;
    Ok(values)
}
