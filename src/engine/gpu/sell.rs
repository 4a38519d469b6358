use super::Stream;
use crate::ops::spmv::Operands;
use crate::{Op, Result, SlicedEll};

/// y = alpha A x + beta y, or if `op` transposes, y += alpha Aᵀ x.
pub fn multiply(stream: &Stream, a: SlicedEll, op: Op, v: Operands) -> Result {
    let SlicedEll { m, n, height, offsets, columns, values, base, .. } = a;
    let (i, j) = (offsets.ty(), columns.ty());
    let kernel = kernel!(sell::multiply[i, j, values.ty(), v.x.ty(), v.y.ty(), op.transpose]);
    stream.for_each(kernel, m, ((m, n, height, base, offsets, columns, values), (v, op.conjugate)))
}
