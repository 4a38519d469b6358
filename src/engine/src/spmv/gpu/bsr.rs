use super::csr;
use super::operands::operands;
use super::path::Shares;
use crate::kernels::spmv::blocks::RESIDENT_BLOCKS;
use crate::kernels::spmv::operands;
use crate::operands::gpu::{PACK_BYTES, is_aligned};
use crate::runtime::gpu::{BLOCK, Stream};
use crate::spmv::plan::{COLUMN_SUMS, Operands, Selection};
use crate::spmv::tuning::{
    Bundling, IN_FLIGHT, LEAST_PACKED_SIDE, PACKED_THREADS, block_threads, even_share, is_large,
    suits_bundles, suits_packs,
};
use crate::{Array, Bsr, Order, Result, Type};

/// y = alpha A x + beta y, in the chosen block rows.
pub fn bsr(stream: &Stream, a: Bsr, chosen: Selection, conjugate: bool, v: Operands) -> Result {
    let (blocks, count) = (a.blocks, chosen.count());
    let is_whole =
        chosen.mask.is_none() && chosen.ends.address() == blocks.offsets.slice(1..1).address();
    let [across, down] = packs(a, v.x);
    let by_blocks = is_whole && (across * down == 1 || !suits_packs(stream, a));
    if by_blocks && suits_bundles(stream, a, v.alpha.ty()) {
        return by_bundles(stream, a, operands(v, conjugate), [v.x.ty(), v.alpha.ty()]);
    }
    if by_blocks && let Some(threads) = block_threads(a, v.alpha.ty()) {
        return by_merge_path(stream, a, operands(v, conjugate), [v.x.ty(), v.alpha.ty()], threads);
    }
    let mean = blocks.nnz().div_ceil(blocks.m.max(1));
    // Blocks are padded, so that each lane keeps to one of the column sums.
    let (width, rows) = (a.shape.width / across, count * a.shape.height / down);
    let sums = (a.shape.width.min(COLUMN_SUMS).next_power_of_two() / across).max(1);
    let span = width.next_multiple_of(sums);
    let lanes = lanes(stream, a, [across, down], mean * span, rows).max(sums);
    // A long row stands out from the rest, and has a full step for every thread of a block.
    let limit = (8 * mean).max((IN_FLIGHT * BLOCK).div_ceil(width));

    let (i, j, x, t) = (blocks.offsets.ty(), blocks.columns.ty(), v.x.ty(), v.alpha.ty());
    let chosen = argument!(spmv::bsr::Selection { count, mask: chosen.mask, ends: chosen.ends });
    let kernel = kernel!(spmv::bsr::multiply[i, j, a: blocks.values.ty(), x, t, lanes, across, down]
        (a, chosen, v: operands(v, conjugate), span, limit));
    stream.for_each(rows * lanes, kernel)
}

/// The columns and the rows of a block that a lane loads at once.
fn packs(Bsr { blocks, shape }: Bsr, x: Array) -> [usize; 2] {
    let (size, by_rows) = (blocks.values.ty().size(), shape.order == Order::RowMajor);
    let (pack, side) =
        ((PACK_BYTES / size).min(4), if by_rows { shape.width } else { shape.height });
    let suits_x = !by_rows || (x.ty().size() == size && is_aligned(x));
    match side >= LEAST_PACKED_SIDE
        && side.is_multiple_of(pack)
        && is_aligned(blocks.values)
        && suits_x
    {
        true if by_rows => [pack, 1],
        true => [1, pack],
        false => [1, 1],
    }
}

/// Enough lanes to take each of the `rows`, of so many `packs`, in two steps. But while the GPU is
/// full, so few that a wave still spans the rows that share a cache line.
fn lanes(stream: &Stream, a: Bsr, [across, down]: [usize; 2], packs: usize, rows: usize) -> usize {
    let (wave, shape) = (stream.device.wave, a.shape);
    let beside_other_rows = wave / (shape.height / down).min(8).next_power_of_two();
    let within_a_row = if shape.order == Order::RowMajor { shape.width / across } else { 1 };
    let threads = if across * down > 1 { stream.device.processors * PACKED_THREADS } else { 0 };
    let to_fill = threads / rows.max(1);
    let most = beside_other_rows.max(within_a_row).max(to_fill).min(wave);
    packs.div_ceil(2 * IN_FLIGHT).min(most).next_power_of_two()
}

fn by_bundles(
    stream: &Stream,
    Bsr { blocks: a, shape }: Bsr,
    v: operands::Operands,
    [x, t]: [Type; 2],
) -> Result {
    let (height, width, by_rows) = (shape.height, shape.width, shape.order == Order::RowMajor);
    let (i, j, sum_bytes) = (a.offsets.ty(), a.columns.ty(), height * t.size());
    let bundling = Bundling::new(stream, a, false, 1, sum_bytes);
    csr::launch(stream, a, bundling, a.nnz(), sum_bytes, |helpers| {
        kernel!(spmv::blocks::by_bundles
            [i, j, a: a.values.ty(), x, t, height, width, by_rows, lanes: bundling.lanes](a, v, helpers))
    })
}

fn by_merge_path(
    stream: &Stream,
    Bsr { blocks: a, shape }: Bsr,
    v: operands::Operands,
    [x, t]: [Type; 2],
    threads: usize,
) -> Result {
    let (height, width, by_rows) = (shape.height, shape.width, shape.order == Order::RowMajor);
    let (i, j, large) = (a.offsets.ty(), a.columns.ty(), is_large(stream, a));
    let share = even_share(stream, a, RESIDENT_BLOCKS * threads, a.m + a.nnz());
    let shares = Shares::new(a, share, height * t.size());
    shares.launch(stream, threads, |pieces| {
        kernel!(spmv::blocks::multiply[i, j, a: a.values.ty(), x, t, height, width, by_rows, large, threads]
            (a, v, shares, pieces))
    })
}
