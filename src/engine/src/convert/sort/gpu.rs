use super::plan::Pairs;
use crate::kernels::convert::sort::{self, TILE};
use crate::runtime::gpu::{BLOCK, Stream};
use crate::{Array, Result, Type};

/// The blocks that merge, for each processor. Each of them adds to the wait between two steps.
const MERGERS: usize = 4;

conversions! {
    |it: Pairs<'_>| -> sort::Pairs { argument!(convert::sort::Pairs { keys: it.keys, values: it.values }) }
}

pub fn within_rows(stream: &Stream, rows: Array, pairs: Pairs, spare: Pairs) -> Result {
    let (len, k, v) = (rows.len(), pairs.keys.ty(), pairs.values.unwrap_or(pairs.keys).ty());
    let tiles = len.div_ceil(TILE);
    if tiles == 0 {
        return Ok(());
    }
    stream.with_partials(Type::I32, 3, |progress| {
        stream.fill_bytes(progress, 0)?;
        let short =
            kernel!(convert::sort::sort_short_rows[k, v](len, all_rows: rows, pairs, progress));
        stream.for_each(tiles * BLOCK, short)?;
        let long = kernel!(convert::sort::sort_long_rows[k, v](len, rows, pairs, spare, progress));
        stream.launch(tiles.min(MERGERS * stream.device.processors), BLOCK, long)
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
        let (len, k, v) = (rows.len(), keys.ty(), order.ty());
        stream.for_each(
            len,
            kernel!(convert::sort::try_order[k, v](len, rows, keys, order, to, fails: flag)),
        )?;
        stream.read_into(flag, &mut fails)
    })?;
    Ok(fails == [0])
}
