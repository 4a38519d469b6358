//! Makes the same cuSPARSE calls in our library and in the peer, and compares the results.
//!
//! Operands are chosen so that no sum cancels, which lets every element be held to a relative
//! tolerance.

use std::ffi::c_int;
use std::ptr;

use anyhow::{Context, Result, anyhow, bail, ensure};
use rayon::prelude::*;

use super::{Outcome, Skip, Timing};
use crate::api::{Api, Generic, Library, Mkl};
use crate::bench::Bench;
use crate::device::{Buffer, Device, Sparse};
use crate::dylib::{Dylib, Owned, Ptr};
use crate::real::{Element, Real};

/// `CUSPARSE_OPERATION_NON_TRANSPOSE`.
pub const PLAIN: c_int = 0;
/// The default algorithm of each generic routine.
pub const DEFAULT: c_int = 0;

/// One of the two libraries.
pub struct Runner<'a> {
    pub api: &'a Generic,
    pub dylib: Dylib,
}

impl<'a> Runner<'a> {
    fn new(library: &'a Library) -> Option<Self> {
        let Api::Cusparse(api) = &library.api else { return None };
        Some(Self { api, dylib: library.dylib })
    }
}

/// One library's time, and the arrays that it computed.
pub struct Answer<'a> {
    pub timing: Timing,
    pub indices: Vec<Buffer<'a>>,
    pub values: Option<Buffer<'a>>,
}

impl<'a> Answer<'a> {
    pub fn dense(timing: Timing, values: Buffer<'a>) -> Self {
        Self { timing, indices: Vec::new(), values: Some(values) }
    }

    pub fn sparse(timing: Timing, matrix: Sparse<'a>) -> Self {
        let [offsets, indices, values] = matrix.into_arrays();
        Self { timing, indices: vec![offsets, indices], values: Some(values) }
    }

    fn compare<T: Real>(&self, peer: &Self, terms: usize) -> Result<()> {
        for (n, (ours, peer)) in self.indices.iter().zip(&peer.indices).enumerate() {
            compare::<i32>(ours, peer, 0.0).with_context(|| format!("index array {n}"))?;
        }
        let mut values = self.values.iter().zip(&peer.values);
        values.try_for_each(|(ours, peer)| compare::<T>(ours, peer, tolerance::<T>(terms)))
    }
}

/// Runs `measure` in each library. Its operands have `bytes`, and a sum has at most `terms`.
pub fn run<'a, T: Real>(
    bench: &'a Bench,
    bytes: usize,
    terms: usize,
    measure: impl Fn(&Runner<'a>) -> Result<Answer<'a>>,
) -> Result<Outcome> {
    run_with_mkl::<T>(bench, bytes, terms, measure, |_, _| bail!("it is not called for this"))
}

/// [`run`], with what to measure if the peer is MKL.
pub fn run_with_mkl<'a, T: Real>(
    bench: &'a Bench,
    bytes: usize,
    terms: usize,
    measure: impl Fn(&Runner<'a>) -> Result<Answer<'a>>,
    in_mkl: impl FnOnce(&Mkl, Dylib) -> Result<Answer<'a>>,
) -> Result<Outcome> {
    let ours = Runner::new(&bench.ours).ok_or(Skip("needs --api cusparse".into()))?;
    let ours = measure(&ours).context("our library")?;
    let peer = match (&bench.peer, bench.peer.as_ref().and_then(Runner::new)) {
        (_, Some(peer)) => measure(&peer).context("the peer refused"),
        (Some(Library { api: Api::Mkl(api), dylib, .. }), _) => in_mkl(api, *dylib).context("MKL"),
        _ => Err(anyhow!("no cuSPARSE peer")),
    };
    bench.device.synchronize().context("the peer")?;

    if let Ok(peer) = &peer {
        let [x, y] = [&ours, peer].map(|answer| answer.timing.call * 1e6);
        ours.compare::<T>(peer, terms)
            .with_context(|| format!("results differ (ours {x:.1} µs, peer {y:.1} µs)"))?;
    }
    Ok(Outcome {
        bytes: bytes + ours.indices.iter().chain(&ours.values).map(Buffer::bytes).sum::<usize>(),
        ours: ours.timing,
        note: peer.as_ref().err().map(|error| format!("not checked: {error:#}")),
        peer: peer.ok().map(|peer| peer.timing),
    })
}

