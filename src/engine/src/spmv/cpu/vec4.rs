//! Four real numbers in a register.

use std::arch::x86_64::*;
use std::mem;

use crate::Value;
use crate::core::number::Widen;

/// # Safety
/// Every function needs AVX2 and FMA, and a pointer must lead to as many numbers as it says.
#[allow(clippy::missing_safety_doc, reason = "it is the same for all")]
pub trait Vec4: Copy {
    type Real: Value + Widen<Self::Real>;

    unsafe fn from_array(numbers: [Self::Real; 4]) -> Self;
    unsafe fn to_array(self) -> [Self::Real; 4];
    unsafe fn plus(self, other: Self) -> Self;
    unsafe fn times(self, other: Self) -> Self;
    unsafe fn mul_add(self, factor: Self, sum: Self) -> Self;

    /// Up to four lanes of this, and the rest of `other`.
    unsafe fn first_lanes(self, count: usize, other: Self) -> Self;

    /// x at eight columns, or zero where their bit is not `present`. It needs AVX-512.
    unsafe fn gather(x: *const Self::Real, columns: *const u32, present: u8) -> [Self; 2];

    /// [`Self::mul_add`] in the lanes whose bit is `present`. It needs AVX-512.
    unsafe fn mul_add_where(self, present: u8, factor: Self, sum: Self) -> Self;

    /// The columns of four rows of four numbers, which lie `stride` apart.
    unsafe fn load_transposed(from: *const Self::Real, stride: usize) -> [Self; 4];

    #[inline(always)]
    unsafe fn splat(number: Self::Real) -> Self {
        // SAFETY: the caller's promise.
        unsafe { Self::from_array([number; 4]) }
    }

    #[inline(always)]
    unsafe fn load(from: *const Self::Real) -> Self {
        // SAFETY: the caller's promise.
        unsafe { from.cast::<Self>().read_unaligned() }
    }

    #[inline(always)]
    unsafe fn store(self, to: *mut Self::Real) {
        // SAFETY: the caller's promise.
        unsafe { to.cast::<Self>().write_unaligned(self) }
    }

    /// The sum of four, in the order of the portable loop.
    #[inline(always)]
    unsafe fn in_pairs([a, b, c, d]: [Self; 4]) -> Self {
        // SAFETY: the caller's promise.
        unsafe { a.plus(c).plus(b.plus(d)) }
    }

    /// Lane i is the sum of the lanes of `vectors[i]`.
    #[inline(always)]
    unsafe fn totals(vectors: [Self; 4]) -> Self {
        // SAFETY: the caller's promise, and the array holds sixteen numbers.
        unsafe { Self::in_pairs(Self::load_transposed(vectors.as_ptr().cast(), 4)) }
    }
}

macro_rules! method {
    ($name:ident $parameters:tt -> $result:ty = $body:expr) => {
        #[inline(always)]
        unsafe fn $name $parameters -> $result {
            // SAFETY: the caller's promise.
            unsafe { $body }
        }
    };
}

/// Implements all of [`Vec4`] from intrinsics and two functions.
macro_rules! vec4 {
    (
        $vec4:ty, $real:ty, $bits:ty,
        [$set:ident, $add:ident, $mul:ident, $fma:ident, $blend:ident, $masked_fma:ident],
        $gather:ident, $transpose:ident
    ) => {
        impl Vec4 for $vec4 {
            type Real = $real;

            method!(from_array([a, b, c, d]: [$real; 4]) -> Self = $set(a, b, c, d));
            method!(to_array(self) -> [$real; 4] = mem::transmute::<Self, [$real; 4]>(self));
            method!(plus(self, other: Self) -> Self = $add(self, other));
            method!(times(self, other: Self) -> Self = $mul(self, other));
            method!(mul_add(self, factor: Self, sum: Self) -> Self = $fma(self, factor, sum));
            method!(first_lanes(self, count: usize, other: Self) -> Self = {
                static MASKS: [$bits; 8] = [-1, -1, -1, -1, 0, 0, 0, 0];
                $blend(other, self, Self::load(MASKS.as_ptr().add(4 - count).cast()))
            });
            method!(load_transposed(from: *const $real, stride: usize) -> [Self; 4] =
                $transpose([from, from.add(stride), from.add(2 * stride), from.add(3 * stride)]));
            method!(gather(x: *const $real, columns: *const u32, present: u8) -> [Self; 2] =
                $gather(x, _mm256_loadu_si256(columns.cast()), present));
            method!(mul_add_where(self, present: u8, factor: Self, sum: Self) -> Self =
                $masked_fma(self, factor, sum, present));
        }
    };
}

vec4!(
    __m256d,
    f64,
    i64,
    [
        _mm256_setr_pd,
        _mm256_add_pd,
        _mm256_mul_pd,
        _mm256_fmadd_pd,
        _mm256_blendv_pd,
        _mm256_mask3_fmadd_pd
    ],
    gather_f64,
    transpose_f64
);
vec4!(
    __m128,
    f32,
    i32,
    [_mm_setr_ps, _mm_add_ps, _mm_mul_ps, _mm_fmadd_ps, _mm_blendv_ps, _mm_mask3_fmadd_ps],
    gather_f32,
    transpose_f32
);

#[inline(always)]
unsafe fn gather_f64(x: *const f64, columns: __m256i, present: u8) -> [__m256d; 2] {
    // SAFETY: as for `Vec4`.
    unsafe {
        mem::transmute(_mm512_mask_i32gather_pd::<8>(_mm512_setzero_pd(), present, columns, x))
    }
}

#[inline(always)]
unsafe fn gather_f32(x: *const f32, columns: __m256i, present: u8) -> [__m128; 2] {
    // SAFETY: as for `Vec4`.
    unsafe {
        mem::transmute(_mm256_mmask_i32gather_ps::<4>(_mm256_setzero_ps(), present, columns, x))
    }
}

/// Loading by halves saves the shuffles that would cross them.
#[inline(always)]
unsafe fn transpose_f64([a, b, c, d]: [*const f64; 4]) -> [__m256d; 4] {
    // SAFETY: as for `Vec4`.
    unsafe {
        let left = [_mm256_loadu2_m128d(c, a), _mm256_loadu2_m128d(d, b)];
        let right =
            [_mm256_loadu2_m128d(c.add(2), a.add(2)), _mm256_loadu2_m128d(d.add(2), b.add(2))];
        [
            _mm256_unpacklo_pd(left[0], left[1]),
            _mm256_unpackhi_pd(left[0], left[1]),
            _mm256_unpacklo_pd(right[0], right[1]),
            _mm256_unpackhi_pd(right[0], right[1]),
        ]
    }
}

#[inline(always)]
unsafe fn transpose_f32([a, b, c, d]: [*const f32; 4]) -> [__m128; 4] {
    // SAFETY: as for `Vec4`.
    unsafe {
        let (mut a, mut b) = (_mm_loadu_ps(a), _mm_loadu_ps(b));
        let (mut c, mut d) = (_mm_loadu_ps(c), _mm_loadu_ps(d));
        _MM_TRANSPOSE4_PS(&mut a, &mut b, &mut c, &mut d);
        [a, b, c, d]
    }
}
