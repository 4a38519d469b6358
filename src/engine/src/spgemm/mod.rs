//! C = alpha A B + beta D, for CSR or BSR matrices.
//!
//! [`count`] comes first, and then [`compute`], or [`symbolic`] and any number of [`numeric`]. The
//! operands' rows may be unsorted; C's come out sorted. Every run gives the same bits: each sum is
//! taken in the order of a serial loop over A and then B, or in a fixed one from a [`TermList`].
//!
//! C may be the same arrays as a sorted D whose pattern contains the product's; any other operand
//! that it overlaps is copied first. On a GPU a step waits for the stream, unless it knows the
//! patterns or a graph is capturing it, as one may all but [`count`].
//!
//! Every step notices operands whose product no longer fits what the earlier ones found. It then
//! fails if it waits for the stream, and else gives NaN.

mod cpu;
mod gpu;
mod plan;
mod tuning;

use self::plan::changed_pattern;
pub use self::plan::{Census, Known, Operands, TermList};
pub use crate::geam::result::{Digest, overlaps_pattern};
use crate::geam::result::{count_offsets, shares_pattern, with_detached};
use crate::primitives::values::{Converted, Widened};
use crate::{
    Backend, Bsr, Context, Csr, ErrorKind, Result, Scalar, Type, Workspace, primitives, same_type,
};

/// The bytes of workspace for any step on m rows, of which at most `used` have entries. On a GPU
/// that is a byte for each row, and an index for each that is used.
pub fn workspace_size(ctx: &Context, m: usize, used: usize, index: Type) -> usize {
    match ctx.backend() {
        Backend::Cpu => 0,
        _ => Workspace::measure(|workspace| gpu::Bins::new(workspace, m, used, index)),
    }
}

/// The number of multiplications in A B. Blocks.
pub fn count_products(ctx: &Context, p: Operands) -> Result<usize> {
    p.require_present(false, false)?;
    if p.a.blocks.nnz() == 0 {
        return Ok(0);
    }
    dispatch!(ctx, count_products(p.a.blocks, p.b.blocks))
}

/// Stores C's offsets, and returns its number of entries, or fails if they cannot hold that. Blocks.
pub fn count(ctx: &Context, p: Operands, workspace: Workspace) -> Result<usize> {
    count_with_census(ctx, p, workspace).map(|(nnz, _)| nnz)
}

/// [`count`], with what a GPU found out on the way.
pub fn count_with_census(
    ctx: &Context,
    p: Operands,
    workspace: Workspace,
) -> Result<(usize, Option<Census>)> {
    p.require_present(false, false)?;
    let (operands, mut census) = ([p.a.blocks, p.b.blocks, p.d.blocks], None);
    let nnz = count_offsets(ctx, &operands, p.c.blocks, |counts| {
        let nnz;
        (nnz, census) = dispatch!(ctx, count(p.holding(0), counts, workspace))?;
        Ok(nnz)
    })?;
    Ok((nnz, census))
}

/// Prepares for many [`numeric`] steps, after [`symbolic`]. Without a list, as when memory is
/// short, they find each term's place anew. Blocks, unless a graph is capturing.
pub fn list_terms(ctx: &Context, p: Operands) -> Result<Option<TermList>> {
    if p.c.shape.area() > 1
        || p.a.blocks.nnz() == 0
        || p.c.blocks.nnz() == 0
        || ctx.is_capturing()?
    {
        return Ok(None);
    }
    match dispatch!(ctx, list_terms(p)) {
        Err(error) if error.kind() == ErrorKind::OutOfMemory => Ok(None),
        list => list,
    }
}

/// Stores C's columns.
pub fn symbolic(ctx: &Context, p: Operands, workspace: Workspace) -> Result {
    fill(ctx, p, true, None, workspace)
}

/// The digest of the columns that [`symbolic`] would store, with C's offsets. Blocks.
pub fn digest(ctx: &Context, p: Operands, workspace: Workspace) -> Result<Digest> {
    let columns = ctx.temporary(p.c.blocks.columns.ty(), p.c.blocks.nnz())?;
    let blocks = Csr { columns: columns.array(), values: p.c.blocks.values.first(0), ..p.c.blocks };
    symbolic(ctx, Operands { c: Bsr { blocks, ..p.c }, ..p }, workspace)?;
    Digest::of(ctx, blocks)
}

