use crate::runtime::gpu::{BLOCK, Stream};
use crate::{Array, Result, Scalar, SparseVector, primitives};

pub fn axpyi(stream: &Stream, alpha: Scalar, x: SparseVector, y: Array) -> Result {
    let (i, t) = (x.indices.ty(), y.ty());
    stream.for_each(x.nnz(), kernel!(level1::axpyi[i, t](scalar: alpha, x, y)))
}

/// results = alpha x + beta y, where x has entries.
pub fn combine(
    stream: &Stream,
    alpha: Scalar,
    x: SparseVector,
    beta: Scalar,
    y: Array,
    results: Array,
) -> Result {
    let (i, s, t) = (x.indices.ty(), y.ty(), alpha.ty());
    stream.for_each(x.nnz(), kernel!(level1::combine[i, s, t](alpha, x, beta, y, results)))
}

pub fn dot(stream: &Stream, x: SparseVector, conjugated: bool, y: Array, result: Scalar) -> Result {
    let (i, s, t) = (x.indices.ty(), y.ty(), result.ty());
    let blocks = Stream::reduction_blocks(x.nnz());
    stream.with_partials(t, blocks, |partials| {
        stream.launch(blocks, BLOCK, kernel!(level1::dot[i, s, t](x, conjugated, y, partials)))?;
        primitives::gpu::deliver_sum(stream, partials, result)
    })
}

pub fn gather_and_zero(stream: &Stream, y: Array, x: SparseVector) -> Result {
    stream.for_each(x.nnz(), kernel!(level1::gather_and_zero[i: x.indices.ty(), t: y.ty()](y, x)))
}

pub fn rotate(stream: &Stream, cosine: Scalar, sine: Scalar, x: SparseVector, y: Array) -> Result {
    let (i, s, t) = (x.indices.ty(), y.ty(), sine.ty());
    stream.for_each(x.nnz(), kernel!(level1::rotate[i, s, t](cosine, sine, x, y)))
}

pub fn rotate_unfused(stream: &Stream, c: Scalar, s: Scalar, x: SparseVector, y: Array) -> Result {
    let (i, t) = (x.indices.ty(), y.ty());
    let rotate = kernel!(level1::rotate_unfused[i, t](cosine: c, sine: s, x, y, unit: 1.0));
    stream.for_each(x.nnz(), rotate)
}
