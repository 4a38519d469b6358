//! The CSR product for real values and 32-bit columns, by tiles of rows and four entries at a time.
//!
//! A row's last step reads on into the next row and masks the excess, so a short row costs no
//! mispredicted branch. Columns are checked in bulk ahead of their use. Families of similar rows
//! share their reads of x. The sums have the bits of the portable loop.

use std::arch::x86_64::*;
use std::num::NonZero;
use std::ops::Range;

use super::product::{Product, STEP};
use super::recode::{Group, Head};
use super::tile::{Columns, Family, LANES, ROWS, Tile};
use super::vec4::Vec4;
use crate::runtime::cpu::{Backoff, cache, simd};
use crate::spmv::plan::{Operands, Recoded};
use crate::{Base, Csr, Type, Value};

/// How many entries ahead the values are prefetched.
const AHEAD: usize = 512;
/// The least length at which rows with the same columns repay comparing them.
const LEAST_SAME: usize = 32;

/// Whether [`gather`] does any rows of this matrix, for a y of its own type.
pub fn takes(a: Csr) -> bool {
    simd::has_avx2()
        && a.columns.ty() == Type::I32
        && matches!(a.values.ty(), Type::F32 | Type::F64)
}

/// Does the first of these rows, and returns those left: all of them for other types or
/// processors, and otherwise those that are near the arrays' end or a bad index. With a
/// recoded pattern they must be whole tiles.
pub fn gather(a: Csr, v: Operands, recoded: Option<&Recoded>, rows: Range<usize>) -> Range<usize> {
    if !takes(a) || a.values.ty() != v.y.ty() {
        return rows;
    }
    // SAFETY: the processor has the features.
    unsafe { gather_by(simd::has_fast_gathers(), a, v, recoded, rows) }
}

/// # Safety
/// [`takes`] must hold, and the processor have AVX-512 if it `gathers`.
unsafe fn gather_by(
    gathers: bool,
    a: Csr,
    v: Operands,
    recoded: Option<&Recoded>,
    rows: Range<usize>,
) -> Range<usize> {
    // SAFETY: the caller's promise.
    unsafe {
        match v.y.ty() {
            Type::F32 => gather_as::<__m128>(gathers, a, v, recoded, rows),
            _ => gather_as::<__m256d>(gathers, a, v, recoded, rows),
        }
    }
}

