//! A sampled product as the back ends take it.

use crate::Scalar;
use crate::operands::{DenseBatch, Sparse};

/// Dot products: the entry stored at (i, j) takes row i of X and row j of Y.
#[derive(Clone, Copy)]
pub(crate) struct Operands<'a> {
    pub alpha: Scalar<'a>,
    pub x: DenseBatch<'a>,
    pub y: DenseBatch<'a>,
    /// x conj(y) is taken as conj(conj(x) y), so Y is never conjugated.
    pub conjugate_x: bool,
    pub conjugate_sum: bool,
    pub beta: Scalar<'a>,
    pub c: Sparse<'a>,
}
