use crate::Type;

/// With this many interleaved systems, a thread for each fills the GPU, and reads in order.
pub const ENOUGH_TO_SWEEP: usize = 16384;
/// Interleaved systems of up to this many rows take so few threads each that a merge reads in order too.
pub const MERGED_ABREAST: usize = 64;
/// Systems this short leave nothing to share among threads.
pub const TOO_SHORT_TO_MERGE: usize = 4;
/// Systems solved side by side: one's divisions overlap another's, and interleaved ones share
/// cache lines.
pub const ABREAST: usize = 8;

/// As many as stay in registers.
pub fn links_per_thread(ty: Type) -> usize {
    if ty == Type::C64 { 2 } else { 4 }
}
