use super::plan::{Census, Operands};
use crate::kernels::spgemm::bins::{ITEMS, LAST_SORTED, MOST_PRODUCTS};
use crate::kernels::spgemm::products::TEAM;
use crate::kernels::spgemm::reuse::TILE;
use crate::primitives::bits_of;
use crate::runtime::gpu::Stream;
use crate::{Csr, Type};

/// The size of a block. Larger ones wait longer at their barriers.
pub const THREADS: usize = 128;
pub const SHARED_BYTES: usize = 48 * 1024;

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
            (in_a + 1).next_multiple_of(2).min(16)
        }
        _ => 8,
    }
}

/// A launch lasts as long as its longest row, so where the products do not fill the device for
/// long, the bins of one method share the kernel of the largest.
pub fn are_few(stream: &Stream, census: &Census) -> bool {
    (1..=2048 * stream.device.processors).contains(&census.products)
}

/// The threads for each processor, among the blocks that sort a row each. Rows differ, so there are
/// several rounds of blocks, unless starting them would take longer than the rows.
pub fn sorting_threads(stream: &Stream, p: Operands) -> usize {
    if is_small(stream, p) { 1536 } else { 8192 }
}

/// Whether the longest rows set the time of a product, rather than the number of rows. Only then do
/// kernels overlap: one that starts beside another gets that one's share of the first cache.
pub fn is_small(stream: &Stream, p: Operands) -> bool {
    p.a.blocks.nnz() <= 16384 * stream.device.processors
}

/// The most entries in A of a row that is no hub. In a small product, a block takes as long over
/// such a row as the hubs' dozen launches do.
pub fn hub_len(stream: &Stream, p: Operands) -> i64 {
    if is_small(stream, p) { 6144 } else { 2048 }
}

/// Wider blocks finish a long row sooner, but get through fewer rows.
pub fn threads_for_long_rows(stream: &Stream, p: Operands, value: Type) -> usize {
    let fits = p.c.blocks.offsets.ty().size() + value.size() <= 12;
    if fits && is_small(stream, p) { 2 * THREADS } else { THREADS }
}

/// A bound to try on the rows of B, or 0. Padding them all to it spares the search for each product's
/// factors, which is worth up to 7 idle places for every 10 products. A try that fails costs a
/// read-back, so B must look like a prolongator: tall, or with just as many entries as that takes.
pub fn width(p: Operands) -> usize {
    let b = p.b.blocks;
    let width = b.nnz().div_ceil(b.m.max(1)).next_power_of_two();
    let pays = width <= 4 && 10 * width * b.m <= 17 * b.nnz();
    let is_likely = b.n < b.m || b.nnz() == width * b.m;
    if pays && is_likely && b.nnz() > 0 && p.d.blocks.nnz() == 0 { width } else { 0 }
}

/// A merge of fewer products spends most of its time on lists that are empty or have ended. And a
/// thread for each row must keep the device busy.
pub fn least_merged(stream: &Stream, p: Operands) -> usize {
    if p.c.blocks.m >= THREADS * stream.device.processors {
        2 * lists(p)
    } else {
        MOST_PRODUCTS + 1
    }
}

/// The rows that a team takes together, of m with so many items in all: enough to fill its lanes,
/// and more only once the device is full.
pub fn batch(stream: &Stream, m: usize, items: usize) -> usize {
    let to_fill = m.saturating_mul(ITEMS * TEAM / 2) / items.max(1);
    to_fill.max(m / (64 * stream.device.processors)).clamp(1, TEAM)
}

/// The bits of a sorting key for a row in this bin: a column, with one to spare, and a product's number.
fn key_bits(n: usize, bin: usize) -> usize {
    bits_of(n) + bits_of((ITEMS << (bin - 1)) - 1)
}

pub fn key(n: usize, bin: usize) -> Type {
    if key_bits(n, bin) <= 32 { Type::I32 } else { Type::I64 }
}

/// The last bin whose rows can be sorted in shared memory, with 16 bytes for a key and a term.
pub fn last_sorted(c: Csr) -> usize {
    match key_bits(c.n, LAST_SORTED) {
        65.. => 0,
        _ if c.values.ty().size() > 8 => LAST_SORTED - 1,
        _ => LAST_SORTED,
    }
}

/// Temporary memory stays below the matrices' own. A step that has no values counts them as floats.
pub fn affords_hubs(p: Operands, bytes: usize) -> bool {
    let of_entry = p.c.blocks.columns.ty().size() + p.c.blocks.values.ty().size().max(4);
    let known = p.a.blocks.nnz() + p.b.blocks.nnz() + p.known_entries;
    bytes <= known.saturating_mul(of_entry)
}

/// A list of terms leaves most of the device's memory to the caller.
pub fn affords_terms(stream: &Stream, bytes: usize) -> bool {
    bytes <= stream.device.memory_bytes / 4
}

/// The terms that a tile of the list has on average. The rest of its room lets it end with an entry,
/// and if all do, a product saves a launch. That is worth half the room while all tiles run at once.
pub fn stride_of_tiles(stream: &Stream, terms: usize) -> usize {
    terms.div_ceil(16 * stream.device.processors).clamp(TILE / 2, TILE - 16)
}

/// Enough that a sort runs at full speed, for 24 bytes of temporary memory each.
pub fn terms_per_batch(stream: &Stream) -> usize {
    stream.device.processors.pow(2) << 9
}
