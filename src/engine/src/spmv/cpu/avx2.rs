//! The CSR product for real values and 32-bit columns, four entries at a time.
//!
//! A row's last step reads on into the next row and masks the excess, so a short row costs no
//! mispredicted branch. Columns are checked in bulk ahead of their use. The sums have the bits of
//! the portable loop.

use std::arch::x86_64::*;
use std::array;
use std::ops::Range;

use super::product::{Product, STEP};
use super::similar::Similar;
use super::vec4::Vec4;
use crate::runtime::cpu::{Slice, cache, simd};
use crate::spmv::plan::{Fixed, Operands};
use crate::{Array, Csr, Element, Type, Value};

/// How many columns are checked at a time.
const CHECKED: usize = 128;
/// How many entries ahead the matrix is prefetched.
const AHEAD: usize = 256;

/// Whether [`gather`] does any rows of this matrix, for a y of its own type.
pub fn takes(a: Csr) -> bool {
    simd::has_avx2()
        && a.columns.ty() == Type::I32
        && matches!(a.values.ty(), Type::F32 | Type::F64)
}

/// Does the first of these rows, and returns those left: all of them for other types or
/// processors, and otherwise those that are near the arrays' end or a bad index.
pub fn gather(
    a: Csr,
    v: Operands,
    similar: Option<(Array, Fixed)>,
    rows: Range<usize>,
) -> Range<usize> {
    if !takes(a) || a.values.ty() != v.y.ty() {
        return rows;
    }
    // SAFETY: the processor has the features.
    unsafe {
        if simd::has_fast_gathers() {
            by_avx512(a, v, similar, rows)
        } else {
            by_avx2(a, v, similar, rows)
        }
    }
}

#[target_feature(enable = "avx2,fma")]
fn by_avx2(
    a: Csr,
    v: Operands,
    similar: Option<(Array, Fixed)>,
    rows: Range<usize>,
) -> Range<usize> {
    gather_by::<false>(a, v, similar, rows)
}

#[target_feature(enable = "avx2,fma,bmi2,avx512f,avx512vl,avx512dq")]
fn by_avx512(
    a: Csr,
    v: Operands,
    similar: Option<(Array, Fixed)>,
    rows: Range<usize>,
) -> Range<usize> {
    gather_by::<true>(a, v, similar, rows)
}

#[inline(always)]
fn gather_by<const GATHERS: bool>(
    a: Csr,
    v: Operands,
    similar: Option<(Array, Fixed)>,
    rows: Range<usize>,
) -> Range<usize> {
    match (v.y.ty(), a.offsets.ty()) {
        (Type::F32, Type::I32) => gather_as::<__m128, i32, GATHERS>(a, v, similar, rows),
        (Type::F32, _) => gather_as::<__m128, i64, GATHERS>(a, v, similar, rows),
        (_, Type::I32) => gather_as::<__m256d, i32, GATHERS>(a, v, similar, rows),
        _ => gather_as::<__m256d, i64, GATHERS>(a, v, similar, rows),
    }
}

#[inline(always)]
fn gather_as<V: Vec4, I: Element + Into<i64>, const GATHERS: bool>(
    a: Csr,
    v: Operands,
    similar: Option<(Array, Fixed)>,
    Range { start: mut row, end }: Range<usize>,
) -> Range<usize> {
    let verifies = matches!(similar, Some((_, Fixed::Offsets)));
    let (similar, base) = (similar.map(|similar| similar.0.typed::<i8>()), a.base as usize);
    let mut rows = Rows::<V, I, GATHERS> {
        p: Product::new(a.values, false, v),
        offsets: a.offsets.typed(),
        base,
        values: a.values.address().cast(),
        columns: a.columns.address().cast(),
        x: v.x.address().cast::<V::Real>().wrapping_sub(base),
        y: v.y.first(end).address().cast(),
        usable: a.nnz().min(a.values.len()).saturating_sub(CHECKED + STEP),
        limit: v.x.len().min(i32::MAX as usize),
        checked: 0,
        is_large: a.columns.bytes() + a.values.bytes() > cache::LARGE,
        verifies,
    };
    // On its own, this loop keeps all that it needs in registers.
    while similar.is_none() && end - row >= STEP && rows.unrelated(row).is_some() {
        row += STEP;
    }
    while row < end {
        let done = match similar
            .map_or(Similar::None, |similar| Similar::decode(similar.get(row)))
            .within(end - row)
        {
            Similar::Shifted(count @ STEP..) => rows.shifted(row, count / STEP * STEP),
            Similar::Same(2) => rows.same::<2>(row),
            Similar::Same(3) => rows.same::<3>(row),
            Similar::Same(4..) => rows.same::<4>(row),
            Similar::None | Similar::Shifted(_) if end - row >= STEP => rows.unrelated(row),
            _ => rows.same::<1>(row),
        };
        let Some(count) = done else { break };
        row += count;
    }
    row..end
}

