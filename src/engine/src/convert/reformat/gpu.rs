use crate::runtime::gpu::Stream;
use crate::{Array, Base, Result};

pub fn convert_values(stream: &Stream, from: Array, to: Array) -> Result {
    let len = from.len();
    stream.for_each(
        len,
        kernel!(convert::reformat::convert_values[from: from.ty(), to: to.ty()](len, from, to)),
    )
}

pub fn invert(stream: &Stream, permutation: Array, inverse: Array, base: Base) -> Result {
    let n = permutation.len();
    stream.for_each(
        n,
        kernel!(convert::reformat::invert[i: inverse.ty()](n, permutation, inverse, base)),
    )
}
