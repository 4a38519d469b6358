//! The thresholds of the GPU's solves.

/// With a row of more dependencies than this, at least `SHARES` lanes share each sum.
pub const LONG_ROW: usize = 256;
pub const SHARES: usize = 8;
/// The rows of a block get this many lanes before the right-hand sides get the rest.
pub const LEAST_ROWS: usize = 4;

/// The right-hand sides of one launch, which each send `pitch` numbers through temporary memory:
/// enough to fill the device, and more while that memory stays small.
pub fn batch(columns: usize, pitch: usize) -> usize {
    columns.min(((1 << 25) / pitch).max(64))
}

/// The threads that solve a segment whose rows have this many bytes, and whose levels `width` packets.
/// Their loads must run several levels ahead, as far as registers and shared memory allow.
pub fn segment_threads(bytes: usize, width: usize, wave: usize) -> usize {
    match bytes {
        ..=8 if width > 1 && wave == 32 => 1024,
        ..=24 => 512,
        _ => 256,
    }
}
