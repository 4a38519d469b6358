//! Division by a pivot, with the slow part done before the dividend is known.

use crate::Field;

#[derive(Clone, Copy)]
pub enum Divisor<T> {
    Unit,
    Inverse(T),
    /// A pivot whose inverse could overflow or lose digits. Zero gives Inf or NaN.
    Extreme(T),
}

impl<T: Field> Divisor<T> {
    #[inline(always)]
    pub fn new(pivot: T) -> Self {
        let exponent = if size_of::<T::Real>() == 4 { 100 } else { 900 };
        let ordinary = (power_of_two(-exponent)..=power_of_two(exponent)).contains(&size(pivot));
        if ordinary { Self::Inverse(T::ONE.over(pivot)) } else { Self::Extreme(pivot) }
    }

    #[inline(always)]
    pub fn is_zero(self) -> bool {
        matches!(self, Self::Extreme(pivot) if pivot == T::ZERO)
    }

    #[inline(always)]
    pub fn divide(self, sum: T) -> T {
        match self {
            Self::Unit => sum,
            Self::Inverse(inverse) => sum.times(inverse),
            Self::Extreme(pivot) => quotient(sum, pivot),
        }
    }
}

const fn power_of_two(exponent: i64) -> f64 {
    f64::from_bits(((1023 + exponent) as u64) << 52)
}

#[inline(always)]
fn size<T: Field>(z: T) -> f64 {
    z.real_part().magnitude().into() + z.imaginary_part().magnitude().into()
}

#[cold]
fn quotient<T: Field>(a: T, b: T) -> T {
    if size_of::<T>() == size_of::<T::Real>() {
        return a.over(b);
    }
    // The steps of a complex division must stay in range too.
    let scale = T::from(T::Real::from(power_of_two(if size(b) < 1.0 { 64 } else { -64 }) as f32));
    a.times(scale).over(b.times(scale))
}
