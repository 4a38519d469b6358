use crate::kernels::convert::reblock::FEW_LANES;
use crate::primitives::alarm::Alarm;
use crate::primitives::holds;
use crate::primitives::tuning::blocks_for_entries;
use crate::runtime::gpu::{BLOCK, Stream};
use crate::{Array, Base, Bsr, Buffer, Csr, Result, Scalar, Type, primitives};

/// Enough threads to fill a processor.
const THREADS_PER_PROCESSOR: usize = 2048;

pub fn to_csr(stream: &Stream, a: Bsr, c: Csr) -> Result {
    // The host may not know the number of entries.
    let most = a.blocks.nnz().min(a.blocks.m.saturating_mul(a.blocks.n));
    let blocks = blocks_for_entries(stream, most.saturating_mul(a.shape.area()).max(c.m + 1));
    let (i, j, t) = (c.offsets.ty(), c.columns.ty(), a.blocks.values.ty());
    let is_unchecked =
        holds(i, most.saturating_mul(a.shape.area())).is_ok() || stream.is_capturing()?;
    let with_values = !c.values.is_empty();
    stream.launch(
        blocks,
        BLOCK,
        kernel!(convert::reblock::to_csr[i, j, t](a, c, with_values, is_unchecked)),
    )?;
    if is_unchecked {
        return Ok(());
    }
    let (Csr { m, offsets, base, .. }, mut end) = (a.blocks, [0i32]);
    stream.read_into(offsets.slice(m..m + 1), &mut end)?;
    holds(i, (end[0].saturating_sub(base as i32).max(0) as usize).saturating_mul(a.shape.area()))
}

/// Counts the blocks of each block row, or with `fill` writes them, if all block rows are short.
fn short_block_rows(stream: &Stream, a: Csr, c: Bsr, fill: bool, failed: Alarm) -> Result {
    let (i, j, s) = (a.offsets.ty(), a.columns.ty(), if fill { a.values.ty() } else { Type::U8 });
    let wave = stream.device.wave;
    let batch = (c.blocks.m * wave)
        .div_ceil(stream.device.processors * THREADS_PER_PROCESSOR)
        .min(wave / FEW_LANES);
    let convert = kernel!(convert::reblock::short_block_rows[fill, i, j, s](a, c, batch, failed));
    stream.for_each(c.blocks.m.div_ceil(batch) * wave, convert)
}

/// Writes C's offsets and returns its number of blocks, unless a block row is long. Blocks.
pub fn try_count(stream: &Stream, a: Csr, c: Bsr) -> Result<Option<usize>> {
    let (Csr { offsets, base, .. }, mut total) = (c.blocks, [0i64]);
    Alarm::with(stream, |failed| short_block_rows(stream, a, c, false, failed))?;
    primitives::gpu::counts_to_offsets(stream, offsets, base, Some(Array::of(&mut total)))?;
    Ok(total[0].try_into().ok())
}

/// Says whether it filled C, which takes short block rows of strictly ascending rows. Blocks.
pub fn try_from_csr(stream: &Stream, a: Csr, c: Bsr) -> Result<bool> {
    Alarm::stays_down(stream, |failed| short_block_rows(stream, a, c, true, failed))
}

/// Says whether the rows were sorted, without which the counts are wrong.
pub fn count_blocks(stream: &Stream, a: Csr, c: Bsr) -> Result<bool> {
    primitives::gpu::zero(stream, c.blocks.offsets)?;
    let (i, j) = (a.offsets.ty(), a.columns.ty());
    Alarm::stays_down(stream, |unsorted| {
        stream.for_each(a.nnz(), kernel!(convert::reblock::count_blocks[i, j](a, c, unsorted)))
    })
}

/// Likewise for the blocks.
pub fn from_csr(stream: &Stream, a: Csr, c: Bsr) -> Result<bool> {
    let (i, j, s) = (a.offsets.ty(), a.columns.ty(), a.values.ty());
    let memory = Buffer::temporary(stream, i, a.nnz() + 1)?;
    let leaders = memory.array();
    Alarm::stays_down(stream, |unsorted| {
        stream.for_each(
            a.nnz(),
            kernel!(convert::reblock::mark_leaders[i, j](a, c, marks: leaders, unsorted)),
        )?;
        primitives::gpu::counts_to_offsets(stream, leaders, Base::Zero, None)?;
        stream.for_each(a.nnz(), kernel!(convert::reblock::place_columns[i, j](a, c, leaders)))?;
        primitives::gpu::zero(stream, c.blocks.values)?;
        stream
            .for_each(a.nnz(), kernel!(convert::reblock::place_values[i, j, s, t: s.wide()](a, c)))
    })
}

pub fn pad_diagonal(stream: &Stream, a: Bsr, first: usize, value: Scalar) -> Result {
    let (i, j, t) = (a.blocks.offsets.ty(), a.blocks.columns.ty(), value.ty());
    let pad = kernel!(convert::reblock::pad_diagonal[i, j, t](a, first, value));
    stream.for_each(a.blocks.nnz().min(a.blocks.n), pad)
}
