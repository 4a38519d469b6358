use crate::kernels::schedule::prepare::Figure;
use crate::runtime::gpu::{BLOCK, Launch, Stream};
use crate::schedule::plan::{Extras, Split, Statistics};
use crate::{Array, Csr, Result, Transfer, Type};

/// Launches a kernel that is given N zeroed words, and reads them back.
pub fn read_figures<const N: usize>(
    stream: &Stream,
    blocks: usize,
    launch: impl FnOnce(Array) -> Launch,
) -> Result<[usize; N]> {
    let mut figures = [0i64; N];
    stream.with_partials(Type::I64, N, |words| {
        stream.fill_bytes(words, 0)?;
        stream.launch(blocks, BLOCK, launch(words))?;
        stream.copy(words, Array::of(&mut figures), Transfer::ToHost)
    })?;
    Ok(figures.map(|figure| figure as usize))
}

pub fn is_same(stream: &Stream, a: Csr, b: Csr, entries: usize) -> Result<bool> {
    let (i, j, blocks) = (a.offsets.ty(), a.columns.ty(), Stream::reduction_blocks(a.m + entries));
    read_figures(
        stream,
        blocks,
        |differs| kernel!(schedule::prepare::compare[i, j](a, b, entries, differs)),
    )
    .map(|[differs]| differs == 0)
}

pub fn inspect(stream: &Stream, a: Csr, split: Split, extras: Extras) -> Result<Statistics> {
    let (i, j, Extras { rows, offsets, columns }) = (a.offsets.ty(), a.columns.ty(), extras);
    let extras = argument!(schedule::prepare::Extras { rows, offsets, columns });
    let blocks = Stream::reduction_blocks(8 * a.m + a.nnz());
    let words: [_; Figure::ALL.len()] = read_figures(
        stream,
        blocks,
        |figures| kernel!(schedule::prepare::inspect[i, j](a, split, extras, figures)),
    )?;
    let figure = |figure: Figure| words[figure as usize];
    Ok(Statistics {
        broken: figure(Figure::Broken) != 0,
        unsorted: figure(Figure::Descents) != 0,
        duplicates: figure(Figure::Repeats) != 0,
        shuffled: figure(Figure::Shuffled) != 0,
        wide: figure(Figure::Wide) != 0,
        entries: figure(Figure::Entries),
        dependencies: figure(Figure::Dependencies),
        longest: figure(Figure::Longest),
        widest: figure(Figure::Widest),
        chained: figure(Figure::Chained),
        first_missing: Some(a.m - figure(Figure::RowsFromMissing)).filter(|row| *row < a.m),
    })
}