/// # Safety
/// As for [`gather_by`].
#[target_feature(enable = "avx2,fma,bmi1")]
unsafe fn gather_as<V: Vec4>(
    gathers: bool,
    a: Csr,
    v: Operands,
    recoded: Option<&Recoded>,
    Range { start: mut row, end }: Range<usize>,
) -> Range<usize> {
    // SAFETY: the caller's promise.
    let Some(columns) = (unsafe { Columns::of(a) }) else { return row..end };
    let (p, offsets) = (Product::new(a.values, false, v), a.pattern().offsets);
    let rows = Rows::<V> {
        columns,
        values: a.values.address().cast(),
        x: v.x.address().cast::<V::Real>().wrapping_sub(a.base as usize),
        limit: v.x.len(),
        is_large: a.columns.bytes() + a.values.bytes() > cache::LARGE,
    };
    let recoded = recoded.filter(|_| v.x.len() >= a.n && a.values.len() >= a.nnz());
    let (mut tile, mut backoff) = (Tile::new(columns), Backoff::default());
    // SAFETY: the processor has the features.
    let zero = unsafe { V::splat(V::Real::ZERO) };
    let (mut sums, mut totals) = ([zero; ROWS], [V::Real::ZERO; ROWS + STEP]);
    while row < end {
        let last = end.min(row + ROWS - if recoded.is_some() { row % ROWS } else { 0 });
        let words = recoded.filter(|_| row % ROWS == 0).map(|Recoded { starts, words }| {
            words.array().typed::<u32>().part(starts.array().indices(Base::Zero).range(row / ROWS))
        });
        let (count, has_families) = if let Some(words) = words.filter(|words| words.len() > 0) {
            // SAFETY: the analysis has laid them out so, and checked the rows of a matrix of these sizes.
            unsafe {
                let (head, groups) =
                    (words.address().cast::<Head>().read(), words.address().cast::<Head>().add(1));
                let groups =
                    std::slice::from_raw_parts(groups.cast::<Group>(), head.groups as usize);
                let rows = rows.at(groups.as_ptr_range().end.cast(), head.first);
                if head.has_families != 0 {
                    rows.known_families(groups, &mut totals);
                } else {
                    if groups.len() < ROWS {
                        sums.fill(zero);
                    }
                    rows.unrelated(gathers, Sorted(groups.iter(), rows.columns.address), &mut sums);
                }
                (last - row, head.has_families != 0)
            }
        } else {
            let Some(()) = tile.load(offsets, row..last) else { break };
            let has_families = backoff.attempt(
                #[inline(always)]
                || tile.suggests_families(LEAST_SAME),
            );
            if has_families {
                let Some(()) = rows.families(&tile, &mut totals) else { break };
            } else {
                let Range { start, end } = tile.entries();
                if !columns.are_below::<4>(start..end + STEP, rows.limit) {
                    break;
                }
                if tile.filled != !0 {
                    sums.fill(zero);
                }
                let rows = rows.at(columns.skip(start).address, start);
                // SAFETY: the tile's columns are checked, and the processor has the features.
                unsafe { rows.unrelated(gathers, InOrder(&tile, tile.filled), &mut sums) };
            }
            (tile.count, has_families)
        };
        // SAFETY: the processor has the features, and the totals have room for a last step.
        unsafe {
            match has_families {
                true => store(p, row..row + count, |i| V::load(totals.as_ptr().add(i))),
                false => store(p, row..row + count, |i| V::totals(sums.as_chunks().0[i / STEP])),
            }
        }
        row += count;
    }
    row..end
}

/// A way through the rows of a tile that have entries.
trait Walk {
    /// The next one's place in the tile, and the range that it has of the operands that go with it.
    fn next<V: Vec4>(&mut self, rows: Rows<V>) -> Option<(usize, Rows<V>, Range<usize>)>;
}

/// Those of the matrix whose bits are set.
struct InOrder<'a>(&'a Tile, u64);

impl Walk for InOrder<'_> {
    #[inline(always)]
    fn next<V: Vec4>(&mut self, rows: Rows<V>) -> Option<(usize, Rows<V>, Range<usize>)> {
        let i = NonZero::new(self.1)?.trailing_zeros() as usize;
        self.1 &= self.1 - 1;
        Some((i, rows, self.0.row_within(i)))
    }
}

/// Recoded ones, with the next one's columns.
struct Sorted<'a>(std::slice::Iter<'a, Group>, *const u32);

impl Walk for Sorted<'_> {
    #[inline(always)]
    fn next<V: Vec4>(&mut self, rows: Rows<V>) -> Option<(usize, Rows<V>, Range<usize>)> {
        let (group, columns) = (*self.0.next()?, self.1);
        self.1 = columns.wrapping_add(group.length().next_multiple_of(STEP));
        Some((group.row(), rows.at(columns, group.start as usize), 0..group.length()))
    }
}

/// [`Product::store`] for some rows, given the totals of [`STEP`] of them from any multiple of that.
#[inline(always)]
fn store<V: Vec4>(
    p: Product<V::Real, V::Real, V::Real>,
    rows: Range<usize>,
    totals: impl Fn(usize) -> V,
) {
    let (y, whole) = (p.y.part(rows.clone()).address(), rows.len().min(ROWS) / STEP * STEP);
    // SAFETY: the processor has the features, and y has the rows.
    unsafe {
        for i in (0..whole / STEP).map(|group| group * STEP) {
            let mut sums = V::splat(p.alpha).times(totals(i));
            if p.beta != V::Real::ZERO {
                sums = V::splat(p.beta).mul_add(V::load(y.add(i)), sums);
            }
            sums.store(y.add(i));
        }
        if whole < rows.len() {
            rows.skip(whole).zip(totals(whole).to_array()).for_each(|(row, sum)| p.store(row, sum));
        }
    }
}

