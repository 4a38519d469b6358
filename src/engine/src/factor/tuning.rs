use crate::Csr;
use crate::runtime::gpu::Device;

/// A run of columns this many times longer than another is searched, not walked.
pub const SEARCH_RATIO: usize = 8;
/// Rows that are longer than this on average are matched through a table of columns.
pub const MARKED_LENGTH: usize = 7;
pub const LEAST_LANES: usize = 4;
/// A matrix is ragged if one side of a row has more entries than this many waves have lanes.
pub const MOST_PASSES: usize = 2;
/// The lanes of each processor that one level may take, while others load the next ones.
pub const LEVEL_LANES: usize = 64;
pub const SHORT_THREADS: usize = 128;

/// The lanes for each row: one for each number on one side of the diagonal, as far as a wave goes.
/// `longest` is the most blocks that any row has below it.
pub fn elimination_lanes(device: &Device, a: Csr, longest: usize, area: usize) -> usize {
    let blocks = longest.max(a.nnz() / a.m.max(1) / 2).max(1);
    blocks.saturating_mul(area).clamp(LEAST_LANES, device.wave).next_power_of_two()
}
