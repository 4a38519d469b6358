use super::{Argument, BLOCK, Stream, Words};
use crate::ops::sort::Pairs;
use crate::{Array, Result};

/// The entries that a block sorts, and that a wave merges, as in `kernels/sort.hip`.
const TILE: usize = 4 * BLOCK;
const CHUNK: usize = 256;

impl Argument for Pairs<'_> {
    fn pack(&self, words: &mut Words) {
        (self.keys, self.values).pack(words);
    }
}

pub fn within_rows(stream: &Stream, rows: Array, pairs: Pairs, spare: Pairs) -> Result {
    let (len, k, v) = (rows.len(), pairs.keys.ty(), pairs.values.unwrap_or(pairs.keys).ty());
    stream.for_each(
        kernel!(sort::sort_tiles[k, v]),
        len.div_ceil(TILE) * BLOCK,
        (len, rows, pairs),
    )?;

    let threads = len.div_ceil(CHUNK) * stream.device.wave;
    let mut width = TILE;
    while width < len {
        let merge = (len, width, rows);
        stream.for_each(kernel!(sort::merge_runs[k, v]), threads, (merge, pairs, spare))?;
        stream.for_each(kernel!(sort::copy_back[k, v]), threads, (merge, pairs, spare))?;
        width *= 2;
    }
    Ok(())
}
