use crate::runtime::gpu::{BLOCK, Stream};

/// The blocks of [`BLOCK`] threads that fill a processor.
const RESIDENT_BLOCKS: usize = 8;
/// With fewer entries for each thread, the searches of `for_entries` outweigh its work.
const LEAST_PER_THREAD: usize = 2;

/// Enough blocks for so many threads, but no more than run at once.
pub fn resident_blocks(stream: &Stream, threads: usize) -> usize {
    threads.div_ceil(BLOCK).min(RESIDENT_BLOCKS * stream.device.processors)
}

/// The blocks of a kernel that calls `for_entries`, on at most `len` entries.
pub fn blocks_for_entries(stream: &Stream, len: usize) -> usize {
    resident_blocks(stream, len.div_ceil(LEAST_PER_THREAD))
}
