//! The thresholds of the GPU's products.

use crate::kernels::spmv::csr::SHORT_STEPS;
pub use crate::kernels::spmv::operands::IN_FLIGHT;
use crate::runtime::gpu::{BLOCK, SCRATCH_BYTES, Stream, TICKETS};
use crate::{Csr, Type};

/// Up to this length, a row that is not unusual for its matrix is never split.
pub const LONGEST_WHOLE_ROW: usize = 1024;

/// A matrix with more bytes than this will not stay in a GPU's last cache between products.
pub const CACHE_BYTES: usize = 32 << 20;

/// Below this many entries a matrix stays in the cache, and an analysis would not repay its cost.
pub const LEAST_ANALYSED: usize = 1 << 22;

/// Half of what HIP can launch.
pub const MOST_BLOCKS: usize = (1 << 31) / BLOCK;

/// As many as are resident at once.
pub const COO_BLOCKS_PER_PROCESSOR: usize = 4;

/// The entries that a lane asks for at once. Narrow ones need more to keep the memory busy.
pub fn in_flight(a: Csr) -> usize {
    if a.values.ty() == Type::F32 && is_large(a) { 2 * IN_FLIGHT } else { IN_FLIGHT }
}

pub fn is_large(a: Csr) -> bool {
    a.columns.bytes() + a.values.bytes() > CACHE_BYTES
}

/// Enough lanes to take a row of the mean length in one step.
pub fn lanes(stream: &Stream, a: Csr) -> usize {
    a.nnz().div_ceil(a.m * in_flight(a)).next_power_of_two().min(stream.device.wave)
}

/// The most entries that a wave takes without helpers. Halving it halves the wait for the slowest
/// wave and doubles the helpers' searches, hence the square root. In the cache they cost less.
pub fn piece(stream: &Stream, a: Csr) -> usize {
    const { assert!(TICKETS * Type::C64.size() <= SCRATCH_BYTES) };
    let short_bundle = SHORT_STEPS * in_flight(a) * stream.device.wave;
    let ordinary_row = (2 * a.nnz() / a.m).min(LONGEST_WHOLE_ROW);
    let least = short_bundle.max(ordinary_row).max(a.nnz().div_ceil(TICKETS));
    (a.nnz() / if is_large(a) { 8 } else { 16 }).isqrt().max(least).next_power_of_two()
}
