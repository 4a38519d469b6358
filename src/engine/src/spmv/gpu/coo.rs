use super::operands::operands;
use crate::kernels::spmv::runs::Fetch;
use crate::operands::gpu::is_aligned;
use crate::runtime::gpu::{BLOCK, Stream};
use crate::spmv::plan::{Operands, Slots};
use crate::spmv::tuning::{IN_FLIGHT, coo_resident, coo_shares, exceed_cache, kept_bytes};
use crate::{Array, Coo, Op, Result, primitives};

/// y = alpha op(A) x + beta y. A's entries are expected in the order of its rows, but need not be.
pub fn coo(stream: &Stream, a: Coo, op: Op, v: Operands) -> Result {
    let a = if op.transpose { a.transposed() } else { a };
    let (j, x, t, processors) = (a.rows.ty(), v.x.ty(), v.y.ty(), stream.device.processors);
    let fetch = match a.stride == 1 && [a.rows, a.columns, a.values].into_iter().all(is_aligned) {
        _ if op.transpose => Fetch::Apart,
        true => Fetch::Packed,
        false => Fetch::Together,
    };
    let follows = exceed_cache(stream, &[a.rows, a.columns.first(a.nnz / a.stride), a.values]);
    let overwrites = follows && v.beta.is_known_zero() && !op.transpose;

    // The steps of each block, and the blocks, if there are to be at most so many.
    let all_steps = a.nnz.div_ceil(BLOCK * IN_FLIGHT);
    let cut = |most_blocks: usize| {
        let steps = all_steps.div_ceil(most_blocks);
        (steps, all_steps.div_ceil(steps))
    };
    let (stream_steps, shares) = cut(coo_shares(stream, all_steps, j, t));
    let resident = coo_resident(t, false);
    let (steps, blocks) = cut(processors * resident);
    let scalers = a.m.div_ceil(8 * BLOCK).min(2 * processors);

    if follows && !overwrites && !v.beta.is_known_one() {
        primitives::gpu::scale(stream, v.beta, v.y)?;
    }
    let kept = kept_bytes(stream, v.x, v.y)
        / (stream_steps * BLOCK * IN_FLIGHT * (2 * j.size() + a.values.ty().size()));
    stream.with_tickets(|mut scratch, tickets| {
        // The kernel needs its sums only if it has no use for the seams.
        let (v, sums) = (operands(v, op.conjugate), { scratch }.take(t, 2 * blocks));
        let [rows, parts] = [j, t].map(|ty| scratch.take(ty, 2 * shares));
        let seams = argument!(spmv::seams::Seams { shares, rows, sums: parts });
        if follows {
            let kernel = kernel!(spmv::coo::stream
                [j, a: a.values.ty(), x, t, stride: a.stride, fetch, overwrites, resident: coo_resident(t, true)]
                (a, v, steps: stream_steps, kept, seams, tickets));
            stream.launch(shares, BLOCK, kernel)?;
        }
        let share = steps * stream.device.wave * IN_FLIGHT;
        let plan = argument!(spmv::coo::Plan { scalers, share, sums, tickets });
        let kernel = kernel!(spmv::coo::multiply
            [j, a: a.values.ty(), x, t, stride: a.stride, fetch, follows, resident]
            (a, v, plan, seams, overwrites));
        stream.launch(scalers + blocks, BLOCK, kernel)
    })
}

/// The zero-based row and column of each slot.
pub fn list(stream: &Stream, a: Slots, rows: Array, columns: Array) -> Result {
    let Slots { m, n, base, stride, height, targets, sources, offsets, values, mirror } = a;
    let (count, j) = (values.len(), targets.ty());
    let (i, groups) = offsets.map_or((j, 0), |offsets| (offsets.ty(), offsets.len() - 1));
    let a = argument!(spmv::repeatable::Slots {
        count,
        stride,
        base,
        m,
        n,
        height,
        groups,
        mirror,
        targets,
        sources,
        offsets
    });
    stream
        .for_each(count, kernel!(spmv::repeatable::list[i, j](a, targets: rows, sources: columns)))
}
