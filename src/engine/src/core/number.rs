//! Arithmetic in each type. It rounds exactly as `kernels/prelude/numbers.hip` does.

use std::ops::{Add, Div, Mul, Neg, Sub};

use num_complex::Complex;

use crate::{BF16, C16, C32, C64, CB16, Element, F16};

/// A type in which products are accumulated.
pub trait Value: Element + Add<Output = Self> + Sub<Output = Self> + Neg<Output = Self> {
    const ZERO: Self;
    const ONE: Self;

    fn times(self, b: Self) -> Self;

    /// `self * b + c`, fused.
    fn mul_add(self, b: Self, c: Self) -> Self;

    #[inline(always)]
    fn conjugate(self) -> Self {
        self
    }

    #[inline(always)]
    fn conjugate_if(self, wanted: bool) -> Self {
        if wanted { self.conjugate() } else { self }
    }

    /// [`Self::mul_add`] in a form that vectorises: a complex sum keeps its products of like parts
    /// apart from those of unlike ones, until [`Self::join`].
    #[inline(always)]
    fn mul_add_apart(self, b: Self, like: &mut Self, _unlike: &mut Self) {
        *like = self.mul_add(b, *like);
    }

    /// The sum, in which the first factors may count as conjugated.
    #[inline(always)]
    fn join(like: Self, _unlike: Self, _conjugate: bool) -> Self {
        like
    }

    /// `alpha * product + beta * y`, where y is not read if beta is zero: it may hold NaN.
    #[inline(always)]
    fn blend(alpha: Self, product: Self, beta: Self, y: impl FnOnce() -> Self) -> Self {
        let scaled = alpha.times(product);
        if beta == Self::ZERO { scaled } else { beta.mul_add(y(), scaled) }
    }
}

/// One of the four precisions.
pub trait Field: Value + From<Self::Real> {
    type Real: Field<Real = Self::Real>
        + PartialOrd
        + Mul<Output = Self::Real>
        + Div<Output = Self::Real>
        + From<f32>
        + Into<f64>
        + num_complex::ComplexFloat<Real = Self::Real>;

    /// `self / b`.
    fn over(self, b: Self) -> Self;
    fn magnitude(self) -> Self::Real;
    fn real_part(self) -> Self::Real;
    fn imaginary_part(self) -> Self::Real;
}

macro_rules! integers {
    ($($integer:ty),+) => {$(
        impl Value for $integer {
            const ZERO: Self = 0;
            const ONE: Self = 1;

            #[inline(always)]
            fn times(self, b: Self) -> Self {
                self.wrapping_mul(b)
            }

            #[inline(always)]
            fn mul_add(self, b: Self, c: Self) -> Self {
                self.wrapping_mul(b).wrapping_add(c)
            }
        }
    )+};
}
integers!(i32, i64);

macro_rules! fields {
    ($($real:ty),+) => {$(
        impl Value for $real {
            const ZERO: Self = 0.0;
            const ONE: Self = 1.0;

            #[inline(always)]
            fn times(self, b: Self) -> Self {
                self * b
            }

            #[inline(always)]
            fn mul_add(self, b: Self, c: Self) -> Self {
                <$real>::mul_add(self, b, c)
            }
        }

        impl Field for $real {
            type Real = Self;

            #[inline(always)]
            fn over(self, b: Self) -> Self {
                self / b
            }

            #[inline(always)]
            fn magnitude(self) -> Self {
                self.abs()
            }

            #[inline(always)]
            fn real_part(self) -> Self {
                self
            }

            #[inline(always)]
            fn imaginary_part(self) -> Self {
                0.0
            }
        }

        impl Value for Complex<$real> {
            const ZERO: Self = Self::new(0.0, 0.0);
            const ONE: Self = Self::new(1.0, 0.0);

            #[inline(always)]
            fn times(self, b: Self) -> Self {
                let Self { re, im } = self;
                Self::new(re.mul_add(b.re, -im * b.im), im.mul_add(b.re, re * b.im))
            }

            #[inline(always)]
            fn mul_add(self, b: Self, c: Self) -> Self {
                Self::new(
                    (-self.im).mul_add(b.im, self.re.mul_add(b.re, c.re)),
                    self.re.mul_add(b.im, self.im.mul_add(b.re, c.im)),
                )
            }

            #[inline(always)]
            fn mul_add_apart(self, b: Self, like: &mut Self, unlike: &mut Self) {
                *like = Self::new(self.re.mul_add(b.re, like.re), self.im.mul_add(b.im, like.im));
                *unlike = Self::new(self.re.mul_add(b.im, unlike.re), self.im.mul_add(b.re, unlike.im));
            }

            #[inline(always)]
            fn join(like: Self, unlike: Self, conjugate: bool) -> Self {
                let sign: $real = if conjugate { -1.0 } else { 1.0 };
                Self::new(like.re - sign * like.im, unlike.re + sign * unlike.im)
            }

            #[inline(always)]
            fn conjugate(self) -> Self {
                self.conj()
            }
        }

        impl Field for Complex<$real> {
            type Real = $real;

            /// Smith's method: |b|² would overflow or vanish long before the quotient does.
            #[inline(always)]
            fn over(self, b: Self) -> Self {
                let Self { re, im } = self;
                if b.re.abs() >= b.im.abs() {
                    let ratio = b.im / b.re;
                    let scale = b.im.mul_add(ratio, b.re);
                    Self::new(im.mul_add(ratio, re) / scale, (-re).mul_add(ratio, im) / scale)
                } else {
                    let ratio = b.re / b.im;
                    let scale = b.re.mul_add(ratio, b.im);
                    Self::new(re.mul_add(ratio, im) / scale, im.mul_add(ratio, -re) / scale)
                }
            }

            #[inline(always)]
            fn magnitude(self) -> $real {
                let (a, b) = (self.re.abs(), self.im.abs());
                if a == 0.0 || b == 0.0 || a.is_nan() || b.is_nan() {
                    return a + b;
                }
                let (large, small) = (a.max(b), a.min(b));
                let ratio = if small == large { 1.0 } else { small / large };
                large * ratio.mul_add(ratio, 1.0).sqrt()
            }

            #[inline(always)]
            fn real_part(self) -> $real {
                self.re
            }

            #[inline(always)]
            fn imaginary_part(self) -> $real {
                self.im
            }
        }
    )+};
}
fields!(f32, f64);

