//! The thresholds of the GPU's products.

/// Up to this many terms are added in storage order, so that they round as in a plain loop.
pub const SHORT_ROW: usize = 24;
/// The most threads that share a row of A.
pub const MOST_LANES: usize = 32;
/// Rows with no more entries than this on average take longer to start and store than to sum.
pub const BRIEF_MEAN: usize = 10;

/// The packs that a lane takes of so many. More of them spare work for each entry, and put more rows
/// in a wave, but a group should still load whole cache lines, and its sums need registers.
pub fn packs_each(packs: usize, widens: bool, is_brief: bool) -> usize {
    match (widens, is_brief, packs) {
        (false, true, 17..) => 4,
        (false, true, 5..) | (false, false, 9..) | (true, _, 17..) => 2,
        _ => 1,
    }
}

/// What a GPU's last cache holds of data that all its processors read.
pub const CACHE_BYTES_PER_PROCESSOR: usize = 192 << 10;
/// Passes of one cache line gain nothing if those lines of B would fill more caches than this, or if
/// the entries, which each pass reads again, are fewer than this for each row of B and of C.
pub const MOST_CACHES: usize = 10;
pub const LEAST_REUSE: usize = 10;
/// Without a list, the rows in a wave are uneven, and fewer passes than this do not make up for that.
pub const FEWEST_LINES: usize = 3;

/// The most rows of a block that one thread sums.
pub const MOST_HEIGHT: usize = 4;

/// The rows that a team takes in turn, so that a block's start costs little. If its lanes have many
/// packs each, the rows of all running blocks would outgrow the cache.
pub fn most_turns(packs: usize) -> usize {
    if packs > 2 { 2 } else { 4 }
}

/// The additions that one lane of `scatter` makes for each entry.
pub const SCATTER_STEPS: usize = 16;
/// A wave adds its entries one after another. So until each processor has this many threads, tiles get
/// narrower, down to a cache line.
pub const SCATTER_THREADS: usize = 1024;
pub const LEAST_SCATTER_BYTES: usize = 128;
/// With this much for their sums, the parts of long rows no longer outlast the rest of a launch.
pub const MOST_PARTS_BYTES: usize = 4 << 20;

/// Transposing A costs as much as adding so many bytes of C atomically: for each entry, and for
/// the dozen launches.
pub const TRANSPOSING_BYTES_EACH: f64 = 120.0;
pub const TRANSPOSING_BYTES_PER_PROCESSOR: f64 = 450e3;
/// The same for each entry of COO, which is sorted and then gathered.
pub const SORTING_BYTES_EACH: f64 = 360.0;
/// An element of a column-major C costs so many more, since it has a request to itself.
pub const LONE_ADDITION_BYTES: f64 = 9.0;
/// Copying B and C by rows costs so many times their bytes, and this much for the launches.
pub const COPIES: f64 = 3.0;
pub const COPYING_BYTES_PER_PROCESSOR: f64 = 130e3;

/// The HEIGHT and WIDE of a product of blocks. Larger ones come first, since they share more loads.
pub const STAGED_TILES: [(usize, usize); 6] = [(4, 2), (2, 2), (4, 1), (1, 4), (2, 1), (1, 2)];
/// The tiles of 16 by 16 in a stage, of both operands.
pub const MOST_STAGED_TILES: usize = 24;
/// The sums of more tiles would not fit in a thread's registers.
pub const MOST_TILES_HIGH: usize = 3;
/// Copying B into tiles takes as long as a processor takes for so many terms of a sparse product.
pub const TILING_COST: usize = 250_000;

/// The same for a block's work on one slab of an expanded A. Without tensor cores it is a guess: that
/// a dense term takes half the time of a sparse one.
pub fn slab_cost(has_tensor_cores: bool, height: usize) -> usize {
    if has_tensor_cores { 20_000 + 40_000 * height } else { height << 19 }
}