/// Stores C's values, given its sorted columns. They must include those of every term.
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
    let fits = wide.is_sum() && (scalars == c || scalars == wide);
    ensure!(fits, NotSupported, "matrices of {c} cannot be multiplied in {scalars}");
    Ok(())
}

/// C = alpha A B + beta C, where C has the product's offsets, and its columns too unless `columns`
/// asks for them. 16-bit floats are summed in temporary f32 copies, and rounded once.
pub fn update(
    ctx: &Context,
    (alpha, beta): (Scalar, Option<Scalar>),
    p: Operands,
    columns: bool,
    workspace: Workspace,
) -> Result {
    let beta = beta.unwrap_or(Scalar::zero(alpha.ty().wide()));
    check_update([p.a, p.b, p.c].map(|a| a.blocks.values.ty()), alpha.ty())?;
    let is_empty = p.c.blocks.nnz() == 0;
    if is_empty {
        require_no_products(ctx, p)?;
    } else {
        p.require_present(true, true)?;
        let (alpha, beta) = (Converted::wide(ctx, alpha)?, Converted::wide(ctx, beta)?);
        update_wide(ctx, [alpha.scalar(), beta.scalar()], p, columns, workspace)?;
    }
    // On a GPU the last kernel has done so.
    let left = p.offsets_copy.filter(|_| is_empty || ctx.backend() == Backend::Cpu);
    left.map_or(Ok(()), |to| primitives::copy(ctx, p.c.blocks.offsets, to))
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
    let sums = if reads_c { Widened::new } else { Widened::unset }(ctx, p.c.blocks.values)?;
    let c = with(p.c, &sums);
    let wide = Operands::new(Some([with(p.a, &a), with(p.b, &b)]), reads_c.then_some(c), c)?;
    let known = if reads_c && columns { Known::Nothing } else { p.known };
    with_operands(ctx, wide.using_rows(p.used_rows).knowing(known), columns, true, |wide| {
        if columns && reads_c {
            symbolic(ctx, Operands { d: p.d, ..wide }, workspace)?;
        }
        let wide = Operands { offsets_copy: p.offsets_copy, ..wide };
        dispatch!(ctx, fill(wide, columns && !reads_c, Some(scalars), workspace))
    })?;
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
        ensure!(c.is_sum(), NotSupported, "this operation does not take {c}");
    }
    if p.c.blocks.nnz() == 0 {
        return require_no_products(ctx, p);
    }
    p.require_present(true, scalars.is_some())?;
    let in_place = shares_pattern(p.d.blocks, p.c.blocks);
    if in_place && columns && !ctx.is_capturing()? {
        let is_sorted = Digest::of(ctx, p.d.blocks)?.is_sorted;
        ensure!(
            is_sorted,
            InvalidValue,
            "D is also C, but has a row that is unsorted or repeats a column"
        );
    }
    with_operands(ctx, p, columns, scalars.is_some(), |p| {
        dispatch!(ctx, fill(p, columns && !in_place, scalars, workspace))
    })
}

/// For a C without entries, which cannot show NaN.
fn require_no_products(ctx: &Context, p: Operands) -> Result {
    let can_tell = p.require_present(false, false).is_ok() && !ctx.is_capturing()?;
    if can_tell && count_products(ctx, p)? > 0 { Err(changed_pattern()) } else { Ok(()) }
}

/// Lends `work` operands that storing C's columns or values leaves alone, but for a D that is C.
fn with_operands(
    ctx: &Context,
    p: Operands,
    columns: bool,
    values: bool,
    work: impl FnOnce(Operands) -> Result,
) -> Result {
    let (c, nnz) = (p.c.blocks, p.known_entries);
    let written = [
        c.columns.first(if columns { nnz } else { 0 }),
        c.values.first(if values { nnz * p.c.shape.area() } else { 0 }),
    ];
    with_detached(ctx, p.a.blocks, written, false, |a| {
        with_detached(ctx, p.b.blocks, written, false, |b| {
            with_detached(ctx, p.d.blocks, written, shares_pattern(p.d.blocks, c), |d| {
                let [a, b, d] = [(a, p.a), (b, p.b), (d, p.d)]
                    .map(|(blocks, x)| Bsr { blocks, shape: x.shape });
                work(Operands { a, b, d, ..p })
            })
        })
    })
}
