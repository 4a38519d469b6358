//! Arithmetic on short arrays, in whole registers.
//!
//! The compiler keeps an array of sums in vector registers only by luck, so on x86-64 the hottest
//! loops name the instructions. Every lane gets the bits of the scalar operation.

use std::array::from_fn;

use super::Slice;
use crate::{Element, Value};

/// The vector registers that the code in hand may use. Only `vectorized!` makes one.
#[derive(Clone, Copy)]
pub struct Isa {
    /// Those of the widest, or zero for the portable path.
    #[cfg_attr(not(target_arch = "x86_64"), allow(dead_code, reason = "there is one path"))]
    bytes: usize,
}

impl Isa {
    pub(super) const PORTABLE: Self = Self { bytes: 0 };

    /// # Safety
    /// The processor must have AVX2 and FMA for 32 bytes, and AVX-512 as well for 64.
    #[cfg(target_arch = "x86_64")]
    pub(super) const unsafe fn with_registers(bytes: usize) -> Self {
        Self { bytes }
    }

    /// sums += a b, as [`Value::mul_add`] in each lane.
    #[inline(always)]
    pub fn add_products<T: Value, const N: usize>(
        self,
        sums: &mut [T; N],
        a: &[T; N],
        b: &impl Lanes<T, N>,
    ) {
        #[cfg(target_arch = "x86_64")]
        if const { T::TYPE.is_field() && size_of::<[T; N]>().is_multiple_of(16) } {
            if self.bytes == 0 {
                return x86::without_fma(sums, a, b);
            }
            // SAFETY: the processor has registers of so many bytes.
            return unsafe { x86::add_products(self.bytes, sums, a, b) };
        }
        by_lanes(sums, a, b)
    }

    /// The first `N` elements, or all that there are and then zeros.
    #[inline(always)]
    pub(crate) fn load_padded<T: Element, const N: usize>(self, from: Slice<T>) -> [T; N] {
        #[cfg(target_arch = "x86_64")]
        if const { size_of::<T>() >= 4 && size_of::<[T; N]>().is_multiple_of(16) } && self.bytes > 0
        {
            // SAFETY: the processor has AVX2.
            return unsafe { x86::load_padded(from) };
        }
        // SAFETY: any bits are an element.
        from_fn(|k| if k < from.len() { from.get(k) } else { unsafe { std::mem::zeroed() } })
    }
}

#[inline(always)]
fn by_lanes<T: Value, const N: usize>(sums: &mut [T; N], a: &[T; N], b: &impl Lanes<T, N>) {
    for (k, sum) in sums.iter_mut().enumerate() {
        *sum = a[k].mul_add(b.lane(k), *sum);
    }
}

/// An operand of `N` lanes.
pub trait Lanes<T, const N: usize> {
    fn lane(&self, k: usize) -> T;

    /// Register k of the real parts and of the imaginary ones, each in all of its number's place.
    ///
    /// # Safety
    /// The register must be of `T`'s precision, lie within the lanes, and exist on this processor.
    #[cfg(target_arch = "x86_64")]
    unsafe fn parts<R: x86::Register>(&self, k: usize) -> [R; 2];
}

impl<T: Value, const N: usize> Lanes<T, N> for [T; N] {
    #[inline(always)]
    fn lane(&self, k: usize) -> T {
        self[k]
    }

    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    unsafe fn parts<R: x86::Register>(&self, k: usize) -> [R; 2] {
        // SAFETY: the caller's promise.
        unsafe {
            let numbers = self.as_ptr().cast::<R>().add(k).read_unaligned();
            if T::TYPE.is_complex() { numbers.parts() } else { [numbers; 2] }
        }
    }
}

/// One number in every lane.
pub struct Splat<T>(pub T);

impl<T: Value, const N: usize> Lanes<T, N> for Splat<T> {
    #[inline(always)]
    fn lane(&self, _: usize) -> T {
        self.0
    }

    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    unsafe fn parts<R: x86::Register>(&self, _: usize) -> [R; 2] {
        let re = (&raw const self.0).cast::<R::Real>();
        // SAFETY: the caller's promise.
        unsafe { [R::splat(*re), R::splat(*re.add(T::TYPE.is_complex().into()))] }
    }
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;
    use std::mem::MaybeUninit;

    use super::*;
    use crate::Type;

    /// # Safety
    /// Every function needs FMA, and registers of this width.
    #[allow(clippy::missing_safety_doc, reason = "it is the same for all")]
    pub trait Register: Copy {
        type Real: Copy;

