mod csr;
pub mod custom;

pub use self::csr::plan_parts;
use super::{Extras, Operands, Summation};
use crate::mixed::WIDE_SCALARS_BYTES;
use crate::operands::gpu::{PACK_BYTES, is_aligned, is_packed, parameters, spans};
use crate::operands::{Batched, DenseBatch, Format, Sparse};
use crate::runtime::gpu::{BLOCK, Stream};
use crate::{Array, Coo, Csr, Dense, Order, Result, Scalar, Type, Workspace};

/// The rows and columns that a block of `copy_by_rows` takes at a time.
const COPY_TILE: (usize, usize) = (128, 32);
/// The most threads that share a row of A.
const MOST_LANES: usize = 32;
/// The most rows of a block that one thread sums.
const MOST_HEIGHT: usize = 4;
/// As in `kernels/spmm/gather.hip`.
const LONG_ROW_LANES: usize = 4;
const HUNTERS_PER_PROCESSOR: usize = 4;
/// The additions that one lane of `scatter` makes for each entry.
const SCATTER_STEPS: usize = 16;

/// How `gather` deals out the columns of B and C.
struct Tile {
    lanes: usize,
    width: usize,
    packed: bool,
}

impl Tile {
    /// Neighbouring lanes read neighbouring memory: along a row of a row-major B, and otherwise in
    /// neighbouring rows of A, whose columns tend to be neighbours too.
    fn of(b: &DenseBatch, sum: Type, height: usize) -> Self {
        // A thread's sums may fill two packs of registers in each row, unless it has many rows.
        let packs = if height < MOST_HEIGHT { 2 } else { 1 };
        let (n, most) = (b.first.n, packs * PACK_BYTES / sum.size());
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
    /// The entries and the blocks that are enough where the rows alone cannot fill a GPU.
    const FEW_ROWS: (usize, usize) = (128, 48);

    let a = operands.a.format;
    let width = operands.a.shape().width;
    let is_ell = matches!(a, Format::Ell(_) | Format::EllRows(_));
    let has_few_rows = a.rows().saturating_mul(threads_per_row) < THREADS / 8;
    if operands.summation == Summation::Sequential || (is_ell && !has_few_rows) {
        return i64::MAX as usize;
    }
    if has_few_rows {
        return if width == 1 { FEW_ROWS.0 } else { FEW_ROWS.1 };
    }
    let unusual = (4 * a.positions() / a.rows() * width).clamp(TERMS.0, TERMS.1).div_ceil(width);
    unusual.max(a.positions().saturating_mul(threads_per_row) / THREADS)
}

/// C = alpha A B + beta C, row by row.
pub fn gather(stream: &Stream, operands: &Operands, extras: Extras) -> Result {
    let room = extras.b;
    let operands =
        &Operands { b: operands.b.thin_as_rows(), c: operands.c.thin_as_rows(), ..*operands };
    let by_rows = Operands { b: room.unwrap_or(operands.b), ..*operands };
    let launch = csr::Launch::of(&by_rows, extras.parts);
    if launch.is_none() && operands.a.blocks.is_none() {
        return gather_in_place(stream, operands);
    }
    if let Some(room) = room {
        let members = if room.batch.stride == 0 { 1 } else { room.batch.count };
        let Dense { m, n, values, .. } = room.first;
        let threads = m.div_ceil(COPY_TILE.0) * n.div_ceil(COPY_TILE.1) * members * BLOCK;
        let kernel = old_kernel!(spmm::prepare::copy_by_rows[values.ty()]);
        stream.old_for_each(kernel, threads, (operands.b, room, members))?;
    }
    match launch {
        Some(launch) => launch.run(stream, &by_rows),
        None if has_tiles(&by_rows) => multiply_tiles(stream, &by_rows),
        None => gather_in_place(stream, &by_rows),
    }
}

/// Whether `kernels/spmm/tiles.hip` takes these operands.
fn has_tiles(Operands { a, b, c, .. }: &Operands) -> bool {
    let (shape, values) = (a.shape(), a.format.values());
    matches!(values.ty(), Type::F16 | Type::BF16)
        && [shape.height, shape.width].iter().all(|size| size.is_multiple_of(16))
        && c.first.m.is_multiple_of(shape.height)
        && b.first.m.is_multiple_of(shape.width)
        && a.block_strides().1 == 1
        && is_aligned(values)
        && a.batch.stride.is_multiple_of(8)
        && is_packed(b, 8)
}

fn multiply_tiles(stream: &Stream, operands: &Operands) -> Result {
    /// About the teams that a large GPU runs at once, twice over.
    const TEAMS: usize = 1 << 13;
    let Operands { alpha, a, b, beta, c, .. } = *operands;
    let (shape, members) = (a.shape(), c.batch.count);
    let items = c.first.m / 16 * c.first.n.div_ceil(64) * members;
    let blocks_each = a.format.positions() / a.format.rows();
    let sharers = 1usize << (TEAMS / items).min(blocks_each / 2).clamp(1, BLOCK / 32).ilog2();

    let (format, i, j, a_type) = parameters(&a);
    stream.old_for_each(
        old_kernel!(spmm::tiles::multiply[format, i, j, a_type, c.first.values.ty()]),
        (items * sharers).saturating_mul(32),
        (alpha, beta, a, (shape.height, shape.width, a.block_strides()), b, c, members, sharers),
    )
}

/// Room for B in rows of whole packs, if it is column-major and has rows that are read twice.
pub fn plan_copy_of_b<'a>(
    workspace: &mut Workspace<'a>,
    Operands { a, b, c, .. }: &Operands,
) -> Option<DenseBatch<'a>> {
    let (Dense { m, n, order, values, .. }, mut batch) = (b.first, b.batch);
    let members = if batch.stride == 0 { 1 } else { batch.count };
    let reads = (a.format.positions() * a.shape().width).saturating_mul(c.batch.count);
    (order == Order::ColumnMajor && n > 1 && reads >= m.saturating_mul(members)).then(|| {
        let n = n.next_multiple_of(n.next_power_of_two().min(PACK_BYTES / values.ty().size()));
        let len = m.saturating_mul(n);
        let values = workspace.take(values.ty(), len.saturating_mul(members));
        batch.stride = if members > 1 { len } else { 0 };
        Batched { first: Dense { m, n, ld: n, order: Order::RowMajor, values }, batch }
    })
}

