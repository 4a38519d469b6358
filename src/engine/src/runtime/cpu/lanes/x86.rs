//! The registers of AVX2 and AVX-512.

use std::arch::x86_64::*;
use std::mem::{MaybeUninit, transmute_copy};

use super::{Lanes, Register, by_lanes, by_registers};
use crate::runtime::cpu::Slice;
use crate::{Element, Type, Value};

/// The permutations pick the first of each pair, the second, and the other.
macro_rules! registers {
    ($($R:ty: $real:ty, $splat:ident, $fma:ident, $mul:ident, $permute:ident, [$re:expr, $im:expr, $swap:expr];)+) => {$(
        register! {
            $R: $real, $splat, $mul, |a, b, c| $fma(a, b, c),
            |x| [$permute::<$re>(x), $permute::<$im>(x), $permute::<$swap>(x)]
        }
    )+};
}
registers! {
    __m128: f32, _mm_set1_ps, _mm_fmadd_ps, _mm_mul_ps, _mm_permute_ps, [0xa0, 0xf5, 0xb1];
    __m256: f32, _mm256_set1_ps, _mm256_fmadd_ps, _mm256_mul_ps, _mm256_permute_ps, [0xa0, 0xf5, 0xb1];
    __m512: f32, _mm512_set1_ps, _mm512_fmadd_ps, _mm512_mul_ps, _mm512_permute_ps, [0xa0, 0xf5, 0xb1];
    __m128d: f64, _mm_set1_pd, _mm_fmadd_pd, _mm_mul_pd, _mm_permute_pd, [0, 0x3, 0x1];
    __m256d: f64, _mm256_set1_pd, _mm256_fmadd_pd, _mm256_mul_pd, _mm256_permute_pd, [0, 0xf, 0x5];
    __m512d: f64, _mm512_set1_pd, _mm512_fmadd_pd, _mm512_mul_pd, _mm512_permute_pd, [0, 0xff, 0x55];
}

/// Each lane is a call, and inline those would be most of the code.
#[inline(never)]
pub fn without_fma<T: Value, const N: usize>(sums: &mut [T; N], a: &[T; N], b: &impl Lanes<T, N>) {
    by_lanes(sums, a, b)
}

/// # Safety
/// The processor must have FMA and registers of the `widest` bytes, and the sums must be of a
/// precision and fill some of 16.
#[inline(always)]
pub unsafe fn add_products<T: Value, const N: usize>(
    widest: usize,
    sums: &mut [T; N],
    a: &[T; N],
    b: &impl Lanes<T, N>,
) {
    macro_rules! by {
        ($($R:ty: $single:literal),+) => {$(
            if const {
                matches!(T::TYPE, Type::F32 | Type::C32) == $single
                    && size_of::<[T; N]>().is_multiple_of(size_of::<$R>())
            } && (size_of::<$R>() <= 32 || widest == 64)
            {
                // SAFETY: the caller's promise, and these registers tile the lanes.
                return unsafe { by_registers::<$R, T, N>(sums, a, b) };
            }
        )+};
    }
    by!(__m512: true, __m256: true, __m128: true, __m512d: false, __m256d: false, __m128d: false);
}

/// # Safety
/// The processor must have AVX2 and FMA, and the numbers be complex.
#[inline(always)]
pub unsafe fn add_apart<T: Value>([like, unlike]: [&mut [T; 2]; 2], a: [T; 2], b: [T; 2]) {
    macro_rules! by {
        ($fma:ident, $swap:expr) => {
            // SAFETY: the caller's promise, and two numbers fill the register.
            unsafe {
                let (a, b) = (transmute_copy(&a), transmute_copy(&b));
                *like = transmute_copy(&$fma(a, b, transmute_copy(like)));
                *unlike = transmute_copy(&$fma(a, $swap(b), transmute_copy(unlike)));
            }
        };
    }
    match T::TYPE {
        Type::C32 => by!(_mm_fmadd_ps, _mm_permute_ps::<0xb1>),
        _ => by!(_mm256_fmadd_pd, _mm256_permute_pd::<0x5>),
    }
}

/// # Safety
/// The processor must have AVX2, an element whole words, and `N` of them fill registers of 16 bytes.
#[inline(always)]
pub unsafe fn load_padded<T: Element, const N: usize>(from: Slice<T>) -> [T; N] {
    let (all, mut lanes) = (size_of::<[T; N]>() / 4, MaybeUninit::<[T; N]>::uninit());
    let (words, first) = (from.len().min(N) * size_of::<T>() / 4, from.address().cast::<f32>());
    // SAFETY: the caller's promise. A masked load does not touch the words that it leaves out.
    unsafe {
        let (to, words) = (lanes.as_mut_ptr().cast::<f32>(), _mm256_set1_epi32(words as i32));
        for k in (0..all.div_ceil(8)).map(|register| 8 * register) {
            let places = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
            let places = _mm256_add_epi32(places, _mm256_set1_epi32(k as i32));
            let (from, mask) = (first.wrapping_add(k), _mm256_cmpgt_epi32(words, places));
            match all - k {
                4 => _mm_storeu_ps(to.add(k), _mm_maskload_ps(from, _mm256_castsi256_si128(mask))),
                _ => _mm256_storeu_ps(to.add(k), _mm256_maskload_ps(from, mask)),
            }
        }
        lanes.assume_init()
    }
}
