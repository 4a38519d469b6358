//! The thresholds between the tiers of rows, measured on an H100.
//!
//! They decide how sums round, so none depends on the device. A term is one row of the dense operand,
//! and a group's `load` is its terms if all were spread evenly over [`THREADS`].

/// About the threads that a large GPU runs at once.
pub const THREADS: usize = 128 << 10;
/// The lanes of the smaller wave, which a team must fit in.
pub const WAVE: usize = 32;

/// The terms of a usual row that one group takes, before the row is cut into more slices. Few lanes
/// read a row's entries badly unless their neighbours read the next ones.
pub fn slice_terms(lanes: usize, fills_gpu: bool) -> usize {
    match (fills_gpu, lanes) {
        (false, _) => 4,
        (true, ..8) => 12,
        (true, _) => 48,
    }
}

/// A team's groups wait for its longest row, and a small launch for its slowest wave.
pub fn team_terms(load: usize) -> usize {
    (load / 16).clamp(12, 32)
}

pub fn wave_terms(load: usize) -> usize {
    (load / 2).clamp(20, 96)
}

/// With fewer terms for each group, a block's barriers and a prober's search are not repaid.
pub const BLOCK_TERMS: usize = 14;
/// Even if the rows are too few to fill a GPU, shorter ones are not given a block each.
pub const SHORTEST_BLOCK_ROW: usize = 128;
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
