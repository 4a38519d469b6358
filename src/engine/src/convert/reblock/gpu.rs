use crate::runtime::gpu::Stream;
use crate::{Base, Bsr, Buffer, Csr, Result, Scalar, primitives};

/// Enough threads to fill a processor.
const THREADS_PER_PROCESSOR: usize = 2048;

pub fn to_csr(stream: &Stream, a: Bsr, c: Csr) -> Result {
    // The host may not know the number of entries.
    let most = a.blocks.nnz().min(a.blocks.m.saturating_mul(a.blocks.n));
    let threads = most.saturating_mul(a.shape.area()).max(c.m + 1);
    let threads = threads.min(stream.device.processors * THREADS_PER_PROCESSOR);
    let (i, j, t) = (c.offsets.ty(), c.columns.ty(), a.blocks.values.ty());
    let with_values = !c.values.is_empty();
    stream.for_each(threads, kernel!(convert::reblock::to_csr[i, j, t](a, c, with_values)))
}

pub fn count_blocks(stream: &Stream, a: Csr, c: Bsr) -> Result {
    primitives::gpu::zero(stream, c.blocks.offsets)?;
    let (i, j) = (a.offsets.ty(), a.columns.ty());
    stream.for_each(a.nnz(), kernel!(convert::reblock::count_blocks[i, j](a, c)))
}

pub fn from_csr(stream: &Stream, a: Csr, c: Bsr) -> Result {
    let (i, j, t) = (a.offsets.ty(), a.columns.ty(), a.values.ty());
    let memory = Buffer::temporary(stream, i, a.nnz() + 1)?;
    let leaders = memory.array();
    stream
        .for_each(a.nnz(), kernel!(convert::reblock::mark_leaders[i, j](a, c, marks: leaders)))?;
    primitives::gpu::counts_to_offsets(stream, leaders, Base::Zero, None)?;
    stream.for_each(a.nnz(), kernel!(convert::reblock::place_columns[i, j](a, c, leaders)))?;
    primitives::gpu::zero(stream, c.blocks.values)?;
    stream.for_each(a.nnz(), kernel!(convert::reblock::place_values[i, j, t](a, c)))
}

pub fn pad_diagonal(stream: &Stream, a: Bsr, first: usize, value: Scalar) -> Result {
    let (i, j, t) = (a.blocks.offsets.ty(), a.blocks.columns.ty(), value.ty());
    let pad = kernel!(convert::reblock::pad_diagonal[i, j, t](a, first, value));
    stream.for_each(a.blocks.nnz().min(a.blocks.n), pad)
}
