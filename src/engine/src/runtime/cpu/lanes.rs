//! Arithmetic on short arrays, in whole registers.
//!
//! The compiler keeps an array of sums in vector registers only by luck, so the hottest loops
//! name the instructions. Every lane gets the bits of the scalar operation.

#![cfg_attr(
    not(any(target_arch = "x86_64", target_arch = "aarch64")),
    allow(dead_code, reason = "other processors go lane by lane")
)]

/// Implements [`Register`], given a b + c and the three permutations of pairs: the first of each in
/// both its places, the second likewise, and the two swapped.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
macro_rules! register {
    ($R:ty: $real:ty, $splat:ident, $mul:ident, |$a:ident, $b:ident, $c:ident| $fma:expr,
     |$x:ident| [$firsts:expr, $seconds:expr, $swapped:expr]) => {
        impl Register for $R {
            type Real = $real;

            #[inline(always)]
            unsafe fn splat(number: $real) -> Self {
                // SAFETY: the caller's promise.
                unsafe { $splat(number) }
            }

            #[inline(always)]
            unsafe fn parts(self) -> [Self; 2] {
                let $x = self;
                // SAFETY: the caller's promise.
                unsafe { [$firsts, $seconds] }
            }

            #[inline(always)]
            unsafe fn mul_add(self, [re, im]: [Self; 2], c: Self, complex: bool) -> Self {
                const SIGNS: [[$real; 2]; 8] = [[-1.0, 1.0]; 8];
                let ($x, $a, $b, $c) = (self, self, re, c);
                // SAFETY: the caller's promise, and there are signs for the widest register.
                unsafe {
                    let sum = $fma;
                    if !complex {
                        return sum;
                    }
                    let ($a, $b, $c) = ($swapped, $mul(im, std::mem::transmute_copy(&SIGNS)), sum);
                    $fma
                }
            }
        }
    };
}

#[cfg(target_arch = "aarch64")]
mod neon;
#[cfg(target_arch = "x86_64")]
mod x86;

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
        #[cfg(target_arch = "aarch64")]
        if const { T::TYPE.is_field() && size_of::<[T; N]>().is_multiple_of(16) } {
            // SAFETY: as just seen.
            return unsafe { neon::add_products(sums, a, b) };
        }
        by_lanes(sums, a, b)
    }

    /// [`Value::mul_add_apart`] in two lanes.
    #[inline(always)]
    pub fn add_apart<T: Value>(self, [like, unlike]: &mut [[T; 2]; 2], a: [T; 2], b: [T; 2]) {
        #[cfg(target_arch = "x86_64")]
        if const { matches!(T::TYPE, crate::Type::C32 | crate::Type::C64) } && self.bytes > 0 {
            // SAFETY: the processor has AVX2 and FMA.
            return unsafe { x86::add_apart([like, unlike], a, b) };
        }
        (0..2).for_each(|k| a[k].mul_add_apart(b[k], &mut like[k], &mut unlike[k]))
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

/// # Safety
/// The register must be of `T`'s precision, tile the lanes, and exist on this processor.
#[inline(always)]
unsafe fn by_registers<R: Register, T: Value, const N: usize>(
    sums: &mut [T; N],
    a: &[T; N],
    b: &impl Lanes<T, N>,
) {
    for k in 0..size_of::<[T; N]>() / size_of::<R>() {
        // SAFETY: the caller's promise.
        unsafe {
            let a = a.as_ptr().cast::<R>().add(k).read_unaligned();
            let sum = sums.as_mut_ptr().cast::<R>().add(k);
            sum.write_unaligned(a.mul_add(b.parts(k), sum.read_unaligned(), T::TYPE.is_complex()));
        }
    }
}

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

/// An operand of `N` lanes.
pub trait Lanes<T, const N: usize> {
    fn lane(&self, k: usize) -> T;

    /// Register k of the real parts and of the imaginary ones, each in all of its number's place.
    ///
    /// # Safety
    /// The register must be of `T`'s precision, lie within the lanes, and exist on this processor.
    unsafe fn parts<R: Register>(&self, k: usize) -> [R; 2];
}

impl<T: Value, const N: usize> Lanes<T, N> for [T; N] {
    #[inline(always)]
    fn lane(&self, k: usize) -> T {
        self[k]
    }

    #[inline(always)]
    unsafe fn parts<R: Register>(&self, k: usize) -> [R; 2] {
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

    #[inline(always)]
    unsafe fn parts<R: Register>(&self, _: usize) -> [R; 2] {
        let re = (&raw const self.0).cast::<R::Real>();
        // SAFETY: the caller's promise.
        unsafe { [R::splat(*re), R::splat(*re.add(T::TYPE.is_complex().into()))] }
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

        let (pairs, mut apart) = ([a, b].map(|all| [all[0], all[N - 1]]), [[c[0]; 2]; 2]);
        vectorized!(|isa| isa.add_apart(&mut apart, pairs[0], pairs[1]));
        for k in 0..2 {
            let [mut like, mut unlike] = [c[0]; 2];
            pairs[0][k].mul_add_apart(pairs[1][k], &mut like, &mut unlike);
            assert_eq!([apart[0][k], apart[1][k]], [like, unlike]);
        }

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
