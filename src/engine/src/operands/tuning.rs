//! The thresholds between the tiers of rows, measured on an H100.
//!
//! They decide how sums round, so none depends on the device. A term is one row of the dense operand,
//! and a group's `load` is its terms if all were spread evenly over [`THREADS`].

use crate::kernels::operands::work_list::MOST_TURNS;

/// About the threads that a large GPU runs at once.
pub const THREADS: usize = 128 << 10;
/// The lanes of the smaller wave, which a team must fit in.
pub const WAVE: usize = 32;

/// The terms of a usual row that one group takes, before the row is cut into more slices. Few lanes
/// read a row's entries badly unless their neighbours read the next ones. The GPU `is_idle` if it could
/// run twice as many slices at once.
pub fn slice_terms(lanes: usize, is_idle: bool) -> usize {
    match (is_idle, lanes) {
        (true, _) => 4,
        (false, ..8) => 12,
        (false, _) => 24,
    }
}

/// A team's groups wait for its longest row, and a small launch for its slowest wave.
pub fn team_terms(load: usize) -> usize {
    (load / 16).clamp(12, 32)
}

/// A wave takes longer rows one after another, so a small launch leaves more of them to whole blocks.
pub fn wave_terms(load: usize) -> usize {
    (load / 2).clamp(24, 96)
}

/// If slices have sums to join, a block costs more, and rows of a few times the mean are too common for
/// the scanners. A wave then takes those, up to so many terms for each group.
pub const COMMON_SKEW: usize = 8;
pub const COMMON_TERMS: usize = 64;

/// With fewer terms for each group, a block's barriers and a prober's search are not repaid.
pub const BLOCK_TERMS: usize = 14;
/// Up to this many terms for each group of a block, a row of the mean length is not cut.
pub const LONGEST_USUAL_TERMS: usize = 256;

/// Enough for the long rows of a power-law graph, while a matrix that has none loses little.
pub fn scanners(m: usize, load: usize, passes: usize) -> usize {
    (10 * load).clamp(128, 1024).div_ceil(passes).max((m / 1024).min(2048)).min(m.div_ceil(8))
}

/// A scanner of many rows reads neighbours, which share their offsets' sector of memory.
pub const RUN_BITS: usize = 2;

/// Every probe costs a search, even where no row is long.
pub fn most_probes(nnz: usize) -> usize {
    (nnz / 2048).clamp(512, 4096).min(nnz / 128)
}

/// Teams take several rows in turn only if there are still this many chunks, and more than two only
/// up to this many terms for each group. Longer chunks push one another's dense rows out of the caches.
pub const FEWEST_CHUNKS: usize = 1024;
pub const CHUNK_TERMS: usize = 48;

/// A work list counts entries in 32 bits.
pub const MOST_LISTED_ENTRIES: usize = 1 << 30;

/// The terms of a listed slice. In a small launch all slices should run at once, and be short. In a
/// large one a usual row stays whole, but no more: blocks that live long lose their neighbours' rows
/// from the cache.
pub fn piece(lanes: usize, load: usize, mean: usize) -> usize {
    let longest = (mean * 3 / 2).clamp(24, 192);
    // Teams of few lanes have the most sums to join.
    (load * if lanes < 4 { 3 } else { 2 }).clamp(8, longest).next_multiple_of(4)
}

/// Turns spare the start of a block that has little to do, as long as the blocks stay many.
pub fn listed_turns(rounds: usize, mean: usize) -> usize {
    (rounds / (4 * FEWEST_CHUNKS)).clamp(1, (CHUNK_TERMS / mean).clamp(1, MOST_TURNS))
}
