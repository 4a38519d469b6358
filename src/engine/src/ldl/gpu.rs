use crate::runtime::gpu::Stream;
use crate::{Array, Csr, Result};

pub fn list(stream: &Stream, a: Csr, rows: Array, columns: Array, sources: Array) -> Result {
    let (i, j, k) = (a.offsets.ty(), a.columns.ty(), rows.ty());
    stream.for_each(a.nnz(), kernel!(ldl::list[i, j, k](a, rows, columns, sources)))
}

pub fn mirror(stream: &Stream, from: Array, sources: Array, to: Array) -> Result {
    let (len, k, t) = (to.len(), sources.ty(), to.ty());
    stream.for_each(len, kernel!(ldl::mirror[k, t](len, from, sources, to)))
}

pub fn store(
    stream: &Stream,
    lu: Csr,
    sources: Array,
    to: Array,
    diagonal: Option<Array>,
    pivot: Array,
) -> Result {
    let (k, t, r) = (sources.ty(), to.ty(), to.ty().real());
    stream.for_each(lu.nnz(), kernel!(ldl::store[k, t, r](lu, sources, to, diagonal, pivot)))
}
