//! Incomplete LU and Cholesky factorisations without fill or pivoting, of CSR and BSR matrices.
//!
//! They work in place, on the lower triangle's [`schedule`]. The first row whose pivot is missing or
//! zero, or in Cholesky's method has a negative square, is recorded for [`schedule::zero_pivot`]. The
//! arithmetic goes on, so what depends on that pivot becomes Inf or NaN.
//!
//! On a GPU one launch does all the rows, which send one another their finished entries. If rows are
//! short, the analysis lists the products that each entry loses (`terms.rs`), and the factorisation
//! only runs down the lists. Otherwise it searches for the columns that two rows share, and a long row
//! gets a whole block. Both take small blocks as single entries; with larger ones every row gets a whole block.

pub(crate) mod cpu;
pub(crate) mod elimination;
pub(crate) mod gpu;
mod plan;
pub mod singular;
mod terms;
pub(crate) mod tuning;

use self::plan::{Boost, Rules};
use crate::schedule::{Signals, Sweep, Triangular, User};
use crate::{
    Analyses, Analysis, Array, Backend, BlockShape, Bsr, Buffer, Context, Order, Result, Scalar,
    Storage, Transfer, Type, Workspace, same_type, schedule,
};

/// cuSPARSE reports a size as an `int`. A factorisation that needs more allocates it.
const LARGEST_BUFFER: usize = i32::MAX as usize;

/// Where the caller keeps a [`Boost`].
#[derive(Debug)]
struct BoostPlaces(Array<'static>, Array<'static>);

// SAFETY: the two are only read, and are the caller's to keep still during a factorisation.
unsafe impl Send for BoostPlaces {}
// SAFETY: as above.
unsafe impl Sync for BoostPlaces {}
impl Analysis for BoostPlaces {}

/// Turns the replacement of small pivots by [`ilu0`] on, with (tolerance, value), or off. Each
/// factorisation reads the two anew, in the pointer mode that it finds.
pub fn set_boost(info: &Analyses, boost: Option<(Array<'static>, Array<'static>)>) {
    match boost {
        Some((tolerance, value)) => drop(info.set(BoostPlaces(tolerance, value))),
        None => info.remove::<BoostPlaces>(),
    }
}

/// A copy of a [`Boost`], in the back end's memory.
#[derive(Debug)]
struct BoostCopy(Buffer, Buffer);

impl Analysis for BoostCopy {}

/// As [`set_boost`], but reads the two now. Blocks.
pub fn copy_boost(ctx: &Context, info: &Analyses, boost: Option<(Scalar, Scalar)>) -> Result {
    let keep = |scalar: Scalar| -> Result<Buffer> {
        let copy = ctx.allocate(scalar.ty(), 1)?;
        let transfer = match scalar {
            Scalar::Host(_) => Transfer::ToDevice,
            Scalar::Device(_) => Transfer::WithinDevice,
        };
        ctx.copy(scalar.array(), copy.array(), transfer)?;
        Ok(copy)
    };
    match boost {
        Some((tolerance, value)) => drop(info.set(BoostCopy(keep(tolerance)?, keep(value)?))),
        None => info.remove::<BoostCopy>(),
    }
    ctx.synchronize()
}

/// The workspace of either factorisation.
pub fn buffer_size(a: Storage) -> Result<usize> {
    let (blocked, a) = (matches!(a, Storage::Bsr(_)), Triangular::lower(a).as_csr()?);
    Ok(buffer_size_for(a.m, (!blocked).then(|| a.nnz()), a.values.ty()))
}

/// [`buffer_size`] for m rows and this many entries, or for m block rows.
pub fn buffer_size_for(m: usize, entries: Option<usize>, ty: Type) -> usize {
    let whole = schedule::buffer_size(m + entries.unwrap_or(0), ty);
    if whole <= LARGEST_BUFFER { whole } else { schedule::buffer_size(m, ty) }
}

/// Runs a factorisation with its signals. On a GPU the rows may send one another their entries, which
/// the caller's buffer holds only with CSR.
fn with_signals(
    ctx: &Context,
    (a, scalar): (Bsr, bool),
    mut workspace: Workspace,
    factorise: impl FnOnce(Signals) -> Result,
) -> Result {
    let (m, ty) = (a.blocks.m, a.blocks.values.ty());
    let sends = ctx.backend() != Backend::Cpu && gpu::sends_entries(a);
    let numbers = if sends { (m + a.blocks.nnz()) * a.shape.area() } else { m };
    if !sends || (scalar && schedule::buffer_size(numbers, ty) <= LARGEST_BUFFER) {
        return factorise(Signals::plan(&mut workspace, numbers, ty));
    }
    let memory = ctx.temporary_for(|space| Signals::plan(space, numbers, ty))?;
    factorise(Signals::plan(&mut memory.workspace(), numbers, ty))
}

