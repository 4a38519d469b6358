//! The registers of NEON, which every aarch64 processor has.

use std::arch::aarch64::*;
use std::mem::transmute_copy;

use super::{Lanes, Register, by_registers};
use crate::{Type, Value};

/// Given a register twice, the first two functions pick the first of each pair and the second.
macro_rules! registers {
    ($($R:ty: $real:ty, $splat:ident, $fma:ident, $mul:ident, [$re:ident, $im:ident], $swap:expr;)+) => {$(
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
                unsafe { [$re(self, self), $im(self, self)] }
            }

            #[inline(always)]
            unsafe fn mul_add(self, [re, im]: [Self; 2], c: Self, complex: bool) -> Self {
                const SIGNS: [[$real; 2]; 2] = [[-1.0, 1.0]; 2];
                // SAFETY: the caller's promise, and there are signs for the register.
                unsafe {
                    let sum = $fma(c, self, re);
                    if complex { $fma(sum, $swap(self), $mul(im, transmute_copy(&SIGNS))) } else { sum }
                }
            }
        }
    )+};
}
registers! {
    float32x4_t: f32, vdupq_n_f32, vfmaq_f32, vmulq_f32, [vtrn1q_f32, vtrn2q_f32], vrev64q_f32;
    float64x2_t: f64, vdupq_n_f64, vfmaq_f64, vmulq_f64, [vtrn1q_f64, vtrn2q_f64], |x| vextq_f64::<1>(x, x);
}

/// # Safety
/// The sums must be of a precision, and fill some registers.
#[inline(always)]
pub unsafe fn add_products<T: Value, const N: usize>(
    sums: &mut [T; N],
    a: &[T; N],
    b: &impl Lanes<T, N>,
) {
    // SAFETY: the caller's promise, and the register has their precision.
    unsafe {
        match T::TYPE {
            Type::F32 | Type::C32 => by_registers::<float32x4_t, T, N>(sums, a, b),
            _ => by_registers::<float64x2_t, T, N>(sums, a, b),
        }
    }
}
