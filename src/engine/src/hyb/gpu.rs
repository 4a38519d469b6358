use crate::runtime::gpu::Stream;
use crate::{Array, Coo, Csr, Result};

pub fn count_tails(stream: &Stream, offsets: Array, width: usize, counts: Array) -> Result {
    let m = offsets.len() - 1;
    stream.old_for_each(old_kernel!(hyb::count_tails[offsets.ty()]), m, (m, offsets, width, counts))
}

pub fn move_tails(stream: &Stream, csr: Csr, coo: Coo, tails: Array, to_coo: bool) -> Result {
    let kernel = old_kernel!(hyb::move_tails[tails.ty(), coo.columns.ty(), coo.values.ty()]);
    stream.old_for_each(kernel, coo.nnz, (csr, coo, tails, to_coo))
}
