use super::operands::operands;
use crate::kernels::spmv::csr::Mode;
use crate::runtime::gpu::{BLOCK, Stream};
use crate::spmv::plan::{Fixed, Method, Operands};
use crate::spmv::tuning::{LEAST_ANALYSED, MOST_BLOCKS, in_flight, is_large, lanes, piece};
use crate::{Array, Buffer, Csr, Result, Transfer, Type};

/// y = alpha A x + beta y
pub fn gather(
    stream: &Stream,
    a: Csr,
    conjugate: bool,
    v: Operands,
    method: Option<&Method>,
) -> Result {
    let (heaviest, twins) = match method {
        Some(Method::Bundles { heaviest, twins }) => (*heaviest, twins.as_ref().map(Buffer::array)),
        _ => (a.nnz(), None),
    };
    let mode = if twins.is_some() { Mode::GatherByTwins } else { Mode::Gather };
    walk_rows(stream, mode, a, (v, conjugate), heaviest, twins)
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
    (v, conjugate): (Operands, bool),
    heaviest_bundle: usize,
    twins: Option<Array>,
) -> Result {
    let (lanes, piece) = (lanes(stream, a), piece(stream, a));
    let helpers = if heaviest_bundle > piece { a.nnz().div_ceil(piece) } else { 0 };
    let helper_blocks = (helpers * stream.device.wave).div_ceil(BLOCK);
    let row_blocks = a.m.div_ceil(BLOCK / lanes);

    let (i, j, x, t) = (a.offsets.ty(), a.columns.ty(), v.x.ty(), v.y.ty());
    let (depth, large, v) = (in_flight(a), is_large(a), operands(v, conjugate));
    stream.with_tickets(|mut scratch, tickets| {
        let (piece_bits, sums) = (piece.ilog2() as usize, scratch.take(t, helpers));
        // A loop in the kernel would cost registers, so only a huge matrix pays, with more launches.
        (0..row_blocks).step_by(MOST_BLOCKS).try_for_each(|earlier| {
            let blocks = if earlier == 0 { helper_blocks } else { 0 };
            let helpers =
                argument!(spmv::csr::Helpers { blocks, earlier, piece_bits, sums, tickets });
            let kernel = kernel!(spmv::csr::multiply
                [i, j, a: a.values.ty(), x, t, lanes, depth, mode, large](a, v, helpers, twins));
            stream.launch(blocks + MOST_BLOCKS.min(row_blocks - earlier), BLOCK, kernel)
        })
    })
}

/// Blocks. There is none for a small matrix, or while a graph is capturing.
pub fn analyse(stream: &Stream, a: Csr, fixed: Fixed) -> Result<Option<Method>> {
    if a.nnz() < LEAST_ANALYSED || stream.is_capturing()? {
        return Ok(None);
    }
    let (i, j, lanes, limit) = (a.offsets.ty(), a.columns.ty(), lanes(stream, a), piece(stream, a));
    let (kept, slots) = (Buffer::lasting(stream, i, 2 * a.m)?, Buffer::temporary(stream, j, a.m)?);
    let (slots, twins) = (slots.array(), kept.array());
    stream.fill_bytes(slots, 0xff)?;
    stream
        .for_each(a.m * lanes, kernel!(spmv::twins::enter[i, j, lanes](a, limit, slots, twins)))?;

    let mut counts = [0i64; 2];
    stream.with_scratch(|mut scratch| {
        let census = scratch.take(Type::I64, counts.len());
        stream.fill_bytes(census, 0)?;
        let kernel = kernel!(spmv::twins::compare[i, j, lanes](a, limit, slots, twins, census));
        stream.launch(Stream::reduction_blocks(a.nnz()), BLOCK, kernel)?;
        stream.copy(census, Array::of(&mut counts), Transfer::ToHost)
    })?;
    let [heaviest, borrowed_columns] = counts.map(|count| count as usize);
    // Twins must save at least twice what they cost to read.
    let pays = fixed == Fixed::Pattern && borrowed_columns * j.size() >= 4 * a.offsets.bytes();
    Ok(Some(Method::Bundles { heaviest, twins: pays.then_some(kept) }))
}
