//! The thresholds of the GPU's products.

use crate::kernels::spmv::bundles::SHORT_STEPS;
pub use crate::kernels::spmv::operands::IN_FLIGHT;
use crate::runtime::gpu::{BLOCK, SCRATCH_BYTES, Stream, TICKETS};
use crate::{Array, Bsr, Csr, SlicedEll, Type};

/// Up to this length, a row that is not unusual for its matrix is never split.
const LONGEST_WHOLE_ROW: usize = 1024;

/// Half of what HIP can launch.
pub const MOST_BLOCKS: usize = (1 << 31) / BLOCK;

/// What the GPU's last cache holds for all processors.
fn cache_bytes(stream: &Stream) -> usize {
    stream.device.processors << 18
}

/// Whether these arrays are too large to stay in the cache between products.
pub fn exceed_cache(stream: &Stream, arrays: &[Array]) -> bool {
    arrays.iter().map(|array| array.bytes()).sum::<usize>() > cache_bytes(stream)
}

/// How much of a large matrix can stay in the cache for the next product. Beside large vectors it
/// would only push those out.
pub fn kept_bytes(stream: &Stream, x: Array, y: Array) -> usize {
    (cache_bytes(stream) / 4 * 3).saturating_sub(4 * (x.bytes() + y.bytes()))
}

/// The blocks that stream through a large COO matrix, of `steps` in all. They fill the GPU a whole
/// number of times. Short shares have more of x in common, and even out parts that gather slowly.
pub fn coo_shares(stream: &Stream, steps: usize, row: Type, sum: Type) -> usize {
    let round = stream.device.processors * coo_resident(sum, true);
    // The scratch memory holds two seams for each, in arrays that are padded.
    let most = (SCRATCH_BYTES - 1024) / (2 * (row.size() + sum.size()));
    ((steps / 4).min(most) / round).max(1).saturating_mul(round).min(most)
}

/// How many blocks of COO's kernels a processor's registers hold.
pub fn coo_resident(sum: Type, streams: bool) -> usize {
    if sum.size() > 8 { 2 + usize::from(streams) } else { 4 }
}

pub fn is_large(stream: &Stream, a: Csr) -> bool {
    exceed_cache(stream, &[a.columns, a.values])
}

/// How the rows of a CSR matrix are dealt to waves: see `kernels/spmv/csr.hip`.
#[derive(Clone, Copy)]
pub struct Bundling {
    pub large: bool,
    /// The entries that a lane asks for at once. Narrow ones need more to keep the memory busy.
    pub depth: usize,
    /// Enough to take a row of the mean length in one step.
    pub lanes: usize,
    /// The most entries that a wave takes without helpers. Halving it halves the wait for the slowest
    /// wave and doubles the helpers' searches, hence the square root. In the cache they cost less.
    pub piece: usize,
}

impl Bundling {
    pub fn of(stream: &Stream, a: Csr) -> Self {
        let large = is_large(stream, a);
        // Wide columns take the registers of a deeper step, which then pays only in short rows.
        let is_narrow =
            a.values.ty().size() <= 4 && (a.columns.ty().size() <= 4 || a.nnz() <= 10 * a.m);
        let depth = if large && is_narrow { 2 * IN_FLIGHT } else { IN_FLIGHT };
        Self::new(stream, a, large, depth, Type::C64.size())
    }

    pub fn new(stream: &Stream, a: Csr, large: bool, depth: usize, sum_bytes: usize) -> Self {
        let (wave, nnz, most_helpers) =
            (stream.device.wave, a.nnz(), TICKETS.min(SCRATCH_BYTES / sum_bytes));
        // Double complex fills its requests with fewer lanes, and has more to exchange.
        let steps = if large && a.values.ty() == Type::C64 { 2 } else { 1 };
        let lanes = nnz.div_ceil(a.m * depth * steps).next_power_of_two().min(wave);
        let ordinary_row = (2 * nnz / a.m).min(LONGEST_WHOLE_ROW);
        let least = (SHORT_STEPS * depth * wave).max(ordinary_row).max(nnz.div_ceil(most_helpers));
        let piece = (nnz / if large { 8 } else { 16 }).isqrt().max(least).next_power_of_two();
        Self { large, depth, lanes, piece }
    }
}

