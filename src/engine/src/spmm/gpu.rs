mod csr;
pub mod custom;

use super::plan::{Extras, Operands, SortedCopy, Summation};
use super::tuning::{HUNTERS_PER_PROCESSOR, MOST_HEIGHT, MOST_LANES, SCATTER_STEPS};
use crate::kernels::spmm::gather::LONG_ROW_LANES;
use crate::kernels::spmm::prepare::{COPY_COLUMNS, COPY_ROWS};
use crate::mixed::WIDE_SCALARS_BYTES;
use crate::operands::gpu::{PACK_BYTES, is_aligned, is_packed, parameters, spans};
use crate::operands::{Batched, DenseBatch, Format, Sparse};
use crate::runtime::gpu::{BLOCK, Stream};
use crate::{Base, Context, Coo, Csr, Dense, Order, Result, Scalar, Storage, Type, primitives};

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

/// C = alpha A B + beta C, for an untransposed A.
pub fn gather(stream: &Stream, operands: &Operands, extras: Extras) -> Result {
    match operands.a.format {
        Format::Coo(a) => coo(stream, a, operands, extras),
        _ => row_by_row(stream, operands, extras),
    }
}

fn row_by_row(stream: &Stream, operands: &Operands, extras: Extras) -> Result {
    let operands =
        &Operands { b: operands.b.thin_as_rows(), c: operands.c.thin_as_rows(), ..*operands };
    let by_rows = Operands { b: extras.b.unwrap_or(operands.b), ..*operands };
    let launch = csr::Launch::of(&by_rows, extras.parts);
    if launch.is_none() && operands.a.blocks.is_none() {
        return gather_in_place(stream, operands);
    }
    if let Some(to) = extras.b {
        let members = if to.batch.stride == 0 { 1 } else { to.batch.count };
        let Dense { m, n, .. } = to.first;
        let threads = m.div_ceil(COPY_ROWS) * n.div_ceil(COPY_COLUMNS) * members * BLOCK;
        let copy = kernel!(spmm::prepare::copy_by_rows[b: to.ty()](from: operands.b, to, members));
        stream.for_each(threads, copy)?;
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
    let members = c.batch.count;
    let items = c.first.m / 16 * c.first.n.div_ceil(64) * members;
    let blocks_each = a.format.positions() / a.format.rows();
    let sharers = 1usize << (TEAMS / items).min(blocks_each / 2).clamp(1, BLOCK / 32).ilog2();

    let (format, i, j, a_type) = parameters(&a);
    let multiply = kernel!(spmm::tiles::multiply[format, i, j, a: a_type, c: c.ty()](
        alpha, beta, matrices: a, shape: a, bs: b, cs: c, members, sharers
    ));
    stream.for_each((items * sharers).saturating_mul(32), multiply)
}

/// C = alpha A B + beta C for COO. A first kernel finds whether its rows are in order, and hands
/// alpha to the product that suits. The other gets zero.
fn coo(stream: &Stream, coo: Coo, operands: &Operands, extras: Extras) -> Result {
    let Operands { alpha, a, .. } = *operands;
    stream.with_tickets(|mut scratch, tickets| {
        scratch.take(Type::U8, WIDE_SCALARS_BYTES);
        let alphas = scratch.take(alpha.ty(), 2);
        let (patterns, offsets) = (a.patterns(), extras.offsets);
        let check = kernel!(spmm::prepare::check_order[
            j: coo.rows.ty(), a: coo.values.ty(), t: alpha.ty()
        ](matrices: a, patterns, offsets, alpha, alphas, ticket: tickets));
        let work = (coo.nnz + 8 * coo.m).saturating_mul(patterns);
        stream.launch(Stream::reduction_blocks(work), BLOCK, check)?;

        let [sorted, unsorted] = [0, 1].map(|k| Scalar::Device(alphas.slice(k..k + 1)));
        let mut rows = a;
        if let (Some(offsets), 1) = (extras.offsets, coo.stride) {
            let Coo { m, n, columns, values, base, .. } = coo;
            let offsets = offsets.first(m + 1);
            rows.format = Format::Csr(Csr { m, n, offsets, columns, values, base });
            rows.batch.offsets_stride = if a.patterns() > 1 { m + 1 } else { 0 };
        }
        row_by_row(stream, &Operands { alpha: sorted, a: rows, ..*operands }, extras)?;
        scatter(stream, &Operands { alpha: unsorted, ..*operands })
    })
}

/// One member of op(A) in CSR. The sort is stable, so a row's entries keep their stored order.
pub fn sorted_copy<'a>(
    ctx: &Context,
    SortedCopy { a: copy, columns, order, sorter }: SortedCopy<'a>,
    a: &Sparse,
    member: usize,
) -> Result<Sparse<'a>> {
    let (stream, rows) = (ctx.start_work()?.expect("only a GPU sorts"), copy.columns);
    let ((format, i, j, ty), (threads, spans)) = (parameters(a), spans(&stream, a, 1));
    let list = kernel!(spmm::prepare::list_entries[format, i, j, a: ty](
        matrices: *a, member, transposed: a.transposed, m: copy.m, spans, rows, columns,
        positions: order
    ));
    stream.for_each(threads, list)?;
    sorter.sort(ctx, rows, order, copy.m)?;
    primitives::indices_to_offsets(ctx, rows, Base::Zero, copy.offsets, Base::Zero)?;
    primitives::gather(ctx, columns, order, Base::Zero, copy.columns)?;
    primitives::gather(ctx, a.member(member).values(), order, Base::Zero, copy.values)?;
    Sparse::new(Batched::single(Storage::Csr(copy)))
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
    // a conj(b) is taken as conj(conj(a) b), so that B is never conjugated.
    let product = argument!(spmm::gather::Product {
        alpha,
        beta,
        a,
        shape: a,
        b,
        c,
        conjugate_a: conjugate_a != conjugate_b,
        conjugate_sum: conjugate_b,
        c_is_packed: is_packed(&c, width),
    });
    let gather = kernel!(spmm::gather::gather[
        format, i, j, a: a_type, b: b.ty(), c: c.ty(), t: alpha.ty(), lanes, width, packed,
        blocked: a.blocks.is_some(), height
    ](product, schedule: argument!(spmm::gather::Schedule { members, hunters, longest })));
    stream.for_each((hunters + blocks).saturating_mul(BLOCK), gather)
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
    let ((format, i, j, a_type), (threads, spans)) = (parameters(&a), spans(stream, &a, passes));
    let scatter = kernel!(spmm::scatter::scatter[
        format, i, j, a: a_type, b: b.ty(), c: c.ty(), t: alpha.ty(), lanes, width
    ](
        scalar: alpha, matrices: a, bs: b, cs: c, transposed: a.transposed, conjugate_a,
        conjugate_b, spans, tile_width, members
    ));
    stream.for_each(threads, scatter)
}
