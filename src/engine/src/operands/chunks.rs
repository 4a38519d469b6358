//! The host's side of `kernels/operands/chunks.hip`.
//!
//! A schedule decides how sums round, so nothing in it depends on the device.

use super::views::DenseBatch;
use crate::Csr;
use crate::kernels::operands::chunks::{self, MOST_PROBES_EACH};
use crate::runtime::gpu::BLOCK;

/// The bytes of dense rows that a block reads for an ordinary chunk.
const CHUNK_BYTES: usize = 128 << 10;
/// About the blocks that a large GPU runs at once.
const RESIDENT_BLOCKS: usize = 528;
/// The rows that a group takes in turn, at most.
const MOST_TURNS: usize = 8;
/// Up to this mean length, a chunk has a row for each group if the matrix has enough.
const LONGEST_USUAL_ROW: usize = 100;
/// To make more blocks of a small matrix, a group's work is cut down to this many entries.
const LEAST_SHARE: usize = 12;
/// The fewest entries that repay a helper's search.
pub const LEAST_PIECE: usize = 896;

/// What a kernel makes of a matrix.
pub struct Work {
    /// The threads that share an entry, and the bytes that they read for it.
    pub lanes: usize,
    pub entry_bytes: usize,
    pub passes: usize,
    pub most_rows: usize,
    /// How many parts of split rows each pass has room for.
    pub most_parts: usize,
}

pub struct Schedule {
    chunk_rows: usize,
    chunks: usize,
    piece: usize,
    helpers: usize,
    probes_each: usize,
    passes: usize,
    part: usize,
}

impl Schedule {
    /// There is none if the kernels' 32-bit counts would overflow.
    pub fn of(a: Csr, work: Work) -> Option<Self> {
        let (m, nnz, passes) = (a.m, a.nnz(), work.passes);
        let usual = CHUNK_BYTES / work.entry_bytes.clamp(128, 512);
        let chunk_rows = chunk_rows(a, &work, usual);
        let chunks = m.div_ceil(chunk_rows);

        // Every helper costs a search, even where no chunk is heavy. Beside wide rows that is little.
        let least = if work.entry_bytes < 512 { 2 * RESIDENT_BLOCKS } else { 2048 };
        let helpers = ((chunks / 32).clamp(least, 2048) / passes).max(1);
        let ordinary = (3 * nnz.div_ceil(m) * chunk_rows / 2).clamp(7 * usual / 4, 16 * usual);
        let ordinary = ordinary.max(LEAST_PIECE);
        let piece = ordinary.max(nnz.div_ceil(helpers * MOST_PROBES_EACH));
        let probes = nnz.div_ceil(piece);
        let probes_each = probes.div_ceil(helpers);
        let helpers = if probes > 1 { probes.div_ceil(probes_each) } else { 0 };
        let part =
            if work.most_parts > 1 { probes.div_ceil(work.most_parts) } else { probes } * piece;

        let schedule = Self { chunk_rows, chunks, piece, helpers, probes_each, passes, part };
        let fits = part < 1 << 27 && m.max(a.n) < 1 << 31 && schedule.blocks() < (1 << 32) / BLOCK;
        fits.then_some(schedule)
    }

    pub fn blocks(&self) -> usize {
        (self.helpers + self.chunks).saturating_mul(self.passes)
    }

    /// How many parts a pass may have, if any row can be split.
    pub fn parts(&self, a: Csr) -> usize {
        if a.nnz() > self.part { a.nnz().div_ceil(self.part) } else { 0 }
    }
}

/// Rows of about `entries` in all: as many for each group, or else a power of two.
fn chunk_rows(a: Csr, work: &Work, entries: usize) -> usize {
    let (groups, mean) = (BLOCK / work.lanes, a.nnz().div_ceil(a.m));
    let filling = |blocks: usize| a.m.saturating_mul(work.passes) / blocks;
    let rows = if mean > LONGEST_USUAL_ROW { entries / mean } else { (entries / mean).max(groups) };
    let least = (groups * LEAST_SHARE / mean).max(filling(RESIDENT_BLOCKS)).min(groups);
    let most = filling(2 * RESIDENT_BLOCKS).clamp(least, MOST_TURNS * groups);
    let rows = rows.min(most).clamp(1, work.most_rows.min(BLOCK));
    if rows > groups { rows / groups * groups } else { 1 << rows.ilog2() }
}

conversions! {
    |word: usize| -> chunks::Small { argument!(operands::chunks::Small { word }) }
    |it: &Schedule| -> chunks::Schedule {
        let Schedule { chunk_rows, chunks, piece, helpers, probes_each, passes, part } = *it;
        argument!(operands::chunks::Schedule {
            chunk_rows, chunks, piece, helpers, probes_each, passes, part
        })
    }
}

/// The bytes from one row of a row-major matrix to the next, if the kernels can hold that.
pub fn row_bytes(matrix: &DenseBatch) -> Option<usize> {
    matrix.first.ld.checked_mul(matrix.first.values.ty().size()).filter(|&bytes| bytes < 1 << 31)
}
