use crate::runtime::gpu::Stream;
use crate::{Array, Coo, Csr, Result};

pub fn count_tails(stream: &Stream, offsets: Array, width: usize, counts: Array) -> Result {
    let m = offsets.len() - 1;
    stream.for_each(m, kernel!(hyb::count_tails[i: offsets.ty()](m, offsets, width, counts)))
}

pub fn move_tails(stream: &Stream, csr: Csr, coo: Coo, tails: Array, to_coo: bool) -> Result {
    let (i, j, t) = (tails.ty(), coo.columns.ty(), coo.values.ty());
    stream.for_each(coo.nnz, kernel!(hyb::move_tails[i, j, t](csr, coo, tails, to_coo)))
}
