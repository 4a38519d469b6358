use crate::runtime::gpu::{BLOCK, Stream};
use crate::{Array, Result, Scalar, SparseVector, primitives};

pub fn axpyi(stream: &Stream, alpha: Scalar, x: SparseVector, y: Array) -> Result {
    stream.for_each(kernel!(level1::axpyi[x.indices.ty(), y.ty()]), x.nnz(), (alpha, x, y))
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
    let kernel = kernel!(level1::combine[x.indices.ty(), y.ty(), alpha.ty()]);
    stream.for_each(kernel, x.nnz(), (alpha, x, beta, y, results))
}

pub fn dot(stream: &Stream, x: SparseVector, conjugate: bool, y: Array, result: Scalar) -> Result {
    let blocks = Stream::reduction_blocks(x.nnz());
    stream.with_partials(result.ty(), blocks, |partials| {
        let kernel = kernel!(level1::dot[x.indices.ty(), y.ty(), result.ty()]);
        stream.launch(kernel, blocks, BLOCK, (x, conjugate, y, partials))?;
        primitives::gpu::deliver_sum(stream, partials, result)
    })
}

pub fn gather_and_zero(stream: &Stream, y: Array, x: SparseVector) -> Result {
    stream.for_each(kernel!(level1::gather_and_zero[x.indices.ty(), y.ty()]), x.nnz(), (y, x))
}

pub fn rotate(stream: &Stream, c: Scalar, s: Scalar, x: SparseVector, y: Array) -> Result {
    stream.for_each(kernel!(level1::rotate[x.indices.ty(), y.ty(), c.ty()]), x.nnz(), (c, s, x, y))
}

pub fn rotate_unfused(stream: &Stream, c: Scalar, s: Scalar, x: SparseVector, y: Array) -> Result {
    let kernel = kernel!(level1::rotate_unfused[x.indices.ty(), y.ty()]);
    stream.for_each(kernel, x.nnz(), (c, s, x, y, 1.0))
}
