use crate::runtime::gpu::Stream;
use crate::{Base, Bsr, Buffer, Csr, Result, Scalar, primitives};

/// Enough threads to fill a processor.
const THREADS_PER_PROCESSOR: usize = 2048;

pub fn to_csr(stream: &Stream, a: Bsr, c: Csr) -> Result {
    // The host may not know the number of entries.
    let most = a.blocks.nnz().min(a.blocks.m.saturating_mul(a.blocks.n));
    let threads = most.saturating_mul(a.shape.area()).max(c.m + 1);
    let threads = threads.min(stream.device.processors * THREADS_PER_PROCESSOR);
    let kernel =
        old_kernel!(convert::reblock::to_csr[c.offsets.ty(), c.columns.ty(), a.blocks.values.ty()]);
    stream.old_for_each(kernel, threads, (a, c, !c.values.is_empty()))
}

pub fn count_blocks(stream: &Stream, a: Csr, c: Bsr) -> Result {
    primitives::gpu::zero(stream, c.blocks.offsets)?;
    let kernel = old_kernel!(convert::reblock::count_blocks[a.offsets.ty(), a.columns.ty()]);
    stream.old_for_each(kernel, a.nnz(), (a, c))
}

pub fn from_csr(stream: &Stream, a: Csr, c: Bsr) -> Result {
    let (i, j) = (a.offsets.ty(), a.columns.ty());
    let memory = Buffer::temporary(stream, i, a.nnz() + 1)?;
    let leaders = memory.array();
    stream.old_for_each(
        old_kernel!(convert::reblock::mark_leaders[i, j]),
        a.nnz(),
        (a, c, leaders),
    )?;
    primitives::gpu::counts_to_offsets(stream, leaders, Base::Zero, None)?;
    stream.old_for_each(
        old_kernel!(convert::reblock::place_columns[i, j]),
        a.nnz(),
        (a, c, leaders),
    )?;
    primitives::gpu::zero(stream, c.blocks.values)?;
    stream.old_for_each(
        old_kernel!(convert::reblock::place_values[i, j, a.values.ty()]),
        a.nnz(),
        (a, c),
    )
}

pub fn pad_diagonal(stream: &Stream, a: Bsr, first: usize, value: Scalar) -> Result {
    let Csr { offsets, columns, values, .. } = a.blocks;
    let kernel =
        old_kernel!(convert::reblock::pad_diagonal[offsets.ty(), columns.ty(), values.ty()]);
    stream.old_for_each(kernel, a.blocks.nnz().min(a.blocks.n), (a, first, value))
}
