//! The host's side of `kernels/spmm/csr.hip`.

use super::MOST_LANES;
use crate::mixed::WIDE_SCALARS_BYTES;
use crate::operands::Format;
use crate::operands::chunks::{LEAST_PIECE, Schedule, Work, row_bytes};
use crate::operands::gpu::{PACK_BYTES, is_packed};
use crate::runtime::gpu::{BLOCK, SCRATCH_BYTES, Stream, TICKETS};
use crate::spmm::{Operands, Summation};
use crate::{Array, Csr, Order, Result, Type, Workspace};

/// The start of the scratch, where the scalars of a product may be.
const SCALARS_BYTES: usize = 2 * WIDE_SCALARS_BYTES;
/// As in the kernel: the shared memory for rows of a column-major C.
const HELD_BYTES: usize = 16 << 10;
/// Several times any GPU's last cache.
const LARGE_B_BYTES: usize = 256 << 20;
/// With this much for their sums, the parts of long rows no longer outlast the rest of a launch.
const MOST_PARTS_BYTES: usize = 1 << 20;

/// Room for a row of sums to each piece of A, if that is much more than the scratch holds.
pub fn plan_parts<'a>(workspace: &mut Workspace<'a>, operands: &Operands) -> Option<Array<'a>> {
    let Operands { alpha, a, c, .. } = operands;
    let (ty, pieces) = (alpha.ty().wide(), a.format.positions() / LEAST_PIECE);
    let sums = pieces.saturating_mul(c.first.n).saturating_mul(c.batch.count);
    let splits = matches!((a.format, a.blocks), (Format::Csr(_) | Format::Coo(_), None));
    (splits && sums > 2 * SCRATCH_BYTES / ty.size())
        .then(|| workspace.take(ty, MOST_PARTS_BYTES / ty.size()))
}

pub struct Launch<'a> {
    a: Csr<'a>,
    lanes: usize,
    width: usize,
    tiles: usize,
    b_row_bytes: usize,
    schedule: Schedule,
    room: Option<Array<'a>>,
}

impl<'a> Launch<'a> {
    /// There is none if the kernel does not take these operands. `room` comes from [`plan_parts`].
    pub fn of(operands: &Operands<'a>, room: Option<Array<'a>>) -> Option<Self> {
        let Operands { alpha, a, b, c, summation, .. } = operands;
        let (Format::Csr(a), None, Order::RowMajor) = (a.format, a.blocks, b.first.order) else {
            return None;
        };
        let (n, sum_bytes, b_bytes) = (c.first.n, alpha.ty().size(), b.first.values.ty().size());
        let by_columns = c.first.order == Order::ColumnMajor;
        if *summation == Summation::Sequential || n >= 1 << 31 {
            return None;
        }
        if !by_columns {
            row_bytes(c)?;
        }

        // A thread's sums may fill two packs of registers.
        let mut width = (PACK_BYTES / b_bytes).min(2 * PACK_BYTES / sum_bytes);
        while width > 1 && !(is_packed(b, width) && (by_columns || is_packed(c, width))) {
            width /= 2;
        }
        // Narrower tiles hold more rows: of a column-major C in shared memory, and of a large B in
        // the cache. That outweighs reading A again if its rows are short.
        let waits_for_b = b.first.values.bytes() > LARGE_B_BYTES && a.nnz() <= 16 * a.m;
        let narrow = (by_columns || waits_for_b) && width > 1;
        let most_lanes = if narrow { MOST_LANES / 2 } else { MOST_LANES };
        let lanes = n.div_ceil(width).next_power_of_two().min(most_lanes);
        let (tiles, tile_bytes) = (n.div_ceil(lanes * width), lanes * width * sum_bytes);
        let passes = tiles.saturating_mul(c.batch.count);
        let parts_bytes = room.map_or(SCRATCH_BYTES - SCALARS_BYTES, Array::bytes);
        let work = Work {
            lanes,
            entry_bytes: lanes * width * b_bytes,
            passes,
            most_rows: if by_columns { HELD_BYTES / tile_bytes } else { BLOCK },
            most_parts: (parts_bytes / tile_bytes).min(TICKETS) / passes,
        };
        let (b_row_bytes, schedule) = (row_bytes(b)?, Schedule::of(a, work)?);
        Some(Self { a, lanes, width, tiles, b_row_bytes, schedule, room })
    }

    pub fn run(&self, stream: &Stream, operands: &Operands) -> Result {
        let Operands { alpha, a: batch, conjugate_a, b, conjugate_b, beta, c, .. } = *operands;
        let Self { a, lanes, width, tiles, b_row_bytes, ref schedule, room } = *self;
        let (i, j, ty) = (a.offsets.ty(), a.columns.ty(), alpha.ty());
        let (by_columns, batched) = (c.first.order == Order::ColumnMajor, c.batch.count > 1);
        let kernel = old_kernel!(spmm::csr::multiply[
            i, j, a.values.ty(), c.first.values.ty(), ty, lanes, width, by_columns, batched
        ]);
        // a conj(b) is taken as conj(conj(a) b), so that B is never conjugated.
        let (conjugates, parts) = ((conjugate_a != conjugate_b, conjugate_b), schedule.parts(a));
        let product = (alpha, beta, batch, b, c, conjugates, b_row_bytes, tiles, parts);
        stream.with_tickets(|mut scratch, tickets| {
            scratch.take(Type::U8, SCALARS_BYTES);
            let len = parts * tiles * c.batch.count * lanes * width;
            let sums = room.map_or_else(|| scratch.take(ty, len), |room| room.first(len));
            stream.old_launch(
                kernel,
                schedule.blocks(),
                BLOCK,
                (product, schedule, (sums, tickets)),
            )
        })
    }
}
