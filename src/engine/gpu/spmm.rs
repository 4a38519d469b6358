use super::operands::{PACK_BYTES, is_packed, parameters, spans};
use super::{BLOCK, Stream};
use crate::ops::operands::{DenseBatch, Format};
use crate::ops::spmm::{Operands, Summation};
use crate::{Order, Result, Scalar, Type};

/// The most threads that share a row of A.
const MOST_LANES: usize = 32;
/// The most rows of a block that one thread sums.
const MOST_HEIGHT: usize = 4;
/// As in `kernels/spmm/gather.hip`.
const LONG_ROW_LANES: usize = 4;
const HUNTERS_PER_PROCESSOR: usize = 4;
/// The columns of C that one lane of `scatter` adds to, for each entry.
const SCATTER_COLUMNS: usize = 16;

/// How `gather` deals out the columns of B and C.
struct Tile {
    lanes: usize,
    width: usize,
    packed: bool,
}

impl Tile {
    /// Neighbouring lanes read neighbouring memory: along a row of a row-major B, and otherwise in
    /// neighbouring rows of A, whose columns tend to be neighbours too.
    fn of(b: &DenseBatch, sum: Type) -> Self {
        // A thread's sums may fill two packs of registers.
        let (n, most) = (b.first.n, 2 * PACK_BYTES / sum.size());
        if b.first.order == Order::ColumnMajor {
            return Self { lanes: 1, width: n.next_power_of_two().min(most), packed: false };
        }
        let width = n.next_power_of_two().min(most).min(PACK_BYTES / b.first.values.ty().size());
        let lanes = n.div_ceil(width).next_power_of_two().min(MOST_LANES);
        Self { lanes, width, packed: is_packed(b, width) }
    }
}

/// The most entries or blocks that a row may have before a whole block of threads takes it.
///
/// That pays once a row would outlast the rest of the launch, and is far from the usual length. The
/// limit does not depend on the device, since it decides how sums round.
fn longest_row(operands: &Operands, threads_per_row: usize) -> usize {
    /// About twice the threads that a large GPU runs at once.
    const THREADS: usize = 1 << 19;
    /// Fewer terms would leave most of a block idle, and more than the second always keep it busy.
    const TERMS: (usize, usize) = (256, 1024);

    let a = operands.a.format;
    if operands.summation == Summation::Sequential
        || matches!(a, Format::Ell(_) | Format::EllRows(_))
    {
        return i64::MAX as usize;
    }
    let width = operands.a.shape().width;
    let unusual = (4 * a.positions() / a.rows() * width).clamp(TERMS.0, TERMS.1).div_ceil(width);
    unusual.max(a.positions().saturating_mul(threads_per_row) / THREADS)
}

pub fn gather(stream: &Stream, operands: &Operands) -> Result {
    let Operands { alpha, a, conjugate_a, b, conjugate_b, beta, c, .. } = *operands;
    let (Tile { lanes, width, packed }, shape) = (Tile::of(&b, alpha.ty()), a.shape());
    let strips = shape.height.div_ceil(MOST_HEIGHT);
    let (height, members) = (shape.height.div_ceil(strips), c.batch.count);
    let passes = |lanes: usize| c.first.n.div_ceil(lanes * width) * members;

    let longest = longest_row(operands, lanes * strips * passes(lanes));
    let positions = a.format.positions();
    let probes = if positions > longest { positions.div_ceil(longest) } else { 0 };
    let hunters = (probes * strips * passes(lanes.min(LONG_ROW_LANES)))
        .div_ceil(4)
        .min(stream.device.processors * HUNTERS_PER_PROCESSOR);
    let blocks = (a.format.rows() * strips).div_ceil(BLOCK / lanes) * passes(lanes);

    let (format, i, j, a_type) = parameters(&a);
    let (b_type, c_type, blocked) = (b.first.values.ty(), c.first.values.ty(), a.blocks.is_some());
    // a conj(b) is taken as conj(conj(a) b), so that B is never conjugated.
    let flags = (conjugate_a != conjugate_b, conjugate_b, is_packed(&c, width));
    let product = (alpha, beta, a, (shape.height, shape.width, a.block_strides()), b, c, flags);
    let ty = alpha.ty();
    stream.for_each(
        kernel!(spmm::gather::gather[
            format, i, j, a_type, b_type, c_type, ty, lanes, width, packed, blocked, height
        ]),
        (hunters + blocks).saturating_mul(BLOCK),
        (product, (members, hunters, longest)),
    )
}

pub fn scatter(stream: &Stream, operands: &Operands) -> Result {
    let Operands { alpha, a, conjugate_a, b, conjugate_b, c, .. } = *operands;
    let lanes = match c.first.order {
        Order::RowMajor => c.first.n.next_power_of_two().min(MOST_LANES),
        Order::ColumnMajor => 1,
    };
    let (tile_width, members) = (lanes * SCATTER_COLUMNS, c.batch.count);
    let passes = c.first.n.div_ceil(tile_width) * members;
    let spans = spans(stream, &a, passes);

    let (format, i, j, a_type) = parameters(&a);
    let (b_type, c_type) = (b.first.values.ty(), c.first.values.ty());
    stream.for_each(
        kernel!(spmm::scatter::scatter[format, i, j, a_type, b_type, c_type, alpha.ty(), lanes]),
        (spans.0 * stream.device.wave).saturating_mul(passes),
        (alpha, a, b, c, (a.transposed, conjugate_a, conjugate_b), spans, tile_width, members),
    )
}

pub fn scale(stream: &Stream, beta: Scalar, c: DenseBatch) -> Result {
    let kernel = kernel!(spmm::scatter::scale[c.first.values.ty(), beta.ty()]);
    let members = c.batch.count;
    stream.for_each(kernel, c.first.m * c.first.n * members, (beta, c.by_lines(), members))
}
