use crate::runtime::gpu::{BLOCK, Stream};
use crate::{Array, Csr, Result, Scalar};

/// More parts than this to a processor only add to the cost of finding their rows.
const PARTS_PER_PROCESSOR: usize = 64;
/// For each processor. Fewer rows and entries are added sooner than equal shares of them are found.
const FEW: usize = 8192;
/// A part need have no more values than this, even if that leaves some teams without a row.
const AMPLE: usize = 4096;

pub fn count(stream: &Stream, a: Csr, b: Csr, counts: Array) -> Result {
    let (lanes, blocks, part_len) = shape(stream, a, b, 1);
    let kernel = old_kernel!(geam::count[counts.ty(), a.columns.ty(), lanes]);
    stream.old_launch(kernel, blocks, BLOCK, (a, b, part_len, counts))
}

pub fn add(
    stream: &Stream,
    (alpha, a): (Scalar, Csr),
    (beta, b): (Scalar, Csr),
    c: Csr,
    area: usize,
) -> Result {
    let (lanes, blocks, part_len) = shape(stream, a, b, area);
    let kernel =
        old_kernel!(geam::add[c.offsets.ty(), c.columns.ty(), c.values.ty(), lanes, area > 1]);
    stream.old_launch(kernel, blocks, BLOCK, (alpha, a, beta, b, c, part_len, area))
}

/// The lanes that take a row of average length in one step, the blocks, and a block's share of the
/// rows and entries together. The least share has a row for nearly every team; one of 0 stands for
/// exactly a row each.
fn shape(stream: &Stream, a: Csr, b: Csr, area: usize) -> (usize, usize, usize) {
    let values = a.nnz().max(b.nnz()).saturating_mul(area);
    let lanes = values.div_ceil(a.m).clamp(4, 32).next_power_of_two();
    let len = a.m + a.nnz() + b.nnz();
    if len.saturating_mul(area) <= FEW * stream.device.processors {
        return (lanes, a.m.div_ceil(BLOCK / lanes), 0);
    }
    let least = (len * (BLOCK / lanes * 7 / 8)).div_ceil(a.m).min(AMPLE.div_ceil(area));
    let part_len = len.div_ceil(PARTS_PER_PROCESSOR * stream.device.processors).max(least);
    (lanes, len.div_ceil(part_len), part_len)
}
