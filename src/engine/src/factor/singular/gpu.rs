use super::Search;
use crate::runtime::gpu::Stream;
use crate::{Array, Csr, Result};

/// The lanes for a row.
const LANES: usize = 4;

pub fn keep_diagonal(stream: &Stream, values: Array, diagonals: Array, to: Array) -> Result {
    let kernel = old_kernel!(factor::singular::keep_diagonal[diagonals.ty(), to.ty()]);
    stream.old_for_each(kernel, to.len(), (to.len(), values, diagonals, to))
}

pub fn search(stream: &Stream, factor: Csr, search: Search) -> Result {
    let Search { diagonals, original, tolerance, row } = search;
    let Csr { offsets, columns, values, .. } = factor;
    let kernel =
        old_kernel!(factor::singular::search[offsets.ty(), columns.ty(), values.ty(), LANES]);
    stream.old_for_each(kernel, factor.m * LANES, (factor, diagonals, original, tolerance, row))
}
