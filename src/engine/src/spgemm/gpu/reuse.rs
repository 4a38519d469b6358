//! Many products of the same patterns, from a list of C's terms in the order of its entries.
//!
//! A term is the two positions of its factors, counted from the least in its tile of 256. That
//! takes 32 bits in most tiles and 48 in the others, so the list has 7 bytes for each product, of
//! which a product reads little more than 4. A short list has up to twice that.
//! It is made by a stable sort, in batches of rows.
//!
//! A product needs none of the indices of A, B and D, but reads them once, to compare their hash.

use super::expansion::Expansion;
use crate::kernels::spgemm::fingerprint::SLICE;
use crate::kernels::spgemm::products::TEAM;
use crate::kernels::spgemm::reuse::{self, HEADER_BYTES, TILE};
use crate::primitives::gpu::counts_to_offsets;
use crate::runtime::gpu::Stream;
use crate::spgemm::plan::{Operands, TermList, TiledTerms};
use crate::spgemm::tuning::{self, THREADS};
use crate::{Array, Base, Bsr, Buffer, Csr, Result, Scalar, Type, Workspace};

#[derive(Clone, Copy)]
struct Tiles<'a> {
    count: usize,
    /// The headers, the terms' low and high bits, and the ends of the entries.
    parts: [Array<'a>; 4],
    carries: Array<'a>,
}

impl<'a> Tiles<'a> {
    const BYTES: [usize; 4] = [HEADER_BYTES, 4 * TILE, 2 * TILE, TILE / 8];

    fn plan(workspace: &mut Workspace<'a>, count: usize) -> Self {
        let parts = Self::BYTES.map(|bytes| workspace.take(Type::U8, count * bytes));
        Self { count, parts, carries: workspace.take(Type::C64, count) }
    }

    fn part(self, first: usize, count: usize) -> Self {
        let part = |k: usize| {
            self.parts[k].slice(first * Self::BYTES[k]..(first + count) * Self::BYTES[k])
        };
        Self { count, parts: std::array::from_fn(part), ..self }
    }
}

conversions! {
    |it: Tiles<'_>| -> reuse::Tiles {
        let [headers, lows, highs, ends] = it.parts;
        argument!(spgemm::reuse::Tiles { count: it.count, headers, lows, highs, ends })
    }
}

