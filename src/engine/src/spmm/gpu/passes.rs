//! How a product that goes row by row is cut into passes, and a pass among lanes.

use crate::Order;
use crate::kernels::spmm::locality::LINE_LANES;
use crate::mixed::WIDE_SCALARS_BYTES;
use crate::operands::Format;
use crate::operands::gpu::{PACK_BYTES, is_packed};
use crate::operands::tiers::Work;
use crate::operands::tuning::THREADS;
use crate::runtime::gpu::{SCRATCH_BYTES, Stream, TICKETS};
use crate::spmm::plan::{Operands, Summation};
use crate::spmm::tuning::*;

/// The start of the scratch, where the scalars of a product may be.
pub const SCALARS_BYTES: usize = 3 * WIDE_SCALARS_BYTES;
const LINE_BYTES: usize = LINE_LANES * PACK_BYTES;

/// The columns of a pass: each of the `lanes` has `count` packs of `width`.
#[derive(Clone, Copy)]
pub struct Tile {
    pub lanes: usize,
    pub count: usize,
    pub width: usize,
}

impl Tile {
    /// A lane loads at least 16 bytes of each row of B, in as few packs as its alignment allows.
    pub fn of(Operands { alpha, a, b, c, .. }: &Operands) -> Self {
        let (sum_bytes, by_rows) = (alpha.ty().wide().size(), c.first.order == Order::RowMajor);
        // The sums of halves may fill two packs of registers, unless a lane has several rows.
        let most_bytes = if a.blocks.is_none() { 2 * PACK_BYTES } else { PACK_BYTES };
        let mut width = (PACK_BYTES / b.ty().size()).min(most_bytes / sum_bytes);
        while width > 1 && !(is_packed(b, width) && (!by_rows || is_packed(c, width))) {
            width /= 2;
        }
        let fewest = (PACK_BYTES / (width * sum_bytes)).max(1);
        // Along a column of B or C, it is neighbouring rows of A that touch neighbouring memory.
        let most_lanes = match (b.first.order, by_rows) {
            (Order::ColumnMajor, _) => 1,
            (_, false) => sum_bytes.max(8),
            (_, true) => MOST_LANES,
        };
        let packs = c.first.n.div_ceil(width);
        let packs = packs.div_ceil(packs.div_ceil(most_lanes * fewest));

        let (m, widens) = (a.format.rows(), sum_bytes > b.ty().size());
        let is_brief = by_rows
            && a.format.positions() <= BRIEF_MEAN * m
            && m.saturating_mul(packs) >= 4 * THREADS;
        let most_count = if fewest > 1 || a.blocks.is_some() {
            fewest
        } else {
            packs_each(packs, widens, is_brief)
        };
        let lanes = packs.div_ceil(most_count).next_power_of_two();
        Self { lanes, count: packs.div_ceil(lanes), width }
    }

    /// One cache line, if that would pay for an A without locality: see `kernels/spmm/locality.hip`.
    pub fn of_line(stream: &Stream, Operands { a, b, c, .. }: &Operands) -> Option<Self> {
        let (size, cache) = (b.ty().size(), CACHE_BYTES_PER_PROCESSOR * stream.device.processors);
        let (width, rows) = (PACK_BYTES / size, b.first.m);
        let suits = (b.first.n * size).saturating_mul(rows) > cache * 3 / 2
            && rows.saturating_mul(LINE_BYTES) <= MOST_CACHES * cache
            && b.first.n * size > LINE_BYTES
            && a.format.positions() >= LEAST_REUSE * rows.max(a.format.rows())
            && matches!((a.format, a.blocks, c.batch.count), (Format::Csr(_), None, 1))
            && size >= 2
            && is_packed(b, width)
            && is_packed(c, width)
            && ((b.first.ld * size) | b.first.values.address().addr()).is_multiple_of(LINE_BYTES);
        suits.then_some(Self { lanes: LINE_LANES, count: 1, width })
    }
}

/// Each pass has `sums` for a row of A, which is `height` rows of C.
#[derive(Clone, Copy)]
pub struct Passes {
    pub tile: Tile,
    pub tiles: usize,
    pub strips: usize,
    pub height: usize,
    pub sums: usize,
    pub work: Work,
}

impl Passes {
    /// Without a buffer, the parts of long rows meet in the scratch.
    pub fn of(operands: &Operands, tile: Tile, parts_bytes: Option<usize>) -> Self {
        let Operands { alpha, a, c, summation, .. } = operands;
        let (Tile { lanes, count, width }, shape) = (tile, a.shape());
        let (strips, columns) = (shape.height.div_ceil(MOST_HEIGHT), lanes * count * width);
        let (height, tiles) = (shape.height.div_ceil(strips), c.first.n.div_ceil(columns));
        let (passes, sums) = ((strips * tiles).saturating_mul(c.batch.count), height * columns);
        let parts_bytes = parts_bytes.unwrap_or(SCRATCH_BYTES - SCALARS_BYTES);
        let most_parts = (parts_bytes / (sums * alpha.ty().wide().size())).min(TICKETS) / passes;
        let whole_row = match summation {
            Summation::Sequential => usize::MAX,
            _ => SHORT_ROW / shape.width,
        };
        let work = Work {
            lanes,
            passes,
            most_parts,
            most_turns: most_turns(count * width * c.ty().size() / PACK_BYTES),
            whole_row,
            joins: a.blocks.is_none(),
        };
        Self { tile, tiles, strips, height, sums, work }
    }
}
