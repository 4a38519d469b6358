use crate::Result;
use crate::operands::DenseBatch;
use crate::runtime::gpu::Stream;

/// Widens, rounds or copies each element. Both batches are row-major.
pub fn convert(stream: &Stream, from: DenseBatch, to: DenseBatch) -> Result {
    let kernel = old_kernel!(mixed::convert[from.first.values.ty(), to.first.values.ty()]);
    let members = to.batch.count;
    stream.old_for_each(kernel, to.first.m * to.first.n * members, (from, to, members))
}