/// There is no list if it would be too large, or C's columns are not just those of its terms. Blocks.
pub fn list_terms(stream: &Stream, p: Operands) -> Result<Option<TermList>> {
    let [a, b, d, c] = [p.a, p.b, p.d, p.c].map(|matrix| matrix.blocks);
    let (i, j) = (c.offsets.ty(), c.columns.ty());
    if i == Type::I32 && i32::try_from(b.nnz() + d.nnz()).is_err() {
        return Ok(None);
    }
    let (firsts, mut products) = (Buffer::temporary(stream, Type::I64, a.nnz() + 1)?, [0i64]);
    let firsts = firsts.array();
    stream.for_each(a.nnz(), kernel!(spgemm::reuse::measure[i, j](terms: p, firsts)))?;
    counts_to_offsets(stream, firsts, Base::Zero, Some(Array::of(&mut products)))?;
    let terms = products[0] as usize + d.nnz();
    let stride = tuning::stride_of_tiles(stream, terms);
    let size = |count| Workspace::measure(|workspace| Tiles::plan(workspace, count));
    if terms == 0 || !tuning::affords_terms(stream, size(terms.div_ceil(stride))) {
        return Ok(None);
    }

    let len = tuning::terms_per_batch(stream);
    let batches = terms.div_ceil(len);
    let (words, mut edges) =
        (Buffer::temporary(stream, Type::I64, 2 * batches + 2)?, vec![0i64; 2 * batches + 2]);
    let launch =
        kernel!(spgemm::reuse::cut[i, j](terms: p, firsts, len, batches, edges: words.array()));
    stream.for_each(batches + 1, launch)?;
    stream.read_into(words.array(), &mut edges)?;
    let edges = edges.as_chunks::<2>().0;
    let batches = || {
        edges.windows(2).map(|pair| (pair[0][0], pair[1][0], (pair[1][1] - pair[0][1]) as usize))
    };
    let longest = batches().map(|batch| batch.2).max().unwrap_or(0);
    if i32::try_from(longest).is_err() {
        return Ok(None);
    }

    let count = batches().map(|batch| batch.2.div_ceil(stride)).sum();
    let memory = Buffer::lasting(stream, Type::U8, size(count))?;
    let bytes =
        Workspace::measure(|workspace| Expansion::plan(workspace, longest, [Type::I32, i], true));
    let (spare, findings) = (Buffer::temporary(stream, Type::U8, bytes)?, words.array().first(3));
    stream.fill_bytes(findings, 0)?;
    let launch = kernel!(spgemm::reuse::take_fingerprint[i, j](terms: p, findings));
    stream.for_each(slices(p).min(64 * stream.device.processors) * TEAM, launch)?;
    let (all, mut done) = (Tiles::plan(&mut memory.workspace(), count), 0);
    for (first_row, last_row, len) in batches().filter(|batch| batch.2 > 0) {
        let expansion = Expansion::plan(&mut spare.workspace(), len, [Type::I32, i], true);
        let launch = kernel!(spgemm::reuse::expand[i, j](
            terms: p, c, firsts, first_row, last_row, records: expansion.records, findings
        ));
        stream.for_each(len, launch)?;
        let (records, tiles) =
            (expansion.sorted(stream, len - 1)?, all.part(done, len.div_ceil(stride)));
        let launch = kernel!(spgemm::reuse::pack[i, j](records, c, first_row, last_row, tiles, stride, findings));
        stream.for_each(tiles.count * TEAM, launch)?;
        done += tiles.count;
    }
    let mut found = [0i64; 3];
    stream.read_into(findings, &mut found)?;
    let [has_cut_entries, is_unfit, fingerprint] = found;
    Ok((is_unfit == 0).then(|| {
        TermList::Tiles(TiledTerms {
            memory,
            tiles: count,
            has_cut_entries: has_cut_entries != 0,
            entries: p.sizes(),
            bases: p.bases(),
            fingerprint,
        })
    }))
}

/// About how many teams it takes to read the operands' indices at once.
fn slices(p: Operands) -> usize {
    let arrays = [p.a, p.b, p.d].map(|a| [a.blocks.offsets, a.blocks.columns]);
    arrays.as_flattened().iter().map(|array| array.bytes().div_ceil(4 * SLICE)).sum()
}

/// Stores C's values.
pub fn sum(stream: &Stream, p: Operands, list: &TiledTerms, [alpha, beta]: [Scalar; 2]) -> Result {
    let (c, tiles) = (p.c.blocks, Tiles::plan(&mut list.memory.workspace(), list.tiles));
    let (i, j, t) = (c.offsets.ty(), c.columns.ty(), c.values.ty());
    let carries = list.has_cut_entries.then_some(tiles.carries);
    let given_beta = if p.d.blocks.nnz() > 0 { beta } else { Scalar::zero(t) };
    // A D that the list lacks is C itself.
    let d = if list.has_addend() { p.d.blocks } else { Csr { columns: c.columns.first(0), ..c } };
    let terms = Operands { d: Bsr { blocks: d, ..p.d }, ..p };
    let blocks = ((tiles.count + slices(terms)) * TEAM).div_ceil(THREADS);
    stream.with_tickets(|_, tally| {
        let launch = kernel!(spgemm::reuse::sum[i, j, t, adds: list.has_addend(), threads: THREADS](
            given_alpha: alpha, given_beta, terms, tiles, carries, c: c.values, entries: c.nnz(),
            fingerprint: list.fingerprint, tally
        ));
        stream.launch(blocks.min(8 * stream.device.processors), THREADS, launch)
    })?;
    let threads = if list.has_cut_entries { tiles.count } else { 0 };
    stream.for_each(threads, kernel!(spgemm::reuse::add_carries[t](tiles, carries, c: c.values)))
}
