use crate::Type;

/// With this many interleaved systems, a thread for each fills the GPU, and reads in order.
pub const ENOUGH_TO_SWEEP: usize = 2048;
/// Systems this short leave nothing to share among threads.
pub const TOO_SHORT_TO_MERGE: usize = 16;
/// Systems solved side by side: one's divisions overlap another's, and interleaved ones share
/// cache lines.
pub const ABREAST: usize = 8;

/// As many as stay in registers.
pub fn links_per_thread(ty: Type) -> usize {
    if ty == Type::C64 { 2 } else { 4 }
}
