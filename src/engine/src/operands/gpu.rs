//! The host's side of `kernels/operands/operands.hip`.

use super::{DenseBatch, Format, Sparse};
use crate::runtime::gpu::{Argument, Stream, Words};
use crate::{Array, Order, Type};

/// The widest load that a thread can make.
pub const PACK_BYTES: usize = 16;

/// Longer spans search for fewer rows, but leave fewer waves to fill the GPU.
const MOST_ROUNDS: usize = 8;
const WAVES_PER_PROCESSOR: usize = 256;

impl Argument for DenseBatch<'_> {
    fn pack(&self, words: &mut Words) {
        (self.first, self.batch.stride).pack(words);
    }
}

impl Argument for Sparse<'_> {
    fn pack(&self, words: &mut Words) {
        match self.format {
            Format::Csr(a) => a.pack(words),
            Format::Coo(a) => a.pack(words),
            Format::Ell(a) | Format::EllRows(a) => a.pack(words),
        }
        (self.batch.offsets_stride, self.batch.indices_stride, self.batch.stride).pack(words);
    }
}

/// The FORMAT, I, J and T of the kernels' `Sparse`.
pub fn parameters(a: &Sparse) -> (usize, Type, Type, Type) {
    match a.format {
        Format::Csr(a) => (0, a.offsets.ty(), a.columns.ty(), a.values.ty()),
        Format::Coo(a) => (1, a.columns.ty(), a.columns.ty(), a.values.ty()),
        Format::Ell(a) => (2, a.columns.ty(), a.columns.ty(), a.values.ty()),
        Format::EllRows(a) => (3, a.columns.ty(), a.columns.ty(), a.values.ty()),
    }
}

/// Whether the widest loads can start at this array's first element.
pub fn is_aligned(array: Array) -> bool {
    array.address().addr().is_multiple_of(PACK_BYTES)
}

/// Whether every row of every member is made of whole, aligned packs of `width` elements.
pub fn is_packed(matrix: &DenseBatch, width: usize) -> bool {
    let (first, stride) = (matrix.first, matrix.batch.stride);
    let alignment = (width * first.values.ty().size()).min(PACK_BYTES);
    first.order == Order::RowMajor
        && first.values.address().addr().is_multiple_of(alignment)
        && [first.n, first.ld, stride].iter().all(|count| count.is_multiple_of(width))
}

/// The kernels' `Spans`, as (count, rounds), for going through `a` this many times.
pub fn spans(stream: &Stream, a: &Sparse, passes: usize) -> (usize, usize) {
    let waves = a.numbers().div_ceil(stream.device.wave);
    let wanted = stream.device.processors * WAVES_PER_PROCESSOR;
    let rounds = (waves.saturating_mul(passes) / wanted).clamp(1, MOST_ROUNDS);
    (waves.div_ceil(rounds), rounds)
}
