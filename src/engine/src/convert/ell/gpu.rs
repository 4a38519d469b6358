use crate::runtime::gpu::{BLOCK, Stream};
use crate::{Array, Csr, Ell, Result, Scalar};

/// About as many threads as a large GPU holds. A constant, so that all GPUs round alike.
const ENOUGH_THREADS: usize = 1 << 17;

/// Two rounds of loads, which repay a thread's start.
const LEAST_SLOTS: usize = 8;

/// How many threads to give each of m rows: a power of two, and one if there are rows enough.
pub fn parts(m: usize, width: usize) -> usize {
    (ENOUGH_THREADS / m.max(1)).min(width / LEAST_SLOTS).next_power_of_two()
}

pub fn longest_row(stream: &Stream, offsets: Array, result: Scalar) -> Result {
    let m = offsets.len() - 1;
    let find = |longest: Array| {
        stream.fill_bytes(longest, 0)?;
        let kernel = kernel!(convert::ell::longest_row[i: offsets.ty(), j: longest.ty()](m, offsets, longest));
        stream.launch(Stream::reduction_blocks(m), BLOCK, kernel)
    };
    match result {
        Scalar::Device(to) => find(to),
        Scalar::Host(to) => stream.with_scratch(|mut scratch| {
            let longest = scratch.take(to.ty(), 1);
            find(longest)?;
            stream.deliver(longest, to)
        }),
    }
}

pub fn from_csr(stream: &Stream, from: Csr, to: Ell) -> Result {
    let parts = parts(to.m, to.width);
    let (i, j, t) = (from.offsets.ty(), to.columns.ty(), to.values.ty());
    stream.for_each(to.m * parts, kernel!(convert::ell::from_csr[i, j, t](from, to, parts)))
}

/// Each row's entries, plus its length in the offsets `extra`.
pub fn count(stream: &Stream, a: Ell, extra: Option<Array>, counts: Array) -> Result {
    let (i, j, lanes) = (counts.ty(), a.columns.ty(), lanes(stream, a));
    stream.for_each(a.m * lanes, kernel!(convert::ell::count[i, j, lanes](a, extra, counts)))
}

pub fn to_csr(stream: &Stream, from: Ell, to: Csr) -> Result {
    let (i, j, t, lanes) = (to.offsets.ty(), to.columns.ty(), to.values.ty(), lanes(stream, from));
    stream.for_each(from.m * lanes, kernel!(convert::ell::to_csr[i, j, t, lanes](from, to)))
}

/// A thread to a row reads best. Rows that are few and wide get a wave each.
fn lanes(stream: &Stream, a: Ell) -> usize {
    if parts(a.m, a.width) < 8 { 1 } else { stream.device.wave }
}
