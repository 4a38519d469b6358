use super::{Argument, BLOCK, Stream, Words};
use crate::ops::primitives::Pass;
use crate::{Array, Base, Result, Scalar, Transfer, Type};

pub fn zero(stream: &Stream, array: Array) -> Result {
    stream.fill_bytes(array, 0)
}

pub fn sequence(stream: &Stream, indices: Array, start: i64, step: i64) -> Result {
    let kernel = kernel!(primitives::map::sequence[indices.ty()]);
    stream.for_each(kernel, indices.len(), (indices.len(), start, step, indices))
}

pub fn convert_indices(
    stream: &Stream,
    from: Array,
    from_base: Base,
    to: Array,
    to_base: Base,
) -> Result {
    let kernel = kernel!(primitives::map::convert_indices[from.ty(), to.ty()]);
    stream.for_each(kernel, from.len(), (from.len(), from, from_base, to, to_base))
}

pub fn scale(stream: &Stream, beta: Scalar, y: Array) -> Result {
    stream.for_each(kernel!(primitives::map::scale[y.ty()]), y.len(), (y.len(), beta, y))
}

/// Between f32 and a 16-bit float, in either direction.
pub fn convert_reals(stream: &Stream, from: Array, to: Array) -> Result {
    let kernel = kernel!(primitives::map::convert_reals[from.ty(), to.ty()]);
    stream.for_each(kernel, from.len(), (from.len(), from, to))
}

pub fn gather(stream: &Stream, from: Array, indices: Array, base: Base, to: Array) -> Result {
    let kernel = kernel!(primitives::map::gather[indices.ty(), to.ty()]);
    stream.for_each(kernel, indices.len(), (indices.len(), from, indices, base, to))
}

pub fn scatter(stream: &Stream, from: Array, indices: Array, base: Base, to: Array) -> Result {
    let kernel = kernel!(primitives::map::scatter[indices.ty(), to.ty()]);
    stream.for_each(kernel, indices.len(), (indices.len(), from, indices, base, to))
}

/// The second half of a reduction: adds up the blocks' results, which it may overwrite.
pub fn deliver_sum(stream: &Stream, partials: Array, result: Scalar) -> Result {
    let to = if let Scalar::Device(to) = result { to } else { partials.first(1) };
    let kernel = kernel!(primitives::scan::sum_parts[partials.ty(), partials.ty()]);
    stream.launch(kernel, 1, BLOCK, (partials.len(), partials.len(), partials, to))?;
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
    // The last part's sum is never needed, so the total takes its place.
    stream.with_partials(Type::I64, blocks, |sums| {
        let kernel = kernel!(primitives::scan::sum_parts[counts.ty(), Type::I64]);
        stream.launch(kernel, blocks - 1, BLOCK, (m, part_len, counts, sums))?;
        let kernel = kernel!(primitives::scan::scan_parts[counts.ty()]);
        stream.launch(kernel, blocks, BLOCK, (m, part_len, counts, base, sums))?;
        total.map_or(Ok(()), |total| {
            stream.copy(sums.slice(blocks - 1..blocks), total, Transfer::ToHost)
        })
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
    let kernel = kernel!(primitives::search::offsets_to_indices[offsets.ty(), indices.ty()]);
    stream.for_each(kernel, nnz, (m, offsets, from_base, nnz, indices, to_base))
}

pub fn indices_to_offsets(
    stream: &Stream,
    indices: Array,
    from_base: Base,
    offsets: Array,
    to_base: Base,
) -> Result {
    let kernel = kernel!(primitives::search::indices_to_offsets[offsets.ty(), indices.ty()]);
    stream.for_each(
        kernel,
        offsets.len(),
        (indices.len(), indices, from_base, offsets.len(), offsets, to_base),
    )
}

impl Argument for Pass<'_> {
    fn pack(&self, words: &mut Words) {
        (self.keys.len(), self.shift, self.parts, self.part_len, self.keys, self.table).pack(words);
    }
}

pub fn count_digits(stream: &Stream, pass: Pass) -> Result {
    let kernel = kernel!(primitives::sort::count_digits[pass.keys.ty()]);
    stream.for_each(kernel, pass.parts * stream.device.wave, pass)
}

pub fn place_by_digit(
    stream: &Stream,
    pass: Pass,
    values: Array,
    to_keys: Array,
    to_values: Array,
) -> Result {
    let kernel = kernel!(primitives::sort::place_by_digit[pass.keys.ty(), values.ty()]);
    stream.for_each(kernel, pass.parts * stream.device.wave, (pass, values, to_keys, to_values))
}
