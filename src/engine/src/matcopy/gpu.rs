use crate::operands::DenseBatch;
use crate::runtime::gpu::{BLOCK, Stream};
use crate::{Dense, Order, Result, Scalar};

/// Whether the orders differ, and the matrices are large enough to repay tiles.
fn takes_tiles(x: DenseBatch) -> bool {
    x.first.order == Order::ColumnMajor && x.first.m.min(x.first.n) >= 32
}

fn elements(y: DenseBatch) -> usize {
    y.count() * y.first.m * y.first.n
}

/// Y is row-major.
pub fn copy(stream: &Stream, x: DenseBatch, y: DenseBatch) -> Result {
    let (t, members) = (y.ty(), y.count());
    if takes_tiles(x) {
        return copy_by_rows(stream, x, y, members);
    }
    stream.for_each(elements(y), kernel!(matcopy::copy[t](x, y, members)))
}

/// From column-major to row-major, for so many `members`. Further columns get zeros.
pub fn copy_by_rows(stream: &Stream, from: DenseBatch, to: DenseBatch, members: usize) -> Result {
    let (Dense { m, n, .. }, b) = (to.first, to.ty());
    // A tile with few idle lanes, in at most 32 KiB.
    let wide = if n <= 16 { 8 } else { 32 };
    let tall = ((32 << 10) / (wide * b.size().max(8))).min(BLOCK);
    let threads = m.div_ceil(tall) * n.div_ceil(wide) * members * BLOCK;
    stream.for_each(threads, kernel!(matcopy::copy_by_rows[b, tall, wide](from, to, members)))
}

/// Y is row-major.
pub fn scale(stream: &Stream, alpha: Scalar, x: DenseBatch, y: DenseBatch) -> Result {
    let x = if takes_tiles(x) { copy(stream, x, y).map(|()| y)? } else { x };
    let (t, members) = (y.ty(), y.count());
    stream.for_each(elements(y), kernel!(matcopy::scale[t](scalar: alpha, x, y, members)))
}
