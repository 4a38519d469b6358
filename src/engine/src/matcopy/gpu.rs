use crate::kernels::spmm::prepare::{COPY_COLUMNS, COPY_ROWS};
use crate::operands::DenseBatch;
use crate::runtime::gpu::{BLOCK, Stream};
use crate::{Order, Result, Scalar};

/// Whether the orders differ, and the matrices are large enough to repay tiles.
fn takes_tiles(x: DenseBatch) -> bool {
    x.first.order == Order::ColumnMajor && x.first.m.min(x.first.n) >= COPY_COLUMNS
}

fn elements(y: DenseBatch) -> usize {
    y.count() * y.first.m * y.first.n
}

/// Y is row-major.
pub fn copy(stream: &Stream, x: DenseBatch, y: DenseBatch) -> Result {
    let (t, members) = (y.ty(), y.count());
    if !takes_tiles(x) {
        return stream.for_each(elements(y), kernel!(matcopy::copy[t](x, y, members)));
    }
    let threads = elements(y).div_ceil(COPY_ROWS * COPY_COLUMNS) * BLOCK;
    stream.for_each(threads, kernel!(spmm::prepare::copy_by_rows[b: t](from: x, to: y, members)))
}

/// Y is row-major.
pub fn scale(stream: &Stream, alpha: Scalar, x: DenseBatch, y: DenseBatch) -> Result {
    let x = if takes_tiles(x) { copy(stream, x, y).map(|()| y)? } else { x };
    let (t, members) = (y.ty(), y.count());
    stream.for_each(elements(y), kernel!(matcopy::scale[t](scalar: alpha, x, y, members)))
}
