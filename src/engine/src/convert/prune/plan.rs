use crate::{Array, Scalar};

/// What becomes of a row's neighbouring entries in one column.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Duplicates {
    /// They are one entry, with their sum.
    Add,
    /// For a count that is given no columns, and the step that must agree with it.
    Apart,
}

/// A magnitude must exceed the threshold.
#[derive(Clone, Copy)]
pub struct Bound<'a> {
    pub threshold: Scalar<'a>,
    pub rounding: Rounding,
}

/// How a complex magnitude is worked out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    Nearest,
    /// From the ratio of the parts, with a fused multiply-add.
    Fused,
    /// Likewise, with the square rounded on its own.
    Unfused,
}

#[derive(Clone, Copy)]
pub struct Marks<'a> {
    /// The masks in a row.
    pub width: usize,
    /// Above so many bits, the last rank counts doubts: descents within a row, and nonzero entries
    /// that were dropped from a run which is not added up.
    pub count_bits: usize,
    pub masks: Array<'a>,
    /// For each mask, and for the end: how many bits are set before it.
    pub ranks: Array<'a>,
    /// The ranks of a GPU's tiles, if it has any. Those of the masks then count from their tile's start.
    pub tiles: Option<Array<'a>>,
}

impl Marks<'_> {
    /// A rank without the doubts.
    pub fn count_of(&self, rank: i64) -> usize {
        (rank & ((1 << self.count_bits) - 1)) as usize
    }
}