/// Bundles leave most lanes idle once an eighth of the entries lie in rows of this length.
pub fn long_row(a: Csr) -> usize {
    3 * a.nnz() / a.m
}

/// The length of a share of the merge path, near `wanted`, that fills the GPU with `threads` to a
/// processor a whole number of times. So no few blocks are left to run alone at the end.
pub fn even_share(stream: &Stream, a: Csr, threads: usize, wanted: usize) -> usize {
    let (steps, wave) = (a.m + a.nnz(), stream.device.wave);
    let waves = stream.device.processors * threads / wave;
    let rounds = (steps / waves + wanted / 2) / wanted;
    steps.div_ceil(waves * rounds.max(1)).max(wave)
}

/// The shape of the merge path's kernel for CSR, as its registers allow.
pub struct Merging {
    /// The entries of a tile that a lane takes.
    pub depth: usize,
    /// The blocks on a processor.
    pub resident: usize,
    /// Short, so that the running blocks read one part of x.
    pub share: usize,
}

impl Merging {
    pub fn of(stream: &Stream, a: Csr) -> Self {
        let (depth, resident) = match a.values.ty().size() {
            ..=2 => (16, 3),
            3..=4 => (8, 4),
            5..=8 => (8, 3),
            _ => (4, 3),
        };
        let share = even_share(stream, a, resident * BLOCK, 4 * depth * stream.device.wave);
        Self { depth, resident, share }
    }
}

/// The shape of a tile of codes: see `kernels/spmv/codes.hip`.
#[derive(Clone, Copy)]
pub struct Tiling {
    pub depth: usize,
    /// The entries of a tile.
    pub size: usize,
    pub count: usize,
}

impl Tiling {
    pub fn of(stream: &Stream, a: Csr) -> Self {
        let depth = match a.values.ty().size() {
            ..=2 => 16,
            3..=8 => 8,
            _ => 4,
        };
        let size = depth * stream.device.wave;
        Self { depth, size, count: a.nnz().div_ceil(size) }
    }

    /// For tiles of so many `windows` in all.
    pub fn occupancy(self, stream: &Stream, windows: usize, sum: Type) -> Occupancy {
        // Then x is read at random, and the more so, the fewer of its elements a sector holds. The
        // waves of large blocks with short shares have more of it in common.
        let is_scattered = 2 * windows * sum.size() > self.count * self.size;
        // As the registers allow, and in at most a quarter of the first cache's memory.
        let (threads, resident) = match (self.depth * sum.size(), is_scattered) {
            (..=32, false) => (128, 9),
            (..=32, true) => (512, 2),
            (..=64, false) => (128, 6),
            (..=64, true) => (384, 2),
            _ => (128, 3),
        };
        let round = stream.device.processors * resident * threads / stream.device.wave;
        // A share has two sums of scratch, and one ticket, or two for a double.
        let most =
            (SCRATCH_BYTES / (2 * sum.size())).min(TICKETS / (1 + usize::from(sum == Type::F64)));
        // Narrow sums wait for x more than for A, and parts of A can differ much in that.
        let least_tiles = match (is_scattered, sum.size()) {
            (true, _) => 2,
            (false, ..=4) if self.depth <= 8 => 4,
            _ => self.count,
        };
        let rounds = (most.min(self.count / least_tiles) / round).max(1);
        Occupancy { threads, resident, shares: (rounds * round).min(most).min(self.count) }
    }
}

/// How tiles are dealt to waves: see `kernels/spmv/tiles.hip`.
pub struct Occupancy {
    pub threads: usize,
    /// The blocks on a processor.
    pub resident: usize,
    /// One for each wave. They fill the GPU a whole number of times.
    pub shares: usize,
}

