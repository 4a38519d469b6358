//! The CSR product for real values and 32-bit columns, four entries at a time.
//!
//! A row's last step reads on into the next row and masks the excess, so a short row costs no
//! mispredicted branch. Columns are checked in bulk ahead of their use. The sums have the bits of
//! the portable loop.

use std::arch::x86_64::*;
use std::ops::Range;

use super::{Product, STEP};
use crate::cpu::simd;
use crate::ops::spmv::Operands;
use crate::{Csr, Element, Type, Value};

/// How many columns are checked at a time.
const CHECKED: usize = 128;
/// How many entries ahead the matrix is prefetched.
const AHEAD: usize = 256;

/// Does the first of these rows, and returns those left: all of them for other types or
/// processors, and otherwise those that are near the arrays' end or a bad index.
pub fn gather(a: Csr, v: Operands, rows: Range<usize>) -> Range<usize> {
    if !simd::has_avx2() || a.columns.ty() != Type::I32 || a.values.ty() != v.y.ty() {
        return rows;
    }
    let gather = match (v.y.ty(), a.offsets.ty()) {
        (Type::F32, Type::I32) => gather_as::<f32, i32>,
        (Type::F32, Type::I64) => gather_as::<f32, i64>,
        (Type::F64, Type::I32) => gather_as::<f64, i32>,
        (Type::F64, Type::I64) => gather_as::<f64, i64>,
        _ => return rows,
    };
    // SAFETY: the processor has AVX2 and FMA.
    unsafe { gather(a, v, rows) }
}

#[target_feature(enable = "avx2,fma")]
fn gather_as<T: Real, I: Element + Into<i64>>(
    a: Csr,
    v: Operands,
    rows: Range<usize>,
) -> Range<usize> {
    let (p, base) = (Product::<T, T, T>::new(a.values, false, v), a.base as usize);
    let offsets = a.offsets.typed::<I>();
    let offset = |row: usize| (offsets.get(row).into() as usize).wrapping_sub(base);
    let (values, columns) = (a.values.address().cast::<T>(), a.columns.address().cast::<u32>());
    let x = v.x.address().cast::<T>().wrapping_sub(base);
    let Some(usable) = a.nnz().min(a.values.len()).checked_sub(CHECKED + STEP) else { return rows };
    let limit = v.x.len().min(i32::MAX as usize) as u32;

    let mut k = offset(rows.start);
    let mut checked = k;
    for row in rows.clone() {
        let end = offset(row + 1);
        if end < k || end > usable {
            return row..rows.end;
        }
        while checked < end + STEP {
            // SAFETY: `checked` is less than `usable + STEP`.
            if unsafe { largest_column(columns.add(checked), base as u32) } >= limit {
                return row..rows.end;
            }
            checked += CHECKED;
        }
        // SAFETY: the steps stay below `checked`, so their columns lead into x.
        let sum = unsafe {
            let operands = |k: usize| {
                _mm_prefetch::<_MM_HINT_T0>(values.wrapping_add(k + AHEAD).cast());
                // Loads are what limits this loop, so each brings two columns.
                let pairs = columns.add(k).cast::<[u64; STEP / 2]>().read_unaligned();
                let column = |lane: usize| (pairs[lane / 2] >> (lane % 2 * 32)) as u32 as usize;
                std::array::from_fn(|lane| x.wrapping_add(column(lane)).read_unaligned())
            };
            let mut sums = T::zeros();
            while k + STEP < end {
                sums = T::add_products(sums, values.add(k), operands(k));
                k += STEP;
            }
            T::total(sums, T::add_products(sums, values.add(k), operands(k)), end - k)
        };
        p.store(row, sum);
        k = end;
    }
    rows.end..rows.end
}

/// The largest of [`CHECKED`] columns, counted from zero. One below the base comes out huge.
///
/// # Safety
/// They must be readable.
#[target_feature(enable = "avx2")]
unsafe fn largest_column(columns: *const u32, base: u32) -> u32 {
    for line in (0..CHECKED).step_by(16) {
        _mm_prefetch::<_MM_HINT_T0>(columns.wrapping_add(line + 2 * AHEAD).cast());
    }
    // SAFETY: the caller's promise.
    let column = |k: usize| unsafe { columns.add(k).read_unaligned() }.wrapping_sub(base);
    (0..CHECKED).fold(0, |largest, k| largest.max(column(k)))
}

/// A type of which [`STEP`] fill a register. Every function needs AVX2 and FMA.
trait Real: Value {
    type Sums: Copy;

    unsafe fn zeros() -> Self::Sums;

    /// Reads [`STEP`] of `values`.
    unsafe fn add_products(sums: Self::Sums, values: *const Self, x: [Self; STEP]) -> Self::Sums;