/// Ways through the rows of a tile. They exist only where the processor has AVX2 and FMA.
#[derive(Clone, Copy)]
struct Rows<V: Vec4> {
    columns: Columns,
    values: *const V::Real,
    /// Indexed by columns as they are stored.
    x: *const V::Real,
    limit: usize,
    /// Prefetching only slows a matrix that is in the caches.
    is_large: bool,
}

impl<V: Vec4> Rows<V> {
    /// With other columns, for the values from `entry` on.
    #[inline(always)]
    fn at(self, address: *const u32, entry: usize) -> Self {
        let columns = Columns { address, usable: 0, ..self.columns };
        Self { columns, values: self.values.wrapping_add(entry), ..self }
    }

    /// Stores the partial sums of some rows.
    ///
    /// # Safety
    /// Their columns must lead into x up to the end of their last steps. The processor must have
    /// AVX-512 if it `gathers`.
    #[inline(always)]
    unsafe fn unrelated(self, gathers: bool, walk: impl Walk, sums: &mut [V; ROWS]) {
        // SAFETY: the caller's promise.
        unsafe {
            match (gathers, self.is_large) {
                (true, _) => self.unrelated_by_gathers(walk, sums),
                (false, true) => self.unrelated_by_loads::<true>(walk, sums),
                (false, false) => self.unrelated_by_loads::<false>(walk, sums),
            }
        }
    }

    /// # Safety
    /// As for [`Self::unrelated`].
    #[inline(never)]
    #[target_feature(enable = "avx2,fma,bmi1")]
    unsafe fn unrelated_by_loads<const LARGE: bool>(
        self,
        mut walk: impl Walk,
        sums: &mut [V; ROWS],
    ) {
        while let Some((i, rows, entries)) = walk.next(Self { is_large: LARGE, ..self }) {
            // SAFETY: the caller's promise.
            [sums[i]] = unsafe { rows.dots(entries) };
        }
    }

    /// # Safety
    /// As for [`Self::unrelated`].
    #[target_feature(enable = "avx2,fma,bmi1,bmi2,avx512f,avx512vl,avx512dq")]
    unsafe fn unrelated_by_gathers(self, mut walk: impl Walk, sums: &mut [V; ROWS]) {
        while let Some((i, rows, entries)) = walk.next(Self { is_large: true, ..self }) {
            // SAFETY: the caller's promise.
            sums[i] = unsafe { rows.dot_by_gathers(entries) };
        }
    }

    /// Stores the total of each row of a tile, unless a column cannot be proved good.
    #[inline(never)]
    #[target_feature(enable = "avx2,fma,bmi1")]
    fn families(self, tile: &Tile, totals: &mut [V::Real; ROWS + STEP]) -> Option<()> {
        let (even, mut i) = (tile.even(), 0);
        while i < tile.count {
            let (family, row) = (tile.family(i, even), tile.row(i));
            let this = self.at(self.columns.skip(row.start).address, row.start);
            match family {
                Family::Same(_) => {
                    self.columns.are_below::<1>(row.start..row.end + STEP, self.limit)
                }
                Family::Shifted(count) => {
                    // SAFETY: the row is in the tile.
                    let column = |k| unsafe { this.columns.address.add(k).read_unaligned() };
                    let larger = |most, k| column(k).wrapping_sub(self.columns.base).max(most);
                    (0..row.len()).fold(0, larger) as usize + count
                        <= self.limit.min(i32::MAX as usize)
                }
            }
            .then_some(())?;
            // SAFETY: the columns are checked.
            unsafe { this.family(family, row.len(), true, &mut totals[i..]) };
            i += family.rows();
        }
        Some(())
    }