/// C = alpha A B + beta C for COO. A first kernel finds whether its rows are in order, and hands
/// alpha to the product that suits. The other gets zero.
pub fn coo(stream: &Stream, operands: &Operands, extras: Extras) -> Result {
    let (Operands { alpha, a, .. }, Format::Coo(coo)) = (*operands, operands.a.format) else {
        unreachable!("only COO's order is in doubt")
    };
    stream.with_tickets(|mut scratch, tickets| {
        scratch.take(Type::U8, WIDE_SCALARS_BYTES);
        let alphas = scratch.take(alpha.ty(), 2);
        let kernel =
            old_kernel!(spmm::prepare::survey_order[coo.rows.ty(), coo.values.ty(), alpha.ty()]);
        let work = (coo.nnz + 8 * coo.m).saturating_mul(a.patterns());
        let arguments = (a, a.patterns(), extras.offsets, alpha, alphas, tickets);
        stream.old_launch(kernel, Stream::reduction_blocks(work), BLOCK, arguments)?;

        let [sorted, unsorted] = [0, 1].map(|k| Scalar::Device(alphas.slice(k..k + 1)));
        let mut rows = a;
        if let (Some(offsets), 1) = (extras.offsets, coo.stride) {
            let Coo { m, n, columns, values, base, .. } = coo;
            let offsets = offsets.first(m + 1);
            rows.format = Format::Csr(Csr { m, n, offsets, columns, values, base });
            rows.batch.offsets_stride = if a.patterns() > 1 { m + 1 } else { 0 };
        }
        gather(stream, &Operands { alpha: sorted, a: rows, ..*operands }, extras)?;
        scatter(stream, &Operands { alpha: unsorted, ..*operands })
    })
}

