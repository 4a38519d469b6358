use crate::runtime::gpu::{Argument, Stream, Words};
use crate::spmv::Operands;
use crate::{Array, Op, Result, SlicedEll};

impl Argument for SlicedEll<'_> {
    fn pack(&self, words: &mut Words) {
        let Self { m, n, height, offsets, columns, values, base, .. } = *self;
        (m, n, height, base, offsets, columns, values).pack(words);
    }
}

/// y = alpha A x + beta y, or if `op` transposes, y += alpha Aᵀ x.
pub fn multiply(stream: &Stream, a: SlicedEll, op: Op, v: Operands) -> Result {
    let (i, j) = (a.offsets.ty(), a.columns.ty());
    let kernel = old_kernel!(sell::multiply[i, j, a.values.ty(), v.x.ty(), v.y.ty(), op.transpose]);
    stream.old_for_each(kernel, a.m, (a, (v, op.conjugate)))
}

pub fn count_entries(stream: &Stream, a: SlicedEll, counts: Array) -> Result {
    let kernel = old_kernel!(sell::count_entries[a.offsets.ty(), a.columns.ty()]);
    stream.old_for_each(kernel, a.m, (a, counts))
}

pub fn list_entries(stream: &Stream, a: SlicedEll, offsets: Array, slots: Array) -> Result {
    let kernel = old_kernel!(sell::list_entries[a.offsets.ty(), a.columns.ty()]);
    stream.old_for_each(kernel, a.m, (a, offsets, slots))
}