        unsafe fn splat(number: Self::Real) -> Self;

        /// The first of each pair in both its places, and the second likewise.
        unsafe fn parts(self) -> [Self; 2];

        /// `self * b + c`, for real numbers or for pairs that are `complex`.
        unsafe fn mul_add(self, b: [Self; 2], c: Self, complex: bool) -> Self;
    }

    /// The permutations pick the first of each pair, the second, and the other.
    macro_rules! registers {
        ($($R:ty: $real:ty, $splat:ident, $fma:ident, $mul:ident, $permute:ident, [$re:expr, $im:expr, $swap:expr];)+) => {$(
            impl Register for $R {
                type Real = $real;

                #[inline(always)]
                unsafe fn splat(number: $real) -> Self {
                    // SAFETY: the caller's promise.
                    unsafe { $splat(number) }
                }

                #[inline(always)]
                unsafe fn parts(self) -> [Self; 2] {
                    // SAFETY: the caller's promise.
                    unsafe { [$permute::<$re>(self), $permute::<$im>(self)] }
                }

                #[inline(always)]
                unsafe fn mul_add(self, [re, im]: [Self; 2], c: Self, complex: bool) -> Self {
                    const SIGNS: [[$real; 2]; 8] = [[-1.0, 1.0]; 8];
                    // SAFETY: the caller's promise, and there are signs for the widest register.
                    unsafe {
                        let (sum, signs) = ($fma(self, re, c), std::mem::transmute_copy(&SIGNS));
                        if complex { $fma($permute::<$swap>(self), $mul(im, signs), sum) } else { sum }
                    }
                }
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
    pub fn without_fma<T: Value, const N: usize>(
        sums: &mut [T; N],
        a: &[T; N],
        b: &impl Lanes<T, N>,
    ) {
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
                    for k in 0..size_of::<[T; N]>() / size_of::<$R>() {
                        // SAFETY: the caller's promise, and these registers tile the lanes.
                        unsafe {
                            let a = a.as_ptr().cast::<$R>().add(k).read_unaligned();
                            let sum = sums.as_mut_ptr().cast::<$R>().add(k);
                            sum.write_unaligned(a.mul_add(b.parts(k), sum.read_unaligned(), T::TYPE.is_complex()));
                        }
                    }
                    return;
                }
            )+};
        }
        by!(__m512: true, __m256: true, __m128: true, __m512d: false, __m256d: false, __m128d: false);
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
                    4 => _mm_storeu_ps(
                        to.add(k),
                        _mm_maskload_ps(from, _mm256_castsi256_si128(mask)),
                    ),
                    _ => _mm256_storeu_ps(to.add(k), _mm256_maskload_ps(from, mask)),
                }
            }
            lanes.assume_init()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Array, C32, C64};

    fn check<T: Value, const N: usize>(number: impl Fn(f64) -> T) {
        let [a, mut b, c] = [0.1, 0.7, 1.3].map(|step| from_fn(|k| number(step * (k + 1) as f64)));
        let (mut products, mut scaled): ([T; N], _) = (c, c);
        vectorized!(wide: [T; N], |isa| {
            isa.add_products(&mut products, &a, &b);
            isa.add_products(&mut scaled, &a, &Splat(b[0]));
        });
        assert_eq!(products, from_fn(|k| a[k].mul_add(b[k], c[k])));
        assert_eq!(scaled, from_fn(|k| a[k].mul_add(b[0], c[k])));

        let whole = b;
        for len in 0..=N {
            let part = Array::of(&mut b).typed::<T>().part(0..len);
            let padded: [T; N] = vectorized!(wide: [T; N], |isa| isa.load_padded(part));
            assert_eq!(padded, from_fn(|k| if k < len { whole[k] } else { T::ZERO }));
        }
    }

    fn check_widths<T: Value>(number: impl Fn(f64) -> T + Copy) {
        check::<T, 1>(number);
        check::<T, 2>(number);
        check::<T, 3>(number);
        check::<T, 4>(number);
        check::<T, 8>(number);
        check::<T, 12>(number);
        check::<T, 32>(number);
    }

    #[test]
    fn every_lane_has_the_bits_of_the_scalar_operation() {
        check_widths(|x| x.sin() as f32);
        check_widths(|x| x.sin());
        check_widths(|x| C32::new(x.sin() as f32, x.exp().cos() as f32));
        check_widths(|x| C64::new(x.sin(), x.exp().cos()));
        check_widths(|x| (100.0 * x) as i32);
    }
}