/// The columns whose entries fill a part of the cache. While Aᵀ x runs over those, it finds the
/// values that share memory sectors with theirs.
pub fn cached_columns(stream: &Stream, a: Csr) -> usize {
    a.n.div_ceil((4 * a.values.bytes()).div_ceil(cache_bytes(stream)))
}

/// Whether Aᵀ x may read values in another order, if so many lie beyond those columns of their
/// neighbour. Each costs two more sectors from memory.
pub fn is_local(a: Csr, jumps: usize) -> bool {
    jumps <= a.nnz() / 32
}

/// The steps of a transposed product's share, for each lane. Longer shares meet more columns than a
/// block has sums, and shorter ones meet each less often.
pub const SCATTER_STEPS: usize = 28;

/// Below this many entries or values, a product is too brief to repay a search of the merge path.
pub const LEAST_MERGED: usize = 1 << 17;

/// From this side on, lanes load a block's values in packs.
pub const LEAST_PACKED_SIDE: usize = 8;
/// Rows then get more lanes, until each processor has this many.
pub const PACKED_THREADS: usize = 1024;

/// While much of the matrix stays in the cache, packs of rows or columns beat a lane for each block.
/// They do for longer if blocks are large, since those leave the merge path few threads.
pub fn suits_packs(stream: &Stream, Bsr { blocks, shape }: Bsr) -> bool {
    let block_bytes = shape.area() * blocks.values.ty().size();
    blocks.values.bytes() <= cache_bytes(stream) * (3 * block_bytes / 256).max(2) / 2
}

/// Whether a lane has the registers for a block, and the matrix stays in the cache.
pub fn suits_bundles(stream: &Stream, Bsr { blocks, shape }: Bsr, sum: Type) -> bool {
    blocks.values.len() >= LEAST_MERGED
        && shape.area() * sum.size() <= 256
        && shape.height.max(shape.width) <= 8
        && !is_large(stream, blocks)
}

/// How many threads have the shared memory for a block each, if the merge path suits this matrix.
pub fn block_threads(Bsr { blocks, shape }: Bsr, sum: Type) -> Option<usize> {
    let suits = blocks.values.len() >= LEAST_MERGED && shape.height.max(shape.width) <= 8;
    suits.then_some(())?;
    let bytes = (shape.area() | 1) * blocks.values.ty().size().max(4) + shape.height * sum.size();
    [(128, 256), (320, 128), (640, 64)]
        .into_iter()
        .find(|(most, _)| bytes <= *most)
        .map(|fit| fit.1)
}

/// How sliced ELL is dealt to threads: see `kernels/spmv/sell.hip`.
pub struct Slicing {
    /// The threads to a row.
    pub parts: usize,
    /// A slice of more slots is left to the helpers, which each take a `piece` of the arrays.
    pub limit: usize,
    pub helpers: usize,
    pub piece: usize,
}

impl Slicing {
    pub fn of(stream: &Stream, a: SlicedEll, sum: Type) -> Self {
        let (slots, processors) = (a.columns.len(), stream.device.processors);
        let (width, resident) = (slots / a.m.next_multiple_of(a.height), processors * 2048);
        // A thread takes two steps, or one if that leaves the GPU empty. A block keeps a sector's rows.
        let parts = (width / (2 * IN_FLIGHT)).max((resident / a.m).min(width / IN_FLIGHT));
        let parts = parts.min(8 * resident / a.m).clamp(1, BLOCK / 8).next_power_of_two();
        // No thread's row may take more than half of the product's time.
        let limit = a.height * (2 * width).max(parts * (slots / (2 * resident)).max(4 * IN_FLIGHT));
        // A long row pads the rest of its slice, so without much padding there is none.
        if a.height > BLOCK || slots <= limit || slots.saturating_sub(a.nnz) <= limit / 2 {
            return Self { parts, limit: slots, helpers: 0, piece: slots };
        }
        let most_helpers = (SCRATCH_BYTES / (2 * a.height * sum.size())).min(8 * processors);
        let piece = slots.div_ceil(most_helpers).max(4 * IN_FLIGHT * BLOCK);
        Self { parts, limit, helpers: slots.div_ceil(piece), piece }
    }
}
