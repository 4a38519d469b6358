//! The host's side of `kernels/spmm/scatter.hip`.

use crate::matcopy::row_major::RowMajor;
use crate::operands::gpu::{PACK_BYTES, is_packed, parameters, spans};
use crate::runtime::gpu::Stream;
use crate::spmm::plan::{Costs, Operands};
use crate::spmm::tuning::{LEAST_SCATTER_BYTES, MOST_LANES, SCATTER_STEPS, SCATTER_THREADS};
use crate::{Order, Result, Type, mixed};

/// C = alpha op(A) B + beta C, entry by entry.
pub fn scatter(stream: &Stream, operands: &Operands) -> Result {
    let Operands { b, beta, c, .. } = *operands;
    let scale = |c| if beta.is_known_one() { Ok(()) } else { mixed::gpu::scale(stream, beta, c) };
    let Costs { in_place, by_copies, .. } = Costs::of(stream, operands);
    let Some(sums) = (by_copies < in_place).then(|| RowMajor::reserve(stream, c)).flatten() else {
        return scale(c).and_then(|()| add(stream, operands, usize::MAX));
    };
    if beta.is_known_zero() {
        sums.clear(stream)?;
    } else {
        sums.load(stream).and_then(|()| scale(sums.padded()))?;
    }
    let copy = RowMajor::reserve(stream, b);
    copy.iter().try_for_each(|copy| copy.load(stream))?;
    let b = copy.as_ref().map_or(b, RowMajor::padded);
    let n = b.first.n.min(sums.padded().first.n);
    let [b, c] = [b, sums.padded()].map(|x| x.with_columns(n));
    add(stream, &Operands { b, c, ..*operands }, usize::MAX)?;
    sums.store(stream)
}

/// C += alpha op(A) B.
pub fn add(stream: &Stream, operands: &Operands, most_threads: usize) -> Result {
    let Operands { alpha, a, conjugate_a, b, conjugate_b, c, .. } = *operands;
    let (n, size, members) = (c.first.n, c.ty().size(), c.batch.count);
    // Added one by one, a pack's numbers would take several requests for each sector.
    let adds_packs = matches!(c.ty(), Type::F32 | Type::C32) && stream.device.adds_packs();
    let pack = if adds_packs { PACK_BYTES / size } else { 1 };
    let width = if is_packed(&b, pack) && is_packed(&c, pack) { pack } else { 1 };
    let (most_lanes, least) = match c.first.order {
        Order::RowMajor => (MOST_LANES, LEAST_SCATTER_BYTES / size),
        Order::ColumnMajor => (1, 1),
    };
    let most_lanes = (n / width).next_power_of_two().min(most_lanes);
    let tiles = (SCATTER_THREADS * stream.device.processors)
        .div_ceil(a.numbers().saturating_mul(members).max(1));
    let tile_width =
        n.div_ceil(tiles).max(least).next_power_of_two().min(most_lanes * width * SCATTER_STEPS);
    let lanes = most_lanes.min(tile_width / width);

    let passes = n.div_ceil(tile_width) * members;
    let ((format, i, j, a_type), (threads, spans)) = (parameters(&a), spans(stream, &a, passes));
    let scatter = kernel!(spmm::scatter::scatter[
        format, i, j, a: a_type, b: b.ty(), c: c.ty(), t: alpha.ty(), lanes, width
    ](
        scalar: alpha, matrices: a, bs: b, cs: c, transposed: a.transposed, conjugate_a,
        conjugate_b, spans, tile_width, members
    ));
    stream.for_each(threads.min(most_threads), scatter)
}
