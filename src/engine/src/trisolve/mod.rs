//! Triangular solves, with one right-hand side or many. [`schedule`] has their analysis.

pub mod captured;
pub(crate) mod cpu;
pub(crate) mod divisor;
pub(crate) mod gpu;

use crate::schedule::{Signals, Triangular, User};
use crate::{
    Analyses, Array, BlockShape, Bsr, Context, Dense, Diagonal, Order, Result, Scalar, Storage,
    Workspace, primitives, same_type, schedule,
};

/// A X = alpha B. B and X may overlap; unless they are the same matrix, B is then copied first.
#[derive(Clone, Copy)]
pub struct System<'a> {
    pub a: Triangular<'a>,
    pub alpha: Scalar<'a>,
    pub b: Dense<'a>,
    pub x: Dense<'a>,
    pub conjugate: Conjugate,
}

/// The operands that stand conjugated in the equation.
#[derive(Clone, Copy, Default)]
pub struct Conjugate {
    pub a: bool,
    pub b: bool,
    pub x: bool,
}

/// A [`System`] as the back ends take it: A is the schedule's pattern, in blocks of size 1 if it has
/// none, and X is not conjugated.
#[derive(Clone, Copy)]
pub(crate) struct Reduced<'a> {
    pub a: Bsr<'a>,
    pub alpha: Scalar<'a>,
    pub b: Dense<'a>,
    pub x: Dense<'a>,
    pub diagonal: Diagonal,
    pub conjugate_a: bool,
    pub conjugate_alpha: bool,
    pub conjugate_b: bool,
    /// Whether a row may store its diagonal entry more than once.
    pub duplicates: bool,
}

impl Reduced<'_> {
    /// Whether there is one right-hand side, and no blocks.
    pub fn is_vector(&self) -> bool {
        self.x.n == 1 && self.a.shape.height == 1
    }
}

/// A vector as a matrix of one column.
pub fn column(values: Array) -> Dense {
    Dense { m: values.len(), n: 1, ld: values.len(), order: Order::ColumnMajor, values }
}

impl System<'_> {
    /// Fails unless the types and shapes fit. Returns the workspace that [`solve`] needs, which
    /// does not depend on the number of right-hand sides.
    pub fn buffer_size(&self) -> Result<usize> {
        let (a, Self { b, x, .. }) = (self.a.as_csr()?, self);
        let (ty, (m, n)) = (a.values.ty(), self.a.storage.shape());
        same_type([ty, self.alpha.ty(), b.values.ty(), x.values.ty()])?;
        ensure!(ty.is_field(), NotSupported, "this operation does not take {ty}");
        ensure!(
            m == n && (b.m, x.m, b.n) == (m, m, x.n),
            InvalidSize,
            "A is {m} by {n}, the right-hand side {} by {}, and the solution {} by {}",
            b.m,
            b.n,
            x.m,
            x.n
        );
        Ok(schedule::buffer_size(a.m, ty))
    }
}

/// Solves for X with the analysis that `user` has in `info`. A missing or zero diagonal entry gives
/// Inf or NaN, and is recorded for [`schedule::zero_pivot`].
pub fn solve(
    ctx: &Context,
    info: &Analyses,
    user: User,
    system: System,
    workspace: Workspace,
) -> Result {
    solve_in(ctx, info, user, system, workspace, 1)
}

/// [`solve`] in a workspace that would do for `panel` times the rows.
pub(crate) fn solve_in(
    ctx: &Context,
    info: &Analyses,
    user: User,
    system: System,
    mut workspace: Workspace,
    panel: usize,
) -> Result {
    system.buffer_size()?;
    let System { a, alpha, mut b, x, conjugate } = system;
    if x.m == 0 || x.n == 0 {
        return Ok(());
    }
    let sweep = schedule::find(ctx, info, user, a)?;
    let copy;
    if collide(b, x) {
        copy = ctx.temporary(b.values.ty(), b.values.len())?;
        primitives::copy(ctx, b.values, copy.array())?;
        b.values = copy.array();
    }
    let blocks = sweep.schedule.pattern(a.as_csr()?);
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
        diagonal: a.diagonal,
        conjugate_a: conjugate.a != conjugate.x,
        conjugate_alpha: conjugate.x,
        conjugate_b: conjugate.b != conjugate.x,
        duplicates: sweep.schedule.survey.duplicates,
    };
    let signals = Signals::plan(&mut workspace, blocks.m * panel, alpha.ty());
    dispatch!(ctx, solve(&sweep, reduced, signals))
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
