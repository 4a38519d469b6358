use super::{Argument, BLOCK, SCRATCH_BYTES, Stream, TICKETS, Words};
use crate::ops::spmv::{Operands, Survey};
use crate::{Array, Buffer, Coo, Csr, Result, Transfer, Type};

/// As in `kernels/spmv/operands.hip`.
pub(super) const IN_FLIGHT: usize = 4;

/// Holds a bundle of short rows at either wave size, as `kernels/spmv/csr.hip` requires.
const LEAST_PIECE: usize = 512;

/// A matrix with more bytes than this will not stay in a GPU's last cache between products.
pub(super) const CACHE_BYTES: usize = 32 << 20;

/// As in `kernels/spmv/csr.hip`.
#[derive(Clone, Copy)]
enum Mode {
    Gather,
    GatherByTwins,
    Scatter,
    Mirror,
}

/// The kernels' `Operands`, but for the flag that follows.
impl Argument for Operands<'_> {
    fn pack(&self, words: &mut Words) {
        (self.alpha, self.beta, self.x, self.y).pack(words);
    }
}

/// y = alpha A x + beta y
pub fn gather(
    stream: &Stream,
    a: Csr,
    conjugate: bool,
    v: Operands,
    survey: Option<&Survey>,
) -> Result {
    let twins = survey.and_then(|survey| survey.twins.as_ref()).map(Buffer::array);
    let mode = if twins.is_some() { Mode::GatherByTwins } else { Mode::Gather };
    let heaviest_bundle = survey.map_or(a.nnz(), |survey| survey.heaviest_bundle);
    walk_rows(stream, mode, a, (v, conjugate), heaviest_bundle, twins)
}

/// y += alpha Aᵀ x, which leaves out the diagonal if it is to `mirror` a triangle.
pub fn scatter(stream: &Stream, a: Csr, conjugate: bool, v: Operands, mirror: bool) -> Result {
    let mode = if mirror { Mode::Mirror } else { Mode::Scatter };
    walk_rows(stream, mode, a, (v, conjugate), a.nnz(), None)
}

fn walk_rows(
    stream: &Stream,
    mode: Mode,
    a: Csr,
    v: (Operands, bool),
    heaviest_bundle: usize,
    twins: Option<Array>,
) -> Result {
    let (lanes, piece) = (lanes(stream, a), piece(a));
    let helpers = if heaviest_bundle > piece { a.nnz().div_ceil(piece) } else { 0 };
    let helper_blocks = (helpers * stream.device.wave).div_ceil(BLOCK);
    let blocks = helper_blocks + a.m.div_ceil(BLOCK / lanes);

    let (i, j, x, t) = (a.offsets.ty(), a.columns.ty(), v.0.x.ty(), v.0.y.ty());
    let large = a.columns.bytes() + a.values.bytes() > CACHE_BYTES;
    let kernel =
        kernel!(spmv::csr::multiply[i, j, a.values.ty(), x, t, lanes, mode as usize, large]);
    stream.with_tickets(|mut scratch, tickets| {
        let helpers = (helper_blocks, piece.ilog2() as usize, scratch.take(t, helpers), tickets);
        stream.launch(kernel, blocks, BLOCK, (a, v, helpers, twins))
    })
}

/// Enough lanes to take a row of the mean length in one step.
fn lanes(stream: &Stream, a: Csr) -> usize {
    a.nnz().div_ceil(a.m * IN_FLIGHT).next_power_of_two().min(stream.device.wave)
}

/// The most entries that a wave takes without helpers. Halving it halves the wait for the slowest
/// wave and doubles the helpers' searches, hence the square root.
fn piece(a: Csr) -> usize {
    const { assert!(TICKETS * Type::C64.size() <= SCRATCH_BYTES) };
    let ordinary_row = (2 * a.nnz() / a.m).min(2 * LEAST_PIECE);
    let least = LEAST_PIECE.max(ordinary_row).max(a.nnz().div_ceil(TICKETS));
    (a.nnz() / 8).isqrt().max(least).next_power_of_two()
}

/// Blocks. There is none while a graph is capturing.
pub fn survey(stream: &Stream, a: Csr) -> Result<Option<Survey>> {
    if stream.is_capturing()? {
        return Ok(None);
    }
    let (i, j, lanes, limit) = (a.offsets.ty(), a.columns.ty(), lanes(stream, a), piece(a));
    let (twins, slots) = (Buffer::lasting(stream, i, 2 * a.m)?, Buffer::temporary(stream, j, a.m)?);
    let arguments = (a, limit, slots.array(), twins.array());
    stream.fill_bytes(slots.array(), 0xff)?;
    stream.for_each(kernel!(spmv::twins::enter[i, j, lanes]), a.m * lanes, arguments)?;

    let mut census = [0i64; 2];
    stream.with_scratch(|mut scratch| {
        let counters = scratch.take(Type::I64, census.len());
        stream.fill_bytes(counters, 0)?;
        let blocks = Stream::reduction_blocks(a.nnz());
        stream.launch(
            kernel!(spmv::twins::compare[i, j, lanes]),
            blocks,
            BLOCK,
            (arguments, counters),
        )?;
        stream.copy(counters, Array::of(&mut census), Transfer::ToHost)
    })?;
    let [heaviest_bundle, borrowed_columns] = census.map(|count| count as usize);
    Ok(Some(Survey {
        heaviest_bundle,
        twins: Survey::twins_pay(a, borrowed_columns).then_some(twins),
    }))
}

/// y = alpha A x + beta y
pub fn coo(stream: &Stream, a: Coo, conjugate: bool, v: Operands) -> Result {
    let (j, x, t, wave) = (a.rows.ty(), v.x.ty(), v.y.ty(), stream.device.wave);
    // A share's head takes a sum and a length of scratch.
    let most_shares = (SCRATCH_BYTES - 1024) / (t.size() + Type::I32.size());
    let size = (a.nnz / 16).isqrt().max(a.nnz.div_ceil(most_shares)).max(1);
    let size = size.next_multiple_of(IN_FLIGHT * wave);
    let count = a.nnz.div_ceil(size);
    let blocks = (count * wave).div_ceil(BLOCK);
    let large = a.nnz * 2 * j.size() + a.values.bytes() > CACHE_BYTES;

    stream.with_scratch(|mut scratch| {
        let shares = (count, size, scratch.take(t, count), scratch.take(Type::I32, count));
        let arguments = (a, (v, conjugate), shares);
        let start = kernel!(spmv::coo::start[j, a.values.ty(), x, t]);
        stream.launch(start, blocks.max(Stream::reduction_blocks(a.m)), BLOCK, arguments)?;
        let add_runs = kernel!(spmv::coo::add_runs[j, a.values.ty(), x, t, a.stride, large]);
        stream.launch(add_runs, blocks, BLOCK, arguments)
    })
}
