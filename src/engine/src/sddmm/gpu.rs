use super::plan::Operands;
use super::tuning::{
    MOST_LANES, MOST_PACKS, MOST_STRIDED, MOST_TURNS, copying_pays, suits_strided,
};
use crate::matcopy::row_major::RowMajor;
use crate::operands::gpu::{PACK_BYTES, is_packed, parameters, spans};
use crate::operands::tiers::{Tiers, Work, row_bytes};
use crate::operands::tuning::WAVE;
use crate::operands::{DenseBatch, Format};
use crate::runtime::gpu::{BLOCK, Stream};
use crate::{Order, Result};

pub fn sample(stream: &Stream, operands: &Operands) -> Result {
    let Operands { x, y, c, .. } = *operands;
    let [x, y] = [x, y].map(DenseBatch::thin_as_rows);
    let entries = c.numbers().saturating_mul(c.batch.count);
    let copy = |x| copying_pays(stream, x, entries).then(|| RowMajor::reserve(stream, x)).flatten();
    let copies = [x, y].map(copy);
    copies.iter().flatten().try_for_each(|copy| copy.load(stream))?;
    let [x, y] = [(x, &copies[0]), (y, &copies[1])]
        .map(|(x, copy)| copy.as_ref().map_or(x, RowMajor::padded));
    let [x, y] = [x, y].map(|it| it.with_columns(x.first.n.min(y.first.n)));
    let operands = &Operands { x, y, ..*operands };
    by_rows(stream, operands).unwrap_or_else(|| by_entries(stream, operands))
}

/// For CSR.
fn by_rows(stream: &Stream, operands: &Operands) -> Option<Result> {
    let Operands { alpha, x, y, conjugate_x, conjugate_sum, beta, c } = *operands;
    let (Format::Csr(_), None) = (c.format, c.blocks) else { return None };
    let mut widths = [8, 4, 2, 1].into_iter().filter(|width| width * x.ty().size() <= PACK_BYTES);
    let packed = widths.find(|&width| is_packed(&x, width) && is_packed(&y, width));
    let (width, strided) = (packed.unwrap_or(1), packed.is_none());
    let (packs, passes) = (x.first.n / width, c.batch.count);
    if !(1..1 << 27).contains(&packs) {
        return None;
    }
    let most = if strided { MOST_STRIDED } else { MOST_PACKS };
    let lanes = packs.div_ceil(most).next_power_of_two().min(WAVE);
    if strided && !suits_strided(lanes, c.numbers().saturating_mul(passes)) {
        return None;
    }
    let count = packs.div_ceil(lanes).min(most);
    let tiers = Tiers::of(
        &c,
        Work {
            lanes,
            passes,
            most_parts: usize::MAX,
            most_turns: MOST_TURNS,
            whole_row: 0,
            joins: false,
        },
    )?;
    let all = argument!(sddmm::csr::Operands {
        alpha,
        beta,
        xs: x,
        ys: y,
        cs: c,
        conjugate_x,
        conjugate_sum,
        x_row_bytes: row_bytes(&x)?,
        y_row_bytes: row_bytes(&y)?,
        packs,
    });
    let (_, i, j, c) = parameters(&c);
    let sample = kernel!(sddmm::csr::sample[
        i, j, x: x.ty(), c, t: alpha.ty(), lanes, width, count,
        at_once: lanes * count >= packs, batched: passes > 1, strided
    ](all, tiers: tiers.kernel));
    Some(stream.launch(tiers.blocks, BLOCK, sample))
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