    /// The same for a recoded tile.
    ///
    /// # Safety
    /// These must be its groups, columns and values.
    #[inline(never)]
    #[target_feature(enable = "avx2,fma,bmi1")]
    unsafe fn known_families(self, groups: &[Group], totals: &mut [V::Real; ROWS + STEP]) {
        let (mut columns, mut i) = (self.columns.address, 0);
        for group in groups {
            let this = self.at(columns, group.start as usize);
            // SAFETY: the caller's promise.
            unsafe { this.family(group.family(), group.length(), false, &mut totals[i..]) };
            (columns, i) = (columns.wrapping_add(group.words()), i + group.family().rows());
        }
    }

    /// Stores the totals of the first rows, and may spoil up to [`STEP`]. If later rows are to be
    /// `compared`, it prefetches their columns.
    ///
    /// # Safety
    /// The rows must be in a tile, and all their columns lead into x. So must those of the first
    /// row's last step, unless they are shifted.
    #[inline(always)]
    unsafe fn family(self, family: Family, length: usize, compared: bool, totals: &mut [V::Real]) {
        // SAFETY: the caller's promise.
        unsafe {
            let mut sums = [V::splat(V::Real::ZERO); STEP];
            match family {
                Family::Same(2) => sums[..2].copy_from_slice(&self.dots::<2>(0..length)),
                Family::Same(3) => sums[..3].copy_from_slice(&self.dots::<3>(0..length)),
                Family::Same(4) => sums = self.dots(0..length),
                Family::Same(_) => [sums[0]] = self.dots(0..length),
                Family::Shifted(count) => {
                    let loops = match compared || self.is_large {
                        true => [
                            Self::shifted::<0, true>,
                            Self::shifted::<1, true>,
                            Self::shifted::<2, true>,
                            Self::shifted::<3, true>,
                        ],
                        false => [
                            Self::shifted::<0, false>,
                            Self::shifted::<1, false>,
                            Self::shifted::<2, false>,
                            Self::shifted::<3, false>,
                        ],
                    };
                    let shifted = loops[length % STEP];
                    shifted(self, length, compared.into(), &mut totals[..count]);
                    // The last rows go back over some that are done.
                    if let i @ 1.. = count - STEP
                        && count % STEP > 0
                    {
                        let (values, x) = (self.values.add(i * length), self.x.wrapping_add(i));
                        shifted(Self { values, x, ..self }, length, 0, &mut totals[i..count]);
                    }
                    return;
                }
            }
            totals[..STEP].copy_from_slice(&V::totals(sums).to_array());
        }
    }

    /// Shifted rows that have `ODD` entries after their whole steps, [`STEP`] at a time. Each lane takes
    /// a row, so that x is read in order, and only the first row's columns at all. If it `PREFETCHES`
    /// values, it does so for later columns too at a `pace` of one.
    ///
    /// # Safety
    /// As for [`Self::family`].
    #[target_feature(enable = "avx2,fma")]
    unsafe fn shifted<const ODD: usize, const PREFETCHES: bool>(
        self,
        length: usize,
        pace: usize,
        totals: &mut [V::Real],
    ) {
        let (columns, mut values, mut x) = (self.columns.address, self.values, self.x);
        let mut later = columns.wrapping_add(pace * totals.len() * length);
        let mut prefetch = |values: *const V::Real, count: usize| {
            if PREFETCHES {
                cache::prefetch_lines(values.wrapping_add(AHEAD), count);
                cache::prefetch(later);
                later = later.wrapping_add(pace * count);
            }
        };
        // SAFETY: the caller's promise.
        unsafe {
            for totals in totals.as_chunks_mut().0 {
                let (mut sums, mut j) = ([V::splat(V::Real::ZERO); STEP], 0);
                while j + STEP <= length {
                    prefetch(values.wrapping_add(STEP * j), STEP * STEP);
                    Self::add_across::<STEP>(&mut sums, values.add(j), length, columns.add(j), x);
                    j += STEP;
                }
                prefetch(values.wrapping_add(STEP * j), STEP * ODD);
                Self::add_across::<ODD>(&mut sums, values.add(j), length, columns.add(j), x);
                *totals = V::in_pairs(sums).to_array();
                (values, x) = (values.add(STEP * length), x.wrapping_add(STEP));
            }
        }
    }