/// Ways through some rows, which y must have. Each returns how many it did, or `None` if it
/// could not prove their indices good. They exist only where the processor has AVX2 and FMA,
/// and AVX-512 if it `GATHERS`.
#[derive(Clone, Copy)]
struct Rows<'a, V: Vec4, I, const GATHERS: bool> {
    p: Product<'a, V::Real, V::Real, V::Real>,
    offsets: Slice<'a, I>,
    base: usize,
    values: *const V::Real,
    columns: *const u32,
    /// Indexed by columns as they are stored.
    x: *const V::Real,
    y: *mut V::Real,
    /// A row that ends below here may be overrun.
    usable: usize,
    limit: usize,
    /// The columns from the last [`Self::unrelated`] rows up to here lead into x.
    checked: usize,
    /// Prefetching only slows a matrix that is in the caches.
    is_large: bool,
    /// Whether the columns may have changed since the families were found.
    verifies: bool,
}

impl<V: Vec4, I: Element + Into<i64>, const GATHERS: bool> Rows<'_, V, I, GATHERS> {
    /// [`STEP`] rows of any kind.
    #[inline(always)]
    fn unrelated(&mut self, row: usize) -> Option<usize> {
        let offsets = self.offsets.part(row..row + STEP + 1);
        let edges: [usize; STEP + 1] = array::from_fn(|i| self.rebased(offsets.get(i)));
        (edges.is_sorted() && edges[STEP] < self.usable).then_some(())?;
        self.checked = self.checked.max(edges[0]);
        while self.checked < edges[STEP] + STEP {
            self.prefetch_all(self.columns.wrapping_add(self.checked + 2 * AHEAD), CHECKED);
            // SAFETY: `checked` is less than `usable + STEP`.
            (unsafe { self.largest_column(self.checked, CHECKED) } < self.limit).then_some(())?;
            self.checked += CHECKED;
        }
        // SAFETY: the steps stay below `checked`.
        unsafe {
            let mut sums = [V::splat(V::Real::ZERO); STEP];
            for (i, sum) in sums.iter_mut().enumerate() {
                [*sum] = self.dots(edges[i], edges[i + 1] - edges[i]);
            }
            self.store(row, V::totals(sums));
        }
        Some(STEP)
    }

    /// `N` rows with the same columns, which share their reads of x.
    #[inline(always)]
    fn same<const N: usize>(&self, row: usize) -> Option<usize> {
        let (begin, length) = self.family(row, N, 0)?;
        // The processor would not foresee a later family's columns across the gaps.
        self.prefetch_all(self.columns.wrapping_add(begin + 4 * N * length), length + 2 * STEP);
        // SAFETY: `family` has checked them.
        let totals = unsafe {
            let mut sums = [V::splat(V::Real::ZERO); STEP];
            sums[..N].copy_from_slice(&self.dots::<N>(begin, length));
            V::totals(sums).to_array()
        };
        (0..N).for_each(|i| self.p.store(row + i, totals[i]));
        Some(N)
    }

    /// Rows whose columns are those of the row before plus one. Each lane takes a row, so that x is
    /// read in order, and only the first row's columns at all.
    #[inline(always)]
    fn shifted(&self, row: usize, count: usize) -> Option<usize> {
        let (begin, length) = self.family(row, count, count - 1)?;
        self.prefetch_all(self.offsets.address().wrapping_add(row + count), 4 * STEP);
        self.prefetch_all(self.columns.wrapping_add(begin + count * length), 2 * CHECKED);
        // SAFETY: `family` has checked them.
        unsafe {
            match length % STEP {
                0 => self.shifted_with::<0>(row..row + count, begin, length),
                1 => self.shifted_with::<1>(row..row + count, begin, length),
                2 => self.shifted_with::<2>(row..row + count, begin, length),
                _ => self.shifted_with::<3>(row..row + count, begin, length),
            }
        }
        Some(count)
    }

    /// The loop of [`Self::shifted`], for rows that have `ODD` entries after their whole steps.
    ///
    /// # Safety
    /// The rows must be a [`Self::family`].
    #[inline(never)]
    #[target_feature(enable = "avx2,fma")]
    unsafe fn shifted_with<const ODD: usize>(
        &self,
        rows: Range<usize>,
        begin: usize,
        length: usize,
    ) {
        let this = *self;
        // SAFETY: the caller's promise.
        unsafe {
            let (columns, mut values, mut x) =
                (this.columns.add(begin), this.values.add(begin), this.x);
            for group in 0..rows.len() / STEP {
                let (mut sums, mut j) = ([V::splat(V::Real::ZERO); STEP], 0);
                while j + STEP <= length {
                    this.prefetch_all(values.wrapping_add(STEP * j + 2 * AHEAD), STEP * STEP);
                    Self::add_across::<STEP>(&mut sums, values.add(j), length, columns.add(j), x);
                    j += STEP;
                }
                this.prefetch_all(values.wrapping_add(STEP * j + 2 * AHEAD), STEP * ODD);
                Self::add_across::<ODD>(&mut sums, values.add(j), length, columns.add(j), x);
                this.store(rows.start + STEP * group, V::in_pairs(sums));
                (values, x) = (values.add(STEP * length), x.wrapping_add(STEP));
            }
        }
    }

    /// Adds `N` entries of each of [`STEP`] shifted rows, one to each of the sums.
    ///
    /// # Safety
    /// The rows must be of a [`Self::family`].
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

    /// The start and length of `row`, if `count` such rows fit, and its columns plus `shift` do.
    #[inline(always)]
    fn family(&self, row: usize, count: usize, shift: usize) -> Option<(usize, usize)> {
        let (begin, end) =
            (self.rebased(self.offsets.get(row)), self.rebased(self.offsets.get(row + 1)));
        let length = end.checked_sub(begin)?;
        (end < self.usable && begin + count * length < self.usable).then_some(())?;
        if self.verifies {
            self.prefetch_all(self.columns.wrapping_add(begin + 2 * AHEAD), count * length);
            // SAFETY: the rows end below `usable`.
            let column = |k| unsafe { self.columns.add(k).read_unaligned() };
            let change = |k| column(k).wrapping_sub(column(k - length)) ^ u32::from(shift > 0);
            ((end..begin + count * length).fold(0, |all, k| all | change(k)) == 0).then_some(())?;
        }
        // `dots` overruns a row, and `shifted` does not.
        let read = if shift == 0 { (length + 1).next_multiple_of(2 * STEP) } else { length };
        // SAFETY: `usable` leaves room for that.
        (unsafe { self.largest_column(begin, read) } + shift < self.limit)
            .then_some((begin, length))
    }

    /// The partial sums of `N` consecutive rows of this length, by the columns of the first.
    ///
    /// # Safety
    /// The rows must end below `usable`, and the columns lead into x up to the end of their last step.
    #[inline(always)]
    unsafe fn dots<const N: usize>(&self, begin: usize, length: usize) -> [V; N] {
        // SAFETY: the caller's promise.
        unsafe {
            let (mut sums, mut k) = ([V::splat(V::Real::ZERO); N], begin);
            if GATHERS {
                while k + 2 * STEP < begin + length {
                    self.gather_step(&mut sums, k, length, !0);
                    k += 2 * STEP;
                }
                let present = _bzhi_u32(!0, (begin + length - k) as u32) as u8;
                self.gather_step(&mut sums, k, length, present);
                return sums;
            }
            loop {
                // Loads are what limits this loop, so each brings two columns.
                let pairs = self.columns.add(k).cast::<[u64; STEP / 2]>().read_unaligned();
                let column = |lane: usize| (pairs[lane / 2] >> (lane % 2 * 32)) as u32 as usize;
                let operand = |lane| self.x.wrapping_add(column(lane)).read_unaligned();
                let (x, left) = (V::from_array(array::from_fn(operand)), begin + length - k);
                let mut after = sums;
                for (i, sum) in after.iter_mut().enumerate() {
                    self.prefetch(self.values, k + i * length + N * AHEAD);
                    *sum = V::load(self.values.add(k + i * length)).mul_add(x, *sum);
                }
                if left <= STEP {
                    (0..N).for_each(|i| sums[i] = after[i].first_lanes(left, sums[i]));
                    return sums;
                }
                (sums, k) = (after, k + STEP);
            }
        }
    }

    /// Adds to each row those of its entries from `k` on that are `present`, of eight.
    ///
    /// # Safety
    /// As for [`Self::dots`].
    #[inline(always)]
    unsafe fn gather_step(&self, sums: &mut [V], k: usize, length: usize, present: u8) {
        // SAFETY: the caller's promise.
        unsafe {
            let [low, high] = V::gather(self.x, self.columns.add(k), present);
            let mut values = self.values.add(k);
            for sum in sums.iter_mut() {
                self.prefetch(values, 2 * AHEAD);
                *sum = V::load(values).mul_add_where(present, low, *sum);
                *sum = V::load(values.add(STEP)).mul_add_where(present >> STEP, high, *sum);
                values = values.wrapping_add(length);
            }
        }
    }

    /// [`Product::store`] for [`STEP`] rows.
    ///
    /// # Safety
    /// y must have them.
    #[inline(always)]
    unsafe fn store(&self, row: usize, totals: V) {
        let Product { alpha, beta, .. } = self.p;
        // SAFETY: the caller's promise.
        unsafe {
            let (y, scaled) = (self.y.add(row), V::splat(alpha).times(totals));
            let keeps = beta != V::Real::ZERO;
            (if keeps { V::splat(beta).mul_add(V::load(y), scaled) } else { scaled }).store(y);
        }
    }

    #[inline(always)]
    fn prefetch<T>(&self, array: *const T, index: usize) {
        if self.is_large {
            cache::prefetch_far(array.wrapping_add(index));
        }
    }

    #[inline(always)]
    fn prefetch_all<T>(&self, first: *const T, count: usize) {
        let mut k = 0;
        while self.is_large && k < count {
            cache::prefetch_far(first.wrapping_add(k));
            k += cache::LINE / size_of::<T>();
        }
    }

    #[inline(always)]
    fn rebased(&self, offset: I) -> usize {
        (offset.into() as usize).wrapping_sub(self.base)
    }

    /// The largest of some columns, counted from zero. One below the base comes out huge.
    ///
    /// # Safety
    /// They must be readable.
    #[inline(always)]
    unsafe fn largest_column(&self, begin: usize, count: usize) -> usize {
        // SAFETY: the caller's promise.
        let column = |k| unsafe { self.columns.add(begin + k).read_unaligned() };
        (0..count).fold(0, |most, k| column(k).wrapping_sub(self.base as u32).max(most)) as usize
    }
}

