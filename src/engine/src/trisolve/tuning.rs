//! The thresholds of the GPU's solves.

/// The right-hand sides that a block of `solve_bundles` takes.
pub const MOST_COLUMNS: usize = 8;
/// With a row of more dependencies than this, at least `SHARES` lanes share each sum.
pub const LONG_ROW: usize = 256;
pub const SHARES: usize = 8;
/// The rows of a block get this many lanes before the right-hand sides get the rest.
pub const LEAST_ROWS: usize = 4;