    /// Adds `N` entries of each of [`STEP`] shifted rows, one to each of the sums.
    ///
    /// # Safety
    /// As for [`Self::family`].
    #[inline(always)]
    unsafe fn add_across<const N: usize>(
        sums: &mut [V; STEP],
        values: *const V::Real,
        length: usize,
        columns: *const u32,
        x: *const V::Real,
    ) {
        // SAFETY: the caller's promise.
        unsafe {
            let entries = V::load_transposed(values, length);
            for k in 0..N {
                let x = V::load(x.wrapping_add(columns.add(k).read_unaligned() as usize));
                sums[k] = entries[k].mul_add(x, sums[k]);
            }
        }
    }

    /// The partial sums of `N` consecutive rows of one length, by the columns of the first.
    ///
    /// # Safety
    /// The rows must be in a tile, and the columns lead into x up to the end of their last step.
    #[inline(always)]
    unsafe fn dots<const N: usize>(self, Range { start: mut k, end }: Range<usize>) -> [V; N] {
        // SAFETY: the caller's promise.
        unsafe {
            let (mut sums, length) = ([V::splat(V::Real::ZERO); N], end - k);
            while k + STEP < end {
                (sums, k) = (self.step(sums, k, length), k + STEP);
            }
            let after = self.step(sums, k, length);
            for i in 0..N {
                sums[i] = after[i].first_lanes(end - k, sums[i]);
            }
            sums
        }
    }

    /// # Safety
    /// As for [`Self::dots`].
    #[inline(always)]
    unsafe fn step<const N: usize>(self, mut sums: [V; N], k: usize, length: usize) -> [V; N] {
        // SAFETY: the caller's promise.
        unsafe {
            let ([a, b, c, d], x) =
                (self.columns.four(k, 0), |j| self.x.wrapping_add(j).read_unaligned());
            let x = V::from_array([x(a), x(b), x(c), x(d)]);
            self.prefetch(self.columns.address, k + 4 * AHEAD);
            for (i, sum) in sums.iter_mut().enumerate() {
                self.prefetch(self.values, k + i * length + AHEAD);
                *sum = V::load(self.values.add(k + i * length)).mul_add(x, *sum);
            }
            sums
        }
    }

    /// [`Self::dots`] for one row, two steps at a time.
    ///
    /// # Safety
    /// As there, and the processor must have AVX-512.
    #[inline(always)]
    unsafe fn dot_by_gathers(self, Range { start: mut k, end }: Range<usize>) -> V {
        // SAFETY: the caller's promise.
        unsafe {
            let mut sum = V::splat(V::Real::ZERO);
            while k < end {
                let present = _bzhi_u32(!0, LANES.min(end - k) as u32) as u8;
                let [low, high] = V::gather(self.x, self.columns.address.add(k), present);
                let values = self.values.add(k);
                self.prefetch(self.columns.address, k + 4 * AHEAD);
                self.prefetch(values, AHEAD);
                sum = V::load(values).mul_add_where(present, low, sum);
                sum = V::load(values.add(STEP)).mul_add_where(present >> STEP, high, sum);
                k += LANES;
            }
            sum
        }
    }