#[cfg(test)]
mod tests {
    use super::super::similar::find;
    use super::*;
    use crate::{Base, Scalar};

    /// Multiplies these rows, and checks each that is done against the portable loop.
    fn rows_done(rows: &[Vec<i32>], analysed: bool, spoil: impl FnOnce(&mut [i32])) -> usize {
        let (m, mut offsets, mut columns) = (rows.len(), vec![1], rows.concat());
        rows.iter().for_each(|row| offsets.push(offsets[offsets.len() - 1] + row.len() as i32));
        let mut values: Vec<f64> = (0..columns.len()).map(|k| (k as f64).sin()).collect();
        let mut x: Vec<f64> = (0..100).map(|k| f64::from(k).cos()).collect();
        let (mut y, mut similar) = (vec![3.0; m], vec![0i8; m]);
        let (offsets, values) = (Array::of(&mut offsets), Array::of(&mut values));
        let (x, y, similar) = (Array::of(&mut x), Array::of(&mut y), Array::of(&mut similar));
        let with = |columns| Csr { m, n: 100, offsets, columns, values, base: Base::One };
        let mut analysed_columns = columns.clone();
        find(with(Array::of(&mut analysed_columns)), similar).unwrap();
        spoil(&mut columns);
        let a = with(Array::of(&mut columns));
        let v = Operands { alpha: Scalar::of(&1.5), x, beta: Scalar::of(&0.7), y };

        let similar = analysed.then_some((similar, Fixed::Offsets));
        let done = gather(a, v, similar, 0..m).start;
        let p = Product::<f64, f64, f64>::new(values, false, v);
        if simd::has_avx2() && is_x86_feature_detected!("avx512vl") {
            // Whichever way the processor takes, the other must agree.
            let other = if simd::has_fast_gathers() { by_avx2 } else { by_avx512 };
            let mut y = vec![3f64; m];
            // SAFETY: every processor with that feature has the rest.
            let left = unsafe { other(a, Operands { y: Array::of(&mut y), ..v }, similar, 0..m) };
            assert_eq!(left.start, done);
            assert!((0..m).all(|row| y[row].to_bits() == p.y.get(row).to_bits()));
        }
        for row in 0..done {
            let entries = a.pattern().row(row);
            let columns = a.columns.typed::<i32>().part(entries.clone());
            let expected = f64::blend(1.5, p.dot(p.values.part(entries), columns, -1), 0.7, || 3.0);
            assert_eq!(p.y.get(row).to_bits(), expected.to_bits(), "row {row}");
        }
        done
    }

