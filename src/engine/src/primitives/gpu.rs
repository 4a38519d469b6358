use crate::runtime::gpu::{BLOCK, Stream};
use crate::{Array, Base, Result, Scalar, Transfer, Type};

/// The entries that a thread takes, as in `kernels/primitives/search.hip`.
pub(crate) const PER_LANE: usize = 8;

pub fn zero(stream: &Stream, array: Array) -> Result {
    stream.fill_bytes(array, 0)
}

pub fn sequence(stream: &Stream, indices: Array, start: i64, step: i64) -> Result {
    let kernel = old_kernel!(primitives::map::sequence[indices.ty()]);
    stream.old_for_each(kernel, indices.len(), (indices.len(), start, step, indices))
}

pub fn convert_indices(
    stream: &Stream,
    from: Array,
    from_base: Base,
    to: Array,
    to_base: Base,
) -> Result {
    let kernel = old_kernel!(primitives::map::convert_indices[from.ty(), to.ty()]);
    stream.old_for_each(kernel, from.len(), (from.len(), from, from_base, to, to_base))
}

pub fn scale(stream: &Stream, beta: Scalar, y: Array) -> Result {
    stream.old_for_each(old_kernel!(primitives::map::scale[y.ty()]), y.len(), (y.len(), beta, y))
}

/// Between f32 and a 16-bit float, in either direction.
pub fn convert_reals(stream: &Stream, from: Array, to: Array) -> Result {
    let kernel = old_kernel!(primitives::map::convert_reals[from.ty(), to.ty()]);
    stream.old_for_each(kernel, from.len(), (from.len(), from, to))
}

pub fn gather(stream: &Stream, from: Array, indices: Array, base: Base, to: Array) -> Result {
    let kernel = old_kernel!(primitives::map::gather[indices.ty(), to.ty()]);
    stream.old_for_each(kernel, indices.len(), (indices.len(), from, indices, base, to))
}

pub fn scatter(stream: &Stream, from: Array, indices: Array, base: Base, to: Array) -> Result {
    let kernel = old_kernel!(primitives::map::scatter[indices.ty(), to.ty()]);
    stream.old_for_each(kernel, indices.len(), (indices.len(), from, indices, base, to))
}

/// The second half of a reduction: adds up the blocks' results, which it may overwrite.
pub fn deliver_sum(stream: &Stream, partials: Array, result: Scalar) -> Result {
    let to = if let Scalar::Device(to) = result { to } else { partials.first(1) };
    let kernel = old_kernel!(primitives::scan::sum_parts[partials.ty(), partials.ty()]);
    stream.old_launch(kernel, 1, BLOCK, (partials.len(), partials.len(), partials, to))?;
    if let Scalar::Host(host) = result { stream.copy(to, host, Transfer::ToHost) } else { Ok(()) }
}

/// `total` is on the host.
pub fn counts_to_offsets(
    stream: &Stream,
    counts: Array,
    base: Base,
    total: Option<Array>,
) -> Result {
    let m = counts.len() - 1;
    let blocks = Stream::reduction_blocks(m);
    let part_len = m.div_ceil(blocks);
    stream.with_partials(Type::I64, 1, |sum| {
        let kernel = old_kernel!(primitives::scan::scan[counts.ty()]);
        let scan = |tickets: Option<Array>| {
            stream.old_launch(kernel, blocks, BLOCK, (m, part_len, counts, base, tickets, sum))
        };
        if blocks == 1 { scan(None) } else { stream.with_tickets(|_, all| scan(Some(all))) }?;
        total.map_or(Ok(()), |total| stream.copy(sum, total, Transfer::ToHost))
    })
}

pub fn offsets_to_indices(
    stream: &Stream,
    offsets: Array,
    from_base: Base,
    indices: Array,
    to_base: Base,
) -> Result {
    let (m, nnz) = (offsets.len().saturating_sub(1), indices.len());
    let kernel = old_kernel!(primitives::search::offsets_to_indices[offsets.ty(), indices.ty()]);
    stream.old_for_each(
        kernel,
        nnz.div_ceil(PER_LANE),
        (m, offsets, from_base, nnz, indices, to_base),
    )
}

pub fn indices_to_offsets(
    stream: &Stream,
    indices: Array,
    from_base: Base,
    offsets: Array,
    to_base: Base,
) -> Result {
    indices_to_offsets_if(stream, (indices, from_base), (offsets, to_base), None)
}

/// The same, unless a flag on the device is zero.
pub(crate) fn indices_to_offsets_if(
    stream: &Stream,
    (indices, from_base): (Array, Base),
    (offsets, to_base): (Array, Base),
    needed: Option<Array>,
) -> Result {
    let (nnz, len) = (indices.len(), offsets.len());
    if nnz == 0 || len == 0 {
        return sequence(stream, offsets, to_base as i64, 0);
    }
    let kernel = old_kernel!(primitives::search::indices_to_offsets[offsets.ty(), indices.ty()]);
    let blocks = (nnz + len / 8).div_ceil(PER_LANE * BLOCK).min(32 * stream.device.processors);
    stream.old_launch(
        kernel,
        blocks,
        BLOCK,
        (nnz, indices, from_base, len, offsets, to_base, needed),
    )
}
