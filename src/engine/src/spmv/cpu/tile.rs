//! The pattern as the AVX2 loops see it: 32-bit columns, and the offsets of a tile of rows.
//!
//! Everything here needs AVX2, which making a [`Columns`] promises.

use std::arch::x86_64::*;
use std::ops::Range;

use super::product::STEP;
pub use super::product::TILE_ROWS as ROWS;
use crate::Csr;
use crate::runtime::cpu::{Indices, simd};

/// The columns in a register.
pub const LANES: usize = 8;
/// The most by which a loop reads past a row.
const SLACK: usize = 5 * LANES;

/// Neighbouring rows of one length, whose columns follow from the first one's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Family {
    /// Up to [`STEP`] have the same columns, as the unknowns of a finite-element node do.
    Same(usize),
    /// At least so many each have the columns of the one before plus one, as in a stencil.
    Shifted(usize),
}

impl Family {
    #[inline(always)]
    pub fn rows(self) -> usize {
        let (Self::Same(rows) | Self::Shifted(rows)) = self;
        rows
    }
}

#[derive(Clone, Copy)]
pub struct Columns {
    pub address: *const u32,
    pub base: u32,
    /// Entries up to here may be overrun.
    pub usable: usize,
}

impl Columns {
    /// # Safety
    /// The processor must have AVX2, and the columns 32 bits and a longer life than this.
    #[inline(always)]
    pub unsafe fn of(a: Csr) -> Option<Self> {
        let usable = a.nnz().min(a.values.len()).checked_sub(SLACK)?;
        Some(Self { address: a.columns.address().cast(), base: a.base as u32, usable })
    }

    /// The columns from entry k on, which must be usable.
    #[inline(always)]
    pub fn skip(self, k: usize) -> Self {
        Self { address: self.address.wrapping_add(k), usable: self.usable - k, ..self }
    }

    /// # Safety
    /// k must be at most `usable + SLACK - LANES`.
    #[inline(always)]
    unsafe fn load(self, k: usize) -> __m256i {
        // SAFETY: the caller's promise.
        unsafe { _mm256_loadu_si256(self.address.add(k).cast()) }
    }

    /// Four columns as they are stored, less `origin`. If one is below that, the next may come out
    /// wrong too. Loads are what limits the products, so each brings two.
    ///
    /// # Safety
    /// As for [`Self::load`].
    #[inline(always)]
    pub unsafe fn four(self, k: usize, origin: u32) -> [usize; 4] {
        let pair = |k: usize| {
            // SAFETY: the caller's promise.
            let pair = unsafe { self.address.add(k).cast::<usize>().read_unaligned() };
            // The two pairs must not become a vector.
            simd::opaque(pair).wrapping_sub(origin as usize * 0x1_0000_0001)
        };
        let (low, high) = (pair(k), pair(k + 2));
        [low & 0xffff_ffff, low >> 32, high & 0xffff_ffff, high >> 32]
    }

    /// Whether the columns of these entries, counted from zero, are below `limit`. It looks at `N`
    /// registers at a time, and so may refuse because of later ones.
    #[inline(always)]
    pub fn are_below<const N: usize>(self, entries: Range<usize>, limit: usize) -> bool {
        // SAFETY: the processor has AVX2, and the first test covers the loads.
        entries.end + N * LANES <= self.usable + SLACK
            && unsafe {
                let (base, mut k) = (_mm256_set1_epi32(self.base as i32), entries.start);
                let mut largest = [_mm256_setzero_si256(); N];
                while k < entries.end {
                    for most in &mut largest {
                        *most = _mm256_max_epu32(*most, _mm256_sub_epi32(self.load(k), base));
                        k += LANES;
                    }
                }
                let largest = largest[1..].iter().fold(largest[0], |a, b| _mm256_max_epu32(a, *b));
                let limit = _mm256_set1_epi32(limit.min(i32::MAX as usize) as i32);
                _mm256_movemask_epi8(_mm256_cmpeq_epi32(_mm256_min_epu32(largest, limit), limit))
                    == 0
            }
    }
}

/// Some rows, whose offsets ascend and stay within the usable columns.
pub struct Tile {
    pub columns: Columns,
    first: usize,
    /// Row i has the entries from `edges[i]` to `edges[i + 1]`, counted from `first`.
    edges: [u32; ROWS + LANES],
    pub count: usize,
    /// A bit for each row that has entries.
    pub filled: u64,
}

impl Tile {
    #[inline(always)]
    pub fn new(columns: Columns) -> Self {
        Self { columns, first: 0, edges: [0; _], count: 0, filled: 0 }
    }

