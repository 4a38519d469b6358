//! Products of rows by slots, in which neighbouring rows are neighbours in memory.

use super::operands::operands;
use crate::ell::gpu::parts;
use crate::kernels::spmv::ell::Panel;
use crate::runtime::gpu::{BLOCK, Stream};
use crate::spmv::plan::Operands;
use crate::spmv::tuning::CACHE_BYTES;
use crate::{Array, Base, Dense, Ell, Op, Result, SlicedEll};

/// With the number of its threads.
fn panel(m: usize, n: usize, width: usize) -> (Panel, usize) {
    // A block keeps enough rows to use all of each memory sector that it reads.
    let parts = parts(m, width).min(BLOCK / m.min(8).next_power_of_two());
    (argument!(spmv::ell::Panel { m, n, width, parts }), m * parts)
}

/// y = alpha A x + beta y, or if `op` transposes, y += alpha Aᵀ x.
pub fn ell(stream: &Stream, a: Ell, op: Op, v: Operands) -> Result {
    let (j, x, t, v) = (a.columns.ty(), v.x.ty(), v.y.ty(), operands(v, op.conjugate));
    if op.transpose {
        let parts = parts(a.m, a.width);
        let kernel = kernel!(spmv::ell::scatter[j, a: a.values.ty(), x, t](a, parts, v));
        return stream.for_each(a.m * parts, kernel);
    }
    let large = a.columns.bytes() + a.values.bytes() > CACHE_BYTES;
    let (panel, threads) = panel(a.m, a.n, a.width);
    stream.for_each(
        threads,
        kernel!(spmv::ell::gather[j, a: a.values.ty(), x, t, large](panel, v, a)),
    )
}

/// The same as [`ell`].
pub fn sliced_ell(stream: &Stream, a: SlicedEll, op: Op, v: Operands) -> Result {
    let (i, j, x, t) = (a.offsets.ty(), a.columns.ty(), v.x.ty(), v.y.ty());
    let (transposed, v) = (op.transpose, operands(v, op.conjugate));
    stream.for_each(
        a.m,
        kernel!(spmv::sell::multiply[i, j, a: a.values.ty(), x, t, transposed](a, v)),
    )
}

/// y = alpha A x + beta y, where `v.x` holds the entries at `indices`.
pub fn gemvi(stream: &Stream, a: Dense, indices: Array, base: Base, v: Operands) -> Result {
    let (i, t, v) = (indices.ty(), v.y.ty(), operands(v, false));
    let (panel, threads) = panel(a.m, a.n, indices.len());
    stream.for_each(threads, kernel!(spmv::ell::gemvi[i, t](panel, v, a, indices, base)))
}
