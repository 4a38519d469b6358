use super::Stream;
use super::operands::{PACK_BYTES, is_packed, parameters, spans};
use crate::ops::sddmm::Operands;
use crate::{Order, Result};

/// Enough for a cache line of packs. Each lane holds a partial sum for every lane's entry.
const MOST_LANES: usize = 8;

pub fn sample(stream: &Stream, operands: &Operands) -> Result {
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
    let (blocked, shape) =
        (c.blocks.is_some(), (c.shape().height, c.shape().width, c.block_strides()));
    let spans = spans(stream, &c, members);
    stream.for_each(
        kernel!(sddmm::sample[
            format, i, j, x_type, y_type, c_type, alpha.ty(), lanes, width, blocked
        ]),
        spans.0 * members * stream.device.wave,
        (alpha, x, y, beta, c, shape, conjugate_x, conjugate_sum, spans, members),
    )
}