/// A stored type that is widened to `T` for arithmetic.
pub trait Widen<T>: Element {
    fn widen(self) -> T;
}

impl<T: Value> Widen<T> for T {
    #[inline(always)]
    fn widen(self) -> T {
        self
    }
}

macro_rules! widenings {
    ($($from:ty => $to:ty: $how:expr),+ $(,)?) => {$(
        impl Widen<$to> for $from {
            #[inline(always)]
            fn widen(self) -> $to {
                $how(self)
            }
        }
    )+};
}
widenings!(
    i8 => i32: i32::from,
    i8 => f32: f32::from,
    F16 => f32: F16::to_f32,
    BF16 => f32: BF16::to_f32,
    C16 => C32: |z: C16| C32::new(z.re.into(), z.im.into()),
    CB16 => C32: |z: CB16| C32::new(z.re.into(), z.im.into()),
    f32 => f64: f64::from,
    f32 => C32: C32::from,
    f64 => C64: C64::from,
    C32 => C64: |z: C32| C64::new(z.re.into(), z.im.into()),
);

/// A type in which results are stored, and the [`Type::wide`] one in which they are worked out.
pub trait Stored: Widen<Self::Wide> {
    type Wide: Value;

    /// The nearest value, with ties to even.
    fn round(wide: Self::Wide) -> Self;
}

impl<T: Value> Stored for T {
    type Wide = T;

    #[inline(always)]
    fn round(wide: T) -> T {
        wide
    }
}

macro_rules! roundings {
    ($($wide:ty => $to:ty: $how:expr),+ $(,)?) => {$(
        impl Stored for $to {
            type Wide = $wide;

            #[inline(always)]
            fn round(wide: $wide) -> Self {
                $how(wide)
            }
        }
    )+};
}
roundings!(
    f32 => F16: F16::from_f32,
    f32 => BF16: BF16::from_f32,
    C32 => C16: |z: C32| C16::new(F16::from_f32(z.re), F16::from_f32(z.im)),
    C32 => CB16: |z: C32| CB16::new(BF16::from_f32(z.re), BF16::from_f32(z.im)),
);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn complex_division_survives_operands_whose_squares_overflow() {
        let scale = 2f32.powi(100);
        let quotient = (C32::new(3.0, 1.0) * scale).over(C32::new(1.0, 1.0) * scale);
        assert_eq!(quotient, C32::new(2.0, -1.0));
        assert_eq!((C32::new(3.0, 4.0) * scale).magnitude(), 5.0 * scale);
    }

    #[test]
    fn blending_with_a_zero_beta_ignores_nan() {
        assert_eq!(f64::blend(2.0, 3.0, 0.0, || f64::NAN), 6.0);
        assert_eq!(f64::blend(2.0, 3.0, 4.0, || 5.0), 26.0);
    }
}
