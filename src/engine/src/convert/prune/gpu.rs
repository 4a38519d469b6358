use super::plan::{Bound, Duplicates, Marks, Rounding};
use crate::kernels::convert::prune::{self, PLACED, TILE};
use crate::primitives::gpu::scan;
use crate::runtime::gpu::{BLOCK, Stream};
use crate::{Array, Base, Coo, Csr, Dense, Result, Scalar, Type};

/// For each processor. So few elements are read against their order sooner than all their masks are scanned.
const MOST_READ_ACROSS: usize = 4096;

conversions! {
    |it: Marks<'_>| -> prune::Marks {
        let Marks { width, count_bits, masks, ranks, tiles } = it;
        argument!(convert::prune::Marks { len: masks.len(), width, count_bits, masks, ranks, tiles })
    }
}

/// A dense source has no pattern.
fn runs(pattern: Option<Csr>, duplicates: Duplicates) -> prune::Runs {
    let (m, base) = pattern.map_or((0, Base::Zero), |a| (a.m, a.base));
    let (offsets, columns) = pattern.map(|a| (a.offsets, a.columns)).unzip();
    argument!(convert::prune::Runs {
        m,
        base,
        adds: duplicates == Duplicates::Add,
        offsets,
        columns
    })
}

/// How many ranks the tiles of A's masks take, or 0 if A is to be marked down its rows.
pub fn tile_ranks(stream: &Stream, a: Dense, masks: usize) -> usize {
    let is_small = a.m.saturating_mul(a.n) <= MOST_READ_ACROSS * stream.device.processors;
    if a.strides().1 == 1 || is_small { masks.div_ceil(TILE) + 1 } else { 0 }
}

/// Without a pattern, there are no duplicates and no doubts.
pub fn mark_and_rank(
    stream: &Stream,
    a: Dense,
    pattern: Option<Csr>,
    duplicates: Duplicates,
    bound: Option<Bound>,
    marks: Marks,
) -> Result {
    let (ty, i) = (a.values.ty(), pattern.map_or(Type::I32, |a| a.columns.ty()));
    let Bound { threshold, rounding } =
        bound.unwrap_or(Bound { threshold: Scalar::zero(ty.real()), rounding: Rounding::Nearest });
    let rule = argument!(convert::prune::Rule {
        by_magnitude: bound.is_some(),
        threshold,
        fused: rounding == Rounding::Fused,
        unfused: f64::from(rounding == Rounding::Unfused)
    });
    let (len, s, r) = (marks.masks.len(), ty, ty.real());
    if marks.tiles.is_some() {
        let runs = runs(pattern, duplicates);
        stream.for_each(
            len.div_ceil(TILE) * BLOCK,
            kernel!(convert::prune::mark_tiles[s, r, i](a, runs, rule, marks)),
        )?;
    } else {
        stream.for_each(len, kernel!(convert::prune::mark_down[s, r](a, rule, marks)))?;
    }
    scan(stream, marks.tiles.unwrap_or(marks.ranks), Base::Zero, marks.ranks.slice(len..len + 1))
}

pub fn spoil_if_split(
    stream: &Stream,
    a: Dense,
    pattern: Csr,
    duplicates: Duplicates,
    marks: Marks,
    result: Array,
) -> Result {
    let (s, i, runs) = (a.values.ty(), pattern.columns.ty(), runs(Some(pattern), duplicates));
    stream.for_each(a.n, kernel!(convert::prune::spoil_if_split[s, i](a, runs, marks, result)))
}

/// Offsets from `base`, or lengths if there is none.
pub fn delimit(
    stream: &Stream,
    marks: Marks,
    pattern: Option<Csr>,
    to: Array,
    base: Option<Base>,
) -> Result {
    let (offsets, from_base) = pattern.map(|a| (a.offsets, a.base)).unzip();
    let (from_base, to_base) = (from_base.unwrap_or_default(), base.unwrap_or_default());
    let delimit = kernel!(convert::prune::delimit[from: offsets.unwrap_or(to).ty(), to: to.ty()](
        marks, offsets, from_base, lengths: base.is_none(), len: to.len(), to, to_base
    ));
    stream.for_each(to.len(), delimit)
}

pub fn place(
    stream: &Stream,
    a: Dense,
    marks: Marks,
    pattern: Option<Csr>,
    duplicates: Duplicates,
    c: Coo,
    offsets: Option<Array>,
) -> Result {
    let (from, to) = (pattern.map_or(c.columns, |a| a.columns).ty(), c.columns.ty());
    let place = kernel!(convert::prune::place[from, to, t: c.values.ty(), i: offsets.map_or(to, Array::ty)](
        a, marks, runs: runs(pattern, duplicates), c, offsets
    ));
    stream.for_each(marks.masks.len().div_ceil(PLACED) * BLOCK, place)
}

pub fn settle_digit(stream: &Stream, a: Dense, rank: usize, shift: usize, search: Array) -> Result {
    let (blocks, t) = (Stream::reduction_blocks(a.m * a.n), a.values.ty());
    stream.launch(blocks, BLOCK, kernel!(convert::prune::count_digits[t](a, shift, search)))?;
    stream.launch(
        1,
        BLOCK,
        kernel!(convert::prune::choose_digit[threads: BLOCK](rank, shift, search)),
    )
}
