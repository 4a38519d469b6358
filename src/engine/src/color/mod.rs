//! Greedy graph colouring, in rounds (Jones and Plassmann, 1993).
//!
//! A vertex takes the least colour that its neighbours lack, once every neighbour that outranks it
//! has one. Ranks are a hash of the index, so the result is the same on every back end.

pub(crate) mod cpu;
pub(crate) mod gpu;

use crate::primitives::Sorter;
use crate::{Array, Backend, Base, Context, Csr, Result, Type, primitives};

/// One round's arrays.
#[derive(Clone, Copy)]
pub(crate) struct Round<'a> {
    /// Colours before the round, with -1 for none, and after it.
    pub before: Array<'a>,
    pub after: Array<'a>,
    /// Receives 1 for each vertex that is still without one.
    pub waiting: Array<'a>,
    /// One `i64`: the greatest colour so far.
    pub greatest: Array<'a>,
}

/// Colours the vertices of a symmetric pattern so that no neighbours match, and returns how many
/// colours that took. Once `fraction` of them are done, each of the rest gets a colour of its own.
/// Blocks.
pub fn color(ctx: &Context, a: Csr, fraction: f64, colors: Array) -> Result<usize> {
    let (ty, m) = (colors.ty(), a.m);
    let (before, waiting) = (ctx.temporary(ty, m)?, ctx.temporary(ty, m + 1)?);
    let greatest = ctx.temporary(Type::I64, 1)?;
    let round = Round {
        before: before.array(),
        after: colors,
        waiting: waiting.array(),
        greatest: greatest.array(),
    };
    primitives::fill(ctx, colors, -1)?;
    primitives::fill(ctx, round.greatest, -1)?;
    // A round too many changes nothing once all are done, and costs a GPU less than a count.
    let rounds = if fraction >= 1.0 && ctx.backend() != Backend::Cpu { 4 } else { 1 };
    loop {
        for _ in 0..rounds {
            primitives::copy(ctx, colors, round.before)?;
            dispatch!(ctx, color_ready(a, round))?;
        }
        let left = primitives::counts_to_offsets_and_total(ctx, round.waiting, Base::Zero)?;
        if left == 0 || (m - left) as f64 >= fraction * m as f64 {
            let used = (ctx.read::<i64>(round.greatest)? + 1) as usize;
            dispatch!(ctx, color_rest(round.waiting, used, colors))?;
            return Ok(used + left);
        }
    }
}

/// The vertices by ascending colour, and by index within a colour.
pub fn order_by_color(ctx: &Context, colors: Array, count: usize, order: Array) -> Result {
    let (m, ty) = (colors.len(), colors.ty());
    let plan = |workspace: &mut _| Sorter::plan(workspace, m, ty, order.ty());
    let (keys, memory) = (ctx.temporary(ty, m)?, ctx.temporary_for(plan)?);
    primitives::copy(ctx, colors, keys.array())?;
    primitives::sequence(ctx, order, 0, 1)?;
    Sorter::plan(&mut memory.workspace(), m, ty, order.ty()).sort(
        ctx,
        keys.array(),
        order,
        count.saturating_sub(1),
    )
}