/// See [`schedule::analyse`]. Blocks.
pub fn analyse(ctx: &Context, info: &Analyses, user: User, a: Storage, reuse: bool) -> Result {
    schedule::analyse(ctx, info, user, Triangular::lower(a), reuse)?;
    let (sweep, a) = prepare(ctx, info, user, a)?;
    match (ctx.gpu()?, user) {
        (None, _) => Ok(()),
        (Some(stream), User::Ilu0 | User::BlockIlu0) => {
            gpu::list_terms::<true>(ctx, &stream, &sweep, analysed(&sweep, a))
        }
        (Some(stream), _) => gpu::list_terms::<false>(ctx, &stream, &sweep, analysed(&sweep, a)),
    }
}

/// A = L U on the pattern. L has a unit diagonal, which is not stored.
pub fn ilu0(
    ctx: &Context,
    info: &Analyses,
    user: User,
    a: Storage,
    workspace: Workspace,
) -> Result {
    let copy = info.get::<BoostCopy>();
    let copied = copy.as_ref().map(|copy| [copy.0.array(), copy.1.array()].map(Scalar::Device));
    let placed = info.get::<BoostPlaces>().map(|at| [at.0, at.1].map(|array| ctx.scalar(array)));
    boosted_ilu0(ctx, info, user, a, copied.or(placed), workspace)
}

/// [`ilu0`] with this tolerance and value, or with no boost, whatever `info` has.
pub fn boosted_ilu0(
    ctx: &Context,
    info: &Analyses,
    user: User,
    a: Storage,
    boost: Option<[Scalar; 2]>,
    workspace: Workspace,
) -> Result {
    let scalar = matches!(a, Storage::Csr(_));
    let (sweep, a) = prepare(ctx, info, user, a)?;
    let ty = a.blocks.values.ty();
    let boost = boost.map(|[tolerance, value]| Boost { tolerance, value });
    same_type([ty, boost.map_or(ty, |boost| boost.value.ty())])?;
    let a = analysed(&sweep, a);
    with_signals(ctx, (a, scalar), workspace, |signals| {
        dispatch!(ctx, ilu0(&sweep, a, Rules { scalar, boost }, signals))
    })
}

/// A = L Lᴴ on the pattern of the lower triangle; the upper one is left as it is.
pub fn ic0(ctx: &Context, info: &Analyses, user: User, a: Storage, workspace: Workspace) -> Result {
    let scalar = matches!(a, Storage::Csr(_));
    let (sweep, a) = prepare(ctx, info, user, a)?;
    let a = analysed(&sweep, a);
    with_signals(ctx, (a, scalar), workspace, |signals| {
        dispatch!(ctx, ic0(&sweep, a, scalar, signals))
    })
}

/// A's values on the pattern that was analysed.
fn analysed<'a>(sweep: &'a Sweep, a: Bsr<'a>) -> Bsr<'a> {
    Bsr { blocks: sweep.schedule.pattern(a.blocks), ..a }
}

/// The user's analysis, and the matrix in blocks: of size 1 if it has none.
fn prepare<'a>(
    ctx: &Context,
    info: &Analyses,
    user: User,
    storage: Storage<'a>,
) -> Result<(Sweep, Bsr<'a>)> {
    let a = match storage {
        Storage::Csr(blocks) => Bsr { blocks, shape: BlockShape::square(1, Order::RowMajor) },
        Storage::Bsr(a) if a.shape.height == a.shape.width => a,
        _ => fail!(NotSupported, "a factorisation takes CSR, or BSR with square blocks"),
    };
    let ty = a.blocks.values.ty();
    ensure!(ty.is_field(), NotSupported, "this operation does not take {ty}");
    let sweep = schedule::find(ctx, info, user, Triangular::lower(storage))?;
    ensure!(sweep.schedule.sources().is_none(), RequiresSorted, "a row's columns are not sorted");
    ensure!(!sweep.schedule.statistics.duplicates, InvalidValue, "a row holds a column twice");
    Ok((sweep, a))
}
