use crate::Csr;
use crate::runtime::gpu::{BLOCK, Stream};

/// More parts than this to a processor only add to the cost of finding their rows.
const PARTS_PER_PROCESSOR: usize = 64;
/// For each processor. Fewer rows and entries are added sooner than equal shares of them are found.
const FEW: usize = 8192;
/// A part need have no more values than this, even if that leaves some teams without a row.
const AMPLE: usize = 4096;

/// The lanes that take a row of average length in one step, the blocks, and a block's share of the
/// rows and entries together. The least share has a row for nearly every team; one of 0 stands for
/// exactly a row each.
pub fn shape(stream: &Stream, a: Csr, b: Csr, area: usize) -> (usize, usize, usize) {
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
