use super::repeatable::Slots;
use super::{Fixed, Operands, Survey};
use crate::operands::gpu::is_aligned;
use crate::runtime::gpu::{Argument, BLOCK, SCRATCH_BYTES, Stream, TICKETS, Words};
use crate::{Array, Buffer, Coo, Csr, Result, Transfer, Type, primitives};

/// As in `kernels/spmv/operands.hip`.
pub(crate) const IN_FLIGHT: usize = 4;

/// As in `kernels/spmv/csr.hip`, which needs a piece to hold a bundle of short rows.
const SHORT_STEPS: usize = 2;

/// Up to this length, a row that is not unusual for its matrix is never split.
const LONGEST_WHOLE_ROW: usize = 1024;

/// A matrix with more bytes than this will not stay in a GPU's last cache between products.
pub(crate) const CACHE_BYTES: usize = 32 << 20;

/// Below this many entries a matrix stays in the cache, and a survey would not repay its cost.
const LEAST_SURVEYED: usize = 1 << 22;

/// Half of what HIP can launch.
const MOST_BLOCKS: usize = (1 << 31) / BLOCK;

/// As many as are resident at once.
const COO_BLOCKS_PER_PROCESSOR: usize = 4;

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
    let (lanes, piece) = (lanes(stream, a), piece(stream, a));
    let helpers = if heaviest_bundle > piece { a.nnz().div_ceil(piece) } else { 0 };
    let helper_blocks = (helpers * stream.device.wave).div_ceil(BLOCK);
    let row_blocks = a.m.div_ceil(BLOCK / lanes);

    let (i, j, x, t) = (a.offsets.ty(), a.columns.ty(), v.0.x.ty(), v.0.y.ty());
    let (mode, depth, large) = (mode as usize, in_flight(a), is_large(a));
    let kernel =
        old_kernel!(spmv::csr::multiply[i, j, a.values.ty(), x, t, lanes, depth, mode, large]);
    stream.with_tickets(|mut scratch, tickets| {
        let shared = (piece.ilog2() as usize, scratch.take(t, helpers), tickets);
        // A loop in the kernel would cost registers, so only a huge matrix pays, with more launches.
        (0..row_blocks).step_by(MOST_BLOCKS).try_for_each(|first| {
            let helping = if first == 0 { helper_blocks } else { 0 };
            let blocks = helping + MOST_BLOCKS.min(row_blocks - first);
            stream.old_launch(kernel, blocks, BLOCK, (a, v, (helping, first, shared), twins))
        })
    })
}

/// The entries that a lane asks for at once. Narrow ones need more to keep the memory busy.
fn in_flight(a: Csr) -> usize {
    if a.values.ty() == Type::F32 && is_large(a) { 2 * IN_FLIGHT } else { IN_FLIGHT }
}

fn is_large(a: Csr) -> bool {
    a.columns.bytes() + a.values.bytes() > CACHE_BYTES
}

/// Enough lanes to take a row of the mean length in one step.
fn lanes(stream: &Stream, a: Csr) -> usize {
    a.nnz().div_ceil(a.m * in_flight(a)).next_power_of_two().min(stream.device.wave)
}

/// The most entries that a wave takes without helpers. Halving it halves the wait for the slowest
/// wave and doubles the helpers' searches, hence the square root. In the cache they cost less.
fn piece(stream: &Stream, a: Csr) -> usize {
    const { assert!(TICKETS * Type::C64.size() <= SCRATCH_BYTES) };
    let short_bundle = SHORT_STEPS * in_flight(a) * stream.device.wave;
    let ordinary_row = (2 * a.nnz() / a.m).min(LONGEST_WHOLE_ROW);
    let least = short_bundle.max(ordinary_row).max(a.nnz().div_ceil(TICKETS));
    (a.nnz() / if is_large(a) { 8 } else { 16 }).isqrt().max(least).next_power_of_two()
}

