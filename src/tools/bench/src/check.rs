//! Compares results.
//!
//! Operands are chosen so that no sum cancels, which lets every element be held to a relative
//! tolerance.

use std::ops::Range;

use anyhow::{Result, bail, ensure};
use rayon::prelude::*;

use crate::device::Buffer;
use crate::value::{JUNK, Type, Value};

/// Each element of a result, computed on the host.
pub type Reference<'a> = Box<dyn Fn(usize) -> Value + Sync + 'a>;

/// An array on the host: all of it, or evenly spread windows of a long one.
pub struct Sample {
    count: usize,
    width: usize,
    windows: Vec<(usize, Vec<u8>)>,
}

impl Sample {
    /// Takes elements of `width` bytes: all if there are at most `most`, and always `focus`.
    pub fn take(array: &Buffer, width: usize, most: usize, focus: usize) -> Result<Self> {
        let count = array.bytes() / width;
        let read = |window: Range<usize>| {
            Ok((window.start, array.read(window.start * width..window.end * width)?))
        };
        Ok(Self {
            count,
            width,
            windows: windows(count, most, focus).map(read).collect::<Result<_>>()?,
        })
    }

    pub fn equals(&self, other: &Self) -> Result<()> {
        self.has_length_of(other)?;
        let element = |w, k| other.element(w, k);
        match self.find(|w, k| self.element(w, k) != element(w, k)) {
            Some((w, k)) => bail!("index {} differs", self.windows[w].0 + k),
            None => Ok(()),
        }
    }

    pub fn is_near(&self, other: &Self, ty: Type, tolerance: f64) -> Result<()> {
        self.has_length_of(other)?;
        self.compare(ty, tolerance, |w, k| ty.decode(other.element(w, k)))
    }

    pub fn is_near_reference(&self, reference: &Reference, ty: Type, tolerance: f64) -> Result<()> {
        self.compare(ty, tolerance, |w, k| reference(self.windows[w].0 + k))
    }

    fn has_length_of(&self, other: &Self) -> Result<()> {
        ensure!(self.count == other.count, "{} elements, not {}", self.count, other.count);
        Ok(())
    }

    fn compare(
        &self,
        ty: Type,
        tolerance: f64,
        expected: impl Fn(usize, usize) -> Value + Sync,
    ) -> Result<()> {
        let got = |w, k| ty.decode(self.element(w, k));
        let Some((w, k)) = self.find(|w, k| !is_near(got(w, k), expected(w, k), tolerance)) else {
            return Ok(());
        };
        let show =
            |x: Value| if ty.is_complex() { format!("{x:e}") } else { format!("{:e}", x.re) };
        bail!(
            "element {} is {}, not {}",
            self.windows[w].0 + k,
            show(got(w, k)),
            show(expected(w, k))
        )
    }

    fn element(&self, window: usize, k: usize) -> &[u8] {
        &self.windows[window].1[k * self.width..][..self.width]
    }

    /// The first window, and place in it, that `is_wrong`.
    fn find(&self, is_wrong: impl Fn(usize, usize) -> bool + Sync) -> Option<(usize, usize)> {
        self.windows.par_iter().enumerate().find_map_first(|(w, (_, bytes))| {
            let places = (0..bytes.len() / self.width).into_par_iter().with_min_len(1 << 10);
            Some((w, places.find_first(|&k| is_wrong(w, k))?))
        })
    }
}

fn windows(count: usize, most: usize, focus: usize) -> impl Iterator<Item = Range<usize>> {
    const WINDOWS: usize = 128;
    const LENGTH: usize = 2048;
    let (length, spread) =
        if count <= most.max(WINDOWS * LENGTH) { (count, 0) } else { (LENGTH, WINDOWS) };
    let last = count - length;
    let starts = (0..spread).map(move |k| last * k / (WINDOWS - 1)).chain([focus.min(last)]);
    starts.map(move |start| start..start + length)
}

fn is_near(got: Value, expected: Value, tolerance: f64) -> bool {
    let within = (got - expected).l1_norm() <= tolerance * expected.l1_norm();
    within && expected.is_finite() && expected != JUNK
}

/// Two sums of k terms of one sign differ by at most 2 k u, which this covers up to k = 64.
/// Beyond that it follows the likely growth, √k, so that long rows do not blunt the check.
/// A 16-bit result is then rounded once in each library.
pub fn tolerance(ty: Type, terms: usize) -> f64 {
    let stored = if ty == ty.compute() { 0.0 } else { 2.0 * ty.unit_roundoff() };
    16.0 * (terms as f64).sqrt() * ty.compute().unit_roundoff() + stored
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounding_passes_but_a_lost_term_a_nan_and_an_unwritten_element_do_not() {
        let near = |x: f64, y: f64| is_near(x.into(), y.into(), tolerance(Type::F32, 1000));
        assert!(near(1000.0, 1000.001) && near(0.0, 0.0));
        let (nan, junk) = (f64::NAN, JUNK.re);
        for (x, y) in [(999.5, 1000.0), (nan, 1.0), (1.0, f64::INFINITY), (junk, junk), (1e-9, 0.0)]
        {
            assert!(!near(x, y), "{x} and {y}");
        }
    }

    #[test]
    fn a_short_array_is_taken_whole_and_a_long_one_at_its_ends_and_its_focus() {
        assert!(windows(1 << 20, 1 << 20, 7).eq(Some(0..1 << 20)));
        let taken: Vec<_> = windows(1 << 30, 1 << 20, 123_456).collect();
        for k in [0, 123_456, (1 << 30) - 1] {
            assert!(taken.iter().any(|window| window.contains(&k)), "{k}");
        }
    }

    #[test]
    fn one_wrong_index_is_found() {
        let sample =
            |last| Sample { count: 9, width: 1, windows: vec![(0, vec![1]), (7, vec![2, last])] };
        sample(3).equals(&sample(3)).unwrap();
        assert_eq!(sample(3).equals(&sample(4)).unwrap_err().to_string(), "index 8 differs");
    }
}
