use super::Stream;
use crate::{Array, Result};

pub fn gather_blocks(
    stream: &Stream,
    from: Array,
    permutation: Array,
    area: usize,
    to: Array,
) -> Result {
    let len = permutation.len() * area;
    let kernel = kernel!(convert::gather_blocks[permutation.ty(), to.ty()]);
    stream.for_each(kernel, len, (len, from, permutation, area, to))
}