/// Blocks. There is none for a small matrix, or while a graph is capturing.
pub fn survey(stream: &Stream, a: Csr, fixed: Fixed) -> Result<Option<Survey>> {
    if a.nnz() < LEAST_SURVEYED || stream.is_capturing()? {
        return Ok(None);
    }
    let (i, j, lanes, limit) = (a.offsets.ty(), a.columns.ty(), lanes(stream, a), piece(stream, a));
    let (twins, slots) = (Buffer::lasting(stream, i, 2 * a.m)?, Buffer::temporary(stream, j, a.m)?);
    let arguments = (a, limit, slots.array(), twins.array());
    stream.fill_bytes(slots.array(), 0xff)?;
    stream.old_for_each(old_kernel!(spmv::twins::enter[i, j, lanes]), a.m * lanes, arguments)?;

    let mut census = [0i64; 2];
    stream.with_scratch(|mut scratch| {
        let counters = scratch.take(Type::I64, census.len());
        stream.fill_bytes(counters, 0)?;
        let blocks = Stream::reduction_blocks(a.nnz());
        stream.old_launch(
            old_kernel!(spmv::twins::compare[i, j, lanes]),
            blocks,
            BLOCK,
            (arguments, counters),
        )?;
        stream.copy(counters, Array::of(&mut census), Transfer::ToHost)
    })?;
    let [heaviest_bundle, borrowed_columns] = census.map(|count| count as usize);
    // Twins must save at least twice what they cost to read.
    let pays = fixed == Fixed::Pattern && borrowed_columns * j.size() >= 4 * a.offsets.bytes();
    Ok(Some(Survey { heaviest_bundle, twins: pays.then_some(twins), fixed }))
}

/// y = alpha A x + beta y
pub fn coo(stream: &Stream, a: Coo, conjugate: bool, v: Operands) -> Result {
    let (j, x, t, wave) = (a.rows.ty(), v.x.ty(), v.y.ty(), stream.device.wave);
    let (waves, processors) = (BLOCK / wave, stream.device.processors);
    // Each block takes two sums of scratch, and a ticket after the first few.
    let room = (SCRATCH_BYTES / (2 * t.size())).min(TICKETS - 128);
    let resident = processors * COO_BLOCKS_PER_PROCESSOR;
    let most_blocks = (a.nnz / 4096).max(resident).min(room);
    let share = a.nnz.div_ceil(most_blocks * waves).next_multiple_of(IN_FLIGHT * wave);
    let blocks = a.nnz.div_ceil(share * waves);

    let packed = a.stride == 1 && [a.rows, a.columns, a.values].into_iter().all(is_aligned);
    let large = a.nnz * 2 * j.size() + a.values.bytes() > CACHE_BYTES;
    let scalers = if large { 0 } else { a.m.div_ceil(8 * BLOCK).min(2 * processors) };
    if large && v.beta.is_known_zero() {
        primitives::gpu::zero(stream, v.y)?;
    } else if large && !v.beta.is_known_one() {
        primitives::gpu::scale(stream, v.beta, v.y)?;
    }
    let kernel = old_kernel!(spmv::coo::multiply[j, a.values.ty(), x, t, a.stride, packed, large]);
    stream.with_tickets(|mut scratch, tickets| {
        let plan = (scalers, share, scratch.take(t, 2 * blocks), tickets);
        stream.old_launch(kernel, scalers + blocks, BLOCK, (a, (v, conjugate), plan))
    })
}

/// The zero-based row and column of each slot.
pub fn list(stream: &Stream, a: Slots, targets: Array, sources: Array) -> Result {
    let (count, j) = (a.values.len(), a.targets.ty());
    let (i, groups) = a.offsets.map_or((j, 0), |offsets| (offsets.ty(), offsets.len() - 1));
    let sizes = (count, a.stride, a.base, a.m, a.n, a.height, groups, a.mirror);
    let arguments = (sizes, a.targets, a.sources, a.offsets, targets, sources);
    stream.old_for_each(old_kernel!(spmv::repeatable::list[i, j]), count, arguments)
}
