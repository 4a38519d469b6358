use super::plan::Operands;
use crate::kernels::operands::chunks::DEPTH;
use crate::operands::Format;
use crate::operands::chunks::{Schedule, Work, row_bytes};
use crate::operands::gpu::{PACK_BYTES, is_packed, parameters, spans};
use crate::runtime::gpu::{BLOCK, Stream};
use crate::{Order, Result};

/// Enough for a cache line of packs. Each lane holds a partial sum for every lane's entry.
const MOST_LANES: usize = 8;

pub fn sample(stream: &Stream, operands: &Operands) -> Result {
    by_rows(stream, operands).unwrap_or_else(|| by_entries(stream, operands))
}

/// For CSR, and an X and Y whose rows are made of a few packs or more.
fn by_rows(stream: &Stream, operands: &Operands) -> Option<Result> {
    let Operands { alpha, x, y, conjugate_x, conjugate_sum, beta, c } = *operands;
    let (Format::Csr(a), None) = (c.format, c.blocks) else { return None };
    let (ty, members) = (x.first.values.ty(), c.batch.count);
    let width = PACK_BYTES / ty.size();
    let packs = x.first.n / width;
    if !(DEPTH..1 << 27).contains(&packs) || !is_packed(&x, width) || !is_packed(&y, width) {
        return None;
    }
    let (lanes, each, at_once) = match packs {
        4 | 8 => (packs, 1usize, true),
        16 | 32 | 64 => (packs / 2, 2, true),
        _ if packs.is_multiple_of(64) => (32, 2, false),
        _ => (MOST_LANES, 1, false),
    };
    let entry_bytes = packs * PACK_BYTES;
    let work =
        Work { lanes, entry_bytes, passes: members, most_rows: BLOCK, most_parts: usize::MAX };
    let schedule = &Schedule::of(a, work)?;
    let product = argument!(sddmm::csr::Product {
        alpha,
        beta,
        xs: x,
        ys: y,
        cs: c,
        conjugate_x,
        conjugate_sum,
        x_row_bytes: row_bytes(&x)?,
        y_row_bytes: row_bytes(&y)?,
    });
    let (_, i, j, c) = parameters(&c);
    let sample = kernel!(sddmm::csr::sample[
        i, j, x: ty, c, t: alpha.ty(), lanes, packs: each, at_once, batched: members > 1
    ](product, schedule));
    Some(stream.launch(schedule.blocks(), BLOCK, sample))
}

fn by_entries(stream: &Stream, operands: &Operands) -> Result {
    let Operands { alpha, x, y, conjugate_x, conjugate_sum, beta, c } = *operands;
    let (x_type, y_type) = (x.first.values.ty(), y.first.values.ty());
    let pack = PACK_BYTES / y_type.size();
    let width = if is_packed(&x, pack) && is_packed(&y, pack) { pack } else { 1 };
    // Neighbouring entries share rows of X, so Y's layout decides which way the lanes lie.
    let lanes = match y.first.order {
        Order::RowMajor => (y.first.n / width).next_power_of_two().min(MOST_LANES),
        Order::ColumnMajor => 1,
    };

    let ((format, i, j, c_type), members) = (parameters(&c), c.batch.count);
    let ((threads, spans), blocked) = (spans(stream, &c, members), c.blocks.is_some());
    let sample = kernel!(sddmm::entries::sample[
        format, i, j, x: x_type, y: y_type, c: c_type, t: alpha.ty(), lanes, width, blocked
    ](alpha, xs: x, ys: y, beta, cs: c, shape: c, conjugate_x, conjugate_sum, spans, members));
    stream.for_each(threads, sample)
}
