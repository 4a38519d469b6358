//! Products of rows by slots, in which neighbouring rows are neighbours in memory.

use super::operands::operands;
use crate::convert::ell::gpu::parts;
use crate::kernels::spmv::ell::Panel;
use crate::runtime::gpu::{BLOCK, Stream};
use crate::spmv::plan::Operands;
use crate::spmv::tuning::{MOST_BLOCKS, Slicing, exceed_cache};
use crate::{Array, Base, Dense, Ell, Op, Result, SlicedEll};

/// With the number of its threads.
fn panel(m: usize, n: usize, width: usize) -> (Panel, usize) {
    // A block keeps enough rows to use all of each memory sector that it reads.
    let parts = parts(m, width).min(BLOCK / m.min(8).next_power_of_two());
    (argument!(spmv::ell::Panel { m, n, width, parts }), m * parts)
}

/// y = alpha A x + beta y, or if `op` transposes, y += alpha Aᵀ x.
pub fn ell(stream: &Stream, a: Ell, op: Op, v: Operands) -> Result {
    let (j, x, t, v) = (a.columns.ty(), v.x.ty(), v.alpha.ty(), operands(v, op.conjugate));
    if op.transpose {
        let parts = parts(a.m, a.width);
        let kernel = kernel!(spmv::ell::scatter[j, a: a.values.ty(), x, t](a, parts, v));
        return stream.for_each(a.m * parts, kernel);
    }
    let large = exceed_cache(stream, &[a.columns, a.values]);
    let (panel, threads) = panel(a.m, a.n, a.width);
    stream.for_each(
        threads,
        kernel!(spmv::ell::gather[j, a: a.values.ty(), x, t, large](panel, v, a)),
    )
}

/// The same as [`ell`].
pub fn sliced_ell(stream: &Stream, a: SlicedEll, op: Op, v: Operands) -> Result {
    let (i, j, x, t) = (a.offsets.ty(), a.columns.ty(), v.x.ty(), v.alpha.ty());
    let (Slicing { parts, limit, helpers: blocks, piece }, v) =
        (Slicing::of(stream, a, t), operands(v, op.conjugate));
    if op.transpose {
        return stream.for_each(
            a.m * parts,
            kernel!(spmv::sell::scatter[i, j, a: a.values.ty(), x, t](a, v, parts)),
        );
    }
    let (large, row_blocks) =
        (exceed_cache(stream, &[a.columns, a.values]), a.m.div_ceil(BLOCK / parts));
    stream.with_tickets(|mut scratch, tickets| {
        let sums = scratch.take(t, 2 * blocks * a.height);
        (0..row_blocks).step_by(MOST_BLOCKS).try_for_each(|earlier| {
            let blocks = if earlier == 0 { blocks } else { 0 };
            let helpers = argument!(spmv::sell::Helpers { blocks, piece, limit, sums, tickets });
            let kernel = kernel!(spmv::sell::gather[i, j, a: a.values.ty(), x, t, large]
                (a, v, parts, helpers, earlier));
            stream.launch(blocks + MOST_BLOCKS.min(row_blocks - earlier), BLOCK, kernel)
        })
    })
}

/// y = alpha A x + beta y, where `v.x` holds the entries at `indices`.
pub fn gemvi(stream: &Stream, a: Dense, indices: Array, base: Base, v: Operands) -> Result {
    let (i, t, v) = (indices.ty(), v.alpha.ty(), operands(v, false));
    let (panel, threads) = panel(a.m, a.n, indices.len());
    stream.for_each(threads, kernel!(spmv::ell::gemvi[i, t](panel, v, a, indices, base)))
}
