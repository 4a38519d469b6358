use super::Pairs;
use crate::runtime::gpu::{Argument, BLOCK, Stream, Words};
use crate::{Array, Result, Transfer, Type};

/// The entries that a block sorts at a time, as in `kernels/sort/sort.hip`.
const TILE: usize = 4 * BLOCK;
/// The blocks that merge, for each processor. Each of them adds to the wait between two steps.
const MERGERS: usize = 4;

impl Argument for Pairs<'_> {
    fn pack(&self, words: &mut Words) {
        (self.keys, self.values).pack(words);
    }
}

pub fn within_rows(stream: &Stream, rows: Array, pairs: Pairs, spare: Pairs) -> Result {
    let (len, k, v) = (rows.len(), pairs.keys.ty(), pairs.values.unwrap_or(pairs.keys).ty());
    let tiles = len.div_ceil(TILE);
    if tiles == 0 {
        return Ok(());
    }
    stream.with_partials(Type::I32, 3, |progress| {
        stream.fill_bytes(progress, 0)?;
        let kernel = old_kernel!(convert::sort::sort_short_rows[k, v]);
        stream.old_for_each(kernel, tiles * BLOCK, (len, rows, pairs, progress))?;
        let blocks = tiles.min(MERGERS * stream.device.processors);
        let kernel = old_kernel!(convert::sort::sort_long_rows[k, v]);
        stream.old_launch(kernel, blocks, BLOCK, (len, rows, pairs, spare, progress))
    })
}

/// Stores the keys in this order, and finds whether that is the stable sort within rows. Blocks, or
/// says no while a graph is capturing.
pub fn try_order(
    stream: &Stream,
    rows: Array,
    keys: Array,
    order: Array,
    to: Array,
) -> Result<bool> {
    if stream.is_capturing()? {
        return Ok(false);
    }
    let mut fails = [0i32];
    stream.with_partials(Type::I32, 1, |flag| {
        stream.fill_bytes(flag, 0)?;
        let kernel = old_kernel!(convert::sort::try_order[keys.ty(), order.ty()]);
        stream.old_for_each(kernel, rows.len(), (rows.len(), rows, keys, order, to, flag))?;
        stream.copy(flag, Array::of(&mut fails), Transfer::ToHost)
    })?;
    Ok(fails == [0])
}
