use crate::runtime::gpu::Stream;
use crate::spmv::{Operands, panel};
use crate::{Array, Base, Dense, Result};

/// y = alpha A x + beta y, where `v.x` holds the entries at `indices`.
pub fn multiply(stream: &Stream, a: Dense, indices: Array, base: Base, v: Operands) -> Result {
    let kernel = old_kernel!(gemvi::multiply[indices.ty(), v.y.ty()]);
    panel::launch(stream, kernel, (a.m, a.n, indices.len()), ((v, false), a, indices, base))
}
