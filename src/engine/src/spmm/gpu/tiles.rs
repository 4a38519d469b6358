//! Products of 16-bit floats by dense tiles: the host's side of `tiles.hip` and `expand.hip`.

use crate::kernels::prelude::tiles::STEP_PACKS;
use crate::kernels::spmm::expand::{PANEL_COLUMNS, SLAB, SLAB_STEPS, TEAMS_DOWN};
use crate::kernels::spmm::tile_sums::{TILE_COLUMNS, TILE_ROWS};
use crate::kernels::spmm::tiles::STAGING_THREADS;
use crate::operands::Format;
use crate::operands::gpu::{is_aligned, is_packed, parameters};
use crate::runtime::gpu::{BLOCK, Stream};
use crate::spmm::plan::Operands;
use crate::spmm::tuning::{
    MOST_STAGED_TILES, MOST_TILES_HIGH, STAGED_TILES, TILING_COST, slab_cost,
};
use crate::{Buffer, Csr, Result, Type};

/// Does nothing, and gives `None`, if neither kernel suits these operands.
pub fn multiply(stream: &Stream, operands: &Operands) -> Option<Result> {
    let Operands { a, b, .. } = operands;
    // The kernels count the elements of a tile's rows in 32 bits.
    let fits = a.block_strides().0 < 1 << 25;
    if !(matches!(b.ty(), Type::F16 | Type::BF16) && fits) {
        return None;
    }
    match (a.format, a.blocks) {
        (Format::Csr(a), None) => expand(stream, a, operands),
        (_, None) => None,
        (_, Some(_)) => by_blocks(stream, operands),
    }
}

fn by_blocks(stream: &Stream, operands: &Operands) -> Option<Result> {
    let Operands { alpha, a, b, beta, c, .. } = *operands;
    let (shape, members) = (a.shape(), c.batch.count);
    let has_tiles = [shape.height, shape.width].iter().all(|size| size.is_multiple_of(TILE_ROWS))
        && c.first.m.is_multiple_of(shape.height)
        && b.first.m.is_multiple_of(shape.width)
        && a.block_strides().1 == 1
        && is_aligned(a.format.values())
        && a.batch.stride.is_multiple_of(8);
    if !has_tiles || b.first.m.max(a.format.positions()) >= 1 << 31 {
        return None;
    }
    let blocks = |(height, wide): (usize, usize)| {
        let across = c.first.n.div_ceil(wide * TILE_COLUMNS);
        (c.first.m / (height * TILE_ROWS) * across).saturating_mul(members)
    };
    let suits = |&(height, wide): &(usize, usize)| {
        shape.height.is_multiple_of(height * TILE_ROWS)
            && c.first.n > wide / 2 * TILE_COLUMNS
            && blocks((height, wide)) >= stream.device.processors
    };
    let (height, wide) = STAGED_TILES.into_iter().find(suits).unwrap_or((1, 1));
    // The stages must fit in shared memory.
    let most_steps = MOST_STAGED_TILES / (height + 4 * wide);
    let steps = 1usize << most_steps.ilog2().min((shape.width / 16).trailing_zeros());
    let blocks = blocks((height, wide));

    let ((format, i, j, a_type), packed) =
        (parameters(&a), is_packed(&b, 8) && b.first.ld < 1 << 25);
    let multiply = kernel!(spmm::tiles::multiply[
        format, i, j, a: a_type, c: c.ty(), height, wide, steps, packed
    ](alpha, beta, matrices: a, shape: a, bs: b, cs: c));
    (blocks < 1 << 24).then(|| stream.launch(blocks, STAGING_THREADS, multiply))
}

fn expand(stream: &Stream, a: Csr, operands: &Operands) -> Option<Result> {
    let Operands { alpha, a: matrices, b, beta, c, .. } = *operands;
    let passes = c.first.n.div_ceil(PANEL_COLUMNS) * c.batch.count;
    let blocks = |height: usize| a.m.div_ceil(height * TEAMS_DOWN * TILE_ROWS) * passes;
    let rounds = |height: usize| blocks(height).div_ceil(stream.device.processors);
    let slab = |height: usize| slab_cost(stream.device.has_tensor_cores(), height);
    let cost = |height: usize| (rounds(height) * a.n.div_ceil(SLAB)).saturating_mul(slab(height));
    let height = (1..=MOST_TILES_HIGH).min_by_key(|&height| cost(height))?;
    let terms = a.nnz().saturating_mul(c.first.n).saturating_mul(c.batch.count);
    let pays = terms / stream.device.processors > cost(height).saturating_add(TILING_COST);
    if !pays || !is_packed(&b, 8) || a.n.max(a.nnz()) >= 1 << 31 {
        return None;
    }
    let (i, j) = (a.offsets.ty(), a.columns.ty());
    let members = b.distinct_members();
    let (steps, across) = (b.first.m.next_multiple_of(SLAB) / 16, b.first.n.div_ceil(TILE_COLUMNS));
    let packs = (steps * STEP_PACKS).checked_mul(across)?.checked_mul(members)?;
    let copy = Buffer::temporary(stream, b.ty(), packs.checked_mul(8)?).ok()?;
    let tiled =
        || argument!(spmm::tile_sums::Tiled { packs: copy.array(), steps, across, members });
    let tile =
        kernel!(spmm::prepare::copy_to_tiles[b: b.ty(), steps: SLAB_STEPS](from: b, to: tiled()));
    let multiply = kernel!(spmm::expand::multiply[i, j, a: b.ty(), c: c.ty(), height](
        alpha, beta, matrices, bs: b, tiled: tiled(), cs: c
    ));
    Some(stream.for_each(packs, tile).and_then(|()| stream.launch(blocks(height), BLOCK, multiply)))
}
