//! The value types, and what rounding may do to a result in each.

use std::borrow::Cow;
use std::fmt;

use anyhow::{Result, ensure};
use clap::ValueEnum;
use rayon::prelude::*;
use serde::Serialize;

#[derive(Clone, Copy, Serialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Precision {
    F64,
    F32,
}

impl Precision {
    pub fn bytes(self) -> usize {
        match self {
            Self::F64 => 8,
            Self::F32 => 4,
        }
    }

    /// The name of a legacy cuSPARSE function, from one that has `T` for its type's letter.
    pub fn spell(self, name: &str) -> String {
        match self {
            Self::F64 => name.replace("cusparseT", "cusparseD"),
            Self::F32 => name.replace("cusparseT", "cusparseS"),
        }
    }
}

impl fmt::Display for Precision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "f{}", 8 * self.bytes())
    }
}

/// An index or a value. Any bits are a valid one.
pub trait Element: Copy + Into<f64> + Send + Sync + 'static {
    /// Fills a result beforehand, so that an element left unwritten or added to is caught.
    const JUNK: Self;
}

impl Element for i32 {
    const JUNK: Self = -1;
}

impl Element for f32 {
    const JUNK: Self = -1e30;
}

impl Element for f64 {
    const JUNK: Self = -1e30;
}

pub trait Real: Element {
    const PRECISION: Precision;
    const UNIT_ROUNDOFF: f64;
    const SMALLEST_NORMAL: f64;

    fn nearest(value: f64) -> Self;

    fn nearest_all(values: &[f64]) -> Cow<'_, [Self]>;
}

impl Real for f64 {
    const PRECISION: Precision = Precision::F64;
    const UNIT_ROUNDOFF: f64 = f64::EPSILON / 2.0;
    const SMALLEST_NORMAL: f64 = f64::MIN_POSITIVE;

    fn nearest(value: f64) -> Self {
        value
    }

    fn nearest_all(values: &[f64]) -> Cow<'_, [Self]> {
        values.into()
    }
}

impl Real for f32 {
    const PRECISION: Precision = Precision::F32;
    const UNIT_ROUNDOFF: f64 = f32::EPSILON as f64 / 2.0;
    const SMALLEST_NORMAL: f64 = f32::MIN_POSITIVE as f64;

    fn nearest(value: f64) -> Self {
        value as f32
    }

    fn nearest_all(values: &[f64]) -> Cow<'_, [Self]> {
        values.par_iter().map(|&value| Self::nearest(value)).collect::<Vec<_>>().into()
    }
}

/// A sum of products computed on the host, with what is needed to bound its rounding error.
#[derive(Clone, Copy, Default)]
pub struct Sum {
    value: f64,
    magnitude: f64,
    terms: u32,
}

impl Sum {
    pub fn add_product<T: Real>(&mut self, a: T, b: T) {
        let product = a.into() * b.into();
        self.value += product;
        self.magnitude += product.abs();
        self.terms += 1;
    }

    /// How far from `value` the same sum may be, computed in `T` in any order.
    ///
    /// With k terms and unit roundoff u, a sum errs by at most ((1 + u)^k - 1) Σ|ab|, plus
    /// underflow. Ours errs too, in f64, and one more rounding covers `magnitude` itself.
    fn tolerance<T: Real>(&self) -> f64 {
        let k = f64::from(self.terms);
        let growth = ((k + 1.0) * (T::UNIT_ROUNDOFF + f64::UNIT_ROUNDOFF)).exp_m1();
        growth * self.magnitude + 2.0 * k * T::SMALLEST_NORMAL
    }
}

/// Fails unless rounding alone explains how `got` differs from `expected`.
pub fn verify<T: Real>(got: &[T], expected: &[Sum]) -> Result<()> {
    ensure!(got.len() == expected.len(), "{} results, not {}", got.len(), expected.len());
    for (i, (&got, sum)) in got.iter().zip(expected).enumerate() {
        let (got, tolerance) = (got.into(), sum.tolerance::<T>());
        let in_range = T::nearest(sum.magnitude).into().is_finite();
        ensure!(in_range, "cannot check element {i}, which is not finite in {}", T::PRECISION);
        ensure!(
            (got - sum.value).abs() <= tolerance,
            "wrong result: element {i} is {got:e}, not {:e} ± {tolerance:.1e}",
            sum.value
        );
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sum_of<T: Real>(terms: &[T]) -> Sum {
        let mut sum = Sum::default();
        terms.iter().for_each(|&term| sum.add_product(term, T::nearest(1.0)));
        sum
    }

    #[test]
    fn any_order_of_summation_passes_despite_cancellation() {
        let expected = [sum_of(&[1e8_f32, 1.0, -1e8])];
        for got in [0.0_f32, 1.0] {
            verify(&[got], &expected).unwrap();
        }
    }

    #[test]
    fn a_lost_term_a_nan_and_lower_precision_fail() {
        let expected = [sum_of(&[0.1, 0.2, 0.3])];
        verify(&[0.3 + 0.2 + 0.1], &expected).unwrap();
        for got in [0.5, f64::NAN, f64::INFINITY, 0.6_f32.into()] {
            assert!(verify(&[got], &expected).is_err(), "{got}");
        }
    }

    #[test]
    fn an_empty_sum_must_be_zero() {
        verify(&[0.0], &[Sum::default()]).unwrap();
        assert!(verify(&[1e-300], &[Sum::default()]).is_err());
    }
}