    /// Adds up the first `count` lanes of `after` and the other lanes of `before`.
    unsafe fn total(before: Self::Sums, after: Self::Sums, count: usize) -> Self;
}

impl Real for f64 {
    type Sums = __m256d;

    #[inline(always)]
    unsafe fn zeros() -> __m256d {
        // SAFETY: the caller's promise.
        unsafe { _mm256_setzero_pd() }
    }

    #[inline(always)]
    unsafe fn add_products(
        sums: __m256d,
        values: *const f64,
        [a, b, c, d]: [f64; STEP],
    ) -> __m256d {
        // SAFETY: the caller's promise.
        unsafe { _mm256_fmadd_pd(_mm256_loadu_pd(values), _mm256_setr_pd(a, b, c, d), sums) }
    }

    #[inline(always)]
    unsafe fn total(before: __m256d, after: __m256d, count: usize) -> f64 {
        static MASKS: [i64; 2 * STEP] = [-1, -1, -1, -1, 0, 0, 0, 0];
        // SAFETY: the caller's promise, and `count` is at most `STEP`.
        unsafe {
            let mask = _mm256_loadu_pd(MASKS.as_ptr().add(STEP - count).cast());
            let sums = _mm256_blendv_pd(before, after, mask);
            let pair = _mm_add_pd(_mm256_castpd256_pd128(sums), _mm256_extractf128_pd::<1>(sums));
            _mm_cvtsd_f64(_mm_add_sd(pair, _mm_unpackhi_pd(pair, pair)))
        }
    }
}

impl Real for f32 {
    type Sums = __m128;

    #[inline(always)]
    unsafe fn zeros() -> __m128 {
        // SAFETY: the caller's promise.
        unsafe { _mm_setzero_ps() }
    }

    #[inline(always)]
    unsafe fn add_products(sums: __m128, values: *const f32, [a, b, c, d]: [f32; STEP]) -> __m128 {
        // SAFETY: the caller's promise.
        unsafe { _mm_fmadd_ps(_mm_loadu_ps(values), _mm_setr_ps(a, b, c, d), sums) }
    }

    #[inline(always)]
    unsafe fn total(before: __m128, after: __m128, count: usize) -> f32 {
        static MASKS: [i32; 2 * STEP] = [-1, -1, -1, -1, 0, 0, 0, 0];
        // SAFETY: the caller's promise, and `count` is at most `STEP`.
        unsafe {
            let mask = _mm_loadu_ps(MASKS.as_ptr().add(STEP - count).cast());
            let sums = _mm_blendv_ps(before, after, mask);
            let pair = _mm_add_ps(sums, _mm_movehl_ps(sums, sums));
            _mm_cvtss_f32(_mm_add_ss(pair, _mm_movehdup_ps(pair)))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Array, Base, Scalar};

    /// Multiplies rows of 0 to 59 entries, and checks each that is done against the portable loop.
    fn rows_done(spoil: impl FnOnce(&mut [i32])) -> usize {
        let mut offsets: Vec<i32> = (0..=60).map(|row| 1 + row * (row - 1) / 2).collect();
        let mut columns: Vec<i32> = (0..1770).map(|k| 1 + k * 37 % 100).collect();
        let mut values: Vec<f64> = (0..1770).map(|k| f64::from(k).sin()).collect();
        let mut x: Vec<f64> = (0..100).map(|k| f64::from(k).cos()).collect();
        let mut y = [0.0; 60];
        spoil(&mut columns);
        let (offsets, columns) = (Array::of(&mut offsets), Array::of(&mut columns));
        let (values, x, y) = (Array::of(&mut values), Array::of(&mut x), Array::of(&mut y));
        let a = Csr { m: 60, n: 100, offsets, columns, values, base: Base::One };
        let v = Operands { alpha: Scalar::of(&1.0), x, beta: Scalar::of(&0.0), y };

        let (done, p) =
            (gather(a, v, 0..60).start, Product::<f64, f64, f64>::new(values, false, v));
        for row in 0..done {
            let entries = a.pattern().row(row);
            let sum =
                p.dot(p.values.part(entries.clone()), columns.typed::<i32>().part(entries), -1);
            assert_eq!(p.y.get(row).to_bits(), sum.to_bits(), "row {row}");
        }
        done
    }

    #[test]
    fn sums_have_the_bits_of_the_portable_loop() {
        // Row 57 ends at entry 1653, within `CHECKED + STEP` of the last.
        assert_eq!(rows_done(|_| ()), if simd::has_avx2() { 57 } else { 0 });
    }

    #[test]
    fn rows_near_a_bad_column_are_left_undone() {
        // Row 22 is the first whose last step may reach the columns from 256 on.
        for bad in [0, 101, i32::MIN] {
            assert_eq!(
                rows_done(|columns| columns[300] = bad),
                if simd::has_avx2() { 22 } else { 0 }
            );
        }
    }
}
