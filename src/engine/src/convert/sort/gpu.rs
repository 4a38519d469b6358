use super::plan::{Merger, Pairs, Rows};
use crate::kernels::convert::sort::{self, PER_THREAD, PROGRESS_WORDS};
use crate::kernels::primitives::alarm;
use crate::primitives::alarm::Alarm;
use crate::runtime::gpu::{BLOCK, Stream};
use crate::{Array, Base, Csr, Result, Type};

/// The blocks that merge, for each processor. Each of them adds to the wait between two steps.
const MERGERS: usize = 4;

conversions! {
    |it: Pairs<'_>| -> sort::Pairs { argument!(convert::sort::Pairs { keys: it.keys, values: it.values }) }
}

pub fn within_rows(
    stream: &Stream,
    rows: Rows,
    pairs: Pairs,
    Merger { spare, list }: Merger,
) -> Result {
    let (nnz, k, v) = (pairs.keys.len(), pairs.keys.ty(), pairs.values.unwrap_or(pairs.keys).ty());
    let (i, m, base, offsets, index) = match rows {
        Rows::Compressed(a) => (a.offsets.ty(), a.m, a.base, Some(a.offsets), None),
        Rows::Listed(index) => (index.ty(), 0, Base::Zero, None, Some(index)),
    };
    let rows = argument!(convert::sort::Rows { m, nnz, base, offsets, index });
    stream.with_partials(Type::I32, PROGRESS_WORDS, |progress| {
        stream.fill_bytes(progress, 0)?;
        let sort = kernel!(convert::sort::sort_pieces[i, k, v](rows, pairs, spare, list, progress));
        stream.for_each(nnz.div_ceil(PER_THREAD), sort)?;
        let merge = kernel!(convert::sort::merge_pieces[i, k, v](pairs, spare, list, progress));
        stream.launch((nnz / BLOCK).min(MERGERS * stream.device.processors), BLOCK, merge)
    })
}

/// Puts A's entries in this order if that is the stable sort within rows, and says whether it was.
/// Blocks, or says no while a graph is capturing.
pub fn try_order(stream: &Stream, a: Csr, order: Array, spare: Csr) -> Result<bool> {
    if stream.is_capturing()? {
        return Ok(false);
    }
    let (i, j, t) = (a.offsets.ty(), a.columns.ty(), a.values.ty());
    Alarm::stays_down(stream, |fails| {
        let gather = kernel!(convert::sort::try_order[i, j, t](a, order, to: spare, fails));
        stream.for_each(a.nnz().div_ceil(PER_THREAD), gather)?;
        move_entries(stream, spare, None, a, fails.into())
    })
}

/// Entry k goes to `order[k]`.
pub fn undo_order(stream: &Stream, a: Csr, order: Array, spare: Csr) -> Result {
    move_entries(stream, a, Some(order), spare, Alarm::absent())?;
    move_entries(stream, spare, None, a, Alarm::absent())
}

fn move_entries(
    stream: &Stream,
    a: Csr,
    places: Option<Array>,
    to: Csr,
    fails: alarm::Alarm,
) -> Result {
    let (i, j, t) = (a.offsets.ty(), a.columns.ty(), a.values.ty());
    let copy = kernel!(convert::sort::move_entries[i, j, t](a, places, to, fails));
    stream.for_each(a.nnz().div_ceil(PER_THREAD), copy)
}
