use super::plan::Operands;
use crate::kernels::spgemm::merge::MOST_PRODUCTS;

/// The size of a block. Larger ones wait longer at their barriers.
pub const THREADS: usize = 128;
pub const SHARED_BYTES: usize = 48 * 1024;
/// For each processor. A launch lasts as long as its longest row, so these share the largest table.
pub const FEW_ROWS: usize = 48;

/// For BSR values: the threads in a block, the lanes for a row, and the most values that a row may
/// have, or 0 for any number.
pub const BLOCK_SHAPES: [[usize; 3]; 3] = [[128, 32, 256], [128, 128, 1024], [256, 256, 0]];

/// The most rows of B that a thread merges. More take time and registers on every row, so only where
/// the average row needs them, and has few enough products to be merged.
pub fn lists(p: Operands) -> usize {
    let [a, b] = [p.a.blocks, p.b.blocks];
    let [in_a, in_b] = [a, b].map(|a| a.nnz().div_ceil(a.m.max(1)));
    let is_narrow = a.offsets.ty().size() + p.c.blocks.values.ty().size() <= 12;
    match in_a {
        8..=16 if is_narrow && in_a * in_b <= MOST_PRODUCTS => {
            (in_a + 1).next_multiple_of(4).min(16)
        }
        _ => 8,
    }
}
