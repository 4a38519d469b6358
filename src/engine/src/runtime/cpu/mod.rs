//! The CPU engine: one module per family, on threads and with SIMD chosen at run time.

#[macro_use]
pub mod simd;
mod access;
mod affinity;
mod backoff;
pub mod cache;
pub mod lanes;
pub mod parallel;
mod pool;
mod rounding;
mod rows;
pub mod scatter;
mod spare;
pub mod transpose;

pub(crate) use access::{Index, Indices, Pattern, Slice, checked};
pub(crate) use backoff::Backoff;
pub(crate) use rows::{Row, Rows};
pub(crate) use spare::Spare;

use crate::{Array, Result};

/// The processor's model, and how the engine uses it.
pub fn name() -> String {
    let info = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let model = info.lines().find(|line| line.starts_with("model name"));
    let model = model.and_then(|line| line.split_once(':')).map(|(_, model)| model.trim());
    let isa = if simd::has_avx2() { "AVX2" } else { "portable" };
    format!("{} ({} threads, {isa})", model.unwrap_or(std::env::consts::ARCH), parallel::threads())
}

/// Copies all of `from` to the start of `to`. They may overlap.
pub fn copy(from: Array, to: Array) {
    let to = to.cast(crate::Type::U8).first(from.bytes());
    if !from.is_empty() {
        // SAFETY: both arrays are valid for this many bytes.
        unsafe { std::ptr::copy(from.address().cast::<u8>(), to.address().cast(), from.bytes()) }
    }
}

/// `vec![value; len]`, with an error in place of the abort when memory runs out.
pub fn filled<T: Clone>(value: T, len: usize) -> Result<Vec<T>> {
    let mut elements = Vec::new();
    ensure!(
        elements.try_reserve_exact(len).is_ok(),
        OutOfMemory,
        "cannot allocate {len} elements of {} bytes",
        size_of::<T>()
    );
    elements.resize(len, value);
    Ok(elements)
}

/// `Vec::push` for inner loops: it raises an error in place of the abort when memory runs out.
#[inline(always)]
pub fn push<T>(elements: &mut Vec<T>, value: T) {
    if elements.len() == elements.capacity() && elements.try_reserve(1).is_err() {
        error!(OutOfMemory, "cannot allocate more than {} elements", elements.len()).raise()
    }
    elements.push(value);
}
