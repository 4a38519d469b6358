//! The host's side of `kernels/spmm/csr.hip`.

use crate::kernels::spmm::csr::HELD_BYTES;
use crate::mixed::WIDE_SCALARS_BYTES;
use crate::operands::Format;
use crate::operands::chunks::{Schedule, Work, row_bytes};
use crate::operands::gpu::{PACK_BYTES, is_packed};
use crate::runtime::gpu::{BLOCK, SCRATCH_BYTES, Stream, TICKETS};
use crate::spmm::plan::{Operands, Summation};
use crate::spmm::tuning::MOST_LANES;
use crate::{Array, Csr, Order, Result, Type};

/// The start of the scratch, where the scalars of a product may be.
const SCALARS_BYTES: usize = 2 * WIDE_SCALARS_BYTES;
/// Several times any GPU's last cache.
const LARGE_B_BYTES: usize = 256 << 20;

pub struct Launch<'a> {
    a: Csr<'a>,
    lanes: usize,
    width: usize,
    tiles: usize,
    b_row_bytes: usize,
    schedule: Schedule,
    buffer: Option<Array<'a>>,
}

impl<'a> Launch<'a> {
    /// There is none if the kernel does not take these operands.
    pub fn of(operands: &Operands<'a>, buffer: Option<Array<'a>>) -> Option<Self> {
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
        let parts_bytes = buffer.map_or(SCRATCH_BYTES - SCALARS_BYTES, Array::bytes);
        let work = Work {
            lanes,
            entry_bytes: lanes * width * b_bytes,
            passes,
            most_rows: if by_columns { HELD_BYTES / tile_bytes } else { BLOCK },
            most_parts: (parts_bytes / tile_bytes).min(TICKETS) / passes,
        };
        let (b_row_bytes, schedule) = (row_bytes(b)?, Schedule::of(a, work)?);
        Some(Self { a, lanes, width, tiles, b_row_bytes, schedule, buffer })
    }

    pub fn run(&self, stream: &Stream, operands: &Operands) -> Result {
        let Operands { alpha, a: batch, conjugate_a, b, conjugate_b, beta, c, .. } = *operands;
        let Self { a, lanes, width, tiles, b_row_bytes, ref schedule, buffer } = *self;
        let (i, j, ty) = (a.offsets.ty(), a.columns.ty(), alpha.ty());
        let (by_columns, batched) = (c.first.order == Order::ColumnMajor, c.batch.count > 1);
        let parts = schedule.parts(a);
        // a conj(b) is taken as conj(conj(a) b), so that B is never conjugated.
        let operands = argument!(spmm::csr::Operands {
            alpha,
            beta,
            a: batch,
            b,
            c,
            conjugate_a: conjugate_a != conjugate_b,
            conjugate_sum: conjugate_b,
            b_row_bytes,
            tiles,
            parts_each_pass: parts,
        });
        stream.with_tickets(|mut scratch, tickets| {
            scratch.take(Type::U8, SCALARS_BYTES);
            let len = parts * tiles * c.batch.count * lanes * width;
            let sums = buffer.map_or_else(|| scratch.take(ty, len), |buffer| buffer.first(len));
            let multiply = kernel!(spmm::csr::multiply[
                i, j, a: a.values.ty(), c: c.ty(), t: ty, lanes, width, by_columns, batched
            ](operands, schedule, meeting: argument!(spmm::csr::Meeting { sums, tickets })));
            stream.launch(schedule.blocks(), BLOCK, multiply)
        })
    }
}
