use super::plan::Part;
use crate::runtime::gpu::Stream;
use crate::{Array, Csr, Result};

pub fn mark(stream: &Stream, rows: Array, columns: Array, part: Part, marks: Array) -> Result {
    let (nnz, (sign, least), i, j) = (rows.len(), part.rule(), marks.ty(), rows.ty());
    stream.for_each(
        nnz,
        kernel!(convert::extract::mark[i, j](nnz, rows, columns, sign, least, marks)),
    )
}

pub fn place(stream: &Stream, a: Csr, ranks: Array, c: Csr) -> Result {
    let (i, j, t) = (ranks.ty(), a.columns.ty(), a.values.ty());
    stream.for_each(a.nnz(), kernel!(convert::extract::place[i, j, t](a, ranks, c)))
}
