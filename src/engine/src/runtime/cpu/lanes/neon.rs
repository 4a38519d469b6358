//! The registers of NEON, which every aarch64 processor has.

use std::arch::aarch64::*;

use super::{Lanes, Register, by_registers};
use crate::{Type, Value};

register! {
    float32x4_t: f32, vdupq_n_f32, vmulq_f32, |a, b, c| vfmaq_f32(c, a, b),
    |x| [vtrn1q_f32(x, x), vtrn2q_f32(x, x), vrev64q_f32(x)]
}
register! {
    float64x2_t: f64, vdupq_n_f64, vmulq_f64, |a, b, c| vfmaq_f64(c, a, b),
    |x| [vtrn1q_f64(x, x), vtrn2q_f64(x, x), vextq_f64::<1>(x, x)]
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
