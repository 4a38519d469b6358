//! How a stored triangle is read.

/// What the stored entries stand for in op(A).
#[derive(Clone, Copy)]
pub(crate) struct Reading {
    pub upper: bool,
    pub unit: bool,
    /// Whether an entry at (i, j), off the diagonal, counts there.
    pub direct: bool,
    /// Whether it counts at (j, i).
    pub mirrored: bool,
    pub conjugate_direct: bool,
    pub conjugate_mirrored: bool,
    pub conjugate_diagonal: bool,
    pub conjugate_b: bool,
}
