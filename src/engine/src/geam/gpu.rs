use super::tuning::shape;
use crate::runtime::gpu::{BLOCK, Stream};
use crate::{Array, Csr, Result, Scalar};

pub fn count(stream: &Stream, a: Csr, b: Csr, counts: Array) -> Result {
    let ((lanes, blocks, part_len), i, j) = (shape(stream, a, b, 1), counts.ty(), a.columns.ty());
    stream.launch(blocks, BLOCK, kernel!(geam::count[i, j, lanes](a, b, part_len, counts)))
}

pub fn add(
    stream: &Stream,
    [alpha, beta]: [Scalar; 2],
    [a, b, c]: [Csr; 3],
    area: usize,
) -> Result {
    let (lanes, blocks, part_len) = shape(stream, a, b, area);
    let (i, j, t) = (c.offsets.ty(), c.columns.ty(), c.values.ty());
    let launch = kernel!(geam::add[i, j, t, lanes, blocks: area > 1](
        given_alpha: alpha, a, given_beta: beta, b, c, part_len, area
    ));
    stream.launch(blocks, BLOCK, launch)
}
