use crate::runtime::gpu::{BLOCK, Stream};
use crate::{BlockedEll, Coo, Csr, Dense, Result};

/// B is row-major.
pub fn clear(stream: &Stream, b: Dense) -> Result {
    stream.old_for_each(old_kernel!(convert::dense::clear[b.values.ty()]), b.m * b.n, b)
}

pub fn scatter_csr(stream: &Stream, a: Csr, b: Dense) -> Result {
    let kernel =
        old_kernel!(convert::dense::scatter_csr[a.offsets.ty(), a.columns.ty(), b.values.ty()]);
    // A's arrays may be longer than its offsets say, so they only give a limit.
    stream.old_launch(kernel, Stream::reduction_blocks(a.nnz().min(b.m * b.n)), BLOCK, (a, b))
}

pub fn scatter_coo(stream: &Stream, a: Coo, b: Dense) -> Result {
    stream.old_for_each(
        old_kernel!(convert::dense::scatter_coo[a.columns.ty(), b.values.ty()]),
        a.nnz,
        (a, b),
    )
}

pub fn fill_blocks(stream: &Stream, a: Dense, b: BlockedEll) -> Result {
    let kernel = old_kernel!(convert::dense::fill_blocks[b.columns.ty(), b.values.ty()]);
    stream.old_for_each(
        kernel,
        a.m * b.width,
        (a, b.shape.width, b.width, (b.columns, b.base), b.values),
    )
}
