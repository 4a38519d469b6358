//! The product of real CSR and row-major operands, in panels whose sums fill the registers.
//!
//! The sums have the bits of the general loop, but an entry costs one check and no other branch.

use std::ops::Range;

use crate::operands::cpu::checked;
use crate::runtime::cpu::cache::Streamer;
use crate::runtime::cpu::{Indices, Slice, cache};
use crate::{Element, Value};

/// The columns of a panel.
pub const WIDTH: usize = 32;
/// How many entries ahead the rows of B are prefetched.
const AHEAD: usize = 32;
/// A larger B will not stay in a core's own caches.
const CACHE_BYTES: usize = 2 << 20;

#[derive(Clone, Copy)]
pub struct Panel<'a, T, J> {
    pub offsets: Indices<'a>,
    pub columns: Slice<'a, J>,
    pub base: usize,
    pub values: Slice<'a, T>,
    /// The rows of B.
    pub inner: usize,
    /// These two start at the panel's first column.
    pub b: Slice<'a, T>,
    pub c: Slice<'a, T>,
    pub ldb: usize,
    pub ldc: usize,
    pub alpha: T,
    pub beta: T,
    /// See [`Self::can_stream`].
    pub streamer: Option<&'a Streamer>,
}

impl<T: Value, J: Element + Into<i64>> Panel<'_, T, J> {
    #[inline(always)]
    fn column(&self, k: usize) -> usize {
        (self.columns.get(k).into() as usize).wrapping_sub(self.base)
    }

    /// Whether a sample of these rows reads B far from where the next row does. Otherwise the
    /// processor's own prefetching is better.
    pub fn is_scattered(&self, rows: Range<usize>) -> bool {
        const SAMPLES: usize = 16;
        const NEAR: usize = 64;
        if self.b.len() * size_of::<T>() <= CACHE_BYTES {
            return false;
        }
        let last_column = |row: usize| self.column(self.offsets.get(row + 1).max(1) - 1);
        let samples = rows.clone().skip(1).step_by(rows.len() / SAMPLES + 1);
        let far = samples.filter(|&row| last_column(row).abs_diff(last_column(row - 1)) > NEAR);
        far.count() > SAMPLES / 4
    }

    /// Whether C is only written, in aligned lines, and would not stay in the cache.
    pub fn can_stream(&self) -> bool {
        let edges = self.c.address().addr() | (self.ldc * size_of::<T>());
        self.beta == T::ZERO
            && edges.is_multiple_of(Streamer::ALIGNMENT)
            && self.c.len() * size_of::<T>() > cache::LARGE
    }

    #[inline(always)]
    pub fn multiply<const PREFETCH: bool>(self, rows: Range<usize>) {
        let Self { inner, ldb, alpha, beta, streamer, .. } = self;
        let b = self.b.part(0..(inner - 1).saturating_mul(ldb).saturating_add(WIDTH)).address();
        let (last, mut spare) = (self.columns.len() - 1, [T::ZERO; WIDTH]);
        for row in rows {
            let entries = self.offsets.range(row);
            let entries = entries.start..entries.end.max(entries.start);
            let (columns, values) =
                (self.columns.part(entries.clone()), self.values.part(entries.clone()));
            let mut sums = [T::ZERO; WIDTH];
            for e in 0..columns.len() {
                if PREFETCH {
                    let column = self.column((entries.start + e + AHEAD).min(last));
                    let line = b.wrapping_add(column.wrapping_mul(ldb));
                    for k in 0..size_of::<[T; WIDTH]>() / cache::LINE {
                        cache::prefetch(line.wrapping_byte_add(k * cache::LINE));
                    }
                    cache::prefetch(line.wrapping_add(WIDTH - 1));
                }
                let column =
                    checked((columns.get(e).into() as usize).wrapping_sub(self.base), inner);
                // SAFETY: `b` was checked to reach the end of the panel's last row.
                let line = unsafe { b.add(column * ldb).cast::<[T; WIDTH]>().read_unaligned() };
                let value = values.get(e);
                for w in 0..WIDTH {
                    sums[w] = line[w].mul_add(value, sums[w]);
                }
            }

            let line = self.c.part(row * self.ldc..row * self.ldc + WIDTH);
            let old = line.address().cast::<[T; WIDTH]>();
            for sum in &mut sums {
                *sum = alpha.times(*sum);
            }
            if beta != T::ZERO {
                // SAFETY: the line has this many elements.
                let old = unsafe { old.read_unaligned() };
                for w in 0..WIDTH {
                    sums[w] = beta.mul_add(old[w], sums[w]);
                }
            }
            // SAFETY: as above, and no reference to them exists. Lines that stream are aligned.
            unsafe {
                // By way of `spare`, so that the sums are not cut to the width of streaming writes.
                if streamer.is_some() { &raw mut spare } else { old }.write_unaligned(sums);
                if let Some(streamer) = streamer {
                    streamer.write(old, &spare);
                }
            }
        }
    }
}