    /// Takes as many of the first of these rows as it can. If that is none, it must not be used.
    #[inline(always)]
    pub fn load(&mut self, offsets: Indices, rows: Range<usize>) -> Option<()> {
        let mut count = rows.len().min(ROWS).min(offsets.len().checked_sub(rows.start + 1)?);
        self.first = offsets.get(rows.start);
        let room = self.columns.usable.checked_sub(self.first)?.min(i32::MAX as usize);
        offsets.part(rows.start..offsets.len()).distances(&mut self.edges);
        while self.edges[count] as usize > room {
            count -= 1;
        }
        if count < ROWS {
            let end = self.edges[count];
            self.edges[count..].fill(end);
        }
        // SAFETY: the processor has AVX2.
        let is_sorted = unsafe {
            let mut signs = _mm256_setzero_si256();
            self.filled = self.signs(|[begin, end, _]| {
                signs = _mm256_or_si256(signs, _mm256_or_si256(end, _mm256_sub_epi32(end, begin)));
                _mm256_sub_epi32(begin, end)
            });
            _mm256_movemask_ps(_mm256_castsi256_ps(signs)) == 0
        };
        self.count = count;
        (is_sorted && count > 0).then_some(())
    }

    /// For each row, the sign of a function of its edges and the next one.
    #[inline(always)]
    fn signs(&self, mut function: impl FnMut([__m256i; 3]) -> __m256i) -> u64 {
        let mut bits = 0;
        for i in 0..ROWS / LANES {
            // SAFETY: the processor has AVX2, and these are among the edges.
            unsafe {
                let edges = self.edges.as_ptr().add(LANES * i);
                let load = |k: usize| edges.add(k).cast::<__m256i>().read_unaligned();
                let signs = _mm256_castsi256_ps(function([load(0), load(1), load(2)]));
                bits |= (_mm256_movemask_ps(signs) as u64) << (LANES * i);
            }
        }
        bits
    }

    /// The entries of row i, counted from the tile's first.
    #[inline(always)]
    pub fn row_within(&self, i: usize) -> Range<usize> {
        self.edges[i % ROWS] as usize..self.edges[i % ROWS + 1] as usize
    }

    #[inline(always)]
    pub fn row(&self, i: usize) -> Range<usize> {
        self.first + self.row_within(i).start..self.first + self.row_within(i).end
    }

    #[inline(always)]
    pub fn entries(&self) -> Range<usize> {
        self.first..self.first + self.edges[ROWS] as usize
    }

    /// A bit for each row that has entries, and as many as the next one of the tile.
    #[inline(always)]
    pub fn even(&self) -> u64 {
        // SAFETY: the processor has AVX2.
        let is_even = |[a, b, c]: [__m256i; 3]| unsafe {
            _mm256_cmpeq_epi32(_mm256_sub_epi32(b, a), _mm256_sub_epi32(c, b))
        };
        self.signs(is_even) & self.filled & !0 >> 1
    }

    /// Whether enough of a sample of the rows follow their neighbours, to repay looking for families.
    /// Rows with the same columns do so only from some length on.
    #[inline(always)]
    pub fn suggests_families(&self, least_same: usize) -> bool {
        let mut votes = 0;
        // An odd step meets every place in a family of two, three or four.
        for i in [5, 22, 39, 56] {
            let i = i * self.count / ROWS;
            let length = self.row_within(i).len();
            if length > 2 && i + 1 < ROWS && self.row_within(i + 1).len() == length {
                let (shift, followers) = self.followers(i, 1);
                votes += usize::from(followers > 0 && (shift == 1 || length >= least_same));
            }
            if votes == 2 {
                return true;
            }
        }
        false
    }

    /// How far a column of the tile lies from the one so many entries on, which the tile must have.
    #[inline(always)]
    fn shift(&self, k: usize, distance: usize) -> u32 {
        // SAFETY: every caller has seen that both are in the tile.
        let column = |k| unsafe { self.columns.address.add(k).read_unaligned() };
        column(k + distance).wrapping_sub(column(k))
    }

    /// The family that row i leads, given what [`Self::even`] returned.
    #[inline(always)]
    pub fn family(&self, i: usize, even: u64) -> Family {
        match self.followers(i, (even >> i).trailing_ones() as usize) {
            (0, 4 | 5) => Family::Same(3),
            (0, count) => Family::Same(STEP.min(count + 1)),
            (_, count) if count + 1 >= STEP => Family::Shifted(count + 1),
            _ => Family::Same(1),
        }
    }

    /// A shift of zero or one, and how many of the `count` rows after row i, which are as long, have
    /// the columns of the row before them plus that.
    #[inline(always)]
    fn followers(&self, i: usize, mut count: usize) -> (u32, usize) {
        let (start, length) = (self.row(i).start, self.row(i).len());
        let shift @ (0 | 1) = (if count > 0 { self.shift(start, length) } else { !0 }) else {
            return (0, 0);
        };
        let (mut k, last) = (start, start + count * length);
        while k < last {
            // SAFETY: both start within the tile.
            let equal = unsafe {
                let shifts = _mm256_sub_epi32(self.columns.load(k + length), self.columns.load(k));
                _mm256_movemask_epi8(_mm256_cmpeq_epi32(shifts, _mm256_set1_epi32(shift as i32)))
            };
            if equal != -1 {
                count = count.min((k + equal.trailing_ones() as usize / 4 - start) / length);
                break;
            }
            k += LANES;
        }
        (shift, count)
    }
}
