//! Products of 16-bit floats by dense tiles: the host's side of `tiles.hip` and `expand.hip`.

use crate::kernels::prelude::tiles::STEP_PACKS;
use crate::kernels::spmm::expand::{PANEL_COLUMNS, SLAB, SLAB_STEPS, TEAMS_DOWN};
use crate::kernels::spmm::tile_sums::{TEAMS, TILE_COLUMNS, TILE_ROWS, Tiled};
use crate::operands::gpu::{is_aligned, is_packed, parameters};
use crate::operands::{DenseBatch, Format};
use crate::runtime::gpu::{BLOCK, Stream};
use crate::spmm::plan::Operands;
use crate::spmm::tuning::{MOST_TILES_HIGH, TILE_TEAMS, TILING_COST, slab_cost};
use crate::{Buffer, Csr, Result, Type};

/// Does nothing, and gives `None`, if neither kernel suits these operands.
pub fn multiply(stream: &Stream, operands: &Operands) -> Option<Result> {
    let Operands { a, b, .. } = operands;
    // The kernels count the elements of a tile's rows in 32 bits.
    let fits = a.block_strides().0 < 1 << 27;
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
    // A team takes two tiles each way if it can, since those share their loads.
    let [height, steps] = [shape.height, shape.width].map(|size| 2 - size / TILE_ROWS % 2);
    let items = c.first.m / (height * TILE_ROWS) * c.first.n.div_ceil(TILE_COLUMNS) * members;
    if !has_tiles || items >= 1 << 26 {
        return None;
    }
    let blocks_each = a.format.positions() / a.format.rows();
    let sharers = 1usize << (TILE_TEAMS / items).min(blocks_each / 2).clamp(1, TEAMS).ilog2();

    let (format, i, j, a_type) = parameters(&a);
    with_tiled(stream, b, steps, &|b| {
        let multiply = kernel!(spmm::tiles::multiply[format, i, j, a: a_type, c: c.ty(), height, steps](
            alpha, beta, matrices: a, shape: a, b, cs: c, members, sharers
        ));
        stream.launch((items * sharers).div_ceil(TEAMS), BLOCK, multiply)
    })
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
    with_tiled(stream, b, SLAB_STEPS, &|tiled| {
        let multiply = kernel!(spmm::expand::multiply[i, j, a: b.ty(), c: c.ty(), height](
            alpha, beta, matrices, bs: b, tiled, cs: c
        ));
        stream.launch(blocks(height), BLOCK, multiply)
    })
}

/// Lends a temporary copy of B in tiles of so many steps, if there is memory for one.
fn with_tiled(
    stream: &Stream,
    b: DenseBatch,
    steps: usize,
    work: &dyn Fn(Tiled) -> Result,
) -> Option<Result> {
    let members = if b.batch.stride == 0 { 1 } else { b.batch.count };
    let (down, across) = (b.first.m.next_multiple_of(SLAB) / 16, b.first.n.div_ceil(TILE_COLUMNS));
    let packs = (down * STEP_PACKS).checked_mul(across)?.checked_mul(members)?;
    let copy = Buffer::temporary(stream, b.ty(), packs.checked_mul(8)?).ok()?;
    let to =
        argument!(spmm::tile_sums::Tiled { packs: copy.array(), steps: down, across, members });
    let copied = stream
        .for_each(packs, kernel!(spmm::prepare::copy_to_tiles[b: b.ty(), steps](from: b, to)));
    Some(copied.and_then(|()| work(to)))
}
