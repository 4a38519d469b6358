//! The thresholds of the GPU's products.

/// The most threads that share a row of A.
pub const MOST_LANES: usize = 32;
/// The most rows of a block that one thread sums.
pub const MOST_HEIGHT: usize = 4;
/// The blocks that look for long rows.
pub const HUNTERS_PER_PROCESSOR: usize = 4;
/// The additions that one lane of `scatter` makes for each entry.
pub const SCATTER_STEPS: usize = 16;
