//! Whether batches of dense matrices share memory.

use super::views::{Batched, DenseBatch};
use crate::{Batch, Dense, Storage};

/// The bytes of a batch lie in `start..end`, in lines that begin multiples of the `pitches` apart.
struct Footprint {
    start: usize,
    end: usize,
    line: usize,
    pitches: [usize; 2],
}

impl Footprint {
    fn of(matrices: &DenseBatch) -> Option<Self> {
        let (Dense { m, n, ld, values, .. }, batch) = (matrices.by_lines().first, matrices.batch);
        let bytes = |elements: usize| elements.saturating_mul(values.ty().size());
        let last_line = m.checked_sub(1)?.saturating_mul(ld);
        let last_member = batch.count.checked_sub(1)?.saturating_mul(batch.stride);
        let start = values.address().addr();
        let end =
            start.saturating_add(bytes(last_member.saturating_add(last_line).saturating_add(n)));
        let pitches = [if m > 1 { bytes(ld) } else { 0 }, bytes(batch.stride)];
        (n > 0).then_some(Self { start, end, line: bytes(n), pitches })
    }
}

fn gcd(a: usize, b: usize) -> usize {
    if b == 0 { a } else { gcd(b, a % b) }
}

impl DenseBatch<'_> {
    /// False only if the two share no byte. It is false for different columns of one array.
    pub(crate) fn may_overlap(&self, other: &DenseBatch) -> bool {
        let (Some(a), Some(b)) = (Footprint::of(self), Footprint::of(other)) else { return false };
        let (a, b) = if a.start <= b.start { (a, b) } else { (b, a) };
        b.start < a.end && {
            let pitch = a.pitches.into_iter().chain(b.pitches).fold(0, gcd);
            let shift = (b.start - a.start).checked_rem(pitch);
            shift.is_none_or(|shift| shift < a.line || b.line > pitch - shift)
        }
    }
}

impl<'a> Batched<Storage<'a>> {
    /// [`Storage::arrays`] of all the members.
    pub(crate) fn arrays(&self) -> [DenseBatch<'a>; 3] {
        let Batch { count, offsets_stride, indices_stride, stride } = self.batch;
        let has_offsets =
            !matches!(self.first, Storage::Coo(_) | Storage::Ell(_) | Storage::BlockedEll(_));
        let strides =
            [if has_offsets { offsets_stride } else { indices_stride }, indices_stride, stride];
        let arrays = self.first.arrays();
        [0, 1, 2].map(|k| Batched::of_arrays(arrays[k], Batch::new(count, 0, strides[k])))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Array, Order};

    fn batch(all: Array, start: usize) -> DenseBatch {
        let first = Dense {
            m: 3,
            n: 2,
            ld: 5,
            order: Order::RowMajor,
            values: all.slice(start..all.len()),
        };
        Batched::single(first)
    }

    #[test]
    fn matrices_of_one_pitch_overlap_exactly_if_they_share_an_element() {
        let mut memory = [0f32; 64];
        let all = Array::of(&mut memory);
        let elements = |start| (0..3).flat_map(move |i| [0, 1].map(|j| start + 5 * i + j));
        for shift in 0..20 {
            let shares = elements(0).any(|k| elements(shift).any(|l| k == l));
            let [a, b] = [0, shift].map(|start| batch(all, start));
            assert_eq!([a.may_overlap(&b), b.may_overlap(&a)], [shares; 2], "{shift}");
        }
    }
}
