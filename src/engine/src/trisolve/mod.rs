//! Triangular solves, with one right-hand side or many. [`schedule`] has their analysis.

pub(crate) mod cpu;
mod diagonal;
pub(crate) mod divisor;
pub(crate) mod gpu;
mod plan;
mod tuning;

use plan::Reduced;
pub use plan::{Conjugate, System, column};

use crate::schedule::{Signals, Sweep, Triangular, User};
use crate::{
    Analyses, Array, BlockShape, Bsr, Context, Dense, Diagonal, Order, Result, Storage, Workspace,
    primitives, schedule,
};

/// Solves for X with the analysis that `user` has in `info`. A missing or zero diagonal entry gives
/// Inf or NaN, and is recorded for [`schedule::zero_pivot`].
pub fn solve(
    ctx: &Context,
    info: &Analyses,
    user: User,
    system: System,
    workspace: Workspace,
) -> Result {
    solve_in(ctx, |a| schedule::find(ctx, info, user, a), system, workspace, None)
}

/// [`solve`] with the sweep that `find` gives, and the values that [`pack`] made, if they are given.
pub(crate) fn solve_in(
    ctx: &Context,
    find: impl FnOnce(Triangular) -> Result<Sweep>,
    system: System,
    mut workspace: Workspace,
    packed: Option<Array>,
) -> Result {
    with_reduced(ctx, find, system, packed, |sweep, reduced| {
        let signals = Signals::plan(&mut workspace, reduced.a.blocks.m, system.alpha.ty());
        dispatch!(ctx, solve(sweep, reduced, signals))
    })
}

/// [`solve`] with A's stored diagonal alone, or with its magnitudes, even if A is said to have a unit one.
pub fn solve_diagonal(
    ctx: &Context,
    info: &Analyses,
    user: User,
    system: System,
    absolute: bool,
) -> Result {
    ensure!(
        !matches!(system.a.storage, Storage::Bsr(_)),
        NotSupported,
        "this solve takes no blocks"
    );
    with_reduced(
        ctx,
        |a| schedule::find(ctx, info, user, a),
        system,
        None,
        |sweep, reduced| dispatch!(ctx, diagonal::divide(sweep, reduced, absolute)),
    )
}

/// Checks the system, and unless it is empty, lends it to `work` as the back ends take it.
fn with_reduced(
    ctx: &Context,
    find: impl FnOnce(Triangular) -> Result<Sweep>,
    system: System,
    packed: Option<Array>,
    work: impl FnOnce(&Sweep, Reduced) -> Result,
) -> Result {
    system.buffer_size()?;
    let System { a, alpha, mut b, x, conjugate } = system;
    if x.m == 0 || x.n == 0 {
        return Ok(());
    }
    let sweep = find(a)?;
    let copy;
    if collide(b, x) {
        copy = ctx.temporary(b.values.ty(), b.values.len())?;
        primitives::copy(ctx, b.values, copy.array())?;
        b.values = copy.array();
    }
    let blocks = sweep.schedule.with_values(packed.unwrap_or(a.storage.values()));
    let shape = match a.storage {
        Storage::Bsr(Bsr { shape, .. }) if a.transposed => {
            BlockShape { order: shape.order.transposed(), ..shape }
        }
        Storage::Bsr(Bsr { shape, .. }) => shape,
        _ => BlockShape::square(1, Order::RowMajor),
    };
    // Conjugating the whole equation frees X.
    let reduced = Reduced {
        a: Bsr { blocks, shape },
        alpha,
        b,
        x,
        upper: sweep.schedule.split().upper,
        packed: packed.is_some(),
        diagonal: a.diagonal,
        conjugate_a: conjugate.a != conjugate.x,
        conjugate_alpha: conjugate.x,
        conjugate_b: conjugate.b != conjugate.x,
        duplicates: sweep.schedule.statistics.duplicates,
    };
    work(&sweep, reduced)
}

/// packed[k] = values[places[k]], or zero, for the places of a plan. Those end with the pivots,
/// whose inverses fill the rest of `packed`.
pub(crate) fn pack(
    ctx: &Context,
    places: Array,
    diagonal: Diagonal,
    values: Array,
    packed: Array,
) -> Result {
    dispatch!(ctx, pack(places, diagonal, values, packed))
}

/// Whether two matrices of one shape may share memory without being the same.
fn collide(b: Dense, x: Dense) -> bool {
    let steps =
        |a: Dense| (a.position(usize::from(a.m > 1), 0), a.position(0, usize::from(a.n > 1)));
    let start = |a: Dense| a.values.address().addr();
    let (first, size) = (if start(b) < start(x) { b } else { x }, x.values.ty().size());
    let gap = start(b).abs_diff(start(x));
    if gap >= Dense::extent(first.m, first.n, first.ld, first.order) * size {
        return false;
    }
    // The lines of one may lie in the padding of the other.
    let (line, pitch) = (first.by_lines().n * size, first.ld * size);
    let between = gap.checked_rem(pitch).is_some_and(|at| at >= line && at + line <= pitch);
    steps(b) != steps(x) || (gap > 0 && !between)
}