/// Two sums of k terms of one sign differ by at most 2 k u, which this covers up to k = 64.
/// Beyond that it follows the likely growth, √k, so that long rows do not blunt the check.
fn tolerance<T: Real>(terms: usize) -> f64 {
    16.0 * (terms as f64).sqrt() * T::UNIT_ROUNDOFF
}

/// Compares every element, a piece at a time, since a result may have gigabytes.
fn compare<T: Element>(ours: &Buffer, peer: &Buffer, tolerance: f64) -> Result<()> {
    const PIECE: usize = 1 << 21;
    let [count, expected] = [ours, peer].map(|buffer| buffer.bytes() / size_of::<T>());
    ensure!(count == expected, "ours has {count} elements, and the peer's {expected}");
    let [mut x, mut y] = [(); 2].map(|()| vec![T::JUNK; count.min(PIECE)]);
    for start in (0..count).step_by(PIECE) {
        let length = PIECE.min(count - start);
        let (x, y) = (&mut x[..length], &mut y[..length]);
        ours.read(start, x)?;
        peer.read(start, y)?;
        if let Some(i) = first_difference(x, y, tolerance) {
            let (x, y): (f64, f64) = (x[i].into(), y[i].into());
            bail!("element {} is {x:e} in ours, and {y:e} in the peer's", start + i);
        }
    }
    Ok(())
}

fn first_difference<T: Element>(ours: &[T], peer: &[T], tolerance: f64) -> Option<usize> {
    const BLOCK: usize = 1 << 14;
    let differ = |(&x, &y): (&T, &T)| {
        let (x, y): (f64, f64) = (x.into(), y.into());
        !(y.is_finite() && y != T::JUNK.into() && (x - y).abs() <= tolerance * y.abs())
    };
    let blocks = ours.par_chunks(BLOCK).zip(peer.par_chunks(BLOCK)).enumerate();
    blocks.find_map_first(|(n, (x, y))| Some(n * BLOCK + x.iter().zip(y).position(differ)?))
}

/// A workspace of the size that `query` writes.
pub fn workspace(
    device: &dyn Device,
    query: impl FnOnce(*mut usize) -> Result<()>,
) -> Result<Buffer<'_>> {
    let mut bytes = 0;
    query(&raw mut bytes)?;
    Buffer::new(device, bytes)
        .with_context(|| format!("a workspace of {} MiB does not fit", bytes >> 20))
}

/// The address of a scalar on the host.
pub fn scalar<T: Real>(value: &T) -> Ptr {
    ptr::from_ref(value) as Ptr
}

/// A legacy descriptor of a general, zero-based matrix.
pub fn general(runner: &Runner) -> Result<Owned> {
    // SAFETY: the names are those of a plain constructor and its destructor.
    unsafe { runner.api.object(["cusparseCreateMatDescr", "cusparseDestroyMatDescr"]) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounding_passes_but_a_lost_term_a_nan_and_an_unwritten_element_do_not() {
        let differs = |x: f32, y: f32| {
            let [mut ours, mut peer] = [vec![1.0; 50_000], vec![1.0; 50_000]];
            (ours[40_000], peer[40_000]) = (x, y);
            first_difference(&ours, &peer, tolerance::<f32>(1000))
        };
        assert_eq!(differs(1000.0, 1000.001), None);
        let (nan, junk) = (f32::NAN, f32::JUNK);
        for (x, y) in [(999.5, 1000.0), (nan, 1.0), (1.0, f32::INFINITY), (junk, junk)] {
            assert_eq!(differs(x, y), Some(40_000), "{x} and {y}");
        }
    }

    #[test]
    fn indices_must_be_equal() {
        assert_eq!(first_difference(&[0, i32::MAX], &[0, i32::MAX], 0.0), None);
        assert_eq!(first_difference(&[0, i32::MAX], &[0, i32::MAX - 1], 0.0), Some(1));
    }
}