    #[inline(always)]
    fn prefetch<T>(self, array: *const T, index: usize) {
        if self.is_large {
            cache::prefetch_far(array.wrapping_add(index));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::recode::recode;
    use super::*;
    use crate::{Array, Scalar};

    /// Multiplies these rows, and checks each that is done against the portable loop.
    fn rows_done(rows: &[Vec<i32>], analysed: bool, spoil: impl FnOnce(&mut [i32])) -> usize {
        let (m, mut offsets, mut columns) = (rows.len(), vec![1], rows.concat());
        rows.iter().for_each(|row| offsets.push(offsets[offsets.len() - 1] + row.len() as i32));
        let mut values: Vec<f64> = (0..columns.len()).map(|k| (k as f64).sin()).collect();
        let mut x: Vec<f64> = (0..100).map(|k| f64::from(k).cos()).collect();
        let mut y = vec![3.0; m];
        spoil(&mut columns);
        let (offsets, columns) = (Array::of(&mut offsets), Array::of(&mut columns));
        let (values, x, y) = (Array::of(&mut values), Array::of(&mut x), Array::of(&mut y));
        let a = Csr { m, n: 100, offsets, columns, values, base: Base::One };
        let v = Operands { alpha: Scalar::of(&1.5), x, beta: Scalar::of(&0.7), y };

        // SAFETY: the loop takes the matrix.
        let recoded = (analysed && takes(a)).then(|| unsafe { recode(a) }.unwrap().unwrap());
        let recoded = recoded.as_ref();
        let done = gather(a, v, recoded, 0..m).start;
        let p = Product::<f64, f64, f64>::new(values, false, v);
        if simd::has_avx2() && is_x86_feature_detected!("avx512vl") {
            // Whichever way the processor takes, the other must agree.
            let (gathers, mut y) = (!simd::has_fast_gathers(), vec![3f64; m]);
            let v = Operands { y: Array::of(&mut y), ..v };
            // SAFETY: every processor with that feature has the rest.
            assert_eq!(unsafe { gather_by(gathers, a, v, recoded, 0..m) }.start, done);
            assert!((0..m).all(|row| y[row].to_bits() == p.y.get(row).to_bits()));
        }
        for row in 0..done {
            let entries = a.pattern().row(row);
            let columns = a.columns.typed::<i32>().part(entries.clone());
            let sum = vectorized!(|isa| p.dot(isa, p.values.part(entries), columns, -1));
            let expected = f64::blend(1.5, sum, 0.7, || 3.0);
            assert_eq!(p.y.get(row).to_bits(), expected.to_bits(), "row {row}");
        }
        done
    }

    fn row(length: i32, shift: i32) -> Vec<i32> {
        (0..length).map(|k| 1 + shift + k * 37 % 80).collect()
    }

    /// 200 rows of 0 to 59 entries, and then a long one.
    fn unrelated() -> Vec<Vec<i32>> {
        (0..200).map(|i| row(i % 60, i % 20)).chain([row(200, 0)]).collect()
    }

    /// 450 rows in families of 9 to 1, of `least` entries and up to 9 more, and then a long row.
    fn families(least: i32, shift: i32) -> Vec<Vec<i32>> {
        let family = |k: i32| (0..=k / 10).map(move |i| row(least + k % 10, i * shift));
        (0..90).rev().flat_map(family).chain([row(200, 0)]).collect()
    }

    fn with_avx2(rows: usize) -> usize {
        if simd::has_avx2() { rows } else { 0 }
    }

    #[test]
    fn sums_have_the_bits_of_the_portable_loop() {
        for analysed in [false, true] {
            assert_eq!(rows_done(&unrelated(), analysed, |_| ()), with_avx2(200));
            for (least, shift) in [(0, 0), (0, 1), (0, 2), (32, 0), (32, 1)] {
                assert_eq!(rows_done(&families(least, shift), analysed, |_| ()), with_avx2(450));
            }
        }
    }

    #[test]
    fn a_row_that_differs_in_one_column_leaves_its_family() {
        for shift in 0..2 {
            for k in 0..200 {
                assert_eq!(rows_done(&families(32, shift), false, |c| c[k] = 85), with_avx2(450));
            }
        }
    }

    #[test]
    fn the_tile_with_a_bad_column_is_left_undone() {
        for bad in [0, 101, i32::MIN] {
            // The first tile has 1,776 entries.
            assert_eq!(rows_done(&unrelated(), false, |c| c[2000] = bad), with_avx2(ROWS));
            for (shift, analysed) in [(0, false), (0, true), (1, false), (1, true)] {
                assert_eq!(rows_done(&families(32, shift), analysed, |c| c[3] = bad), 0);
            }
        }
        // Only the last rows of the family would leave x.
        let spoil = |c: &mut [i32]| (0..9).for_each(|i| c[41 * i + 3] = 94 + i as i32);
        assert_eq!(rows_done(&families(32, 1), false, spoil), 0);
    }
}
