use crate::runtime::gpu::Stream;
use crate::{Array, Base, Result};

pub fn convert_values(stream: &Stream, from: Array, to: Array) -> Result {
    let kernel = old_kernel!(reformat::convert_values[from.ty(), to.ty()]);
    stream.old_for_each(kernel, from.len(), (from.len(), from, to))
}

pub fn invert(stream: &Stream, permutation: Array, inverse: Array, base: Base) -> Result {
    let (kernel, n) = (old_kernel!(reformat::invert[inverse.ty()]), permutation.len());
    stream.old_for_each(kernel, n, (n, permutation, inverse, base))
}