    fn row(length: i32, shift: i32) -> Vec<i32> {
        (0..length).map(|k| 1 + shift + k * 37 % 80).collect()
    }

    /// Rows of 0 to 59 entries.
    fn unrelated() -> Vec<Vec<i32>> {
        (0..60).map(|length| row(length, length % 20)).collect()
    }

    /// Families of 1 to 9 rows of 0 to 9 entries, and then a long row.
    fn families(shift: i32) -> Vec<Vec<i32>> {
        let family = |k: i32| (0..=k / 10).map(move |i| row(k % 10, i * shift));
        (0..90).rev().flat_map(family).chain([row(200, 0)]).collect()
    }

    fn with_avx2(rows: usize) -> usize {
        if simd::has_avx2() { rows } else { 0 }
    }

    #[test]
    fn sums_have_the_bits_of_the_portable_loop() {
        // Row 57 ends at entry 1653, within `CHECKED + STEP` of the last.
        assert_eq!(rows_done(&unrelated(), false, |_| ()), with_avx2(56));
        for shift in 0..3 {
            assert!(rows_done(&families(shift), true, |_| ()) >= with_avx2(447));
        }
    }

    #[test]
    fn rows_near_a_bad_column_are_left_undone() {
        for bad in [0, 101, i32::MIN] {
            // Row 22 is the first whose last step may reach the columns from 256 on.
            assert_eq!(rows_done(&unrelated(), false, |c| c[300] = bad), with_avx2(20));
            for shift in 0..2 {
                assert_eq!(rows_done(&families(shift), true, |c| c[3] = bad), 0);
            }
        }
        // Only the rows that follow would leave x.
        assert_eq!(rows_done(&families(1), true, |c| c[3] = 94), 0);
    }
}
