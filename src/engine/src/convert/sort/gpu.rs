use super::plan::{Merger, Pairs, Rows};
use crate::kernels::convert::sort::{self, PER_THREAD, PIECE, PROGRESS_WORDS, WINDOW};
use crate::kernels::primitives::alarm;
use crate::primitives::alarm::Alarm;
use crate::primitives::radix::gpu::Sort;
use crate::primitives::tuning::{blocks_for_entries, resident_blocks};
use crate::primitives::{Records, Sorter, bits_of};
use crate::runtime::gpu::{BLOCK, Stream};
use crate::{Array, Base, Coo, Csr, Result, Type};

/// The blocks that merge, for each processor. Each of them adds to the wait between two steps.
const MERGERS: usize = 4;

/// A block's share of the entries: enough windows to repay its search of the offsets.
const LARGEST_SHARE: usize = 3 * WINDOW;
/// The blocks that sort pieces at once, on each processor.
const SORTERS: usize = 4;

conversions! {
    |it: Pairs<'_>| -> sort::Pairs { argument!(convert::sort::Pairs { keys: it.keys, values: it.values }) }
}

pub fn within_rows(stream: &Stream, rows: Rows, pairs: Pairs, merger: Merger) -> Result {
    with_progress(stream, |progress| sort_pieces(stream, rows, pairs, merger, progress))
}

/// Sorts by row and then by column. The device skips either step if a first pass finds it needless.
pub fn coo(
    stream: &Stream,
    a: Coo,
    extras: Option<Array>,
    sorter: Sorter,
    merger: Merger,
) -> Result {
    let records = Records { keys: a.rows, values: a.columns, extras };
    let spare = sorter.spare.first(a.nnz, extras.is_some());
    with_progress(stream, |progress| {
        let sort =
            Sort::start(stream, records, bits_of(a.m).max(1), sorter.table)?.only_if(progress);
        // An odd number of passes starts from a copy, so as to end in the matrix.
        let from = sort.ends_on_first_side().then_some(spare);
        let (rows, columns) = from.map(|it| (it.keys, it.values)).unzip();
        let copy = argument!(prelude::views::Coo {
            m: a.m,
            n: a.n,
            nnz: a.nnz,
            base: a.base,
            stride: 1,
            rows,
            columns,
            values: None
        });
        let inspect = kernel!(convert::sort::inspect[i: a.rows.ty()](
            a, extras, copy, copied_extras: from.and_then(|it| it.extras), progress
        ));
        stream.launch(resident_blocks(stream, a.nnz.div_ceil(PER_THREAD)), BLOCK, inspect)?;
        let (from, to) = if from.is_some() { (spare, records) } else { (records, spare) };
        sort.run(stream, from, [to, from])?;
        let pairs = Pairs { keys: a.columns, values: extras };
        sort_pieces(stream, Rows::Listed(a.rows), pairs, merger, progress)
    })
}

fn with_progress(stream: &Stream, work: impl FnOnce(Array) -> Result) -> Result {
    stream.with_partials(Type::I32, PROGRESS_WORDS, |progress| {
        stream.fill_bytes(progress, 0).and_then(|()| work(progress))
    })
}

fn sort_pieces(
    stream: &Stream,
    rows: Rows,
    pairs: Pairs,
    Merger { spare, list }: Merger,
    progress: Array,
) -> Result {
    let (nnz, k, v) = (pairs.keys.len(), pairs.keys.ty(), pairs.values.unwrap_or(pairs.keys).ty());
    let (i, m, base, offsets, index) = match rows {
        Rows::Compressed(a) => (a.offsets.ty(), a.m, a.base, Some(a.offsets), None),
        Rows::Listed(index) => (index.ty(), 0, Base::Zero, None, Some(index)),
    };
    let rows = argument!(convert::sort::Rows { m, nnz, base, offsets, index });
    let processors = stream.device.processors;
    let blocks = nnz.div_ceil(LARGEST_SHARE).next_multiple_of(SORTERS * processors);
    let share = nnz.div_ceil(blocks).max(BLOCK);
    let sort =
        kernel!(convert::sort::sort_pieces[i, k, v](rows, share, pairs, spare, list, progress));
    stream.launch(nnz.div_ceil(share), BLOCK, sort)?;
    let merge = kernel!(convert::sort::merge_pieces[i, k, v](pairs, spare, list, progress));
    stream.launch(
        if nnz > PIECE { (nnz / BLOCK).min(MERGERS * processors) } else { 0 },
        BLOCK,
        merge,
    )
}

/// Puts A's entries in this order if that is the stable sort within rows, and says whether it was.
/// Blocks, or says no while a graph is capturing.
pub fn try_order(stream: &Stream, a: Csr, order: Array, spare: Csr) -> Result<bool> {
    if stream.is_capturing()? {
        return Ok(false);
    }
    let (i, j, t) = (a.offsets.ty(), a.columns.ty(), a.values.ty());
    Alarm::with(stream, |fails| {
        let gather = kernel!(convert::sort::try_order[i, j, t](a, order, to: spare, fails));
        stream.launch(blocks_for_entries(stream, a.nnz()), BLOCK, gather)?;
        fails.is_down(stream, || move_entries(stream, spare, None, a, fails.into()))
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
