use crate::{Array, Scalar};

/// A magnitude must exceed the threshold.
#[derive(Clone, Copy)]
pub struct Bound<'a> {
    pub threshold: Scalar<'a>,
    pub fused: bool,
}

#[derive(Clone, Copy)]
pub struct Marks<'a> {
    /// The masks in a row.
    pub width: usize,
    pub masks: Array<'a>,
    /// For each mask, and for the end: how many bits are set before it.
    pub ranks: Array<'a>,
}
