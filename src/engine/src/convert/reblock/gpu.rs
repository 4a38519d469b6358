use crate::primitives::holds;
use crate::runtime::gpu::Stream;
use crate::{Array, Base, Bsr, Buffer, Csr, Result, Scalar, Type, primitives};

/// Enough threads to fill a processor.
const THREADS_PER_PROCESSOR: usize = 2048;

pub fn to_csr(stream: &Stream, a: Bsr, c: Csr) -> Result {
    // The host may not know the number of entries.
    let most = a.blocks.nnz().min(a.blocks.m.saturating_mul(a.blocks.n));
    let threads = most.saturating_mul(a.shape.area()).max(c.m + 1);
    let threads = threads.min(stream.device.processors * THREADS_PER_PROCESSOR);
    let (i, j, t) = (c.offsets.ty(), c.columns.ty(), a.blocks.values.ty());
    let is_unchecked =
        holds(i, most.saturating_mul(a.shape.area())).is_ok() || stream.is_capturing()?;
    let with_values = !c.values.is_empty();
    stream.for_each(
        threads,
        kernel!(convert::reblock::to_csr[i, j, t](a, c, with_values, is_unchecked)),
    )?;
    if is_unchecked {
        return Ok(());
    }
    let (Csr { m, offsets, base, .. }, mut end) = (a.blocks, [0i32]);
    stream.read_into(offsets.slice(m..m + 1), &mut end)?;
    holds(i, (end[0].saturating_sub(base as i32).max(0) as usize).saturating_mul(a.shape.area()))
}

/// Lends `work` a flag to raise if a row is unsorted, and says whether none was. Blocks.
fn finds_sorted(stream: &Stream, work: impl FnOnce(Array) -> Result) -> Result<bool> {
    let mut raised = [0i32];
    stream.with_scratch(|mut scratch| {
        let flag = scratch.take(Type::I32, 1);
        stream.fill_bytes(flag, 0)?;
        work(flag)?;
        stream.read_into(flag, &mut raised)
    })?;
    Ok(raised == [0])
}

/// Says whether the rows were sorted, without which the counts are wrong.
pub fn count_blocks(stream: &Stream, a: Csr, c: Bsr) -> Result<bool> {
    primitives::gpu::zero(stream, c.blocks.offsets)?;
    let (i, j) = (a.offsets.ty(), a.columns.ty());
    finds_sorted(stream, |unsorted| {
        stream.for_each(a.nnz(), kernel!(convert::reblock::count_blocks[i, j](a, c, unsorted)))
    })
}

/// Likewise.
pub fn from_csr(stream: &Stream, a: Csr, c: Bsr) -> Result<bool> {
    let (i, j, s) = (a.offsets.ty(), a.columns.ty(), a.values.ty());
    let memory = Buffer::temporary(stream, i, a.nnz() + 1)?;
    let leaders = memory.array();
    finds_sorted(stream, |unsorted| {
        stream.for_each(
            a.nnz(),
            kernel!(convert::reblock::mark_leaders[i, j](a, c, marks: leaders, unsorted)),
        )?;
        primitives::gpu::counts_to_offsets(stream, leaders, Base::Zero, None)?;
        stream.for_each(a.nnz(), kernel!(convert::reblock::place_columns[i, j](a, c, leaders)))?;
        primitives::gpu::zero(stream, c.blocks.values)?;
        stream
            .for_each(a.nnz(), kernel!(convert::reblock::place_values[i, j, s, t: s.wide()](a, c)))
    })
}

pub fn pad_diagonal(stream: &Stream, a: Bsr, first: usize, value: Scalar) -> Result {
    let (i, j, t) = (a.blocks.offsets.ty(), a.blocks.columns.ty(), value.ty());
    let pad = kernel!(convert::reblock::pad_diagonal[i, j, t](a, first, value));
    stream.for_each(a.blocks.nnz().min(a.blocks.n), pad)
}
