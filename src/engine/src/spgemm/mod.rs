//! C = alpha A B + beta D, for CSR or BSR matrices.
//!
//! [`count`] comes first, and then [`compute`], or [`symbolic`] and any number of [`numeric`]. The
//! operands' rows may be unsorted; C's come out sorted. Each sum is taken in the order of a serial
//! loop over A and then B, so every run gives the same bits. C may be the same arrays as a sorted D
//! whose pattern contains the product's. On a GPU every step waits for the stream once, unless a
//! graph is capturing it, as one may all but [`count`].

mod cpu;
mod gpu;
mod plan;
mod tuning;

pub use self::plan::Operands;
use crate::geam::offsets_from_counts;
use crate::primitives::narrow::{Widened, with_wide_scalar};
use crate::{Backend, Bsr, Context, Csr, Result, Scalar, Type, Workspace, same_type};

/// The bytes of workspace for any step on m rows, of which at most `used` have entries. On a GPU
/// that is a byte for each row, and an index for each that is used.
pub fn workspace_size(ctx: &Context, m: usize, used: usize, index: Type) -> usize {
    match ctx.backend() {
        Backend::Cpu => 0,
        _ => Workspace::measure(|workspace| gpu::Bins::new(workspace, m, used, index)),
    }
}

/// The number of multiplications in A B. It needs the workspace for no rows. Blocks.
pub fn count_products(ctx: &Context, p: Operands, workspace: Workspace) -> Result<usize> {
    p.require_present(false, false)?;
    if p.a.blocks.nnz() == 0 {
        return Ok(0);
    }
    dispatch!(ctx, count_products(p.a.blocks, p.b.blocks, workspace))
}

/// Stores C's offsets, and returns its number of entries, or fails if they cannot hold that. Blocks.
pub fn count(ctx: &Context, p: Operands, workspace: Workspace) -> Result<usize> {
    p.require_present(false, false)?;
    let operands = [p.a.blocks, p.b.blocks, p.d.blocks];
    offsets_from_counts(ctx, &operands, p.c.blocks, |counts| {
        dispatch!(ctx, count(p, counts, workspace))
    })
}

/// Stores C's columns.
pub fn symbolic(ctx: &Context, p: Operands, workspace: Workspace) -> Result {
    fill(ctx, p, true, None, workspace)
}

/// Stores C's values, given its sorted columns. Terms outside that pattern are dropped.
///
/// The scalars are alpha and beta. If one is absent or zero, its matrices' values are not read.
pub fn numeric(
    ctx: &Context,
    scalars: [Option<Scalar>; 2],
    p: Operands,
    workspace: Workspace,
) -> Result {
    fill(ctx, p, false, Some(scalars), workspace)
}

/// [`symbolic`] and [`numeric`] together.
pub fn compute(
    ctx: &Context,
    scalars: [Option<Scalar>; 2],
    p: Operands,
    workspace: Workspace,
) -> Result {
    fill(ctx, p, true, Some(scalars), workspace)
}

/// Fails unless [`update`] takes A, B, C and scalars of these types.
pub fn check_update([a, b, c]: [Type; 3], scalars: Type) -> Result {
    same_type([a, b, c])?;
    let wide = c.wide();
    let fits = wide.is_field() && (scalars == c || scalars == wide);
    ensure!(fits, NotSupported, "matrices of {c} cannot be multiplied in {scalars}");
    Ok(())
}

/// C = alpha A B + beta C, where C has the product's offsets, and its columns too unless `columns`
/// asks for them. 16-bit floats are summed in temporary f32 copies, and rounded once.
pub fn update(
    ctx: &Context,
    [alpha, beta]: [Scalar; 2],
    p: Operands,
    columns: bool,
    workspace: Workspace,
) -> Result {
    check_update([p.a, p.b, p.c].map(|a| a.blocks.values.ty()), alpha.ty())?;
    if p.c.blocks.nnz() == 0 {
        return Ok(());
    }
    p.require_present(true, true)?;
    with_wide_scalar(ctx, alpha, |alpha| {
        with_wide_scalar(ctx, beta, |beta| update_wide(ctx, [alpha, beta], p, columns, workspace))
    })
}

fn update_wide(
    ctx: &Context,
    scalars: [Scalar; 2],
    p: Operands,
    columns: bool,
    workspace: Workspace,
) -> Result {
    fn with<'a>(a: Bsr<'a>, values: &'a Widened) -> Bsr<'a> {
        Bsr { blocks: Csr { values: values.array(), ..a.blocks }, ..a }
    }
    let reads_c = !scalars[1].is_known_zero();
    let (a, b) = (Widened::new(ctx, p.a.blocks.values)?, Widened::new(ctx, p.b.blocks.values)?);
    let sums = if reads_c { Widened::new } else { Widened::room }(ctx, p.c.blocks.values)?;
    let c = with(p.c, &sums);
    if columns && reads_c {
        symbolic(ctx, p, workspace)?;
    }
    let wide = Operands::new(Some([with(p.a, &a), with(p.b, &b)]), reads_c.then_some(c), c)?;
    fill(ctx, wide.using_rows(p.used_rows), columns, Some(scalars.map(Some)), workspace)?;
    sums.store(ctx)
}

fn fill(
    ctx: &Context,
    p: Operands,
    columns: bool,
    scalars: Option<[Option<Scalar>; 2]>,
    workspace: Workspace,
) -> Result {
    let [a, b, d, c] = [p.a, p.b, p.d, p.c].map(|a| a.blocks.values.ty());
    let scalars = scalars.map(|both| both.map(|scalar| scalar.unwrap_or(Scalar::zero(c))));
    if let Some([alpha, beta]) = scalars {
        same_type([alpha.ty(), a, b, beta.ty(), d, c])?;
        ensure!(c.is_field(), NotSupported, "this operation does not take {c}");
    }
    if p.c.blocks.nnz() == 0 {
        return Ok(());
    }
    p.require_present(true, scalars.is_some())?;
    dispatch!(ctx, fill(p, columns && !p.pattern_is_ds(), scalars, workspace))
}