/// Writes the row and column in op(A) of each position of a member, and the position itself. One
/// that holds no entry gets row `m`.
pub fn list_entries(
    stream: &Stream,
    a: &Sparse,
    member: usize,
    m: usize,
    [rows, columns, positions]: [Array; 3],
) -> Result {
    let ((format, i, j, ty), spans) = (parameters(a), spans(stream, a, 1));
    stream.old_for_each(
        old_kernel!(spmm::prepare::list_entries[format, i, j, ty]),
        spans.0 * stream.device.wave,
        (a, member, a.transposed, m, spans, rows, columns, positions),
    )
}

/// For every format and layout.
fn gather_in_place(stream: &Stream, operands: &Operands) -> Result {
    let Operands { alpha, a, conjugate_a, b, conjugate_b, beta, c, .. } = *operands;
    let shape = a.shape();
    let strips = shape.height.div_ceil(MOST_HEIGHT);
    let (height, members) = (shape.height.div_ceil(strips), c.batch.count);
    let Tile { lanes, width, packed } = Tile::of(&b, alpha.ty(), height);
    let passes = |lanes: usize| c.first.n.div_ceil(lanes * width) * members;

    let longest = longest_row(operands, lanes * strips * passes(lanes));
    let positions = a.format.positions();
    let probes = if positions > longest { positions.div_ceil(longest) } else { 0 };
    let hunters = (probes * strips * passes(lanes.min(LONG_ROW_LANES)))
        .div_ceil(4)
        .min(stream.device.processors * HUNTERS_PER_PROCESSOR);
    let blocks = (a.format.rows() * strips).div_ceil(BLOCK / lanes) * passes(lanes);
    let (hunters, blocks) = match a.format {
        Format::Csr(_) | Format::Coo(_) => (hunters, blocks),
        Format::Ell(a) | Format::EllRows(a) if a.width > longest => {
            (a.m * strips * passes(lanes.min(LONG_ROW_LANES)), 0)
        }
        Format::Ell(_) | Format::EllRows(_) => (0, blocks),
    };

    let (format, i, j, a_type) = parameters(&a);
    let (b_type, c_type, blocked) = (b.first.values.ty(), c.first.values.ty(), a.blocks.is_some());
    // a conj(b) is taken as conj(conj(a) b), so that B is never conjugated.
    let flags = (conjugate_a != conjugate_b, conjugate_b, is_packed(&c, width));
    let product = (alpha, beta, a, (shape.height, shape.width, a.block_strides()), b, c, flags);
    let ty = alpha.ty();
    stream.old_for_each(
        old_kernel!(spmm::gather::gather[
            format, i, j, a_type, b_type, c_type, ty, lanes, width, packed, blocked, height
        ]),
        (hunters + blocks).saturating_mul(BLOCK),
        (product, (members, hunters, longest)),
    )
}

pub fn scatter(stream: &Stream, operands: &Operands) -> Result {
    let Operands { alpha, a, conjugate_a, b, conjugate_b, c, .. } = *operands;
    let pack = PACK_BYTES / c.first.values.ty().size();
    let width = if is_packed(&b, pack) && is_packed(&c, pack) { pack } else { 1 };
    let lanes = match c.first.order {
        Order::RowMajor => (c.first.n / width).next_power_of_two().min(MOST_LANES),
        Order::ColumnMajor => 1,
    };
    let (tile_width, members) = (lanes * width * SCATTER_STEPS, c.batch.count);
    let passes = c.first.n.div_ceil(tile_width) * members;
    let spans = spans(stream, &a, passes);

    let (format, i, j, a_type) = parameters(&a);
    let (b_type, c_type) = (b.first.values.ty(), c.first.values.ty());
    stream.old_for_each(
        old_kernel!(spmm::scatter::scatter[format, i, j, a_type, b_type, c_type, alpha.ty(), lanes, width]),
        (spans.0 * stream.device.wave).saturating_mul(passes),
        (alpha, a, b, c, (a.transposed, conjugate_a, conjugate_b), spans, tile_width, members),
    )
}

pub fn scale(stream: &Stream, beta: Scalar, c: DenseBatch) -> Result {
    let kernel = old_kernel!(spmm::scatter::scale[c.first.values.ty(), beta.ty()]);
    let members = c.batch.count;
    stream.old_for_each(kernel, c.first.m * c.first.n * members, (beta, c.by_lines(), members))
}
