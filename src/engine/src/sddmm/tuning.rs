//! The thresholds of the GPU's sampled products, measured on an H100.

use crate::operands::DenseBatch;
use crate::operands::tuning::THREADS;
use crate::runtime::gpu::Stream;

/// By entries: enough for a cache line of packs. Each lane holds a partial sum for every lane's entry.
pub const MOST_LANES: usize = 8;
/// By rows: a lane's packs of a dot product at a time. With fewer the exchanges cost more, and with
/// more the registers hold too few entries.
pub const MOST_PACKS: usize = 2;
/// The same for the lone elements of a column-major operand.
pub const MOST_STRIDED: usize = 4;
/// By rows: those that a team takes in turn.
pub const MOST_TURNS: usize = 4;

/// Whether so many entries repay a row-major copy of an operand, and its launch.
pub fn copying_pays(stream: &Stream, x: DenseBatch, entries: usize) -> bool {
    const BYTES_PER_PROCESSOR: usize = 160 << 10;
    let bytes = entries.saturating_mul(x.first.n).saturating_mul(x.ty().size().max(4));
    2 * entries >= x.first.m.saturating_mul(x.distinct_members())
        && bytes > BYTES_PER_PROCESSOR * stream.device.processors
}

/// Lanes that share a strided dot product read a sector each, which pays only if they are few, or if
/// the GPU has nothing else to do.
pub fn suits_strided(lanes: usize, entries: usize) -> bool {
    lanes <= 4 || entries.saturating_mul(lanes) <= THREADS
}
