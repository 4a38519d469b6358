use super::Stream;
use crate::{Array, Csr, Result, Scalar};

pub fn count(stream: &Stream, a: Csr, b: Csr, counts: Array) -> Result {
    let lanes = lanes_per_row(a, b, 1);
    let kernel = kernel!(geam::count[counts.ty(), a.columns.ty(), lanes]);
    stream.for_each(kernel, a.m * lanes, (a, b, counts))
}

pub fn add(
    stream: &Stream,
    (alpha, a): (Scalar, Csr),
    (beta, b): (Scalar, Csr),
    c: Csr,
    area: usize,
) -> Result {
    let lanes = lanes_per_row(a, b, area);
    let kernel = kernel!(geam::add[c.offsets.ty(), c.columns.ty(), c.values.ty(), lanes, area > 1]);
    stream.for_each(kernel, c.m * lanes, (alpha, a, beta, b, c, area))
}

/// Enough to take a row of average length in one step.
fn lanes_per_row(a: Csr, b: Csr, area: usize) -> usize {
    a.nnz().max(b.nnz()).saturating_mul(area).div_ceil(a.m).clamp(4, 32).next_power_of_two()
}
