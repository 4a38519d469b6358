//! The thresholds of the analysis.

use std::ops::RangeInclusive;

/// On the CPU, a longer chain of rows is cut, so that the chains which depend on it can start.
pub const LONGEST_RUN: usize = 1024;
/// The least rows plus entries that are worth a task, which is about what a wait between levels costs.
pub const TASK_WORK: usize = 1024;
/// How long a thread spins before it starts to yield its processor.
pub const SPINS: usize = 256;

/// As many as can be resident. Each block takes tickets until none are left.
pub const THREADS_PER_PROCESSOR: usize = 2048;
/// In the search for levels, a row weighs as much as 2 to the power of this many entries.
pub const ROW_WEIGHT_BITS: usize = 6;
/// A wave follows chains of rows to their ends if that is their mean length, no row has more than
/// `FOLLOWED_DEPENDENCIES`, and there are many more rows than threads.
pub const FOLLOWED_LENGTHS: RangeInclusive<usize> = 64..=512;
pub const FOLLOWED_DEPENDENCIES: usize = 4;
