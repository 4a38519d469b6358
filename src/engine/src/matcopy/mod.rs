//! Y = alpha X for dense matrices of any order, and so also transposition.

mod cpu;
pub(crate) mod gpu;
pub(crate) mod row_major;

use crate::operands::{Batched, DenseBatch};
use crate::{Array, Batch, Context, Dense, Order, Result, elementwise, same_type};

/// One number for each member of a batch, or one for all.
#[derive(Clone, Copy)]
pub struct Factors<'a> {
    pub numbers: Batched<Array<'a>>,
    pub are_on_host: bool,
}

/// X has one member or as many as Y, and they may overlap. Without alpha they may hold any type. Where
/// alpha is zero, Y becomes zero whatever X holds.
pub fn copy(ctx: &Context, alpha: Option<Factors>, x: Batched<Dense>, y: Batched<Dense>) -> Result {
    let (ty, count, Dense { m, n, .. }) = (y.ty(), y.count(), y.first);
    let numbers = alpha.map(|alpha| alpha.numbers.columns());
    same_type([ty, x.ty(), numbers.map_or(ty, |numbers| numbers.ty())])?;
    ensure!(alpha.is_none() || ty.is_field(), NotSupported, "a matrix of {ty} cannot be scaled");
    ensure!((x.first.m, x.first.n) == (m, n), InvalidValue, "the shapes of X and Y do not fit");
    let counts = [x.count(), numbers.map_or(1, |numbers| numbers.count())];
    let fit = counts.iter().all(|&members| members == 1 || members == count);
    ensure!(fit, InvalidValue, "X and alpha have {counts:?} members, and Y {count}");
    if let Some(numbers) = numbers {
        ensure!(numbers.first.m == 1, InvalidSize["alpha"], "alpha does not have one element");
        ensure!(!numbers.may_overlap(&y), InvalidValue["alpha"], "alpha overlaps Y");
        numbers.require_present("alpha")?;
    }
    for (name, side) in [("X", x), ("Y", y)] {
        side.check(name, (m, n)).and(side.require_present(name))?;
    }
    if m == 0 || n == 0 {
        return Ok(());
    }
    let [x, y] =
        if y.first.order == Order::RowMajor { [x, y] } else { [x, y].map(Batched::transposed) };
    with_apart(ctx, x, y, |x| {
        let Some(Factors { numbers, are_on_host }) = alpha else {
            return dispatch!(ctx, copy(x, y));
        };
        let factor = |k| elementwise::scalar_at(ctx, numbers.member(k), are_on_host);
        if numbers.count() == 1 {
            return dispatch!(ctx, scale(factor(0), x, y));
        }
        (0..count).try_for_each(|k| {
            dispatch!(
                ctx,
                scale(factor(k), Batched::single(x.member(k)), Batched::single(y.member(k)))
            )
        })
    })
}

/// Lends `work` X, or a temporary copy if it overlaps Y without being Y. The two have one shape.
pub(crate) fn with_apart(
    ctx: &Context,
    x: DenseBatch,
    y: DenseBatch,
    work: impl FnOnce(DenseBatch) -> Result,
) -> Result {
    let places = |a: DenseBatch| (a.first.values.address(), a.first.strides(), a.batch.stride);
    if places(x) == places(y) || !x.may_overlap(&y) {
        return work(x);
    }
    let Dense { m, n, .. } = x.first;
    let memory = ctx.temporary(x.ty(), (m * n).saturating_mul(x.count()))?;
    let values = memory.array().first(m * n);
    let first = Dense { m, n, ld: n, order: Order::RowMajor, values };
    let staged = Batched::new(first, Batch::new(x.count(), 0, m * n));
    dispatch!(ctx, copy(x, staged))?;
    work(staged)
}
