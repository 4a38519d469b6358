use super::{Factorable, Jacobi};
use crate::factor::gpu::{lanes_for, types};
use crate::runtime::gpu::{Argument, Stream, Words};
use crate::{Array, Result};

/// A lane of a solve takes about this many entries of a row, on both sides of the diagonal.
const ENTRIES_PER_LANE: usize = 4;

impl Argument for Jacobi<'_> {
    fn pack(&self, words: &mut Words) {
        let Self { a, split, sources, unit, conjugate, alpha, b } = *self;
        (a, crate::kernels::schedule::Split::from(split), sources, unit, conjugate, alpha, b)
            .pack(words);
    }
}

impl Argument for Factorable<'_> {
    fn pack(&self, words: &mut Words) {
        (self.a, crate::kernels::schedule::Split::from(self.split)).pack(words);
    }
}

pub fn relax(
    stream: &Stream,
    jacobi: Jacobi,
    x: Array,
    next: Array,
    pivot: Array,
    residual: Array,
) -> Result {
    let (a, [i, j, t]) = (jacobi.a, types(jacobi.a));
    let lanes = (a.nnz() / a.m / ENTRIES_PER_LANE).clamp(1, stream.device.wave).next_power_of_two();
    let kernel = old_kernel!(iterative::relax[i, j, t, lanes]);
    stream.old_for_each(kernel, a.m * lanes, (jacobi, x, next, pivot, residual))
}

pub fn start(stream: &Stream, f: Factorable, guess: Array, norm: Array) -> Result {
    let (lanes, [i, j, t]) = (lanes_for(stream, f.a, f.longest, 1), types(f.a));
    stream.old_for_each(
        old_kernel!(iterative::start[i, j, t, lanes]),
        f.a.m * lanes,
        (f, guess, norm),
    )
}

pub fn refine(stream: &Stream, f: Factorable, last: Array, next: Array, norm: Array) -> Result {
    let (lanes, [i, j, t]) = (lanes_for(stream, f.a, f.longest, 1), types(f.a));
    let kernel = old_kernel!(iterative::refine[i, j, t, lanes]);
    stream.old_for_each(kernel, f.a.m * lanes, (f, last, next, norm))
}

pub fn residual(
    stream: &Stream,
    f: Factorable,
    factors: Array,
    spare: Array,
    norm: Array,
) -> Result {
    let (lanes, [i, j, t]) = (lanes_for(stream, f.a, f.longest, 1), types(f.a));
    let kernel = old_kernel!(iterative::residual[i, j, t, lanes]);
    stream.old_for_each(kernel, f.a.m * lanes, (f, factors, spare, norm))
}

pub fn rows_from_breakdown(stream: &Stream, f: Factorable, factors: Array, count: Array) -> Result {
    let [i, j, t] = types(f.a);
    stream.old_for_each(
        old_kernel!(iterative::rows_from_breakdown[i, j, t]),
        f.a.m,
        (f, factors, count),
    )
}
