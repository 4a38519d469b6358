use super::Part;
use crate::runtime::gpu::Stream;
use crate::{Array, Csr, Result};

pub fn mark(stream: &Stream, rows: Array, columns: Array, part: Part, marks: Array) -> Result {
    let kernel = old_kernel!(convert::extract::mark[marks.ty(), rows.ty()]);
    stream.old_for_each(kernel, rows.len(), (rows.len(), rows, columns, part.rule(), marks))
}

pub fn place(stream: &Stream, a: Csr, ranks: Array, c: Csr) -> Result {
    let kernel = old_kernel!(convert::extract::place[ranks.ty(), a.columns.ty(), a.values.ty()]);
    stream.old_for_each(kernel, a.nnz(), (a, ranks, c))
}
