//! Shares out work on rows by slots, in which neighbouring rows are neighbours in memory.

use super::gpu::IN_FLIGHT;
use crate::Result;
use crate::runtime::gpu::{Argument, BLOCK, Kernel, Stream};

/// About as many threads as a large GPU holds. A constant, so that all GPUs round alike.
const ENOUGH_THREADS: usize = 1 << 17;

/// How many threads to give each of m rows: a power of two, and one if there are rows enough.
pub fn parts(m: usize, width: usize) -> usize {
    (ENOUGH_THREADS / m.max(1)).min(width / (2 * IN_FLIGHT)).next_power_of_two()
}

/// Launches a kernel that takes the `Panel` of `kernels/spmv/panel.hip`, and then `arguments`.
pub fn launch(
    stream: &Stream,
    kernel: Kernel,
    (m, n, width): (usize, usize, usize),
    arguments: impl Argument,
) -> Result {
    // A block keeps enough rows to use all of each memory sector that it reads.
    let parts = parts(m, width).min(BLOCK / m.min(8).next_power_of_two());
    stream.old_for_each(kernel, m * parts, ((m, n, width, parts), arguments))
}
