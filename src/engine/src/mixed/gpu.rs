use crate::operands::DenseBatch;
use crate::runtime::gpu::Stream;
use crate::{Dense, Result, Scalar};

/// Widens, rounds or copies each element. Both batches are row-major.
pub fn convert(stream: &Stream, from: DenseBatch, to: DenseBatch) -> Result {
    let members = to.batch.count;
    let convert = kernel!(mixed::convert[from: from.ty(), to: to.ty()](from, to, members));
    stream.for_each(to.first.m * to.first.n * members, convert)
}

pub fn scale(stream: &Stream, beta: Scalar, c: DenseBatch) -> Result {
    let (mut c, members) = (c.by_lines(), c.batch.count);
    let Dense { m, n, ld, values, .. } = c.first;
    if n == ld {
        if members == 1 && beta.is_known_zero() {
            return stream.fill_bytes(values.first(m * n), 0);
        }
        // One long line spares each thread a division.
        (c.first.m, c.first.n) = (1, m * n);
    }
    let scale = kernel!(mixed::scale[c: c.ty(), t: beta.ty()](scalar: beta, c, members));
    stream.for_each(c.first.m * c.first.n * members, scale)
}
